/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/* The wire format: what a card writes into the trace ring. All of it is little-endian. */
#ifndef _UAPI_DSU_WIRE_H
#define _UAPI_DSU_WIRE_H

#include <linux/types.h>

#define DSU_BLOCK_MAGIC 0x42555344 /* "DSUB" */
#define DSU_BLOCK_MAX 65536

/* A stream is a cluster, by number, or this one for what concerns the whole card. */
#define DSU_STREAM_CARD 0xffff

/* The events that the counts say are missing before this block came while nobody recorded. */
#define DSU_BLOCK_AFTER_GAP (1U << 0)

/*
 * Records of one stream, one image and one clock epoch, in time order. A block needs no other
 * block to be decoded. One without records marks the load of an image.
 */
struct dsu_block {
	__u32 magic;
	__u32 size; /* with this header; a multiple of 4 */
	__u16 stream;
	__u16 epoch; /* changes when the trace clock restarts or has stopped */
	__u32 generation; /* of the image that ran; 0 for none */
	__u64 first; /* trace clock at the first record */
	__u64 last;
	__u64 events_before; /* in this stream, since the capture began */
	__u64 lost_before;
	__u32 events; /* records below DSU_ID_CONTROL */
	__u32 flags;
	__u64 lost; /* the sum of the DSU_ID_LOST records */
};

/* The payload follows: packed fields, padded with zeroes to a multiple of 4 bytes. */
struct dsu_record {
	__u32 tag; /* id << 12 | bytes of payload */
	__u32 stamp; /* trace clock << 8 | core */
};

#define DSU_RECORD_ID_SHIFT 12
#define DSU_RECORD_PAYLOAD_MAX 0xfff
#define DSU_RECORD_TIME_SHIFT 8
/* A record that comes later than this after the previous one begins a new block. */
#define DSU_RECORD_GAP_MAX 0xffffff
/* The core of a record that concerns its whole stream. */
#define DSU_CORE_NONE 0xff

/* Records that the card itself writes. Readers skip those that they do not know. */
enum dsu_control_id {
	DSU_ID_CONTROL = 0xfff00,
	DSU_ID_THREAD = DSU_ID_CONTROL, /* __u32: runs on this core from here to the block's end */
	DSU_ID_LOST, /* struct dsu_wire_lost */
	DSU_ID_STALL, /* __u64: cycles that the core waited for the FIFO, until now */
	DSU_ID_FAULT, /* struct dsu_wire_fault */
	DSU_ID_SWITCH, /* struct dsu_wire_switch */
	DSU_ID_SIM_LAG, /* __u64: cycles by which simulated time has just jumped ahead */
	DSU_ID_RATE, /* __u64: the trace clock's nominal rate from now on, in Hz */
	DSU_ID_PATTERN, /* __u64[]: the test pattern's next words */
	DSU_ID_SAMPLE, /* struct dsu_wire_sample */
	DSU_ID_COUNTS, /* struct dsu_wire_counts */
	/* These repeat what the firmware has said in events that a reader may not have. */
	DSU_ID_THREAD_NAME, /* __u32: a thread; then its name, with a NUL */
	DSU_ID_THREAD_END, /* __u32: a thread that has ended by now */
	DSU_ID_THREAD_PRIORITY, /* __u32: a thread; __s32: its priority and its base; __u32: their order */
	DSU_ID_OBJECT, /* __u64: an object; __u32: its kind and its capacity; its name, with a NUL */
	DSU_ID_OBJECT_DELETE, /* __u64: an object that has been deleted by now */
	DSU_ID_IRQ_NAME, /* __u32: an interrupt; then its name, with a NUL */
	DSU_ID_TABLE_FULL, /* "threads" or "objects", with a NUL: some of them could not be kept */
	/* These two go only from a core to its DSU, which makes a DSU_ID_OBJECT of them. */
	DSU_ID_OBJECT_CREATE, /* __u32: an object, its kind and its capacity */
	DSU_ID_OBJECT_NAME, /* __u32: an object; then its name, with a NUL */
};

/* The test pattern begins with 0, and each word is the one before it plus this. */
#define DSU_PATTERN_STEP 0x9e3779b97f4a7c15ULL

struct dsu_wire_lost {
	__u64 count;
	__u64 cycles; /* since the first of them */
};

struct dsu_wire_fault {
	__u64 pc;
	__u64 address;
	__u64 caller; /* the return address register */
	__u32 cause; /* RISC-V's mcause */
	__u32 core;
};

struct dsu_wire_switch {
	__u32 id;
	__u32 enabled;
};

enum dsu_core_state {
	DSU_CORE_RUNNING,
	DSU_CORE_IDLE, /* awake, with nothing to do */
	DSU_CORE_ASLEEP,
	DSU_CORE_STALLED, /* on the trace FIFO */
	DSU_CORE_UNKNOWN, /* the host took no samples for so long */
	DSU_CORE_STATES,
};

struct dsu_wire_sample {
	__u64 pc;
	__u32 cycles; /* that it stands for, until now */
	__u32 state; /* enum dsu_core_state */
};

enum dsu_counted_context {
	DSU_COUNTED_THREAD,
	DSU_COUNTED_INTERRUPT,
	DSU_COUNTED_MIXED, /* a lossy FIFO had no room at a switch or an interrupt */
};

/*
 * What the core has counted since its last such record. Five numbers of 2, 4 or 8 bytes each follow:
 * cycles awake, instructions, and the events of the group.
 */
struct dsu_wire_counts {
	__u8 group;
	__u8 context; /* enum dsu_counted_context */
};

#endif

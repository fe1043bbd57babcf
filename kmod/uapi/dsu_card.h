/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The card interface: the BAR and the commands. docs/card-interface.md gives the protocols.
 * All of it is little-endian. Registers take aligned 32-bit accesses, and no read has an effect.
 */
#ifndef _UAPI_DSU_CARD_H
#define _UAPI_DSU_CARD_H

#include <linux/types.h>

/* The simulator's ids, which are QEMU's ivshmem's. Other cards bind through new_id. */
#define DSU_PCI_VENDOR 0x1af4
#define DSU_PCI_DEVICE 0x1110

#define DSU_CARD_MAGIC 0x43555344 /* "DSUC" */
/* Changes only when an older host could not drive the card. Additions get a capability. */
#define DSU_CARD_VERSION 1

#define DSU_MAX_CLUSTERS 64
#define DSU_MAX_CORES 255
#define DSU_MAX_QUEUES 256
#define DSU_QUEUE_NAME_MAX 63
/* Bytes of data in one command, and so in one message. */
#define DSU_DATA_MAX (256 * 1024)
#define DSU_CATALOG_MAX (64 * 1024 * 1024)
#define DSU_PATTERNS_MAX (64 * 1024)
#define DSU_RING_MIN (16 * 1024)
#define DSU_RING_MAX (1024 * 1024 * 1024)

enum dsu_interrupt {
	DSU_VECTOR_COMMAND, /* a command is done, or the card is ready for a handshake */
	DSU_VECTOR_NOTICE, /* the ring, a cluster's state or a queue has changed */
	DSU_VECTORS,
};

#define DSU_CAP_SIMULATED (1U << 0)
#define DSU_CAP_QUEUES (1U << 1)
/* There is one cluster, and each of its cores has a stream. The card's stream is the cluster's. */
#define DSU_CAP_CORE_STREAMS (1U << 2)
/* It sends no records: another tracer does, with this clock. */
#define DSU_CAP_CLOCK_ONLY (1U << 3)
#define DSU_CAP_TEST_PATTERN (1U << 4)
#define DSU_CAP_COUNTERS (1U << 5)
#define DSU_CAP_SAMPLES (1U << 6)
/* The register dma_bits is valid. A card without it must reach all 64 bits of a bus address. */
#define DSU_CAP_DMA_BITS (1U << 7)
#define DSU_DMA_BITS_MIN 24

struct dsu_card_info {
	__u32 magic;
	__u32 version;
	__u32 capabilities;
	__u32 dma_bits; /* the width of the card's bus addresses, from DSU_DMA_BITS_MIN to 64 */
	__u16 clusters; /* compute clusters; the I/O clusters are numbered after them */
	__u16 cores;
	__u16 io_clusters;
	__u16 io_cores;
	__aligned_u64 memory_base; /* of each cluster's own memory */
	__aligned_u64 memory_size;
	__aligned_u64 shared_size; /* of the memory that all clusters reach by DMA */
	__aligned_u64 hz;
	__aligned_u64 hz_min;
	__aligned_u64 hz_max;
};

struct dsu_bar_doorbell {
	__u32 bar;
	__u32 offset;
	__u32 value;
};

/* Each command names the fields that it reads, and after the arrow those that it writes. */
enum dsu_op {
	/*
	 * Forget this host's ring and queues. A card that has just been reset takes its clock epoch
	 * from object, and numbers its generations from address on.
	 */
	DSU_OP_HELLO = 1,
	DSU_OP_SUSPEND, /* halt the cores; no DMA until the next command */
	DSU_OP_RESUME, /* go on, in a new clock epoch; stale if the card has been reset since */
	DSU_OP_STATUS, /* -> data: a struct dsu_cluster_status for each cluster */
	DSU_OP_CATALOG_CREATE, /* address: its size -> object: a new generation */
	DSU_OP_CATALOG_WRITE, /* object, address: an offset, data */
	DSU_OP_CATALOG_READ, /* object, address, flags -> data, address: its whole size */
	DSU_OP_LOAD, /* clusters, object, address: the entry point; stops and zeroes them */
	DSU_OP_START, /* clusters */
	DSU_OP_STOP, /* clusters */
	DSU_OP_WRITE, /* clusters (none: the shared memory), address, data */
	DSU_OP_READ, /* clusters (one, or none), address, size -> data */
	DSU_OP_SWITCH, /* clusters, object, data: struct dsu_site_change[] */
	DSU_OP_PATTERNS_SET, /* data: globs, each ended by a NUL; kept until the trace stops */
	DSU_OP_PATTERNS_GET, /* -> data */
	DSU_OP_TRACE_PAGES, /* object: index of the first, data: bus addresses, 64 bits each */
	DSU_OP_TRACE_START, /* size: the ring's, object: a page's, address: the first head, flags */
	DSU_OP_TRACE_FINISH, /* take no more records; set drained once all are in the ring */
	DSU_OP_TRACE_STOP, /* never touch the ring again */
	DSU_OP_QUEUE_CONNECT, /* data: a name -> object: the queue, address: its generation */
	DSU_OP_QUEUE_DISCONNECT, /* object */
	DSU_OP_QUEUE_PUSH, /* object, data -> address: the sequence number */
	DSU_OP_QUEUE_POP, /* object, size: the room -> data, address: the sequence number */
	DSU_OP_QUEUE_SYNC, /* object: done if the firmware has popped everything */
};

/* DSU_OP_CATALOG_READ: the recorder has it now, so the card need not keep it past a reload. */
#define DSU_CATALOG_TAKE (1U << 0)
/* DSU_OP_TRACE_START: drop and count records when the FIFO is full, instead of stalling cores. */
#define DSU_TRACE_LOSSY (1U << 0)
/* Without it, a card does the same once cores have waited this long and the tail has not moved. */
#define DSU_STALL_LIMIT_MS 2000
/* DSU_OP_TRACE_START, with DSU_CAP_TEST_PATTERN: fill all room in the ring with DSU_ID_PATTERN records. */
#define DSU_TRACE_TEST_PATTERN (1U << 1)
/* With DSU_CAP_COUNTERS: send DSU_ID_COUNTS records of this group, unless it is 0. */
#define DSU_TRACE_GROUP_SHIFT 8
#define DSU_TRACE_GROUP_MASK (0xfU << DSU_TRACE_GROUP_SHIFT)
/* With DSU_CAP_SAMPLES: sample each core once in so many times DSU_SAMPLE_STEP cycles, unless 0. */
#define DSU_TRACE_PERIOD_SHIFT 16
#define DSU_TRACE_PERIOD_MASK (0xffffU << DSU_TRACE_PERIOD_SHIFT)
#define DSU_SAMPLE_STEP 1000

enum dsu_result {
	DSU_RESULT_OK,
	DSU_RESULT_UNKNOWN_OP,
	DSU_RESULT_INVALID,
	DSU_RESULT_BUSY, /* the trace belongs to someone else */
	DSU_RESULT_STALE, /* the generation is gone, or the bytes are not as expected */
	DSU_RESULT_NO_ROOM,
	DSU_RESULT_AGAIN, /* the queue is full or empty */
	DSU_RESULT_TOO_SMALL, /* size is now what it takes; the message stays queued */
};

struct dsu_command {
	__u32 op;
	__u32 flags;
	__aligned_u64 clusters; /* a bit each */
	__aligned_u64 address;
	__aligned_u64 data; /* a bus address; for the ioctl, a pointer */
	__u32 size; /* of the data or of the room for it -> of the data returned */
	__u32 object;
	__u32 result;
	__u32 reserved;
};

enum dsu_cluster_state {
	DSU_CLUSTER_EMPTY,
	DSU_CLUSTER_LOADED,
	DSU_CLUSTER_RUNNING,
	DSU_CLUSTER_EXITED,
	DSU_CLUSTER_FAULTED,
	DSU_CLUSTER_STOPPED,
};

struct dsu_cluster_status {
	__u32 state;
	__u32 generation;
	__s32 exit_status;
	__u32 reserved;
	/* The rest describes a fault. */
	__aligned_u64 pc;
	__aligned_u64 address;
	__aligned_u64 caller;
	__u32 cause;
	__u32 core;
};

struct dsu_site_change {
	__aligned_u64 address;
	__u32 id;
	__u8 off;
	__u8 on;
	__u8 enable;
	__u8 reserved;
};

struct dsu_bar_mailbox {
	__u32 request; /* the host makes it differ from done, last of all */
	__u32 done;
	struct dsu_command command;
	__u32 halted; /* the host's: while it is set the card does no DMA, and obeys only HELLO */
};

/* Byte counts, which wrap. The head moves by whole blocks. */
struct dsu_bar_trace {
	__u32 head;
	__u32 drained;
	__u32 tail; /* the host's */
};

struct dsu_bar_clock {
	/* The host's, in a cache line of their own. */
	__u32 request;
	__u32 ping;
	__u32 finished;
	__u32 reserved[13];
	/* The card's. */
	__u32 ready;
	__u32 pong;
	__aligned_u64 time; /* read between the ping and the pong */
	__u32 epoch;
};

/* With the card, the queue's generation and the sequence number, this identifies a message. */
enum dsu_direction {
	DSU_TO_CARD,
	DSU_TO_HOST,
};

enum dsu_queue_condition {
	DSU_QUEUE_READABLE,
	DSU_QUEUE_WRITABLE, /* a message of any size would fit */
	DSU_QUEUE_SYNCED,
	DSU_QUEUE_CONDITIONS,
};

/* A bit for each queue. */
struct dsu_bar_queues {
	__u32 ready[DSU_QUEUE_CONDITIONS][DSU_MAX_QUEUES / 32];
};

#define DSU_BAR_PART(type, name)       \
	union {                        \
		type name;             \
		__u8 name##_room[256]; \
	}

struct dsu_bar {
	DSU_BAR_PART(struct dsu_card_info, info);
	DSU_BAR_PART(struct dsu_bar_doorbell, doorbell);
	DSU_BAR_PART(struct dsu_bar_mailbox, mailbox);
	DSU_BAR_PART(struct dsu_bar_trace, trace);
	DSU_BAR_PART(struct dsu_bar_clock, clock);
	DSU_BAR_PART(__u32, state_changes); /* counts changes of any cluster's state */
	DSU_BAR_PART(struct dsu_bar_queues, queues);
};

#define DSU_BAR_SIZE 4096

#endif

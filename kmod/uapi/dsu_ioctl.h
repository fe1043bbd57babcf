/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The ioctls of /dev/dsuN and /dev/dsuN-trace; see docs/driver.md.
 *
 * Structs grow at the end, and zero means the old behaviour: the driver takes any size whose
 * unknown part is zero. An unknown flag, or a reserved field that is not zero, is EINVAL.
 */
#ifndef _UAPI_DSU_IOCTL_H
#define _UAPI_DSU_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include "dsu_card.h"

/* The largest ring of /dev/dsuN-trace. */
#define DSU_RING_MAX_CAPTURE_ONLY (64 * 1024 * 1024)

#define DSU_INFO_CAPTURE_ONLY (1U << 0)
/*
 * The node is a board's memory, of card.memory_size bytes, which another driver has lent. It takes
 * mmap(), INFO and DOORBELL.
 */
#define DSU_INFO_LENT (1U << 1)

struct dsu_info_args {
	__u32 flags; /* out: DSU_INFO_* */
	__u32 number; /* out: the N of /dev/dsuN */
	struct dsu_card_info card; /* out */
};

struct dsu_trace_start_args {
	__u32 flags; /* DSU_TRACE_* */
	__u32 size; /* of the ring: a power of two, and at least a page */
};

#define DSU_SYNC_FINISH (1U << 0) /* the card is to take no more records */

#define DSU_STATE_DRAINED (1U << 0) /* it has finished, and head is final */
#define DSU_STATE_CHANGED (1U << 1) /* a cluster's state has, since this file's last STATUS */

struct dsu_trace_sync_args {
	__u32 flags; /* DSU_SYNC_FINISH */
	__u32 tail; /* the reader is done with all before this */
	__u32 head; /* out */
	__u32 state; /* out: DSU_STATE_* */
};

/* The card's clock read @time between two readings of CLOCK_MONOTONIC. */
struct dsu_clock_sample {
	__aligned_u64 before_ns;
	__aligned_u64 time;
	__aligned_u64 after_ns;
	__u32 epoch;
	__u32 reserved;
};

#define DSU_DMA_TO_CARD (1U << 0)

struct dsu_dma_args {
	__u32 flags;
	__u32 reserved;
	__aligned_u64 clusters; /* a bit each; none for the shared memory */
	__aligned_u64 address;
	__aligned_u64 data;
	__aligned_u64 size;
};

struct dsu_queue_connect_args {
	__u32 flags;
	__u32 generation; /* out */
	char name[DSU_QUEUE_NAME_MAX + 1];
};

struct dsu_queue_args {
	__u32 flags;
	__s32 timeout_ms; /* negative: for ever; out: what is left */
	__aligned_u64 data;
	__u32 size; /* pop: the room; out, also with EMSGSIZE: the message's length */
	__u32 sequence; /* out */
};

#define DSU_IOC_MAGIC 0xd5

#define DSU_IOC_INFO _IOWR(DSU_IOC_MAGIC, 0x00, struct dsu_info_args)
#define DSU_IOC_COMMAND _IOWR(DSU_IOC_MAGIC, 0x01, struct dsu_command)
#define DSU_IOC_CLOCK _IOWR(DSU_IOC_MAGIC, 0x02, struct dsu_clock_sample)
#define DSU_IOC_TRACE_START _IOW(DSU_IOC_MAGIC, 0x03, struct dsu_trace_start_args)
#define DSU_IOC_TRACE_SYNC _IOWR(DSU_IOC_MAGIC, 0x04, struct dsu_trace_sync_args)
#define DSU_IOC_DMA _IOW(DSU_IOC_MAGIC, 0x05, struct dsu_dma_args)
#define DSU_IOC_QUEUE_CONNECT _IOWR(DSU_IOC_MAGIC, 0x06, struct dsu_queue_connect_args)
#define DSU_IOC_QUEUE_PUSH _IOWR(DSU_IOC_MAGIC, 0x07, struct dsu_queue_args)
#define DSU_IOC_QUEUE_POP _IOWR(DSU_IOC_MAGIC, 0x08, struct dsu_queue_args)
#define DSU_IOC_QUEUE_SYNC _IOWR(DSU_IOC_MAGIC, 0x09, struct dsu_queue_args)
#define DSU_IOC_DOORBELL _IO(DSU_IOC_MAGIC, 0x0a)

#endif

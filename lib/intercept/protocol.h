/* SPDX-License-Identifier: MIT */
/*
 * Between a traced process and its recorder. Both are of one release.
 *
 * The process connects for each request and hangs up after the answer, so it is left with no
 * descriptor that the program might close or count.
 */
#ifndef DSU_INTERCEPT_PROTOCOL_H
#define DSU_INTERCEPT_PROTOCOL_H

#include <sys/socket.h>
#include "base/base.h"
#include "uapi/dsu_wire.h"

#define DSU_ENV_SOCKET "DSU_RECORDER"

#define DSU_PAGE_SIZE 4096
#define DSU_REQUEST_MAX (4 << 20)

enum dsu_request_kind {
	/* Answer: the memory of struct dsu_shared, as a descriptor. */
	DSU_REQUEST_ATTACH,
	/* Each probe as in a catalogue's entry, from its name on. Answer: the first one's id. */
	DSU_REQUEST_PROBES,
	/* The path of a loaded object; "" for the program. Answer: struct dsu_patch_set. */
	DSU_REQUEST_PATCHES,
	/* The same path, and then why its patches could not be applied. */
	DSU_REQUEST_COMPLAIN,
};

/* @size bytes follow it. */
struct dsu_request {
	uint32_t kind, size;
};

struct dsu_answer {
	uint32_t value, size;
};

union dsu_fd_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* The highest id, which only thunks know. */
#define DSU_ID_LOADER 0xfffff

#define DSU_JUMP_SIZE 5

struct dsu_patch {
	uint64_t address; /* in the file */
	uint32_t thunk; /* its offset in the code */
	uint8_t original[DSU_JUMP_SIZE];
};

/*
 * The patches follow, then the fix-ups, then the code. The code begins with room for the address
 * of dsu_call_gate. A fix-up is the offset in it of 32 bits, to which the distance from the code
 * to the object's address 0 must be added.
 */
struct dsu_patch_set {
	uint64_t text_start, text_end; /* whole pages */
	uint64_t object_start, object_end;
	uint32_t patches, fixups, code_size, reserved;
};

/* The first page of a process's memory. Its rings follow. */
struct dsu_shared {
	/* The recorder's. */
	uint32_t ring_size; /* a power of two */
	bool lossy, counts_cycles, has_functions, closed;
	/* The process's. */
	uint32_t rings;
	uint32_t doorbell; /* a futex */
	uint64_t unplaced; /* events that found no ring */
};

/*
 * A page with this, ring_size bytes of entries, and slack: an entry that begins before the end is
 * written in one piece. Positions count bytes, and wrap at 2^32.
 */
struct dsu_ring {
	uint32_t head;
	uint64_t lost; /* since the last DSU_ID_LOST */
	uint32_t tail __attribute__((aligned(128))); /* a futex */
	uint32_t waiting;
};

#define DSU_RING_SLACK (2 * DSU_PAGE_SIZE)

static inline size_t dsu_ring_extent(uint32_t ring_size)
{
	return DSU_PAGE_SIZE + (size_t)ring_size + DSU_RING_SLACK;
}

/* The payload follows, padded to 4 bytes. */
struct dsu_ring_entry {
	uint32_t tag; /* as in struct dsu_record */
	uint64_t ticks;
} __attribute__((packed));

static inline uint32_t dsu_entry_size(uint32_t payload)
{
	return sizeof(struct dsu_ring_entry) + ((payload + 3) & ~3U);
}

#endif

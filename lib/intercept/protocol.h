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

/* Its value is the numbers of struct dsu_recorder_address in hex, each with a colon, and a path. */
#define DSU_ENV_RECORDER "DSU_RECORDER"

/*
 * The recorder has an abstract socket, which a change of user or of mounts does not hide, and one
 * at a path, for other network namespaces. Anyone can connect to those, or take their place later,
 * so each side shows a key.
 */
struct dsu_recorder_address {
	uint64_t name, request_key, answer_key, user, pid;
};

/* The abstract socket's name is this, and then the address's name in 16 hex digits. */
#define DSU_SOCKET_PREFIX "dsutrace-"
/* A library that a program cannot reach by its path is preloaded as this and a descriptor. */
#define DSU_DESCRIPTOR_PATH "/proc/self/fd/./"
/* AddressSanitizer would end a program in which a library comes before its own. */
#define DSU_ASAN_OPTION "verify_asan_link_order=0"
#define DSU_ENV_CUDA "CUDA_INJECTION64_PATH"

#define DSU_PAGE_SIZE 4096
#define DSU_REQUEST_MAX (4 << 20)
#define DSU_LIBRARIES_MAX 64

/* A process waits so long for a recorder that shows no sign of life. */
#define DSU_SILENCE_LIMIT_NS (2 * NSEC_PER_SEC)
#define DSU_HEARTBEAT_PERIOD_NS (100 * NSEC_PER_MSEC)

enum dsu_request_kind {
	/* A child that has forked asks this. Answer: a descriptor for struct dsu_shared. */
	DSU_REQUEST_ATTACH,
	/* A new program asks this. Answer: the same, one for dsu_family, and dsu_inheritance. */
	DSU_REQUEST_JOIN,
	/* The answer is empty, and shows that a program could join from here. */
	DSU_REQUEST_PING,
	/* Answer: a descriptor for each library, in the order of their paths. */
	DSU_REQUEST_LIBRARIES,
	/* Each probe as in a catalogue's entry, from its name on. Answer: the first one's id. */
	DSU_REQUEST_PROBES,
	/* The path of a loaded object; "" for the program. Answer: struct dsu_patch_set. */
	DSU_REQUEST_PATCHES,
	/* The same path, and then why its patches could not be applied. */
	DSU_REQUEST_COMPLAIN,
	/* A program that has joined in vain sends the reason. */
	DSU_REQUEST_UNTRACED,
};

/* @size bytes follow it. A program that gives up waiting to join sends one byte more. */
struct dsu_request {
	uint32_t kind, size;
	uint64_t key;
};

struct dsu_answer {
	uint32_t value, size;
	uint64_t key;
};

union dsu_fd_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(DSU_LIBRARIES_MAX * sizeof(int))];
};

/* A process needs this to have the programs that it executes traced too. */
struct dsu_inheritance {
	/* These tell the dynamic loader that the libraries are known to suit. */
	int64_t loader_size, loader_modified;
	/* The libraries' paths have colons between them. A second string, for DSU_ENV_CUDA, follows. */
	char libraries[];
};

#define DSU_LOADER_PATH "/lib64/ld-linux-x86-64.so.2"

#define DSU_SUSPECTS 256
/* A key is 0 while its place is free, and this while the place is being filled. */
#define DSU_SUSPECT_FILLING 1

/* A process that is untraced, unless it turns up and takes this back. */
struct dsu_suspect {
	uint64_t ticks;
	uint32_t pid;
	char program[116], reason[128];
};

/* All processes of a recording share this. Any may write to it, so none acts on its text. */
struct dsu_family {
	/* The recorder writes these. */
	uint32_t heartbeat;
	bool closed;
	/* A process has given up waiting at this heartbeat, so the others need not begin to. */
	uint32_t unanswered;
	/* So many suspects have found no place. */
	uint32_t unlisted;
	uint64_t keys[DSU_SUSPECTS];
	struct dsu_suspect suspects[DSU_SUSPECTS];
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
	uint32_t rings_max;
	bool lossy, counts_cycles, has_functions, has_modules, closed;
	/* The process's. */
	uint32_t rings;
	uint32_t doorbell; /* a futex */
	/* So many batches of events are yet to come from a library such as CUPTI. */
	int32_t held;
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

/* This is the payload of a ring's DSU_ID_THREAD_NAME. Linux keeps no more of a name. */
struct dsu_named_thread {
	uint32_t thread;
	char name[16];
};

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

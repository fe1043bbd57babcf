/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: what the soft DSU and the host share, as docs/board-interface.md describes
 * it. All is little-endian words. Each cache line has one writer, apart from the start.
 */
#ifndef DSUTRACE_SOFT_LAYOUT_H
#define DSUTRACE_SOFT_LAYOUT_H

#include <stdint.h>

#define DSU__SOFT_MAGIC 0x53555344 /* "DSUS" */
#define DSU__FRAME_MAGIC 0x46555344 /* "DSUF" */
#define DSU__SOFT_VERSION 1

#define DSU__SOFT_LINE 64
#define DSU__SOFT_CORES_MAX 64
#define DSU__SOFT_BUFFERS 8 /* of each core */
#define DSU__SOFT_BUFFER_MIN 256
#define DSU__SOFT_BUFFER_MAX (1024 * 1024)

/* A record is a tag, the counter, and the fields. A word without this bit follows the last. */
#define DSU__TAG_PRESENT 0x80000000
#define DSU__TAG_ANCHOR (0xfffff000 | (sizeof(struct dsu__soft_anchor) - 8))

/* Begins each buffer, and comes again when one of these has changed. */
struct dsu__soft_anchor {
	uint32_t tag, counter;
	uint32_t time[2]; /* core 0's clock, which does not wrap, at that reading */
	uint32_t epoch, thread;
	uint32_t dropped; /* by this core, so far */
	uint32_t stalled; /* ticks that it has just waited for a buffer */
};

struct dsu__soft_info {
	uint32_t magic, version;
	uint32_t hz, counter_bits;
	uint32_t cores;
	uint32_t buffer_size; /* 0 if there is only the clock */
	uint32_t image_id; /* dsu__soft_hash() of the code */
	uint32_t code[2], code_size;
};

#define DSU__SOFT_LINES(count, name, ...)                         \
	union {                                                   \
		struct {                                          \
			__VA_ARGS__                               \
		} name;                                           \
		uint32_t name##_room[count * DSU__SOFT_LINE / 4]; \
	}

/* In the last ping of a burst. */
#define DSU__PING_LAST 1

enum dsu__soft_recorder {
	DSU__RECORDER_NONE,
	DSU__RECORDER_LOSSY,
	DSU__RECORDER_BLOCKING,
};

/* clang-format off */
struct dsu__soft_core {
	DSU__SOFT_LINES(1, board,
		uint32_t opened; /* buffers, so far; the last is being written */
		uint32_t dropped, overwritten; /* events */
		uint32_t skew; /* its clock is within so many ticks of core 0's */
	);
	DSU__SOFT_LINES(1, host, uint32_t released; /* buffers */);
};

/* A struct dsu__soft_core for each core follows, and then each core's buffers. */
struct dsu__soft_header {
	DSU__SOFT_LINES(1, board,
		struct dsu__soft_info info;
		uint32_t address[2]; /* of this header */
		uint32_t check; /* ~(magic ^ address[0] ^ image_id) */
		uint32_t exited, exit_status;
	);
	DSU__SOFT_LINES(1, clock, uint32_t pong, time[2], epoch;);
	DSU__SOFT_LINES(1, host,
		uint32_t session; /* the recorder's token; a restart clears it */
		uint32_t recorder, heartbeat;
		uint32_t started; /* the recorder has switched what it wants */
		uint32_t ping;
		/* The rest is between the host's processes. */
		uint32_t switches, switches_seen, switch_ns[2];
	);
	DSU__SOFT_LINES(4, note, char elf_path[4 * DSU__SOFT_LINE];);
};
/* clang-format on */

enum dsu__frame_kind {
	DSU__FRAME_RECORDS, /* value: the core */
	DSU__FRAME_TIME, /* value: the byte that asked for it; an anchor follows */
};

/* Without shared memory, the firmware sends these. */
struct dsu__soft_frame {
	struct dsu__soft_info info;
	uint32_t kind, value;
	uint32_t sequence; /* among the core's frames of records */
	uint32_t skew;
	uint32_t size; /* of what follows */
	uint32_t check; /* ~(magic ^ size ^ sequence) */
};

/* FNV-1a. */
#define DSU__HASH_START 0x811c9dc5

static inline __attribute__((no_instrument_function)) uint32_t dsu__soft_hash(uint32_t hash,
									      uint8_t byte)
{
	return (hash ^ byte) * 0x01000193;
}

#endif

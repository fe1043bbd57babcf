/* SPDX-License-Identifier: MIT */
/*
 * The kernel's events as the recorder keeps them from ftrace, in one folder of a recording. Each
 * file is a row of blocks, which only ever grows, so that a crash costs at most its last block.
 * Numbers in these structs are little-endian. Times are nanoseconds of CLOCK_MONOTONIC.
 */
#ifndef DSU_CAPTURE_FTRACE_FORMAT_H
#define DSU_CAPTURE_FTRACE_FORMAT_H

#include <endian.h>
#include <xxhash.h>
#include "base/base.h"

#define DSU_FTRACE_FOLDER "ftrace"
/* This has SESSION and HEADER_PAGE, and then each EVENT, before tracing starts; and at last END. */
#define DSU_FTRACE_METADATA "metadata.ftrace"
/* This has THREADS. */
#define DSU_FTRACE_THREADS "threads.ftrace"
/* There is one of these for each CPU, with its PAGEs in order. */
#define DSU_FTRACE_CPU "cpu%u.ftrace"

#define DSU_FTRACE_MAGIC 0x46555344 /* "DSUF" */
#define DSU_FTRACE_VERSION 2
#define DSU_FTRACE_PAYLOAD_MAX (16 * 1024 * 1024)

enum dsu_ftrace_kind {
	/* The payload is a struct dsu_ftrace_session. */
	DSU_FTRACE_SESSION = 1,
	/* The payload is the text of events/header_page. */
	DSU_FTRACE_HEADER_PAGE = 2,
	/*
	 * The payload is three strings, each with its NUL: the event's subsystem, the name that readers
	 * show, and the text of its format file.
	 */
	DSU_FTRACE_EVENT = 3,
	/* The payload is the text of printk_formats, if an event has a pointer to a constant string. */
	DSU_FTRACE_STRINGS = 4,
	/* The recorder has stopped in order, and has written all else. There is no payload. */
	DSU_FTRACE_END = 5,
	/* The payload is an array of struct dsu_ftrace_thread. */
	DSU_FTRACE_THREAD_LIST = 6,
	/*
	 * The payload is a sub-buffer from trace_pipe_raw, up to the end of its events, with no flags
	 * in its commit word. A block that only reports a gap after the last events has none.
	 */
	DSU_FTRACE_PAGE = 7,
};

/* The @lost events before this page were left out on purpose, as by the flight recorder. */
#define DSU_FTRACE_SKIPPED 1
/* More events than @lost may be missing before this page. */
#define DSU_FTRACE_LOST_UNKNOWN 2

struct dsu_ftrace_block {
	uint32_t magic;
	/* This covers the rest of the header, and the payload. */
	uint32_t checksum;
	/* The payload has so many bytes, and the next block follows it with no padding. */
	uint32_t size;
	uint16_t kind, flags;
	/* This counts the file's blocks from 0. */
	uint64_t sequence;
	/* So many events were lost between the previous page and this. The page's own count is unused. */
	uint64_t lost;
	/* This is the page's time, or else when the block was made. */
	int64_t time;
} __attribute__((packed));

/* The strings end with a NUL. A later version may add members. */
struct dsu_ftrace_session {
	uint32_t version;
	/* These describe the kernel, whose pages have its own byte order. */
	uint8_t is_big_endian, long_size;
	uint8_t is_flight_recorder, reserved;
	uint32_t subbuffer_size;
	/* The files of the CPUs are numbered from 0 to one less than this, and all are there. */
	uint32_t cpus;
	/* This is CLOCK_REALTIME minus CLOCK_MONOTONIC. */
	int64_t realtime_offset_ns;
	/* This random number tells recordings apart. */
	uint8_t id[16];
	char boot_id[40];
	/* These are as uname() gives them. */
	char hostname[72], release[72], kernel_version[72], machine[72];
} __attribute__((packed));

/*
 * From @time on, thread @tid has this process and this name. The ids are the kernel's own, of the
 * first pid namespace. The entries need not be in the order of time.
 */
struct dsu_ftrace_thread {
	int64_t time;
	/* The process is 0 if it is not known. */
	uint32_t tid, pid;
	/* The thread's own pid namespace, and its id there; both are 0 if they are not known. */
	uint32_t pid_namespace, local_tid;
	/* This is padded with NULs. */
	char name[16];
} __attribute__((packed));

/* The payload follows @block in memory. */
static inline uint32_t dsu_ftrace_checksum(const struct dsu_ftrace_block *block)
{
	size_t skipped = offsetof(struct dsu_ftrace_block, size);

	return XXH3_64bits((const char *)block + skipped,
			   sizeof(*block) - skipped + le32toh(block->size));
}

#endif

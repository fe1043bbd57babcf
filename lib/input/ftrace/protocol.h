/* SPDX-License-Identifier: MIT */
/*
 * How a reader talks to the program that reads a trace.dat for it. The program first sends the
 * description, and then one reply to each request, in order. A reply's bytes are blocks.
 */
#ifndef DSU_INPUT_FTRACE_PROTOCOL_H
#define DSU_INPUT_FTRACE_PROTOCOL_H

#include "capture/ftrace_format.h"

/* Its arguments are the version of this protocol, and the file. */
#define DSU_TRACECMD_DECODER "lib/dsutrace/dsutrace-tracecmd"
#define DSU_TRACECMD_PROTOCOL "1"

/* The description has these blocks too, beside those of a recording's metadata. */
enum {
	/* The payload is a text, which says why the file cannot be read. */
	DSU_TRACECMD_REFUSAL = 0x100,
	/* The payload is the name of the clock. */
	DSU_TRACECMD_CLOCK,
	/* The payload is the CPU of the next stream, in 32 bits. */
	DSU_TRACECMD_STREAM,
};

/* In place of a stream's number, this asks for the name of a thread. */
#define DSU_TRACECMD_THREAD UINT32_MAX

struct dsu_tracecmd_request {
	uint32_t stream, tid;
	/* Pages that end before this may be passed over. */
	int64_t time;
};

struct dsu_tracecmd_reply {
	uint32_t stream;
	/* A stream that has ended gives no bytes. */
	uint32_t size;
	uint32_t has_passed_over;
};

#endif

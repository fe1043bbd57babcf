/* SPDX-License-Identifier: MIT */
/* The program dsutrace-tracecmd, which is the only one that runs libtracecmd. */
#ifndef DSU_INPUT_FTRACE_TRACECMD_DECODER_H
#define DSU_INPUT_FTRACE_TRACECMD_DECODER_H

#include <trace-cmd.h>
#include <unistd.h>
#include "base/vector.h"
#include "input/ftrace/page.h"
#include "input/ftrace/protocol.h"

/* The library exports these for trace-cmd itself. Its header has no other way to the clock. */
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle);
const char *tracecmd_get_uname(struct tracecmd_input *handle);
const char *tracecmd_get_cpustats(struct tracecmd_input *handle);
int tracecmd_page_size(struct tracecmd_input *handle);
unsigned long long tracecmd_get_cpu_file_size(struct tracecmd_input *handle, int cpu);
void *tracecmd_record_page(struct tracecmd_input *handle, struct tep_record *record);

/* These are the pages of one CPU in one buffer. */
struct stream {
	struct tracecmd_input *buffer;
	/* The library's index is the CPU's number only if the file has all CPUs. */
	int index;
	uint32_t cpu;
	uint64_t offset, page_size, pages, next_page;
	/* The kernel has dropped so many events without marking a page. */
	uint64_t dropped;
	int64_t last_time;
};

struct decoder {
	struct tep_handle *tep;
	struct dsu_ftrace_abi abi;
	DSU_VECTOR(struct stream) streams;
	/* This is the reply that is being made, after its head. */
	dsu_bytes reply;
};

/* The program ends unless @holds. Its reader then reports the file. */
static inline void must(bool holds)
{
	if (!holds)
		_exit(EXIT_FAILURE);
}

/* This fills in the block's magic, size and checksum. */
void put_block(struct decoder *self, struct dsu_ftrace_block block, const void *payload,
	       size_t size);

/* This opens the file and puts its description, or a refusal. */
void describe(struct decoder *self, const char *path);

/* This copies the page of @record, with room behind it, and opens the copy. */
bool open_page(struct decoder *self, const struct stream *stream, struct tep_record *record,
	       struct dsu_ftrace_page *page, const uint8_t **bytes);
/* This puts the stream's next pages, and gives whether it has passed over some first. */
bool put_pages(struct decoder *self, struct stream *stream, int64_t time);

#endif

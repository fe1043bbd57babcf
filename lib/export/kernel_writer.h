/* SPDX-License-Identifier: MIT */
/* The events of one input of ftrace, as the CTF 1.8 trace that LTTng would have recorded. */
#ifndef DSU_EXPORT_KERNEL_WRITER_H
#define DSU_EXPORT_KERNEL_WRITER_H

#include "input/ftrace/ftrace.h"
#include "report/output.h"

/* The other events keep the kernel's ids, which have 16 bits. */
#define DSU_KERNEL_SKIPPED_ID 0x10000

struct dsu_kernel_writer {
	const struct dsu_ftrace *trace;
	char *folder;
	/* There is one of these for each of the trace's streams. */
	struct dsu_kernel_stream *streams;
	/* This is the first failure. */
	struct dsu_error *err;
};

/* This makes @folder, which stays the caller's. A failure comes out of dsu_kernel_writer_close(). */
void dsu_kernel_writer_open(struct dsu_kernel_writer *writer, const struct dsu_ftrace *trace,
			    char *folder);
/* @event is the event or the note that @from has at hand. */
void dsu_kernel_writer_put(struct dsu_kernel_writer *writer, struct dsu_ftrace_stream *from,
			   const struct dsu_event *event);
struct dsu_error *dsu_kernel_writer_close(struct dsu_kernel_writer *writer);

struct dsu_error *dsu_kernel_write_metadata(const struct dsu_kernel_writer *writer);

/* Whether the field is an array whose length stands before it in each event. */
static inline bool dsu_kernel_is_sequence(const struct dsu_ftrace_field *field)
{
	return field->kind == DSU_FTRACE_LOCAL_IDS_OF ||
	       (field->kind == DSU_FTRACE_ARRAY && field->place != DSU_FTRACE_IN_PLACE);
}

#endif

/* SPDX-License-Identifier: MIT */
/* Writing a file of ftrace_format.h's blocks. They are gathered in memory, and written together. */
#ifndef DSU_RECORD_FTRACE_FILE_H
#define DSU_RECORD_FTRACE_FILE_H

#include "base/error.h"
#include "base/vector.h"
#include "capture/ftrace_format.h"

/* The files of a recording share this. */
struct dsu_ftrace_output {
	char *folder;
	/* This holds the blocks that are not written yet, which are all for one file. */
	dsu_bytes blocks;
	/* All files together have so many bytes. */
	uint64_t size;
	/* Nothing is written after the first failure. */
	struct dsu_error *failure;
};

/* All zeroes is one that has not been created. */
struct dsu_ftrace_file {
	struct dsu_ftrace_output *output;
	char *path;
	int fd;
	uint64_t size, sequence;
};

/* This keeps the first failure. @err may be NULL. */
static inline void dsu_ftrace_fail(struct dsu_ftrace_output *output, struct dsu_error *err)
{
	output->failure = dsu_first_error(output->failure, err);
}

struct dsu_error *dsu_ftrace_create(struct dsu_ftrace_file *file, struct dsu_ftrace_output *output,
				    const char *name);
/* @block gives the kind, flags, size, losses and time. */
void dsu_ftrace_add_block(struct dsu_ftrace_output *output, struct dsu_ftrace_block block,
			  const void *payload);
/* This writes the gathered blocks. After a failure the file ends with the last whole one. */
void dsu_ftrace_flush(struct dsu_ftrace_file *file);
/* This adds one block, with the present time, and writes it. */
void dsu_ftrace_write(struct dsu_ftrace_file *file, enum dsu_ftrace_kind kind, const void *payload,
		      size_t size);
void dsu_ftrace_close_file(struct dsu_ftrace_file *file);

#endif

/* SPDX-License-Identifier: MIT */
/* Recording the kernel's events with ftrace, into the files that ftrace_format.h describes. */
#ifndef DSU_RECORD_FTRACE_H
#define DSU_RECORD_FTRACE_H

#include "record/folder.h"

/* A thread moves the kernel's pages to the files at least this often. */
#define DSU_FTRACE_PERIOD_MS 50

struct dsu_ftrace;

struct dsu_ftrace_progress {
	uint64_t events, lost, size;
	/* The kernel had no more up to this time. */
	int64_t drained_until;
	/* The size limit is reached, or a file has failed. Nothing more is recorded. */
	bool is_full, has_failed;
};

/*
 * The files take at most @size_limit bytes, unless that is 0. The caller closes *@out, also after a
 * failure.
 */
struct dsu_error *dsu_ftrace_start(const struct dsu_record_plan *plan, struct dsu_folder *folder,
				   uint64_t size_limit, struct dsu_ftrace **out);
struct dsu_ftrace_progress dsu_ftrace_progress(const struct dsu_ftrace *ftrace);
/* This writes what a flight recorder holds. A failure shows in the progress, and at the stop. */
void dsu_ftrace_dump(struct dsu_ftrace *ftrace);
/* From here on the kernel adds no events. */
void dsu_ftrace_switch_off(struct dsu_ftrace *ftrace);
/* This finishes the files. If it succeeds, each event is either in them or counted there. */
struct dsu_error *dsu_ftrace_stop(struct dsu_ftrace *ftrace);
void dsu_ftrace_summarise(const struct dsu_ftrace *ftrace);
/* This removes all that was made in tracefs. @ftrace may be NULL. */
void dsu_ftrace_close(struct dsu_ftrace *ftrace);

#endif

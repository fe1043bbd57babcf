/* SPDX-License-Identifier: MIT */
/* How long each task, and each core, has been running, sending and pending. */
#ifndef DSU_ANALYSIS_TASK_TIMES_H
#define DSU_ANALYSIS_TASK_TIMES_H

#include "analysis/firings.h"
#include "model/place.h"

/* These are of the complete firings, and of the parts in the window of those that cross its edge. */
struct dsu_task_time {
	uint64_t firings;
	int64_t running, sending, sim_lag;
	/* Within firings: receiving, waiting in a call, or switched out. */
	int64_t held_up;
	/* Of a task: the time in which any firing of it was open. */
	int64_t covered, covered_since;
	unsigned int open, most_open;
	/* Of a task: the different cores and instances of its firings. A host's thread counts as a core. */
	unsigned int cores, instances;
	/* This is the firing that has run longest. */
	struct dsu_place longest;
	uint32_t longest_task;
	int64_t longest_running;
};

struct dsu_task_times {
	struct dsu_firings firings;
	/* By span, and by source. No task is among the spans that a reading adds. */
	size_t span_count;
	struct dsu_task_time *tasks, *cores;
	/* From the first firing's beginning to the last one's end; 0 until there is one. */
	int64_t begin, end;
	/* The cores and the instances that have been counted. */
	struct dsu_table seen;
};

/* The caller frees @times, also after a failure. */
struct dsu_error *dsu_task_times_init(struct dsu_task_times *times, struct dsu_model *model);
/* Whoever gives the firings another listener passes on to these two. */
void dsu_task_times_began(struct dsu_firings *firings, const struct dsu_run *run);
void dsu_task_times_ended(struct dsu_firings *firings, const struct dsu_run *run,
			  const struct dsu_span *span);
void dsu_task_times_free(struct dsu_task_times *times);

/* This gives the cores that the task can keep busy at once. One that moves from core to core has 1. */
unsigned int dsu_task_width(const struct dsu_task_time *task);
int64_t dsu_task_pending(const struct dsu_task_times *times, const struct dsu_task_time *task);
int64_t dsu_core_pending(const struct dsu_task_times *times, const struct dsu_task_time *core);

#endif

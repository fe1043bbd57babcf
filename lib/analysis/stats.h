/* SPDX-License-Identifier: MIT */
/* Statistics of spans, events and messages. */
#ifndef DSU_ANALYSIS_STATS_H
#define DSU_ANALYSIS_STATS_H

#include "analysis/counts.h"
#include "analysis/ranks.h"
#include "analysis/task_times.h"
#include "analysis/traffic.h"
#include "base/sparse.h"

struct dsu_span_stats {
	/* These are of the complete calls, each without the simulator's lag. */
	struct dsu_histogram durations;
	struct dsu_call {
		int64_t begin;
		const struct dsu_source *source;
		uint32_t thread;
	} slowest;
	/* These have each moment of a recursion once. */
	int64_t total, spent[DSU_SPENT_KINDS];
	uint64_t incomplete;
	/* Calls that cross the window's edge are among the incomplete. This is their part of it. */
	int64_t clipped, clipped_self;
};

/* This adds a call that has ended. It gives false if memory is short. */
bool dsu_span_stats_add(struct dsu_span_stats *row, const struct dsu_span *span);

struct dsu_stats {
	/* Further sinks may subscribe to it. */
	struct dsu_model model;
	struct dsu_sink sink;
	struct dsu_traffic traffic;
	struct dsu_counts counts;
	struct dsu_task_times tasks;
	struct dsu_ranks ranks;
	/* By source, these have a struct dsu_span_stats for each span, and a count for each class. */
	struct dsu_source_stats {
		struct dsu_sparse spans, events;
	} * sources;
	/* Once all is read, these have the same over all sources. */
	struct dsu_source_stats all;
	/* With this, the rows of queues, locks and counters say where an example is. */
	bool reports_places;
};

/* The caller frees @stats, also after a failure. */
struct dsu_error *dsu_stats_init(struct dsu_stats *stats, struct dsu_reading *reading);
/* This reads up to the end of the selection's window, and sums up what lies in that. */
struct dsu_error *dsu_stats_run(struct dsu_stats *stats);
void dsu_stats_free(struct dsu_stats *stats);

/* This gives whether @flow is a declared span that the selection wants, and then fills *@span. */
bool dsu_declared_span(const struct dsu_model *model, const struct dsu_flow *flow,
		       struct dsu_span *span);

#endif

/* SPDX-License-Identifier: MIT */
/* Statistics of spans, events and messages. */
#ifndef DSU_ANALYSIS_STATS_H
#define DSU_ANALYSIS_STATS_H

#include "analysis/counts.h"
#include "model/locks.h"
#include "analysis/ranks.h"
#include "analysis/task_times.h"
#include "analysis/traffic.h"

struct dsu_span_stats {
	/* Of the complete ones, as is all else but the last. */
	struct dsu_histogram durations;
	int64_t spent[DSU_SPENT_KINDS];
	struct dsu_call {
		int64_t begin;
		const struct dsu_source *source;
		uint32_t thread;
	} slowest;
	uint64_t incomplete;
};

struct dsu_stats {
	struct dsu_engine engine;
	struct dsu_traffic traffic;
	struct dsu_counts counts;
	struct dsu_task_times tasks;
	struct dsu_ranks ranks;
	struct dsu_locks locks;
	/* Take the simulator's lag out of each duration. */
	bool without_lag;
	/* Those of the engine's spans, and then one for each rule of its flows. */
	size_t names;
	/* By source, NULL until it has something: by name, and by class. */
	struct dsu_source_stats {
		struct dsu_span_stats **spans;
		uint64_t *events;
	} * sources;
};

/*
 * @listener is NULL, or passes on to the three functions below. The caller frees @stats, also after
 * a failure.
 */
struct dsu_error *dsu_stats_init(struct dsu_stats *stats, struct dsu_reading *reading,
				 const struct dsu_listener *listener);
void dsu_stats_on_event(struct dsu_engine *engine, const struct dsu_event *event, bool selected);
void dsu_stats_on_span(struct dsu_engine *engine, const struct dsu_span *span,
		       const struct dsu_event *end);
void dsu_stats_on_flow(struct dsu_engine *engine, const struct dsu_flow *flow);

/* Reads only the selection's window: a span that crosses its edge is incomplete. */
struct dsu_error *dsu_stats_run(struct dsu_stats *stats);
void dsu_stats_free(struct dsu_stats *stats);

const char *dsu_stats_name(const struct dsu_stats *stats, size_t name);
/* Over all sources. The caller frees its histogram. */
struct dsu_span_stats dsu_stats_merged(const struct dsu_stats *stats, size_t name);

#endif

/* SPDX-License-Identifier: MIT */
/* What the indexer's files share. */
#ifndef DSU_STORE_DRAWING_H
#define DSU_STORE_DRAWING_H

#include "model/counters.h"
#include "store/indexer.h"

#define OVERVIEW_BUCKETS 2048

struct indexer {
	struct dsu_stats stats;
	struct dsu_rows rows;
	int64_t origin;
	/* The items' names: the statistics', the classes', the states', and then those of threads. */
	json_object *names;
	uint32_t first_class, first_state;
	struct dsu_table thread_names;
	/* By span. */
	bool *is_transfer;
	struct dsu_counters counters;
	/* By source. */
	int64_t *counted_until;
	/* Events over time. The buckets widen as the trace turns out longer. */
	uint64_t overview[OVERVIEW_BUCKETS];
	unsigned int overview_shift;
};

static inline struct dsu_item item_of(const struct indexer *indexer, int64_t begin, int64_t end,
				      uint32_t name)
{
	return (struct dsu_item){ .begin = MAX(begin, indexer->origin) - indexer->origin,
				  .end = MAX(MAX(begin, end), indexer->origin) - indexer->origin,
				  .name = name };
}

static inline void add(struct indexer *indexer, struct dsu_row *row, enum dsu_lane_kind kind,
		       struct dsu_item item)
{
	dsu_row_add(&indexer->rows, row, kind, 0, &item);
}

/* For the firings of an indexer's statistics. */
extern const struct dsu_firing_listener dsu_task_lanes;

#endif

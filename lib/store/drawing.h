/* SPDX-License-Identifier: MIT */
/* What the indexer's files share. */
#ifndef DSU_STORE_DRAWING_H
#define DSU_STORE_DRAWING_H

#include "model/counters.h"
#include "store/indexer.h"

#define OVERVIEW_BUCKETS 2048

struct indexer {
	struct dsu_stats stats;
	struct dsu_sink sink;
	struct dsu_rows rows;
	int64_t origin;
	/* The items' names: the spans', the rules', the classes', the states', and then later ones. */
	json_object *names;
	uint32_t first_rule, first_class, first_state;
	struct dsu_table later_names;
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
	int64_t first = MAX(indexer->origin, indexer->stats.model.window_begin);

	return (struct dsu_item){ .begin = MAX(begin, first) - indexer->origin,
				  .end = MAX(MAX(begin, end), first) - indexer->origin,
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

/* SPDX-License-Identifier: MIT */
/* One pass over a timeline, which writes the chart's lanes and gathers all else that the page needs. */
#ifndef DSU_STORE_INDEXER_H
#define DSU_STORE_INDEXER_H

#include "analysis/stats.h"
#include "store/rows.h"

struct dsu_indexed {
	dsu_lane_roots roots;
	json_object *description, *statistics;
};

/* @counters are "EVENT.FIELD". The caller frees what @result holds, also after a failure. */
struct dsu_error *dsu_index_reading(struct dsu_indexed *result, struct dsu_reading *reading,
				    const dsu_strings *counters, struct dsu_lane_file *file);

/* As the page gets them, for the whole or for a selection. */
json_object *dsu_view_statistics(struct dsu_stats *stats);
/* All of the description that is not the chart's. */
void dsu_view_describe(json_object *description, const struct dsu_stats *stats);

#endif

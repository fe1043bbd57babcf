/* SPDX-License-Identifier: MIT */
/* One pass over a timeline, which writes the chart's lanes and gathers all else that the page needs. */
#ifndef DSU_STORE_INDEXER_H
#define DSU_STORE_INDEXER_H

#include "analysis/stats.h"
#include "report/json.h"
#include "store/index.h"

/*
 * This writes the lanes into @file and the parts behind them, and fills in @header but for its keys.
 * That is NULL for a recording that is followed, which has no end. A failure to write stays in @file.
 */
struct dsu_error *dsu_index_reading(struct dsu_reading *reading, const struct dsu_index_job *job,
				    struct dsu_lane_file *file, struct dsu_index_header *header);

/* As the page gets them, for the whole or for a selection. */
json_object *dsu_view_statistics(struct dsu_stats *stats);
/* This writes the description's members that are not the chart's, each after a comma. */
void dsu_put_description(struct dsu_output *out, struct dsu_stats *stats, int64_t end);
/* This writes a JSON array of texts. */
void dsu_put_doubts(struct dsu_output *out, const struct dsu_reading *reading);

#endif

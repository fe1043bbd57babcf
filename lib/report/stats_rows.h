/* SPDX-License-Identifier: MIT */
/* Statistics as arrays of JSON objects, for the commands and the viewer. */
#ifndef DSU_REPORT_STATS_ROWS_H
#define DSU_REPORT_STATS_ROWS_H

#include "analysis/stats.h"
#include "report/table.h"

#define DSU_ALL_SOURCES "all"

extern const struct dsu_column dsu_span_columns[], dsu_event_columns[], dsu_queue_columns[];

/* A row whose source is "all" for each name and, with @by_source, one for each of its sources. */
json_object *dsu_span_rows(const struct dsu_stats *stats, bool by_source);
json_object *dsu_event_rows(const struct dsu_stats *stats, bool by_source);
json_object *dsu_queue_rows(struct dsu_stats *stats);

json_object *dsu_add_stats_row(json_object *rows, const char *source, const char *name);
/* This sets the figures of dsu_span_columns. Times count from @origin. */
void dsu_set_span_stats(json_object *row, const struct dsu_span_stats *span, int64_t origin);
/* This sets the mean, the extremes, the median and the p99. Each is null if there are none. */
void dsu_set_durations(json_object *row, const struct dsu_histogram *durations);

#endif

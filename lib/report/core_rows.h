/* SPDX-License-Identifier: MIT */
/* The statistics of a card's counters and tasks, as arrays of JSON objects. */
#ifndef DSU_REPORT_CORE_ROWS_H
#define DSU_REPORT_CORE_ROWS_H

#include "report/stats_rows.h"

extern const struct dsu_column dsu_counter_columns[], dsu_task_columns[];

/* A row whose source is "all" for each span and thread and, with @by_source, one for each core. */
json_object *dsu_counter_rows(const struct dsu_stats *stats, bool by_source);
/* A row whose source is "all" for each task, and one whose name is "all" for each core. */
json_object *dsu_task_rows(const struct dsu_stats *stats);

#endif

/* SPDX-License-Identifier: MIT */
/* The statistics of ranks, their messages and locks, as arrays of JSON objects. */
#ifndef DSU_REPORT_RANK_ROWS_H
#define DSU_REPORT_RANK_ROWS_H

#include "report/stats_rows.h"

extern const struct dsu_column dsu_rank_columns[], dsu_message_columns[], dsu_lock_columns[];

json_object *dsu_rank_rows(const struct dsu_stats *stats);
/* One for each sender and receiver. */
json_object *dsu_message_rows(const struct dsu_stats *stats);
/* Without @all, only the locks that a thread has waited for or failed to get. */
json_object *dsu_lock_rows(const struct dsu_stats *stats, bool all);

#endif

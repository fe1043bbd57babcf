/* SPDX-License-Identifier: MIT */
/* The table of threads, with their times running and ready. */
#ifndef DSU_REPORT_THREAD_ROWS_H
#define DSU_REPORT_THREAD_ROWS_H

#include "analysis/thread_times.h"
#include "report/table.h"

extern const struct dsu_column dsu_thread_columns[];

/* This has a row for each thread that has run or waited to, the busiest first. */
json_object *dsu_thread_rows(const struct dsu_thread_times *times);

#endif

/* SPDX-License-Identifier: MIT */
/* The comparison of runs, for people and as JSON. */
#ifndef DSU_REPORT_DIFF_ROWS_H
#define DSU_REPORT_DIFF_ROWS_H

#include "analysis/diff.h"
#include "report/table.h"

/* These are the keys of the metrics, by enum dsu_diff_metric. */
extern const struct dsu_column dsu_diff_metrics[];

/* These write the spans, and the verdict on them all. @passes says whether the status is 0. */
void dsu_put_diff(struct dsu_output *out, const struct dsu_diff *diff, bool passes);
json_object *dsu_diff_json(const struct dsu_diff *diff, bool passes);

#endif

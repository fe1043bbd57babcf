/* SPDX-License-Identifier: MIT */
/* The comparison of two recordings, for people and as JSON. */
#ifndef DSU_REPORT_DIFF_ROWS_H
#define DSU_REPORT_DIFF_ROWS_H

#include "analysis/diff.h"
#include "report/table.h"

/* These are the columns of dsu_span_rows() that can be compared. */
extern const struct dsu_column dsu_diff_metrics[];

/* Takes @metric from each of @span_rows that has a complete call. The rows must outlast @figures. */
struct dsu_error *dsu_diff_figures_of(const json_object *span_rows, const char *metric,
				      dsu_diff_figures *figures);

/* Writes the table, and then the verdict. */
void dsu_put_diff(struct dsu_output *out, const struct dsu_diff *diff, const char *metric);
json_object *dsu_diff_json(const struct dsu_diff *diff, const char *metric);

#endif

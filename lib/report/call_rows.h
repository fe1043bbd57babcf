/* SPDX-License-Identifier: MIT */
/*
 * A call tree as rows, and as the folded stacks of a flame graph. There may be a million, so each
 * is given by itself, and lasts only for that call unless the receiver takes a reference.
 */
#ifndef DSU_REPORT_CALL_ROWS_H
#define DSU_REPORT_CALL_ROWS_H

#include "analysis/call_tree.h"
#include "report/table.h"

extern const struct dsu_column dsu_call_columns[], dsu_folded_columns[];

/* This gives false to get no further row. */
typedef bool dsu_row_fn(json_object *row, void *context);

/* This gives whether siblings can be sorted by that key of dsu_call_columns. */
bool dsu_calls_sort_by(const char *key);
/* This sorts each node's children by @key or, if that is NULL, the heaviest first. */
struct dsu_error *dsu_sort_calls(struct dsu_call_tree *tree, const char *key);

/* This sets the members of a row that say how often and how long. */
void dsu_set_call_figures(json_object *row, const struct dsu_call_node *node);

/* These give the tree of all sources, and then each source's. A parent precedes its children. */
struct dsu_error *dsu_call_rows(const struct dsu_call_tree *tree, dsu_row_fn *take, void *context);
struct dsu_error *dsu_folded_rows(const struct dsu_call_tree *tree, dsu_row_fn *take,
				  void *context);

struct dsu_error *dsu_put_call_table(struct dsu_output *out, const struct dsu_call_tree *tree);
/* If sources are kept apart, each stack begins with its source. */
struct dsu_error *dsu_put_folded_calls(struct dsu_output *out, const struct dsu_call_tree *tree);

#endif

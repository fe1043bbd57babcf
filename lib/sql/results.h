/* SPDX-License-Identifier: MIT */
/* A statement's rows as a table for people, as JSON or as CSV. They are written as they come. */
#ifndef DSU_SQL_RESULTS_H
#define DSU_SQL_RESULTS_H

#include <sqlite3.h>
#include "report/output.h"

enum dsu_result_style {
	DSU_RESULTS_TABLE,
	DSU_RESULTS_JSON,
	DSU_RESULTS_CSV,
	/*
	 * This is for the viewer: {"columns", "rows", "is_cut"} and a comma. A row is an array, and a
	 * number that JavaScript would not read exactly is its text in an array.
	 */
	DSU_RESULTS_PAGE,
};

/* The caller sets the members before the blank line, and leaves the rest 0. */
struct dsu_results {
	struct dsu_output *out;
	enum dsu_result_style style;
	/* A page's statement ends after so many rows, or once @out holds so many bytes. */
	uint64_t rows_max, bytes_max;

	/* The statement has a row beyond those limits, and need not go on. */
	bool is_cut;
	uint64_t rows;
	size_t count;
	struct dsu_result_column {
		char *name;
		size_t width;
		bool has_text;
	} * columns;
	/* A table's first rows wait here, each cell with a zero behind it, until they have set the widths. */
	struct dsu_output cells;
	bool has_heading;
};

/* dsu_results_end() follows, also after a failure. */
struct dsu_error *dsu_results_begin(struct dsu_results *results, sqlite3_stmt *statement);
struct dsu_error *dsu_results_add(struct dsu_results *results, sqlite3_stmt *statement);
/* This flushes the output. Unless the result @is_whole, what has been written of it is no valid JSON. */
struct dsu_error *dsu_results_end(struct dsu_results *results, bool is_whole);

#endif

/* SPDX-License-Identifier: MIT */
/* An array of JSON objects, as a table for people or as CSV. */
#ifndef DSU_REPORT_TABLE_H
#define DSU_REPORT_TABLE_H

#include "report/json.h"
#include "report/output.h"

#define DSU_COLUMNS_MAX 24

/* A list of them ends with one that has no key. */
struct dsu_column {
	/* Without a title it is left out of the table for people. */
	const char *key, *title;
	enum {
		DSU_COLUMN_TEXT,
		DSU_COLUMN_COUNT,
		DSU_COLUMN_TIME,
		DSU_COLUMN_SIZE,
		/* A change, in per cent; and a part, from 0 to 1. */
		DSU_COLUMN_PERCENT,
		DSU_COLUMN_SHARE
	} type;
	/* For people it is also left out while all its cells are 0 or empty. */
	bool optional;
};

void dsu_put_table(struct dsu_output *out, const struct dsu_column *columns,
		   const json_object *rows);
void dsu_put_csv(struct dsu_output *out, const struct dsu_column *columns, const json_object *rows);

/* This is for rows that are too many to keep. Each is measured, and then each is put. */
struct dsu_text_table {
	struct dsu_output *out, cell;
	const struct dsu_column *columns;
	size_t widths[DSU_COLUMNS_MAX];
	bool is_shown[DSU_COLUMNS_MAX];
};

struct dsu_error *dsu_text_table_init(struct dsu_text_table *table, struct dsu_output *out,
				      const struct dsu_column *columns);
void dsu_text_table_free(struct dsu_text_table *table);
void dsu_text_table_measure(struct dsu_text_table *table, json_object *row);
/* In these two, a @row of NULL stands for the heading. */
void dsu_text_table_put(struct dsu_text_table *table, json_object *row);
void dsu_put_csv_row(struct dsu_output *out, const struct dsu_column *columns,
		     const json_object *row);
/* This writes a quoted cell that neither a spreadsheet nor a terminal obeys. */
void dsu_put_csv_text(struct dsu_output *out, const char *text);

/* Numbers fall and texts rise. Equal rows go by name and source. */
void dsu_sort_rows(json_object *rows, const char *key);

#endif

/* SPDX-License-Identifier: MIT */
/* Going through the rows of a table whose numbers lie within given bounds, in the order of their ids. */
#ifndef DSU_STORE_TABLES_SCAN_H
#define DSU_STORE_TABLES_SCAN_H

#include "store/tables/tables.h"

struct dsu_scan {
	struct dsu_tables *tables;
	struct dsu_stored_table *table;
	/* This has a bit for each column that has bounds. Both are included, and DSU_NULL is within none. */
	uint32_t bounded;
	struct dsu_bounds {
		int64_t min, max;
	} bounds[DSU_TABLE_COLUMNS_MAX];
	/* This ends the scan. Its reader takes it over. */
	struct dsu_error *failure;

	/* The rest is private. */
	size_t block, next_block, end_block;
	unsigned int row, end_row;
	/* Each row of this block must be tested on these columns. */
	uint32_t doubtful;
	struct dsu_loaded_chunk *loaded[DSU_TABLE_COLUMNS_MAX + 1];
};

/* This makes a scan without bounds. */
void dsu_scan_init(struct dsu_scan *scan, struct dsu_tables *tables, enum dsu_table_id table);
void dsu_scan_free(struct dsu_scan *scan);
/* This narrows the bounds of a column. */
void dsu_scan_bound(struct dsu_scan *scan, unsigned int column, int64_t min, int64_t max);
/* This goes to before the first row. It is needed after the bounds have changed. */
void dsu_scan_rewind(struct dsu_scan *scan);

/* These are for the functions below. */
bool dsu_scan_next_block(struct dsu_scan *scan);
const int64_t *dsu_scan_load(struct dsu_scan *scan, unsigned int column);

/* This gives false after the last row, after a failure, and once the tables are stopped. */
static inline bool dsu_scan_next(struct dsu_scan *scan)
{
	for (;;) {
		bool fits = true;

		if (unlikely(++scan->row >= scan->end_row) && !dsu_scan_next_block(scan))
			return false;
		dsu_for_each_bit(column, scan->doubtful) {
			int64_t number = scan->loaded[column]->numbers[scan->row];

			fits &= scan->bounds[column].min <= number &&
				number <= scan->bounds[column].max;
		}
		if (fits)
			return true;
	}
}

/* This is of the row at hand. After a failure it gives DSU_NULL. */
static inline int64_t dsu_scan_number(struct dsu_scan *scan, unsigned int column)
{
	if (unlikely(!scan->loaded[column]) && !dsu_scan_load(scan, column))
		return DSU_NULL;
	return scan->loaded[column]->numbers[scan->row];
}

/* This gives the row's bytes, or NULL after a failure. */
const uint8_t *dsu_scan_bytes(struct dsu_scan *scan, size_t *size);

#endif

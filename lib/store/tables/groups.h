/* SPDX-License-Identifier: MIT */
/*
 * A scan's rows in the order of a few columns that have few values, such as names. That takes a pass
 * to count the rows of each group, and one for each batch of groups that fits into memory. It is many
 * times as fast as sorting, and needs no file.
 */
#ifndef DSU_STORE_TABLES_GROUPS_H
#define DSU_STORE_TABLES_GROUPS_H

#include "store/tables/scan.h"

#define DSU_GROUP_KEYS_MAX 3

struct dsu_grouping {
	/* Rows rise by these columns, DSU_NULL first. Texts go by their bytes. */
	unsigned int key_count, keys[DSU_GROUP_KEYS_MAX];
	/* This has a bit for each column that will be read. */
	uint32_t used;
};

struct dsu_group {
	uint64_t rows;
	/* While a batch is being filled, its next number goes here. */
	uint64_t place;
};

struct dsu_groups {
	struct dsu_scan *scan;
	struct dsu_grouping by;
	/* This is the row at hand, as far as its columns are used. */
	int64_t row[DSU_TABLE_COLUMNS_MAX];

	/* The rest is private. */
	struct dsu_key_range {
		int64_t min;
		uint32_t count;
		bool is_text;
	} ranges[DSU_GROUP_KEYS_MAX];
	DSU_VECTOR(struct dsu_group) all;
	/* The group at hand is the one before the first, and the batch ends before the second. */
	size_t next_group, batch_end;
	uint64_t rows_left;
	/* The group at hand is too large for a batch, and comes straight from the scan. */
	bool streams;
	/* A batch has these columns of each row: those that are used and are no keys. */
	uint32_t batched;
	DSU_VECTOR(int64_t) batch;
	size_t at;
};

/* This says whether the table can be read so, in a reasonable time. */
bool dsu_can_group(struct dsu_tables *tables, enum dsu_table_id table,
		   const struct dsu_grouping *by);
/* @groups is all zeroes, or has been started before. A failure stays in @scan. */
void dsu_groups_start(struct dsu_groups *groups, struct dsu_scan *scan,
		      const struct dsu_grouping *by);
bool dsu_groups_next(struct dsu_groups *groups);
void dsu_groups_free(struct dsu_groups *groups);

#endif

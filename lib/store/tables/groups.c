// SPDX-License-Identifier: MIT
#include "store/tables/groups.h"

#define GROUPS_MAX (1 << 20)
#define BATCH_NUMBERS (12 << 20)
/* With more batches than this, the passes would take longer than sorting does. */
#define BATCHES_MAX 48

/* This gives how many groups there can be, or 0 if that is too many or memory is short. */
static size_t find_ranges(struct dsu_tables *tables, struct dsu_stored_table *table,
			  const struct dsu_grouping *by, struct dsu_key_range *ranges)
{
	uint64_t groups = 1;

	for (unsigned int i = 0; i < by->key_count; i++) {
		const struct dsu_column_summary *summary = dsu_summarise(table, by->keys[i]);
		bool is_text = table->schema->columns[by->keys[i]].cell == DSU_CELL_TEXT;
		uint64_t spread;

		if (!summary || (is_text && !dsu_rank_texts(tables)))
			return 0;
		spread = summary->min > summary->max ? 0 : (uint64_t)summary->max - summary->min;
		/* One more place is for DSU_NULL. */
		ranges[i] = (struct dsu_key_range){
			summary->min, MIN(is_text ? tables->text_count : spread, GROUPS_MAX) + 2,
			is_text
		};
		groups *= ranges[i].count;
	}
	return groups <= GROUPS_MAX ? groups : 0;
}

bool dsu_can_group(struct dsu_tables *tables, enum dsu_table_id id, const struct dsu_grouping *by)
{
	struct dsu_stored_table *table = &tables->all[id];
	struct dsu_key_range ranges[DSU_GROUP_KEYS_MAX];
	size_t groups;

	dsu_for_each_bit(column, by->used) {
		if (table->schema->columns[column].cell > DSU_CELL_TEXT)
			return false;
	}
	groups = find_ranges(tables, table, by, ranges);
	return groups && groups / 16 <= MAX(table->rows, 1024) &&
	       table->rows * __builtin_popcount(by->used) <= (uint64_t)BATCHES_MAX * BATCH_NUMBERS;
}

static inline size_t group_of_row(const struct dsu_groups *groups)
{
	size_t group = 0;

	for (unsigned int i = 0; i < groups->by.key_count; i++) {
		const struct dsu_key_range *range = &groups->ranges[i];
		int64_t number = dsu_scan_number(groups->scan, groups->by.keys[i]);

		group *= range->count;
		if (number != DSU_NULL)
			group += 1 + (range->is_text ? groups->scan->tables->ranks[number] :
						       number - range->min);
	}
	return group;
}

void dsu_groups_start(struct dsu_groups *groups, struct dsu_scan *scan,
		      const struct dsu_grouping *by)
{
	size_t count = find_ranges(scan->tables, scan->table, by, groups->ranges);

	groups->scan = scan;
	groups->by = *by;
	groups->streams = false;
	groups->sizes.count = groups->batch.count = groups->next_group = 0;
	groups->at = groups->width = 0;
	dsu_for_each_bit(column, by->used)
		groups->places[column] = groups->width++;
	if (!count || !dsu_vector_extend(&groups->sizes, count)) {
		scan->failure = scan->failure ?: dsu_no_memory();
		return;
	}
	memset(groups->sizes.items, 0, count * sizeof(*groups->sizes.items));
	for (dsu_scan_rewind(scan); dsu_scan_next(scan);)
		groups->sizes.items[group_of_row(groups)]++;
}

static bool has_ended(const struct dsu_scan *scan)
{
	return scan->failure || scan->tables->is_stopped;
}

/* The groups from @first up to the next have so many @rows. */
static void fill_batch(struct dsu_groups *groups, size_t first, uint64_t rows)
{
	struct dsu_scan *scan = groups->scan;

	if (!dsu_vector_extend(&groups->batch, rows * groups->width)) {
		scan->failure = dsu_no_memory();
		return;
	}
	while (dsu_scan_next(scan)) {
		size_t group = group_of_row(groups);
		int64_t *row;

		if (group < first || group >= groups->next_group || unlikely(scan->failure))
			continue;
		row = groups->batch.items + groups->sizes.items[group]++ * groups->width;
		dsu_for_each_bit(column, groups->by.used)
			*row++ = dsu_scan_number(scan, column);
	}
}

/* This gives false if no rows are left. */
static bool start_pass(struct dsu_groups *groups)
{
	size_t first = groups->next_group, rows_max = BATCH_NUMBERS / groups->width;
	uint64_t rows = 0;

	groups->batch.count = groups->at = 0;
	if (has_ended(groups->scan))
		return false;
	for (; groups->next_group < groups->sizes.count; groups->next_group++) {
		uint64_t *size = &groups->sizes.items[groups->next_group], own = *size;

		if (rows && rows + own > rows_max)
			break;
		*size = rows;
		rows += own;
		if (rows > rows_max) {
			groups->next_group++;
			break;
		}
	}
	dsu_scan_rewind(groups->scan);
	groups->streams = rows > rows_max;
	if (rows && !groups->streams)
		fill_batch(groups, first, rows);
	return rows && !has_ended(groups->scan);
}

bool dsu_groups_next(struct dsu_groups *groups)
{
	groups->at += groups->width;
	while (groups->at >= groups->batch.count) {
		while (groups->streams && dsu_scan_next(groups->scan)) {
			if (group_of_row(groups) + 1 == groups->next_group)
				return true;
		}
		if (!start_pass(groups))
			return false;
	}
	return true;
}

void dsu_groups_free(struct dsu_groups *groups)
{
	free(groups->sizes.items);
	free(groups->batch.items);
}

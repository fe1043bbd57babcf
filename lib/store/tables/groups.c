// SPDX-License-Identifier: MIT
#include "store/tables/groups.h"

#define GROUPS_MAX (1 << 20)
#define BATCH_NUMBERS (12 << 20)
/* With more batches than this, the passes would take longer than sorting does. */
#define BATCHES_MAX 32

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

static uint32_t batched_columns(const struct dsu_grouping *by)
{
	uint32_t columns = by->used;

	for (unsigned int i = 0; i < by->key_count; i++)
		columns &= ~BIT_ULL(by->keys[i]);
	return columns;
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
	       table->rows * __builtin_popcount(batched_columns(by)) <=
		       (uint64_t)BATCHES_MAX * BATCH_NUMBERS;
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
	groups->batched = batched_columns(by);
	groups->all.count = groups->next_group = groups->batch_end = groups->rows_left = 0;
	if (!count || !dsu_vector_extend(&groups->all, count)) {
		scan->failure = scan->failure ?: dsu_no_memory();
		return;
	}
	memset(groups->all.items, 0, count * sizeof(*groups->all.items));
	for (dsu_scan_rewind(scan); dsu_scan_next(scan);)
		groups->all.items[group_of_row(groups)].rows++;
}

static void fill_batch(struct dsu_groups *groups, size_t first)
{
	struct dsu_scan *scan = groups->scan;

	while (dsu_scan_next(scan)) {
		size_t group = group_of_row(groups);

		if (group < first || group >= groups->batch_end || unlikely(scan->failure))
			continue;
		dsu_for_each_bit(column, groups->batched)
			groups->batch.items[groups->all.items[group].place++] =
				dsu_scan_number(scan, column);
	}
}

/* The batch takes as many groups from @first on as fit. */
static void start_pass(struct dsu_groups *groups, size_t first)
{
	const size_t width = __builtin_popcount(groups->batched);
	uint64_t size = 0;

	groups->batch.count = groups->at = 0;
	groups->streams = groups->all.items[first].rows * width > BATCH_NUMBERS;
	for (groups->batch_end = first; groups->batch_end < groups->all.count;
	     groups->batch_end++) {
		struct dsu_group *group = &groups->all.items[groups->batch_end];

		if (size + group->rows * width > BATCH_NUMBERS)
			break;
		group->place = size;
		size += group->rows * width;
	}
	dsu_scan_rewind(groups->scan);
	if (size && !dsu_vector_extend(&groups->batch, size))
		groups->scan->failure = groups->scan->failure ?: dsu_no_memory();
	else if (size)
		fill_batch(groups, first);
}

/* This is the reverse of group_of_row(). */
static void set_keys(struct dsu_groups *groups, size_t group)
{
	for (unsigned int i = groups->by.key_count; i--; group /= groups->ranges[i].count) {
		const struct dsu_key_range *range = &groups->ranges[i];
		int64_t place = (int64_t)(group % range->count) - 1;

		groups->row[groups->by.keys[i]] =
			place < 0      ? DSU_NULL :
			range->is_text ? (int64_t)groups->scan->tables->by_rank[place] :
					 range->min + place;
	}
}

static bool enter_next_group(struct dsu_groups *groups)
{
	size_t group = groups->next_group;

	while (group < groups->all.count && !groups->all.items[group].rows)
		group++;
	if (group >= groups->all.count)
		return false;
	if (group >= groups->batch_end)
		start_pass(groups, group);
	set_keys(groups, group);
	groups->rows_left = groups->all.items[group].rows;
	groups->next_group = group + 1;
	return !groups->scan->failure && !groups->scan->tables->is_stopped;
}

bool dsu_groups_next(struct dsu_groups *groups)
{
	if (unlikely(!groups->rows_left) && !enter_next_group(groups))
		return false;
	groups->rows_left--;
	if (!groups->streams) {
		dsu_for_each_bit(column, groups->batched)
			groups->row[column] = groups->batch.items[groups->at++];
		return true;
	}
	do {
		if (!dsu_scan_next(groups->scan))
			return false;
	} while (group_of_row(groups) + 1 != groups->next_group);
	dsu_for_each_bit(column, groups->batched)
		groups->row[column] = dsu_scan_number(groups->scan, column);
	return true;
}

void dsu_groups_free(struct dsu_groups *groups)
{
	free(groups->all.items);
	free(groups->batch.items);
}

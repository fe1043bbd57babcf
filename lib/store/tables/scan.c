// SPDX-License-Identifier: MIT
#include "store/tables/scan.h"

void dsu_scan_init(struct dsu_scan *scan, struct dsu_tables *tables, enum dsu_table_id table)
{
	*scan = (struct dsu_scan){ .tables = tables,
				   .table = &tables->all[table],
				   .block = SIZE_MAX };
}

static void release_block(struct dsu_scan *scan)
{
	for (unsigned int i = 0; i <= scan->table->schema->count; i++) {
		dsu_release_chunk(scan->loaded[i]);
		scan->loaded[i] = NULL;
	}
}

void dsu_scan_free(struct dsu_scan *scan)
{
	release_block(scan);
	dsu_error_free(scan->failure);
}

void dsu_scan_bound(struct dsu_scan *scan, unsigned int column, int64_t min, int64_t max)
{
	struct dsu_bounds *bounds = &scan->bounds[column];

	if (!(scan->bounded & BIT_ULL(column)))
		*bounds = (struct dsu_bounds){ DSU_NULL + 1, INT64_MAX };
	scan->bounded |= BIT_ULL(column);
	*bounds = (struct dsu_bounds){ MAX(bounds->min, min), MIN(bounds->max, max) };
}

/* This gives the first index from @low on for which @is_past holds, as it does for all later ones. */
#define first_where(index, low, high, is_past)          \
	({                                              \
		size_t from = (low), to = (high);       \
                                                        \
		while (from < to) {                     \
			size_t index = (from + to) / 2; \
                                                        \
			if (is_past)                    \
				to = index;             \
			else                            \
				from = index + 1;       \
		}                                       \
		from;                                   \
	})

void dsu_scan_rewind(struct dsu_scan *scan)
{
	scan->row = scan->end_row = 0;
	scan->next_block = 0;
	scan->end_block = scan->table->blocks;
	dsu_for_each_bit(column, scan->bounded) {
		const struct dsu_column_summary *summary = dsu_summarise(scan->table, column);
		struct dsu_bounds bounds = scan->bounds[column];

		if (!summary) {
			scan->failure = scan->failure ?: dsu_no_memory();
			return;
		}
		if (bounds.min > bounds.max)
			scan->end_block = scan->next_block;
		scan->next_block = first_where(i, scan->next_block, scan->end_block,
					       summary->reach[i].max_so_far >= bounds.min);
		scan->end_block = first_where(i, scan->next_block, scan->end_block,
					      summary->reach[i].min_to_come > bounds.max);
	}
}

const int64_t *dsu_scan_load(struct dsu_scan *scan, unsigned int column)
{
	if (!scan->loaded[column] && !scan->failure)
		scan->failure = dsu_load_chunk(scan->tables,
					       dsu_chunk_of(scan->table, scan->block, column),
					       &scan->loaded[column]);
	return scan->loaded[column] ? scan->loaded[column]->numbers : NULL;
}

static bool may_have_rows(const struct dsu_scan *scan, size_t block)
{
	dsu_for_each_bit(column, scan->bounded) {
		const struct dsu_column_chunk *chunk = dsu_chunk_of(scan->table, block, column);

		if (chunk->max < scan->bounds[column].min || chunk->min > scan->bounds[column].max)
			return false;
	}
	return true;
}

/* States are in the order of their threads, which is an earlier column, and then in that of time. */
static bool rises_in_thread(const struct dsu_scan *scan, unsigned int column)
{
	const struct dsu_bounds *thread = &scan->bounds[DSU_STATE_thread_id];

	return scan->table == &scan->tables->all[DSU_TABLE_STATE] &&
	       (column == DSU_STATE_ts || column == DSU_STATE_end_ts) &&
	       scan->bounded & BIT_ULL(DSU_STATE_thread_id) && thread->min == thread->max;
}

/* This narrows the block's rows by a column, or leaves each of them to be tested. */
static void narrow(struct dsu_scan *scan, unsigned int column)
{
	const struct dsu_column_chunk *chunk = dsu_chunk_of(scan->table, scan->block, column);
	struct dsu_bounds bounds = scan->bounds[column];
	const int64_t *numbers;

	if (!chunk->has_null && bounds.min <= chunk->min && chunk->max <= bounds.max)
		return;
	numbers = dsu_scan_load(scan, column);
	if (!numbers) {
		scan->end_row = scan->row;
	} else if (chunk->is_sorted || rises_in_thread(scan, column)) {
		scan->row = first_where(i, scan->row, scan->end_row, numbers[i] >= bounds.min);
		scan->end_row = first_where(i, scan->row, scan->end_row, numbers[i] > bounds.max);
	} else {
		scan->doubtful |= BIT_ULL(column);
	}
}

/* The blocks between a thread's first and its last hold only its states, so they can be bisected. */
static void skip_states(struct dsu_scan *scan)
{
	size_t last = scan->end_block - 1;

	dsu_for_each_bit(column, scan->next_block < last ? scan->bounded : 0) {
		struct dsu_bounds bounds = scan->bounds[column];

		if (!rises_in_thread(scan, column))
			continue;
		scan->next_block =
			first_where(i, scan->next_block, last,
				    dsu_chunk_of(scan->table, i, column)->max >= bounds.min);
		if (dsu_chunk_of(scan->table, scan->next_block, column)->min > bounds.max)
			scan->next_block = last;
	}
}

bool dsu_scan_next_block(struct dsu_scan *scan)
{
	while (scan->next_block < scan->end_block && !scan->failure && !scan->tables->is_stopped) {
		size_t block = scan->next_block++;

		if (!may_have_rows(scan, block)) {
			skip_states(scan);
			continue;
		}
		/* A join comes back to the same block many times. */
		if (block != scan->block)
			release_block(scan);
		scan->block = block;
		scan->row = scan->doubtful = 0;
		scan->end_row = dsu_chunk_of(scan->table, block, 0)->rows;
		dsu_for_each_bit(column, scan->bounded)
			narrow(scan, column);
		if (scan->row < scan->end_row)
			return true;
	}
	scan->row = scan->end_row = 0;
	return false;
}

const uint8_t *dsu_scan_bytes(struct dsu_scan *scan, size_t *size)
{
	const int64_t *ends = dsu_scan_load(scan, scan->table->bytes_column);
	const uint8_t *bytes = (const void *)dsu_scan_load(scan, scan->table->schema->count);
	int64_t start = ends && scan->row ? ends[scan->row - 1] : 0;

	if (!ends || !bytes)
		return NULL;
	*size = ends[scan->row] - start;
	return bytes + start;
}

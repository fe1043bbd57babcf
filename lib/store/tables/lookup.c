// SPDX-License-Identifier: MIT
/* What scans need of open tables: their chunks, the reach of their columns, and the order of their texts. */
#include "store/tables/tables.h"

#include <errno.h>

/* The bytes of a block stay in memory only if there are no more than this. */
#define KEPT_BYTES_MAX (128 * 1024)

static bool read_into(int fd, struct dsu_loaded_chunk *loaded)
{
	return loaded->chunk->rows ? dsu_read_chunk_numbers(fd, loaded->chunk, loaded->numbers) :
				     dsu_read_chunk_bytes(fd, loaded->chunk, loaded->numbers);
}

struct dsu_error *dsu_load_chunk(struct dsu_tables *tables, const struct dsu_column_chunk *chunk,
				 struct dsu_loaded_chunk **out)
{
	struct dsu_loaded_chunk **place =
		&tables->loaded[(size_t)(chunk - tables->all->chunks) % DSU_LOADED_CHUNKS];
	struct dsu_loaded_chunk *loaded = *place;
	struct dsu_error *err = NULL;

	if (loaded && loaded->chunk == chunk) {
		loaded->holds++;
		*out = loaded;
		return NULL;
	}
	dsu_release_chunk(loaded);
	*place = NULL;
	loaded = malloc(sizeof(*loaded) +
			(chunk->rows ? chunk->rows * sizeof(int64_t) : chunk->size));
	if (!loaded)
		return dsu_no_memory();
	loaded->chunk = chunk;
	loaded->holds = 1;
	if (!read_into(tables->fd, loaded)) {
		err = dsu_tables_repair(tables);
		if (!err && !read_into(tables->fd, loaded))
			err = dsu_fail_errno(EIO, "cannot read the tables back from their file");
	}
	if (err) {
		free(loaded);
		return err;
	}
	if (chunk->size <= KEPT_BYTES_MAX) {
		loaded->holds++;
		*place = loaded;
	}
	*out = loaded;
	return NULL;
}

const struct dsu_column_summary *dsu_summarise(struct dsu_stored_table *table, unsigned int column)
{
	struct dsu_column_summary *summary = &table->summaries[column];

	if (likely(summary->is_known))
		return summary;
	*summary = (struct dsu_column_summary){
		.min = INT64_MAX,
		.max = INT64_MIN,
		.is_sorted = true,
		.reach = calloc(table->blocks + 1, sizeof(*summary->reach)),
	};
	if (!summary->reach)
		return NULL;
	for (size_t first = 0, last = table->blocks - 1; first < table->blocks; first++, last--) {
		const struct dsu_column_chunk *chunk = dsu_chunk_of(table, first, column);

		summary->is_sorted &= chunk->is_sorted && summary->max <= chunk->min;
		summary->max = MAX(summary->max, chunk->max);
		summary->min = MIN(summary->min, dsu_chunk_of(table, last, column)->min);
		summary->reach[first].max_so_far = summary->max;
		summary->reach[last].min_to_come = summary->min;
	}
	summary->is_known = true;
	return summary;
}

static int by_text(const void *a, const void *b, void *context)
{
	const char *const *texts = context;

	return strcmp(texts[*(const uint32_t *)a], texts[*(const uint32_t *)b]);
}

bool dsu_rank_texts(struct dsu_tables *tables)
{
	if (tables->ranks)
		return true;
	tables->by_rank = tables->by_rank ?: calloc(tables->text_count + 1, sizeof(uint32_t));
	tables->ranks = tables->by_rank ? calloc(tables->text_count + 1, sizeof(uint32_t)) : NULL;
	if (!tables->ranks)
		return false;
	for (uint32_t i = 0; i < tables->text_count; i++)
		tables->by_rank[i] = i;
	qsort_r(tables->by_rank, tables->text_count, sizeof(uint32_t), by_text, tables->texts);
	for (uint32_t i = 0; i < tables->text_count; i++)
		tables->ranks[tables->by_rank[i]] = i;
	return true;
}

int64_t dsu_find_text(const struct dsu_tables *tables, const char *text)
{
	for (uint32_t low = 0, high = tables->text_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;
		int order = strcmp(tables->texts[tables->by_rank[middle]], text);

		if (!order)
			return tables->by_rank[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return -1;
}

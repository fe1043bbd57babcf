/* SPDX-License-Identifier: MIT */
/* The model's tables of one selection: from the user's cache, or else made by a reading. */
#ifndef DSU_STORE_TABLES_TABLES_H
#define DSU_STORE_TABLES_TABLES_H

#include "base/cache.h"
#include "model/query.h"
#include "store/tables/blocks.h"

/* So many chunks stay in memory. It is a prime, so that the chunks of one column spread out. */
#define DSU_LOADED_CHUNKS 1021

/* It has a chunk's numbers, or the bytes of a block's rows. */
struct dsu_loaded_chunk {
	const struct dsu_column_chunk *chunk;
	unsigned int holds;
	int64_t numbers[];
};

/* This is worked out for a column when it is first asked for. */
struct dsu_column_summary {
	int64_t min, max;
	bool is_known, is_sorted;
	/* By block, this has the greatest number up to there, and the least from there on. */
	struct {
		int64_t max_so_far, min_to_come;
	} * reach;
};

struct dsu_stored_table {
	const struct dsu_schema *schema;
	unsigned int bytes_column;
	const struct dsu_column_chunk *chunks;
	size_t blocks;
	uint64_t rows;
	struct dsu_column_summary summaries[DSU_TABLE_COLUMNS_MAX];
};

struct dsu_tables {
	struct dsu_stored_table all[DSU_TABLE_COUNT];
	/* These are the texts by their numbers; and, once asked for, their places in sorted order. */
	const char **texts;
	uint32_t text_count, *ranks, *by_rank;
	/* A scan ends once this is set, which a signal handler or another thread may do. */
	_Atomic bool is_stopped;

	/* The rest is private. */
	const struct dsu_query *query;
	const dsu_strings *counters;
	int fd;
	uint8_t *directory;
	struct dsu_key directory_sum;
	/* This is the entry of the cache that the descriptor leads to, or NULL. */
	char *cached_path;
	struct dsu_loaded_chunk *loaded[DSU_LOADED_CHUNKS];
};

/**
 * dsu_tables_open() - Get the tables of a selection.
 * @tables: receives them; the caller closes it, also after a failure
 * @query: what to read; its on_progress may end the reading, which is then a failure
 * @counters: further fields for the table of counters, each as "EVENT.FIELD"
 *
 * @query and @counters outlive @tables, which one thread at a time may use.
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_tables_open(struct dsu_tables *tables, const struct dsu_query *query,
				  const dsu_strings *counters);
/* It may be called on all zeroes. */
void dsu_tables_close(struct dsu_tables *tables);
/* This calls @say with what dsu_reading_doubts() has said of the trace. */
struct dsu_error *dsu_tables_doubts(struct dsu_tables *tables,
				    void (*say)(const char *text, void *context), void *context,
				    bool *is_damaged);
/* A chunk was not as it had been written. This makes the same tables again, if the inputs allow. */
struct dsu_error *dsu_tables_repair(struct dsu_tables *tables);

/* The column after the last stands for the rows' bytes. */
static inline const struct dsu_column_chunk *dsu_chunk_of(const struct dsu_stored_table *table,
							  size_t block, unsigned int column)
{
	return &table->chunks[block * (table->schema->count + 1) + column];
}

/* The caller releases *@loaded. */
struct dsu_error *dsu_load_chunk(struct dsu_tables *tables, const struct dsu_column_chunk *chunk,
				 struct dsu_loaded_chunk **loaded);

static inline void dsu_release_chunk(struct dsu_loaded_chunk *loaded)
{
	if (loaded && !--loaded->holds)
		free(loaded);
}

/* These give NULL or false if memory is short. */
const struct dsu_column_summary *dsu_summarise(struct dsu_stored_table *table, unsigned int column);
bool dsu_rank_texts(struct dsu_tables *tables);
/* This needs the ranks. It gives -1 if no text is the same. */
int64_t dsu_find_text(const struct dsu_tables *tables, const char *text);

#endif

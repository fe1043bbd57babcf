/* SPDX-License-Identifier: MIT */
/*
 * A table on disk. Its rows are in the order of their ids, and are cut into blocks. A block has a
 * chunk for each column, and one more for the rows' bytes. The list of chunks stays in memory, so
 * that a reader can pass over the blocks that it does not need.
 */
#ifndef DSU_STORE_TABLES_BLOCKS_H
#define DSU_STORE_TABLES_BLOCKS_H

#include "base/spool.h"
#include "base/vector.h"
#include "store/tables/schema.h"

#define DSU_BLOCK_ROWS 4096
/* A block is closed once its rows have so many bytes. */
#define DSU_BLOCK_BYTES (1024 * 1024)

struct dsu_column_chunk {
	uint64_t offset, sum;
	/* These leave DSU_NULL out. If there is nothing else, the first exceeds the second. */
	int64_t min, max;
	uint32_t size;
	uint16_t rows;
	/* Each number is stored in so many bytes, as its distance from the least. All ones is DSU_NULL. */
	uint8_t width;
	/* A sorted chunk never falls and has no DSU_NULL. A dense one rises by 1, and takes no room. */
	uint8_t has_null : 1, is_sorted : 1, is_dense : 1, unused : 5;
};

typedef DSU_VECTOR(struct dsu_column_chunk) dsu_column_chunks;

/* This gives false unless the chunk's bytes are as they were written. */
bool dsu_read_chunk_bytes(int fd, const struct dsu_column_chunk *chunk, void *bytes);
bool dsu_read_chunk_numbers(int fd, const struct dsu_column_chunk *chunk, int64_t *numbers);

struct dsu_block_writer {
	struct dsu_spool *spool;
	unsigned int columns, bytes_column, rows;
	dsu_column_chunks chunks;
	bool out_of_memory;
	/* These are of the open block. The columns are padded, or they would compete for one set of the cache. */
	dsu_bytes bytes;
	int64_t (*numbers)[DSU_BLOCK_ROWS + 8];
	uint8_t *packed;
};

/* This gives false if memory is short. The caller frees @writer in any case. */
bool dsu_block_writer_init(struct dsu_block_writer *writer, enum dsu_table_id table,
			   struct dsu_spool *spool);
void dsu_block_writer_free(struct dsu_block_writer *writer);
void dsu_close_block(struct dsu_block_writer *writer);

/* This is of the next row. A column that is never set is 0. */
static inline int64_t *dsu_cell(struct dsu_block_writer *writer, unsigned int column)
{
	return &writer->numbers[column][writer->rows];
}

/* The row's bytes are those that the caller has appended to writer->bytes since the last row. */
static inline void dsu_end_row(struct dsu_block_writer *writer)
{
	if (writer->bytes_column)
		*dsu_cell(writer, writer->bytes_column) = (int64_t)writer->bytes.count;
	if (unlikely(++writer->rows == DSU_BLOCK_ROWS || writer->bytes.count >= DSU_BLOCK_BYTES))
		dsu_close_block(writer);
}

static inline void dsu_append_row(struct dsu_block_writer *writer, const int64_t *row)
{
	for (unsigned int i = 0; i < writer->columns; i++)
		*dsu_cell(writer, i) = row[i];
	dsu_end_row(writer);
}

#endif

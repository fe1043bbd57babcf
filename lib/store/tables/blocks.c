// SPDX-License-Identifier: MIT
#include "store/tables/blocks.h"

#include "base/file.h"
#include "base/table.h"

/* A chunk is read and written eight bytes at a time, so it needs some room behind it. */
#define PACKED_MAX ((DSU_BLOCK_ROWS + 1) * 8)

bool dsu_read_chunk_bytes(int fd, const struct dsu_column_chunk *chunk, void *bytes)
{
	return !chunk->size ||
	       (dsu_read_at(fd, bytes, chunk->size, chunk->offset) == (ssize_t)chunk->size &&
		dsu_key_of(bytes, chunk->size).low == chunk->sum);
}

bool dsu_read_chunk_numbers(int fd, const struct dsu_column_chunk *chunk, int64_t *numbers)
{
	const unsigned int rows = chunk->rows, width = chunk->width;
	const uint64_t mask = dsu_low_bits(8 * width), min = chunk->min;
	const bool has_null = chunk->has_null, is_dense = chunk->is_dense;
	uint8_t packed[PACKED_MAX];

	if (!width) {
		for (unsigned int i = 0; i < rows; i++)
			numbers[i] = has_null ? DSU_NULL : (int64_t)min + (is_dense ? i : 0);
		return true;
	}
	if (!dsu_read_chunk_bytes(fd, chunk, packed))
		return false;
	memset(packed + chunk->size, 0, sizeof(int64_t));
	for (size_t i = 0; i < rows; i++) {
		uint64_t code = dsu_load64(packed + i * width) & mask;

		numbers[i] = has_null && code == mask ? DSU_NULL : (int64_t)(min + code);
	}
	return true;
}

bool dsu_block_writer_init(struct dsu_block_writer *writer, enum dsu_table_id table,
			   struct dsu_spool *spool)
{
	unsigned int columns = dsu_schemas[table].count;

	*writer = (struct dsu_block_writer){
		.spool = spool,
		.columns = columns,
		.bytes_column = dsu_bytes_column(&dsu_schemas[table]),
		.numbers = calloc(columns, sizeof(*writer->numbers)),
		.packed = malloc((size_t)columns * PACKED_MAX),
	};
	return writer->numbers && writer->packed;
}

void dsu_block_writer_free(struct dsu_block_writer *writer)
{
	free(writer->chunks.items);
	free(writer->bytes.items);
	free(writer->numbers);
	free(writer->packed);
}

static void survey(struct dsu_column_chunk *chunk, const int64_t *numbers, size_t rows)
{
	int64_t min = numbers[0], max;
	size_t i = 1;

	/* Many columns are constant, and the C library finds that out fastest. */
	if (!memcmp(numbers, numbers + 1, (rows - 1) * sizeof(*numbers)))
		i = rows;
	while (i < rows && numbers[i - 1] <= numbers[i])
		i++;
	chunk->is_sorted = i == rows && min != DSU_NULL;
	for (max = numbers[i - 1]; i < rows; i++) {
		min = MIN(min, numbers[i]);
		max = MAX(max, numbers[i]);
	}
	chunk->has_null = min == DSU_NULL;
	if (chunk->has_null) {
		min = INT64_MAX;
		for (i = 0; i < rows; i++)
			min = MIN(min, numbers[i] == DSU_NULL ? INT64_MAX : numbers[i]);
	}
	chunk->min = min;
	chunk->max = max;
}

/* Up to eight bytes behind the chunk are overwritten. */
static void pack(struct dsu_column_chunk *chunk, const int64_t *numbers, bool is_unique,
		 uint8_t *packed)
{
	const size_t rows = chunk->rows;
	const uint64_t min = chunk->min, range = chunk->max - min;
	size_t width;

	chunk->is_dense = is_unique && chunk->is_sorted && range == rows - 1;
	if (chunk->is_dense || chunk->min > chunk->max || (!range && !chunk->has_null))
		return;
	width = chunk->width = 8 - __builtin_clzll(range + chunk->has_null) / 8;
	for (size_t i = 0; i < rows; i++)
		memcpy(packed + i * width,
		       &(uint64_t){ numbers[i] == DSU_NULL ? UINT64_MAX : numbers[i] - min },
		       sizeof(uint64_t));
	chunk->size = rows * width;
	chunk->sum = dsu_key_of(packed, chunk->size).low;
}

void dsu_close_block(struct dsu_block_writer *writer)
{
	struct dsu_column_chunk *chunk =
		writer->rows ? dsu_vector_extend(&writer->chunks, writer->columns + 1) : NULL;
	size_t size = 0;

	writer->out_of_memory |= writer->rows && (!chunk || writer->bytes.count > UINT32_MAX);
	for (unsigned int i = 0; chunk && i < writer->columns; i++, chunk++) {
		*chunk = (struct dsu_column_chunk){ .offset = writer->spool->size + size,
						    .rows = writer->rows };
		survey(chunk, writer->numbers[i], writer->rows);
		pack(chunk, writer->numbers[i], !i, writer->packed + size);
		size += chunk->size;
	}
	if (chunk) {
		dsu_spool_append(writer->spool, writer->packed, size);
		*chunk = (struct dsu_column_chunk){ .offset = writer->spool->size,
						    .size = writer->bytes.count };
		if (chunk->size)
			chunk->sum = dsu_key_of(writer->bytes.items, chunk->size).low;
		dsu_spool_append(writer->spool, writer->bytes.items, chunk->size);
	}
	writer->rows = writer->bytes.count = 0;
}

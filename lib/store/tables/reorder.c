// SPDX-License-Identifier: MIT
#include "store/tables/reorder.h"

#include <errno.h>

#define RING_ROWS 16384
#define HELD_MAX (16 << 20)

struct dsu_waiting_row {
	enum {
		AWAITED,
		PRESENT,
		OMITTED
	} state;
	uint32_t size;
	union {
		uint8_t few[40];
		uint8_t *many;
	};
	int64_t numbers[DSU_TABLE_COLUMNS_MAX];
};

/* It is sorted by its id, and its bytes follow its numbers. */
struct late_row {
	struct dsu_sorted head;
	int64_t numbers[];
};

bool dsu_reorder_init(struct dsu_reorder *reorder, struct dsu_block_writer *writer)
{
	*reorder = (struct dsu_reorder){ .writer = writer,
					 .ring = calloc(RING_ROWS, sizeof(*reorder->ring)),
					 .next_id = 1 };
	return reorder->ring;
}

void dsu_reorder_free(struct dsu_reorder *reorder)
{
	for (size_t i = 0; reorder->held && i < RING_ROWS; i++) {
		struct dsu_waiting_row *row = &reorder->ring[i];

		if (row->state == PRESENT && row->size > sizeof(row->few))
			free(row->many);
	}
	free(reorder->ring);
	dsu_sorter_free(&reorder->late);
}

static inline void write_row(struct dsu_block_writer *writer, const int64_t *row,
			     const uint8_t *bytes, size_t size)
{
	writer->out_of_memory |= size && !dsu_bytes_append(&writer->bytes, bytes, size);
	dsu_append_row(writer, row);
}

static struct dsu_waiting_row *place_of(const struct dsu_reorder *reorder, int64_t id)
{
	return &reorder->ring[(uint64_t)id % RING_ROWS];
}

static void advance(struct dsu_reorder *reorder)
{
	struct dsu_waiting_row *row = place_of(reorder, reorder->next_id++);

	if (row->state == PRESENT && row->size <= sizeof(row->few)) {
		write_row(reorder->writer, row->numbers, row->few, row->size);
	} else if (row->state == PRESENT) {
		write_row(reorder->writer, row->numbers, row->many, row->size);
		reorder->held -= row->size;
		free(row->many);
	}
	/* Pages of the ring that were never used stay untouched. */
	if (row->state != AWAITED)
		row->state = AWAITED;
}

static void keep_late(struct dsu_reorder *reorder, const int64_t *row, const uint8_t *bytes,
		      size_t size)
{
	size_t numbers = reorder->writer->columns * sizeof(*row);
	struct late_row *late = dsu_sorter_add(&reorder->late, sizeof(*late) + numbers + size);

	if (!late)
		return;
	late->head = (struct dsu_sorted){ .size = sizeof(*late) + numbers + size, .ts = row[0] };
	memcpy(late->numbers, row, numbers);
	if (size)
		memcpy((uint8_t *)late->numbers + numbers, bytes, size);
}

static void keep_waiting(struct dsu_reorder *reorder, struct dsu_waiting_row *place,
			 const int64_t *row, const uint8_t *bytes, size_t size)
{
	uint8_t *copy = place->few;

	if (size > sizeof(place->few)) {
		copy = place->many = malloc(size);
		reorder->writer->out_of_memory |= !copy;
		if (!copy)
			return;
		reorder->held += size;
	}
	if (size)
		memcpy(copy, bytes, size);
	memcpy(place->numbers, row, reorder->writer->columns * sizeof(*row));
	place->size = size;
	place->state = PRESENT;
}

void dsu_reorder_put(struct dsu_reorder *reorder, int64_t id, const int64_t *row,
		     const uint8_t *bytes, size_t size)
{
	if (unlikely(id < reorder->next_id)) {
		if (row)
			keep_late(reorder, row, bytes, size);
		return;
	}
	while (unlikely(id - reorder->next_id >= RING_ROWS))
		advance(reorder);
	if (row)
		keep_waiting(reorder, place_of(reorder, id), row, bytes, size);
	else
		place_of(reorder, id)->state = OMITTED;
	while (place_of(reorder, reorder->next_id)->state != AWAITED || reorder->held > HELD_MAX)
		advance(reorder);
}

/* The blocks that late rows belong into are read back, and written again. */
struct merge {
	struct dsu_block_writer *writer;
	/* The chunks of the next old block begin at this index. */
	dsu_column_chunks old;
	size_t next;
	/* These are of the old block that is being written again. */
	int64_t (*numbers)[DSU_BLOCK_ROWS];
	dsu_bytes bytes;
	unsigned int row, rows;
	bool has_failed;
};

static void rewrite_up_to(struct merge *merge, int64_t id)
{
	struct dsu_block_writer *writer = merge->writer;
	const int64_t *ends = merge->numbers[writer->bytes_column];

	for (; merge->row < merge->rows && merge->numbers[0][merge->row] < id; merge->row++) {
		int64_t start = writer->bytes_column && merge->row ? ends[merge->row - 1] : 0;
		int64_t row[DSU_TABLE_COLUMNS_MAX];

		for (unsigned int i = 0; i < writer->columns; i++)
			row[i] = merge->numbers[i][merge->row];
		write_row(writer, row, merge->bytes.items + start,
			  writer->bytes_column ? ends[merge->row] - start : 0);
	}
}

static void read_back(struct merge *merge, const struct dsu_column_chunk *chunks)
{
	struct dsu_block_writer *writer = merge->writer;
	bool is_read;

	merge->bytes.count = 0;
	is_read = dsu_vector_extend(&merge->bytes, chunks[writer->columns].size + 1) &&
		  dsu_read_chunk_bytes(writer->spool->fd, &chunks[writer->columns],
				       merge->bytes.items);
	for (unsigned int i = 0; is_read && i < writer->columns; i++)
		is_read = dsu_read_chunk_numbers(writer->spool->fd, &chunks[i], merge->numbers[i]);
	merge->has_failed |= !is_read;
	merge->row = 0;
	merge->rows = is_read ? chunks->rows : 0;
}

/* This puts all old rows with a lower id into the new list of blocks. */
static void pass_up_to(struct merge *merge, int64_t id)
{
	struct dsu_block_writer *writer = merge->writer;
	size_t stride = writer->columns + 1;

	rewrite_up_to(merge, id);
	for (; merge->next < merge->old.count && merge->old.items[merge->next].min < id;
	     merge->next += stride) {
		const struct dsu_column_chunk *chunks = &merge->old.items[merge->next];
		struct dsu_column_chunk *copy;

		if (chunks->max > id) {
			read_back(merge, chunks);
			rewrite_up_to(merge, id);
			continue;
		}
		dsu_close_block(writer);
		copy = dsu_vector_extend(&writer->chunks, stride);
		writer->out_of_memory |= !copy;
		if (copy)
			memcpy(copy, chunks, stride * sizeof(*copy));
	}
}

static bool take_late(const struct dsu_sorted *record, void *context)
{
	const struct late_row *late = (const void *)record;
	struct merge *merge = context;
	const uint8_t *bytes = (const uint8_t *)(late->numbers + merge->writer->columns);

	pass_up_to(merge, record->ts);
	write_row(merge->writer, late->numbers, bytes,
		  (const uint8_t *)record + record->size - bytes);
	return !merge->has_failed;
}

struct dsu_error *dsu_reorder_finish(struct dsu_reorder *reorder)
{
	struct dsu_block_writer *writer = reorder->writer;
	struct merge merge = { .writer = writer };
	struct dsu_error *err;

	for (size_t i = 0; i < RING_ROWS; i++)
		advance(reorder);
	dsu_close_block(writer);
	merge.numbers = malloc(writer->columns * sizeof(*merge.numbers));
	if (!merge.numbers)
		return dsu_no_memory();
	merge.old = writer->chunks;
	writer->chunks = (dsu_column_chunks){ 0 };
	err = dsu_sorter_drain(&reorder->late, take_late, &merge);
	pass_up_to(&merge, INT64_MAX);
	dsu_close_block(writer);
	free(merge.old.items);
	free(merge.numbers);
	free(merge.bytes.items);
	if (!err && merge.has_failed && !writer->spool->has_failed)
		err = dsu_fail_errno(EIO, "cannot read the tables back from their temporary file");
	return err;
}

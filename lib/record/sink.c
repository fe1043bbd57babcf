// SPDX-License-Identifier: MIT
#include "record/sink.h"

#include <errno.h>
#include <fcntl.h>

/* What is yet to be written after the last block, the header and the catalogues aside. */
#define TRAILER_SIZE (DSU_STREAMS * (sizeof(struct dsu_chunk) + sizeof(struct dsu_block)) + 1024)

struct dsu_held_block {
	STAILQ_ENTRY(dsu_held_block) later;
	struct dsu_block block;
	uint8_t records[];
};

struct dsu_error *dsu_sink_open(struct dsu_sink *sink, char *path, uint64_t size_limit,
				uint64_t flight_size)
{
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666) : -1;
	struct dsu_error *err;

	if (fd < 0) {
		err = path ? dsu_fail_errno(errno, "%s", path) : dsu_no_memory();
		free(path);
		return err;
	}
	*sink = (struct dsu_sink){ .size_limit = size_limit, .flight_size = flight_size };
	STAILQ_INIT(&sink->held);
	dsu_writer_init(&sink->writer, fd, path);
	return NULL;
}

static void leave_out(struct dsu_sink *sink, const struct dsu_block *block)
{
	sink->streams[dsu_stream_index(block->stream)].after_gap = true;
	sink->skipped += block->events + block->lost;
}

static void write_block(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	bool *after_gap = &sink->streams[dsu_stream_index(block->stream)].after_gap;

	dsu_writer_put_block(&sink->writer, block, records, *after_gap ? DSU_CHUNK_AFTER_GAP : 0);
	*after_gap = false;
	sink->events += block->events;
	sink->lost += block->lost;
}

static void write_if_room(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	uint64_t needed = block->size + 2 * sink->writer.vital.count + TRAILER_SIZE;

	sink->full |= sink->size_limit &&
		      dsu_writer_size(&sink->writer) + needed > sink->size_limit;
	if (sink->full)
		leave_out(sink, block);
	else
		write_block(sink, block, records);
}

static void release_oldest(struct dsu_sink *sink, bool written)
{
	struct dsu_held_block *oldest = STAILQ_FIRST(&sink->held);

	STAILQ_REMOVE_HEAD(&sink->held, later);
	sink->held_size -= oldest->block.size;
	if (written)
		write_if_room(sink, &oldest->block, oldest->records);
	else
		leave_out(sink, &oldest->block);
	free(oldest);
}

static void hold(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	struct dsu_held_block *held = malloc(sizeof(*held) + block->size - sizeof(*block));

	if (!held) {
		sink->writer.errnum = ENOMEM;
		return;
	}
	held->block = *block;
	memcpy(held->records, records, block->size - sizeof(*block));
	STAILQ_INSERT_TAIL(&sink->held, held, later);
	sink->held_size += block->size;
	while (sink->held_size > sink->flight_size)
		release_oldest(sink, false);
}

void dsu_sink_put(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	sink->streams[dsu_stream_index(block->stream)].last = *block;
	sink->dump.open &= block->epoch == sink->dump.epoch;
	if (!sink->flight_size || (sink->dump.open && block->first <= sink->dump.time))
		write_if_room(sink, block, records);
	else
		hold(sink, block, records);
}

void dsu_sink_dump(struct dsu_sink *sink, uint16_t epoch, uint64_t time)
{
	if (!sink->full)
		dsu_writer_repeat_vital(&sink->writer);
	while (sink->held_size)
		release_oldest(sink, true);
	sink->dump.open = true;
	sink->dump.epoch = epoch;
	sink->dump.time = time;
}

struct dsu_error *dsu_sink_end(struct dsu_sink *sink, const struct dsu_capture_end *end)
{
	while (sink->held_size)
		release_oldest(sink, false);
	/* An empty block with the final counts, so that a reader can count a missing last block. */
	for (int i = 0; i < DSU_STREAMS; i++) {
		struct dsu_block closing = sink->streams[i].last;

		closing.events_before += closing.events;
		closing.lost_before += closing.lost;
		closing.size = sizeof(closing);
		closing.first = closing.last;
		closing.events = closing.lost = closing.flags = 0;
		if (closing.events_before || closing.lost_before)
			write_block(sink, &closing, NULL);
	}
	dsu_writer_repeat_vital(&sink->writer);
	dsu_writer_put(&sink->writer, DSU_CHUNK_END, end, sizeof(*end));
	return dsu_writer_flush(&sink->writer);
}

void dsu_sink_close(struct dsu_sink *sink)
{
	while (sink->held_size)
		release_oldest(sink, false);
	dsu_writer_close(&sink->writer);
}

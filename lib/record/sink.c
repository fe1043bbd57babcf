// SPDX-License-Identifier: MIT
#include "record/sink.h"

#include <errno.h>
#include "base/file.h"
#include "record/flight_names.h"

/* What is yet to be written after the last block, the header and the catalogues aside. */
#define TRAILER_SIZE(streams) \
	(MAX(DSU_STREAMS, streams) * (sizeof(struct dsu_chunk) + sizeof(struct dsu_block)) + 2048)

int dsu_sink_open(struct dsu_sink *sink, struct dsu_folder *folder, const char *name)
{
	char *path = dsu_format("%s/%s", folder->path, name);
	int fd = path ? dsu_folder_create_part(folder, name) : -1, errnum = errno;

	if (fd < 0) {
		free(path);
		return errnum;
	}
	sink->folder = folder;
	STAILQ_INIT(&sink->held);
	dsu_writer_init(&sink->writer, fd, path);
	return 0;
}

/* Makes @block the last of its stream. Gives whether the one before it was left out. */
static bool pass(struct dsu_sink *sink, const struct dsu_block *block, bool is_left_out)
{
	unsigned int slot = dsu_stream_slot(block->stream);
	bool after_gap;

	while (sink->streams.count <= slot) {
		if (!dsu_vector_push(&sink->streams, (struct dsu_sink_stream){ 0 })) {
			sink->writer.errnum = ENOMEM;
			return false;
		}
	}
	after_gap = sink->streams.items[slot].after_gap;
	sink->streams.items[slot] = (struct dsu_sink_stream){ *block, is_left_out };
	return after_gap;
}

void dsu_sink_leave_out(struct dsu_sink *sink, const struct dsu_block *block)
{
	pass(sink, block, true);
	sink->skipped += block->events + block->lost;
}

static void write_block(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	dsu_writer_put_block(&sink->writer, block, records,
			     pass(sink, block, false) ? DSU_CHUNK_AFTER_GAP : 0);
	sink->events += block->events;
	sink->lost += block->lost;
}

void dsu_sink_write(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	uint64_t taken = dsu_writer_size(&sink->writer) + 2 * sink->writer.vital.count +
			 TRAILER_SIZE(sink->streams.count);
	uint64_t room = sink->full ? 0 : sink->size_limit - MIN(taken, sink->size_limit);
	struct dsu_block head, rest;

	if (!sink->size_limit || block->size <= room) {
		write_block(sink, block, records);
		return;
	}
	sink->full = true;
	if (dsu_block_cut(block, records, room, &head, &rest)) {
		write_block(sink, &head, records);
		block = &rest;
	}
	dsu_sink_leave_out(sink, block);
}

static void keep(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	dsu_flight_names_repeat(sink, block);
	dsu_flight_names_follow(sink, block, records, false);
	dsu_sink_write(sink, block, records);
}

static void release_oldest(struct dsu_sink *sink, bool written)
{
	struct dsu_held_block *oldest = STAILQ_FIRST(&sink->held);

	STAILQ_REMOVE_HEAD(&sink->held, later);
	sink->held_size -= oldest->block.size;
	if (written) {
		keep(sink, &oldest->block, oldest->records);
	} else {
		dsu_flight_names_follow(sink, &oldest->block, oldest->records, true);
		dsu_sink_leave_out(sink, &oldest->block);
	}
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

static struct dsu_dump_moment *moment_of(struct dsu_sink *sink, uint16_t epoch)
{
	return &sink->dumps[epoch % MAX(sink->clocks, 1)];
}

void dsu_sink_put(struct dsu_sink *sink, const struct dsu_block *block, const void *records)
{
	struct dsu_dump_moment *dump = moment_of(sink, block->epoch);

	dump->open &= block->epoch == dump->epoch;
	if (!sink->flight_size || (dump->open && block->first <= dump->time))
		keep(sink, block, records);
	else
		hold(sink, block, records);
}

void dsu_sink_dump(struct dsu_sink *sink)
{
	if (!sink->full)
		dsu_writer_repeat_vital(&sink->writer);
	while (sink->held_size)
		release_oldest(sink, true);
}

void dsu_sink_keep_until(struct dsu_sink *sink, uint16_t epoch, uint64_t time)
{
	*moment_of(sink, epoch) = (struct dsu_dump_moment){ true, epoch, time };
}

struct dsu_error *dsu_sink_end(struct dsu_sink *sink, const struct dsu_capture_end *end)
{
	while (sink->held_size)
		release_oldest(sink, false);
	/* An empty block with the final counts, so that a reader can count a missing last block. */
	dsu_vector_for_each(stream, &sink->streams) {
		struct dsu_block closing = stream->last;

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
	DSU_TRY(dsu_writer_flush(&sink->writer));
	dsu_manifest_end_part(&sink->folder->manifest,
			      &(struct dsu_part){ .name = basename(sink->writer.path),
						  .kind = DSU_PART_CAPTURE,
						  .size = sink->writer.written,
						  .events = sink->events,
						  .lost = sink->lost });
	return NULL;
}

void dsu_sink_close(struct dsu_sink *sink)
{
	while (sink->held_size)
		release_oldest(sink, false);
	dsu_writer_close(&sink->writer);
	free(sink->streams.items);
}

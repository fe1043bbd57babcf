// SPDX-License-Identifier: MIT
#include "capture/capture.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "base/topology.h"

#define MARKS_MAX 1024

void dsu_damage_report(struct dsu_damage *damage, uint64_t bytes, const char *format, ...)
{
	va_list args;
	char *text;

	damage->bytes += bytes;
	if (damage->places++ >= DSU_DAMAGE_WARNINGS_MAX)
		return;
	va_start(args, format);
	if (vasprintf(&text, format, args) >= 0 && !dsu_vector_push(&damage->warnings, text))
		free(text);
	va_end(args);
}

void dsu_damage_report_error(struct dsu_damage *damage, uint64_t bytes, const char *prefix,
			     const struct dsu_error *err)
{
	if (dsu_is_shortage(dsu_error_errno(err)))
		damage->errnum = dsu_error_errno(err);
	else
		dsu_damage_report(damage, bytes, "%s%s", prefix, dsu_error_message(err));
}

void dsu_damage_move(struct dsu_damage *to, struct dsu_damage *from)
{
	dsu_vector_for_each(warning, &from->warnings)
		dsu_damage_report(to, 0, "%s", *warning);
	to->bytes += from->bytes;
	to->errnum = to->errnum ?: from->errnum;
	to->places += from->places - from->warnings.count;
	dsu_damage_free(from);
	*from = (struct dsu_damage){ 0 };
}

void dsu_damage_free(struct dsu_damage *damage)
{
	dsu_vector_for_each(warning, &damage->warnings)
		free(*warning);
	free(damage->warnings.items);
}

struct scan {
	struct dsu_capture *capture;
	struct dsu_damage *damage;
	struct dsu_chunk_walk walk;
	/* From the hash of a catalogue's bytes to its index plus one. */
	struct dsu_table contents;
	struct dsu_table *shared_catalogs;
	struct dsu_epoch_counter epochs;
	/* This leads from an epoch to the index of its range plus one. */
	struct dsu_table ranges;
	/* A process's catalogue, as its chunk would be. */
	dsu_bytes entries;
	bool has_header;
};

static void report_range(const struct scan *scan, uint64_t start, uint64_t end, const char *what)
{
	if (start < end)
		dsu_damage_report(scan->damage, end - start,
				  "%s: %" PRIu64 " bytes at offset %" PRIu64
				  " are %s; the rest is read",
				  scan->capture->path, end - start, start, what);
}

static struct dsu_error *take_header(struct scan *scan, const void *payload, size_t size)
{
	struct dsu_capture_header *header = &scan->capture->header;
	const char *path = scan->capture->path;

	if (scan->has_header)
		return NULL;
	memcpy(header, payload, MIN(size, sizeof(*header)));
	if (header->version > DSU_CAPTURE_VERSION)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: has capture format %u, and this release reads up to %u; "
				"update dsutrace",
				path, header->version, DSU_CAPTURE_VERSION);
	scan->has_header = dsu_card_info_valid(&header->card);
	return NULL;
}

static struct dsu_error *parse_catalog(struct scan *scan, const uint8_t *entries, size_t size,
				       struct dsu_key hash, struct dsu_catalog **out)
{
	struct dsu_table *shared = scan->shared_catalogs;

	*out = shared ? dsu_table_get(shared, hash) : NULL;
	if (*out)
		return NULL;
	DSU_TRY(dsu_catalog_parse(entries, size, scan->capture->path, out));
	if (!shared || dsu_table_put(shared, hash, *out))
		return NULL;
	dsu_catalog_free(*out);
	return dsu_no_memory();
}

static struct dsu_error *take_catalog(struct scan *scan, const uint8_t *payload, size_t size)
{
	const size_t skipped = sizeof(struct dsu_capture_catalog);
	struct dsu_capture *capture = scan->capture;
	struct dsu_catalog *catalog;
	struct dsu_error *err;
	struct dsu_key hash;
	void *number;

	if (size < skipped)
		return NULL;
	hash = dsu_key_of(payload + skipped, size - skipped);
	number = dsu_table_get(&scan->contents, hash);
	if (!number) {
		err = parse_catalog(scan, payload + skipped, size - skipped, hash, &catalog);
		if (err && dsu_error_code(err) == DSU_ERROR_NO_MEMORY)
			return err;
		if (err) {
			dsu_damage_report(scan->damage, size, "%s", dsu_error_message(err));
			dsu_error_free(err);
			return NULL;
		}
		if (!dsu_vector_push(&capture->catalogs, catalog)) {
			if (!capture->shares_catalogs)
				dsu_catalog_free(catalog);
			return dsu_no_memory();
		}
		number = (void *)capture->catalogs.count;
	}
	if (!dsu_table_put(&scan->contents, hash, number) ||
	    !dsu_table_put(&capture->generations, (struct dsu_key){ 0, dsu_load32(payload) },
			   number))
		return dsu_no_memory();
	return NULL;
}

/* Each part comes twice. */
static struct dsu_error *take_entries(struct scan *scan, const uint8_t *payload, size_t size)
{
	const struct dsu_capture_catalog head = { .generation = DSU_PROCESS_GENERATION };
	struct dsu_key hash = dsu_key_of(payload, size);

	/* The whole may be just this part. */
	hash.high = ~hash.high;
	if (dsu_table_get(&scan->contents, hash) || scan->entries.count > DSU_CATALOG_MAX)
		return NULL;
	if (!dsu_table_put(&scan->contents, hash, scan) ||
	    (!scan->entries.count && !dsu_bytes_append(&scan->entries, &head, sizeof(head))) ||
	    !dsu_bytes_append(&scan->entries, payload, size))
		return dsu_no_memory();
	return NULL;
}

static struct dsu_error *take_vital(struct scan *scan)
{
	const struct dsu_chunk *chunk = &scan->walk.head.chunk;
	__autofree uint8_t *payload = malloc(chunk->size + 1);

	if (!payload)
		return dsu_no_memory();
	if (!dsu_walk_payload(&scan->walk, payload)) {
		report_range(scan, scan->walk.offset, scan->walk.next, "damaged");
		return NULL;
	}
	if (chunk->kind == DSU_CHUNK_HEADER)
		return take_header(scan, payload, chunk->size);
	if (chunk->kind == DSU_CHUNK_ENTRIES)
		return take_entries(scan, payload, chunk->size);
	return take_catalog(scan, payload, chunk->size);
}

static bool mark_block(struct dsu_stream_extent *stream, const struct dsu_chunk_walk *walk,
		       uint32_t epoch)
{
	const struct dsu_block *block = &walk->head.block;

	if (stream->blocks++ & dsu_low_bits(stream->thinned))
		return true;
	if (stream->marks.count == MARKS_MAX) {
		stream->marks.count /= 2;
		stream->thinned++;
		for (size_t i = 0; i < stream->marks.count; i++)
			stream->marks.items[i] = stream->marks.items[2 * i];
	}
	return dsu_vector_push(&stream->marks,
			       (struct dsu_block_mark){ walk->offset, block->last, epoch });
}

uint32_t dsu_block_epoch(const struct dsu_stream_extent *stream, uint64_t offset,
			 const struct dsu_block *block)
{
	size_t low = 0, high = stream->laps.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (stream->laps.items[middle].offset <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return (low ? stream->laps.items[low - 1].lap : 0) * DSU_EPOCH_LAP + block->epoch;
}

static uint32_t with_lap(struct scan *scan, uint16_t epoch, uint64_t cycles)
{
	return dsu_epoch_with_lap(&scan->epochs, &scan->capture->header.card,
				  scan->walk.head.chunk.kind, epoch, cycles);
}

static bool extend_range(struct scan *scan, const struct dsu_block *block, uint32_t epoch)
{
	struct dsu_capture *capture = scan->capture;
	struct dsu_key key = { 0, epoch };
	size_t number = (size_t)dsu_table_get(&scan->ranges, key);

	if (number) {
		struct dsu_epoch_range *range = &capture->epochs.items[number - 1];

		range->first = MIN(range->first, block->first);
		range->last = MAX(range->last, block->last);
		return true;
	}
	return dsu_vector_push(&capture->epochs,
			       (struct dsu_epoch_range){
				       epoch, block->first, block->last,
				       dsu_stream_clock(&capture->header.card, block->stream) }) &&
	       dsu_table_put(&scan->ranges, key, (void *)capture->epochs.count);
}

static bool note_block(struct scan *scan)
{
	const struct dsu_block *block = &scan->walk.head.block;
	struct dsu_capture *capture = scan->capture;
	uint32_t epoch = with_lap(scan, block->epoch, block->last);
	uint64_t offset = scan->walk.offset;
	struct dsu_stream_extent *stream;

	while (capture->streams.count <= dsu_stream_slot(block->stream)) {
		if (!dsu_vector_push(&capture->streams, (struct dsu_stream_extent){ 0 }))
			return false;
	}
	stream = &capture->streams.items[dsu_stream_slot(block->stream)];
	if (!stream->end) {
		stream->start = offset;
		stream->first = block->first;
	}
	stream->first = MIN(stream->first, block->first);
	stream->block_max = MAX(stream->block_max, MIN(block->size, DSU_BLOCK_MAX));
	stream->end = scan->walk.next;
	capture->events += block->events;
	capture->lost += block->lost;
	if (block->lost || block->events_before + block->lost_before != stream->accounted)
		stream->last_gap = (struct dsu_block_mark){ offset, block->last, epoch };
	stream->accounted = dsu_accounted_after(block);
	if (dsu_block_epoch(stream, offset, block) != epoch &&
	    !dsu_vector_push(&stream->laps,
			     (struct dsu_lap_change){ offset, epoch / DSU_EPOCH_LAP }))
		return false;
	return block->size <= sizeof(*block) ||
	       (mark_block(stream, &scan->walk, epoch) && extend_range(scan, block, epoch));
}

/* The small kinds lie wholly in the preview, which has been checked. */
static struct dsu_error *take_chunk(struct scan *scan)
{
	const uint8_t *preview = scan->walk.head.preview;
	struct dsu_capture *capture = scan->capture;
	struct dsu_capture_sample sample;
	struct dsu_capture_rate rate;
	bool stored = true;

	switch (scan->walk.head.chunk.kind) {
	case DSU_CHUNK_HEADER:
	case DSU_CHUNK_CATALOG:
	case DSU_CHUNK_ENTRIES:
		return take_vital(scan);
	case DSU_CHUNK_SAMPLE:
	case DSU_CHUNK_ARRIVAL:
		memcpy(&sample, preview, sizeof(sample));
		sample.epoch = with_lap(scan, sample.epoch, sample.time);
		stored = dsu_vector_push(scan->walk.head.chunk.kind == DSU_CHUNK_SAMPLE ?
						 &capture->samples :
						 &capture->arrivals,
					 sample);
		break;
	case DSU_CHUNK_RATE:
		memcpy(&rate, preview, sizeof(rate));
		rate.epoch = with_lap(scan, rate.epoch, rate.time);
		stored = dsu_vector_push(&capture->rates, rate);
		break;
	case DSU_CHUNK_BLOCK:
		stored = note_block(scan);
		break;
	case DSU_CHUNK_GARBAGE:
		dsu_damage_report(scan->damage, dsu_load64(preview),
				  "%s: the %s sent %" PRIu64 " bytes of garbage at offset %" PRIu64,
				  capture->path,
				  dsu_is_process(&capture->header) ? "process" : "card",
				  dsu_load64(preview), scan->walk.offset);
		break;
	case DSU_CHUNK_END:
		memcpy(&capture->end, preview, sizeof(capture->end));
		capture->has_end = true;
		break;
	default:
		break;
	}
	capture->chunks++;
	return stored && !scan->epochs.out_of_memory ? NULL : dsu_no_memory();
}

static struct dsu_error *scan_file(struct scan *scan)
{
	const struct dsu_capture *capture = scan->capture;
	uint64_t sound_until = 0;

	while (dsu_walk_next(&scan->walk)) {
		report_range(scan, sound_until, scan->walk.offset, "damaged");
		sound_until = scan->walk.next;
		DSU_TRY(take_chunk(scan));
	}
	if (!scan->has_header)
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: %s; name a file or a folder that 'dsutrace record' wrote",
				capture->path,
				scan->walk.end ?
					"is no capture, or has lost every copy of its header" :
					"is empty");
	DSU_TRY(take_catalog(scan, scan->entries.items, scan->entries.count));
	report_range(scan, sound_until, scan->walk.end, "cut short or damaged");
	if (!capture->has_end)
		dsu_damage_report(scan->damage, 0,
				  "%s: unfinished: it has no end mark. Its recorder was killed or "
				  "still runs, or the file was cut",
				  capture->path);
	else if (capture->end.flags & DSU_END_CUT_SHORT)
		dsu_damage_report(
			scan->damage, 0,
			"%s: unfinished: the card went away during the recording, and its "
			"last events may be missing",
			capture->path);
	return NULL;
}

struct dsu_error *dsu_capture_open_sharing(struct dsu_capture *capture, const char *path,
					   struct dsu_table *catalogs, struct dsu_damage *damage)
{
	struct scan scan = { .capture = capture, .damage = damage, .shared_catalogs = catalogs };
	struct dsu_error *err;
	uint64_t size;

	*capture =
		(struct dsu_capture){ .path = strdup(path), .fd = -1, .shares_catalogs = catalogs };
	if (!capture->path)
		return dsu_no_memory();
	DSU_TRY(dsu_open_regular(path, &capture->fd, &size));
	dsu_walk_init(&scan.walk, capture->fd, 0, size);
	err = scan_file(&scan);
	dsu_table_free(&scan.contents, false);
	dsu_table_free(&scan.ranges, false);
	dsu_epoch_counter_free(&scan.epochs);
	free(scan.entries.items);
	return err;
}

struct dsu_error *dsu_capture_open(struct dsu_capture *capture, const char *path,
				   struct dsu_damage *damage)
{
	return dsu_capture_open_sharing(capture, path, NULL, damage);
}

void dsu_shared_catalogs_free(struct dsu_table *catalogs)
{
	for (size_t i = 0; i < catalogs->capacity; i++) {
		if (catalogs->slots[i].value)
			dsu_catalog_free(catalogs->slots[i].value);
	}
	dsu_table_free(catalogs, false);
}

void dsu_capture_close(struct dsu_capture *capture)
{
	if (capture->fd >= 0)
		close(capture->fd);
	for (size_t i = 0; !capture->shares_catalogs && i < capture->catalogs.count; i++)
		dsu_catalog_free(capture->catalogs.items[i]);
	dsu_table_free(&capture->generations, false);
	dsu_vector_for_each(stream, &capture->streams) {
		free(stream->marks.items);
		free(stream->laps.items);
	}
	free(capture->streams.items);
	free(capture->catalogs.items);
	free(capture->samples.items);
	free(capture->arrivals.items);
	free(capture->rates.items);
	free(capture->epochs.items);
	free(capture->path);
}

ssize_t dsu_capture_catalog_index(const struct dsu_capture *capture, uint32_t generation)
{
	return (ssize_t)dsu_table_get(&capture->generations, (struct dsu_key){ 0, generation }) - 1;
}

bool dsu_looks_like_capture(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint32_t magic = 0;

	if (fd < 0)
		return false;
	dsu_read_at(fd, &magic, sizeof(magic), 0);
	close(fd);
	return magic == DSU_CHUNK_MAGIC;
}

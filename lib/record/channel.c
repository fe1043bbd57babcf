// SPDX-License-Identifier: MIT
#include "record/channel.h"

#include <errno.h>
#include "base/file.h"
#include "base/topology.h"
#include "card/board.h"
#include "record/measurements.h"
#include "record/symbols.h"
#include "uapi/dsu_host.h"

/* So much is moved before the room goes back to the card, and signals are looked at. */
#define SLICE_MAX (1024 * 1024)

uint64_t dsu_channel_clusters_in(const struct dsu_channel *channel, enum dsu_cluster_state state)
{
	uint64_t mask = 0;

	for (unsigned int i = 0; i < dsu_cluster_count(&channel->dev->link->card); i++)
		mask |= (uint64_t)(channel->status[i].state == state) << i;
	return mask;
}

struct dsu_error *dsu_channel_attach(struct dsu_channel *channel)
{
	struct dsu_link *link = channel->dev->link;
	bool is_lossy = link->is_board ? !channel->plan->blocking :
					 channel->plan->lossy || link->capture_only;
	struct dsu_trace_start_args start = {
		.flags = is_lossy ? DSU_TRACE_LOSSY : 0,
		.size = channel->plan->ring_size,
	};

	if (link->capture_only && start.size > DSU_RING_MAX_CAPTURE_ONLY)
		return dsu_fail(DSU_ERROR_TOO_LARGE,
				"%s: this node allows a --buffer-size of at most %s", link->path,
				dsu_size_label(DSU_RING_MAX_CAPTURE_ONLY).text);
	if (channel->plan->test_pattern) {
		if (link->capture_only || !(link->card.capabilities & DSU_CAP_TEST_PATTERN))
			return dsu_fail(DSU_ERROR_INVALID,
					"%s: this %s has no test pattern; leave out --test-pattern",
					link->path, link->capture_only ? "node" : "card");
		start.flags |= DSU_TRACE_TEST_PATTERN;
	}
	DSU_TRY(dsu_ask_for_measurements(channel->plan, link, &start.flags));
	DSU_TRY(dsu_link_request(link, DSU_IOC_TRACE_START, &start));
	channel->ring = link->ops->map_ring(link, start.size);
	if (!channel->ring)
		return dsu_fail_errno(errno, "%s: cannot map the ring", link->path);
	channel->ring_size = start.size;
	channel->is_lossy = link->is_board ? !dsu_board_blocks(link) : is_lossy;
	for (unsigned int clock = 0; clock < DSU_MAX_CLUSTERS; clock++) {
		channel->samplers[clock].clock = clock;
		channel->block_epochs[clock] = -1;
	}
	DSU_TRY(dsu_link_status(link, channel->status));
	channel->active = dsu_channel_clusters_in(channel, DSU_CLUSTER_RUNNING);
	if (link->capture_only && !channel->plan->lossy)
		dsu_say("%s: this node may not stall the firmware, so the capture is lossy",
			link->path);
	return NULL;
}

static void take_sample(struct dsu_channel *channel, unsigned int clock, bool insist)
{
	struct dsu_capture_sample *sample = &channel->latest[clock];

	if (!dsu_sampler_take(&channel->samplers[clock], channel->plan, channel->dev->link, insist,
			      sample))
		return;
	dsu_writer_put(&channel->sink.writer, DSU_CHUNK_SAMPLE, sample, sizeof(*sample));
	dsu_tap_add_sample(&channel->tap, sample);
}

void dsu_channel_sample(struct dsu_channel *channel, bool insist)
{
	for (unsigned int clock = 0; clock < dsu_clock_count(&channel->dev->link->card); clock++)
		take_sample(channel, clock, insist);
}

static const struct dsu_sampler *next_sampler(const struct dsu_channel *channel)
{
	const struct dsu_sampler *next = channel->samplers;

	for (unsigned int clock = 1; clock < dsu_clock_count(&channel->dev->link->card); clock++)
		next = channel->samplers[clock].due < next->due ? &channel->samplers[clock] : next;
	return next;
}

void dsu_channel_say_remarks(struct dsu_channel *channel)
{
	struct dsu_link *link = channel->dev->link;

	for (const char *remark; link->is_board && (remark = dsu_board_next_remark(link));)
		dsu_say("%s: %s", link->path, remark);
}

struct dsu_error *dsu_channel_begin(struct dsu_channel *channel, struct dsu_folder *folder,
				    const struct dsu_capture_header *shared, uint64_t size_limit)
{
	const struct dsu_record_plan *plan = channel->plan;
	const struct dsu_link *link = channel->dev->link;
	__autofree char *name = dsu_format("card%u.dsu", channel->number);
	struct dsu_capture_header header = *shared;
	int errnum = name ? dsu_sink_open(&channel->sink, folder, name) : ENOMEM;

	header.flags = channel->is_lossy ? DSU_CAPTURE_LOSSY : 0;
	header.number = channel->number;
	header.id = link->id;
	header.running = channel->active;
	header.card = link->card;
	if (errnum)
		return dsu_fail_errno(errnum, "%s/card%u.dsu", folder->path, channel->number);
	channel->sink.size_limit = size_limit;
	channel->sink.clocks = dsu_clock_count(&link->card);
	channel->sink.flight_size = plan->flight_size;
	channel->names.card = &link->card;
	channel->names.catalogs = &channel->catalogs;
	channel->sink.names = plan->flight_size ? &channel->names : NULL;
	dsu_writer_put(&channel->sink.writer, DSU_CHUNK_HEADER, &header, sizeof(header));
	if (plan->live || plan->triggers.count) {
		DSU_TRY(dsu_tap_open(&channel->tap));
		dsu_writer_put(&channel->tap.writer, DSU_CHUNK_HEADER, &header, sizeof(header));
	}
	channel->attached = true;
	dsu_channel_sample(channel, true);
	return dsu_writer_flush(&channel->sink.writer);
}

/* Without it the blocks are still kept, and a reader says what is missing. */
static void fetch_catalog(struct dsu_channel *channel, uint32_t generation)
{
	struct dsu_link *link = channel->dev->link;
	struct dsu_key key = { 0, generation };
	struct dsu_catalog *catalog = NULL;
	dsu_bytes longer = { 0 };

	if (!generation || dsu_table_get(&channel->catalogs, key))
		return;
	dsu_error_free(dsu_link_catalog(link, generation, DSU_CATALOG_TAKE, &catalog));
	if (!catalog)
		return;
	dsu_writer_put_catalog(&channel->sink.writer, generation,
			       dsu_catalog_with_symbols(catalog, channel->plan, &longer) ?
				       &longer :
				       &catalog->entries);
	free(longer.items);
	if (channel->tap.writer.path)
		dsu_writer_put_catalog(&channel->tap.writer, generation, &catalog->entries);
	if (!dsu_table_put(&channel->catalogs, key, catalog))
		dsu_catalog_free(catalog);
}

static void note_epoch(struct dsu_channel *channel, const struct dsu_block *block)
{
	unsigned int clock = dsu_stream_clock(&channel->dev->link->card, block->stream);
	uint64_t now = dsu_now_ns();
	struct dsu_clock_sample arrival = { now, block->last, now, block->epoch, 0 };

	if (block->epoch == channel->block_epochs[clock])
		return;
	channel->block_epochs[clock] = block->epoch;
	dsu_writer_put(&channel->sink.writer, DSU_CHUNK_ARRIVAL, &arrival, sizeof(arrival));
	if (block->epoch != channel->latest[clock].epoch && !channel->samplers[clock].failures)
		channel->samplers[clock].due = 0;
}

/* The clock fit needs these before any event, and whichever blocks are left out. */
static void copy_rate_changes(struct dsu_channel *channel, const struct dsu_block *block)
{
	struct dsu_record_reader record = dsu_block_records(block);

	while (dsu_record_next(&record) && record.next <= record.end) {
		if (record.id != DSU_ID_RATE || record.size < sizeof(uint64_t))
			continue;

		struct dsu_capture_rate rate = { record.time, dsu_load64(record.payload),
						 block->epoch, 0 };

		dsu_writer_put(&channel->sink.writer, DSU_CHUNK_RATE, &rate, sizeof(rate));
		if (channel->tap.writer.path)
			dsu_vector_push(&channel->tap.rates, rate);
	}
}

static void copy_from_ring(const struct dsu_channel *channel, void *to, uint32_t from,
			   uint32_t size)
{
	uint32_t offset = from & (channel->ring_size - 1);
	uint32_t first = MIN(size, channel->ring_size - offset);

	memcpy(mempcpy(to, channel->ring + offset, first), channel->ring, size - first);
}

/* @head is our copy of the header at the tail: the card could change the one in the ring. */
static void take_block(struct dsu_channel *channel, const struct dsu_block *head)
{
	uint32_t offset = (channel->tail + sizeof(*head)) & (channel->ring_size - 1);
	const void *records = channel->ring + offset;
	static union {
		struct dsu_block block;
		uint8_t bytes[DSU_BLOCK_MAX];
	} whole;

	if (head->stream == DSU_STREAM_CARD || offset + head->size > channel->ring_size) {
		copy_from_ring(channel, &whole, channel->tail, head->size);
		whole.block = *head;
		records = &whole.block + 1;
	}
	if (head->stream == DSU_STREAM_CARD)
		copy_rate_changes(channel, &whole.block);
	note_epoch(channel, head);
	fetch_catalog(channel, head->generation);
	dsu_sink_put(&channel->sink, head, records);
	if (channel->tap.writer.path) {
		dsu_writer_put_block(&channel->tap.writer, head, records, DSU_CHUNK_AFTER_GAP);
		channel->tap.block_bytes += head->size;
	}
}

static void move_blocks(struct dsu_channel *channel, uint32_t head)
{
	/* A trigger must be seen while the flight recorder still holds it. */
	uint32_t slice = MIN(MIN(channel->ring_size, channel->plan->flight_size ?: UINT32_MAX) / 4,
			     SLICE_MAX);
	uint64_t garbage = 0;

	for (uint32_t start = channel->tail;
	     channel->tail != head && channel->tail - start < slice;) {
		struct dsu_block block;

		copy_from_ring(channel, &block, channel->tail, sizeof(block));
		if (dsu_block_header_valid(&block, &channel->dev->link->card) &&
		    block.size <= head - channel->tail) {
			take_block(channel, &block);
			channel->tail += block.size;
		} else {
			garbage += 4;
			channel->tail += 4;
		}
	}
	if (garbage)
		dsu_writer_put(&channel->sink.writer, DSU_CHUNK_GARBAGE, &garbage, sizeof(garbage));
	channel->garbage += garbage;
}

struct dsu_error *dsu_channel_refresh(struct dsu_channel *channel)
{
	struct dsu_cluster_status now[DSU_MAX_CLUSTERS];
	struct dsu_link *link = channel->dev->link;

	DSU_TRY(dsu_link_status(link, now));
	channel->status_due = dsu_deadline(DSU_HEARTBEAT_MS);
	for (unsigned int i = 0; i < dsu_cluster_count(&link->card); i++) {
		if (now[i].state == channel->status[i].state &&
		    now[i].generation == channel->status[i].generation)
			continue;
		if (now[i].state >= DSU_CLUSTER_RUNNING)
			channel->active |= BIT_ULL(i);
		/* A board's cluster has no clock until its firmware is there. */
		if (link->is_board && now[i].state == DSU_CLUSTER_RUNNING)
			channel->samplers[i].due = channel->samplers[i].failures = 0;
		if (now[i].state == DSU_CLUSTER_FAULTED) {
			dsu_say_error(dsu_link_fault(link, i, &now[i]));
			channel->faults++;
		}
	}
	memcpy(channel->status, now, sizeof(now));
	return NULL;
}

static struct dsu_error *sync_ring(struct dsu_channel *channel, uint32_t flags)
{
	struct dsu_trace_sync_args sync = { .flags = flags, .tail = channel->tail };
	struct dsu_link *link = channel->dev->link;

	DSU_TRY(dsu_link_request(link, DSU_IOC_TRACE_SYNC, &sync));
	/* The next round hands the room back, and sees what has come meanwhile. */
	channel->behind = sync.head != channel->tail;
	channel->drained = !channel->behind && sync.state & DSU_STATE_DRAINED;
	move_blocks(channel, sync.head);
	if (sync.state & DSU_STATE_CHANGED)
		channel->status_due = 0;
	return NULL;
}

struct dsu_error *dsu_channel_service(struct dsu_channel *channel)
{
	struct dsu_error *err;

	DSU_TRY(sync_ring(channel, 0));
	DSU_TRY(dsu_writer_flush(&channel->sink.writer));
	dsu_channel_say_remarks(channel);
	if (dsu_now_ns() >= next_sampler(channel)->due)
		take_sample(channel, next_sampler(channel)->clock, false);
	err = dsu_now_ns() >= channel->status_due ? dsu_channel_refresh(channel) : NULL;
	/* If the card has gone, that can wait until the ring is empty. */
	if (err && !channel->behind)
		return err;
	dsu_error_free(err);
	return dsu_writer_flush(&channel->sink.writer);
}

int64_t dsu_channel_due(const struct dsu_channel *channel)
{
	return channel->behind ? 0 : MIN(next_sampler(channel)->due, channel->status_due);
}

struct dsu_error *dsu_channel_finish(struct dsu_channel *channel)
{
	/* Before the finish, so that the end mark does not claim an exit that the trace lacks. */
	DSU_TRY(dsu_channel_refresh(channel));
	channel->exited = dsu_channel_clusters_in(channel, DSU_CLUSTER_EXITED);
	DSU_TRY(sync_ring(channel, DSU_SYNC_FINISH));
	dsu_channel_sample(channel, true);
	return NULL;
}

struct dsu_error *dsu_channel_end(struct dsu_channel *channel)
{
	struct dsu_capture_end end = { .flags = channel->drained ? 0 : DSU_END_CUT_SHORT,
				       .exited = channel->exited };

	return dsu_sink_end(&channel->sink, &end);
}

void dsu_channel_close(struct dsu_channel *channel)
{
	for (size_t i = 0; i < channel->catalogs.capacity; i++)
		dsu_catalog_free(channel->catalogs.slots[i].value);
	while (channel->borrowed_count)
		dsu_catalog_free(channel->borrowed[--channel->borrowed_count].catalog);
	dsu_table_free(&channel->catalogs, false);
	dsu_sink_close(&channel->sink);
	dsu_flight_names_free(&channel->names);
	dsu_tap_close(&channel->tap);
	dsu_device_close(channel->dev);
	dsu_simulator_stop(&channel->simulator);
}

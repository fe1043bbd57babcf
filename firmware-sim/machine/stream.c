// SPDX-License-Identifier: MIT
#include "machine/stream.h"

#include "machine/alloc.h"
#include "machine/card.h"
#include "machine/port.h"

static void garble(uint8_t *bytes, uint32_t size)
{
	for (uint32_t i = 0; i < size; i++)
		bytes[i] = random();
}

/* False if there is no room. */
static bool ring_write(struct sim_ring *ring, uint8_t *bytes, uint32_t size)
{
	struct dsu_bar_trace *indices = &ring->port->bar->trace;
	int misbehave = (int)ring->port->card->settings.misbehave;
	/* Pairs with the host's release: it has read what lies before the tail. */
	uint32_t used = ring->head - __atomic_load_n(&indices->tail, __ATOMIC_ACQUIRE);

	if (ring->closed || sim_port_halted(ring->port) || used > ring->size - size)
		return false;
	if (misbehave == SIM_GARBAGE)
		garble(bytes, size);
	while (size) {
		uint32_t at = ring->head & (ring->size - 1), offset = at & (ring->page_size - 1);
		uint32_t part = MIN(size, ring->page_size - offset);

		memcpy(ring->pages[at / ring->page_size] + offset, bytes, part);
		ring->head += part;
		bytes += part;
		size -= part;
	}
	__atomic_store_n(&indices->head,
			 ring->head + (misbehave == SIM_BAD_HEAD ? 2 * ring->size : 0),
			 __ATOMIC_RELEASE);
	ring->port->notice_due = true;
	return true;
}

bool sim_stream_send(struct sim_stream *stream)
{
	while (sim_stream_backlog(stream)) {
		uint8_t *block = stream->backlog.items + stream->backlog_sent;
		uint32_t size = dsu_load32(block + offsetof(struct dsu_block, size));

		if (!ring_write(stream->ring, block, size))
			return false;
		stream->backlog_sent += size;
	}
	stream->backlog.count = stream->backlog_sent = 0;
	return true;
}

void sim_stream_close_block(struct sim_stream *stream)
{
	struct dsu_block closed = stream->block;

	if (!closed.size)
		return;
	if (sim_stream_backlog(stream) || !ring_write(stream->ring, stream->bytes, closed.size))
		memcpy(sim_must(dsu_vector_extend(&stream->backlog, closed.size)), stream->bytes,
		       closed.size);
	closed.events_before += closed.events;
	closed.lost_before += closed.lost;
	closed.size = closed.events = closed.lost = 0;
	stream->block = closed;
}

static void open_block(struct sim_stream *stream, uint64_t time)
{
	stream->block.size = sizeof(stream->block);
	stream->block.first = stream->block.last = time;
	memset(stream->threads, 0, sizeof(stream->threads));
}

void sim_stream_reset(struct sim_stream *stream, struct sim_ring *ring, uint16_t number)
{
	stream->ring = ring;
	stream->block = (struct dsu_block){ .magic = DSU_BLOCK_MAGIC, .stream = number };
	stream->backlog.count = stream->backlog_sent = 0;
}

void sim_stream_mark(struct sim_stream *stream, uint32_t generation, uint16_t epoch, uint64_t time)
{
	sim_stream_close_block(stream);
	stream->block.generation = generation;
	stream->block.epoch = epoch;
	if (!generation)
		return;
	open_block(stream, time);
	sim_stream_close_block(stream);
}

static void append(struct sim_stream *stream, uint64_t time, unsigned int core,
		   const struct sim_record *record)
{
	uint8_t *at = stream->bytes + stream->block.size;
	uint32_t size = sim_wire_size(record->size);
	struct dsu_record header = {
		.tag = record->id << DSU_RECORD_ID_SHIFT | record->size,
		.stamp = (uint32_t)time << DSU_RECORD_TIME_SHIFT | core,
	};

	memset(at + size - 4, 0, 4);
	memcpy(at, &header, sizeof(header));
	memcpy(at + sizeof(header), record->payload, record->size);
	stream->block.size += size;
}

void sim_stream_put(struct sim_stream *stream, uint64_t time, unsigned int core, uint32_t thread,
		    const struct sim_record *record)
{
	struct dsu_block *block = &stream->block;
	uint32_t limit = MIN(DSU_BLOCK_MAX, stream->ring->size / 2);
	uint32_t most = sim_wire_size(sizeof(thread)) + sim_wire_size(record->size);

	if (block->size + most > limit || time - block->last > DSU_RECORD_GAP_MAX)
		sim_stream_close_block(stream);
	if (!block->size)
		open_block(stream, time);
	if (core != DSU_CORE_NONE && stream->threads[core] != thread) {
		stream->threads[core] = thread;
		append(stream, time, core,
		       &(struct sim_record){ DSU_ID_THREAD, sizeof(thread), &thread });
	}
	append(stream, time, core, record);
	block->last = time;
	block->events += record->id < DSU_ID_CONTROL;
	if (record->id == DSU_ID_LOST)
		block->lost += dsu_load64(record->payload);
}

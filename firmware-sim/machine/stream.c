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

		sim_bus_write(&ring->port->bus, ring->pages[at / ring->page_size] + offset, bytes,
			      part);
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

static void send_block(struct dsu_packer *packer)
{
	struct sim_stream *stream = container_of(packer, struct sim_stream, packer);
	uint32_t size = packer->block.size;

	if (sim_stream_backlog(stream) || !ring_write(stream->ring, packer->bytes, size))
		memcpy(sim_must(dsu_vector_extend(&stream->backlog, size)), packer->bytes, size);
}

void sim_stream_reset(struct sim_stream *stream, struct sim_ring *ring, uint16_t number)
{
	stream->ring = ring;
	stream->backlog.count = stream->backlog_sent = 0;
	dsu_packer_init(&stream->packer, number, ring->size, send_block);
}

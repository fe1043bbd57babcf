/* SPDX-License-Identifier: MIT */
/* Packing one stream's records into blocks, and writing those to the host's ring. */
#ifndef DSU_SIM_STREAM_H
#define DSU_SIM_STREAM_H

#include "base/vector.h"
#include "machine/staging.h"
#include "registers.h"
#include "uapi/dsu_wire.h"

struct sim_ring {
	struct sim_port *port; /* NULL while no host records */
	uint8_t **pages;
	uint32_t page_size, size, head;
	bool closed;
};

struct sim_stream {
	struct sim_ring *ring;
	/* The open block, empty while its size is 0. */
	union {
		struct dsu_block block;
		uint8_t bytes[DSU_BLOCK_MAX];
	};
	/* What the open block has said about each core. */
	uint32_t threads[SIM_MAX_CORES];
	/* Closed blocks for which the ring had no room, from @backlog_sent on. */
	dsu_bytes backlog;
	size_t backlog_sent;
};

/* Begin counting from zero. */
void sim_stream_reset(struct sim_stream *stream, struct sim_ring *ring, uint16_t number);
/* Put an empty block in the stream. It and all later ones belong to @generation and @epoch. */
void sim_stream_mark(struct sim_stream *stream, uint32_t generation, uint16_t epoch, uint64_t time);
/* @time must not go back. */
void sim_stream_put(struct sim_stream *stream, uint64_t time, unsigned int core, uint32_t thread,
		    const struct sim_record *record);
void sim_stream_close_block(struct sim_stream *stream);
/* Move the backlog on. False if some is left. */
bool sim_stream_send(struct sim_stream *stream);

static inline size_t sim_stream_backlog(const struct sim_stream *stream)
{
	return stream->backlog.count - stream->backlog_sent;
}

static inline uint32_t sim_wire_size(uint32_t payload)
{
	return sizeof(struct dsu_record) + roundup(payload, 4);
}

#endif

/* SPDX-License-Identifier: MIT */
/* Writing one stream's blocks to the host's ring. */
#ifndef DSU_SIM_STREAM_H
#define DSU_SIM_STREAM_H

#include "base/packer.h"
#include "base/vector.h"

struct sim_ring {
	struct sim_port *port; /* NULL while no host records */
	uint64_t *pages; /* on the bus */
	uint32_t page_size, size, head;
	bool closed;
};

struct sim_stream {
	struct sim_ring *ring;
	struct dsu_packer packer;
	/* Closed blocks for which the ring had no room, from @backlog_sent on. */
	dsu_bytes backlog;
	size_t backlog_sent;
};

/* Begin counting from zero. */
void sim_stream_reset(struct sim_stream *stream, struct sim_ring *ring, uint16_t number);
/* Move the backlog on. False if some is left. */
bool sim_stream_send(struct sim_stream *stream);

static inline size_t sim_stream_backlog(const struct sim_stream *stream)
{
	return stream->backlog.count - stream->backlog_sent;
}

#endif

/* SPDX-License-Identifier: MIT */
/* Messages on the card: between clusters, and in named queues to and from the host. */
#ifndef DSU_SIM_QUEUES_H
#define DSU_SIM_QUEUES_H

#include "machine/cluster.h"

/* A channel is full at either of these. */
#define SIM_CHANNEL_MESSAGES 64
#define SIM_CHANNEL_BYTES (1024 * 1024)

struct sim_message {
	struct sim_message *next;
	uint64_t sent; /* machine time */
	uint32_t sequence, sender, size;
	uint8_t data[];
};

struct sim_channel {
	struct sim_message *first, *last;
	uint32_t count, bytes, next_sequence;
	/* The cores to signal when a message comes or goes. */
	uint64_t waiting_clusters;
	uint64_t waiting_cores[DSU_MAX_CLUSTERS];
};

struct sim_queue {
	char name[DSU_QUEUE_NAME_MAX + 1];
	uint32_t generation; /* 0 while the slot is free */
	unsigned int hosts;
	uint64_t clusters; /* those whose image has connected */
	struct sim_channel to_card, to_host;
};

struct sim_queues {
	uint32_t last_generation;
	struct sim_queue named[DSU_MAX_QUEUES];
	struct sim_channel inboxes[DSU_MAX_CLUSTERS];
};

static inline bool sim_channel_has_room(const struct sim_channel *channel)
{
	return channel->count < SIM_CHANNEL_MESSAGES && channel->bytes < SIM_CHANNEL_BYTES;
}

/* The channel must have room. Gives the message's sequence number. */
uint32_t sim_channel_put(struct sim_card *card, struct sim_channel *channel,
			 const struct sim_message *header, const void *data);
void sim_channel_drop_first(struct sim_card *card, struct sim_channel *channel);

/* Find or create. NULL if the name is invalid, with errno EINVAL, or if no slot is free. */
struct sim_queue *sim_queue_named(struct sim_queues *queues, const char *name, size_t length);
/* NULL unless @index is in use. */
struct sim_queue *sim_queue_at(struct sim_queues *queues, uint32_t index);
void sim_queue_leave(struct sim_queue *queue, unsigned int hosts);
void sim_queues_unload(struct sim_queues *queues, unsigned int cluster);
void sim_queues_reset(struct sim_queues *queues);
void sim_queues_readiness(const struct sim_queues *queues, struct dsu_bar_queues *bits);

void sim_engine_run(struct sim_core *core, struct sim_request *request);

#endif

// SPDX-License-Identifier: MIT
/* The transfer engine, which moves a core's messages and DMA. The core waits for it. */
#include <errno.h>
#include "base/topology.h"
#include "machine/arbiter.h"
#include "machine/card.h"
#include "machine/tasks.h"

#define SETUP_CYCLES 50
#define BYTES_PER_CYCLE 8

static void charge(struct sim_core *core, uint32_t bytes)
{
	sim_core_wait(core, &core->pmu.sync_stalls, SETUP_CYCLES + bytes / BYTES_PER_CYCLE);
}

static enum sim_engine_result wait_for(const struct sim_core *core, struct sim_channel *channel)
{
	channel->waiting_clusters |= BIT_ULL(core->cluster->number);
	channel->waiting_cores[core->cluster->number] |= BIT_ULL(core->number);
	return SIM_ENGINE_AGAIN;
}

static enum sim_engine_result put(struct sim_core *core, struct sim_channel *channel,
				  struct sim_request *request, const void *data)
{
	struct sim_message header = {
		.sent = core->time,
		.sender = core->cluster->number,
		.size = request->size,
	};

	if (request->size > DSU_DATA_MAX)
		return SIM_ENGINE_TOO_LARGE;
	if (!sim_channel_has_room(channel))
		return wait_for(core, channel);
	request->sequence = sim_channel_put(core->cluster->card, channel, &header, data);
	charge(core, request->size);
	return SIM_ENGINE_DONE;
}

static enum sim_engine_result take(struct sim_core *core, struct sim_channel *channel,
				   struct sim_request *request, void *data)
{
	const struct sim_message *message = channel->first;
	uint32_t room = request->size;

	if (!message)
		return wait_for(core, channel);
	request->size = message->size;
	if (message->size > room)
		return SIM_ENGINE_TOO_LARGE;
	memcpy(data, message->data, message->size);
	request->sequence = message->sequence;
	if (request->op == SIM_ENGINE_RECEIVE)
		request->peer = message->sender;
	/* The sender may have had its turn first, and be ahead in this quantum. */
	sim_core_wait_until(core, &core->pmu.sync_stalls, message->sent);
	charge(core, message->size);
	sim_channel_drop_first(core->cluster->card, channel);
	return SIM_ENGINE_DONE;
}

static enum sim_engine_result connect_queue(struct sim_cluster *cluster,
					    struct sim_request *request, const char *name)
{
	struct sim_queues *queues = &cluster->card->queues;
	struct sim_queue *queue = sim_queue_named(queues, name, request->size);

	if (!queue)
		return errno == EINVAL ? SIM_ENGINE_INVALID : SIM_ENGINE_NO_ROOM;
	queue->clusters |= BIT_ULL(cluster->number);
	request->peer = queue - queues->named;
	request->generation = queue->generation;
	return SIM_ENGINE_DONE;
}

static enum sim_engine_result use_queue(struct sim_core *core, struct sim_request *request,
					void *data)
{
	struct sim_card *card = core->cluster->card;
	struct sim_queue *queue = sim_queue_at(&card->queues, request->peer);

	if (!queue || !(queue->clusters & BIT_ULL(core->cluster->number)))
		return SIM_ENGINE_INVALID;
	if (request->op == SIM_ENGINE_SYNC)
		return queue->to_host.count ? wait_for(core, &queue->to_host) : SIM_ENGINE_DONE;
	card->changed = card->used_queue = true;
	if (request->op == SIM_ENGINE_PUSH)
		return put(core, &queue->to_host, request, data);
	return take(core, &queue->to_card, request, data);
}

static enum sim_engine_result copy_shared(struct sim_core *core, const struct sim_request *request,
					  void *data)
{
	const struct sim_card *card = core->cluster->card;

	if (!dsu_fits(request->peer, request->size, card->info.shared_size))
		return SIM_ENGINE_INVALID;
	if (request->op == SIM_ENGINE_DMA_READ)
		memcpy(data, card->shared + request->peer, request->size);
	else
		memcpy(card->shared + request->peer, data, request->size);
	charge(core, request->size);
	return SIM_ENGINE_DONE;
}

static enum sim_engine_result perform(struct sim_core *core, struct sim_request *request)
{
	struct sim_cluster *cluster = core->cluster;
	struct sim_channel *inboxes = cluster->card->queues.inboxes;
	void *data = request->size ? sim_cluster_memory(cluster, request->data, request->size) :
				     cluster->memory;

	if (!data)
		return SIM_ENGINE_INVALID;
	switch (request->op) {
	case SIM_ENGINE_SEND:
		if (request->peer >= dsu_cluster_count(&cluster->card->info))
			return SIM_ENGINE_INVALID;
		return put(core, &inboxes[request->peer], request, data);
	case SIM_ENGINE_RECEIVE:
		return take(core, &inboxes[cluster->number], request, data);
	case SIM_ENGINE_CONNECT:
		return connect_queue(cluster, request, data);
	case SIM_ENGINE_PUSH:
	case SIM_ENGINE_POP:
	case SIM_ENGINE_SYNC:
		return use_queue(core, request, data);
	case SIM_ENGINE_DMA_READ:
	case SIM_ENGINE_DMA_WRITE:
		return copy_shared(core, request, data);
	case SIM_ENGINE_TASKS:
		return cluster->tasks ? sim_tasks_start(cluster->tasks, request) :
					SIM_ENGINE_ABSENT;
	case SIM_ENGINE_SLOTS:
		return cluster->arbiter ? sim_arbiter_program(cluster->arbiter, request) :
					  SIM_ENGINE_ABSENT;
	case SIM_ENGINE_CHANNEL_READ:
	case SIM_ENGINE_CHANNEL_WRITE:
		return cluster->arbiter ? sim_arbiter_transfer(core, request, data) :
					  SIM_ENGINE_ABSENT;
	default:
		return SIM_ENGINE_INVALID;
	}
}

void sim_engine_run(struct sim_core *core, struct sim_request *request)
{
	/* On a copy, because the transfer may overwrite the request. */
	struct sim_request copy = *request;

	copy.result = perform(core, &copy);
	*request = copy;
}

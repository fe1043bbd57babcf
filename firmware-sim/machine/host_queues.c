// SPDX-License-Identifier: MIT
/* The mailbox commands on queues. None of them waits. */
#include <errno.h>
#include "machine/port.h"

/* NULL unless this host is connected to it; a reset ends all connections. */
static struct sim_queue *held_queue(struct sim_port *port, uint32_t index)
{
	struct sim_queue *queue = sim_queue_at(&port->card->queues, index);

	if (!queue || !port->queues[index].count ||
	    port->queues[index].generation != queue->generation)
		return NULL;
	return queue;
}

static enum dsu_result connect_queue(struct sim_port *port, struct dsu_command *command,
				     const char *data)
{
	char name[DSU_QUEUE_NAME_MAX + 1];
	size_t length = MIN(command->size, sizeof(name));
	struct sim_queue *queue =
		sim_queue_named(&port->card->queues, memcpy(name, data, length), length);
	uint32_t index;

	if (!queue)
		return errno == EINVAL ? DSU_RESULT_INVALID : DSU_RESULT_NO_ROOM;
	index = queue - port->card->queues.named;
	if (!held_queue(port, index))
		port->queues[index].count = 0;
	port->queues[index].count++;
	port->queues[index].generation = queue->generation;
	queue->hosts++;
	command->object = index;
	command->address = queue->generation;
	return DSU_RESULT_OK;
}

static enum dsu_result push(struct sim_card *card, struct sim_channel *channel,
			    struct dsu_command *command, const void *data)
{
	if (!sim_channel_has_room(channel))
		return DSU_RESULT_AGAIN;
	sim_card_catch_up(card);
	command->address = sim_channel_put(
		card, channel, &(struct sim_message){ .sent = card->now, .size = command->size },
		data);
	return DSU_RESULT_OK;
}

static enum dsu_result pop(struct sim_card *card, struct sim_channel *channel,
			   struct dsu_command *command, void *data)
{
	const struct sim_message *message = channel->first;
	uint32_t room = command->size;

	if (!message)
		return DSU_RESULT_AGAIN;
	command->size = message->size;
	if (message->size > room)
		return DSU_RESULT_TOO_SMALL;
	memcpy(data, message->data, message->size);
	command->address = message->sequence;
	/* Room in the queue is input too, to a core that waits for it. */
	sim_card_catch_up(card);
	sim_channel_drop_first(card, channel);
	return DSU_RESULT_OK;
}

enum dsu_result sim_queue_command_run(struct sim_port *port, struct dsu_command *command,
				      void *data)
{
	struct sim_queue *queue = held_queue(port, command->object);

	port->card->changed = true;
	if (command->op == DSU_OP_QUEUE_CONNECT)
		return connect_queue(port, command, data);
	if (!queue)
		return DSU_RESULT_STALE;
	switch (command->op) {
	case DSU_OP_QUEUE_PUSH:
		return push(port->card, &queue->to_card, command, data);
	case DSU_OP_QUEUE_POP:
		return pop(port->card, &queue->to_host, command, data);
	case DSU_OP_QUEUE_SYNC:
		return queue->to_card.count ? DSU_RESULT_AGAIN : DSU_RESULT_OK;
	default:
		port->queues[command->object].count--;
		sim_queue_leave(queue, 1);
		return DSU_RESULT_OK;
	}
}

void sim_port_release_claims(struct sim_port *port)
{
	if (port == port->card->dsu.ring.port)
		sim_trace_stop(port->card);
	for (uint32_t i = 0; i < DSU_MAX_QUEUES; i++) {
		struct sim_queue *queue = held_queue(port, i);

		if (queue)
			sim_queue_leave(queue, port->queues[i].count);
		port->queues[i].count = 0;
	}
	port->card->changed = true;
}

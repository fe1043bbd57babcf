// SPDX-License-Identifier: MIT
#include "machine/queues.h"

#include <errno.h>
#include "machine/alloc.h"
#include "machine/card.h"

static void announce(struct sim_card *card, struct sim_channel *channel)
{
	dsu_for_each_bit(i, channel->waiting_clusters) {
		card->clusters[i].signalled |= channel->waiting_cores[i];
		channel->waiting_cores[i] = 0;
	}
	channel->waiting_clusters = 0;
}

uint32_t sim_channel_put(struct sim_card *card, struct sim_channel *channel,
			 const struct sim_message *header, const void *data)
{
	struct sim_message *message = sim_must(malloc(sizeof(*message) + header->size));

	*message = *header;
	message->next = NULL;
	message->sequence = channel->next_sequence++;
	memcpy(message->data, data, header->size);
	*(channel->first ? &channel->last->next : &channel->first) = message;
	channel->last = message;
	channel->count++;
	channel->bytes += message->size;
	announce(card, channel);
	return message->sequence;
}

static void unlink_first(struct sim_channel *channel)
{
	struct sim_message *message = channel->first;

	channel->first = message->next;
	channel->count--;
	channel->bytes -= message->size;
	free(message);
}

void sim_channel_drop_first(struct sim_card *card, struct sim_channel *channel)
{
	unlink_first(channel);
	announce(card, channel);
}

static void empty(struct sim_channel *channel)
{
	while (channel->first)
		unlink_first(channel);
}

static void destroy(struct sim_queue *queue)
{
	empty(&queue->to_card);
	empty(&queue->to_host);
	memset(queue, 0, sizeof(*queue));
}

struct sim_queue *sim_queue_named(struct sim_queues *queues, const char *name, size_t length)
{
	struct sim_queue *unused = NULL;

	errno = EINVAL;
	if (!length || length > DSU_QUEUE_NAME_MAX || memchr(name, 0, length))
		return NULL;
	for (struct sim_queue *queue = queues->named; queue < queues->named + DSU_MAX_QUEUES;
	     queue++) {
		if (!memcmp(queue->name, name, length) && !queue->name[length])
			return queue;
		if (!queue->generation && !unused)
			unused = queue;
	}
	errno = ENOSPC;
	if (unused) {
		memcpy(unused->name, name, length);
		unused->generation = ++queues->last_generation;
	}
	return unused;
}

struct sim_queue *sim_queue_at(struct sim_queues *queues, uint32_t index)
{
	return index < DSU_MAX_QUEUES && queues->named[index].generation ? &queues->named[index] :
									   NULL;
}

/* What a host leaves in a queue waits there for firmware that is yet to be loaded. */
void sim_queue_leave(struct sim_queue *queue, unsigned int hosts)
{
	queue->hosts -= hosts;
	if (!queue->hosts && !queue->clusters && !queue->to_card.count)
		destroy(queue);
}

/* What an old image has left unread must not reach the next, unless a host is still there. */
void sim_queues_unload(struct sim_queues *queues, unsigned int cluster)
{
	for (struct sim_queue *queue = queues->named; queue < queues->named + DSU_MAX_QUEUES;
	     queue++) {
		if (!(queue->clusters & BIT_ULL(cluster)))
			continue;
		queue->clusters &= ~BIT_ULL(cluster);
		if (!queue->clusters && !queue->hosts)
			destroy(queue);
	}
	empty(&queues->inboxes[cluster]);
}

void sim_queues_reset(struct sim_queues *queues)
{
	for (size_t i = 0; i < DSU_MAX_QUEUES; i++)
		destroy(&queues->named[i]);
}

void sim_queues_readiness(const struct sim_queues *queues, struct dsu_bar_queues *bits)
{
	memset(bits, 0, sizeof(*bits));
	for (unsigned int i = 0; i < DSU_MAX_QUEUES; i++) {
		const struct sim_queue *queue = &queues->named[i];

		if (!queue->generation)
			continue;

		const uint32_t holds[DSU_QUEUE_CONDITIONS] = {
			[DSU_QUEUE_READABLE] = queue->to_host.count != 0,
			[DSU_QUEUE_WRITABLE] = sim_channel_has_room(&queue->to_card),
			[DSU_QUEUE_SYNCED] = !queue->to_card.count,
		};

		for (int condition = 0; condition < DSU_QUEUE_CONDITIONS; condition++)
			bits->ready[condition][i / 32] |= holds[condition] << i % 32;
	}
}

// SPDX-License-Identifier: MIT
/* Agents and channels. They use only the hooks that any scheduler can. */
#include <dsu/dataflow.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "runtime.h"

#define TOKEN_ALIGNMENT 8

struct fw_channel {
	uint32_t id, capacity, stride;
	/* Tokens so far, and the slots that are next. */
	uint32_t sent, taken;
	uint32_t send_slot, take_slot;
	/* A bit for each core that sleeps on it. */
	uint32_t waiters;
	/* The sender makes its token in a spare slot, behind the others. */
	_Alignas(TOKEN_ALIGNMENT) char slots[];
};

struct worker {
	struct fw_firing firing; /* first, for fw__send_outputs() */
	const struct fw_agent *agent;
	struct fw_thread *thread;
	struct graph *graph;
};

struct graph {
	struct worker *workers;
	size_t count;
	uint32_t frames;
	/* Cores that have made their threads, and whether any could not. */
	uint32_t prepared, failed;
};

struct fw_channel *fw_channel_create(size_t token_size, unsigned capacity, unsigned initial)
{
	static uint32_t created;
	uint64_t stride = ((uint64_t)token_size + TOKEN_ALIGNMENT - 1) & -TOKEN_ALIGNMENT;
	struct fw_channel *channel = NULL;

	errno = !capacity || initial > capacity ? EINVAL : ENOMEM;
	if (errno == ENOMEM && stride * (capacity + 1ULL) < INT32_MAX)
		channel = calloc(1, sizeof(*channel) + (size_t)stride * (capacity + 1));
	if (channel)
		*channel = (struct fw_channel){
			.id = fw_cluster() << 16 |
			      __atomic_fetch_add(&created, 1, __ATOMIC_RELAXED),
			.capacity = capacity,
			.stride = (uint32_t)stride,
			.sent = initial,
			.send_slot = initial % capacity,
		};
	return channel;
}

void fw_channel_destroy(struct fw_channel *channel)
{
	free(channel);
}

static char *slot(struct fw_channel *channel, uint32_t number)
{
	return channel->slots + number * channel->stride;
}

static void wait_while(struct fw_channel *channel, uint32_t *count, uint32_t value)
{
	while (fw_observe(count) == value) {
		__atomic_fetch_or(&channel->waiters, fw_wake_bit(fw_core()), __ATOMIC_SEQ_CST);
		/* The other end may have gone on before it could see us. */
		if (fw_observe(count) == value)
			fw_wait(FW_NEVER);
	}
}

static void advance(struct fw_channel *channel, uint32_t *count, uint32_t *next_slot)
{
	uint32_t waiters;

	*next_slot = *next_slot + 1 < channel->capacity ? *next_slot + 1 : 0;
	__atomic_add_fetch(count, 1, __ATOMIC_SEQ_CST);
	waiters = __atomic_exchange_n(&channel->waiters, 0, __ATOMIC_SEQ_CST);
	if (waiters)
		fw_register_write(SIM_REG_WAKE, waiters);
}

static void send(struct fw_channel *channel)
{
	dsu_hook_send_begin(channel->id);
	wait_while(channel, &channel->taken, channel->sent - channel->capacity);
	memcpy(slot(channel, channel->send_slot), slot(channel, channel->capacity),
	       channel->stride);
	dsu_hook_send_end(channel->id, channel->sent);
	advance(channel, &channel->sent, &channel->send_slot);
}

/* The token keeps its slot until the firing has done its work. */
static const void *receive(struct fw_channel *channel)
{
	dsu_hook_receive_begin(channel->id);
	wait_while(channel, &channel->sent, channel->taken);
	dsu_hook_receive_end(channel->id, channel->taken);
	return slot(channel, channel->take_slot);
}

void fw__send_outputs(struct fw_firing *firing)
{
	const struct fw_agent *agent = ((struct worker *)firing)->agent;

	for (int port = 0; port < FW_PORTS; port++) {
		if (agent->in[port])
			advance(agent->in[port], &agent->in[port]->taken,
				&agent->in[port]->take_slot);
	}
	for (int port = 0; port < FW_PORTS; port++) {
		if (agent->out[port])
			send(agent->out[port]);
	}
}

static void work(void *argument)
{
	struct worker *worker = argument;
	struct graph *graph = worker->graph;
	const struct fw_agent *agent = worker->agent;
	struct fw_firing *firing = &worker->firing;

	/* If one agent cannot start, the others would wait for it for ever. */
	while (fw_observe(&graph->prepared) < fw_cores())
		fw_wait(FW_NEVER);
	for (uint32_t frame = 0; !graph->failed && frame < graph->frames; frame++) {
		for (int port = 0; port < FW_PORTS; port++) {
			struct fw_channel *in = agent->in[port], *out = agent->out[port];

			firing->in[port] = in ? receive(in) : NULL;
			firing->out[port] = out ? slot(out, out->capacity) : NULL;
		}
		firing->frame = frame;
		agent->fire(firing);
	}
}

static void work_on_core(void *argument)
{
	struct graph *graph = argument;
	struct worker *first = NULL, *end = graph->workers + graph->count;

	for (struct worker *worker = graph->workers; worker < end; worker++) {
		if (worker->agent->core != fw_core())
			continue;
		if (!first) {
			first = worker;
			continue;
		}
		worker->thread = fw_thread_create("agent", work, worker);
		if (!worker->thread)
			graph->failed = true;
	}
	if (__atomic_add_fetch(&graph->prepared, 1, __ATOMIC_SEQ_CST) == fw_cores())
		fw_register_write(SIM_REG_WAKE, ~0U);
	if (first)
		work(first);
	for (struct worker *worker = graph->workers; worker < end; worker++) {
		if (worker->agent->core == fw_core() && worker->thread)
			fw_thread_join(worker->thread);
	}
}

static bool has_two_ends(const struct fw_channel *channel, const struct fw_agent *agents,
			 size_t count)
{
	unsigned readers = 0, writers = 0;

	for (const struct fw_agent *agent = agents; agent < agents + count; agent++) {
		for (int port = 0; port < FW_PORTS; port++) {
			readers += agent->in[port] == channel;
			writers += agent->out[port] == channel;
		}
	}
	return !channel || (readers == 1 && writers == 1);
}

static bool is_well_formed(const struct fw_agent *agents, size_t count)
{
	for (const struct fw_agent *agent = agents; agent < agents + count; agent++) {
		if (!agent->fire || agent->core >= fw_cores())
			return false;
		for (int port = 0; port < FW_PORTS; port++) {
			if (!has_two_ends(agent->in[port], agents, count) ||
			    !has_two_ends(agent->out[port], agents, count))
				return false;
		}
	}
	return true;
}

int fw_dataflow_run(const struct fw_agent *agents, size_t count, uint32_t frames)
{
	struct graph graph = { .count = count, .frames = frames };

	if (!count || !is_well_formed(agents, count))
		return -EINVAL;
	graph.workers = calloc(count, sizeof(*graph.workers));
	if (!graph.workers)
		return -ENOMEM;
	for (size_t i = 0; i < count; i++) {
		graph.workers[i] = (struct worker){ .firing.arg = agents[i].arg,
						    .agent = &agents[i],
						    .graph = &graph };
		for (size_t earlier = 0; earlier < i; earlier++)
			graph.workers[i].firing.instance += agents[earlier].fire == agents[i].fire;
	}
	fw_parallel(work_on_core, &graph);
	free(graph.workers);
	return graph.failed ? -ENOMEM : 0;
}

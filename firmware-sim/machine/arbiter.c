// SPDX-License-Identifier: MIT
#include "machine/arbiter.h"

#include "machine/alloc.h"
#include "machine/card.h"

#define SLOTS_PER_MISS (SIM_CACHE_LINE / FW_SLOT_BYTES)

struct channel {
	/* Of the transfer that holds it, until its core has heard that it is done; else 0. */
	uint32_t ticket;
	uint64_t waiting_cores;

	const struct sim_core *core;
	uint32_t thread;
	uint64_t begun;
	void *to;
	const void *from;
	uint32_t size, slots_needed;
};

struct sim_arbiter {
	struct sim_cluster *cluster;
	/* In the cluster's memory, for the sites. */
	const struct fw_slot_table *live;
	uint8_t owners[FW_SLOTS];
	/* A bit for each channel. */
	uint32_t planned, moving;
	uint32_t last_ticket;
	struct channel channels[FW_CHANNELS];

	/* The misses of each core that have been seen, and the slots that they still need. */
	uint64_t misses[SIM_MAX_CORES], owed[SIM_MAX_CORES];
	unsigned int next_core;
	bool cores_owed;
};

struct sim_arbiter *sim_arbiter_create(struct sim_cluster *cluster)
{
	struct sim_arbiter *self = sim_must(calloc(1, sizeof(*self)));

	self->cluster = cluster;
	return self;
}

void sim_arbiter_reset(struct sim_arbiter *self)
{
	*self = (struct sim_arbiter){ .cluster = self->cluster };
}

enum sim_engine_result sim_arbiter_program(struct sim_arbiter *self,
					   const struct sim_request *request)
{
	const struct fw_slot_table *table =
		sim_cluster_words(self->cluster, request->data, sizeof(*table));
	uint32_t owners = 0;

	if (!table)
		return SIM_ENGINE_INVALID;
	if (self->moving)
		return SIM_ENGINE_BUSY;
	for (unsigned int i = 0; i < FW_SLOTS; i++) {
		if (table->owners[i] > FW_CHANNELS)
			return SIM_ENGINE_INVALID;
		owners |= 1U << table->owners[i];
	}
	memcpy(self->owners, table->owners, sizeof(self->owners));
	self->planned = owners >> 1;
	self->live = table;
	return SIM_ENGINE_DONE;
}

static void begin_transfer(struct sim_core *core, struct sim_request *request, void *data)
{
	struct sim_arbiter *self = core->cluster->arbiter;
	struct channel *channel = &self->channels[request->channel];
	void *outside = core->cluster->card->shared + request->peer;
	const uint32_t fields[] = { request->peer, request->size };
	bool reads = request->op == SIM_ENGINE_CHANNEL_READ;

	if (!sim_dsu_report(core, &self->live->sites[request->channel].in, fields, sizeof(fields)))
		return;
	request->ticket = ++self->last_ticket ?: ++self->last_ticket;
	*channel = (struct channel){
		.ticket = request->ticket,
		.core = core,
		.thread = sim_dsu_thread(core),
		.begun = core->time,
		.to = reads ? data : outside,
		.from = reads ? outside : data,
		.size = request->size,
		.slots_needed = howmany(request->size, FW_SLOT_BYTES),
	};
	self->moving |= 1U << request->channel;
}

enum sim_engine_result sim_arbiter_transfer(struct sim_core *core, struct sim_request *request,
					    void *data)
{
	struct sim_arbiter *self = core->cluster->arbiter;
	struct channel *channel;

	if (request->channel >= FW_CHANNELS)
		return SIM_ENGINE_INVALID;
	channel = &self->channels[request->channel];
	if (request->ticket && request->ticket == channel->ticket) {
		if (self->moving & 1U << request->channel)
			return SIM_ENGINE_AGAIN;
		core->cluster->signalled |= channel->waiting_cores;
		*channel = (struct channel){ 0 };
		return SIM_ENGINE_DONE;
	}
	if (!(self->planned & 1U << request->channel) ||
	    !dsu_fits(request->peer, request->size, core->cluster->card->info.shared_size))
		return SIM_ENGINE_INVALID;
	if (!request->size)
		return SIM_ENGINE_DONE;
	if (channel->ticket)
		channel->waiting_cores |= BIT_ULL(core->number);
	else
		begin_transfer(core, request, data);
	return SIM_ENGINE_AGAIN;
}

bool sim_arbiter_is_busy(const struct sim_arbiter *self)
{
	return self->moving || self->cores_owed;
}

static void end_transfer(struct sim_arbiter *self, unsigned int number, uint64_t time)
{
	const struct channel *channel = &self->channels[number];

	memcpy(channel->to, channel->from, channel->size);
	self->moving &= ~(1U << number);
	self->cluster->signalled |= BIT_ULL(channel->core->number);
	sim_dsu_report_end(channel->core, channel->thread, time, &self->live->sites[number].out);
}

/* Gives the slots that are left. A channel never gets more than its own. */
static unsigned int serve_channels(struct sim_arbiter *self, uint64_t now)
{
	unsigned int left = SIM_QUANTUM;

	for (uint64_t time = now; time < now + SIM_QUANTUM && self->moving; time++) {
		unsigned int owner = self->owners[(time - self->cluster->started) % FW_SLOTS];

		if (!(self->moving << 1 & 1U << owner) || time <= self->channels[owner - 1].begun)
			continue;
		left--;
		if (!--self->channels[owner - 1].slots_needed)
			end_transfer(self, owner - 1, time);
	}
	return left;
}

/*
 * The cores have had their lines already, and pay afterwards, which keeps the arbiter out of the
 * interpreter. One whose misses found no slots waits until @until.
 */
static void serve_cores(struct sim_arbiter *self, uint64_t slots, uint64_t until)
{
	struct sim_cluster *cluster = self->cluster;
	unsigned int first = self->next_core;

	self->cores_owed = false;
	for (unsigned int turn = 0; turn < cluster->core_count; turn++) {
		unsigned int i = (first + turn) % cluster->core_count;
		struct sim_core *core = &cluster->cores[i];
		uint64_t misses = core->pmu.icache_misses + core->pmu.dcache_misses;
		uint64_t owed = self->owed[i] + (misses - self->misses[i]) * SLOTS_PER_MISS;
		uint64_t served = MIN(owed, slots);

		slots -= served;
		self->misses[i] = misses;
		self->owed[i] = owed - served;
		if (!self->owed[i])
			continue;
		if (!self->cores_owed)
			self->next_core = i;
		self->cores_owed = true;
		if (cluster->awake & BIT_ULL(i))
			sim_core_wait_until(core, &core->pmu.sync_stalls, until);
	}
}

void sim_arbiter_run(struct sim_arbiter *self, uint64_t now)
{
	serve_cores(self, serve_channels(self, now), now + 2 * SIM_QUANTUM);
}

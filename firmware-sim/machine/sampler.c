// SPDX-License-Identifier: MIT
#include "base/table.h"
#include "machine/card.h"

/* At another place in each period, so that no loop can keep step with the samples. */
static void plan_sample(struct sim_sampler *sampler, uint64_t number)
{
	sampler->number = number;
	sampler->due = number * sampler->period +
		       dsu_key_of(&number, sizeof(number)).low % sampler->period;
}

void sim_sampler_start(struct sim_card *card, uint32_t period)
{
	card->dsu.sampler = (struct sim_sampler){ .period = period };
	if (period)
		plan_sample(&card->dsu.sampler, card->now / period + 1);
}

static void send_rest(struct sim_card *card, unsigned int cluster, unsigned int core)
{
	struct sim_dsu_cluster *unit = &card->dsu.clusters[cluster];
	struct sim_rest *rest = &unit->cores[core].rest;

	if (rest->sample.cycles)
		sim_dsu_put_now(card, cluster, core, rest->thread,
				&(struct dsu_content){ DSU_ID_SAMPLE, sizeof(rest->sample),
						       &rest->sample });
	rest->sample.cycles = 0;
	unit->resting &= ~BIT_ULL(core);
}

static enum dsu_core_state state_of(const struct sim_core *core, const struct sim_dsu_core *seen)
{
	if (core->cluster->asleep & BIT_ULL(core->number))
		return DSU_CORE_ASLEEP;
	if (!(core->cluster->awake & BIT_ULL(core->number)))
		return DSU_CORE_STALLED;
	return seen->idle && !seen->interrupted ? DSU_CORE_IDLE : DSU_CORE_RUNNING;
}

static void sample_core(const struct sim_core *core, uint64_t cycles)
{
	struct sim_card *card = core->cluster->card;
	struct sim_dsu_cluster *unit = &card->dsu.clusters[core->cluster->number];
	struct sim_dsu_core *seen = &unit->cores[core->number];
	struct sim_rest now = { { .pc = core->pc, .state = state_of(core, seen) }, seen->thread };
	struct sim_rest *rest = &seen->rest;

	if (sim_stream_backlog(&unit->stream) >= SIM_BACKLOG_MAX)
		now = (struct sim_rest){ .sample.state = DSU_CORE_UNKNOWN };
	if (now.sample.state != rest->sample.state || now.thread != rest->thread)
		send_rest(card, core->cluster->number, core->number);
	while (cycles) {
		uint32_t part = MIN(cycles, UINT32_MAX - rest->sample.cycles);

		now.sample.cycles = rest->sample.cycles + part;
		*rest = now;
		cycles -= part;
		if (cycles || now.sample.state == DSU_CORE_RUNNING)
			send_rest(card, core->cluster->number, core->number);
	}
	if (rest->sample.cycles && rest->sample.state != DSU_CORE_UNKNOWN)
		unit->resting |= BIT_ULL(core->number);
}

/*
 * A record stands for the time up to its stamp. One that waited for the next sample would claim
 * up to two periods in which the core was running again.
 */
static void send_ended_rests(const struct sim_cluster *cluster)
{
	const struct sim_dsu_cluster *unit = &cluster->card->dsu.clusters[cluster->number];

	dsu_for_each_bit(core, unit->resting) {
		const struct sim_dsu_core *seen = &unit->cores[core];

		if (state_of(&cluster->cores[core], seen) != seen->rest.sample.state)
			send_rest(cluster->card, cluster->number, core);
	}
}

void sim_sampler_take(struct sim_card *card)
{
	struct sim_sampler *sampler = &card->dsu.sampler;
	uint64_t first = sampler->number;

	if (!sampler->period)
		return;
	dsu_for_each_bit(i, card->running)
		send_ended_rests(&card->clusters[i]);
	if (card->now < sampler->due)
		return;
	plan_sample(sampler, card->now / sampler->period);
	if (sampler->due <= card->now)
		plan_sample(sampler, sampler->number + 1);
	dsu_for_each_bit(i, card->running) {
		const struct sim_cluster *cluster = &card->clusters[i];

		for (unsigned int core = 0; core < cluster->core_count; core++)
			sample_core(&cluster->cores[core],
				    (sampler->number - first) * sampler->period);
	}
}

void sim_sampler_flush(struct sim_card *card, unsigned int cluster)
{
	for (unsigned int core = 0; core < card->clusters[cluster].core_count; core++)
		send_rest(card, cluster, core);
}

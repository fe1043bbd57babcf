// SPDX-License-Identifier: MIT
#include "machine/card.h"

#include "base/topology.h"
#include "machine/alloc.h"
#include "machine/arbiter.h"

/* Host time between looks at the doorbells. */
#define SLICE_NS (200 * NSEC_PER_USEC)
/* Covers the drift and the wander that the settings allow. */
#define RATE_TOLERANCE 0.01

void sim_card_init(struct sim_card *card)
{
	const struct sim_settings *set = &card->settings;
	double other_hz = set->step_hz ? MAX(set->step_hz, 1e5) : set->clock_hz;

	card->info = (struct dsu_card_info){
		.magic = DSU_CARD_MAGIC,
		.version = DSU_CARD_VERSION,
		.capabilities = DSU_CAP_SIMULATED | DSU_CAP_QUEUES | DSU_CAP_TEST_PATTERN |
				DSU_CAP_COUNTERS | DSU_CAP_SAMPLES |
				(set->dma_bits ? DSU_CAP_DMA_BITS : 0),
		.dma_bits = (uint32_t)set->dma_bits,
		.clusters = (uint16_t)set->clusters,
		.cores = (uint16_t)set->cores,
		.io_clusters = (uint16_t)set->io_clusters,
		.io_cores = (uint16_t)set->io_cores,
		.memory_base = SIM_MEMORY_BASE,
		.memory_size = (uint64_t)set->memory,
		.shared_size = (uint64_t)set->shared_memory,
		.hz = (uint64_t)set->clock_hz,
		.hz_min = (uint64_t)(MIN(set->clock_hz, other_hz) * (1 - RATE_TOLERANCE)),
		.hz_max = (uint64_t)(MAX(set->clock_hz, other_hz) * (1 + RATE_TOLERANCE)),
	};
	card->shared = sim_pages(card->info.shared_size);
	card->clusters = sim_must(calloc(dsu_cluster_count(&card->info), sizeof(*card->clusters)));
	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++)
		sim_cluster_init(&card->clusters[i], card, i);
	sim_dsu_init(card);
	card->reference.settings = set;
	sim_card_restart_clock(card, 0, (uint64_t)set->clock_start);
}

void sim_card_restart_clock(struct sim_card *card, uint16_t epoch, uint64_t cycles)
{
	sim_reference_restart(&card->reference, epoch, cycles);
	card->skew = cycles - card->now;
	card->steps_reported = 0;
	sim_trace_mark(card);
}

void sim_card_reset(struct sim_card *card)
{
	sim_trace_stop(card);
	for (unsigned int i = 0; i < dsu_cluster_count(&card->info); i++)
		sim_cluster_load(&card->clusters[i], 0, 0);
	sim_queues_reset(&card->queues);
	sim_catalogs_collect(card);
	sim_zero_pages(card->shared, card->info.shared_size);
	card->suspended = false;
	card->fresh = true;
}

void sim_card_report_steps(struct sim_card *card, int64_t host_ns)
{
	uint64_t cycles, hz;

	while (card->settings.step_reported &&
	       sim_reference_step(&card->reference, card->steps_reported, &cycles, &hz) &&
	       cycles <= sim_reference_at(&card->reference, host_ns)) {
		sim_trace_note(card, DSU_STREAM_CARD, cycles,
			       &(struct dsu_content){ DSU_ID_RATE, sizeof(hz), &hz });
		card->steps_reported++;
	}
}

/* The machine time that may be reached by @host_ns. */
static uint64_t time_limit(const struct sim_card *card, int64_t host_ns)
{
	return card->paced ? sim_reference_at(&card->reference, host_ns) - card->skew : UINT64_MAX;
}

/* The machine time when a core next runs; UINT64_MAX if only the host can bring that about. */
static uint64_t next_activity(const struct sim_card *card)
{
	uint64_t next = UINT64_MAX, reopen;

	dsu_for_each_bit(i, card->running) {
		const struct sim_cluster *cluster = &card->clusters[i];

		if (cluster->awake || cluster->signalled ||
		    (cluster->arbiter && sim_arbiter_is_busy(cluster->arbiter)))
			return card->now;
		next = MIN(next, cluster->next_timer);
	}
	reopen = sim_dsu_cycles_to_reopen(card);
	return reopen == UINT64_MAX ? next : MIN(next, card->now + reopen);
}

static void advance(struct sim_card *card, uint64_t cycles)
{
	card->now += cycles;
	sim_sampler_take(card);
	sim_dsu_drain(card, cycles);
}

/* Pass over the quanta in which nothing happens, but not beyond @limit. Gives the next activity. */
static uint64_t skip_idle_time(struct sim_card *card, uint64_t limit)
{
	uint64_t next = next_activity(card), until = MIN(next, limit);

	if (until != UINT64_MAX && until >= card->now + SIM_QUANTUM)
		advance(card, (until - card->now) / SIM_QUANTUM * SIM_QUANTUM);
	return next;
}

static void jump(struct sim_card *card, int64_t host_ns)
{
	uint64_t cycles = time_limit(card, host_ns) - card->now;
	unsigned int steps_before = card->steps_reported;

	sim_card_report_steps(card, host_ns);
	card->skew += cycles;
	/* Even one cycle would lengthen a span, unless no firmware runs that could have one open. */
	if (!cycles || (!card->running && cycles < SIM_QUANTUM))
		return;
	/* A cycle early, so that it comes before every event that follows the jump; but not before a step. */
	sim_trace_note(card, DSU_STREAM_CARD,
		       sim_card_trace_time(card) - (card->steps_reported == steps_before),
		       &(struct dsu_content){ DSU_ID_SIM_LAG, sizeof(cycles), &cycles });
}

/* False if the debugger stops the card. */
static bool run_quantum(struct sim_card *card, uint64_t clusters)
{
	dsu_for_each_bit(i, clusters) {
		if (!sim_cluster_run(&card->clusters[i], card->now)) {
			card->unfinished = clusters & ~dsu_low_bits(i);
			return false;
		}
	}
	card->unfinished = 0;
	advance(card, SIM_QUANTUM);
	return true;
}

int64_t sim_card_run(struct sim_card *card)
{
	int64_t host_ns = dsu_now_ns(), end_ns = host_ns + SLICE_NS;

	if (card->suspended)
		return DSU_NEVER;
	sim_card_report_steps(card, host_ns);
	if (card->held || (card->unfinished && !run_quantum(card, card->unfinished)))
		return DSU_NEVER;
	/* A change that hosts wait for ends the slice early. */
	for (; host_ns < end_ns && !card->changed; host_ns = dsu_now_ns()) {
		uint64_t limit = time_limit(card, host_ns), next = skip_idle_time(card, limit);

		if (next == UINT64_MAX)
			return DSU_NEVER;
		if (card->now + SIM_QUANTUM > limit) {
			double seconds =
				next > limit ? (double)(next - limit) / (double)card->info.hz_max :
					       0;

			return host_ns + (int64_t)(MIN(seconds, 3600) * 1e9);
		}
		if (!run_quantum(card, card->running))
			return DSU_NEVER;
	}
	/* Idle time would swallow the lag, and the message would seem to have been long on the bus. */
	if (card->used_queue && card->paced)
		jump(card, host_ns);
	card->used_queue = false;
	return host_ns;
}

void sim_card_catch_up(struct sim_card *card)
{
	int64_t host_ns = dsu_now_ns();

	if (card->suspended)
		return;
	/* The reference is past the end of a quantum that has begun, so time does not go back. */
	if (card->unfinished)
		sim_dsu_release_quantum(card);
	else
		skip_idle_time(card, time_limit(card, host_ns));
	jump(card, host_ns);
}

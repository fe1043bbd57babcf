// SPDX-License-Identifier: MIT
/* The DSU as the cores see it. */
#include "machine/dsu.h"

#include <dsutrace/tracepoint/window.h>
#include "base/topology.h"
#include "machine/alloc.h"
#include "machine/debug.h"

/* Offset 0 ends a list, so no record lies there. */
#define PENDING_START 4

static struct sim_dsu_cluster *unit_of(const struct sim_cluster *cluster)
{
	return &cluster->card->dsu.clusters[cluster->number];
}

void sim_dsu_init(struct sim_card *card)
{
	struct sim_dsu *dsu = &card->dsu;

	dsu->clusters = sim_must(calloc(dsu_cluster_count(&card->info), sizeof(*dsu->clusters)));
	sim_must(dsu_vector_extend(&dsu->pending, PENDING_START));
}

void sim_dsu_load(const struct sim_cluster *cluster)
{
	struct sim_card *card = cluster->card;
	struct sim_dsu_cluster *unit = unit_of(cluster);

	sim_dsu_release(card, cluster->number);
	unit->parking.count = 0;
	sim_names_clear(&unit->names);
	for (struct sim_dsu_core *core = unit->cores; core < unit->cores + cluster->core_count;
	     core++) {
		*core = (struct sim_dsu_core){
			.stack = core->stack ?: sim_must(malloc(sizeof(*core->stack)))
		};
		sim_staging_clear(core->stack);
	}
	if (card->dsu.accepting)
		dsu_packer_mark(&unit->stream.packer, cluster->status.generation,
				card->reference.epoch, sim_card_trace_time(card));
}

uint32_t sim_dsu_thread(const struct sim_core *core)
{
	return unit_of(core->cluster)->cores[core->number].thread;
}

static void hold_at(const struct sim_core *core, uint32_t thread, uint64_t time,
		    const struct dsu_content *record)
{
	struct sim_card *card = core->cluster->card;
	struct sim_dsu *dsu = &card->dsu;
	uint32_t offset = dsu->pending.count, cycle = MIN(time - card->now, SIM_QUANTUM - 1);
	struct sim_pending *pending = sim_must(
		dsu_vector_extend(&dsu->pending, sizeof(*pending) + roundup(record->size, 4)));

	*pending = (struct sim_pending){
		.id = record->id,
		.thread = thread,
		.size = record->size,
		.core = core->number,
	};
	memcpy(pending + 1, record->payload, record->size);
	if (dsu->busy_cycles[cycle / 64] & BIT_ULL(cycle % 64))
		((struct sim_pending *)(dsu->pending.items + dsu->last_pending[cycle]))->next =
			offset;
	else
		dsu->first_pending[cycle] = offset;
	dsu->last_pending[cycle] = offset;
	dsu->busy_cycles[cycle / 64] |= BIT_ULL(cycle % 64);
}

static void hold(const struct sim_core *core, const struct dsu_content *record)
{
	hold_at(core, sim_dsu_thread(core), core->time, record);
}

void sim_dsu_end_quantum(const struct sim_cluster *cluster)
{
	struct sim_dsu *dsu = &cluster->card->dsu;
	uint64_t start = sim_card_trace_time(cluster->card);

	if (dsu->pending.count == PENDING_START)
		return;
	for (size_t word = 0; word < ARRAY_SIZE(dsu->busy_cycles); word++) {
		dsu_for_each_bit(bit, dsu->busy_cycles[word]) {
			size_t cycle = word * 64 + bit;
			const struct sim_pending *pending;

			for (uint32_t at = dsu->first_pending[cycle]; at; at = pending->next) {
				pending = (void *)(dsu->pending.items + at);
				dsu_packer_put(&unit_of(cluster)->stream.packer, start + cycle,
					       pending->core, pending->thread,
					       &(struct dsu_content){ pending->id, pending->size,
								      pending + 1 });
			}
		}
		dsu->busy_cycles[word] = 0;
	}
	dsu->pending.count = PENDING_START;
}

void sim_dsu_release_quantum(struct sim_card *card)
{
	if (card->unfinished)
		sim_dsu_end_quantum(&card->clusters[__builtin_ctzll(card->unfinished)]);
}

void sim_dsu_put_now(struct sim_card *card, unsigned int cluster, unsigned int core,
		     uint32_t thread, const struct dsu_content *record)
{
	struct dsu_packer *packer = &card->dsu.clusters[cluster].stream.packer;
	/* A cluster that has just halted has records from within the quantum. */
	uint64_t latest = packer->block.size ? packer->block.last : 0;

	if (card->dsu.accepting && record->size)
		dsu_packer_put(packer, MAX(sim_card_trace_time(card), latest), core, thread,
			       record);
}

void sim_dsu_settle(struct sim_card *card, unsigned int number)
{
	const struct sim_cluster *cluster = &card->clusters[number];

	for (unsigned int i = 0; i < cluster->core_count && card->dsu.counter_group; i++) {
		struct sim_dsu_core *state = &unit_of(cluster)->cores[i];
		struct sim_counts_record room;
		struct dsu_content record = sim_counts_take(&state->counts, &cluster->cores[i],
							    card->dsu.counter_group,
							    state->interrupted, &room);

		sim_dsu_put_now(card, number, i, state->thread, &record);
	}
	sim_sampler_flush(card, number);
}

static struct dsu_wire_lost take_losses(struct sim_dsu_cluster *unit, unsigned int core,
					uint64_t now)
{
	struct dsu_wire_lost lost = { unit->cores[core].lost, now - unit->cores[core].lost_since };

	unit->cores[core].lost = 0;
	unit->losing &= ~BIT_ULL(core);
	return lost;
}

void sim_dsu_report_losses(struct sim_card *card, unsigned int cluster)
{
	struct sim_dsu_cluster *unit = &card->dsu.clusters[cluster];

	dsu_for_each_bit(core, unit->losing) {
		struct dsu_wire_lost lost = take_losses(unit, core, card->now);

		sim_dsu_put_now(card, cluster, core, unit->cores[core].thread,
				&(struct dsu_content){ DSU_ID_LOST, sizeof(lost), &lost });
	}
}

static void take_room(const struct sim_core *core, const struct dsu_content *record)
{
	struct sim_card *card = core->cluster->card;
	struct sim_dsu_cluster *unit = unit_of(core->cluster);

	unit->level += dsu_wire_size(record->size);
	unit->full |= unit->level >= card->settings.fifo;
	card->dsu.filled |= BIT_ULL(core->cluster->number);
}

static void enqueue(const struct sim_core *core, const struct dsu_content *record)
{
	hold(core, record);
	take_room(core, record);
}

static void enqueue_counts(const struct sim_core *core)
{
	struct sim_dsu_core *state = &unit_of(core->cluster)->cores[core->number];
	struct sim_counts_record room;
	struct dsu_content record = sim_counts_take(&state->counts, core,
						    core->cluster->card->dsu.counter_group,
						    state->interrupted, &room);

	if (record.size)
		enqueue(core, &record);
}

static bool drops_when_full(const struct sim_dsu *dsu)
{
	return dsu->lossy || dsu->wait.given_up;
}

/* Gives whether the core must wait for room. */
static bool stalls(const struct sim_core *core)
{
	struct sim_dsu_cluster *unit = unit_of(core->cluster);

	if (!unit->full || drops_when_full(&core->cluster->card->dsu))
		return false;
	unit->stalled |= BIT_ULL(core->number);
	core->cluster->awake &= ~BIT_ULL(core->number);
	return true;
}

bool sim_dsu_is_stalled(const struct sim_core *core)
{
	return unit_of(core->cluster)->stalled & BIT_ULL(core->number);
}

/* From here on the core counts for another thread or handler. False if it is stalled. */
static bool change_context(const struct sim_core *core)
{
	struct sim_dsu_cluster *unit = unit_of(core->cluster);

	if (!core->cluster->card->dsu.counter_group)
		return true;
	if (stalls(core))
		return false;
	if (unit->full)
		unit->cores[core->number].counts.mixed = true;
	else
		enqueue_counts(core);
	return true;
}

bool sim_dsu_interrupt(struct sim_core *core, bool begins)
{
	struct sim_dsu_core *state = &unit_of(core->cluster)->cores[core->number];

	if (begins != state->interrupted && !change_context(core))
		return false;
	state->interrupted = begins;
	return true;
}

static void lose(const struct sim_core *core, uint64_t time)
{
	struct sim_dsu_cluster *unit = unit_of(core->cluster);

	if (!unit->cores[core->number].lost++)
		unit->cores[core->number].lost_since = time;
	unit->losing |= BIT_ULL(core->number);
}

static void emit(const struct sim_core *core, bool whole, const struct dsu_content *record)
{
	struct sim_card *card = core->cluster->card;
	struct sim_dsu_cluster *unit = unit_of(core->cluster);
	struct sim_dsu_core *state = &unit->cores[core->number];

	if (!whole || unit->full || record->id >= DSU_ID_CONTROL) {
		lose(core, core->time);
		return;
	}
	/* Ahead of the record, so that a reader knows where the gap is. */
	if (state->lost) {
		struct dsu_wire_lost lost = take_losses(unit, core->number, core->time);

		hold(core, &(struct dsu_content){ DSU_ID_LOST, sizeof(lost), &lost });
	}
	if (card->dsu.counter_group)
		enqueue_counts(core);
	enqueue(core, record);
}

bool sim_dsu_report(struct sim_core *core, const struct fw_site *site, const void *payload,
		    uint32_t size)
{
	struct dsu_content record = { site->id >> DSU_RECORD_ID_SHIFT, size, payload };

	if (!site->on)
		return true;
	if (stalls(core))
		return false;
	sim_debug_note(core, core->time, &record);
	if (core->cluster->card->dsu.accepting)
		emit(core, true, &record);
	return true;
}

void sim_dsu_report_end(const struct sim_core *core, uint32_t thread, uint64_t time,
			const struct fw_site *site)
{
	struct dsu_content record = { site->id >> DSU_RECORD_ID_SHIFT, 0, "" };
	const struct sim_dsu *dsu = &core->cluster->card->dsu;

	if (!site->on)
		return;
	sim_debug_note(core, time, &record);
	if (!dsu->accepting)
		return;
	if ((drops_when_full(dsu) && unit_of(core->cluster)->full) || record.id >= DSU_ID_CONTROL) {
		lose(core, time);
		return;
	}
	hold_at(core, thread, time, &record);
	take_room(core, &record);
}

static void hold_note(void *core, const struct dsu_content *note)
{
	hold(core, note);
}

/* The hook's event comes next. If that is going to be lost, a note goes past the FIFO. */
static void keep(struct sim_core *core, const struct dsu_statement *statement)
{
	struct sim_dsu_cluster *unit = unit_of(core->cluster);

	if (sim_names_take(&unit->names, core, statement) && core->cluster->card->dsu.accepting &&
	    unit->full && sim_stream_backlog(&unit->stream) < SIM_BACKLOG_MAX)
		dsu_statement_tell(statement, hold_note, core);
}

/* Thread 0 is another thread on each core. */
static uint64_t stack_owner(const struct sim_core *core, uint32_t thread)
{
	return thread ?: (core->number + 1ULL) << 32;
}

bool sim_dsu_store(struct sim_core *core, int32_t port, unsigned int width, uint32_t value)
{
	const struct sim_dsu *dsu = &core->cluster->card->dsu;
	struct sim_dsu_cluster *unit = unit_of(core->cluster);
	struct sim_dsu_core *state = &unit->cores[core->number];
	struct dsu_content record = { value >> DSU_RECORD_ID_SHIFT, 0, "" };
	struct dsu_statement statement;
	bool whole = true;

	switch (port) {
	case DSU__PORT_FIRST:
		sim_staging_begin(state->stack, record.id);
		return true;
	case DSU__PORT_MIDDLE:
		sim_staging_add(state->stack, value, width);
		return true;
	case DSU__PORT_IDLE:
		state->idle = value;
		return true;
	case DSU__PORT_THREAD:
		if (!change_context(core))
			return false;
		state->idle = false;
		sim_staging_switch(&unit->parking, &state->stack, stack_owner(core, state->thread),
				   stack_owner(core, value));
		state->thread = value;
		return true;
	default:
		break;
	}
	if (stalls(core))
		return false;
	if (port == DSU__PORT_LAST) {
		sim_staging_add(state->stack, value, width);
		whole = sim_staging_end(state->stack, &record);
	}
	if (unlikely(record.id >= DSU_ID_CONTROL) &&
	    dsu_statement_read(NULL, &record, &statement)) {
		if (whole)
			keep(core, &statement);
		return true;
	}
	if (whole)
		sim_debug_note(core, core->time, &record);
	if (dsu->accepting)
		emit(core, whole, &record);
	return true;
}

void sim_dsu_fault(const struct sim_core *core)
{
	const struct dsu_cluster_status *status = &core->cluster->status;
	struct dsu_wire_fault fault = { status->pc, status->address, status->caller, status->cause,
					status->core };

	if (core->cluster->card->dsu.accepting)
		hold(core, &(struct dsu_content){ DSU_ID_FAULT, sizeof(fault), &fault });
}

void sim_dsu_halt(const struct sim_cluster *cluster)
{
	unit_of(cluster)->stalled = 0;
}

void sim_dsu_end_stalls(struct sim_card *card, unsigned int number)
{
	struct sim_dsu_cluster *unit = &card->dsu.clusters[number];
	struct sim_cluster *cluster = &card->clusters[number];

	dsu_for_each_bit(i, unit->stalled) {
		uint64_t cycles = card->now - MIN(cluster->cores[i].time, card->now);

		sim_dsu_put_now(card, number, i, unit->cores[i].thread,
				&(struct dsu_content){ DSU_ID_STALL, sizeof(cycles), &cycles });
		sim_core_wait(&cluster->cores[i], &cluster->cores[i].pmu.trace_stalls, cycles);
	}
	cluster->awake |= unit->stalled;
	unit->stalled = 0;
}

static void reopen(struct sim_card *card, unsigned int number)
{
	struct sim_cluster *cluster = &card->clusters[number];

	card->dsu.clusters[number].full = false;
	sim_dsu_report_losses(card, number);
	sim_dsu_end_stalls(card, number);
	/* Whoever has the first turn gets the room, so that turn goes round. */
	cluster->first_core = (cluster->first_core + 1) % cluster->core_count;
}

void sim_dsu_release(struct sim_card *card, unsigned int cluster)
{
	card->dsu.clusters[cluster].level = 0;
	card->dsu.filled &= ~BIT_ULL(cluster);
	if (card->dsu.clusters[cluster].full)
		reopen(card, cluster);
	sim_dsu_report_losses(card, cluster);
}

/* The clusters whose links are moving, and the bytes a cycle that each of them gets. */
static uint64_t moving_links(const struct sim_card *card, double *rate)
{
	const struct sim_settings *set = &card->settings;
	uint64_t moving = 0;

	dsu_for_each_bit(i, card->dsu.filled) {
		if (!sim_stream_backlog(&card->dsu.clusters[i].stream))
			moving |= BIT_ULL(i);
	}
	*rate = MIN(set->link_rate, set->total_rate / (__builtin_popcountll(moving) ?: 1)) / 8 /
		set->clock_hz;
	return moving;
}

void sim_dsu_drain(struct sim_card *card, uint64_t cycles)
{
	double rate;

	if (!card->dsu.filled)
		return;
	dsu_for_each_bit(i, moving_links(card, &rate)) {
		struct sim_dsu_cluster *unit = &card->dsu.clusters[i];

		unit->level -= rate * (double)cycles;
		if (unit->full && unit->level <= card->settings.fifo / 2)
			reopen(card, i);
		if (unit->level <= 0) {
			unit->level = 0;
			card->dsu.filled &= ~BIT_ULL(i);
		}
	}
}

uint64_t sim_dsu_cycles_to_reopen(const struct sim_card *card)
{
	uint64_t least = UINT64_MAX;
	double rate;

	dsu_for_each_bit(i, moving_links(card, &rate)) {
		const struct sim_dsu_cluster *unit = &card->dsu.clusters[i];

		if (unit->full)
			least = MIN(least,
				    (uint64_t)((unit->level - card->settings.fifo / 2) / rate));
	}
	return least;
}

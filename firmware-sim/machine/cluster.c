// SPDX-License-Identifier: MIT
#include "machine/cluster.h"

#include "base/topology.h"
#include "machine/alloc.h"
#include "machine/arbiter.h"
#include "machine/card.h"
#include "machine/debug.h"
#include "machine/tasks.h"

/* Lets an access or an instruction that begins inside the memory run over its end. */
#define SLACK 8

void sim_cluster_init(struct sim_cluster *cluster, struct sim_card *card, unsigned int number)
{
	cluster->card = card;
	cluster->number = number;
	cluster->memory_size = card->info.memory_size;
	cluster->memory = sim_pages(cluster->memory_size + SLACK);
	cluster->code = sim_pages((cluster->memory_size + SLACK) / 2 * sizeof(*cluster->code));
	cluster->code_low = UINT32_MAX;
	cluster->core_count = dsu_core_count(&card->info, number);
	cluster->cores = sim_must(calloc(cluster->core_count, sizeof(*cluster->cores)));
	cluster->consoles = sim_must(calloc(cluster->core_count, sizeof(*cluster->consoles)));
	for (unsigned int i = 0; i < cluster->core_count; i++)
		cluster->cores[i] = (struct sim_core){ .cluster = cluster, .number = i };
	if (card->settings.shape == SIM_FLAT) {
		cluster->tasks = sim_tasks_create(cluster);
		cluster->arbiter = sim_arbiter_create(cluster);
	}
}

void sim_cluster_decode(struct sim_cluster *cluster, uint32_t pc)
{
	uint32_t offset = pc - SIM_MEMORY_BASE, slot = offset / 2;
	struct sim_op op = { .kind = OP_OUTSIDE };

	if (offset < cluster->memory_size)
		op = sim_decode(dsu_load32(cluster->memory + offset), pc);
	if (sim_begins_line(pc))
		op.kind |= OP_NEW_LINE;
	cluster->code[slot] = op;
	cluster->code_low = MIN(cluster->code_low, slot);
	cluster->code_high = MAX(cluster->code_high, slot + 1);
}

void sim_cluster_forget_code(struct sim_cluster *cluster, uint32_t address, uint32_t size)
{
	uint32_t offset = address - SIM_MEMORY_BASE;
	uint32_t low = MAX(MAX(offset / 2, 1) - 1, cluster->code_low);
	uint32_t high = MIN((offset + size + 1) / 2, cluster->code_high);

	if (low < high)
		memset(cluster->code + low, 0, (high - low) * sizeof(*cluster->code));
}

static void set_state(struct sim_cluster *cluster, enum dsu_cluster_state state)
{
	struct sim_card *card = cluster->card;

	cluster->status.state = state;
	card->running &= ~BIT_ULL(cluster->number);
	card->running |= (uint64_t)(state == DSU_CLUSTER_RUNNING) << cluster->number;
	card->state_changes++;
	card->changed = true;
}

void sim_cluster_load(struct sim_cluster *cluster, uint32_t generation, uint32_t entry)
{
	sim_cluster_halt(cluster, DSU_CLUSTER_STOPPED);
	sim_dsu_settle(cluster->card, cluster->number);
	sim_zero_pages(cluster->memory, cluster->memory_size + SLACK);
	sim_cluster_forget_code(cluster, SIM_MEMORY_BASE, cluster->memory_size);
	memset(cluster->atomic_times, 0, sizeof(cluster->atomic_times));
	for (unsigned int i = 0; i < cluster->core_count; i++)
		cluster->cores[i] = (struct sim_core){
			.pc = entry, .cluster = cluster, .number = i, .timer = UINT64_MAX
		};
	if (cluster->tasks) {
		sim_tasks_reset(cluster->tasks);
		sim_arbiter_reset(cluster->arbiter);
	}
	cluster->first_core = 0;
	cluster->mid_quantum = false;
	cluster->started = 0;
	cluster->status = (struct dsu_cluster_status){ .generation = generation };
	set_state(cluster, generation ? DSU_CLUSTER_LOADED : DSU_CLUSTER_EMPTY);
	sim_dsu_load(cluster);
	sim_queues_unload(&cluster->card->queues, cluster->number);
}

void sim_cluster_start(struct sim_cluster *cluster)
{
	cluster->started = cluster->card->now;
	for (unsigned int i = 0; i < cluster->core_count; i++)
		cluster->cores[i].time = cluster->started;
	cluster->awake = dsu_low_bits(cluster->core_count);
	cluster->signalled = 0;
	cluster->next_timer = UINT64_MAX;
	if (cluster->card->unfinished)
		cluster->card->unfinished |= BIT_ULL(cluster->number);
	set_state(cluster, DSU_CLUSTER_RUNNING);
}

void sim_cluster_halt(struct sim_cluster *cluster, enum dsu_cluster_state state)
{
	if (cluster->status.state != DSU_CLUSTER_RUNNING)
		return;
	cluster->awake = cluster->asleep = 0;
	for (unsigned int i = 0; i < cluster->core_count; i++)
		sim_console_flush(&cluster->consoles[i]);
	set_state(cluster, state);
	sim_dsu_halt(cluster);
}

void sim_cluster_fault(struct sim_core *core, enum sim_cause cause, uint32_t address)
{
	struct dsu_cluster_status *status = &core->cluster->status;

	status->pc = core->pc;
	status->address = address;
	status->caller = core->x[1];
	status->cause = cause;
	status->core = core->number;
	sim_dsu_fault(core);
	if (!sim_debug_catch_fault(core))
		sim_cluster_halt(core->cluster, DSU_CLUSTER_FAULTED);
}

static uint64_t alarm_time(const struct sim_core *core)
{
	return core->mie & 1 << SIM_IRQ_TIMER ? core->timer : UINT64_MAX;
}

void sim_cluster_sleep(struct sim_core *core)
{
	struct sim_cluster *cluster = core->cluster;

	cluster->awake &= ~BIT_ULL(core->number);
	cluster->asleep |= BIT_ULL(core->number);
	cluster->next_timer = MIN(cluster->next_timer, alarm_time(core));
}

static void wake(struct sim_core *core, uint64_t time)
{
	core->cluster->asleep &= ~BIT_ULL(core->number);
	core->cluster->awake |= BIT_ULL(core->number);
	sim_core_wait_until(core, &core->pmu.slept, time);
}

static void deliver_signals(struct sim_cluster *cluster, uint64_t now)
{
	dsu_for_each_bit(i, cluster->signalled & dsu_low_bits(cluster->core_count)) {
		struct sim_core *core = &cluster->cores[i];

		core->software_pending = true;
		if (cluster->asleep & BIT_ULL(i) && core->mie & 1 << SIM_IRQ_SOFTWARE)
			wake(core, now);
	}
	cluster->signalled = 0;
}

/* Gives the cores that it woke. */
static uint64_t ring_alarms(struct sim_cluster *cluster, uint64_t end)
{
	uint64_t slept = cluster->asleep;

	if (cluster->next_timer >= end)
		return 0;
	cluster->next_timer = UINT64_MAX;
	dsu_for_each_bit(i, slept) {
		uint64_t time = alarm_time(&cluster->cores[i]);

		if (time < end)
			wake(&cluster->cores[i], time);
		else
			cluster->next_timer = MIN(cluster->next_timer, time);
	}
	return slept & cluster->awake;
}

/* False if the debugger stops the card. */
static inline bool take_turns(struct sim_cluster *cluster, uint64_t cores, uint64_t end)
{
	if (unlikely(cluster->card->debug))
		return sim_debug_run(cluster, cores, end);
	dsu_for_each_bit(i, cores)
		sim_core_run(&cluster->cores[i], end);
	return true;
}

bool sim_cluster_run(struct sim_cluster *cluster, uint64_t now)
{
	uint64_t earlier = dsu_low_bits(cluster->first_core);
	uint64_t end = now + SIM_QUANTUM, turn;

	if (likely(!cluster->mid_quantum)) {
		if (cluster->signalled)
			deliver_signals(cluster, now);
		ring_alarms(cluster, end);
	}
	/* After a stop, the cores that have had their turn are at its end, and do nothing. */
	turn = cluster->awake;
	do {
		cluster->mid_quantum = !take_turns(cluster, turn & ~earlier, end) ||
				       !take_turns(cluster, turn & earlier, end);
		if (cluster->mid_quantum)
			return false;
	} while ((turn = ring_alarms(cluster, end)));
	if (cluster->tasks && cluster->status.state == DSU_CLUSTER_RUNNING) {
		sim_arbiter_run(cluster->arbiter, now);
		sim_tasks_hand_out(cluster->tasks);
	}
	sim_dsu_end_quantum(cluster);
	if (cluster->status.state != DSU_CLUSTER_RUNNING)
		sim_dsu_settle(cluster->card, cluster->number);
	return true;
}

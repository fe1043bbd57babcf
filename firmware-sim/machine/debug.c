// SPDX-License-Identifier: MIT
#include "machine/debug.h"

#define REG_SP 2

/* What an instruction is about to do to memory. */
struct access {
	uint32_t address, size;
	bool reads, writes;
};

void sim_debug_remove(struct sim_debug *debug, const struct sim_break *point)
{
	dsu_vector_for_each(other, &debug->breaks) {
		if (!memcmp(other, point, sizeof(*point))) {
			*other = debug->breaks.items[--debug->breaks.count];
			return;
		}
	}
}

bool sim_debug_insert(struct sim_debug *debug, const struct sim_break *point)
{
	sim_debug_remove(debug, point);
	return debug->breaks.count < SIM_BREAKS_MAX && dsu_vector_push(&debug->breaks, *point);
}

void sim_debug_stop(struct sim_card *card, const struct sim_stop *stop)
{
	card->debug->stop = *stop;
	card->held = true;
}

void sim_debug_resume(struct sim_card *card, struct sim_core *stepping, struct sim_core *only)
{
	struct sim_debug *debug = card->debug;

	/* A host that has loaded the cluster meanwhile has cleared the cause. */
	if (debug->stop.reason == SIM_STOP_FAULT && debug->stop.core->cluster->status.cause)
		sim_cluster_halt(debug->stop.core->cluster, DSU_CLUSTER_FAULTED);
	debug->stop.reason = SIM_STOP_ASKED;
	debug->step =
		stepping ? (struct sim_step){ stepping, stepping->pc, stepping->x[REG_SP], false } :
			   (struct sim_step){ 0 };
	debug->only = only;
	card->held = false;
}

static bool may_stop(const struct sim_debug *debug, const struct sim_core *core)
{
	return debug && debug->attached && (!debug->only || debug->only == core);
}

bool sim_debug_catch_fault(struct sim_core *core)
{
	struct sim_card *card = core->cluster->card;

	if (!may_stop(card->debug, core))
		return false;
	core->cluster->awake &= ~BIT_ULL(core->number);
	sim_debug_stop(card, &(struct sim_stop){ .reason = SIM_STOP_FAULT, .core = core });
	return true;
}

static struct access next_access(const struct sim_core *core)
{
	static const uint8_t sizes[OP_COMPRESSED] = {
		[OP_LB] = 1,  [OP_LBU] = 1, [OP_SB] = 1, [OP_LH] = 2,
		[OP_LHU] = 2, [OP_SH] = 2,  [OP_LW] = 4, [OP_SW] = 4,
	};
	const struct sim_op *op = &core->cluster->code[(core->pc - SIM_MEMORY_BASE) / 2];
	unsigned int kind;

	if (op->kind == OP_UNDECODED)
		sim_cluster_decode(core->cluster, core->pc);
	kind = op->kind & ~(OP_COMPRESSED | OP_NEW_LINE);
	if (kind == OP_ATOMIC)
		return (struct access){ core->x[op->rs1], 4, op->imm >> 27 != SIM_AMO_SC,
					op->imm >> 27 != SIM_AMO_LR };
	if (!sizes[kind])
		return (struct access){ 0 };
	return (struct access){ core->x[op->rs1] + op->imm, sizes[kind], kind < OP_SB,
				kind >= OP_SB };
}

static bool touches(const struct access *access, const struct sim_break *point)
{
	return access->address < (uint64_t)point->address + point->size &&
	       point->address < (uint64_t)access->address + access->size;
}

static bool hits_before(const struct sim_break *point, const struct sim_core *core,
			const struct access *access)
{
	switch (point->kind) {
	case SIM_BREAK_SOFTWARE:
	case SIM_BREAK_HARDWARE:
		return point->address == core->pc;
	case SIM_BREAK_WRITE:
		return access->writes && touches(access, point);
	case SIM_BREAK_READ:
		return access->reads && touches(access, point);
	case SIM_BREAK_ACCESS:
		return access->size && touches(access, point);
	default:
		return false;
	}
}

static bool hits_after(const struct sim_break *point, const struct sim_core *core,
		       const struct access *access)
{
	const void *bytes = sim_cluster_memory(core->cluster, point->address, point->size);

	return point->kind == SIM_BREAK_VALUE && touches(access, point) && bytes &&
	       !memcmp(bytes, &point->value, point->size);
}

static bool stop_on_hit(struct sim_core *core, const struct access *access,
			typeof(hits_before) hits)
{
	struct sim_card *card = core->cluster->card;

	if (!(card->debug->clusters & BIT_ULL(core->cluster->number)))
		return false;
	dsu_vector_for_each(point, &card->debug->breaks) {
		if (hits(point, core, access)) {
			sim_debug_stop(card, &(struct sim_stop){ SIM_STOP_HIT, core, *point });
			return true;
		}
	}
	return false;
}

/*
 * A step ends as the next instruction is about to begin, so that the debugger can go on from there
 * without any other core having a turn. If it wants to hear of no other, the step ends at once.
 */
static void run_instruction(struct sim_core *core)
{
	struct sim_card *card = core->cluster->card;
	struct sim_step *step = &card->debug->step;
	const struct sim_stop stepped = { .reason = SIM_STOP_STEPPED, .core = core };
	bool at_step = step->core == core && step->pc == core->pc && step->sp == core->x[REG_SP];
	struct access access = next_access(core);

	if (at_step && step->taken) {
		sim_debug_stop(card, &stepped);
		return;
	}
	if (stop_on_hit(core, &access, hits_before))
		return;
	sim_core_run(core, core->time + 1);
	if (card->held || sim_dsu_is_stalled(core) ||
	    (access.writes && stop_on_hit(core, &access, hits_after)) || !at_step)
		return;
	*step = (struct sim_step){ core, core->pc, core->x[REG_SP], true };
	if (card->debug->only)
		sim_debug_stop(card, &stepped);
}

static bool is_watched(const struct sim_debug *debug, const struct sim_core *core)
{
	return may_stop(debug, core) &&
	       (debug->step.core == core ||
		(debug->breaks.count && debug->clusters & BIT_ULL(core->cluster->number)));
}

bool sim_debug_run(struct sim_cluster *cluster, uint64_t cores, uint64_t end)
{
	const struct sim_card *card = cluster->card;

	dsu_for_each_bit(i, cores) {
		struct sim_core *core = &cluster->cores[i];

		if (!is_watched(card->debug, core))
			sim_core_run(core, end);
		while (!card->held && core->time < end && cluster->awake & BIT_ULL(i)) {
			if (sim_core_is_at_instruction(core))
				run_instruction(core);
			else
				sim_core_run(core, core->time + 1);
		}
		if (card->held)
			return false;
	}
	return true;
}

void sim_debug_remember(const struct sim_core *core, uint64_t time,
			const struct dsu_content *record)
{
	struct sim_debug *debug = core->cluster->card->debug;
	struct sim_past_event *event = &debug->history[debug->event_count % SIM_HISTORY_EVENTS];

	event->time = time;
	event->serial = debug->event_count++;
	event->core = core;
	event->generation = core->cluster->status.generation;
	event->id = record->id;
	event->size = MIN(record->size, sizeof(event->payload));
	memcpy(event->payload, record->payload, event->size);
}

/* SPDX-License-Identifier: MIT */
/*
 * The card's debug unit. It stops the simulation between two instructions, and later goes on from
 * just there. No core ever runs out of turn, so a stop changes nothing that firmware can measure.
 */
#ifndef DSU_SIM_DEBUG_H
#define DSU_SIM_DEBUG_H

#include "machine/card.h"

#define SIM_BREAKS_MAX 1024
#define SIM_HISTORY_EVENTS 4096
#define SIM_HISTORY_BYTES 128

/* The first five are numbered as gdb does. */
enum sim_break_kind {
	SIM_BREAK_SOFTWARE,
	SIM_BREAK_HARDWARE,
	SIM_BREAK_WRITE,
	SIM_BREAK_READ,
	SIM_BREAK_ACCESS,
	SIM_BREAK_VALUE, /* hits after a store that leaves the value; all others, before */
};

struct sim_break {
	enum sim_break_kind kind;
	uint32_t address, size, value;
};

enum sim_stop_reason {
	SIM_STOP_ASKED,
	SIM_STOP_STEPPED,
	SIM_STOP_HIT,
	SIM_STOP_FAULT,
	SIM_STOP_STUCK,
};

struct sim_stop {
	enum sim_stop_reason reason;
	struct sim_core *core;
	struct sim_break hit;
};

/* A step is over one instruction of one thread, whatever interrupts it. */
struct sim_step {
	struct sim_core *core; /* NULL for none */
	uint32_t pc, sp;
	bool taken;
};

struct sim_past_event {
	uint64_t time, serial;
	const struct sim_core *core;
	uint32_t generation, id, size;
	uint8_t payload[SIM_HISTORY_BYTES];
};

struct sim_debug {
	bool attached;
	DSU_VECTOR(struct sim_break) breaks;
	/* Those that the breaks apply to. Each has its own memory at the same addresses. */
	uint64_t clusters;
	/* Unless NULL, the only core that may stop the card. */
	struct sim_core *only;
	struct sim_step step;
	/* Why the card is held. */
	struct sim_stop stop;

	uint64_t event_count;
	struct sim_past_event history[SIM_HISTORY_EVENTS];
};

/* False if there is no room. */
bool sim_debug_insert(struct sim_debug *debug, const struct sim_break *point);
void sim_debug_remove(struct sim_debug *debug, const struct sim_break *point);

void sim_debug_stop(struct sim_card *card, const struct sim_stop *stop);
/* Either core may be NULL. */
void sim_debug_resume(struct sim_card *card, struct sim_core *stepping, struct sim_core *only);

/* Give @cores their turns, as sim_core_run() does. False if one of them stops the card. */
bool sim_debug_run(struct sim_cluster *cluster, uint64_t cores, uint64_t end);
/* Gives whether it has stopped the card. The cluster then halts when the card resumes. */
bool sim_debug_catch_fault(struct sim_core *core);

void sim_debug_remember(const struct sim_core *core, uint64_t time,
			const struct dsu_content *record);

/* The history gets each event, whether or not a host records. */
static inline void sim_debug_note(const struct sim_core *core, uint64_t time,
				  const struct dsu_content *record)
{
	if (unlikely(core->cluster->card->debug))
		sim_debug_remember(core, time, record);
}

#endif

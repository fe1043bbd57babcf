/* SPDX-License-Identifier: MIT */
/* Cores that share a memory and an image. */
#ifndef DSU_SIM_CLUSTER_H
#define DSU_SIM_CLUSTER_H

#include "machine/core.h"
#include "registers.h"
#include "uapi/dsu_card.h"

/* Cycles that each core runs before the next has its turn. */
#define SIM_QUANTUM 200
#define SIM_ATOMIC_SLOTS 64
#define SIM_CONSOLE_LINE 1024

struct sim_console {
	size_t length;
	char text[SIM_CONSOLE_LINE];
};

struct sim_cluster {
	struct sim_card *card;
	unsigned int number;
	struct dsu_cluster_status status;
	uint64_t started; /* machine time */

	uint8_t *memory;
	uint32_t memory_size;
	/* A slot for every two bytes of memory. Those outside [code_low, code_high) are empty. */
	struct sim_op *code;
	uint32_t code_low, code_high;

	/* A bit for each core. One that is neither awake nor asleep is stalled on the DSU. */
	uint64_t awake, asleep;
	/* Software interrupts, to arrive when the next quantum begins. */
	uint64_t signalled;
	/* No later than the first timer of a core that is asleep. */
	uint64_t next_timer;
	uint64_t atomic_times[SIM_ATOMIC_SLOTS];

	/* The debugger has stopped the card at one of its cores. */
	bool mid_quantum;

	unsigned int core_count, first_core;
	struct sim_core *cores;
	struct sim_console *consoles;

	/* Only the flat shape has these. */
	struct sim_tasks *tasks;
	struct sim_arbiter *arbiter;
};

void sim_cluster_init(struct sim_cluster *cluster, struct sim_card *card, unsigned int number);
/* Stop it, zero its memory, and ready it for the image @generation; 0 leaves it empty. */
void sim_cluster_load(struct sim_cluster *cluster, uint32_t generation, uint32_t entry);
void sim_cluster_start(struct sim_cluster *cluster);
/* Does nothing unless it runs. */
void sim_cluster_halt(struct sim_cluster *cluster, enum dsu_cluster_state state);
void sim_cluster_fault(struct sim_core *core, enum sim_cause cause, uint32_t address);

/* Run the quantum that begins at @now, or the rest of it. False if the debugger stops the card. */
bool sim_cluster_run(struct sim_cluster *cluster, uint64_t now);
void sim_cluster_sleep(struct sim_core *core);

static inline void *sim_cluster_memory(const struct sim_cluster *cluster, uint64_t address,
				       uint64_t size)
{
	if (!dsu_fits(address - SIM_MEMORY_BASE, size, cluster->memory_size))
		return NULL;
	return cluster->memory + (address - SIM_MEMORY_BASE);
}

/* The same for a structure that a core names, which must be aligned. */
static inline void *sim_cluster_words(const struct sim_cluster *cluster, uint32_t address,
				      uint64_t size)
{
	return address % 4 ? NULL : sim_cluster_memory(cluster, address, size);
}

void sim_cluster_decode(struct sim_cluster *cluster, uint32_t pc);
/* Have the instructions that overlap these bytes decoded anew. */
void sim_cluster_forget_code(struct sim_cluster *cluster, uint32_t address, uint32_t size);

/* False if there is no such register. */
bool sim_register_read(const struct sim_core *core, int32_t address, uint32_t *value);
bool sim_register_write(struct sim_core *core, int32_t address, uint32_t value);
void sim_console_flush(struct sim_console *console);

#endif

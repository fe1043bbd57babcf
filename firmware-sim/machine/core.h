/* SPDX-License-Identifier: MIT */
/* A RISC-V core in machine mode, and the cycle model. */
#ifndef DSU_SIM_CORE_H
#define DSU_SIM_CORE_H

#include "machine/decode.h"
#include "machine/pmu.h"

/* Cycles that come on top of an instruction's one. */
#define SIM_COST_JUMP 1
#define SIM_COST_MULTIPLY 1
#define SIM_COST_DIVIDE 16
#define SIM_COST_MISS 10
#define SIM_COST_ATOMIC 10
#define SIM_COST_TRAP 4

/* Each core's two caches are direct-mapped. Stores write through, and allocate nothing. */
#define SIM_CACHE_LINE 64
#define SIM_CACHE_LINES 128

/* Whether an instruction at @pc may be the first that is fetched from its line. */
static inline bool sim_begins_line(uint32_t pc)
{
	return pc % SIM_CACHE_LINE < 4;
}

enum sim_cause {
	SIM_CAUSE_FETCH = 1,
	SIM_CAUSE_ILLEGAL = 2,
	SIM_CAUSE_BREAKPOINT = 3,
	SIM_CAUSE_LOAD = 5,
	SIM_CAUSE_MISALIGNED_STORE = 6,
	SIM_CAUSE_STORE = 7,
	SIM_CAUSE_ECALL = 11,
};

struct sim_core {
	uint32_t x[SIM_REG_DISCARD + 1];
	uint32_t pc;
	/* Machine time at which its next instruction begins. */
	uint64_t time;
	/* The part of that time in which no instruction retired. */
	uint64_t overhead;
	struct sim_pmu pmu;
	struct sim_cluster *cluster;
	unsigned int number;

	uint32_t mstatus, mie, mtvec, mepc, mcause, mtval, mscratch;
	bool software_pending;
	uint32_t timer_low;
	uint64_t timer; /* machine time */
	uint32_t reserved_address, reserved_value;

	/* Line numbers. No memory lies at line 0, so zeroes are an empty cache. */
	uint32_t instruction_cache[SIM_CACHE_LINES], data_cache[SIM_CACHE_LINES];
};

static inline void sim_core_delay(struct sim_core *core, uint64_t cycles)
{
	core->time += cycles;
	core->overhead += cycles;
}

/* The same, and the cycles are added to @cause, which is in the core's PMU. */
static inline void sim_core_wait(struct sim_core *core, uint64_t *cause, uint64_t cycles)
{
	*cause += cycles;
	sim_core_delay(core, cycles);
}

static inline void sim_core_wait_until(struct sim_core *core, uint64_t *cause, uint64_t time)
{
	if (time > core->time)
		sim_core_wait(core, cause, time - core->time);
}

/* Run until @end, or until the core sleeps, stalls or halts its cluster. */
void sim_core_run(struct sim_core *core, uint64_t end);

/* Whether its next cycle begins the instruction at its pc, and not an interrupt or a fetch. */
bool sim_core_is_at_instruction(const struct sim_core *core);
/* For a debugger. False if there is no such control register, or it cannot be written. */
__attribute__((nonnull)) bool sim_core_peek_csr(struct sim_core *core, unsigned int number,
						uint32_t *value);
bool sim_core_poke_csr(struct sim_core *core, unsigned int number, uint32_t value);

/* Run until @limit at the latest; sooner after anything that may bear on interrupts. */
void sim_core_interpret(struct sim_core *core, uint64_t limit);

/* These carry out the whole instruction at the core's pc, and move pc and time on. */
void sim_core_system(struct sim_core *core, const struct sim_op *op);
void sim_core_atomic(struct sim_core *core, const struct sim_op *op);

static inline void sim_core_retire(struct sim_core *core)
{
	core->pc += 4;
	core->time++;
}

#endif

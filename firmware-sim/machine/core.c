// SPDX-License-Identifier: MIT
/* Interrupts, control registers and atomics: what the inner loop leaves aside. */
#include "machine/dsu.h"

#define INTERRUPT 0x80000000
#define MSTATUS_MPP 0x1800
#define MISA_RV32IMAC 0x40001105

static uint32_t pending_interrupts(const struct sim_core *core)
{
	return core->software_pending << SIM_IRQ_SOFTWARE | (core->time >= core->timer)
								    << SIM_IRQ_TIMER;
}

static void jump(struct sim_core *core, uint32_t target)
{
	if (target - SIM_MEMORY_BASE >= core->cluster->memory_size) {
		sim_cluster_fault(core, SIM_CAUSE_FETCH, target);
		return;
	}
	core->pc = target;
	core->reserved_address = 0;
	sim_core_delay(core, SIM_COST_TRAP);
}

static void trap(struct sim_core *core, uint32_t cause)
{
	core->mepc = core->pc;
	core->mcause = cause;
	core->mstatus = core->mstatus & SIM_MSTATUS_MIE ? SIM_MSTATUS_MPIE : 0;
	jump(core, core->mtvec & ~3U);
}

static uint32_t enabled_interrupts(const struct sim_core *core)
{
	return core->mstatus & SIM_MSTATUS_MIE ? core->mie : 0;
}

bool sim_core_is_at_instruction(const struct sim_core *core)
{
	uint32_t line = core->pc / SIM_CACHE_LINE;

	return !(enabled_interrupts(core) & pending_interrupts(core)) &&
	       (!sim_begins_line(core->pc) ||
		core->instruction_cache[line % SIM_CACHE_LINES] == line);
}

void sim_core_run(struct sim_core *core, uint64_t end)
{
	while (core->time < end && core->cluster->awake & BIT_ULL(core->number)) {
		uint32_t enabled = enabled_interrupts(core);
		uint32_t due = enabled ? enabled & pending_interrupts(core) : 0;

		if (!due)
			sim_core_interpret(
				core, enabled & 1 << SIM_IRQ_TIMER ? MIN(end, core->timer) : end);
		else if (sim_dsu_interrupt(core, true))
			trap(core, INTERRUPT | __builtin_ctz(due));
	}
}

/* The register, or NULL if @number is computed or unknown. */
static uint32_t *stored_csr(struct sim_core *core, unsigned int number, uint32_t *writable)
{
	*writable = UINT32_MAX;
	switch (number) {
	case 0x300:
		*writable = SIM_MSTATUS_MIE | SIM_MSTATUS_MPIE;
		return &core->mstatus;
	case 0x304:
		*writable = 1 << SIM_IRQ_SOFTWARE | 1 << SIM_IRQ_TIMER;
		return &core->mie;
	case 0x305:
		return &core->mtvec;
	case 0x340:
		return &core->mscratch;
	case 0x341:
		*writable = ~1U;
		return &core->mepc;
	case 0x342:
		return &core->mcause;
	case 0x343:
		return &core->mtval;
	default:
		return NULL;
	}
}

static bool computed_csr(const struct sim_core *core, unsigned int number, uint32_t *value)
{
	uint64_t cycles = core->time - core->cluster->started;
	unsigned int half = number & 0x80 ? 32 : 0;

	switch (number) {
	case 0x301:
		*value = MISA_RV32IMAC;
		return true;
	case 0x344:
		*value = pending_interrupts(core);
		return true;
	case 0xf14:
		*value = core->number;
		return true;
	case 0xb00: /* mcycle, cycle and time, with their upper halves */
	case 0xb80:
	case 0xc00:
	case 0xc80:
	case 0xc01:
	case 0xc81:
		*value = cycles >> half;
		return true;
	case 0xb02: /* minstret and instret */
	case 0xb82:
	case 0xc02:
	case 0xc82:
		*value = (cycles - core->overhead) >> half;
		return true;
	default:
		return false;
	}
}

bool sim_core_peek_csr(struct sim_core *core, unsigned int number, uint32_t *value)
{
	uint32_t writable, *csr = stored_csr(core, number, &writable);

	if (!csr)
		return computed_csr(core, number, value);
	*value = *csr | (csr == &core->mstatus ? MSTATUS_MPP : 0);
	return true;
}

bool sim_core_poke_csr(struct sim_core *core, unsigned int number, uint32_t value)
{
	uint32_t writable, *csr = stored_csr(core, number, &writable);

	if (csr)
		*csr = value & writable;
	return csr != NULL;
}

static bool access_csr(struct sim_core *core, const struct sim_op *op)
{
	unsigned int number = op->imm >> 20, how = op->imm >> 12 & 3;
	uint32_t operand = op->imm & 1 << 14 ? op->rs1 : core->x[op->rs1];
	uint32_t writable, *csr = stored_csr(core, number, &writable);
	bool writes = how == 1 || op->rs1;
	uint32_t old = csr ? *csr : 0, updated;

	if (!csr && !sim_pmu_read(core, number, &old))
		return !writes && computed_csr(core, number, &core->x[op->rd]);
	if (how == 1)
		updated = operand;
	else
		updated = how == 2 ? old | operand : old & ~operand;
	if (csr)
		*csr = updated & writable;
	else if (writes && !sim_pmu_write(core, number, updated))
		return false;
	core->x[op->rd] = old | (csr == &core->mstatus ? MSTATUS_MPP : 0);
	return true;
}

/* The analyzer would take &core->mepc for NULL. */
__attribute__((nonnull)) void sim_core_system(struct sim_core *core, const struct sim_op *op)
{
	switch (op->imm) {
	case 0x00000073: /* ecall */
		if (core->mtvec)
			trap(core, SIM_CAUSE_ECALL);
		else
			sim_cluster_fault(core, SIM_CAUSE_ECALL, 0);
		return;
	case 0x00100073: /* ebreak */
		sim_cluster_fault(core, SIM_CAUSE_BREAKPOINT, 0);
		return;
	case 0x30200073: /* mret */
		if (!sim_dsu_interrupt(core, false))
			return;
		core->mstatus = SIM_MSTATUS_MPIE |
				(core->mstatus & SIM_MSTATUS_MPIE ? SIM_MSTATUS_MIE : 0);
		core->time++;
		jump(core, core->mepc);
		return;
	case 0x10500073: /* wfi */
		sim_core_retire(core);
		if (!(core->mie & pending_interrupts(core)))
			sim_cluster_sleep(core);
		return;
	case 0x0000100f: /* fence.i */
		sim_cluster_forget_code(core->cluster, SIM_MEMORY_BASE, core->cluster->memory_size);
		memset(core->instruction_cache, 0, sizeof(core->instruction_cache));
		sim_core_retire(core);
		return;
	default:
		if ((op->imm & 0x7f) == 0x73 && op->imm >> 12 & 3 && access_csr(core, op))
			sim_core_retire(core);
		else
			sim_cluster_fault(core, SIM_CAUSE_ILLEGAL, 0);
	}
}

/* False if @function is no operation. */
static bool combine(unsigned int function, uint32_t old, uint32_t operand, uint32_t *updated)
{
	const uint32_t results[] = {
		old + operand,
		old ^ operand,
		old | operand,
		old & operand,
		(int32_t)old < (int32_t)operand ? old : operand,
		(int32_t)old > (int32_t)operand ? old : operand,
		MIN(old, operand),
		MAX(old, operand),
	};

	*updated = function == 1 ? operand : results[function >> 2];
	return function == 1 || !(function & 3);
}

void sim_core_atomic(struct sim_core *core, const struct sim_op *op)
{
	uint32_t address = core->x[op->rs1], operand = core->x[op->rs2];
	uint32_t *word = sim_cluster_memory(core->cluster, address, 4);
	uint64_t *used = &core->cluster->atomic_times[address / 4 % SIM_ATOMIC_SLOTS];
	unsigned int function = op->imm >> 27;
	uint32_t result, updated;

	if (!word || address % 4) {
		sim_cluster_fault(core, word ? SIM_CAUSE_MISALIGNED_STORE : SIM_CAUSE_STORE,
				  address);
		return;
	}
	result = updated = *word;
	if (function == SIM_AMO_LR) {
		core->reserved_address = address;
		core->reserved_value = result;
	} else if (function == SIM_AMO_SC) {
		result = core->reserved_address != address || core->reserved_value != *word;
		updated = result ? *word : operand;
		core->reserved_address = 0;
	} else if (!combine(function, result, operand, &updated)) {
		sim_cluster_fault(core, SIM_CAUSE_ILLEGAL, 0);
		return;
	}
	*word = updated;
	core->x[op->rd] = result;

	/*
	 * Cores take turns within a quantum, so this one may have seen what another did at a later
	 * time. Moving it there keeps a lock from being taken before it was released.
	 */
	sim_core_wait_until(core, &core->pmu.sync_stalls, *used);
	*used = core->time;
	sim_core_wait(core, &core->pmu.sync_stalls, SIM_COST_ATOMIC);
	sim_core_retire(core);
}

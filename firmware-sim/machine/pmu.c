// SPDX-License-Identifier: MIT
#include "machine/cluster.h"

/* Each is the first of 32 registers, of which the first three are not for selectable counters. */
#define CSR_MCOUNTINHIBIT 0x320
#define CSR_MHPMCOUNTER 0xb00
#define CSR_HPMCOUNTER 0xc00
#define CSR_UPPER_HALF 0x80
#define FIRST_SELECTABLE 3
#define SELECTABLE (DSU__PMU_COUNTERS - DSU__PMU_FIXED)

uint64_t sim_pmu_count(const struct sim_core *core, unsigned int group, unsigned int counter)
{
#define GROUP(number, name, a, b, c)                                                     \
	[number] = { DSU__PMU_cycles, DSU__PMU_instructions, DSU__PMU_##a, DSU__PMU_##b, \
		     DSU__PMU_##c },
	static const uint8_t groups[][DSU__PMU_COUNTERS] = { DSU__PMU_GROUPS(GROUP) };
	const struct sim_pmu *pmu = &core->pmu;
	uint64_t instructions = core->time - core->cluster->started - core->overhead;
	uint64_t stalls = core->overhead - pmu->slept;
	uint64_t miss_stalls = (pmu->icache_misses + pmu->dcache_misses) * SIM_COST_MISS;
	const uint64_t counts[DSU__PMU_EVENT_COUNT] = {
		[DSU__PMU_cycles] = instructions + stalls,
		[DSU__PMU_instructions] = instructions,
		[DSU__PMU_icache_hits] = instructions - MIN(pmu->icache_misses, instructions),
		[DSU__PMU_icache_misses] = pmu->icache_misses,
		[DSU__PMU_dcache_hits] = pmu->dcache_hits,
		[DSU__PMU_dcache_misses] = pmu->dcache_misses,
		[DSU__PMU_stalls] = stalls,
		[DSU__PMU_fetch_stalls] = pmu->icache_misses * SIM_COST_MISS,
		[DSU__PMU_load_stalls] = pmu->dcache_misses * SIM_COST_MISS,
		[DSU__PMU_execute_stalls] =
			stalls - miss_stalls - pmu->sync_stalls - pmu->trace_stalls,
		[DSU__PMU_sync_stalls] = pmu->sync_stalls,
		[DSU__PMU_trace_stalls] = pmu->trace_stalls,
		[DSU__PMU_branches_taken] = pmu->branches_taken,
		[DSU__PMU_branches_not_taken] = pmu->branches_not_taken,
		[DSU__PMU_jumps] = pmu->jumps,
	};

	return group ? counts[groups[group][counter]] : 0;
}

/* The counters that the core lacks stay 0. */
static uint64_t shown(const struct sim_core *core, unsigned int which)
{
	if (which >= SELECTABLE)
		return 0;
	return sim_pmu_count(core, core->pmu.group, DSU__PMU_FIXED + which) +
	       core->pmu.offsets[which];
}

static void show(struct sim_core *core, unsigned int which, uint64_t value)
{
	if (which < SELECTABLE)
		core->pmu.offsets[which] += value - shown(core, which);
}

static void select_group(struct sim_core *core, uint32_t group)
{
	uint64_t values[SELECTABLE];

	for (unsigned int i = 0; i < SELECTABLE; i++)
		values[i] = shown(core, i);
	core->pmu.group = group <= DSU__PMU_GROUP_COUNT ? group : 0;
	for (unsigned int i = 0; i < SELECTABLE; i++)
		show(core, i, values[i]);
}

bool sim_pmu_read(const struct sim_core *core, unsigned int number, uint32_t *value)
{
	unsigned int which = number % 32 - FIRST_SELECTABLE, first = number - number % 32;

	if (first == CSR_MCOUNTINHIBIT) {
		*value = which < SELECTABLE ? core->pmu.group : 0;
		return true;
	}
	first &= ~CSR_UPPER_HALF;
	if (number % 32 < FIRST_SELECTABLE || (first != CSR_MHPMCOUNTER && first != CSR_HPMCOUNTER))
		return false;
	*value = shown(core, which) >> (number & CSR_UPPER_HALF ? 32 : 0);
	return true;
}

bool sim_pmu_write(struct sim_core *core, unsigned int number, uint32_t value)
{
	unsigned int which = number % 32 - FIRST_SELECTABLE, first = number - number % 32;

	if (first == CSR_MHPMCOUNTER)
		show(core, which, (shown(core, which) & ~(uint64_t)UINT32_MAX) | value);
	else if (first == (CSR_MHPMCOUNTER | CSR_UPPER_HALF))
		show(core, which, (uint64_t)value << 32 | (uint32_t)shown(core, which));
	else if (first != CSR_MCOUNTINHIBIT)
		return false;
	else if (which < SELECTABLE)
		select_group(core, value);
	return true;
}

/* SPDX-License-Identifier: MIT */
/* A core's performance counters. */
#ifndef DSU_SIM_PMU_H
#define DSU_SIM_PMU_H

#include <dsutrace/tracepoint/pmu.h>
#include "base/base.h"

struct sim_core;

struct sim_pmu {
	/* Since the cluster started. The other events follow from these and the core's time. */
	uint64_t icache_misses, dcache_hits, dcache_misses;
	uint64_t branches_taken, branches_not_taken, jumps;
	uint64_t sync_stalls, trace_stalls, slept;

	/* mhpmevent3 to mhpmevent5 are one register, which holds the group or 0. */
	unsigned int group;
	/* What mhpmcounter3 to mhpmcounter5 show, less their events. */
	uint64_t offsets[DSU__PMU_COUNTERS - DSU__PMU_FIXED];
};

/* The events of @counter in @group so far. Cycles are those in which the core was awake. */
uint64_t sim_pmu_count(const struct sim_core *core, unsigned int group, unsigned int counter);

/* For the selectable counters' control registers. Both give false if @number is none of them. */
bool sim_pmu_read(const struct sim_core *core, unsigned int number, uint32_t *value);
bool sim_pmu_write(struct sim_core *core, unsigned int number, uint32_t value);

#endif

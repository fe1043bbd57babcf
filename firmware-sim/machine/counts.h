/* SPDX-License-Identifier: MIT */
/* The part of the DSU that reads the cores' counters. It selects a group apart from the firmware. */
#ifndef DSU_SIM_COUNTS_H
#define DSU_SIM_COUNTS_H

#include "base/packer.h"
#include "machine/core.h"

/* A core's counters as of its last record. */
struct sim_counts {
	uint64_t told[DSU__PMU_COUNTERS];
	/* A record had to be left out, so the next is of more than one thread or interrupt. */
	bool mixed;
};

struct sim_counts_record {
	struct dsu_wire_counts head;
	uint8_t counts[DSU__PMU_COUNTERS * sizeof(uint64_t)];
};

/* What the core has counted since the last call. The result points into @record, or has no size. */
struct dsu_content sim_counts_take(struct sim_counts *counts, const struct sim_core *core,
				   unsigned int group, bool interrupted,
				   struct sim_counts_record *record);

#endif

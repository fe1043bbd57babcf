/* SPDX-License-Identifier: MIT */
/*
 * Records that have begun and not ended. An interrupt's records nest inside the one that it
 * interrupted, so each thread has a stack of them.
 */
#ifndef DSU_SIM_STAGING_H
#define DSU_SIM_STAGING_H

#include "base/packer.h"

#define SIM_STAGING_DEPTH 8
#define SIM_STAGING_BYTES 8192
/* Threads of a cluster that can be switched out in mid-record at one time. */
#define SIM_STAGING_PARKED 64

struct sim_staging {
	unsigned int depth;
	/* Records that were begun with the stack full. */
	unsigned int excess;
	uint32_t used;
	struct {
		uint32_t id, start;
		bool spoiled;
	} open[SIM_STAGING_DEPTH];
	uint8_t bytes[SIM_STAGING_BYTES];
};

struct sim_parking {
	unsigned int count;
	struct {
		uint64_t owner;
		struct sim_staging *stack;
	} slots[SIM_STAGING_PARKED];
};

void sim_staging_clear(struct sim_staging *stack);
void sim_staging_begin(struct sim_staging *stack, uint32_t id);
void sim_staging_add(struct sim_staging *stack, uint32_t value, unsigned int width);
/* False if the record was not kept whole. Its payload is valid until the next call. */
bool sim_staging_end(struct sim_staging *stack, struct dsu_content *record);

/* Put *@stack aside for @from, and make it the stack of @to. */
void sim_staging_switch(struct sim_parking *parking, struct sim_staging **stack, uint64_t from,
			uint64_t to);

#endif

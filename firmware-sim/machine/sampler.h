/* SPDX-License-Identifier: MIT */
/* The part of the DSU that samples the cores' program counters. The cores cannot tell. */
#ifndef DSU_SIM_SAMPLER_H
#define DSU_SIM_SAMPLER_H

#include "base/base.h"
#include "uapi/dsu_wire.h"

struct sim_card;

struct sim_sampler {
	/* In cycles; 0 while it is off. */
	uint32_t period;
	/* The next sample is in the period of this number, at this machine time. */
	uint64_t number, due;
};

/* Samples of a core that does not run, which make one record. It is sent when that ends. */
struct sim_rest {
	struct dsu_wire_sample sample;
	uint32_t thread;
};

/* All are for between quanta. */
void sim_sampler_start(struct sim_card *card, uint32_t period);
/* Take the samples that are due. No core has run since the first of them. */
void sim_sampler_take(struct sim_card *card);
void sim_sampler_flush(struct sim_card *card, unsigned int cluster);

#endif

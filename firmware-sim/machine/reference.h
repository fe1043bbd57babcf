/* SPDX-License-Identifier: MIT */
/* The reference clock: the card's trace clock, as a fixed function of the host's monotonic one. */
#ifndef DSU_SIM_REFERENCE_H
#define DSU_SIM_REFERENCE_H

#include <stdio.h>
#include "machine/settings.h"

struct sim_reference {
	const struct sim_settings *settings;
	/* Gets a line for each epoch, from which a test can work out the function. May be NULL. */
	FILE *truth;
	uint16_t epoch;
	int64_t origin_ns;
	uint64_t origin_cycles;
};

/* From now on the clock counts from @cycles, and wander and steps start over. */
void sim_reference_restart(struct sim_reference *reference, uint16_t epoch, uint64_t cycles);
uint64_t sim_reference_at(const struct sim_reference *reference, int64_t host_ns);
/* When the rate changes for the @index'th time in this epoch, and to what. False if never. */
bool sim_reference_step(const struct sim_reference *reference, unsigned int index, uint64_t *cycles,
			uint64_t *hz);

#endif

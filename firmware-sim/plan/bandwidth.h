/* SPDX-License-Identifier: MIT */
/* A bandwidth plan: what the I/O channels need, and the slots that give it to them. */
#ifndef DSU_PLAN_BANDWIDTH_H
#define DSU_PLAN_BANDWIDTH_H

#include "plan/source.h"
#include "runtime/include/dsu/tables.h"

/* Of a channel, or of the cores. Rates are in bytes a second. */
struct plan_share {
	struct plan_name name;
	double need;
	uint64_t slots;
};

struct plan_bandwidth {
	struct plan_source source;
	double clock_hz;
	struct plan_share cores, channels[FW_CHANNELS];
	unsigned int channel_count;
	/* Slots that the table lacks. While there are any, the cores have those that they need. */
	uint64_t excess;
};

/* @plan is all zeroes. */
struct dsu_error *plan_bandwidth_read(struct plan_bandwidth *plan, const char *path);
/* Each channel gets the fewest slots that meet its need, and the cores get the rest. */
void plan_bandwidth_divide(struct plan_bandwidth *plan);
/* The plan must have no excess. */
struct dsu_error *plan_bandwidth_write(const struct plan_bandwidth *plan, const char *path);

static inline double plan_rate_of(const struct plan_bandwidth *plan, uint64_t slots)
{
	return (double)slots * plan->clock_hz * FW_SLOT_BYTES / FW_SLOTS;
}

#endif

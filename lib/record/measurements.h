/* SPDX-License-Identifier: MIT */
/* What --counters and --profile ask of a card, and add to its capture. */
#ifndef DSU_RECORD_MEASUREMENTS_H
#define DSU_RECORD_MEASUREMENTS_H

#include "card/link.h"
#include "record/plan.h"

/* Add to the @flags that start the trace. */
struct dsu_error *dsu_ask_for_measurements(const struct dsu_record_plan *plan,
					   const struct dsu_link *link, uint32_t *flags);

#endif

/* SPDX-License-Identifier: MIT */
/* The fields that the user wants drawn as counters. */
#ifndef DSU_MODEL_COUNTERS_H
#define DSU_MODEL_COUNTERS_H

#include "timeline/timeline.h"

struct dsu_counter {
	const char *name, *event, *field;
};

struct dsu_counters {
	DSU_VECTOR(struct dsu_counter) all;
	/* Whether any is among its fields. */
	bool *by_class;
};

/* @texts are "EVENT.FIELD", and must last. The caller frees @counters, also after a failure. */
struct dsu_error *dsu_counters_init(struct dsu_counters *counters, struct dsu_timeline *timeline,
				    const dsu_strings *texts);
void dsu_counters_free(struct dsu_counters *counters);

/* NULL unless @event has a number for it. */
const struct dsu_value *dsu_counter_value(const struct dsu_counter *counter,
					  const struct dsu_event *event);

#endif

/* SPDX-License-Identifier: MIT */
/* What is drawn as a curve: the events of dsu_counter(), queues' depths, and the fields that the user has named. */
#ifndef DSU_MODEL_COUNTERS_H
#define DSU_MODEL_COUNTERS_H

#include "model/tracks.h"

struct dsu_counter {
	const char *name, *event, *field;
	/* A warning has said that the field is no number. */
	bool has_warned;
};

struct dsu_counters {
	DSU_VECTOR(struct dsu_counter) all;
	/* Whether any is among its fields. */
	bool *by_class;
	/* By class, this has the name of its own curve, at one address for all classes of that name. */
	const char **own_names;
};

/* @texts are "EVENT.FIELD", and must last. The caller frees @counters, also after a failure. */
struct dsu_error *dsu_counters_init(struct dsu_counters *counters, const struct dsu_model *model,
				    const dsu_strings *texts);
void dsu_counters_free(struct dsu_counters *counters);

typedef void dsu_point_fn(struct dsu_tracks *tracks, struct dsu_track *track, int64_t ts,
			  const struct dsu_value *value);

/* This calls @draw for each curve that has a point in @event. True says that this shows all of it. */
bool dsu_draw_counters(const struct dsu_counters *counters, struct dsu_tracks *tracks,
		       const struct dsu_event *event, dsu_point_fn *draw);

#endif

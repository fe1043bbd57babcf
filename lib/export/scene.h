/* SPDX-License-Identifier: MIT */
/* A timeline as viewers draw it: tracks with slices, instants, counters and arrows. */
#ifndef DSU_EXPORT_SCENE_H
#define DSU_EXPORT_SCENE_H

#include "model/model.h"
#include "report/output.h"

/* Each host has so many ids: more than Linux has, and than Chrome's format needs for our own rows. */
#define DSU_HOST_IDS (1U << 24)

struct dsu_track {
	uint32_t id; /* from 1 */
	const struct dsu_track *parent;
	char *name;
	int rank; /* its place among its siblings */
	bool is_counter;
	uint32_t pid, tid; /* of a host thread */
	/* Added to those where a format would take two hosts' threads for one. */
	uint32_t id_shift;
	/* Where slices go that would overlap without nesting, and until when each is taken. */
	struct dsu_track *next_lane;
	int64_t taken_until;
};

/* An instant, or one edge of a slice. */
struct dsu_stroke {
	int64_t ts;
	/* What the painter's arguments() wrote. */
	const void *arguments;
	size_t size;
	const struct dsu_flow_marks *flows;
};

/* The text outlives the painter. */
struct dsu_slice_name {
	const char *text;
	uint32_t number; /* small, and the same for the same text */
};

/* A message that has both its ends. */
struct dsu_arrow {
	const char *name; /* it outlives the painter */
	/* By side. */
	const struct dsu_track *tracks[2];
	int64_t ts[2];
	uint64_t bytes;
};

struct dsu_painter {
	struct dsu_output *out;
	/* Before anything is drawn on it, and after its parent. */
	void (*track)(struct dsu_painter *painter, const struct dsu_track *track);
	/* Append a list of fields to @to, which is in memory. */
	void (*arguments)(struct dsu_painter *painter, struct dsu_output *to,
			  const struct dsu_value *first);
	/* An instant has no @end. A slice comes when it ends, so not in order of time. */
	void (*slice)(struct dsu_painter *painter, const struct dsu_track *track,
		      struct dsu_slice_name name, const struct dsu_stroke *begin,
		      const struct dsu_stroke *end);
	void (*counter)(struct dsu_painter *painter, const struct dsu_track *track, int64_t ts,
			const struct dsu_value *value);
	/* Scheduling and interrupts, in the format's own terms. False for any other event. */
	bool (*kernel)(struct dsu_painter *painter, const struct dsu_event *event);
	/* Ends the file at @ts, and frees the painter. */
	void (*finish)(struct dsu_painter *painter, int64_t ts);
	/* NULL where the marks on the strokes serve. */
	void (*arrow)(struct dsu_painter *painter, const struct dsu_arrow *arrow);
};

/* NULL if memory is short. */
struct dsu_painter *dsu_perfetto_painter(struct dsu_output *out,
					 const struct dsu_timeline *timeline);
struct dsu_painter *dsu_chrome_painter(struct dsu_output *out, const struct dsu_timeline *timeline);

struct dsu_scene;

/* @counters are "EVENT.FIELD". The caller frees *@out, also after a failure. */
struct dsu_error *dsu_scene_create(struct dsu_reading *reading, const dsu_strings *counters,
				   struct dsu_scene **out);
/* Finishes @painter. */
struct dsu_error *dsu_scene_draw(struct dsu_scene *scene, struct dsu_painter *painter);
void dsu_scene_free(struct dsu_scene *scene);

#endif

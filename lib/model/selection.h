/* SPDX-License-Identifier: MIT */
/* The part of a timeline that the user asks for. */
#ifndef DSU_MODEL_SELECTION_H
#define DSU_MODEL_SELECTION_H

#include "model/condition.h"
#include "model/gaps.h"
#include "model/vocabulary.h"
#include "timeline/timeline.h"

/* As typed. An event must match one of the sources, one of the events, and every condition. */
struct dsu_selection_args {
	const char *begin, *end;
	dsu_strings sources, events, conditions;
};

struct dsu_selection {
	/* A condition that cannot be decided makes this timeline fail. */
	struct dsu_timeline *timeline;
	/* Both included. */
	int64_t begin, end;
	bool narrows;
	/* By index. */
	bool *sources, *classes;
	DSU_VECTOR(struct dsu_condition *) conditions;
	/* The tally keeps this up to date. */
	struct dsu_heard heard;
};

/* A pattern that matches nothing is an error. The caller frees @selection in any case. */
struct dsu_error *dsu_selection_init(struct dsu_selection *selection, struct dsu_timeline *timeline,
				     const struct dsu_vocabulary *vocabulary,
				     const struct dsu_selection_args *args);
void dsu_selection_free(struct dsu_selection *selection);

/* An error unless @glob matches the name of one of the timeline's classes. */
struct dsu_error *dsu_require_event(const struct dsu_timeline *timeline, const char *glob,
				    const char *option);

/* Whatever its time. */
bool dsu_selection_wants(const struct dsu_selection *selection, const struct dsu_event *event);

static inline bool dsu_selection_covers(const struct dsu_selection *selection, int64_t ts)
{
	return selection->begin <= ts && ts <= selection->end;
}

static inline bool dsu_selected(const struct dsu_selection *selection,
				const struct dsu_event *event)
{
	return !selection->narrows || (dsu_selection_covers(selection, event->ts) &&
				       dsu_selection_wants(selection, event));
}

/* A loss may have been of any event, so only its place counts, and whether it overlaps the window. */
bool dsu_selection_concerns(const struct dsu_selection *selection, const struct dsu_event *loss);

#endif

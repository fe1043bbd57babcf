/* SPDX-License-Identifier: MIT */
/* All that is known of one span or event, which the page calls the picked one. */
#ifndef DSU_VIEW_DETAILS_H
#define DSU_VIEW_DETAILS_H

#include "analysis/stats.h"
#include "report/json.h"

/* Of a long span's arrows only so many are listed. */
#define DSU_ARROWS_LISTED 50

struct dsu_picked {
	/* It is a span's name or an event's. */
	const char *name;
	/* These are NULL and 0 to stand for any. */
	const char *source;
	int64_t thread;
	/* The end tells a span that takes no time from one that does. It is -1 if it is not known. */
	int64_t begin, end;
	/* This is an event's place among those of its time, or -1. */
	int64_t nth;
	/* A span lies within so many others that have its name and its begin. */
	int64_t outer;
};

static inline bool dsu_picked_is_on(const struct dsu_picked *picked,
				    const struct dsu_source *source,
				    const struct dsu_thread *thread)
{
	return (!picked->source || !strcmp(picked->source, source->name)) &&
	       (!picked->thread || (thread && picked->thread == thread->id));
}

/* This gives a place as the page can pick it. */
json_object *dsu_place_object(const struct dsu_model *model, const char *name, int64_t ts,
			      const struct dsu_source *source, const struct dsu_thread *thread);

/* This sink collects the arrows that begin or end at the picked span or event. */
struct dsu_arrows {
	struct dsu_sink sink;
	const struct dsu_picked *picked;
	/* The picked span's number if it is a task, whose firings have arrows of their own; else -1. */
	int32_t task;
	json_object *listed;
	uint64_t count;
	/* The flows that the event at hand has completed, and those that lack their other end. */
	struct dsu_noted_flow {
		uint64_t id;
		enum dsu_flow_side side;
		json_object *arrow;
	} recent[DSU_FLOW_ROLES_MAX], awaited[DSU_ARROWS_LISTED];
	unsigned int recent_count, awaited_count;
};

/* This also takes the place of the listener to the firings of @stats. */
void dsu_arrows_init(struct dsu_arrows *arrows, struct dsu_stats *stats,
		     const struct dsu_picked *picked);
/* The owner calls this after every event, and says whether it is, or lies in, the picked one. */
void dsu_arrows_take_event(struct dsu_arrows *arrows, bool is_picked);
/* The span that seemed to be the picked one is not. */
void dsu_arrows_forget(struct dsu_arrows *arrows);
void dsu_arrows_free(struct dsu_arrows *arrows);

/* Nothing says how much later a firing may yet be waited for. */
static inline bool dsu_arrows_are_complete(const struct dsu_arrows *arrows)
{
	return !arrows->awaited_count && arrows->task < 0;
}

#endif

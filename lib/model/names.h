/* SPDX-License-Identifier: MIT */
/* The names of threads, for a reader that lists events and wants nothing else of the model. */
#ifndef DSU_MODEL_NAMES_H
#define DSU_MODEL_NAMES_H

#include "model/model.h"

struct dsu_thread_names {
	struct dsu_reading *reading;
	struct dsu_model model;
	/* No event of the timeline names a thread. */
	bool has_none;
	/*
	 * The reader has gone straight to a window, past earlier names. So when it first meets a
	 * thread, a second reading catches up from the start, and then keeps pace.
	 */
	bool lags;
	struct dsu_reading second;
	const struct dsu_event *next;
	struct dsu_error *failure;
};

/* The caller frees @names, also after a failure, and that gives any failure that came later. */
struct dsu_error *dsu_thread_names_init(struct dsu_thread_names *names,
					struct dsu_reading *reading);
struct dsu_error *dsu_thread_names_free(struct dsu_thread_names *names);

const char *dsu_look_up_thread_name(struct dsu_thread_names *names, const struct dsu_event *event);

/* This is for every event that the reader meets, before it asks for a name. */
static inline void dsu_thread_names_feed(struct dsu_thread_names *names,
					 const struct dsu_event *event)
{
	const struct dsu_class_meaning *bound =
		dsu_class_meaning(&names->reading->vocabulary, event);

	if (unlikely(BIT_ULL(bound->role) & DSU_SCHEDULING_ROLES) && !names->lags &&
	    !names->has_none) {
		dsu_model_replay(&names->model, event->ts);
		dsu_scheduling_take(&names->model, event, bound->meaning);
	}
}

/* This gives what events have called @event's thread so far, or NULL. */
static inline const char *dsu_thread_name_at(struct dsu_thread_names *names,
					     const struct dsu_event *event)
{
	if (names->has_none || (!event->thread && !names->reading->vocabulary.has_own_switches))
		return NULL;
	return dsu_look_up_thread_name(names, event);
}

#endif

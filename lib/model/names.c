// SPDX-License-Identifier: MIT
#include "model/names.h"

struct dsu_error *dsu_thread_names_init(struct dsu_thread_names *names, struct dsu_reading *reading)
{
	*names = (struct dsu_thread_names){
		.reading = reading,
		.has_none = !(reading->vocabulary.roles & DSU_SCHEDULING_ROLES),
		.lags = reading->selection.begin > reading->timeline->first_ts,
	};
	return names->has_none || names->lags ? NULL : dsu_model_init(&names->model, reading);
}

struct dsu_error *dsu_thread_names_free(struct dsu_thread_names *names)
{
	struct dsu_error *err = names->failure;

	if (!err && names->second.timeline)
		err = dsu_timeline_failure(names->second.timeline);
	dsu_model_free(&names->model);
	dsu_reading_close(&names->second);
	return err;
}

/* This gives false if the second reading cannot be had. */
static bool catch_up(struct dsu_thread_names *names, int64_t ts)
{
	struct dsu_reading *second = &names->second;

	if (!second->query) {
		names->failure = dsu_reading_open(second, names->reading->query) ?:
					 dsu_model_init(&names->model, second);
		/* An input that has changed meanwhile may have other sources. */
		names->has_none = names->failure || second->timeline->sources.count !=
							    names->reading->timeline->sources.count;
		if (names->has_none)
			return false;
		names->next = dsu_timeline_step(second->timeline);
	}
	for (; names->next && names->next->ts <= ts;
	     names->next = dsu_timeline_step(second->timeline)) {
		const struct dsu_class_meaning *bound =
			dsu_class_meaning(&second->vocabulary, names->next);

		if (unlikely(names->next->ts >= names->model.replay_due))
			dsu_model_replay(&names->model, names->next->ts);
		if (unlikely(BIT_ULL(bound->role) & DSU_SCHEDULING_ROLES))
			dsu_scheduling_take(&names->model, names->next, bound->meaning);
	}
	return true;
}

const char *dsu_look_up_thread_name(struct dsu_thread_names *names, const struct dsu_event *event)
{
	const struct dsu_thread *thread;
	struct dsu_event twin;

	if (names->lags) {
		if (!catch_up(names, event->ts))
			return NULL;
		twin = *event;
		twin.source = names->second.timeline->sources.items[event->source->index];
		event = &twin;
	}
	if (unlikely(event->ts >= names->model.replay_due))
		dsu_model_replay(&names->model, event->ts);
	thread = dsu_thread_of(&names->model, event);
	return thread && thread->named_by == DSU_NAMED_BY_EVENT ? thread->name : NULL;
}

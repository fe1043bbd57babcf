// SPDX-License-Identifier: MIT
#include "model/model.h"

#include "model/accounting.h"

#define LOCK_ROLES DSU_ROLE_RANGE(LOCK_REQUEST, CONDITION_RETURN)
#define FILE_ROLES DSU_ROLE_RANGE(FILE_MAPPED, FILE_BUILD_ID)

struct dsu_error *dsu_model_init(struct dsu_model *model, struct dsu_reading *reading)
{
	struct dsu_timeline *timeline = reading->timeline;

	*model = (struct dsu_model){
		.reading = reading,
		.timeline = timeline,
		.vocabulary = &reading->vocabulary,
		.window_begin = INT64_MIN,
		.window_end = INT64_MAX,
		.unsure_until = INT64_MIN,
		.pause_after = INT64_MAX,
		.last_ts = timeline->first_ts,
		.replay_due = timeline->carried.count ? INT64_MIN : INT64_MAX,
		.sources = calloc(timeline->sources.count + 1, sizeof(*model->sources)),
	};
	if (!model->sources || !dsu_threads_init(&model->threads, timeline) ||
	    !dsu_excluded_init(&model->excluded, timeline))
		return dsu_no_memory();
	for (size_t i = 0; i < timeline->sources.count; i++)
		model->sources[i].unsure_until = INT64_MIN;
	return dsu_flows_init(&model->flows, timeline, model->vocabulary,
			      &reading->query->declared);
}

void dsu_model_free(struct dsu_model *model)
{
	dsu_flows_free(&model->flows);
	dsu_locks_free(&model->locks);
	dsu_objects_free(&model->objects);
	dsu_function_names_free(&model->functions);
	dsu_excluded_free(&model->excluded);
	dsu_threads_free(&model->threads, model->timeline);
	free(model->sources);
}

void dsu_model_subscribe(struct dsu_model *model, struct dsu_sink *sink,
			 const struct dsu_sink_ops *ops)
{
	void (*hooks[DSU_HOOKS])(void);

	*sink = (struct dsu_sink){ .ops = ops, .model = model };
	memcpy(hooks, ops, sizeof(hooks));
	for (size_t hook = 0; hook < DSU_HOOKS; hook++) {
		struct dsu_sink **last = &model->sinks[hook];

		while (*last)
			last = &(*last)->next[hook];
		*last = hooks[hook] ? sink : NULL;
	}
	model->roles |= ops->roles;
	model->needs_times |= ops->needs_times;
	model->needs_locks |= ops->needs_locks;
	model->needs_interrupts |= ops->needs_interrupts;
	model->threads.keeps |= ops->keeps_threads;
}

static void take_stall(struct dsu_model *model, const struct dsu_event *note)
{
	struct dsu_thread *thread = dsu_thread_of(model, note);

	if (!thread)
		return;
	dsu_account(model, thread, note->ts, dsu_note_duration(note));
	dsu_notify(model, stall, thread, note->ts - dsu_note_duration(note), note);
}

static void take_note(struct dsu_model *model, const struct dsu_event *note)
{
	const struct dsu_exclusion *exclusion;

	if (note->class->note == DSU_NOTE_STALL) {
		take_stall(model, note);
	} else if (note->class->note == DSU_NOTE_SIM_LAG) {
		exclusion = dsu_exclude(&model->excluded, note);
		if (exclusion)
			dsu_notify(model, excluded, note->source, exclusion);
	} else {
		dsu_spans_take_note(model, note);
		dsu_scheduling_take_note(model, note);
		if (model->needs_locks && dsu_is_gap(note))
			dsu_locks_take_gap(model, note);
	}
}

static void take_meaning(struct dsu_model *model, const struct dsu_event *event,
			 const struct dsu_class_meaning *bound, bool selected)
{
	uint64_t role = BIT_ULL(bound->role);

	if (bound->role == DSU_ROLE_NOTE)
		take_note(model, event);
	else if (role & DSU_SCHEDULING_ROLES)
		dsu_scheduling_take(model, event, bound->meaning);
	else if (role & LOCK_ROLES && model->needs_locks)
		dsu_locks_take(model, event, bound->meaning, selected);
	else if (role & (DSU_DESCRIBING_ROLES | (model->roles & DSU_DEPTH_ROLES)))
		dsu_objects_take(model, event, bound->meaning);
	else if (role & FILE_ROLES)
		dsu_function_names_take(model, event, bound->meaning);
	if (!model->has_marks && dsu_flows_care(&model->flows, event))
		dsu_flows_feed(model, event, NULL);
	for (struct dsu_sink *sink = role & model->roles ? model->sinks[DSU_HOOK(meaning)] : NULL;
	     sink; sink = sink->next[DSU_HOOK(meaning)]) {
		if (sink->ops->roles & role)
			sink->ops->meaning(sink, event, bound->meaning, selected);
	}
}

static inline void feed(struct dsu_model *model, const struct dsu_event *event, bool selected,
			bool wanted)
{
	const struct dsu_class_meaning *bound = dsu_class_meaning(model->vocabulary, event);

	model->last_ts = event->ts;
	model->is_edge = model->has_marks = false;
	model->is_wanted = wanted;
	model->marks.count = 0;
	if (bound->span >= 0)
		dsu_spans_take_edge(model, event, bound, wanted);
	if (unlikely(bound->role || dsu_flows_care(&model->flows, event)))
		take_meaning(model, event, bound, selected);
}

/* The event's role counts, but not its part in a span or a flow. */
void dsu_model_take_alone(struct dsu_model *model, const struct dsu_event *event, bool selected)
{
	const struct dsu_class_meaning *bound = dsu_class_meaning(model->vocabulary, event);

	model->is_edge = false;
	model->has_marks = true;
	model->marks.count = 0;
	if (bound->meaning)
		take_meaning(model, event, bound, selected);
}

static void replay(struct dsu_model *model, const struct dsu_carried *carried, int64_t ts)
{
	struct dsu_event event = carried->event;

	if (carried->kind != DSU_CARRIED_NAME &&
	    !(model->follows_merge && model->timeline->window.has_begin))
		return;
	model->last_ts = event.ts = ts;
	model->sources[event.source->index].precedes_window |= ts < model->window_begin;
	model->is_wanted = ts < model->window_begin &&
			   dsu_selection_wants(&model->reading->selection, &event);
	if (carried->kind == DSU_CARRIED_EVENT)
		feed(model, &event, false, model->is_wanted);
	else
		dsu_model_take_alone(model, &event, false);
}

static void replay_until(struct dsu_model *model, int64_t ts, int64_t latest)
{
	__auto_type all = &model->timeline->carried;
	int64_t last_ts = model->last_ts;

	for (; model->replayed < all->count; model->replayed++) {
		const struct dsu_carried *carried = all->items[model->replayed];

		model->replay_due = carried->event.ts;
		if (carried->event.ts > ts)
			break;
		replay(model, carried, MIN(carried->event.ts, latest));
	}
	if (model->replayed == all->count)
		model->replay_due = INT64_MAX;
	model->last_ts = last_ts;
}

void dsu_model_replay(struct dsu_model *model, int64_t ts)
{
	replay_until(model, ts, ts);
}

void dsu_model_replay_rest(struct dsu_model *model)
{
	replay_until(model, model->reading->selection.end, model->last_ts);
}

/* The merge's input went on after its window. */
static bool was_cut_short(const struct dsu_model *model)
{
	return model->follows_merge && model->timeline->window.has_end &&
	       model->window_end < INT64_MAX;
}

/* This gives the first event in the window, or NULL. */
static const struct dsu_event *read_up_to_window(struct dsu_model *model)
{
	struct dsu_reading *reading = model->reading;
	const struct dsu_event *event;
	struct dsu_thread *thread;

	while ((event = dsu_timeline_step(model->timeline)) && event->ts < model->window_begin) {
		model->sources[event->source->index].precedes_window = true;
		if (unlikely(event->ts >= model->replay_due))
			dsu_model_replay(model, event->ts);
		dsu_tally_count(&reading->tally, &reading->selection, event);
		feed(model, event, false, dsu_selection_wants(&reading->selection, event));
	}
	if (!event && !was_cut_short(model))
		return NULL;
	dsu_model_replay(model, MAX(model->window_begin, DSU_TS_MIN) - 1);
	model->accounts = model->needs_times;
	TAILQ_FOREACH(thread, &model->threads.known, known) {
		thread->accounted_until = model->window_begin;
		thread->excluded_accounted = dsu_excluded_so_far(&model->excluded, thread->source);
	}
	dsu_notify(model, window);
	return event;
}

/* A gap that has begun by @until comes as a note at that time, which is never selected. */
static void take_late_gaps(struct dsu_model *model, int64_t until, const struct dsu_event *first)
{
	struct dsu_reading *reading = model->reading;
	struct dsu_late_gaps late = dsu_gaps_beyond(reading, until, first);

	for (const struct dsu_event *note; (note = dsu_next_late_gap(&late));) {
		dsu_tally_note(&reading->tally, &reading->selection, note);
		feed(model, note, false, false);
		dsu_notify(model, event, note, false);
	}
}

struct dsu_error *dsu_model_read_until(struct dsu_model *model, int64_t until)
{
	struct dsu_reading *reading = model->reading;
	const struct dsu_event *event = read_up_to_window(model);

	while (event && event->ts <= until) {
		int64_t last;

		dsu_model_replay(model, event->ts);
		last = MIN(until, model->replay_due - 1);
		for (; event && event->ts <= last; event = dsu_timeline_step(model->timeline)) {
			bool selected =
				dsu_tally_count(&reading->tally, &reading->selection, event);

			if (unlikely(event->ts > model->pause_after)) {
				model->pause_after = INT64_MAX;
				dsu_notify(model, pause);
			}
			feed(model, event, selected, selected);
			dsu_notify(model, event, event, selected);
		}
	}
	model->is_cut_short = event || was_cut_short(model);
	if (model->is_cut_short)
		model->last_ts = until;
	dsu_model_replay_rest(model);
	if (event)
		take_late_gaps(model, until, event);
	model->marks.count = 0;
	dsu_spans_finish(model, model->last_ts, !model->is_cut_short);
	dsu_flows_finish(model);
	if (model->needs_locks)
		dsu_locks_finish(model);
	dsu_notify(model, finish);
	return dsu_timeline_failure(model->timeline);
}

struct dsu_error *dsu_model_read_window(struct dsu_model *model)
{
	struct dsu_selection *selection = &model->reading->selection;
	__auto_type merged = &model->timeline->window;
	int64_t begin = merged->has_begin ? MAX(selection->begin, merged->begin) : selection->begin;
	int64_t end = merged->has_end ? MIN(selection->end, merged->end) : selection->end;

	model->follows_merge = begin <= end;
	if (model->follows_merge) {
		selection->begin = begin;
		selection->end = end;
	}
	model->window_begin = selection->begin;
	model->window_end = selection->end;
	return dsu_model_read_until(model, model->window_end);
}

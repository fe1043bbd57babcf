// SPDX-License-Identifier: MIT
#include "analysis/thread_times.h"

static struct dsu_thread_times *times_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_thread_times, sink);
}

static struct dsu_scheduled_source *scope_of(struct dsu_thread_times *times,
					     const struct dsu_source *source)
{
	return &times->sources[times->sink.model->threads.sources[source->index].scope];
}

/* This gives NULL if memory is short. */
static struct dsu_thread_time *time_of(struct dsu_thread_times *times,
				       const struct dsu_thread *thread)
{
	while (times->threads.count <= thread->index) {
		if (!dsu_vector_push(&times->threads, (struct dsu_thread_time){ 0 })) {
			times->sink.model->timeline->out_of_memory = true;
			return NULL;
		}
	}
	return &times->threads.items[thread->index];
}

static bool is_selected(const struct dsu_thread_times *times, const struct dsu_source *source)
{
	return times->sink.model->reading->selection.sources[source->index];
}

static void note_place(struct dsu_thread_time *time, const struct dsu_source *source)
{
	time->source = time->source ?: source;
	if (!time->other_source || time->other_source == time->source)
		time->other_source = source;
}

static void add_ready(struct dsu_thread_time *time, int64_t ns)
{
	dsu_add_ns(&time->ready, ns);
	time->ready_max = MAX(time->ready_max, ns);
	time->knows_ready = true;
}

/* A thread's turn can end only where it runs, but a wait anywhere. */
static bool may_have_ended_unseen(struct dsu_thread_times *times,
				  const struct dsu_thread_time *time,
				  const struct dsu_source *source)
{
	if (time->phase != DSU_PHASE_RUNNING)
		return time->since <= scope_of(times, source)->unsure_until;
	while (source && time->since > times->sources[source->index].lost_until)
		source = source->parent;
	return source;
}

/*
 * A wait counts for the source where it ends. If a scheduler reports each thread that becomes ready,
 * then one that comes back without such a report has been ready all along.
 */
static void enter_phase(struct dsu_thread_times *times, struct dsu_thread_time *time,
			enum dsu_thread_phase next, const struct dsu_source *place, int64_t ts)
{
	const struct dsu_source *source = time->phase == DSU_PHASE_RUNNING ? time->place : place;
	const struct dsu_scheduled_source *scope = scope_of(times, source);
	int64_t ns = dsu_time_in_window(times->sink.model, time->since, ts);
	bool is_open = next == DSU_PHASE_UNSEEN;
	bool is_explained = next == DSU_PHASE_READY ||
			    (scope->reports_since && scope->reports_since <= time->since);

	time->out_end = 0;
	if (time->phase == DSU_PHASE_UNSEEN || !is_selected(times, source) ||
	    (time->phase == DSU_PHASE_NEW && next == DSU_PHASE_READY) ||
	    (is_open && time->phase != DSU_PHASE_RUNNING && !scope->has_switched)) {
		ns = 0;
	} else if (may_have_ended_unseen(times, time, source) ||
		   (time->phase == DSU_PHASE_OUT && is_open)) {
		/* Events are missing, or only later ones would say whether it has been ready. */
		dsu_add_ns(&time->unknown, ns);
	} else if (time->phase == DSU_PHASE_RUNNING) {
		/* A thread that is switched in while it runs has had a switch that went unseen. */
		dsu_add_ns(next == DSU_PHASE_RUNNING ? &time->unknown : &time->running, ns);
	} else if (time->phase == DSU_PHASE_READY || time->phase == DSU_PHASE_NEW) {
		add_ready(time, next == DSU_PHASE_RUNNING || is_open ? ns : 0);
	} else if (time->phase == DSU_PHASE_ASLEEP ? next == DSU_PHASE_READY : is_explained) {
		add_ready(time, next == DSU_PHASE_RUNNING ? ns : 0);
	} else if (next == DSU_PHASE_RUNNING) {
		dsu_add_ns(&time->unknown, ns);
		time->out_begin = time->since;
		time->out_end = ts;
	}
	if (ns && time->phase != DSU_PHASE_ASLEEP && time->phase != DSU_PHASE_OUT)
		note_place(time, source);
	time->phase = next;
	time->since = ts;
	time->place = place;
}

/* No switch has come between the source's first event and @event. */
static void take_first_turn(struct dsu_thread_times *times, struct dsu_thread_time *time,
			    const struct dsu_event *event)
{
	if (time->phase == DSU_PHASE_UNSEEN)
		enter_phase(times, time, DSU_PHASE_RUNNING, event->source,
			    times->sources[event->source->index].first_ts ?: event->ts);
}

static void switch_out(struct dsu_thread_times *times, const struct dsu_switch *change)
{
	const struct dsu_source *source = change->event->source;
	struct dsu_thread_time *time = time_of(times, change->prev);
	enum dsu_thread_state state = change->prev->state;

	if (!time)
		return;
	if (change->is_first)
		take_first_turn(times, time, change->event);
	time->knows_ready |= state != DSU_SWITCHED_OUT;
	enter_phase(times, time,
		    state == DSU_RUNNABLE ? DSU_PHASE_READY :
		    state == DSU_ASLEEP	  ? DSU_PHASE_ASLEEP :
					    DSU_PHASE_OUT,
		    source, change->event->ts);
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct dsu_thread_times *times = times_of(sink);
	const struct dsu_event *event = change->event;
	const struct dsu_thread *expected =
		sink->model->threads.sources[event->source->index].running;
	struct dsu_thread_time *time = expected ? time_of(times, expected) : NULL;

	scope_of(times, event->source)->has_switched = true;
	/* Another than the one that was switched in here is leaving, so a switch has gone unseen. */
	if (time && expected != change->prev && time->phase == DSU_PHASE_RUNNING &&
	    time->place == event->source) {
		enter_phase(times, time, DSU_PHASE_RUNNING, event->source, event->ts);
		time->phase = DSU_PHASE_UNSEEN;
	}
	if (change->prev)
		switch_out(times, change);
	time = change->next ? time_of(times, change->next) : NULL;
	if (!time)
		return;
	enter_phase(times, time, DSU_PHASE_RUNNING, event->source, event->ts);
	if (event->ts >= sink->model->window_begin && is_selected(times, event->source)) {
		time->switches++;
		note_place(time, event->source);
	}
}

static void take_ready(struct dsu_thread_times *times, const struct dsu_event *event,
		       const struct dsu_meaning *meaning)
{
	struct dsu_model *model = times->sink.model;
	struct dsu_scheduled_source *scope = scope_of(times, event->source);
	uint32_t id = dsu_slot_number(meaning, event, DSU_SLOT_THREAD);
	const struct dsu_thread *thread = id || dsu_source_is_on_card(event->source) ?
						  dsu_thread_by_id(model, event, id, false) :
						  NULL;
	struct dsu_thread_time *time = thread ? time_of(times, thread) : NULL;

	scope->reports_since = scope->reports_since ?: event->ts;
	if (time && thread->state == DSU_RUNNABLE && time->phase != DSU_PHASE_READY)
		enter_phase(times, time, DSU_PHASE_READY, time->place ?: event->source, event->ts);
}

static void take_fork(struct dsu_thread_times *times, const struct dsu_event *event,
		      const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_known_thread(
		times->sink.model, event->source, dsu_slot_number(meaning, event, DSU_SLOT_THREAD));
	struct dsu_thread_time *time = thread && event->source->domain == DSU_DOMAIN_KERNEL ?
					       time_of(times, thread) :
					       NULL;

	if (time && time->phase == DSU_PHASE_UNSEEN)
		enter_phase(times, time, DSU_PHASE_NEW, event->source, event->ts);
}

/* The thread that a core has run last stays switched in while the core sleeps. */
static void take_sleep(struct dsu_thread_times *times, const struct dsu_event *event, bool begins)
{
	const struct dsu_thread *thread = dsu_thread_of(times->sink.model, event);
	struct dsu_thread_time *time = thread ? time_of(times, thread) : NULL;

	if (!time)
		return;
	if (!begins)
		time->phase = DSU_PHASE_UNSEEN;
	else if (!times->sink.model->sources[event->source->index].has_switched)
		take_first_turn(times, time, event);
	enter_phase(times, time, begins ? DSU_PHASE_ASLEEP : DSU_PHASE_RUNNING, event->source,
		    event->ts);
}

/* Without reports of readiness, a thread is ready from the signal that ends its wait. */
static void take_signal(struct dsu_thread_times *times, const struct dsu_event *event,
			const struct dsu_meaning *meaning)
{
	struct dsu_model *model = times->sink.model;
	struct dsu_key key = { (uintptr_t)scope_of(times, event->source),
			       dsu_slot_number(meaning, event, DSU_SLOT_OBJECT) };
	int64_t *woken = dsu_table_get(&times->wakes, key);
	const struct dsu_thread *thread;
	struct dsu_thread_time *time;

	if (meaning->role == DSU_ROLE_WAKE) {
		woken = woken ?: malloc(sizeof(*woken));
		if (woken && dsu_table_put(&times->wakes, key, woken)) {
			*woken = event->ts;
			return;
		}
		free(woken);
		model->timeline->out_of_memory = true;
		return;
	}
	thread = dsu_thread_of(model, event);
	time = thread ? time_of(times, thread) : NULL;
	if (!time || !woken || *woken < time->out_begin || *woken > time->out_end)
		return;
	time->unknown -= dsu_time_in_window(model, time->out_begin, time->out_end);
	add_ready(time, dsu_time_in_window(model, *woken, time->out_end));
	time->out_end = 0;
}

static void take_note(struct dsu_thread_times *times, const struct dsu_event *note)
{
	struct dsu_scheduled_source *source = &times->sources[note->source->index];
	struct dsu_scheduled_source *scope = scope_of(times, note->source);

	if (note->class->note == DSU_NOTE_SWITCH)
		scope->reports_since = 0;
	/* A loss of a program's events hides no switch. */
	if (!dsu_is_gap(note) || note->source->domain == DSU_DOMAIN_USER ||
	    note->source->kind == DSU_SOURCE_PROCESS)
		return;
	source->lost_until = MAX(source->lost_until, dsu_gap_end(note));
	scope->unsure_until = MAX(scope->unsure_until, dsu_gap_end(note));
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_thread_times *times = times_of(sink);

	(void)selected;
	if (!meaning)
		take_note(times, event);
	else if (meaning->role == DSU_ROLE_READY)
		take_ready(times, event, meaning);
	else if (meaning->role == DSU_ROLE_THREAD_START)
		take_fork(times, event, meaning);
	else if (meaning->role == DSU_ROLE_WAKE || meaning->role == DSU_ROLE_WOKEN)
		take_signal(times, event, meaning);
	else
		take_sleep(times, event, meaning->role == DSU_ROLE_CORE_SLEEP);
}

static void on_window(struct dsu_sink *sink)
{
	for (size_t i = 0; i < sink->model->timeline->sources.count; i++) {
		if (sink->model->sources[i].precedes_window)
			times_of(sink)->sources[i].first_ts = sink->model->window_begin;
	}
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_thread_times *times = times_of(sink);
	struct dsu_scheduled_source *source = &times->sources[event->source->index];

	(void)selected;
	source->first_ts = source->first_ts ?: event->ts;
	if (event->source->domain != DSU_DOMAIN_USER && event->source->kind != DSU_SOURCE_PROCESS)
		scope_of(times, event->source)->last_ts = event->ts;
}

static void on_thread_end(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct dsu_thread_time *time = time_of(times_of(sink), thread);

	if (time && time->phase)
		enter_phase(times_of(sink), time, DSU_PHASE_UNSEEN, time->place,
			    MAX(thread->exited, time->since));
}

/* Nothing is known of a scheduler beyond the last event of its cluster or its kernel. */
static void on_finish(struct dsu_sink *sink)
{
	struct dsu_thread_times *times = times_of(sink);
	const struct dsu_model *model = sink->model;

	dsu_vector_for_each(time, &times->threads) {
		int64_t end = time->phase ? scope_of(times, time->place)->last_ts : 0;

		if (time->phase && model->is_cut_short &&
		    dsu_source_outlasts(time->place, model->last_ts))
			end = model->last_ts;
		if (time->phase)
			enter_phase(times, time, DSU_PHASE_UNSEEN, time->place,
				    MAX(end, time->since));
	}
}

struct dsu_error *dsu_thread_times_init(struct dsu_thread_times *times, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.window = on_window,
		.context_switch = on_switch,
		.meaning = on_meaning,
		.event = on_event,
		.thread_end = on_thread_end,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_BIT(THREAD_START) |
			 DSU_ROLE_RANGE(READY, CORE_RESUME),
		.keeps_threads = true,
	};
	size_t sources = model->timeline->sources.count;

	*times = (struct dsu_thread_times){ .sources =
						    calloc(sources + 1, sizeof(*times->sources)) };
	if (!times->sources)
		return dsu_no_memory();
	for (size_t i = 0; i < sources; i++)
		times->sources[i].unsure_until = times->sources[i].lost_until = INT64_MIN;
	dsu_model_subscribe(model, &times->sink, &ops);
	return NULL;
}

void dsu_thread_times_free(struct dsu_thread_times *times)
{
	dsu_table_free(&times->wakes, true);
	free(times->threads.items);
	free(times->sources);
}

// SPDX-License-Identifier: MIT
#include "analysis/thread_times.h"

static struct dsu_thread_times *times_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_thread_times, sink);
}

static struct dsu_scheduled_source *scope_of(const struct dsu_thread_times *times,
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

/* A wait that crosses the window's begin is left out, as a span that does so is. */
static void add_latency(struct dsu_thread_times *times, struct dsu_thread_time *time,
			const struct dsu_source *source, int64_t begin, int64_t end)
{
	struct dsu_model *model = times->sink.model;
	int64_t ns = end - begin - dsu_excluded_between(&model->excluded, source, begin, end);

	if (begin < model->window_begin)
		return;
	if (!time->latencies.count || ns > time->latencies.max)
		time->slowest_wake = begin;
	model->timeline->out_of_memory |= !dsu_histogram_add(&time->latencies, ns);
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

static void tell(struct dsu_thread_times *times, const struct dsu_thread_time *time,
		 enum dsu_spell spell, const struct dsu_source *source, int64_t begin, int64_t end)
{
	if (times->on_spell && dsu_time_in_window(times->sink.model, begin, end))
		times->on_spell(times, time - times->threads.items, spell, source, begin, end);
}

/*
 * A wait counts for the source where it ends. If a scheduler reports each thread that becomes ready,
 * then one that comes back without such a report has been ready all along.
 */
static void enter_phase(struct dsu_thread_times *times, struct dsu_thread_time *time,
			enum dsu_thread_phase next, const struct dsu_source *place, int64_t ts)
{
	const struct dsu_source *source = time->phase == DSU_PHASE_RUNNING ? time->place : place;
	struct dsu_scheduled_source *scope = scope_of(times, source);
	int64_t ns = dsu_time_in_window(times->sink.model, time->since, ts);
	bool is_open = next == DSU_PHASE_UNSEEN;
	bool is_explained = next == DSU_PHASE_READY ||
			    (scope->reports_since && scope->reports_since <= time->since);
	enum dsu_spell spell = DSU_SPELL_ASLEEP;

	if (time->out_end)
		tell(times, time, DSU_SPELL_UNKNOWN, time->place, time->out_begin, time->out_end);
	time->out_end = 0;
	if (time->phase == DSU_PHASE_UNSEEN || !is_selected(times, source) ||
	    (time->phase == DSU_PHASE_NEW && next == DSU_PHASE_READY) ||
	    (time->phase != DSU_PHASE_RUNNING && !scope->has_switched)) {
		ns = 0;
	} else if (may_have_ended_unseen(times, time, source) ||
		   (time->phase == DSU_PHASE_OUT && is_open)) {
		/* Events are missing, or only later ones would say whether it has been ready. */
		dsu_add_ns(&time->unknown, ns);
		dsu_add_ns(&scope->blind, time->phase == DSU_PHASE_RUNNING ? ns : 0);
		spell = DSU_SPELL_UNKNOWN;
	} else if (time->phase == DSU_PHASE_RUNNING) {
		/* A thread that is switched in while it runs has had a switch that went unseen. */
		dsu_add_ns(next == DSU_PHASE_RUNNING ? &time->unknown : &time->running, ns);
		dsu_add_ns(&scope->blind, next == DSU_PHASE_RUNNING ? ns : 0);
		spell = next == DSU_PHASE_RUNNING ? DSU_SPELL_UNKNOWN : DSU_SPELL_RUNNING;
	} else if (time->phase == DSU_PHASE_READY || time->phase == DSU_PHASE_NEW) {
		add_ready(time, next != DSU_PHASE_READY ? ns : 0);
		spell = next != DSU_PHASE_READY ? DSU_SPELL_READY : DSU_SPELL_ASLEEP;
		if (time->is_woken && next == DSU_PHASE_RUNNING)
			add_latency(times, time, source, time->since, ts);
	} else if (time->phase == DSU_PHASE_ASLEEP ? next == DSU_PHASE_READY : is_explained) {
		add_ready(time, next != DSU_PHASE_READY ? ns : 0);
		spell = next != DSU_PHASE_READY ? DSU_SPELL_READY : DSU_SPELL_ASLEEP;
	} else if (next == DSU_PHASE_RUNNING) {
		dsu_add_ns(&time->unknown, ns);
		time->out_begin = time->since;
		time->out_end = ts;
	}
	if (ns && !time->out_end)
		tell(times, time, spell, source, time->since, ts);
	if (ns && time->phase != DSU_PHASE_ASLEEP && time->phase != DSU_PHASE_OUT)
		note_place(time, source);
	time->is_woken = false;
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
	time->knows_ready |= state != DSU_SWITCHED_OUT && !dsu_source_is_on_card(source);
	enter_phase(times, time,
		    state == DSU_RUNNABLE ? DSU_PHASE_READY :
		    state == DSU_ASLEEP	  ? DSU_PHASE_ASLEEP :
					    DSU_PHASE_OUT,
		    source, change->event->ts);
}

static void note_priority(struct dsu_thread_time *time, const struct dsu_thread *thread)
{
	if (!thread->has_priority)
		return;
	if (thread->priority != thread->base_priority &&
	    (!time->has_inherited ||
	     dsu_thread_urgency(thread) > dsu_urgency(thread, time->top_priority))) {
		time->top_priority = thread->priority;
		time->has_inherited = true;
	}
	time->priority = thread->base_priority;
	time->has_priority = true;
}

/* This is called with the priority that ends, so one that ends before the window counts for nothing. */
static void on_priority(struct dsu_sink *sink, struct dsu_thread *thread,
			const struct dsu_event *event)
{
	struct dsu_thread_time *time = time_of(times_of(sink), thread);

	if (time && event->ts >= sink->model->window_begin)
		note_priority(time, thread);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_thread_time *time;

	(void)end;
	if (likely(!(span->traits & DSU_SPAN_INTERRUPT)) || span->thread->open_interrupts > 1 ||
	    span->end < sink->model->window_begin || span->outcome > DSU_SPAN_CUT ||
	    !is_selected(times_of(sink), span->begin.source))
		return;
	time = time_of(times_of(sink), span->thread);
	if (time && (span->outcome == DSU_SPAN_COMPLETE || dsu_span_is_clipped(span) || end))
		dsu_add_ns(&time->interrupted,
			   span->end - span->start - span->spent[DSU_SPENT_SWITCHED_OUT]);
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct dsu_thread_times *times = times_of(sink);
	const struct dsu_event *event = change->event;
	const struct dsu_thread *expected =
		sink->model->threads.sources[event->source->index].running;
	struct dsu_thread_time *time = expected ? time_of(times, expected) : NULL;

	scope_of(times, event->source)->has_switched = true;
	scope_of(times, event->source)->cores += change->is_first &&
						 is_selected(times, event->source);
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
	if (!time || thread->state != DSU_RUNNABLE)
		return;
	/* Firmware says this only of a thread that waits, so that one had not been preempted after all. */
	if (time->phase == DSU_PHASE_READY &&
	    (time->is_woken || !dsu_source_is_on_card(event->source)))
		return;
	enter_phase(times, time, DSU_PHASE_READY, time->place ?: event->source, event->ts);
	/* Threads that are made before their scheduler starts would all seem to have waited long. */
	time->is_woken = dsu_slot_number(meaning, event, DSU_SLOT_REASON) != DSU_READY_CREATED;
}

/* A thread that does not run has been suspended. */
static void take_wait(struct dsu_thread_times *times, const struct dsu_event *event,
		      const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_known_thread(
		times->sink.model, event->source, dsu_slot_number(meaning, event, DSU_SLOT_THREAD));
	struct dsu_thread_time *time = thread ? time_of(times, thread) : NULL;

	if (time && thread->state == DSU_ASLEEP && time->phase && time->phase != DSU_PHASE_ASLEEP)
		enter_phase(times, time, DSU_PHASE_ASLEEP, time->place, event->ts);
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
	if (!begins && time->phase == DSU_PHASE_ASLEEP && thread->life == DSU_ALIVE &&
	    is_selected(times, event->source) && !may_have_ended_unseen(times, time, event->source))
		tell(times, time, DSU_SPELL_ASLEEP, event->source, time->since, event->ts);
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
	add_latency(times, time, event->source, *woken, time->out_end);
	tell(times, time, DSU_SPELL_ASLEEP, time->place, time->out_begin, *woken);
	tell(times, time, DSU_SPELL_READY, time->place, *woken, time->out_end);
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
	else if (meaning->role == DSU_ROLE_WAIT)
		take_wait(times, event, meaning);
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
		if (!sink->model->sources[i].precedes_window)
			continue;
		times_of(sink)->sources[i].first_ts = sink->model->window_begin;
		scope_of(times_of(sink), sink->model->timeline->sources.items[i])->seen_since =
			sink->model->window_begin;
	}
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_thread_times *times = times_of(sink);
	struct dsu_scheduled_source *source = &times->sources[event->source->index];

	(void)selected;
	source->first_ts = source->first_ts ?: event->ts;
	if (event->source->domain == DSU_DOMAIN_USER || event->source->kind == DSU_SOURCE_PROCESS)
		return;
	source = scope_of(times, event->source);
	source->last_ts = event->ts;
	if (unlikely(!source->seen_since) && !event->class->note)
		source->seen_since = event->ts;
}

static void on_thread_end(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct dsu_thread_time *time = time_of(times_of(sink), thread);

	if (time && time->phase)
		enter_phase(times_of(sink), time, DSU_PHASE_UNSEEN, time->place,
			    MAX(thread->exited, time->since));
}

/* Nothing is known of a scheduler beyond the last event of its cluster or its kernel. */
static int64_t seen_until(const struct dsu_thread_times *times, const struct dsu_source *source)
{
	const struct dsu_model *model = times->sink.model;

	if (model->is_cut_short && dsu_source_outlasts(source, model->last_ts))
		return model->last_ts;
	return scope_of(times, source)->last_ts;
}

int64_t dsu_scheduled_time(const struct dsu_thread_times *times, const struct dsu_source *source)
{
	const struct dsu_scheduled_source *scope = scope_of(times, source);
	int64_t ns =
		dsu_time_in_window(times->sink.model, scope->seen_since, seen_until(times, source));

	return scope->seen_since ? MAX(ns - scope->blind / MAX(scope->cores, 1), 0) : 0;
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_thread_times *times = times_of(sink);

	dsu_vector_for_each(thread, &sink->model->threads.kept) {
		struct dsu_thread_time *time = time_of(times, *thread);

		if (time)
			note_priority(time, *thread);
		if (time && time->phase)
			enter_phase(times, time, DSU_PHASE_UNSEEN, time->place,
				    MAX(seen_until(times, time->place), time->since));
	}
}

struct dsu_error *dsu_thread_times_init(struct dsu_thread_times *times, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.window = on_window,
		.priority = on_priority,
		.context_switch = on_switch,
		.span_end = on_span_end,
		.meaning = on_meaning,
		.event = on_event,
		.thread_end = on_thread_end,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_BIT(THREAD_START) | DSU_ROLE_BIT(WAIT) |
			 DSU_ROLE_RANGE(READY, CORE_RESUME),
		.needs_times = true,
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
	dsu_vector_for_each(time, &times->threads)
		dsu_histogram_free(&time->latencies);
	dsu_table_free(&times->wakes, true);
	free(times->threads.items);
	free(times->sources);
}

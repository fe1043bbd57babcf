// SPDX-License-Identifier: MIT
#include "analysis/history.h"

/* A push may return well after its answer has been popped. */
#define READ_BEYOND_NS NSEC_PER_SEC
/* The card's part of a request may seem to lie outside it by the clock's error, up to this. */
#define MARGIN_MAX_NS (10 * NSEC_PER_MSEC)

static const struct dsu_entry no_entry = { .ts = INT64_MIN, .span = -1, .outer_span = -1 };

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, sink);
}

bool dsu_history_watches(const struct dsu_request_history *history, int64_t begin, int64_t end)
{
	const struct dsu_interval *window =
		dsu_last_before(&history->windows, MIN(end, INT64_MAX - 1) + 1);

	return window && window->end >= begin;
}

static bool has_room(struct dsu_request_history *history)
{
	history->model.timeline->abandoned |= ++history->size > DSU_HISTORY_MAX;
	return history->size <= DSU_HISTORY_MAX;
}

struct dsu_thread_history *dsu_history_of_thread(struct dsu_request_history *history,
						 const struct dsu_thread *thread)
{
	while (history->threads.count <= thread->index) {
		if (!dsu_vector_push(&history->threads,
				     (struct dsu_thread_history){ .now = no_entry,
								  .previous_edge = INT64_MIN,
								  .last_edge = INT64_MIN })) {
			history->model.timeline->out_of_memory = true;
			return NULL;
		}
	}
	return &history->threads.items[thread->index];
}

/* The kernel's spans are part of whatever called it, and an interrupt's are chance. */
static void find_spans(struct dsu_entry *entry, const struct dsu_thread *thread)
{
	int32_t syscall = -1;

	entry->span = entry->outer_span = -1;
	for (size_t i = thread->open; i-- && entry->outer_span < 0;) {
		const struct dsu_span *span = &thread->stack.items[i];

		if (!(span->traits & DSU_SPAN_IN_KERNEL))
			*(entry->span < 0 ? &entry->span : &entry->outer_span) =
				(int32_t)span->name;
		else if (!(span->traits & DSU_SPAN_INTERRUPT))
			syscall = (int32_t)span->name;
	}
	if (entry->span < 0)
		entry->span = syscall;
}

bool dsu_history_keeps(struct dsu_request_history *history, int64_t begin, int64_t ts)
{
	return dsu_history_watches(history, begin, ts) && has_room(history);
}

/* The present entry is over. It is kept if it has reached into a request. */
static void append_entry(struct dsu_request_history *history, struct dsu_thread_history *own,
			 int64_t ts)
{
	if (!dsu_history_keeps(history, own->now.ts, ts))
		return;
	history->model.timeline->out_of_memory |=
		!dsu_vector_push(&own->entries, own->now) ||
		(own->now.at_edge && !dsu_vector_push(&own->edge_times, own->now.ts));
	own->last_end = ts;
}

void dsu_history_write(struct dsu_request_history *history, const struct dsu_thread *thread,
		       struct dsu_entry entry)
{
	struct dsu_thread_history *own = dsu_history_of_thread(history, thread);

	if (!own)
		return;
	entry.ts = MAX(entry.ts, own->now.ts);
	own->first_ts = own->first_ts ?: entry.ts;
	find_spans(&entry, thread);
	if (dsu_traits_of(history, entry.span) & DSU_SPAN_WAITS)
		dsu_entry_take_wait(&entry, &own->wait);
	if (entry.at_edge) {
		own->edges++;
		own->previous_edge = own->last_edge;
		own->last_edge = entry.ts;
	}
	if (entry.state == DSU_RUNNING && thread->open_interrupts)
		entry.state = DSU_INTERRUPTED;
	append_entry(history, own, entry.ts);
	own->now = entry;
}

void dsu_history_arrive(struct dsu_request_history *history, const struct dsu_arrival *arrival)
{
	/* A push may wait for room in a window, and its message be popped long after. */
	bool is_watched = dsu_history_watches(history, arrival->ts, arrival->ts) ||
			  (arrival->is_message &&
			   dsu_history_watches(history, arrival->send_began, arrival->send_ended));

	if (arrival->from && arrival->to && is_watched && has_room(history))
		history->model.timeline->out_of_memory |=
			!dsu_vector_push(&history->arrivals, *arrival);
}

static void on_task_waited(struct dsu_firings *firings, const struct dsu_run *run,
			   const struct dsu_awaited *last, int64_t since,
			   const struct dsu_event *event)
{
	int64_t ready = last ? last->ready : INT64_MIN;

	dsu_history_arrive(container_of(firings, struct dsu_request_history, firings),
			   &(struct dsu_arrival){
				   .send_began = ready,
				   .send_ended = ready,
				   .wait_began = since,
				   .ts = event->ts,
				   .from = last ? last->firing.thread : run->firing.thread,
				   .to = run->firing.thread,
				   .place = event->source,
				   .task = dsu_span_name(firings->model, run->firing.task),
			   });
}

static void on_edge(struct dsu_sink *sink, struct dsu_thread *thread, const struct dsu_event *event,
		    unsigned int traits)
{
	bool is_interrupt = traits & DSU_SPAN_IN_KERNEL && traits & DSU_SPAN_INTERRUPT;

	/* The kernel's interrupts come as states, but an idle CPU has none. */
	if (is_interrupt && thread->id)
		return;
	dsu_history_write(
		history_of(sink), thread,
		(struct dsu_entry){
			.ts = event->ts,
			.source = event->source,
			.state = is_interrupt && thread->open_interrupts ? DSU_INTERRUPTED :
									   thread->state,
			.at_edge = !(traits & (DSU_SPAN_IN_KERNEL | DSU_SPAN_INTERRUPT)) &&
				   !thread->open_interrupts });
}

static void on_stall(struct dsu_sink *sink, struct dsu_thread *thread, int64_t since,
		     const struct dsu_event *note)
{
	dsu_history_write(
		history_of(sink), thread,
		(struct dsu_entry){ .ts = since, .source = note->source, .state = DSU_STALLED });
	dsu_history_write(history_of(sink), thread,
			  (struct dsu_entry){
				  .ts = note->ts, .source = note->source, .state = thread->state });
}

static void on_lock_wait(struct dsu_sink *sink, const struct dsu_lock_wait *wait)
{
	struct dsu_thread_history *own = dsu_history_of_thread(history_of(sink), wait->thread);

	for (size_t i = own ? own->entries.count : 0;
	     i-- && own->entries.items[i].ts >= wait->begin;) {
		struct dsu_entry *entry = &own->entries.items[i];

		if (entry->state == DSU_RUNNABLE)
			continue;
		entry->is_locked_out = true;
		entry->rival = wait->lock->releaser;
		entry->rival_span = wait->lock->releaser_span;
	}
}

static void keep_interval(struct dsu_request_history *history, dsu_intervals *list,
			  struct dsu_interval interval)
{
	if (dsu_history_keeps(history, interval.begin, interval.end))
		history->model.timeline->out_of_memory |= !dsu_vector_push(list, interval);
}

static void on_excluded(struct dsu_sink *sink, const struct dsu_source *source,
			const struct dsu_exclusion *jump)
{
	keep_interval(history_of(sink), &history_of(sink)->jumps[dsu_source_card(source)->index],
		      (struct dsu_interval){ jump->begin, jump->end });
}

/* A key stands for one thread only at one time, so each is looked up at its own. */
static void find_moments(struct dsu_request_history *history, int64_t ts)
{
	for (size_t i = history->moments_found;
	     i < history->moments.count && history->moments.items[i].moment.ts <= ts; i++) {
		struct dsu_found_moment *found = &history->moments.items[i];

		if (found->moment.ts == ts || !found->thread)
			found->thread =
				dsu_table_get(&history->model.threads.by_key, found->moment.thread);
		history->moments_found += found->moment.ts < ts;
	}
}

static void on_pop(struct dsu_sink *sink, const struct dsu_event *event,
		   const struct dsu_meaning *meaning, bool selected)
{
	const struct dsu_thread *thread = dsu_thread_of(sink->model, event);
	struct dsu_thread_history *own = thread ? dsu_history_of_thread(history_of(sink), thread) :
						  NULL;

	(void)selected;
	if (own && meaning->detail == DSU_PARTY_PROGRAM &&
	    dsu_slot_number(meaning, event, DSU_SLOT_RESULT))
		dsu_mark_timed_out(own, own->previous_edge);
}

/* Any event of a program's shows that its thread does not wait. */
static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_request_history *history = history_of(sink);
	const struct dsu_thread *thread;

	(void)selected;
	if (event->class->note && dsu_is_gap(event)) {
		keep_interval(history, &history->gaps,
			      (struct dsu_interval){ dsu_gap_end(event) - dsu_note_duration(event),
						     dsu_gap_end(event) });
	} else if (!event->class->note && !sink->model->is_edge && event->thread &&
		   event->source->domain == DSU_DOMAIN_USER) {
		thread = dsu_thread_of(sink->model, event);
		if (thread)
			dsu_history_write(history, thread,
					  (struct dsu_entry){ .ts = event->ts,
							      .source = event->source,
							      .at_edge = true });
	}
	find_moments(history, event->ts);
}

const struct dsu_thread *dsu_history_thread(const struct dsu_request_history *history,
					    const struct dsu_moment *moment)
{
	const struct dsu_found_moment *before = dsu_last_before(&history->moments, moment->ts);

	for (size_t i = before ? before + 1 - history->moments.items : 0;
	     i < history->moments.count; i++) {
		if (!memcmp(&history->moments.items[i].moment, moment, sizeof(*moment)))
			return history->moments.items[i].thread;
	}
	return NULL;
}

const struct dsu_entry *dsu_entry_before(const struct dsu_request_history *history,
					 const struct dsu_thread *thread, int64_t ts,
					 int64_t *since)
{
	const struct dsu_entry *entry =
		thread->index < history->threads.count ?
			dsu_last_before(&history->threads.items[thread->index].entries, ts) :
			NULL;

	entry = entry ?: &no_entry;
	*since = MAX(*since, entry->ts);
	return entry;
}

struct dsu_interval dsu_silence_around(const struct dsu_request_history *history,
				       const struct dsu_thread *thread, int64_t ts)
{
	struct dsu_interval silence = { INT64_MIN, INT64_MAX };
	const struct dsu_thread_history *own;
	const int64_t *last;
	size_t next;

	if (thread->index >= history->threads.count)
		return silence;
	own = &history->threads.items[thread->index];
	last = dsu_last_before(&own->edge_times, ts);
	next = last ? last + 1 - own->edge_times.items : 0;
	if (last)
		silence.begin = *last;
	if (next < own->edge_times.count)
		silence.end = own->edge_times.items[next];
	return silence;
}

size_t dsu_arrivals_until(const struct dsu_request_history *history, int64_t ts)
{
	const struct dsu_arrival *last =
		dsu_last_before(&history->arrivals, MIN(ts, INT64_MAX - 1) + 1);

	return last ? last + 1 - history->arrivals.items : 0;
}

static void on_round_trip(struct dsu_round_trips *trips, const struct dsu_round_trip *trip)
{
	struct dsu_request_history *history =
		container_of(trips, struct dsu_request_history, trips);

	if (dsu_history_watches(history, trip->end.ts, trip->end.ts))
		history->model.timeline->out_of_memory |= !dsu_table_put(
			&history->askers, (struct dsu_key){ 0, trip->origin }, (void *)trip->asker);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_model *model = sink->model;
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &model->flows.rules.items[flow->rule];
	struct dsu_way way = dsu_way_of(model, flow);

	if (!cause->source || !effect->source || rule->kind == DSU_FLOW_SPAN ||
	    !dsu_rule_is_outermost(&model->flows, rule))
		return;
	history_of(sink)->knows_messages |= rule->kind == DSU_FLOW_QUEUE;
	history_of(sink)->knows_transfers |= rule->kind == DSU_FLOW_CLUSTER;
	dsu_history_arrive(history_of(sink), &(struct dsu_arrival){
						     .send_began = cause->ts,
						     .send_ended = cause->other_edge,
						     .wait_began = effect->other_edge < effect->ts ?
									   effect->other_edge :
									   INT64_MIN,
						     .ts = effect->ts,
						     .from = cause->thread,
						     .to = effect->thread,
						     .place = effect->source,
						     .origin = history_of(sink)->trips.origin,
						     .is_message = true,
						     .route = way.route,
						     .channel = way.channel,
						     .sequence = flow->key.low,
					     });
}

/* Both windows and moments begin with their times. */
static int compare_times(const void *a, const void *b)
{
	return DSU_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Windows that overlap become one. This gives false if memory is short. */
static bool open_windows(struct dsu_request_history *history, const struct dsu_requests *requests,
			 size_t count)
{
	struct dsu_interval *last = dsu_vector_extend(&history->windows, count + 1);
	struct dsu_found_moment *moments = dsu_vector_extend(&history->moments, 2 * (count + 1));

	if (!last || !moments)
		return false;
	history->margin = MIN(dsu_timeline_bound(history->model.timeline), MARGIN_MAX_NS);
	for (size_t i = 0; i <= count; i++) {
		const struct dsu_request *request = i ? &requests->chosen[i - 1] :
							&requests->typical;

		last[i] = (struct dsu_interval){ request->begin.ts - history->margin,
						 request->end.ts + history->margin };
		*moments++ = (struct dsu_found_moment){ request->begin, NULL };
		*moments++ = (struct dsu_found_moment){ request->end, NULL };
	}
	dsu_vector_sort(&history->moments, compare_times);
	dsu_vector_sort(&history->windows, compare_times);
	dsu_vector_for_each(window, &history->windows) {
		if (window->begin <= last->end)
			last->end = MAX(last->end, window->end);
		else
			*++last = *window;
	}
	history->windows.count = last + 1 - history->windows.items;
	return true;
}

struct dsu_error *dsu_history_read(struct dsu_request_history *history, struct dsu_reading *reading,
				   const struct dsu_requests *requests, size_t count)
{
	static const struct dsu_sink_ops ops = {
		.flow = on_flow,
		.edge = on_edge,
		.lock_wait = on_lock_wait,
		.stall = on_stall,
		.excluded = on_excluded,
		.meaning = on_pop,
		.event = on_event,
		.roles = DSU_ROLE_BIT(QUEUE_POP),
		.needs_locks = true,
		.keeps_threads = true,
	};
	static const struct dsu_firing_listener firing_listener = { .waited = on_task_waited };
	struct dsu_model *model = &history->model;
	size_t sources = reading->timeline->sources.count + 1;

	*history = (struct dsu_request_history){ 0 };
	DSU_TRY(dsu_model_init(model, reading));
	dsu_traffic_init(&history->traffic, model);
	DSU_TRY(dsu_firings_init(&history->firings, model, &firing_listener));
	dsu_round_trips_init(&history->trips, model, requests->matching.is_in_order, on_round_trip);
	dsu_request_ids_init(&history->ids, model);
	dsu_model_subscribe(model, &history->sink, &ops);
	dsu_history_follow_scheduling(history);
	dsu_host_waits_init(&history->host, model);
	DSU_TRY(dsu_rtos_history_init(&history->rtos, model));
	history->turns = calloc(sources, sizeof(*history->turns));
	history->jumps = calloc(sources, sizeof(*history->jumps));
	if (!history->turns || !history->jumps || !dsu_host_wakes_init(&history->wakes, model) ||
	    !open_windows(history, requests, count))
		return dsu_no_memory();
	DSU_TRY(dsu_model_read_until(model, history->windows.items[history->windows.count - 1].end +
						    READ_BEYOND_NS));
	dsu_vector_for_each(own, &history->threads)
		append_entry(history, own, INT64_MAX);
	if (history->size > DSU_HISTORY_MAX)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: more than %d spans' edges and messages fall into these requests; ask "
			"for fewer with --slowest, or for shorter ones with --of",
			reading->query->paths.items[0], DSU_HISTORY_MAX);
	dsu_history_complete(history);
	history->reaches = calloc(model->threads.count + 1, sizeof(*history->reaches));
	if (!history->reaches)
		return dsu_no_memory();
	return dsu_timeline_failure(reading->timeline);
}

void dsu_history_free(struct dsu_request_history *history)
{
	dsu_vector_for_each(own, &history->threads) {
		free(own->entries.items);
		free(own->edge_times.items);
	}
	for (size_t i = 0; history->jumps && i < history->model.timeline->sources.count; i++)
		free(history->jumps[i].items);
	dsu_host_waits_free(&history->host);
	dsu_host_wakes_free(&history->wakes);
	dsu_rtos_history_free(&history->rtos);
	dsu_request_ids_free(&history->ids);
	dsu_firings_free(&history->firings);
	dsu_traffic_free(&history->traffic);
	dsu_model_free(&history->model);
	dsu_round_trips_free(&history->trips);
	dsu_table_free(&history->askers, false);
	free(history->windows.items);
	free(history->moments.items);
	free(history->threads.items);
	free(history->arrivals.items);
	free(history->gaps.items);
	free(history->reaches);
	free(history->jumps);
	free(history->turns);
}

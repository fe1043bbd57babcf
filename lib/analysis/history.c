// SPDX-License-Identifier: MIT
#include "analysis/history.h"

/* A push may return well after its answer has been popped. */
#define READ_BEYOND_NS NSEC_PER_SEC
/* The card's part of a request may seem to lie outside it by the clock's error, up to this. */
#define MARGIN_MAX_NS (10 * NSEC_PER_MSEC)

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, sink);
}

static bool is_watched(const struct dsu_request_history *history, int64_t ts)
{
	for (size_t i = 0; i < history->window_count && history->windows[i].begin <= ts; i++) {
		if (ts <= history->windows[i].end)
			return true;
	}
	return false;
}

/* The same, for times that do not go back. */
static bool is_watched_now(struct dsu_request_history *history, int64_t ts)
{
	while (history->window < history->window_count &&
	       history->windows[history->window].end < ts)
		history->window++;
	return history->window < history->window_count &&
	       history->windows[history->window].begin <= ts;
}

static bool has_room(struct dsu_request_history *history)
{
	history->model.timeline->abandoned |= ++history->size > DSU_HISTORY_MAX;
	return history->size <= DSU_HISTORY_MAX;
}

static struct dsu_thread_history *history_of_thread(struct dsu_request_history *history,
						    const struct dsu_thread *thread)
{
	while (history->threads.count <= thread->index) {
		if (!dsu_vector_push(&history->threads,
				     (struct dsu_thread_history){
					     .now = { .ts = INT64_MIN, .span = -1 } })) {
			history->model.timeline->out_of_memory = true;
			return NULL;
		}
	}
	return &history->threads.items[thread->index];
}

/* The kernel's spans are part of whatever called it, and an interrupt's are chance. */
static int32_t latest_span(const struct dsu_thread *thread)
{
	int32_t syscall = -1;

	for (size_t i = thread->open; i--;) {
		const struct dsu_span *span = &thread->stack.items[i];

		if (!(span->traits & DSU_SPAN_IN_KERNEL))
			return (int32_t)span->name;
		if (!(span->traits & DSU_SPAN_INTERRUPT))
			syscall = (int32_t)span->name;
	}
	return syscall;
}

bool dsu_history_keeps(struct dsu_request_history *history, int64_t begin, int64_t ts)
{
	bool watched = is_watched_now(history, ts) ||
		       (history->window && history->windows[history->window - 1].end >= begin);

	return watched && has_room(history);
}

/* The present entry is over. It is kept if it has reached into a request. */
static void append_entry(struct dsu_request_history *history, struct dsu_thread_history *own,
			 int64_t ts)
{
	if (!dsu_history_keeps(history, own->now.ts, ts))
		return;
	history->model.timeline->out_of_memory |= !dsu_vector_push(&own->entries, own->now);
	own->last_end = ts;
}

static void write_entry(struct dsu_request_history *history, const struct dsu_thread *thread,
			struct dsu_entry entry)
{
	struct dsu_thread_history *own = history_of_thread(history, thread);

	if (!own)
		return;
	entry.ts = MAX(entry.ts, own->now.ts);
	entry.span = latest_span(thread);
	if (entry.state == DSU_RUNNING && thread->open_interrupts)
		entry.state = DSU_INTERRUPTED;
	append_entry(history, own, entry.ts);
	own->now = entry;
}

void dsu_history_arrive(struct dsu_request_history *history, const struct dsu_arrival *arrival)
{
	if (arrival->from && arrival->to && is_watched(history, arrival->ts) && has_room(history))
		history->model.timeline->out_of_memory |=
			!dsu_vector_push(&history->arrivals, *arrival);
}

static void arrive_by_waking(struct dsu_request_history *history, const struct dsu_thread *waker,
			     int64_t sent, const struct dsu_thread *woken,
			     const struct dsu_event *event)
{
	dsu_history_arrive(history, &(struct dsu_arrival){ .send_began = sent,
							   .send_ended = sent,
							   .wait_began = INT64_MIN,
							   .ts = event->ts,
							   .from = waker,
							   .to = woken,
							   .place = event->source });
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
	write_entry(history_of(sink), thread,
		    (struct dsu_entry){ .ts = event->ts,
					.source = event->source,
					.state = is_interrupt && thread->open_interrupts ?
							 DSU_INTERRUPTED :
							 thread->state,
					.at_edge = !(traits & DSU_SPAN_IN_KERNEL) });
}

/* The thread, which is on the host, has been made ready by whatever @event is part of. */
static void note_waking(struct dsu_request_history *history, struct dsu_thread *thread,
			const struct dsu_event *event)
{
	const struct dsu_thread *waker = dsu_thread_of(&history->model, event);
	int32_t span = latest_span(thread);
	unsigned int traits = span < 0 ? 0 : history->model.vocabulary->span_traits.items[span];

	for (size_t i = 0; waker && waker->open_interrupts && i < waker->open; i++) {
		if (!(waker->stack.items[i].traits & DSU_SPAN_INTERRUPT))
			continue;
		write_entry(history, thread,
			    (struct dsu_entry){ .ts = waker->stack.items[i].begin.ts,
						.source = event->source,
						.state = DSU_INTERRUPTED });
		return;
	}
	/* In our library it waits for the card, and a simulator's own thread is no part of the path. */
	if (waker && waker->id && !(traits & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER)))
		arrive_by_waking(history, waker, event->ts, thread, event);
}

/* This gives the thread with the longest turn from @since until the switch; NULL if it was idle. */
static const struct dsu_thread *longest_turn(const struct dsu_turns *turns,
					     const struct dsu_switch *change, int64_t since)
{
	const struct dsu_thread *longest = change->prev;
	int64_t end = change->event->ts, most = 0;

	for (size_t back = 1; back <= MIN(turns->count, DSU_TURNS_KEPT) && end > since; back++) {
		const struct dsu_turn *turn = &turns->items[(turns->count - back) % DSU_TURNS_KEPT];

		if (end - MAX(turn->begin, since) > most) {
			most = end - MAX(turn->begin, since);
			longest = turn->thread;
		}
		end = turn->begin;
	}
	return longest;
}

static void on_state(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	struct dsu_request_history *history = history_of(sink);
	bool woken = thread->state == DSU_ASLEEP && next == DSU_RUNNABLE;

	/* In firmware all the time that a thread does not run is of one kind. */
	if (next > DSU_INTERRUPTED && dsu_source_is_on_card(event->source))
		next = DSU_SWITCHED_OUT;
	else if (woken)
		note_waking(history, thread, event);
	write_entry(
		history, thread,
		(struct dsu_entry){
			.ts = event->ts, .source = event->source, .state = next, .waking = woken });
}

/* Only the switch that ends a wait for a CPU says which CPU it was, and so who has had it. */
static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct dsu_request_history *history = history_of(sink);
	const struct dsu_event *event = change->event;
	struct dsu_turns *turns = &history->turns[event->source->index];
	struct dsu_thread_history *own = change->next ? history_of_thread(history, change->next) :
							NULL;
	struct dsu_entry *wait = own && own->entries.count && own->last_end == event->ts ?
					 &own->entries.items[own->entries.count - 1] :
					 NULL;

	if (dsu_source_is_on_card(event->source)) {
		if (wait && wait->state == DSU_SWITCHED_OUT)
			wait->source = event->source;
		return;
	}
	history->knows_scheduling = true;
	if (wait && wait->state == DSU_RUNNABLE) {
		wait->source = event->source;
		wait->rival = longest_turn(turns, change, wait->ts);
		wait->waking &= !wait->rival;
	}
	turns->items[turns->count++ % DSU_TURNS_KEPT] =
		(struct dsu_turn){ event->ts, change->next };
}

static void on_stall(struct dsu_sink *sink, struct dsu_thread *thread, int64_t since,
		     const struct dsu_event *note)
{
	write_entry(
		history_of(sink), thread,
		(struct dsu_entry){ .ts = since, .source = note->source, .state = DSU_STALLED });
	write_entry(history_of(sink), thread,
		    (struct dsu_entry){
			    .ts = note->ts, .source = note->source, .state = thread->state });
}

static void on_lock_wait(struct dsu_sink *sink, const struct dsu_lock_wait *wait)
{
	struct dsu_thread_history *own = history_of_thread(history_of(sink), wait->thread);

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

static void on_excluded(struct dsu_sink *sink, const struct dsu_source *source,
			const struct dsu_exclusion *jump)
{
	struct dsu_request_history *history = history_of(sink);

	for (size_t i = 0; i < history->window_count; i++) {
		if (jump->end < history->windows[i].begin || jump->begin > history->windows[i].end)
			continue;
		sink->model->timeline->out_of_memory |= !dsu_vector_push(
			&history->jumps,
			(struct dsu_card_jump){ dsu_source_card(source), jump->begin, jump->end });
		return;
	}
}

/* A key stands for one thread only at one time, so each is looked up at its own. */
static void find_moments(struct dsu_request_history *history, int64_t ts)
{
	for (size_t i = history->moments_found;
	     i < history->moment_count && history->moments[i].moment.ts <= ts; i++) {
		struct dsu_found_moment *found = &history->moments[i];

		if (found->moment.ts == ts || !found->thread)
			found->thread =
				dsu_table_get(&history->model.threads.by_key, found->moment.thread);
		history->moments_found += found->moment.ts < ts;
	}
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	(void)selected;
	find_moments(history_of(sink), event->ts);
}

const struct dsu_thread *dsu_history_thread(const struct dsu_request_history *history,
					    const struct dsu_moment *moment)
{
	for (size_t i = 0; i < history->moment_count; i++) {
		if (!memcmp(&history->moments[i].moment, moment, sizeof(*moment)))
			return history->moments[i].thread;
	}
	return NULL;
}

const struct dsu_entry *dsu_entry_before(const struct dsu_request_history *history,
					 const struct dsu_thread *thread, int64_t ts,
					 int64_t *since)
{
	static const struct dsu_entry unknown = { .ts = INT64_MIN, .span = -1 };
	const struct dsu_entry *entry =
		thread->index < history->threads.count ?
			dsu_last_before(&history->threads.items[thread->index].entries, ts) :
			NULL;

	entry = entry ?: &unknown;
	*since = MAX(*since, entry->ts);
	return entry;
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
						     .is_message = true,
						     .route = way.route,
						     .channel = way.channel,
						     .sequence = flow->key.low,
					     });
}

static int compare_windows(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_window *)a)->begin,
			   ((const struct dsu_window *)b)->begin);
}

static int compare_arrivals(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_arrival *)a)->ts,
			   ((const struct dsu_arrival *)b)->ts);
}

static int compare_moments(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_found_moment *)a)->moment.ts,
			   ((const struct dsu_found_moment *)b)->moment.ts);
}

/* Those that overlap become one. */
static void open_windows(struct dsu_request_history *history, const struct dsu_requests *requests)
{
	int64_t margin = MIN(dsu_timeline_bound(history->model.timeline), MARGIN_MAX_NS);
	struct dsu_window *windows = history->windows, *last = windows;

	for (size_t i = 0; i <= requests->chosen_count; i++) {
		const struct dsu_request *request = i ? &requests->chosen[i - 1] :
							&requests->typical;

		windows[i] =
			(struct dsu_window){ request->begin.ts - margin, request->end.ts + margin };
		history->moments[history->moment_count++].moment = request->begin;
		history->moments[history->moment_count++].moment = request->end;
	}
	qsort(history->moments, history->moment_count, sizeof(*history->moments), compare_moments);
	qsort(windows, requests->chosen_count + 1, sizeof(*windows), compare_windows);
	for (size_t i = 1; i <= requests->chosen_count; i++) {
		if (windows[i].begin <= last->end)
			last->end = MAX(last->end, windows[i].end);
		else
			*++last = windows[i];
	}
	history->window_count = last + 1 - windows;
}

struct dsu_error *dsu_history_read(struct dsu_request_history *history, struct dsu_reading *reading,
				   const struct dsu_requests *requests)
{
	static const struct dsu_sink_ops ops = {
		.state = on_state,
		.context_switch = on_switch,
		.flow = on_flow,
		.edge = on_edge,
		.lock_wait = on_lock_wait,
		.stall = on_stall,
		.excluded = on_excluded,
		.event = on_event,
		.needs_locks = true,
		.keeps_threads = true,
	};
	static const struct dsu_firing_listener firing_listener = { .waited = on_task_waited };

	*history = (struct dsu_request_history){ 0 };
	DSU_TRY(dsu_model_init(&history->model, reading));
	dsu_traffic_init(&history->traffic, &history->model);
	DSU_TRY(dsu_firings_init(&history->firings, &history->model, &firing_listener));
	dsu_model_subscribe(&history->model, &history->sink, &ops);
	DSU_TRY(dsu_rtos_history_init(&history->rtos, &history->model));
	history->turns = calloc(reading->timeline->sources.count + 1, sizeof(*history->turns));
	if (!history->turns)
		return dsu_no_memory();
	open_windows(history, requests);
	DSU_TRY(dsu_model_read_until(
		&history->model, history->windows[history->window_count - 1].end + READ_BEYOND_NS));
	dsu_vector_for_each(own, &history->threads)
		append_entry(history, own, INT64_MAX);
	if (history->size > DSU_HISTORY_MAX)
		return dsu_fail(
			DSU_ERROR_TOO_LARGE,
			"%s: more than %d spans' edges and messages fall into these requests; ask "
			"for fewer with --slowest, or for shorter ones with --of",
			reading->query->paths.items[0], DSU_HISTORY_MAX);
	dsu_vector_sort(&history->arrivals, compare_arrivals);
	return dsu_timeline_failure(reading->timeline);
}

void dsu_history_free(struct dsu_request_history *history)
{
	dsu_vector_for_each(own, &history->threads)
		free(own->entries.items);
	dsu_rtos_history_free(&history->rtos);
	dsu_firings_free(&history->firings);
	dsu_traffic_free(&history->traffic);
	dsu_model_free(&history->model);
	free(history->threads.items);
	free(history->arrivals.items);
	free(history->jumps.items);
	free(history->turns);
}

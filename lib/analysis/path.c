// SPDX-License-Identifier: MIT
/* The walk goes back from the request's end, and changes threads where one has waited for another. */
#include "analysis/path.h"

#define UNREACHED INT64_MAX

/* The walk has left this thread for one that explains only its wait, and returns at that time. */
struct detour {
	const struct dsu_thread *thread;
	int64_t until;
	uint64_t origin;
	/* The thread has waited for an RTOS's object. */
	bool is_in_rtos;
	/* These are as in struct dsu_step. */
	bool is_foreign, is_unsure;
};

struct walk {
	struct dsu_request_history *history;
	dsu_path *path;
	/* It is NULL where the walk is along one thread's time. */
	const struct dsu_request *request;
	/* All from the cursor on is explained, and nothing before the beginning needs to be. */
	int64_t begin, cursor;
	/* The request has begun in this thread, and in an interrupt that had begun there at that time. */
	const struct dsu_thread *first;
	int64_t first_interrupt;
	/* Until this time the first thread has set no other going; INT64_MIN if that is not known. */
	int64_t first_signal;
	/* The walk is in this thread, which has signalled the other one; or that is NULL. */
	const struct dsu_thread *thread, *signalled;
	/* It has passed no message to the thread since it came there. */
	bool is_fresh;
	/* The thread works for this message to the card, or this is 0. */
	uint64_t origin;
	DSU_VECTOR(struct detour) detours;
};

static const struct detour *last_detour(const struct walk *walk)
{
	return walk->detours.count ? &walk->detours.items[walk->detours.count - 1] : NULL;
}

/* The walk explains nothing before this time in the thread where it is. */
static int64_t floor_of(const struct walk *walk)
{
	return walk->detours.count ? MAX(walk->begin, last_detour(walk)->until) : walk->begin;
}

static bool continues(const struct dsu_step *later, const struct dsu_step *step)
{
	return later->kind == step->kind && later->what == step->what &&
	       later->source == step->source && later->thread == step->thread &&
	       later->rival == step->rival && later->holder == step->holder &&
	       later->blocker == step->blocker && later->is_foreign == step->is_foreign &&
	       ((step->kind != DSU_STEP_TURN && step->kind != DSU_STEP_QUEUE) ||
		later->rival_span == step->rival_span);
}

static void push_step(struct walk *walk, struct dsu_step step, int64_t from)
{
	dsu_path *path = walk->path;

	step.begin = MAX(from, floor_of(walk));
	step.end = walk->cursor;
	if (step.begin >= step.end)
		return;
	step.is_foreign = walk->detours.count && last_detour(walk)->is_foreign;
	step.is_unsure = walk->detours.count && last_detour(walk)->is_unsure;
	walk->cursor = step.begin;
	walk->history->effort++;
	if (path->count && continues(&path->items[path->count - 1], &step))
		path->items[path->count - 1].begin = step.begin;
	else
		walk->history->model.timeline->out_of_memory |= !dsu_vector_push(path, step);
}

/* This explains the time from @from to the cursor by @step, but for the lag of its card. */
static void take_step(struct walk *walk, struct dsu_step step, int64_t from)
{
	const dsu_intervals *jumps = step.card ? &walk->history->jumps[step.card->index] : NULL;
	const struct dsu_interval *last = jumps ? dsu_last_before(jumps, walk->cursor) : NULL;
	const struct dsu_step lag = { .kind = DSU_STEP_SIM_LAG, .what = "", .source = step.card };

	from = MAX(from, floor_of(walk));
	for (size_t i = last ? last + 1 - jumps->items : 0; i-- && jumps->items[i].end > from;) {
		push_step(walk, step, jumps->items[i].end);
		push_step(walk, lag, MAX(jumps->items[i].begin, from));
	}
	push_step(walk, step, from);
}

/* This goes back to @from. @transit may be NULL. */
static void walk_thread(struct walk *walk, const struct dsu_thread *thread, int64_t from,
			const struct dsu_transit *transit)
{
	while (walk->cursor > MAX(from, floor_of(walk))) {
		int64_t since = from;
		struct dsu_step step =
			dsu_step_before(walk->history, thread, transit, walk->cursor, &since);

		take_step(walk, step, since);
	}
}

/* From when on the receiver had nothing else to do. */
static int64_t ready_since(const struct dsu_request_history *history,
			   const struct dsu_arrival *arrival)
{
	int64_t since = INT64_MIN;
	const struct dsu_entry *entry;

	if (arrival->wait_began != INT64_MIN)
		return arrival->wait_began;
	entry = dsu_entry_before(history, arrival->to, arrival->ts, &since);
	while (since != INT64_MIN && !entry->at_edge) {
		if (entry == history->threads.items[arrival->to->index].entries.items)
			return INT64_MIN;
		since = (--entry)->ts;
	}
	return since;
}

static struct dsu_transit transit_of(struct dsu_request_history *history,
				     const struct dsu_arrival *arrival)
{
	static const enum dsu_step_kind kinds[] = {
		[DSU_ROUTE_TO_CARD] = DSU_STEP_BUS,
		[DSU_ROUTE_TO_HOST] = DSU_STEP_BUS,
		[DSU_ROUTE_TO_CLUSTER] = DSU_STEP_TRANSFER,
		[DSU_ROUTE_DECLARED] = DSU_STEP_MESSAGE,
	};
	const struct dsu_way way = { .route = arrival->route, .channel = arrival->channel };
	const struct dsu_source *card = dsu_source_card(arrival->to->source) ?:
						dsu_source_card(arrival->from->source);

	if (!arrival->is_message)
		return (struct dsu_transit){ DSU_STEP_WAKE_UP, arrival->object ?: "",
					     arrival->object && !arrival->is_hosts, card };
	return (struct dsu_transit){ kinds[arrival->route], dsu_way_name(&history->traffic, &way),
				     false, card };
}

static void cross(struct walk *walk, const struct dsu_arrival *arrival)
{
	struct dsu_transit transit = transit_of(walk->history, arrival), queue = transit;
	bool was_full = arrival->is_message && arrival->full_until != INT64_MIN;
	/* Once there was room the message was in the queue, however late its push returned. */
	int64_t queued = was_full ? arrival->full_until : arrival->send_ended;

	queue.kind = DSU_STEP_QUEUE;
	walk_thread(walk, arrival->to, MAX(ready_since(walk->history, arrival), queued), &transit);
	walk_thread(walk, arrival->to, queued,
		    arrival->is_message || arrival->object ? &queue : NULL);
	if (was_full)
		take_step(walk,
			  (struct dsu_step){ .kind = DSU_STEP_QUEUE_FULL,
					     .what = transit.what,
					     .source = arrival->place,
					     .thread = arrival->to,
					     .blocker = arrival->to,
					     .card = dsu_source_card(arrival->place) },
			  arrival->send_began);
	else
		walk_thread(walk, arrival->from, arrival->send_began, &transit);
}

/* Once a task can begin it waits for a core to be free, and then for the scheduler. */
static void cross_to_task(struct walk *walk, const struct dsu_arrival *arrival)
{
	walk_thread(walk, arrival->to, MAX(arrival->wait_began, arrival->send_ended),
		    &(struct dsu_transit){ DSU_STEP_DISPATCH, arrival->task, false, NULL });
	walk_thread(walk, arrival->to, arrival->send_ended,
		    &(struct dsu_transit){ DSU_STEP_TURN, arrival->task, false, NULL });
}

/* This says from when on the walk's beginning may have had an effect on the thread. */
static int64_t reached_at(const struct walk *walk, const struct dsu_thread *thread)
{
	const struct dsu_reach *reach = &walk->history->reaches[thread->index];

	if (walk->request && walk->request->is_frame)
		return walk->begin;
	return reach->walk == walk->history->walks ? reach->ts : UNREACHED;
}

static void reach(struct walk *walk, const struct dsu_thread *thread, int64_t ts)
{
	walk->history->reaches[thread->index] = (struct dsu_reach){ walk->history->walks, ts };
}

static int64_t interrupt_at(const struct walk *walk, const struct dsu_thread *thread, int64_t ts)
{
	return dsu_status_before(&walk->history->rtos, thread, ts + 1, &(int64_t){ 0 })
		->interrupt_began;
}

/* Firmware's interrupt is no effect of the thread that it happens to hit, nor the reverse. */
static bool is_effect(const struct walk *walk, const struct dsu_arrival *arrival)
{
	int64_t reached = reached_at(walk, arrival->from);

	if (walk->first_interrupt && arrival->from == walk->first &&
	    arrival->send_began >= walk->begin &&
	    (arrival->interrupt_began ?: interrupt_at(walk, arrival->from, arrival->send_began)) ==
		    walk->first_interrupt)
		return true;
	return reached <= arrival->send_began &&
	       (!arrival->interrupt_began || reached >= arrival->interrupt_began);
}

static void spread_reach(struct walk *walk, size_t first, size_t last)
{
	/* Within the clock's bound an effect may come before its cause, so once may not be enough. */
	for (bool is_unsettled = true; is_unsettled;) {
		bool has_changed = false, is_disordered = false;

		for (size_t i = first; i < last; i++) {
			const struct dsu_arrival *arrival = &walk->history->arrivals.items[i];

			is_disordered |= arrival->ts <= arrival->send_began;
			if (arrival->ts < reached_at(walk, arrival->to) &&
			    is_effect(walk, arrival)) {
				reach(walk, arrival->to, arrival->ts);
				has_changed = true;
			}
		}
		walk->history->effort += last - first;
		is_unsettled = has_changed && is_disordered;
	}
}

/* Where no span says when a wait has begun, a thread is taken to wait from its last event on. */
static bool has_waited(const struct walk *walk, const struct dsu_arrival *arrival)
{
	return arrival->has_blocked || (arrival->wait_began == INT64_MIN && !arrival->task &&
					ready_since(walk->history, arrival) <= arrival->send_ended);
}

/* This says whether a thread pops the answer that the walk is after, its own or another's. */
static bool is_awaited_answer(const struct walk *walk, const struct dsu_arrival *arrival)
{
	if (!arrival->is_message || arrival->route != DSU_ROUTE_TO_HOST)
		return false;
	if (arrival->asker == arrival->to ||
	    (arrival->asker && arrival->asker == walk->signalled) ||
	    (arrival->asker == walk->first && !walk->detours.count))
		return true;
	/* Where it is not sure whose an answer is, a thread passes on the one that it has popped last. */
	return walk->is_fresh && arrival->to != walk->first &&
	       (!arrival->asker || walk->history->trips.matching.is_in_order);
}

/* A declared request ends with the answer that its thread has popped last. */
static bool ends_declared(const struct walk *walk, const struct dsu_arrival *answer)
{
	return walk->request && walk->request->is_declared && walk->is_fresh && !walk->signalled &&
	       is_effect(walk, answer);
}

/* A message that was there already has held nothing up, unless it is how the request came. */
static bool is_critical(const struct walk *walk, const struct dsu_arrival *arrival)
{
	bool is_last = walk->request && arrival->ts == walk->request->end.ts;

	/* A frame's path keeps to its own firings. One that begins at the cursor is not reached yet. */
	if (arrival->task && walk->request && walk->request->is_frame)
		return arrival->ts < walk->cursor;
	if (has_waited(walk, arrival) ||
	    (walk->origin && arrival->origin == walk->origin && !arrival->follows_own &&
	     (walk->request || arrival->to != walk->first)) ||
	    (is_awaited_answer(walk, arrival) &&
	     (arrival->asker != arrival->to || is_last || ends_declared(walk, arrival))))
		return true;
	if (!is_effect(walk, arrival) ||
	    (walk->origin && arrival->origin && arrival->origin != walk->origin))
		return false;
	return is_last || reached_at(walk, arrival->to) >= arrival->ts ||
	       ready_since(walk->history, arrival) <= arrival->send_ended ||
	       (arrival->is_repeat && arrival->from == walk->first && !walk->detours.count);
}

static bool message_is_detour(const struct walk *walk, const struct dsu_arrival *message)
{
	if (walk->origin && message->origin)
		return message->origin != walk->origin;
	if (is_awaited_answer(walk, message) || (walk->detours.count && message->to != walk->first))
		return false;
	return !is_effect(walk, message) || (message->asker && message->to == walk->first);
}

/*
 * In a busy program every thread is soon reached, by signals that only share out a resource. So the
 * walk stays with a signaller only where the receiver had nothing to do with the request before.
 */
static bool signal_is_detour(const struct walk *walk, const struct dsu_arrival *signal)
{
	if (signal->to == walk->first || signal->is_unsure)
		return signal->to == walk->first || signal->from != walk->first;
	if (signal->from == walk->first && is_effect(walk, signal) && !walk->detours.count)
		return false;
	if (walk->detours.count)
		return !signal->is_repeat;
	return !is_effect(walk, signal) ||
	       (!signal->is_repeat && reached_at(walk, signal->to) <= signal->wait_began);
}

/* This says whether the sender explains only the time for which the receiver has waited for it. */
static bool is_detour(const struct walk *walk, const struct dsu_arrival *arrival)
{
	if (!has_waited(walk, arrival))
		return false;
	if (arrival->is_message)
		return message_is_detour(walk, arrival);
	if (arrival->is_hosts)
		return signal_is_detour(walk, arrival);
	return arrival->is_room || !is_effect(walk, arrival);
}

static void begin_detour(struct walk *walk, const struct dsu_arrival *arrival)
{
	const struct detour *outer = last_detour(walk);
	struct detour detour = {
		.thread = arrival->to,
		.until = MAX(ready_since(walk->history, arrival), floor_of(walk)),
		.origin = walk->origin,
		.is_in_rtos = !arrival->is_message && !arrival->is_hosts && !arrival->is_room,
		.is_foreign = (outer && outer->is_foreign) || arrival->is_room ||
			      !is_effect(walk, arrival),
		.is_unsure = (outer && outer->is_unsure) || arrival->is_unsure,
	};

	detour.until = MAX(detour.until, arrival->interrupt_began ?: INT64_MIN);
	walk->history->model.timeline->out_of_memory |= !dsu_vector_push(&walk->detours, detour);
}

/* This ends the detours that do not reach back beyond @ts. */
static void end_detours(struct walk *walk, int64_t ts)
{
	for (const struct detour *detour; (detour = last_detour(walk)) && detour->until >= ts;) {
		walk_thread(walk, walk->thread, detour->until, NULL);
		walk->thread = detour->thread;
		walk->origin = detour->origin;
		walk->signalled = NULL;
		walk->is_fresh = false;
		walk->detours.count--;
	}
}

/* What the request has set going leads back to it, so there is no need to return. */
static void drop_detours(struct walk *walk, const struct dsu_arrival *arrival)
{
	bool is_in_rtos = !arrival->is_message && !arrival->is_hosts;

	while (is_in_rtos && walk->detours.count && last_detour(walk)->is_in_rtos)
		walk->detours.count--;
	for (size_t i = walk->detours.count; arrival->asker && i--;) {
		if (walk->detours.items[i].thread == arrival->asker) {
			walk->detours.count = i;
			return;
		}
	}
}

static void follow(struct walk *walk, const struct dsu_arrival *arrival)
{
	walk_thread(walk, walk->thread, arrival->ts, NULL);
	if (is_detour(walk, arrival))
		begin_detour(walk, arrival);
	else
		drop_detours(walk, arrival);
	(arrival->task ? cross_to_task : cross)(walk, arrival);
	if (arrival->is_message || arrival->is_room)
		walk->origin = arrival->is_message && arrival->route != DSU_ROUTE_TO_CARD ?
				       arrival->origin :
				       0;
	walk->thread = arrival->from;
	walk->signalled = arrival->is_hosts ? arrival->to : NULL;
	walk->is_fresh = arrival->is_hosts;
	walk->path->is_broken &= walk->thread != walk->first;
}

/* By the clock's error, the sender of @message may seem to have got its order only after that arrived. */
static const struct dsu_arrival *late_order(const struct walk *walk,
					    const struct dsu_arrival *message)
{
	const struct dsu_arrival *arrivals = walk->history->arrivals.items;

	for (size_t i = walk->origin && message->send_began > message->ts ?
				dsu_arrivals_until(walk->history, message->send_began) :
				0;
	     i-- && arrivals[i].ts > walk->cursor;) {
		if (arrivals[i].to == walk->thread && arrivals[i].origin == walk->origin &&
		    arrivals[i].send_began < message->send_began)
			return &arrivals[i];
	}
	return NULL;
}

/* This gives when a host's first thread first signals or sends anything, or INT64_MIN. */
static int64_t find_first_signal(const struct walk *walk, size_t first, size_t last)
{
	const struct dsu_request_history *history = walk->history;
	const struct dsu_entry *entry;
	int64_t ts = walk->cursor;

	if (dsu_source_is_on_card(walk->first->source) ||
	    walk->first->index >= history->threads.count)
		return INT64_MIN;
	for (size_t i = first; i < last; i++) {
		const struct dsu_arrival *arrival = &history->arrivals.items[i];

		if (arrival->from == walk->first && arrival->send_began >= walk->begin)
			ts = MIN(ts, arrival->send_began);
	}

	__auto_type entries = &history->threads.items[walk->first->index].entries;

	entry = dsu_last_before(entries, walk->begin);
	for (size_t i = entry ? entry + 1 - entries->items : 0;
	     i < entries->count && entries->items[i].ts < ts; i++) {
		if (entries->items[i].signals)
			return entries->items[i].ts;
	}
	return ts < walk->cursor ? ts : INT64_MIN;
}

/* However the request has come to other threads, it cannot have done so before its first signal. */
static void return_to_first(struct walk *walk, int64_t ts)
{
	if (ts >= walk->first_signal || !walk->path->is_broken || walk->detours.count)
		return;
	walk_thread(walk, walk->thread, walk->first_signal, NULL);
	walk->thread = walk->first;
	walk->first_signal = INT64_MIN;
	walk->origin = 0;
}

static struct dsu_error *run(struct walk *walk)
{
	struct dsu_request_history *history = walk->history;
	int64_t margin = walk->request ? history->margin : 0;
	size_t first = dsu_arrivals_until(history, walk->begin - margin - 1);
	size_t last = dsu_arrivals_until(history, walk->cursor + margin);
	dsu_path *path = walk->path;

	history->walks++;
	if (!walk->first_interrupt)
		reach(walk, walk->first, walk->begin);
	spread_reach(walk, first, last);
	walk->first_signal = path->is_broken ? find_first_signal(walk, first, last) : INT64_MIN;
	for (size_t i = last; i-- > first && walk->cursor > walk->begin;) {
		const struct dsu_arrival *arrival = &history->arrivals.items[i];

		end_detours(walk, arrival->ts);
		return_to_first(walk, arrival->ts);
		if (arrival->to != walk->thread || arrival->ts > walk->cursor)
			continue;
		if (!is_critical(walk, arrival)) {
			walk->is_fresh &= !arrival->is_message;
			continue;
		}
		for (; arrival; arrival = late_order(walk, arrival))
			follow(walk, arrival);
	}
	end_detours(walk, INT64_MIN);
	return_to_first(walk, INT64_MIN);
	walk_thread(walk, walk->thread, walk->begin, NULL);
	free(walk->detours.items);
	for (size_t i = 0; i < path->count / 2; i++) {
		struct dsu_step step = path->items[i];

		path->items[i] = path->items[path->count - 1 - i];
		path->items[path->count - 1 - i] = step;
	}
	return dsu_timeline_failure(history->model.timeline);
}

struct dsu_error *dsu_path_find(dsu_path *path, struct dsu_request_history *history,
				const struct dsu_request *request)
{
	struct walk walk = { history,
			     path,
			     request,
			     request->begin.ts,
			     request->end.ts,
			     dsu_history_thread(history, &request->begin),
			     .thread = dsu_history_thread(history, &request->end),
			     .is_fresh = true };

	*path = (dsu_path){ .is_broken = walk.thread != walk.first && !request->is_frame };
	if (!walk.first || !walk.thread)
		return dsu_fail(DSU_ERROR_INVALID, "%s: it changed while it was read; try again",
				history->model.reading->query->paths.items[0]);
	walk.first_interrupt = interrupt_at(&walk, walk.first, walk.begin);
	return run(&walk);
}

struct dsu_error *dsu_path_of_thread(dsu_path *path, struct dsu_request_history *history,
				     const struct dsu_thread *thread, struct dsu_interval during)
{
	struct walk walk = {
		history, path, NULL, during.begin, during.end, thread, .thread = thread
	};

	*path = (dsu_path){ 0 };
	return run(&walk);
}

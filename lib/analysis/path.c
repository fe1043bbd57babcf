// SPDX-License-Identifier: MIT
/* The walk goes back from the request's end, and changes threads where one has waited for another. */
#include "analysis/walk.h"

static const struct dsu_detour *last_detour(const struct dsu_walk *walk)
{
	return walk->detours.count ? &walk->detours.items[walk->detours.count - 1] : NULL;
}

/* The walk explains nothing before this time in the thread where it is. */
static int64_t floor_of(const struct dsu_walk *walk)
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

static void push_step(struct dsu_walk *walk, struct dsu_step step, int64_t from)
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
static void take_step(struct dsu_walk *walk, struct dsu_step step, int64_t from)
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
static void walk_thread(struct dsu_walk *walk, const struct dsu_thread *thread, int64_t from,
			const struct dsu_transit *transit)
{
	while (walk->cursor > MAX(from, floor_of(walk))) {
		int64_t since = from;
		struct dsu_step step =
			dsu_step_before(walk->history, thread, transit, walk->cursor, &since);

		take_step(walk, step, since);
	}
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

static void wait_for_room(struct dsu_walk *walk, const struct dsu_arrival *arrival,
			  const struct dsu_thread *receiver, int64_t from)
{
	const struct dsu_way way = { .route = arrival->route, .channel = arrival->channel };

	take_step(walk,
		  (struct dsu_step){ .kind = DSU_STEP_QUEUE_FULL,
				     .what = dsu_way_name(&walk->history->traffic, &way),
				     .source = arrival->place,
				     .thread = receiver,
				     .blocker = receiver,
				     .card = dsu_source_card(arrival->place) },
		  from);
}

static void cross(struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	struct dsu_transit transit = transit_of(walk->history, arrival), queue = transit;
	bool was_full = arrival->is_message && arrival->full_until != INT64_MIN;
	/* Once there was room the message was in the queue, however late its push returned. */
	int64_t queued = was_full ? arrival->full_until : arrival->send_ended;
	int64_t visible = arrival->is_message ? MAX(queued, arrival->hidden_until) : queued;

	queue.kind = DSU_STEP_QUEUE;
	walk_thread(walk, arrival->to, MAX(dsu_ready_since(walk->history, arrival), visible),
		    &transit);
	walk_thread(walk, arrival->to, visible,
		    arrival->is_message || arrival->object ? &queue : NULL);
	walk_thread(walk, arrival->to, queued, &transit);
	if (was_full)
		wait_for_room(walk, arrival, arrival->to, arrival->send_began);
	else
		walk_thread(walk, arrival->from, arrival->send_began, &transit);
}

/* Once a task can begin it waits for a core to be free, and then for the scheduler. */
static void cross_to_task(struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	walk_thread(walk, arrival->to, MAX(arrival->wait_began, arrival->send_ended),
		    &(struct dsu_transit){ DSU_STEP_DISPATCH, arrival->task, false, NULL });
	walk_thread(walk, arrival->to, arrival->send_ended,
		    &(struct dsu_transit){ DSU_STEP_TURN, arrival->task, false, NULL });
}

static void begin_detour(struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	const struct dsu_detour *outer = last_detour(walk);
	struct dsu_detour detour = {
		.thread = arrival->to,
		.until = MAX(arrival->polled_since ?: dsu_ready_since(walk->history, arrival),
			     floor_of(walk)),
		.origin = walk->origin,
		.is_in_rtos = !arrival->is_message && !arrival->is_hosts,
		.is_foreign = (outer && outer->is_foreign) || dsu_walk_is_foreign(walk, arrival),
		.is_unsure = (outer && outer->is_unsure) || arrival->is_unsure,
	};

	detour.until = MAX(detour.until, arrival->interrupt_began ?: INT64_MIN);
	walk->history->model.timeline->out_of_memory |= !dsu_vector_push(&walk->detours, detour);
}

/* This ends the detours that do not reach back beyond @ts. */
static void end_detours(struct dsu_walk *walk, int64_t ts)
{
	for (const struct dsu_detour *detour;
	     (detour = last_detour(walk)) && detour->until >= ts;) {
		walk_thread(walk, walk->thread, detour->until, NULL);
		walk->thread = detour->thread;
		walk->origin = detour->origin;
		walk->signalled = NULL;
		walk->is_fresh = false;
		walk->detours.count--;
	}
}

/* What the request has set going leads back to it, so there is no need to return. */
static void drop_detours(struct dsu_walk *walk, const struct dsu_arrival *arrival)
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

static void follow(struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	walk_thread(walk, walk->thread, arrival->ts, NULL);
	if (arrival->is_room) {
		walk_thread(walk, arrival->to, arrival->send_ended, NULL);
		wait_for_room(walk, arrival, arrival->from, arrival->wait_began);
		return;
	}
	if (dsu_walk_is_detour(walk, arrival))
		begin_detour(walk, arrival);
	else
		drop_detours(walk, arrival);
	(arrival->task ? cross_to_task : cross)(walk, arrival);
	if (arrival->is_message)
		walk->origin = arrival->route != DSU_ROUTE_TO_CARD ? arrival->origin : 0;
	walk->thread = arrival->from;
	walk->signalled = arrival->is_hosts ? arrival->to : NULL;
	walk->is_fresh = arrival->is_hosts;
	walk->path->is_broken &= walk->thread != walk->first;
}

/* By the clock's error, the sender of @message may seem to have got its order only after that arrived. */
static const struct dsu_arrival *late_order(const struct dsu_walk *walk,
					    const struct dsu_arrival *message)
{
	const struct dsu_arrival *arrivals = walk->history->arrivals.items;

	for (size_t i = walk->origin && message->is_message && message->send_began > message->ts ?
				dsu_arrivals_until(walk->history, message->send_began) :
				0;
	     i-- && arrivals[i].ts > walk->cursor;) {
		if (arrivals[i].to == walk->thread && arrivals[i].origin == walk->origin &&
		    arrivals[i].send_began < message->send_began)
			return &arrivals[i];
	}
	return NULL;
}

static int64_t find_first_call(const struct dsu_walk *walk)
{
	const struct dsu_thread_history *own =
		walk->request && walk->first->process &&
				walk->first->index < walk->history->threads.count ?
			&walk->history->threads.items[walk->first->index] :
			NULL;
	const struct dsu_entry *entry = own ? dsu_last_before(&own->entries, walk->begin) : NULL;

	for (size_t i = entry ? entry + 1 - own->entries.items : 0;
	     own && i < own->entries.count && own->entries.items[i].ts < walk->cursor; i++) {
		if (own->entries.items[i].signals)
			return own->entries.items[i].ts;
	}
	return INT64_MAX;
}

/* This gives when a host's first thread first signals or sends anything, or INT64_MIN. */
static int64_t find_first_signal(const struct dsu_walk *walk, size_t first, size_t last)
{
	int64_t ts = walk->first_call;

	for (size_t i = first; i < last; i++) {
		const struct dsu_arrival *arrival = &walk->history->arrivals.items[i];

		if (arrival->from == walk->first && arrival->send_began >= walk->begin)
			ts = MIN(ts, arrival->send_began);
	}
	return ts < walk->cursor && !dsu_source_is_on_card(walk->first->source) ? ts : INT64_MIN;
}

/* However the request has come to other threads, it cannot have done so before its first signal. */
static void return_to_first(struct dsu_walk *walk, int64_t ts)
{
	if (ts >= walk->first_signal || !walk->path->is_broken || walk->detours.count)
		return;
	walk_thread(walk, walk->thread, walk->first_signal, NULL);
	walk->thread = walk->first;
	walk->first_signal = INT64_MIN;
	walk->origin = 0;
}

static struct dsu_error *run(struct dsu_walk *walk)
{
	struct dsu_request_history *history = walk->history;
	int64_t margin = walk->request ? history->margin : 0;
	size_t first = dsu_arrivals_until(history, walk->begin - margin - 1);
	size_t last = dsu_arrivals_until(history, walk->cursor + margin);
	dsu_path *path = walk->path;

	dsu_walk_spread_reach(walk, first, last);
	walk->first_call = find_first_call(walk);
	walk->first_signal = path->is_broken ? find_first_signal(walk, first, last) : INT64_MIN;
	for (size_t i = last; i-- > first && walk->cursor > walk->begin;) {
		const struct dsu_arrival *arrival = &history->arrivals.items[i];

		end_detours(walk, arrival->ts);
		return_to_first(walk, arrival->ts);
		if (arrival->to != walk->thread || arrival->ts > walk->cursor)
			continue;
		if (!dsu_walk_is_critical(walk, arrival)) {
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
	struct dsu_walk walk = { history,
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
	walk.first_interrupt = dsu_walk_interrupt_at(&walk, walk.first, walk.begin);
	return run(&walk);
}

struct dsu_error *dsu_path_of_thread(dsu_path *path, struct dsu_request_history *history,
				     const struct dsu_thread *thread, struct dsu_interval during)
{
	struct dsu_walk walk = { history,	  path, NULL, during.begin, during.end, thread,
				 .thread = thread };

	*path = (dsu_path){ 0 };
	return run(&walk);
}

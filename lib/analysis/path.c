// SPDX-License-Identifier: MIT
/* The walk goes back from the request's end, and changes threads where one has waited for another. */
#include "analysis/path.h"

#define UNREACHED INT64_MAX

struct walk {
	struct dsu_request_history *history;
	dsu_path *path;
	/* All from the cursor on is explained, and nothing before the beginning needs to be. */
	int64_t begin, cursor;
	/* By thread: from when on the request's beginning may have had an effect on it. */
	int64_t *reached;
	/* The request has begun in this thread, and in an interrupt that had begun there at that time. */
	const struct dsu_thread *first;
	int64_t first_interrupt;
	/* The walk is in this thread. */
	const struct dsu_thread *thread;
	/* It has left these threads for ones that the request has not set going, and returns at that time. */
	DSU_VECTOR(struct detour {
		const struct dsu_thread *thread;
		int64_t until;
	})
	detours;
};

static void push_step(struct walk *walk, struct dsu_step step, int64_t from)
{
	struct dsu_step *later = walk->path->count ? &walk->path->items[walk->path->count - 1] :
						     NULL;

	step.begin = MAX(from, walk->begin);
	step.end = walk->cursor;
	if (step.begin >= step.end)
		return;
	walk->cursor = step.begin;
	if (later && later->kind == step.kind && later->what == step.what &&
	    later->source == step.source && later->thread == step.thread &&
	    later->rival == step.rival && later->holder == step.holder &&
	    ((step.kind != DSU_STEP_TURN && step.kind != DSU_STEP_QUEUE) ||
	     later->rival_span == step.rival_span))
		later->begin = step.begin;
	else
		walk->history->model.timeline->out_of_memory |= !dsu_vector_push(walk->path, step);
}

static bool waits_for_card(const struct dsu_step *step, const struct dsu_source *card)
{
	if (dsu_source_is_on_card(step->source))
		return dsu_source_card(step->source) == card;
	return step->kind == DSU_STEP_BUS || step->kind == DSU_STEP_QUEUE_FULL ||
	       step->kind == DSU_STEP_MESSAGE;
}

/* Explain the time from @from to the cursor by @step, but for the simulator's lag. */
static void take_step(struct walk *walk, struct dsu_step step, int64_t from)
{
	for (size_t i = walk->history->jumps.count;
	     i-- && walk->history->jumps.items[i].end > from;) {
		const struct dsu_card_jump *jump = &walk->history->jumps.items[i];

		if (jump->begin >= walk->cursor || !waits_for_card(&step, jump->card))
			continue;
		push_step(walk, step, jump->end);
		push_step(walk,
			  (struct dsu_step){
				  .kind = DSU_STEP_SIM_LAG, .what = "", .source = jump->card },
			  MAX(jump->begin, from));
	}
	push_step(walk, step, from);
}

static enum dsu_step_kind kind_on_host(const struct dsu_request_history *history,
				       const struct dsu_entry *entry,
				       const struct dsu_transit *transit)
{
	unsigned int traits =
		entry->span < 0 ? 0 : history->model.vocabulary->span_traits.items[entry->span];
	bool is_users = !(traits & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER));

	if (entry->state == DSU_RUNNABLE)
		return entry->waking ? DSU_STEP_WAKE_UP : DSU_STEP_CPU_WAIT;
	if (transit && (entry->state == DSU_ASLEEP || !history->knows_scheduling || is_users))
		return transit->kind;
	if (entry->state == DSU_ASLEEP)
		return DSU_STEP_ASLEEP;
	if (is_users)
		return DSU_STEP_PROGRAM;
	return traits & DSU_SPAN_IN_DRIVER ? DSU_STEP_DRIVER : DSU_STEP_LIBRARY;
}

static enum dsu_step_kind kind_of(const struct dsu_request_history *history,
				  const struct dsu_thread *thread, const struct dsu_entry *entry,
				  const struct dsu_transit *transit)
{
	/* Whatever keeps a receiver from a message that is there, but for the scheduler. */
	if (transit && transit->kind == DSU_STEP_QUEUE && entry->state != DSU_RUNNABLE)
		return DSU_STEP_QUEUE;
	if (transit && transit->kind == DSU_STEP_TURN)
		return DSU_STEP_TURN;
	if (entry->state == DSU_INTERRUPTED)
		return DSU_STEP_INTERRUPT;
	if (entry->state == DSU_STALLED)
		return DSU_STEP_STALL;
	if (entry->is_locked_out)
		return DSU_STEP_LOCK;
	if (!dsu_source_is_on_card(thread->source))
		return kind_on_host(history, entry, transit);
	if (entry->state == DSU_SWITCHED_OUT)
		return DSU_STEP_SWITCHED_OUT;
	return transit ? transit->kind : DSU_STEP_FIRMWARE;
}

static const char *span_name(const struct dsu_request_history *history, int32_t span)
{
	return span < 0 ? "" : dsu_span_name(&history->model, span);
}

static struct dsu_step step_for(const struct dsu_request_history *history,
				const struct dsu_thread *thread, const struct dsu_entry *entry,
				const struct dsu_transit *transit)
{
	struct dsu_step step = {
		.kind = kind_of(history, thread, entry, transit),
		.what = span_name(history, entry->span),
		.source = entry->source ?: thread->source,
		.thread = thread,
	};

	if (transit && step.kind == transit->kind)
		step.what = transit->what;
	/* In which span the scheduler or an interrupt struck is chance. */
	else if (step.kind == DSU_STEP_CPU_WAIT || step.kind == DSU_STEP_WAKE_UP ||
		 (step.kind == DSU_STEP_INTERRUPT && !dsu_source_is_on_card(step.source)))
		step.what = "";
	if (step.kind == DSU_STEP_LOCK || step.kind == DSU_STEP_CPU_WAIT)
		step.rival = entry->rival;
	if (step.kind == DSU_STEP_QUEUE && transit && transit->is_of_object)
		step.rival = thread;
	if ((step.kind == DSU_STEP_TURN || step.rival == thread) && entry->span >= 0) {
		step.rival = thread;
		step.rival_span = span_name(history, entry->span);
	}
	if (step.kind == DSU_STEP_LOCK && entry->rival_span >= 0)
		step.rival_span = span_name(history, entry->rival_span);
	return step;
}

/* Back to @from. @transit may be NULL. */
static void walk_thread(struct walk *walk, const struct dsu_thread *thread, int64_t from,
			const struct dsu_transit *transit)
{
	while (walk->cursor > MAX(from, walk->begin)) {
		int64_t since = from;
		const struct dsu_entry *entry =
			dsu_entry_before(walk->history, thread, walk->cursor, &since);
		struct dsu_step step = step_for(walk->history, thread, entry, transit);

		if (dsu_source_is_on_card(step.source))
			dsu_explain_firmware_step(walk->history, &step, entry, transit,
						  walk->cursor, &since);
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

/* A push was held up if it ended only after a pop, of a message that was not just the one before. */
static int64_t full_until(const struct dsu_request_history *history,
			  const struct dsu_arrival *message)
{
	int64_t until = INT64_MIN;

	for (const struct dsu_arrival *other = message; message->route != DSU_ROUTE_DECLARED &&
							other-- > history->arrivals.items &&
							other->ts > message->send_began;) {
		if (other->is_message && other->route == message->route &&
		    other->channel.high == message->channel.high &&
		    other->channel.low == message->channel.low &&
		    other->ts <= message->send_ended &&
		    (int32_t)(message->sequence - other->sequence) > 1)
			until = other->ts;
	}
	return until;
}

static void cross(struct walk *walk, const struct dsu_arrival *arrival)
{
	static const enum dsu_step_kind kinds[] = {
		[DSU_ROUTE_TO_CARD] = DSU_STEP_BUS,
		[DSU_ROUTE_TO_HOST] = DSU_STEP_BUS,
		[DSU_ROUTE_TO_CLUSTER] = DSU_STEP_TRANSFER,
		[DSU_ROUTE_DECLARED] = DSU_STEP_MESSAGE,
	};
	struct dsu_transit transit = { DSU_STEP_WAKE_UP, arrival->object ?: "", arrival->object };
	int64_t full = arrival->is_message ? full_until(walk->history, arrival) : INT64_MIN;
	int64_t ready = ready_since(walk->history, arrival);
	/* Once there was room the message was in the queue, however late its push returned. */
	int64_t queued = full == INT64_MIN ? arrival->send_ended : full;

	if (arrival->is_message)
		transit = (struct dsu_transit){ kinds[arrival->route],
						dsu_way_name(&walk->history->traffic,
							     &(struct dsu_way){
								     .route = arrival->route,
								     .channel = arrival->channel }),
						false };
	walk_thread(walk, arrival->to, MAX(ready, queued), &transit);
	walk_thread(walk, arrival->to, queued,
		    arrival->is_message || arrival->object ?
			    &(struct dsu_transit){ DSU_STEP_QUEUE, transit.what,
						   transit.is_of_object } :
			    NULL);
	if (full == INT64_MIN)
		walk_thread(walk, arrival->from, arrival->send_began, &transit);
	else
		take_step(walk,
			  (struct dsu_step){ .kind = DSU_STEP_QUEUE_FULL,
					     .what = transit.what,
					     .source = arrival->place,
					     .thread = arrival->to },
			  arrival->send_began);
}

/* Once a task can begin it waits for a core to be free, and then for the scheduler. */
static void cross_to_task(struct walk *walk, const struct dsu_arrival *arrival)
{
	walk_thread(walk, arrival->to, MAX(arrival->wait_began, arrival->send_ended),
		    &(struct dsu_transit){ DSU_STEP_DISPATCH, arrival->task, false });
	walk_thread(walk, arrival->to, arrival->send_ended,
		    &(struct dsu_transit){ DSU_STEP_TURN, arrival->task, false });
}

static int64_t interrupt_at(const struct walk *walk, const struct dsu_thread *thread, int64_t ts)
{
	return dsu_status_before(&walk->history->rtos, thread, ts + 1, &(int64_t){ 0 })
		->interrupt_began;
}

/* Firmware's interrupt is no effect of the thread that it happens to hit, nor the reverse. */
static bool is_effect(const struct walk *walk, const struct dsu_arrival *arrival)
{
	int64_t reached = walk->reached[arrival->from->index];

	if (walk->first_interrupt && arrival->from == walk->first &&
	    arrival->send_began >= walk->begin &&
	    (arrival->interrupt_began ?: interrupt_at(walk, arrival->from, arrival->send_began)) ==
		    walk->first_interrupt)
		return true;
	return reached <= arrival->send_began &&
	       (!arrival->interrupt_began || reached >= arrival->interrupt_began);
}

static void spread_reach(struct walk *walk)
{
	/* Within the clock's bound an effect may come before its cause, so once may not be enough. */
	for (bool changed = true; changed;) {
		changed = false;
		dsu_vector_for_each(arrival, &walk->history->arrivals) {
			int64_t *reached = &walk->reached[arrival->to->index];

			if (arrival->ts < *reached && is_effect(walk, arrival)) {
				*reached = arrival->ts;
				changed = true;
			}
		}
	}
}

/* A message that was there already has held nothing up, unless it is how the request came. */
static bool is_critical(const struct walk *walk, const struct dsu_arrival *arrival,
			const struct dsu_request *request)
{
	int64_t end = request->end.ts;

	/* A frame's path keeps to its own firings. One that begins at the cursor is not reached yet. */
	if (arrival->task && request->is_frame)
		return arrival->ts < walk->cursor;
	if (arrival->has_blocked)
		return true;
	if (!is_effect(walk, arrival))
		return false;
	return arrival->ts == end || walk->reached[arrival->to->index] >= arrival->ts ||
	       ready_since(walk->history, arrival) <= arrival->send_ended;
}

static struct detour *last_detour(struct walk *walk)
{
	return walk->detours.count ? &walk->detours.items[walk->detours.count - 1] : NULL;
}

/* This ends the detours that do not reach back beyond @ts. */
static void end_detours(struct walk *walk, int64_t ts)
{
	for (struct detour *detour; (detour = last_detour(walk)) && detour->until >= ts;) {
		walk_thread(walk, walk->thread, detour->until, NULL);
		walk->thread = detour->thread;
		walk->detours.count--;
	}
}

/*
 * A thread or an interrupt that the request has not set going explains only the time for which the
 * receiver has waited for it.
 */
static void follow(struct walk *walk, const struct dsu_arrival *arrival)
{
	const struct detour *outer = last_detour(walk);
	struct detour detour = { arrival->to, arrival->wait_began };

	walk_thread(walk, walk->thread, arrival->ts, NULL);
	if (arrival->has_blocked && !is_effect(walk, arrival)) {
		detour.until = MAX(detour.until, outer ? outer->until : INT64_MIN);
		detour.until = MAX(detour.until, arrival->interrupt_began ?: INT64_MIN);
		walk->history->model.timeline->out_of_memory |=
			!dsu_vector_push(&walk->detours, detour);
	} else {
		walk->detours.count = 0;
	}
	(arrival->task ? cross_to_task : cross)(walk, arrival);
	walk->thread = arrival->from;
}

struct dsu_error *dsu_path_find(dsu_path *path, struct dsu_request_history *history,
				const struct dsu_request *request)
{
	const struct dsu_model *model = &history->model;
	const struct dsu_thread *first = dsu_history_thread(history, &request->begin),
				*thread = dsu_history_thread(history, &request->end);
	__autofree int64_t *reached = calloc(model->threads.count + 1, sizeof(*reached));
	struct walk walk = { history, path,  request->begin.ts, request->end.ts,
			     reached, first, .thread = thread };

	*path = (dsu_path){ 0 };
	DSU_TRY(reached ? dsu_timeline_failure(model->timeline) : dsu_no_memory());
	if (!first || !thread)
		return dsu_fail(DSU_ERROR_INVALID, "%s: it changed while it was read; try again",
				model->reading->query->paths.items[0]);
	walk.first_interrupt = interrupt_at(&walk, first, walk.begin);
	for (size_t i = 0; i < model->threads.count; i++)
		reached[i] = (i == first->index && !walk.first_interrupt) || request->is_frame ?
				     walk.begin :
				     UNREACHED;
	spread_reach(&walk);
	for (size_t i = history->arrivals.count; i-- && walk.cursor > walk.begin;) {
		const struct dsu_arrival *arrival = &history->arrivals.items[i];

		end_detours(&walk, arrival->ts);
		if (arrival->to == walk.thread && arrival->ts <= walk.cursor &&
		    is_critical(&walk, arrival, request))
			follow(&walk, arrival);
	}
	end_detours(&walk, INT64_MIN);
	walk_thread(&walk, walk.thread, walk.begin, NULL);
	free(walk.detours.items);
	for (size_t i = 0; i < path->count / 2; i++) {
		struct dsu_step step = path->items[i];

		path->items[i] = path->items[path->count - 1 - i];
		path->items[path->count - 1 - i] = step;
	}
	return dsu_timeline_failure(model->timeline);
}

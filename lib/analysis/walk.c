// SPDX-License-Identifier: MIT
/* Which arrivals a walk follows, and how far. */
#include "analysis/walk.h"

#define UNREACHED INT64_MAX

int64_t dsu_ready_since(const struct dsu_request_history *history,
			const struct dsu_arrival *arrival)
{
	int64_t since = INT64_MIN;
	const struct dsu_entry *entry;

	if (arrival->wait_began != INT64_MIN)
		return arrival->wait_began;
	entry = dsu_entry_before(history, arrival->to, arrival->ts, &since);
	/* It is for firmware's interrupt, and not for the thread that this has hit. */
	if (entry->state == DSU_INTERRUPTED && dsu_source_is_on_card(arrival->place))
		return since;
	while (since != INT64_MIN && !entry->at_edge) {
		if (entry == history->threads.items[arrival->to->index].entries.items)
			return INT64_MIN;
		since = (--entry)->ts;
	}
	return since;
}

/* This says from when on the walk's beginning may have had an effect on the thread. */
static int64_t reached_at(const struct dsu_walk *walk, const struct dsu_thread *thread)
{
	const struct dsu_reach *reach = &walk->history->reaches[thread->index];

	if (walk->request && walk->request->is_frame)
		return walk->begin;
	return reach->walk == walk->history->walks ? reach->ts : UNREACHED;
}

static void reach(struct dsu_walk *walk, const struct dsu_thread *thread, int64_t ts)
{
	walk->history->reaches[thread->index] = (struct dsu_reach){ walk->history->walks, ts };
}

int64_t dsu_walk_interrupt_at(const struct dsu_walk *walk, const struct dsu_thread *thread,
			      int64_t ts)
{
	return dsu_status_before(&walk->history->rtos, thread, ts + 1, &(int64_t){ 0 })
		->interrupt_began;
}

/* Firmware's interrupt is no effect of the thread that it happens to hit, nor the reverse. */
static bool is_effect(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	int64_t reached = reached_at(walk, arrival->from);

	if (walk->first_interrupt && arrival->from == walk->first &&
	    arrival->send_began >= walk->begin &&
	    (arrival->interrupt_began ?:
		     dsu_walk_interrupt_at(walk, arrival->from, arrival->send_began)) ==
		    walk->first_interrupt)
		return true;
	return reached <= arrival->send_began &&
	       (!arrival->interrupt_began || reached >= arrival->interrupt_began);
}

void dsu_walk_spread_reach(struct dsu_walk *walk, size_t first, size_t last)
{
	walk->history->walks++;
	if (!walk->first_interrupt)
		reach(walk, walk->first, walk->begin);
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
static bool has_waited(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	return arrival->has_blocked ||
	       (arrival->wait_began == INT64_MIN && !arrival->task &&
		dsu_ready_since(walk->history, arrival) <= arrival->send_ended);
}

/* This says whether a thread pops the answer that the walk is after, its own or another's. */
static bool is_awaited_answer(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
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
static bool ends_declared(const struct dsu_walk *walk, const struct dsu_arrival *answer)
{
	return walk->request && walk->request->is_declared && walk->is_fresh && !walk->signalled &&
	       is_effect(walk, answer);
}

/* A message that was there already has held nothing up, unless it is how the request came. */
bool dsu_walk_is_critical(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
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
	       dsu_ready_since(walk->history, arrival) <= arrival->send_ended ||
	       (arrival->is_repeat && arrival->from == walk->first && !walk->detours.count);
}

static bool message_is_detour(const struct dsu_walk *walk, const struct dsu_arrival *message)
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
static bool signal_is_detour(const struct dsu_walk *walk, const struct dsu_arrival *signal)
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

bool dsu_walk_is_detour(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	if (!has_waited(walk, arrival))
		return false;
	if (arrival->is_message)
		return message_is_detour(walk, arrival);
	if (arrival->is_hosts)
		return signal_is_detour(walk, arrival);
	return !is_effect(walk, arrival);
}

/* A thread that has signalled others, or made one, and then waits, is taken to get what it asked for. */
static bool is_reply(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	return arrival->is_hosts && arrival->to == walk->first &&
	       walk->first_call <= arrival->wait_began;
}

bool dsu_walk_is_foreign(const struct dsu_walk *walk, const struct dsu_arrival *arrival)
{
	return !is_effect(walk, arrival) && !is_reply(walk, arrival);
}

// SPDX-License-Identifier: MIT
/* The part of a history that schedulers tell: which threads ran, who kept them waiting, who woke them. */
#include "analysis/history.h"

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, scheduling);
}

static bool is_in_syscall(const struct dsu_thread *thread)
{
	return thread->open && dsu_innermost_span(thread)->traits & DSU_SPAN_IN_KERNEL;
}

/* Unless the trace has the timers, their wake-ups seem to come from whichever thread had the CPU. */
static void take_waker(struct dsu_request_history *history, const struct dsu_thread *waker,
		       const struct dsu_thread *thread, const struct dsu_event *event)
{
	bool is_sure = history->knows_timers || is_in_syscall(waker);
	struct dsu_entry *sleep = &history->threads.items[thread->index].now;

	sleep->has_unsure_waker = !is_sure;
	dsu_history_arrive(history, &(struct dsu_arrival){ .send_began = event->ts,
							   .send_ended = event->ts,
							   .wait_began = thread->state_since,
							   .ts = event->ts,
							   .from = waker,
							   .to = thread,
							   .place = event->source,
							   .has_blocked = true,
							   .is_hosts = true,
							   .is_unsure = !is_sure });
}

/* The thread, which is on the host, has been made ready by whatever @event is part of. */
static void note_waking(struct dsu_request_history *history, struct dsu_thread *thread,
			const struct dsu_event *event)
{
	const struct dsu_thread *waker = dsu_thread_of(&history->model, event);
	const struct dsu_thread_history *own = dsu_history_of_thread(history, thread);

	history->knows_wakers = true;
	for (size_t i = 0; waker && waker->open_interrupts && i < waker->open; i++) {
		if (!(waker->stack.items[i].traits & DSU_SPAN_INTERRUPT))
			continue;
		dsu_history_write(history, thread,
				  (struct dsu_entry){ .ts = waker->stack.items[i].begin.ts,
						      .source = event->source,
						      .state = DSU_INTERRUPTED });
		return;
	}
	/*
	 * In our library it waits for the card, and a simulator's own thread is no part of the path.
	 * The holders of a lock explain a wait for it.
	 */
	if (own && waker && waker->id && !history->turns[event->source->index].is_in_timer &&
	    !(dsu_traits_of(history, own->now.span) & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER)) &&
	    own->now.awaits != DSU_AWAIT_LOCK)
		take_waker(history, waker, thread, event);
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
	dsu_history_write(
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
	struct dsu_thread_history *own =
		change->next ? dsu_history_of_thread(history, change->next) : NULL;
	struct dsu_entry *wait = own && own->entries.count && own->last_end == event->ts ?
					 &own->entries.items[own->entries.count - 1] :
					 NULL;

	if (dsu_source_is_on_card(event->source)) {
		if (wait && wait->state == DSU_SWITCHED_OUT)
			wait->source = event->source;
		return;
	}
	history->knows_scheduling = true;
	turns->is_in_timer = false;
	if (wait && wait->state == DSU_RUNNABLE) {
		wait->source = event->source;
		wait->rival = longest_turn(turns, change, wait->ts);
		wait->waking &= !wait->rival;
	}
	turns->items[turns->count++ % DSU_TURNS_KEPT] =
		(struct dsu_turn){ event->ts, change->next };
}

static void on_timer(struct dsu_sink *sink, const struct dsu_event *event,
		     const struct dsu_meaning *meaning, bool selected)
{
	(void)selected;
	history_of(sink)->turns[event->source->index].is_in_timer = meaning->detail ==
								    DSU_TIMER_BEGINS;
}

void dsu_history_follow_scheduling(struct dsu_request_history *history)
{
	static const struct dsu_sink_ops ops = {
		.state = on_state,
		.context_switch = on_switch,
		.meaning = on_timer,
		.roles = DSU_ROLE_BIT(TIMER),
	};

	history->knows_timers = history->model.vocabulary->roles & DSU_ROLE_BIT(TIMER);
	dsu_model_subscribe(&history->model, &history->scheduling, &ops);
}

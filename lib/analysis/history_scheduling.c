// SPDX-License-Identifier: MIT
/* The part of a history that schedulers tell: which threads ran, and who kept them waiting. */
#include "analysis/history.h"

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, scheduling);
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
	struct dsu_entry entry = { .ts = event->ts,
				   .source = event->source,
				   .state = next,
				   .waking = thread->state == DSU_ASLEEP && next == DSU_RUNNABLE };

	/* In firmware all the time that a thread does not run is of one kind. */
	if (!dsu_source_is_on_card(event->source))
		dsu_host_wakes_take_state(history, thread, next, event);
	else if (next > DSU_INTERRUPTED)
		entry.state = DSU_SWITCHED_OUT;
	dsu_history_write(history, thread, entry);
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
	if (wait && wait->state == DSU_RUNNABLE) {
		wait->source = event->source;
		wait->rival = longest_turn(turns, change, wait->ts);
		wait->waking &= !wait->rival;
	}
	turns->items[turns->count++ % DSU_TURNS_KEPT] =
		(struct dsu_turn){ event->ts, change->next };
}

void dsu_history_follow_scheduling(struct dsu_request_history *history)
{
	static const struct dsu_sink_ops ops = {
		.state = on_state,
		.context_switch = on_switch,
	};

	dsu_model_subscribe(&history->model, &history->scheduling, &ops);
}

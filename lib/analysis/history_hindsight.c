// SPDX-License-Identifier: MIT
/* The dependencies that no single event shows, and that are found once a history has been read. */
#include "analysis/history.h"

/* A thread that goes on within this last share of its silence has waited for what came then. */
#define PROMPT_PARTS 10
/* So many threads that fell silent during a join are tried as the one that it was for. */
#define JOINED_TRIES 64

typedef DSU_VECTOR(struct dsu_arrival) arrival_list;

struct last_event {
	int64_t ts;
	const struct dsu_thread *thread;
};

/* Of the hand-overs that are assumed to end one silence, the latest comes last and is followed. */
static int compare_arrivals(const void *left, const void *right)
{
	const struct dsu_arrival *a = left, *b = right;

	return DSU_COMPARE(a->ts, b->ts) ?:
					   DSU_COMPARE(a->is_assumed ? a->send_began : INT64_MAX,
				       b->is_assumed ? b->send_began : INT64_MAX);
}

static int compare_last_events(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct last_event *)a)->ts, ((const struct last_event *)b)->ts);
}

/* A push was held up if it ended only after a pop, of a message that was not just the one before. */
static const struct dsu_arrival *pop_that_made_room(const struct dsu_request_history *history,
						    const struct dsu_arrival *message)
{
	const struct dsu_arrival *first = NULL;

	for (size_t i = dsu_arrivals_until(history, MIN(message->send_ended, message->ts));
	     message->route != DSU_ROUTE_DECLARED && i-- &&
	     history->arrivals.items[i].ts > message->send_began;) {
		const struct dsu_arrival *other = &history->arrivals.items[i];

		if (other->is_message && other->route == message->route &&
		    other->channel.high == message->channel.high &&
		    other->channel.low == message->channel.low &&
		    (int32_t)(message->sequence - other->sequence) > 1)
			first = other;
	}
	return first;
}

static bool add_room(const struct dsu_request_history *history, struct dsu_arrival *message,
		     arrival_list *added)
{
	const struct dsu_arrival *pop = pop_that_made_room(history, message);

	message->full_until = pop ? pop->ts : INT64_MIN;
	return !pop || pop->to == message->from ||
	       dsu_vector_push(added, (struct dsu_arrival){ .ts = message->send_ended,
							    .send_began = pop->ts,
							    .send_ended = pop->ts,
							    .wait_began = message->send_began,
							    .from = pop->to,
							    .to = message->from,
							    .place = message->place,
							    .object = "room",
							    .has_blocked = true,
							    .is_room = true });
}

/*
 * One thread has popped another's answer, and no event says how it has told that one. If the asker
 * was silent then and went on at once, it has waited for the answer.
 */
static bool add_hand_over(const struct dsu_request_history *history,
			  const struct dsu_arrival *answer, arrival_list *added)
{
	const struct dsu_entry *entry =
		dsu_entry_before(history, answer->asker, answer->ts, &(int64_t){ 0 });
	struct dsu_interval silence = dsu_silence_around(history, answer->asker, answer->ts);

	if (answer->asker == answer->to || entry->awaits ||
	    dsu_traits_of(history, entry->span) & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER) ||
	    (history->knows_wakers && entry->state == DSU_ASLEEP) || silence.begin == INT64_MIN ||
	    silence.end == INT64_MAX ||
	    silence.end - answer->ts > (silence.end - silence.begin) / PROMPT_PARTS)
		return true;
	return dsu_vector_push(added, (struct dsu_arrival){ .ts = silence.end,
							    .send_began = answer->ts,
							    .send_ended = answer->ts,
							    .wait_began = silence.begin,
							    .from = answer->to,
							    .to = answer->asker,
							    .place = answer->place,
							    .has_blocked = true,
							    .is_hosts = true,
							    .is_assumed = true });
}

/* A join is taken to be for the last thread of its process that has fallen silent for good. */
static bool find_joined(struct dsu_request_history *history)
{
	DSU_VECTOR(struct last_event) ends = { 0 };
	bool stored = true;

	dsu_vector_for_each(thread, &history->model.threads.kept) {
		const struct dsu_thread_history *own = dsu_history_of_thread(history, *thread);

		if (own && own->edges && own->now.span < 0 && (*thread)->process)
			stored &= dsu_vector_push(&ends,
						  (struct last_event){ own->last_edge, *thread });
	}
	dsu_vector_sort(&ends, compare_last_events);
	dsu_vector_for_each(join, &history->arrivals) {
		const struct last_event *last = join->from ? NULL :
							     dsu_last_before(&ends, join->ts);

		for (size_t i = last ? last + 1 - ends.items : 0, tries = JOINED_TRIES;
		     !join->from && tries-- && i-- && ends.items[i].ts >= join->wait_began;) {
			if (ends.items[i].thread->process != join->to->process)
				continue;
			join->from = ends.items[i].thread;
			join->send_began = join->send_ended = ends.items[i].ts;
		}
	}
	free(ends.items);
	return stored;
}

/* A thread that does wake another is likely to have an event of its own at about that time. */
static bool is_likely_waker(const struct dsu_request_history *history,
			    const struct dsu_arrival *wake)
{
	struct dsu_interval silence = dsu_silence_around(history, wake->from, wake->ts);
	int64_t near = (wake->ts - wake->wait_began) / PROMPT_PARTS;

	return silence.begin >= wake->ts - near || silence.end <= wake->ts + near;
}

static void drop_unfounded(struct dsu_request_history *history)
{
	size_t kept = 0;

	dsu_vector_for_each(arrival, &history->arrivals) {
		if (arrival->from && (!arrival->is_unsure || is_likely_waker(history, arrival)))
			history->arrivals.items[kept++] = *arrival;
	}
	history->arrivals.count = kept;
}

/* This gives false if memory is short. */
static bool follow_messages(struct dsu_request_history *history, arrival_list *added)
{
	__autofree uint64_t *last_origins =
		calloc(history->model.threads.count + 1, sizeof(uint64_t));
	bool stored = last_origins;

	dsu_vector_for_each(message, &history->arrivals) {
		if (!stored || !message->is_message)
			continue;
		message->has_blocked = message->wait_began != INT64_MIN &&
				       message->wait_began < message->send_began;
		message->follows_own = message->origin == last_origins[message->to->index];
		last_origins[message->to->index] = message->origin;
		if (message->route == DSU_ROUTE_TO_HOST)
			message->asker = dsu_table_get(&history->askers,
						       (struct dsu_key){ 0, message->origin });
		stored = add_room(history, message, added) &&
			 (!message->asker || add_hand_over(history, message, added));
	}
	return stored;
}

void dsu_history_complete(struct dsu_request_history *history)
{
	arrival_list added = { 0 };
	bool stored = find_joined(history);

	drop_unfounded(history);
	dsu_vector_sort(&history->arrivals, compare_arrivals);
	stored = stored && follow_messages(history, &added);
	dsu_vector_for_each(arrival, &added)
		stored = stored && dsu_vector_push(&history->arrivals, *arrival);
	if (added.count)
		dsu_vector_sort(&history->arrivals, compare_arrivals);
	history->model.timeline->out_of_memory |= !stored;
	free(added.items);
}

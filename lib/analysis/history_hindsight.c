// SPDX-License-Identifier: MIT
/* The dependencies that no single event shows, and that are found once a history has been read. */
#include "analysis/history.h"

/* A simulator jumps within this time after a push, and only then does the host see the message. */
#define JUMP_DUE_NS NSEC_PER_MSEC

typedef DSU_VECTOR(struct dsu_arrival) arrival_list;

/* Of the hand-overs that are assumed to end one silence, the latest comes last and is followed. */
static int compare_arrivals(const void *left, const void *right)
{
	const struct dsu_arrival *a = left, *b = right;

	return DSU_COMPARE(a->ts, b->ts) ?:
					   DSU_COMPARE(a->is_assumed ? a->send_began : INT64_MAX,
				       b->is_assumed ? b->send_began : INT64_MAX);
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
							    .route = message->route,
							    .channel = message->channel,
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
	    silence.end - answer->ts > (silence.end - silence.begin) / DSU_PROMPT_PARTS)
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

static int64_t hidden_until(const struct dsu_request_history *history,
			    const struct dsu_arrival *message)
{
	const struct dsu_source *card = dsu_source_card(message->from->source);
	const dsu_intervals *jumps = card ? &history->jumps[card->index] : NULL;
	const struct dsu_interval *before = jumps ? dsu_last_before(jumps, message->send_began) :
						    NULL;
	size_t next = before ? before + 1 - jumps->items : 0;

	if (message->route != DSU_ROUTE_TO_HOST || !jumps || next == jumps->count ||
	    jumps->items[next].begin > message->send_ended + JUMP_DUE_NS)
		return INT64_MIN;
	return MIN(jumps->items[next].end, message->ts);
}

/* This gives when the pops began that have failed just before the one of @message, or 0. */
static int64_t tried_since(const struct dsu_request_history *history,
			   const struct dsu_arrival *message)
{
	const struct dsu_entry *first = history->threads.items[message->to->index].entries.items;
	const struct dsu_entry *entry = dsu_last_before(
		&history->threads.items[message->to->index].entries, message->wait_began);
	int64_t since = 0;

	for (size_t i = entry ? entry + 1 - first : 0, others = 0; i-- && others < 2;) {
		if (first[i].times_out &&
		    dsu_traits_of(history, first[i].span) & DSU_SPAN_IN_LIBRARY) {
			since = first[i].ts;
			others = 0;
		} else {
			others += first[i].at_edge;
		}
	}
	return since;
}

/*
 * A program may wait in poll(), on a flag, or in pops that time out. This gives from
 * when on it has, or 0. It has popped its message before at @popped.
 */
static int64_t polled_since(const struct dsu_request_history *history,
			    const struct dsu_arrival *message, int64_t popped)
{
	int64_t came = MAX(message->send_began, message->hidden_until);
	const struct dsu_entry *entry =
		dsu_entry_before(history, message->to, came, &(int64_t){ 0 });
	struct dsu_interval silence = dsu_silence_around(history, message->to, came);
	unsigned int traits = dsu_traits_of(history, entry->span);
	int64_t tried;

	if (message->route != DSU_ROUTE_TO_HOST || message->to->index >= history->threads.count)
		return 0;
	tried = tried_since(history, message);
	if (tried || message->has_blocked)
		return tried;
	if (entry->awaits || traits & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER) ||
	    silence.begin == INT64_MIN || popped > silence.begin)
		return 0;
	return traits & DSU_SPAN_WAITS || message->ts - came <=
						  (message->ts - silence.begin) / DSU_PROMPT_PARTS ?
		       silence.begin :
		       0;
}

/* This gives false if memory is short. */
static bool follow_messages(struct dsu_request_history *history, arrival_list *added)
{
	__autofree struct last_message {
		uint64_t origin;
		int64_t ts;
	} *lasts = calloc(history->model.threads.count + 1, sizeof(*lasts));
	bool stored = lasts;

	dsu_vector_for_each(message, &history->arrivals) {
		struct last_message *last;

		if (!stored || !message->is_message)
			continue;
		last = &lasts[message->to->index];
		message->hidden_until = hidden_until(history, message);
		message->has_blocked = message->wait_began != INT64_MIN &&
				       message->wait_began <
					       MAX(message->send_began, message->hidden_until);
		message->polled_since = polled_since(history, message, last->ts);
		message->has_blocked |= message->polled_since != 0;
		message->follows_own = message->origin == last->origin;
		*last = (struct last_message){ message->origin, message->ts };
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
	bool stored;

	dsu_host_wakes_complete(history);
	dsu_vector_sort(&history->arrivals, compare_arrivals);
	stored = follow_messages(history, &added);
	dsu_vector_for_each(arrival, &added)
		stored = stored && dsu_vector_push(&history->arrivals, *arrival);
	if (added.count)
		dsu_vector_sort(&history->arrivals, compare_arrivals);
	history->model.timeline->out_of_memory |= !stored;
	free(added.items);
}

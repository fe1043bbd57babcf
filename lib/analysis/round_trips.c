// SPDX-License-Identifier: MIT
/*
 * A firmware thread works for the message that it popped last, and hands that on with what it sends
 * to other clusters. Its next push answers it. Firmware that pops ahead is taken to answer in order.
 */
#include "analysis/round_trips.h"

/* So many messages may come before those that are of no more use are freed. */
#define MESSAGES_BETWEEN_SWEEPS 4096
/* With more than this many awaiting their answers, the older half is taken to get none. */
#define HELD_MAX 8192

struct queue_counts {
	uint64_t popped, answered;
	/* This is the place among the popped of the latest that has been answered. */
	uint64_t last_answered;
};

struct message {
	/* The firmware has sent it, and it serves this message to the card; or this is 0. */
	uint64_t origin;
	bool has_origin;
	/* The rest is of a message to the card. */
	struct dsu_round_trip trip;
	struct queue_counts *queue;
	uint64_t place;
	/* The firmware has pushed its answer; the host has popped that. */
	bool is_claimed, is_answered;
};

struct dsu_held_message {
	uint64_t id;
	uint32_t thread;
	const struct dsu_source *cluster;
};

static struct dsu_round_trips *trips_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_round_trips, sink);
}

static struct dsu_key message_key(uint64_t id)
{
	return (struct dsu_key){ 0, id };
}

/* This gives what @table has at @key, after making it if need be; NULL if memory is short. */
static void *entry_at(struct dsu_round_trips *trips, struct dsu_table *table, struct dsu_key key,
		      size_t size)
{
	void *entry = dsu_table_ensure(table, key, size);

	trips->sink.model->timeline->out_of_memory |= !entry;
	return entry;
}

static struct message *message_of(struct dsu_round_trips *trips, uint64_t id)
{
	return entry_at(trips, &trips->messages, message_key(id), sizeof(struct message));
}

/* This moves a message, if it is known, and its origin into @kept. */
static void keep(struct dsu_round_trips *trips, uint64_t id, struct dsu_table *kept)
{
	for (struct message *message; (message = dsu_table_get(&trips->messages, message_key(id)));
	     id = message->origin) {
		if (!dsu_table_put(kept, message_key(id), message)) {
			trips->sink.model->timeline->out_of_memory = true;
			return;
		}
		dsu_table_remove(&trips->messages, message_key(id));
	}
}

/* A request can still be answered while a thread serves it, or a message for it is on its way. */
static void sweep(struct dsu_round_trips *trips)
{
	const struct dsu_flows *flows = &trips->sink.model->flows;
	struct dsu_table kept = { 0 };
	const struct dsu_flow *flow;

	TAILQ_FOREACH(flow, &flows->by_age, age)
		keep(trips, flow->id, &kept);
	for (size_t i = 0; i < trips->serving.capacity; i++)
		keep(trips, (uintptr_t)trips->serving.slots[i].value, &kept);
	dsu_vector_for_each(held, &trips->held)
		keep(trips, held->id, &kept);
	dsu_table_free(&trips->messages, true);
	trips->messages = kept;
	/* The more there was to look at, the longer until the next time. */
	trips->sweep_at =
		kept.count + flows->pending + trips->serving.count + MESSAGES_BETWEEN_SWEEPS;
}

static const struct dsu_source *cluster_of(const struct dsu_source *source)
{
	return dsu_source_cluster(source) ?: source;
}

static struct dsu_key thread_server(const struct dsu_thread *thread)
{
	return (struct dsu_key){ 0, thread->index };
}

static struct dsu_key cluster_server(const struct dsu_source *source)
{
	return (struct dsu_key){ (uintptr_t)cluster_of(source), 0 };
}

static void serve(struct dsu_round_trips *trips, const struct dsu_source *source,
		  const struct dsu_thread *thread, uint64_t origin)
{
	void *value = (void *)(uintptr_t)origin;

	trips->sink.model->timeline->out_of_memory |=
		origin && (!dsu_table_put(&trips->serving, thread_server(thread), value) ||
			   !dsu_table_put(&trips->serving, cluster_server(source), value));
}

static uint64_t served_by(const struct dsu_round_trips *trips, const struct dsu_source *source,
			  const struct dsu_thread *thread)
{
	return (uintptr_t)(dsu_table_get(&trips->serving, thread_server(thread)) ?:
				   dsu_table_get(&trips->serving, cluster_server(source)));
}

static void on_thread_gone(struct dsu_sink *sink, struct dsu_thread *thread)
{
	dsu_table_remove(&trips_of(sink)->serving, thread_server(thread));
}

static void let_go(struct dsu_round_trips *trips, struct dsu_held_message *first, size_t count)
{
	trips->held.count -= count;
	memmove(first, first + count,
		(trips->held.items + trips->held.count - first) * sizeof(*first));
}

static void hold(struct dsu_round_trips *trips, const struct dsu_source *source,
		 const struct dsu_thread *thread, uint64_t id)
{
	if (trips->held.count == HELD_MAX)
		let_go(trips, trips->held.items, HELD_MAX / 2);
	trips->sink.model->timeline->out_of_memory |= !dsu_vector_push(
		&trips->held, (struct dsu_held_message){ id, thread->index, cluster_of(source) });
}

/* This takes the oldest message that the thread has popped, or else its cluster, or else its card. */
static uint64_t take_held(struct dsu_round_trips *trips, const struct dsu_source *source,
			  const struct dsu_thread *thread)
{
	struct dsu_held_message *best = NULL;
	int most = 0;
	uint64_t id;

	dsu_vector_for_each(held, &trips->held) {
		int nearness = (held->thread == thread->index) +
			       (held->cluster == cluster_of(source)) +
			       (dsu_source_card(held->cluster) == dsu_source_card(source));

		if (nearness > most) {
			most = nearness;
			best = held;
		}
		if (held->thread == thread->index)
			break;
	}
	if (!best)
		return 0;
	id = best->id;
	let_go(trips, best, 1);
	return id;
}

static void count_answer(struct dsu_round_trips *trips, uint64_t id)
{
	struct message *origin = dsu_table_get(&trips->messages, message_key(id));
	struct queue_counts *queue = origin ? origin->queue : NULL;

	if (!queue)
		return;
	trips->matching.surplus += origin->is_claimed;
	if (origin->is_claimed)
		return;
	origin->is_claimed = true;
	trips->matching.skipped -= queue->last_answered - queue->answered++;
	queue->last_answered = MAX(queue->last_answered, origin->place);
	trips->matching.skipped += queue->last_answered - queue->answered;
}

/* The firmware sends @message. Its flow and its mark both come here, in either order. */
static void find_origin(struct dsu_round_trips *trips, struct message *message, bool is_answer,
			const struct dsu_source *source, const struct dsu_thread *thread)
{
	if (message->has_origin)
		return;
	message->has_origin = true;
	if (!trips->matching.is_in_order)
		message->origin = served_by(trips, source, thread);
	else if (is_answer)
		message->origin = take_held(trips, source, thread);
	if (is_answer)
		count_answer(trips, message->origin);
}

static void take_pop(struct dsu_round_trips *trips, struct message *message, uint64_t id,
		     const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_thread_of(trips->sink.model, event);
	struct dsu_key queue = { dsu_event_card_id(event, meaning),
				 dsu_slot_number(meaning, event, DSU_SLOT_QUEUE) };

	message->trip.card = dsu_source_card(event->source);
	message->queue = entry_at(trips, &trips->queues, queue, sizeof(*message->queue));
	message->place = message->queue ? ++message->queue->popped : 0;
	if (trips->matching.is_in_order)
		hold(trips, event->source, thread, id);
	else
		serve(trips, event->source, thread, id);
}

/* The firmware's side counts at once: the host's push may return only after the answer is sent. */
static void on_message(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_round_trips *trips = trips_of(sink);
	struct dsu_model *model = sink->model;
	const struct dsu_thread *thread =
		dsu_source_is_on_card(event->source) ? dsu_thread_of(model, event) : NULL;

	(void)selected;
	for (unsigned int i = 0; thread && i < model->marks.count; i++) {
		const struct dsu_flow_mark *mark = &model->marks.items[i];
		const struct dsu_flow_rule *rule = &model->flows.rules.items[mark->rule];
		struct message *message;

		if (!dsu_rule_is_outermost(&model->flows, rule) || rule->kind >= DSU_FLOW_DECLARED)
			continue;
		message = message_of(trips, mark->id);
		if (message && mark->side == DSU_CAUSE)
			find_origin(trips, message, rule->kind == DSU_FLOW_QUEUE, event->source,
				    thread);
		else if (message && rule->kind == DSU_FLOW_QUEUE)
			take_pop(trips, message, mark->id, event, meaning);
	}
	/* An event's marks come after its flows, so nothing is half done here. */
	if (trips->messages.count > trips->sweep_at)
		sweep(trips);
}

static void take_end(struct dsu_round_trips *trips, struct dsu_round_trip *trip,
		     struct dsu_moment *moment, const struct dsu_flow_end *end)
{
	*moment = (struct dsu_moment){ end->ts, dsu_thread_key(end->thread) };
	trip->marked |= end->marked;
	if (trip->begin.ts && trip->end.ts)
		trips->on_complete(trips, trip);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &sink->model->flows.rules.items[flow->rule];
	struct dsu_round_trips *trips = trips_of(sink);
	struct message *message, *origin;

	trips->origin = 0;
	if (!cause->source || !effect->source || rule->kind >= DSU_FLOW_DECLARED ||
	    !dsu_rule_is_outermost(&sink->model->flows, rule))
		return;
	message = message_of(trips, flow->id);
	if (!message)
		return;
	if (!dsu_source_is_on_card(cause->source)) {
		trips->origin = message->trip.origin = flow->id;
		message->trip.asker = cause->thread;
		take_end(trips, &message->trip, &message->trip.begin, cause);
		return;
	}
	find_origin(trips, message, rule->kind == DSU_FLOW_QUEUE, cause->source, cause->thread);
	trips->origin = message->origin;
	if (rule->kind == DSU_FLOW_CLUSTER) {
		serve(trips, effect->source, effect->thread, message->origin);
		return;
	}
	origin = dsu_table_get(&trips->messages, message_key(message->origin));
	if (!origin || origin->is_answered)
		return;
	origin->is_answered = true;
	take_end(trips, &origin->trip, &origin->trip.end, effect);
}

void dsu_round_trips_init(struct dsu_round_trips *trips, struct dsu_model *model, bool is_in_order,
			  dsu_round_trip_fn *on_complete)
{
	static const struct dsu_sink_ops ops = {
		.meaning = on_message,
		.flow = on_flow,
		.thread_gone = on_thread_gone,
		.roles = DSU_ROLE_RANGE(QUEUE_PUSH, QUEUE_POP) |
			 DSU_ROLE_RANGE(CLUSTER_SEND, CLUSTER_RECEIVE),
	};

	*trips = (struct dsu_round_trips){ .matching.is_in_order = is_in_order,
					   .on_complete = on_complete };
	dsu_model_subscribe(model, &trips->sink, &ops);
}

void dsu_round_trips_free(struct dsu_round_trips *trips)
{
	dsu_table_free(&trips->serving, false);
	dsu_table_free(&trips->messages, true);
	dsu_table_free(&trips->queues, true);
	free(trips->held.items);
}

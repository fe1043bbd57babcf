// SPDX-License-Identifier: MIT
#include "model/flows.h"

#include "input/survey.h"

uint32_t dsu_event_card_id(const struct dsu_event *event)
{
	const struct dsu_card *card = event->source->card;

	return dsu_card_id_on(dsu_source_host(event->source),
			      card ? card->capture.header.id : dsu_event_number(event, "card"));
}

/* False if the event stands for no message. */
static bool identify(const struct dsu_flow_rule *rule, enum dsu_flow_side side,
		     const struct dsu_event *event, struct dsu_key *key)
{
	const struct dsu_value *value;

	if (rule->kind == DSU_FLOW_MPI) {
		*key = dsu_mpi_message_key(event);
		return true;
	}
	if (rule->kind == DSU_FLOW_QUEUE || rule->kind == DSU_FLOW_NOC) {
		key->high = dsu_event_card_id(event);
		key->low = dsu_event_number(event, rule->kind == DSU_FLOW_NOC ? "to" : "queue")
				   << 32 |
			   dsu_event_number(event, "sequence");
		return !dsu_event_number(event, "result");
	}
	value = dsu_event_field(event, rule->fields[side]);
	if (!value || value->type == DSU_TYPE_NONE || value->type >= DSU_TYPE_ARRAY)
		return false;
	*key = value->type == DSU_TYPE_STRING ? dsu_key_of(value->string, strlen(value->string)) :
						(struct dsu_key){ 0, value->bits };
	return true;
}

/* Always the oldest of those with its key. */
static void retire(struct dsu_flows *flows, struct dsu_flow *flow)
{
	struct dsu_flow *latest = dsu_table_get(&flows->waiting, flow->key);

	if (latest == flow)
		dsu_table_remove(&flows->waiting, flow->key);
	else
		latest->next_alike = flow->next_alike;
	TAILQ_REMOVE(&flows->by_age, flow, age);
	flows->pending--;
	if (flows->on_flow)
		flows->on_flow(flow, flows->context);
	free(flow);
}

/* Gives the flow's id, or 0 if memory is short. */
static uint64_t add_end(struct dsu_flows *flows, uint32_t rule, enum dsu_flow_side side,
			struct dsu_key key, const struct dsu_flow_end *end)
{
	struct dsu_flow *latest = dsu_table_get(&flows->waiting, key), *flow;
	uint64_t id;

	if (latest && !latest->ends[side].source) {
		flow = latest->next_alike;
		flow->ends[side] = *end;
		id = flow->id;
		retire(flows, flow);
		return id;
	}
	flow = malloc(sizeof(*flow));
	if (!flow || !dsu_table_put(&flows->waiting, key, flow)) {
		free(flow);
		flows->timeline->out_of_memory = true;
		return 0;
	}
	id = ++flows->last_id;
	*flow = (struct dsu_flow){
		.id = id, .rule = rule, .key = key, .next_alike = latest ? latest->next_alike : flow
	};
	flow->ends[side] = *end;
	if (latest)
		latest->next_alike = flow;
	TAILQ_INSERT_TAIL(&flows->by_age, flow, age);
	if (++flows->pending > DSU_FLOWS_PENDING_MAX)
		retire(flows, TAILQ_FIRST(&flows->by_age));
	return id;
}

static struct dsu_flow_end end_at(const struct dsu_event *event, bool marked)
{
	int64_t bound = dsu_event_bound(event);

	return (struct dsu_flow_end){
		.ts = event->ts,
		.bound = bound < 0 ? DSU_UNBOUNDED : bound,
		.source = event->source,
		.class = event->class,
		.thread = event->thread,
		.marked = marked,
	};
}

void dsu_flows_feed(struct dsu_flows *flows, const struct dsu_event *event,
		    const struct dsu_span *closed, bool marked, struct dsu_flow_marks *marks)
{
	const struct dsu_flow_roles *roles = &flows->roles[event->class->index];

	for (__auto_type role = roles->items; role < roles->items + roles->count; role++) {
		const struct dsu_flow_rule *rule = &flows->rules.items[role->rule];
		/* A push learns its message's number only when it is over, but acts from its start. */
		bool at_begin = role->side == DSU_CAUSE && rule->kind < DSU_FLOW_DECLARED;
		bool has_begin = closed && closed->has_begin;
		struct dsu_flow_end end =
			end_at(at_begin && has_begin ? &closed->begin : event, marked);
		struct dsu_key key;
		uint64_t id;

		if (!identify(rule, role->side, event, &key))
			continue;
		if (at_begin && !has_begin)
			end.bound = DSU_UNBOUNDED;
		end.other_edge = role->side == DSU_EFFECT && has_begin ? closed->begin.ts :
									 event->ts;
		if (role->side == DSU_CAUSE && !rule->fields[DSU_CAUSE])
			end.bytes = dsu_event_number(event, "size");
		key.high ^= (uint64_t)role->rule << 32;
		id = add_end(flows, role->rule, role->side, key, &end);
		if (marks && rule->kind != DSU_FLOW_SPAN)
			marks->items[marks->count++] =
				(struct dsu_flow_mark){ id, role->rule, role->side, at_begin };
	}
}

struct dsu_key dsu_flow_channel(const struct dsu_flow *flow)
{
	return (struct dsu_key){ (uint32_t)flow->key.high, flow->key.low >> 32 };
}

void dsu_flows_finish(struct dsu_flows *flows)
{
	while (flows->pending)
		retire(flows, TAILQ_FIRST(&flows->by_age));
}

void dsu_flows_free(struct dsu_flows *flows)
{
	flows->on_flow = NULL;
	dsu_flows_finish(flows);
	dsu_vector_for_each(rule, &flows->rules)
		free(rule->storage);
	dsu_table_free(&flows->waiting, false);
	free(flows->rules.items);
	free(flows->roles);
}

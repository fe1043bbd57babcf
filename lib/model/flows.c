// SPDX-License-Identifier: MIT
#include "model/checkpoint.h"

#include "input/survey.h"

uint32_t dsu_event_card_id(const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	return dsu_card_id_on(dsu_source_host(event->source),
			      dsu_source_is_on_card(event->source) ?
				      event->source->card_id :
				      dsu_slot_number(meaning, event, DSU_SLOT_CARD));
}

/* False if the event stands for no message. */
static bool identify(const struct dsu_flow_rule *rule, enum dsu_flow_side side,
		     const struct dsu_event *event, const struct dsu_meaning *meaning,
		     struct dsu_key *key)
{
	const struct dsu_value *value;

	if (rule->kind == DSU_FLOW_MPI) {
		*key = dsu_mpi_message_key(event);
		return true;
	}
	if (rule->kind < DSU_FLOW_DECLARED) {
		enum dsu_slot channel = rule->kind == DSU_FLOW_QUEUE ? DSU_SLOT_QUEUE : DSU_SLOT_TO;

		key->high = dsu_event_card_id(event, meaning);
		key->low = dsu_slot_number(meaning, event, channel) << 32 |
			   (uint32_t)dsu_slot_number(meaning, event, DSU_SLOT_SEQUENCE);
		return !dsu_slot_number(meaning, event, DSU_SLOT_RESULT);
	}
	value = dsu_event_field(event, rule->fields[side]);
	if (!value || value->type == DSU_TYPE_NONE || value->type >= DSU_TYPE_ARRAY)
		return false;
	*key = value->type == DSU_TYPE_STRING ? dsu_key_of(value->string, strlen(value->string)) :
						(struct dsu_key){ 0, value->bits };
	return true;
}

static void free_flow(struct dsu_flow *flow)
{
	dsu_thread_release(flow->ends[DSU_CAUSE].thread);
	dsu_thread_release(flow->ends[DSU_EFFECT].thread);
	free(flow);
}

/* @flow is always the oldest of those with its key. */
static void retire(struct dsu_model *model, struct dsu_flow *flow)
{
	struct dsu_flows *flows = &model->flows;
	struct dsu_flow *latest = dsu_table_get(&flows->waiting, flow->key);

	if (latest == flow)
		dsu_table_remove(&flows->waiting, flow->key);
	else
		latest->next_alike = flow->next_alike;
	TAILQ_REMOVE(&flows->by_age, flow, age);
	flows->pending--;
	dsu_notify(model, flow, flow);
	free_flow(flow);
}

/* Gives the flow's id, or 0 if memory is short. */
static uint64_t add_end(struct dsu_model *model, uint32_t rule, enum dsu_flow_side side,
			struct dsu_key key, const struct dsu_flow_end *end)
{
	struct dsu_flows *flows = &model->flows;
	struct dsu_flow *latest = dsu_table_get(&flows->waiting, key), *flow;
	uint64_t id;

	if (latest && !latest->ends[side].source) {
		flow = latest->next_alike;
		flow->ends[side] = *end;
		dsu_thread_hold(end->thread);
		id = flow->id;
		retire(model, flow);
		return id;
	}
	flow = malloc(sizeof(*flow));
	if (!flow || !dsu_table_put(&flows->waiting, key, flow)) {
		free(flow);
		model->timeline->out_of_memory = true;
		return 0;
	}
	id = ++flows->last_id;
	*flow = (struct dsu_flow){
		.id = id, .rule = rule, .key = key, .next_alike = latest ? latest->next_alike : flow
	};
	flow->ends[side] = *end;
	dsu_thread_hold(end->thread);
	if (latest)
		latest->next_alike = flow;
	TAILQ_INSERT_TAIL(&flows->by_age, flow, age);
	if (++flows->pending > DSU_FLOWS_PENDING_MAX)
		retire(model, TAILQ_FIRST(&flows->by_age));
	return id;
}

static struct dsu_flow_end end_at(const struct dsu_event *event)
{
	int64_t bound = dsu_event_bound(event);

	return (struct dsu_flow_end){
		.ts = event->ts,
		.bound = bound < 0 ? DSU_UNBOUNDED : bound,
		.source = event->source,
		.class = event->class,
	};
}

void dsu_flows_feed(struct dsu_model *model, const struct dsu_event *event,
		    const struct dsu_span *closed)
{
	const struct dsu_flow_roles *roles = &model->flows.roles[event->class->index];
	const struct dsu_meaning *meaning = dsu_class_meaning(model->vocabulary, event)->meaning;
	struct dsu_thread *thread = closed ? closed->thread : dsu_thread_of(model, event);
	bool has_begin = closed && closed->has_begin;
	bool wanted = model->is_wanted || (closed && closed->marked);

	model->has_marks = true;
	for (__auto_type role = roles->items; thread && role < roles->items + roles->count;
	     role++) {
		const struct dsu_flow_rule *rule = &model->flows.rules.items[role->rule];
		/* A push learns its message's number only when it is over, but acts from its start. */
		bool at_begin = role->side == DSU_CAUSE && rule->kind < DSU_FLOW_DECLARED;
		struct dsu_flow_end end = end_at(at_begin && has_begin ? &closed->begin : event);
		struct dsu_key key;
		uint64_t id;

		if (!identify(rule, role->side, event, meaning, &key))
			continue;
		end.thread = thread;
		end.wanted = wanted;
		end.marked = wanted && event->ts >= model->window_begin;
		if (at_begin && !has_begin)
			end.bound = DSU_UNBOUNDED;
		end.other_edge = role->side == DSU_EFFECT && has_begin ? closed->begin.ts :
									 event->ts;
		if (!rule->fields[role->side])
			end.bytes = dsu_slot_number(meaning, event, DSU_SLOT_SIZE);
		key.high ^= (uint64_t)role->rule << 32;
		id = add_end(model, role->rule, role->side, key, &end);
		if (rule->kind != DSU_FLOW_SPAN)
			model->marks.items[model->marks.count++] =
				(struct dsu_flow_mark){ id, role->rule, role->side, at_begin };
	}
}

struct dsu_key dsu_flow_channel(const struct dsu_flow *flow)
{
	return (struct dsu_key){ (uint32_t)flow->key.high, flow->key.low >> 32 };
}

void dsu_flows_finish(struct dsu_model *model)
{
	while (model->flows.pending)
		retire(model, TAILQ_FIRST(&model->flows.by_age));
}

/* The end lies before any window that is read from the checkpoint, so it is restored unmarked. */
static void copy_waiting(struct dsu_checkpoint *checkpoint, const struct dsu_flow *flow)
{
	enum dsu_flow_side side = dsu_checkpoint_number(checkpoint, !flow->ends[DSU_CAUSE].source);
	uint32_t rule = dsu_checkpoint_number(checkpoint, flow->rule);
	struct dsu_flow_end end = flow->ends[side];
	struct dsu_key key = flow->key;

	dsu_checkpoint_field(checkpoint, key);
	dsu_checkpoint_field(checkpoint, end.ts);
	dsu_checkpoint_field(checkpoint, end.bound);
	dsu_checkpoint_field(checkpoint, end.other_edge);
	dsu_checkpoint_field(checkpoint, end.bytes);
	dsu_checkpoint_field(checkpoint, end.wanted);
	end.source = dsu_checkpoint_source(checkpoint, end.source);
	end.class = dsu_checkpoint_class(checkpoint, end.class);
	end.thread = dsu_checkpoint_thread(checkpoint, end.thread);
	if (checkpoint->is_restoring && !checkpoint->has_failed)
		dsu_checkpoint_require(checkpoint,
				       add_end(checkpoint->model, rule, side, key, &end));
}

void dsu_flows_checkpoint(struct dsu_checkpoint *checkpoint)
{
	static const struct dsu_flow blank;
	const struct dsu_flows *flows = &checkpoint->model->flows;
	const struct dsu_flow *flow = TAILQ_FIRST(&flows->by_age);

	for (uint32_t left = dsu_checkpoint_number(checkpoint, flows->pending); left; left--) {
		copy_waiting(checkpoint, flow ?: &blank);
		flow = flow ? TAILQ_NEXT(flow, age) : NULL;
	}
}

void dsu_flows_free(struct dsu_flows *flows)
{
	for (struct dsu_flow *flow = TAILQ_FIRST(&flows->by_age), *next; flow; flow = next) {
		next = TAILQ_NEXT(flow, age);
		free_flow(flow);
	}
	dsu_vector_for_each(rule, &flows->rules)
		free(rule->storage);
	dsu_table_free(&flows->waiting, false);
	free(flows->rules.items);
	free(flows->roles);
}

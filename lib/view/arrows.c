// SPDX-License-Identifier: MIT
/* The arrows of the picked span or event: its messages, and what a firing waits for or lets go on. */
#include "view/details.h"

static struct dsu_arrows *arrows_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_arrows, sink);
}

json_object *dsu_place_object(const struct dsu_model *model, const char *name, int64_t ts,
			      const struct dsu_source *source, const struct dsu_thread *thread)
{
	json_object *place = json_object_new_object();

	dsu_json_set_text(place, "name", name);
	dsu_json_set_number(place, "begin", ts - model->timeline->first_ts);
	dsu_json_set_text(place, "source", source->name);
	dsu_json_set_number(place, "thread", thread ? thread->id : 0);
	return place;
}

/* An end that is missing is null. This takes the ends over. */
static json_object *arrow_object(const char *name, json_object *from, json_object *to)
{
	json_object *arrow = json_object_new_object();

	dsu_json_set_text(arrow, "name", name);
	dsu_json_set(arrow, "from", from);
	dsu_json_set(arrow, "to", to);
	return arrow;
}

static json_object *end_object(const struct dsu_model *model, const struct dsu_flow_end *end)
{
	return end->source ? dsu_place_object(model, end->class->name, end->ts, end->source,
					      end->thread) :
			     NULL;
}

static json_object *flow_object(const struct dsu_model *model, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	json_object *arrow = arrow_object(model->flows.rules.items[flow->rule].name,
					  end_object(model, cause), end_object(model, effect));

	dsu_json_set_number(arrow, "bytes", (int64_t)(cause->bytes ?: effect->bytes));
	if (!cause->source || !effect->source)
		return arrow;
	dsu_json_set_number(arrow, "ns", effect->ts - cause->ts);
	dsu_json_set_number(arrow, "sim_lag_ns",
			    dsu_flow_excluded(model, flow, cause->ts, effect->ts));
	return arrow;
}

/* The picked one is at that @side of it. This takes @arrow over. */
static void list(struct dsu_arrows *arrows, json_object *arrow, enum dsu_flow_side side)
{
	dsu_json_set(arrow, "leaves", json_object_new_boolean(side == DSU_CAUSE));
	json_object_array_add(arrows->listed, arrow);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_arrows *arrows = arrows_of(sink);

	/* A reading that is given up ends the flows whose other end it has not come to. */
	if (sink->model->timeline->abandoned && !(flow->ends[0].source && flow->ends[1].source))
		return;
	for (unsigned int i = arrows->awaited_count; i--;) {
		if (arrows->awaited[i].id != flow->id)
			continue;
		list(arrows, flow_object(sink->model, flow), arrows->awaited[i].side);
		arrows->awaited[i] = arrows->awaited[--arrows->awaited_count];
	}
	if (flow->ends[DSU_CAUSE].source && flow->ends[DSU_EFFECT].source &&
	    sink->model->accounts && arrows->count < DSU_ARROWS_LISTED &&
	    arrows->recent_count < ARRAY_SIZE(arrows->recent))
		arrows->recent[arrows->recent_count++] =
			(struct dsu_noted_flow){ .id = flow->id,
						 .arrow = flow_object(sink->model, flow) };
}

static void take_mark(struct dsu_arrows *arrows, const struct dsu_flow_mark *mark)
{
	const struct dsu_flows *flows = &arrows->sink.model->flows;

	if (!dsu_rule_is_outermost(flows, &flows->rules.items[mark->rule]) ||
	    ++arrows->count > DSU_ARROWS_LISTED)
		return;
	for (unsigned int i = 0; i < arrows->recent_count; i++) {
		if (arrows->recent[i].id == mark->id) {
			list(arrows, json_object_get(arrows->recent[i].arrow), mark->side);
			return;
		}
	}
	arrows->awaited[arrows->awaited_count++] =
		(struct dsu_noted_flow){ .id = mark->id, .side = mark->side };
}

static void forget_recent(struct dsu_arrows *arrows)
{
	while (arrows->recent_count)
		json_object_put(arrows->recent[--arrows->recent_count].arrow);
}

void dsu_arrows_take_event(struct dsu_arrows *arrows, bool is_picked)
{
	const struct dsu_flow_marks *marks = &arrows->sink.model->marks;

	for (unsigned int i = 0; is_picked && i < marks->count; i++)
		take_mark(arrows, &marks->items[i]);
	forget_recent(arrows);
}

static json_object *firing_object(const struct dsu_model *model, const struct dsu_firing *firing)
{
	json_object *place = dsu_place_object(model, dsu_span_name(model, firing->task),
					      firing->begin, firing->source, firing->thread);

	dsu_json_set(place, "is_firing", json_object_new_boolean(true));
	return place;
}

/* These are the arrows that the chart draws between the rows of tasks. */
static void on_waited(struct dsu_firings *firings, const struct dsu_run *run,
		      const struct dsu_awaited *last, int64_t since, const struct dsu_event *event)
{
	const struct dsu_model *model = firings->model;
	struct dsu_sink *sink = model->sinks[DSU_HOOK(flow)];
	struct dsu_arrows *arrows;

	(void)since;
	while (sink->ops->flow != on_flow)
		sink = sink->next[DSU_HOOK(flow)];
	arrows = arrows_of(sink);
	for (enum dsu_flow_side side = DSU_CAUSE; last && side <= DSU_EFFECT; side++) {
		const struct dsu_firing *own = side == DSU_CAUSE ? &last->firing : &run->firing;
		json_object *arrow;

		if ((int32_t)own->task != arrows->task || own->begin != arrows->picked->begin ||
		    !dsu_picked_is_on(arrows->picked, own->source, own->thread) ||
		    ++arrows->count > DSU_ARROWS_LISTED)
			continue;
		arrow = arrow_object("awaited", firing_object(model, &last->firing),
				     firing_object(model, &run->firing));
		dsu_json_set_number(arrow, "sent", last->ready - model->timeline->first_ts);
		dsu_json_set_number(arrow, "ns", event->ts - last->ready);
		dsu_json_set_number(arrow, "sim_lag_ns",
				    dsu_excluded_between(&model->excluded, event->source,
							 last->ready, event->ts));
		list(arrows, arrow, side);
	}
}

static int32_t task_named(const struct dsu_model *model, const char *name)
{
	int32_t of_edge = dsu_span_of_edge(model->vocabulary, name);

	for (size_t span = 0; span < model->vocabulary->span_names.count; span++) {
		if (model->vocabulary->span_traits.items[span] & DSU_SPAN_TASK &&
		    ((int32_t)span == of_edge || !strcmp(dsu_span_name(model, span), name)))
			return (int32_t)span;
	}
	return -1;
}

void dsu_arrows_init(struct dsu_arrows *arrows, struct dsu_stats *stats,
		     const struct dsu_picked *picked)
{
	static const struct dsu_sink_ops ops = { .flow = on_flow };
	static const struct dsu_firing_listener listener = { .waited = on_waited };

	*arrows = (struct dsu_arrows){ .picked = picked,
				       .task = task_named(&stats->model, picked->name),
				       .listed = json_object_new_array() };
	dsu_model_subscribe(&stats->model, &arrows->sink, &ops);
	stats->tasks.firings.listener = &listener;
}

void dsu_arrows_forget(struct dsu_arrows *arrows)
{
	json_object_put(arrows->listed);
	arrows->listed = json_object_new_array();
	arrows->count = arrows->awaited_count = 0;
}

void dsu_arrows_free(struct dsu_arrows *arrows)
{
	forget_recent(arrows);
	json_object_put(arrows->listed);
}

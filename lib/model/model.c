// SPDX-License-Identifier: MIT
#include "model/model.h"

static void feed_flows(struct dsu_engine *engine, const struct dsu_event *event,
		       const struct dsu_span *closed, bool marked)
{
	struct dsu_flow_marks marks;

	marks.count = 0;
	engine->fed_to_flows = true;
	dsu_flows_feed(&engine->flows, event, closed, marked, &marks);
	if (marks.count && engine->listener->marks)
		engine->listener->marks(engine, event, closed, &marks);
}

static void on_close(struct dsu_span *span, const struct dsu_event *end, void *context)
{
	struct dsu_engine *engine = context;

	if (unlikely((int32_t)span->name == engine->irq_span) && span->has_begin)
		span->thread->open_interrupts--;
	span->marked |= end && dsu_selected(&engine->reading->selection, end);
	if (engine->listener->span)
		engine->listener->span(engine, span, end);
	if (end && dsu_flows_care(&engine->flows, end))
		feed_flows(engine, end, span, span->marked);
}

static void on_flow(const struct dsu_flow *flow, void *context)
{
	struct dsu_engine *engine = context;

	if (engine->listener->flow)
		engine->listener->flow(engine, flow);
}

struct dsu_error *dsu_engine_init(struct dsu_engine *engine, struct dsu_reading *reading,
				  const struct dsu_listener *listener)
{
	struct dsu_timeline *timeline = reading->timeline;

	*engine = (struct dsu_engine){
		.reading = reading,
		.timeline = timeline,
		.listener = listener,
		.os_roles = malloc(timeline->classes.count),
		.cpus = calloc(timeline->sources.count + 1, sizeof(*engine->cpus)),
		.lags = calloc(timeline->cards.count + 1, sizeof(*engine->lags)),
		.last_ts = timeline->first_ts,
	};
	if (!engine->os_roles || !engine->cpus || !engine->lags)
		return dsu_no_memory();
	dsu_vector_for_each(class, &timeline->classes)
		engine->os_roles[(*class)->index] = dsu_os_role_of(*class);
	DSU_TRY(dsu_spans_init(&engine->spans, timeline, on_close, engine));
	engine->irq_span = dsu_spans_find(&engine->spans, "os:irq");
	return dsu_flows_init(&engine->flows, timeline, &reading->query->declared, on_flow, engine);
}

static void feed_edge(struct dsu_engine *engine, const struct dsu_event *event, bool selected)
{
	struct dsu_thread *thread = dsu_engine_thread(engine, event);
	struct dsu_span *opened;

	if (!thread)
		return;
	dsu_states_settle(engine, thread, event);
	opened = dsu_spans_feed(&engine->spans, event);
	if (opened) {
		opened->marked = selected;
		memset(opened->spent, 0, sizeof(opened->spent));
		thread->open_interrupts += (int32_t)opened->name == engine->irq_span;
	}
	if (engine->listener->edge)
		engine->listener->edge(engine, thread, event);
}

static inline void feed(struct dsu_engine *engine, const struct dsu_event *event)
{
	bool selected =
		dsu_tally_count(&engine->reading->tally, &engine->reading->selection, event);
	uint32_t class = event->class->index;

	engine->last_ts = event->ts;
	engine->fed_to_flows = false;
	if (engine->spans.roles[class].name >= 0)
		feed_edge(engine, event, selected);
	else if (unlikely(engine->os_roles[class]))
		dsu_states_feed(engine, event, engine->os_roles[class]);
	else if (unlikely(event->class->note))
		dsu_spans_feed(&engine->spans, event);
	if (unlikely(dsu_flows_care(&engine->flows, event)) && !engine->fed_to_flows)
		feed_flows(engine, event, NULL, selected);
	if (engine->listener->event)
		engine->listener->event(engine, event, selected);
}

struct dsu_error *dsu_engine_run(struct dsu_engine *engine, int64_t until)
{
	const struct dsu_event *event;

	while ((event = dsu_timeline_step(engine->timeline)) && event->ts <= until)
		feed(engine, event);
	if (event)
		engine->last_ts = until;
	dsu_spans_finish(&engine->spans, engine->last_ts, !event);
	dsu_flows_finish(&engine->flows);
	return dsu_timeline_failure(engine->timeline);
}

void dsu_engine_free(struct dsu_engine *engine)
{
	dsu_spans_free(&engine->spans);
	dsu_flows_free(&engine->flows);
	for (size_t i = 0; engine->lags && i < engine->timeline->cards.count; i++)
		free(engine->lags[i].jumps.items);
	free(engine->lags);
	free(engine->cpus);
	free(engine->os_roles);
}

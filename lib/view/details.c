// SPDX-License-Identifier: MIT
/*
 * The route for the details pane. It reads from the last checkpoint before the picked span or event
 * until that has ended and its arrows have their other ends.
 */
#include "view/details.h"

#include "report/lines.h"
#include "store/checkpoints.h"
#include "view/exchange.h"

#define PATIENCE_MS 150
#define EVENTS_PER_LOOK 1024

struct details {
	struct dsu_stats stats;
	struct dsu_sink sink;
	struct dsu_arrows arrows;
	struct dsu_picked picked;
	enum {
		SOUGHT,
		OPEN,
		/* The event at hand is the last that belongs to the picked one. */
		ENDING,
		FOUND
	} progress;
	/* These tell the span while it is open. */
	const struct dsu_thread *thread;
	const struct dsu_source *source;
	uint32_t depth, name, begun_by;
	/* This counts the events of the window, which begins with the picked one's time. */
	int64_t events;
	/* These spans have begun at that very time. */
	DSU_VECTOR(struct begun {
		const struct dsu_thread *thread;
		uint32_t depth;
		int64_t nth;
	})
	begun;
	int64_t deadline;
	json_object *answer;
	struct dsu_output text;
};

static struct details *details_of(struct dsu_sink *sink)
{
	return container_of(sink, struct details, sink);
}

static void set_flag(json_object *object, const char *key)
{
	dsu_json_set(object, key, json_object_new_boolean(true));
}

/* Each value is a text, as print shows it, since the page's numbers have only 53 bits. */
static json_object *values_object(struct details *details, const struct dsu_value *first)
{
	json_object *values = json_object_new_array();
	struct dsu_output *text = &details->text;

	dsu_for_each_value(value, first) {
		json_object *entry = dsu_json_append(values);

		text->at = text->start;
		dsu_put_text_value(text, value);
		dsu_put_char(text, '\0');
		dsu_json_set_text(entry, "name", value->name);
		dsu_json_set_text(entry, "value", text->start);
	}
	return values;
}

static void add_event(struct details *details, const struct dsu_event *event)
{
	const struct dsu_tracepoint *tp = event->class->tracepoint;
	struct dsu_model *model = details->sink.model;
	json_object *object = dsu_place_object(model, event->class->name, event->ts, event->source,
					       event->thread ? dsu_thread_of(model, event) : NULL);
	json_object *locations = dsu_json_set(object, "locations", json_object_new_array());

	dsu_json_set(object, "fields", values_object(details, dsu_event_fields(event)));
	dsu_json_set(object, "context", values_object(details, dsu_event_context(event)));
	for (size_t i = 0; tp && i < tp->site_count; i++) {
		json_object *location = dsu_json_append(locations);

		dsu_json_set_text(location, "file", tp->sites[i].file);
		dsu_json_set_number(location, "line", tp->sites[i].line);
	}
	json_object_array_add(json_object_object_get(details->answer, "events"), object);
}

static int64_t outer_alike(const struct dsu_span *span)
{
	int64_t count = 0;

	for (const struct dsu_span *outer = span->thread->stack.items; outer < span; outer++)
		count += outer->name == span->name && outer->begin.ts == span->begin.ts;
	return count;
}

static json_object *span_object(const struct dsu_model *model, const struct dsu_span *span)
{
	json_object *place = dsu_place_object(model, dsu_span_name(model, span->name),
					      span->begin.ts, span->begin.source, span->thread);

	dsu_json_set_number(place, "outer", outer_alike(span));
	return place;
}

static void start_answer(struct details *details)
{
	json_object_put(details->answer);
	details->answer = json_object_new_object();
	dsu_json_set(details->answer, "events", json_object_new_array());
	details->progress = SOUGHT;
}

/* The page asks again for that span, from where it begins. */
static void refer_to(struct details *details, const struct dsu_span *span)
{
	json_object *place =
		dsu_json_set(details->answer, "see", span_object(details->sink.model, span));

	/* Only its first event tells a span that takes no time from others like it. */
	dsu_vector_for_each(begun, &details->begun) {
		if (span->begin.ts == details->picked.begin && begun->thread == span->thread &&
		    begun->depth == span->depth) {
			dsu_json_set_text(place, "name", span->begin.class->name);
			dsu_json_set_number(place, "nth", begun->nth);
		}
	}
	details->progress = FOUND;
	details->arrows.task = -1;
}

static bool is_picked_event(struct details *details, const struct dsu_event *event)
{
	struct dsu_picked picked = details->picked;

	if (event->ts != picked.begin || strcmp(event->class->name, picked.name) != 0 ||
	    (picked.nth >= 0 && picked.nth != details->events))
		return false;
	/* In a pid namespace the event and the model have different ids for one thread. */
	if (picked.thread == event->thread)
		picked.thread = 0;
	return dsu_picked_is_on(&picked, event->source,
				picked.thread ? dsu_thread_of(details->sink.model, event) : NULL);
}

static bool is_named(const struct details *details, const struct dsu_span *span)
{
	struct dsu_picked picked = details->picked;

	/* Until a CPU's first switch nobody knows whose its spans are. */
	if (!span->thread->id && span->begin.source->domain == DSU_DOMAIN_KERNEL)
		picked.thread = 0;
	return !strcmp(dsu_span_name(details->sink.model, span->name), picked.name) &&
	       dsu_picked_is_on(&picked, span->begin.source, span->thread);
}

static bool is_picked_span(const struct details *details, const struct dsu_span *span)
{
	return span->begin.ts == details->picked.begin && is_named(details, span) &&
	       outer_alike(span) == details->picked.outer;
}

static void set_parent(struct details *details, const struct dsu_span *parent)
{
	if (parent)
		dsu_json_set(details->answer, "parent", span_object(details->sink.model, parent));
}

static void open_span(struct details *details, const struct dsu_span *span)
{
	json_object *object = span_object(details->sink.model, span);

	details->progress = OPEN;
	details->thread = span->thread;
	details->source = span->begin.source;
	details->begun_by = span->begin.thread;
	details->depth = span->depth;
	details->name = span->name;
	dsu_json_set_number(object, "depth", span->depth);
	dsu_json_set(details->answer, "span", object);
	set_parent(details, span > span->thread->stack.items ? span - 1 : NULL);
}

static void on_span_begin(struct dsu_sink *sink, struct dsu_span *span,
			  const struct dsu_event *begin)
{
	struct details *details = details_of(sink);
	struct begun begun = { span->thread, span->depth, details->events };

	if (begin->ts == details->picked.begin && !dsu_vector_push(&details->begun, begun))
		sink->model->timeline->out_of_memory = true;
	if (details->progress != SOUGHT ||
	    !(is_picked_span(details, span) || is_picked_event(details, begin)))
		return;
	open_span(details, span);
	add_event(details, begin);
}

static void close_span(struct details *details, const struct dsu_span *span,
		       const struct dsu_event *end)
{
	static const char *const outcomes[DSU_SPAN_OUTCOMES] = { "complete", "cut", "disturbed",
								 "unbalanced" };
	static const char *const spent[DSU_SPENT_KINDS] = { "self_ns", "switched_out_ns",
							    "interrupted_ns", "stalled_ns",
							    "sim_lag_ns" };
	json_object *object = json_object_object_get(details->answer, "span");

	dsu_json_set_number(object, "end", span->end - details->sink.model->timeline->first_ts);
	dsu_json_set_text(object, "outcome", outcomes[span->outcome]);
	dsu_json_set_text(object, "lacks", !span->has_begin ? "begin" : !end ? "end" : "");
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_json_set_number(object, spent[kind], span->spent[kind]);
	if (end)
		add_event(details, end);
	details->progress = end ? ENDING : FOUND;
}

static bool is_open_span(const struct details *details, const struct dsu_span *span)
{
	return details->progress == OPEN && span->depth == details->depth &&
	       span->name == details->name && span->begin.ts == details->picked.begin &&
	       span->begin.source == details->source && span->begin.thread == details->begun_by;
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct details *details = details_of(sink);
	const struct dsu_picked *picked = &details->picked;

	if (!end && sink->model->timeline->abandoned)
		return;
	if (is_open_span(details, span)) {
		/* With a coarse clock, several calls may begin at one time. Only the last takes any. */
		if (span->end == picked->begin && picked->end > picked->begin) {
			start_answer(details);
			dsu_arrows_forget(&details->arrows);
		} else {
			close_span(details, span, end);
		}
	} else if (details->progress == SOUGHT && end &&
		   (is_picked_event(details, end) ||
		    (!span->has_begin && is_picked_span(details, span)))) {
		if (span->has_begin) {
			refer_to(details, span);
		} else {
			open_span(details, span);
			close_span(details, span, end);
		}
	}
}

/* A declared span is a flow, whose ends the page can pick in their turn. */
static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_model *model = sink->model;
	struct details *details = details_of(sink);
	struct dsu_span span;
	json_object *edges;

	if (details->progress != SOUGHT || model->timeline->abandoned ||
	    !dsu_declared_span(model, flow, &span) || span.start != details->picked.begin ||
	    (details->picked.end >= 0 && span.end != details->picked.end) ||
	    strcmp(dsu_span_name(model, span.name), details->picked.name) != 0)
		return;
	edges = dsu_json_set(details->answer, "edges", json_object_new_array());
	for (const struct dsu_flow_end *end = flow->ends; end <= &flow->ends[DSU_EFFECT]; end++) {
		if (end->source)
			json_object_array_add(edges,
					      dsu_place_object(model, end->class->name, end->ts,
							       end->source, end->thread));
	}
	details->progress = FOUND;
}

/* Nothing of that name begins at that time. The chart may have a piece of a span, or a clipped one. */
static void on_pause(struct dsu_sink *sink)
{
	struct details *details = details_of(sink);
	struct dsu_thread *thread;

	TAILQ_FOREACH(thread, &sink->model->threads.known, known) {
		for (size_t i = thread->open; details->progress == SOUGHT && i--;) {
			const struct dsu_span *span = &thread->stack.items[i];

			if (span->begin.ts < details->picked.begin && is_named(details, span))
				refer_to(details, span);
		}
	}
	dsu_vector_for_each(rule, &sink->model->flows.rules) {
		if (rule->kind == DSU_FLOW_SPAN &&
		    !strcmp(dsu_span_name(sink->model, rule->span), details->picked.name))
			return;
	}
	if (details->progress == SOUGHT)
		details->progress = FOUND;
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct details *details = details_of(sink);
	struct dsu_model *model = sink->model;

	(void)selected;
	if (details->progress == SOUGHT && is_picked_event(details, event)) {
		const struct dsu_thread *thread = dsu_thread_of(model, event);

		add_event(details, event);
		set_parent(details, thread ? dsu_innermost_span(thread) : NULL);
		details->progress = ENDING;
	}
	dsu_arrows_take_event(&details->arrows,
			      details->progress == ENDING ||
				      (details->progress == OPEN && model->marks.count &&
				       dsu_thread_of(model, event) == details->thread));
	if (details->progress == ENDING)
		details->progress = FOUND;
	details->events++;
	if (details->progress == FOUND && dsu_arrows_are_complete(&details->arrows)) {
		model->timeline->abandoned = true;
	} else if (!(details->events % EVENTS_PER_LOOK) && event->ts > details->picked.begin &&
		   dsu_now_ns() > details->deadline) {
		set_flag(details->answer, "is_partial");
		model->timeline->abandoned = true;
	}
}

static struct dsu_error *take_request(const struct dsu_exchange *exchange, int64_t origin,
				      struct dsu_picked *picked)
{
	*picked = (struct dsu_picked){ .name = dsu_request_text(exchange, "name") ?: "",
				       .source = dsu_request_text(exchange, "source"),
				       .end = -1,
				       .nth = -1 };
	DSU_TRY(dsu_request_number(exchange, "begin", 0, DSU_VIEW_TIME_MAX, &picked->begin));
	DSU_TRY(dsu_request_number(exchange, "end", 0, DSU_VIEW_TIME_MAX, &picked->end));
	DSU_TRY(dsu_request_number(exchange, "thread", 0, UINT32_MAX, &picked->thread));
	DSU_TRY(dsu_request_number(exchange, "nth", 0, INT64_MAX, &picked->nth));
	DSU_TRY(dsu_request_number(exchange, "outer", 0, DSU_SPAN_DEPTH_MAX, &picked->outer));
	if (__builtin_add_overflow(picked->begin, origin, &picked->begin) ||
	    (picked->end >= 0 && __builtin_add_overflow(picked->end, origin, &picked->end)))
		return dsu_fail(DSU_ERROR_USAGE, "That time lies beyond the trace.");
	return NULL;
}

static struct dsu_error *inspect(struct details *details, struct dsu_exchange *exchange)
{
	static const struct dsu_sink_ops ops = { .flow = on_flow,
						 .span_begin = on_span_begin,
						 .span_end = on_span_end,
						 .event = on_event,
						 .pause = on_pause };
	struct dsu_model *model = &details->stats.model;

	dsu_model_subscribe(model, &details->sink, &ops);
	model->pause_after = details->picked.begin;
	/* A checkpoint does not know of the firings that have ended. */
	if (details->arrows.task < 0)
		DSU_TRY(dsu_index_resume(exchange->index, model));
	DSU_TRY(dsu_model_read_window(model));
	dsu_json_set(details->answer, "arrows", json_object_get(details->arrows.listed));
	dsu_json_set_number(details->answer, "arrow_count", (int64_t)details->arrows.count);
	dsu_answer_json(exchange, json_object_get(details->answer));
	return NULL;
}

static struct dsu_error *put_details(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	__autofree struct details *details = calloc(1, sizeof(*details));
	struct dsu_error *err;

	if (!details)
		return dsu_no_memory();
	DSU_TRY(take_request(exchange, reading->timeline->first_ts, &details->picked));
	/* A span is described whole, also where the viewer's own window cuts it. */
	reading->selection.begin = details->picked.begin;
	reading->selection.end = INT64_MAX;
	details->deadline = dsu_request_text(exchange, "hurry") ? dsu_deadline(PATIENCE_MS) :
								  INT64_MAX;
	start_answer(details);
	err = dsu_stats_init(&details->stats, reading);
	if (!err)
		dsu_arrows_init(&details->arrows, &details->stats, &details->picked);
	err = err ?: dsu_output_init(&details->text, -1, "memory");
	err = err ?: inspect(details, exchange);
	dsu_stats_free(&details->stats);
	dsu_arrows_free(&details->arrows);
	json_object_put(details->answer);
	free(details->begun.items);
	return dsu_first_error(err, dsu_output_close(&details->text));
}

static struct dsu_error *send_details(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_details);
}

const struct dsu_view_route dsu_detail_routes[] = {
	{ "details", send_details },
	{ 0 },
};

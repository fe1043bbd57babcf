// SPDX-License-Identifier: MIT
#include "export/scene.h"

#include "model/counters.h"
#include "analysis/counts.h"
#include "export/tracks.h"

/* What a span's memo begins with. The arguments of its begin follow. */
struct opening {
	struct dsu_track *track;
	struct dsu_flow_marks flows;
};

struct dsu_scene {
	struct dsu_timeline *timeline;
	const struct dsu_selection *selection;
	struct dsu_painter *painter;
	struct dsu_model model;
	struct dsu_sink sink;
	struct dsu_tracks tracks;
	struct dsu_counters counters;
	/* By source. */
	uint64_t *lost;
	int64_t *counted_until;
	struct dsu_output scratch;
	/* The event at hand is an edge that has been drawn with its span. */
	bool drawn;
};

static const struct dsu_flow_marks no_flows;

static struct dsu_scene *scene_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_scene, sink);
}

/* Into the scratch buffer, after what is there. */
static struct dsu_stroke stroke_of(struct dsu_scene *scene, int64_t ts,
				   const struct dsu_value *fields,
				   const struct dsu_flow_marks *flows)
{
	if (fields)
		scene->painter->arguments(scene->painter, &scene->scratch, fields);
	return (struct dsu_stroke){ ts, scene->scratch.start,
				    scene->scratch.at - scene->scratch.start, flows };
}

static void remark(struct dsu_scene *scene, const char *name, const char *text)
{
	struct dsu_value value = {
		.name = name, .type = DSU_TYPE_STRING, .last = true, .span = 1, .string = text
	};

	scene->painter->arguments(scene->painter, &scene->scratch, &value);
}

static const char *why_incomplete(const struct dsu_span *span)
{
	if (span->outcome == DSU_SPAN_DISTURBED)
		return "events were lost or switched here";
	return span->has_begin ? "it has no end" : "it has no begin";
}

/* Those that belong at a span's beginning move from @end to @begin. */
static void share_flows(struct dsu_flow_marks *begin, struct dsu_flow_marks *end)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < end->count; i++) {
		if (end->items[i].at_begin && begin->count < DSU_FLOW_ROLES_MAX)
			begin->items[begin->count++] = end->items[i];
		else
			end->items[kept++] = end->items[i];
	}
	end->count = kept;
}

/* A painter draws the kernel's interrupts in its format's own terms. */
static bool is_kernel_interrupt(const struct dsu_span *span)
{
	return span->traits & DSU_SPAN_IN_KERNEL && span->traits & DSU_SPAN_INTERRUPT;
}

static void draw_span(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_scene *scene = scene_of(sink);
	const struct dsu_selection *selection = scene->selection;
	struct dsu_slice_name name = { dsu_span_name(sink->model, span->name),
				       scene->timeline->classes.count + span->name };
	const dsu_bytes *memo = &span->memos[DSU_MEMO_EXPORT];
	struct opening *opening = (struct opening *)memo->items, none;
	struct dsu_stroke first = { .ts = span->begin.ts }, last;
	struct dsu_flow_marks flows;

	if (is_kernel_interrupt(span))
		return;
	flows.count = none.flows.count = 0;
	none.track = NULL;
	scene->drawn |= end != NULL;
	if (!span->marked)
		return;
	if (end && sink->model->marks.count)
		flows = sink->model->marks;
	if (memo->count) {
		first.arguments = opening + 1;
		first.size = memo->count - sizeof(*opening);
	} else {
		opening = &none;
	}
	first.flows = &opening->flows;
	share_flows(&opening->flows, &flows);
	scene->scratch.at = scene->scratch.start;
	if (span->outcome != DSU_SPAN_COMPLETE && !(span->clipped_begin && span->has_end))
		remark(scene, "incomplete", why_incomplete(span));
	if (first.ts < selection->begin) {
		remark(scene, "cut", "it began before the window");
		/* Viewers tell the outer from the inner by their times alone. */
		first.ts = MIN(selection->begin + span->depth, span->end);
	}
	last = stroke_of(scene, span->end, end ? dsu_event_fields(end) : NULL, &flows);

	struct dsu_track *track = opening->track ?:
						   dsu_track_of(&scene->tracks, end ?: &span->begin);

	if (span->crosses)
		track = dsu_free_lane(&scene->tracks, track, first.ts, last.ts);
	scene->painter->slice(scene->painter, track, name, &first, &last);
}

static void draw_declared_span(const struct dsu_flow *flow, struct dsu_scene *scene)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &scene->model.flows.rules.items[flow->rule];
	struct dsu_slice_name name = { rule->name, scene->timeline->classes.count + rule->span };
	int64_t end = effect->source ? effect->ts : scene->model.last_ts;
	int64_t begin = cause->source ? MIN(cause->ts, end) : end;
	struct dsu_stroke first = { MAX(begin, scene->selection->begin), .flows = &no_flows }, last;

	if (!(cause->wanted || effect->wanted) || end < first.ts)
		return;
	scene->scratch.at = scene->scratch.start;
	remark(scene, "from", cause->source ? cause->source->name : "");
	remark(scene, "to", effect->source ? effect->source->name : "");
	if (!cause->source || !effect->source)
		remark(scene, "incomplete", cause->source ? "it has no end" : "it has no begin");
	else if (cause->ts > end)
		remark(scene, "incomplete", "its end precedes its begin");
	last = stroke_of(scene, end, NULL, &no_flows);
	scene->painter->slice(scene->painter,
			      dsu_free_lane(&scene->tracks,
					    dsu_declared_track(&scene->tracks, rule->name),
					    first.ts, end),
			      name, &first, &last);
}

static void draw_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_scene *scene = scene_of(sink);
	const struct dsu_flow_rule *rule = &scene->model.flows.rules.items[flow->rule];
	struct dsu_arrow arrow = { .name = rule->name, .bytes = flow->ends[DSU_CAUSE].bytes };

	if (rule->kind == DSU_FLOW_SPAN)
		draw_declared_span(flow, scene);
	if (rule->kind == DSU_FLOW_SPAN || !scene->painter->arrow)
		return;
	for (int side = DSU_CAUSE; side <= DSU_EFFECT; side++) {
		const struct dsu_flow_end *end = &flow->ends[side];

		if (!end->marked || end->ts < scene->selection->begin)
			return;
		arrow.ts[side] = end->ts;
		/* A note has no context to look into. */
		arrow.tracks[side] = dsu_track_of(
			&scene->tracks,
			&(struct dsu_event){ .class = scene->timeline->notes[DSU_NOTE_RESET],
					     .source = end->source,
					     .thread = end->thread->id });
	}
	scene->painter->arrow(scene->painter, &arrow);
}

static void keep_opening(struct dsu_sink *sink, struct dsu_span *span,
			 const struct dsu_event *event)
{
	struct dsu_scene *scene = scene_of(sink);
	const struct dsu_flow_marks *flows = &sink->model->marks;
	struct dsu_stroke stroke;
	struct opening *opening;

	if (is_kernel_interrupt(span))
		return;
	scene->drawn = true;
	scene->scratch.at = scene->scratch.start;
	stroke = stroke_of(scene, event->ts, dsu_event_fields(event), flows);
	opening = (void *)dsu_vector_extend(&span->memos[DSU_MEMO_EXPORT],
					    sizeof(*opening) + stroke.size);
	scene->timeline->out_of_memory |= !opening;
	if (!opening)
		return;
	/* A host thread's name is in the event, which will be gone. */
	opening->track =
		span->marked && !event->source->card ? dsu_track_of(&scene->tracks, event) : NULL;
	opening->flows.count = flows->count;
	for (unsigned int i = 0; i < flows->count; i++)
		opening->flows.items[i] = flows->items[i];
	memcpy(opening + 1, stroke.arguments, stroke.size);
}

static void draw_counters(struct dsu_scene *scene, const struct dsu_event *event)
{
	dsu_vector_for_each(counter, &scene->counters.all) {
		const struct dsu_value *value = dsu_counter_value(counter, event);

		if (value)
			scene->painter->counter(scene->painter,
						dsu_counter_track(&scene->tracks, event->source,
								  counter->name),
						event->ts, value);
	}
}

static void draw_loss(struct dsu_scene *scene, const struct dsu_event *event)
{
	struct dsu_value total = { .type = DSU_TYPE_UNSIGNED };

	scene->lost[event->source->index] += dsu_event_number(event, "count");
	total.bits = scene->lost[event->source->index];
	scene->painter->counter(scene->painter,
				dsu_counter_track(&scene->tracks, event->source, "events lost"),
				event->ts, &total);
}

static void draw_rates(struct dsu_scene *scene, const struct dsu_event *note)
{
	struct dsu_rates rates = dsu_rates_of(note, &scene->counted_until[note->source->index]);

	for (unsigned int i = 0; i < rates.count && dsu_selection_concerns(scene->selection, note);
	     i++)
		scene->painter->counter(scene->painter,
					dsu_counter_track(&scene->tracks, note->source,
							  rates.items[i].name),
					MAX(rates.since, scene->selection->begin),
					&(struct dsu_value){ .type = DSU_TYPE_FLOAT,
							     .real = rates.items[i].value });
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	(void)selected;
	if (meaning && dsu_source_is_on_card(event->source))
		dsu_tracks_name_thread(&scene_of(sink)->tracks, event);
	else if (event->class->note == DSU_NOTE_COUNTS)
		draw_rates(scene_of(sink), event);
}

static void on_window(struct dsu_sink *sink)
{
	scene_of(sink)->drawn = false;
}

static void draw_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_scene *scene = scene_of(sink);
	const struct dsu_flow_marks *flows = &sink->model->marks;
	struct dsu_painter *painter = scene->painter;
	bool drawn = scene->drawn;
	struct dsu_stroke stroke;

	scene->drawn = false;
	scene->timeline->abandoned |= painter->out->errnum != 0;
	if (unlikely(scene->counters.by_class[event->class->index]) && selected)
		draw_counters(scene, event);
	if (drawn || unlikely(event->class->note >= DSU_NOTE_SAMPLE))
		return;
	scene->scratch.at = scene->scratch.start;
	if (event->class->note == DSU_NOTE_LOST && dsu_selection_concerns(scene->selection, event))
		draw_loss(scene, event);
	else if (!selected || (event->source->domain == DSU_DOMAIN_KERNEL &&
			       event->source->core != DSU_NOWHERE &&
			       painter->kernel(painter, event) && !flows->count))
		return;
	stroke = stroke_of(scene, event->ts, dsu_event_fields(event), flows);
	painter->slice(painter, dsu_track_of(&scene->tracks, event),
		       (struct dsu_slice_name){ event->class->name, event->class->index }, &stroke,
		       NULL);
}

struct dsu_error *dsu_scene_draw(struct dsu_scene *scene, struct dsu_painter *painter)
{
	struct dsu_error *err;

	scene->painter = scene->tracks.painter = painter;
	err = dsu_model_read_window(&scene->model);
	painter->finish(painter, scene->model.last_ts);
	return dsu_first_error(dsu_output_flush(&scene->scratch), err) ?:
		       dsu_timeline_failure(scene->timeline);
}

struct dsu_error *dsu_scene_create(struct dsu_reading *reading, const dsu_strings *counters,
				   struct dsu_scene **out)
{
	static const struct dsu_sink_ops ops = {
		.window = on_window,
		.flow = draw_flow,
		.span_begin = keep_opening,
		.span_end = draw_span,
		.meaning = on_meaning,
		.event = draw_event,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_BIT(THREAD_NAME),
	};
	struct dsu_timeline *timeline = reading->timeline;
	struct dsu_scene *scene = calloc(1, sizeof(*scene));

	*out = scene;
	if (!scene)
		return dsu_no_memory();
	scene->timeline = scene->tracks.timeline = timeline;
	scene->selection = &reading->selection;
	scene->lost = calloc(timeline->sources.count + 1, sizeof(*scene->lost));
	scene->counted_until = calloc(timeline->sources.count + 1, sizeof(*scene->counted_until));
	scene->tracks.by_source =
		calloc(timeline->sources.count + 1, sizeof(*scene->tracks.by_source));
	if (!scene->lost || !scene->counted_until || !scene->tracks.by_source)
		return dsu_no_memory();
	DSU_TRY(dsu_output_init(&scene->scratch, -1, "memory"));
	DSU_TRY(dsu_model_init(&scene->model, reading));
	dsu_model_subscribe(&scene->model, &scene->sink, &ops);
	return dsu_counters_init(&scene->counters, timeline, counters);
}

void dsu_scene_free(struct dsu_scene *scene)
{
	if (!scene)
		return;
	dsu_model_free(&scene->model);
	dsu_tracks_free(&scene->tracks);
	dsu_error_free(dsu_output_close(&scene->scratch));
	dsu_counters_free(&scene->counters);
	free(scene->lost);
	free(scene->counted_until);
	free(scene);
}

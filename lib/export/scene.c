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
	struct dsu_spans spans;
	struct dsu_flows flows;
	struct dsu_tracks tracks;
	struct dsu_counters counters;
	/* By class. */
	bool *names_thread;
	/* By source. */
	uint64_t *lost;
	int64_t *counted_until;
	struct dsu_output scratch;
	/* Whether a span has taken the event at hand as its end. */
	bool drawn;
	int64_t last_ts;
};

static const struct dsu_flow_marks no_flows;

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

static void feed_flows(struct dsu_scene *scene, const struct dsu_event *event,
		       const struct dsu_span *closed, bool wanted, struct dsu_flow_marks *marks)
{
	/* A host thread's name is in the event, which its arrow will not have. */
	if (scene->painter->arrow && wanted && event->ts >= scene->selection->begin)
		dsu_track_of(&scene->tracks, event);
	dsu_flows_feed(&scene->flows, event, closed, wanted, marks);
}

static void draw_span(struct dsu_span *span, const struct dsu_event *end, void *context)
{
	struct dsu_scene *scene = context;
	const struct dsu_selection *selection = scene->selection;
	struct dsu_slice_name name = { scene->spans.names.items[span->name],
				       scene->timeline->classes.count + span->name };
	struct opening *opening = (struct opening *)span->memo.items, none;
	bool wanted = span->marked || (end && dsu_selection_wants(selection, end));
	struct dsu_stroke first = { .ts = span->begin.ts }, last;
	struct dsu_flow_marks flows;

	flows.count = none.flows.count = 0;
	none.track = NULL;
	scene->drawn |= end != NULL;
	if (end && dsu_flows_care(&scene->flows, end))
		feed_flows(scene, end, span, wanted, &flows);
	if (!wanted || span->end < selection->begin)
		return;
	if (span->memo.count) {
		first.arguments = opening + 1;
		first.size = span->memo.count - sizeof(*opening);
	} else {
		opening = &none;
	}
	first.flows = &opening->flows;
	share_flows(&opening->flows, &flows);
	scene->scratch.at = scene->scratch.start;
	if (span->outcome != DSU_SPAN_COMPLETE)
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
	const struct dsu_flow_rule *rule = &scene->flows.rules.items[flow->rule];
	struct dsu_slice_name name = { rule->name, scene->timeline->classes.count +
							   scene->spans.names.count + flow->rule };
	int64_t end = effect->source ? effect->ts : scene->last_ts;
	int64_t begin = cause->source ? MIN(cause->ts, end) : end;
	struct dsu_stroke first = { MAX(begin, scene->selection->begin), .flows = &no_flows }, last;

	if (!(cause->marked || effect->marked) || end < first.ts)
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

static void draw_flow(const struct dsu_flow *flow, void *context)
{
	struct dsu_scene *scene = context;
	const struct dsu_flow_rule *rule = &scene->flows.rules.items[flow->rule];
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
					     .thread = end->thread });
	}
	scene->painter->arrow(scene->painter, &arrow);
}

static void keep_opening(struct dsu_scene *scene, struct dsu_span *span,
			 const struct dsu_event *event, const struct dsu_flow_marks *flows)
{
	struct dsu_stroke stroke = stroke_of(scene, event->ts, dsu_event_fields(event), flows);
	struct opening *opening =
		(void *)dsu_vector_extend(&span->memo, sizeof(*opening) + stroke.size);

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

static void draw_event(struct dsu_scene *scene, const struct dsu_event *event)
{
	bool wanted = !scene->selection->narrows || dsu_selection_wants(scene->selection, event);
	bool shown = wanted && event->ts >= scene->selection->begin;
	struct dsu_painter *painter = scene->painter;
	struct dsu_span *opened = NULL;
	struct dsu_flow_marks flows;
	struct dsu_stroke stroke;

	if (unlikely(scene->names_thread[event->class->index]))
		dsu_tracks_name_thread(&scene->tracks, event);
	if (unlikely(scene->counters.by_class[event->class->index]) && shown)
		draw_counters(scene, event);
	if (unlikely(event->class->note == DSU_NOTE_COUNTS))
		draw_rates(scene, event);
	if (unlikely(event->class->note >= DSU_NOTE_SAMPLE))
		return;
	scene->drawn = false;
	if (dsu_spans_care(&scene->spans, event))
		opened = dsu_spans_feed(&scene->spans, event);
	if (scene->drawn)
		return;
	flows.count = 0;
	if (dsu_flows_care(&scene->flows, event))
		feed_flows(scene, event, NULL, wanted, &flows);
	scene->scratch.at = scene->scratch.start;
	if (opened) {
		opened->marked = wanted;
		keep_opening(scene, opened, event, &flows);
		return;
	}
	if (event->class->note == DSU_NOTE_LOST && dsu_selection_concerns(scene->selection, event))
		draw_loss(scene, event);
	else if (!shown || (event->source->domain == DSU_DOMAIN_KERNEL &&
			    event->source->core != DSU_NOWHERE && painter->kernel(painter, event) &&
			    !flows.count))
		return;
	stroke = stroke_of(scene, event->ts, dsu_event_fields(event), &flows);
	painter->slice(painter, dsu_track_of(&scene->tracks, event),
		       (struct dsu_slice_name){ event->class->name, event->class->index }, &stroke,
		       NULL);
}

struct dsu_error *dsu_scene_draw(struct dsu_scene *scene, struct dsu_painter *painter,
				 struct dsu_tally *tally)
{
	const struct dsu_event *event;

	scene->painter = scene->tracks.painter = painter;
	/* From the start, also with a window: that is how its open spans are known. */
	while ((event = dsu_timeline_step(scene->timeline)) && event->ts <= scene->selection->end &&
	       !painter->out->errnum) {
		scene->last_ts = event->ts;
		dsu_tally_count(tally, scene->selection, event);
		draw_event(scene, event);
	}
	if (event)
		scene->last_ts = MIN(scene->selection->end, event->ts);
	dsu_spans_finish(&scene->spans, scene->last_ts, !event);
	dsu_flows_finish(&scene->flows);
	painter->finish(painter, scene->last_ts);
	return dsu_output_flush(&scene->scratch) ?: dsu_timeline_failure(scene->timeline);
}

struct dsu_error *dsu_scene_create(struct dsu_timeline *timeline,
				   const struct dsu_selection *selection,
				   const struct dsu_flow_args *declared,
				   const dsu_strings *counters, struct dsu_scene **out)
{
	struct dsu_scene *scene = calloc(1, sizeof(*scene));

	*out = scene;
	if (!scene)
		return dsu_no_memory();
	scene->timeline = scene->tracks.timeline = timeline;
	scene->selection = selection;
	scene->names_thread = calloc(timeline->classes.count, sizeof(*scene->names_thread));
	scene->lost = calloc(timeline->sources.count + 1, sizeof(*scene->lost));
	scene->counted_until = calloc(timeline->sources.count + 1, sizeof(*scene->counted_until));
	scene->tracks.by_source =
		calloc(timeline->sources.count + 1, sizeof(*scene->tracks.by_source));
	if (!scene->names_thread || !scene->lost || !scene->counted_until ||
	    !scene->tracks.by_source)
		return dsu_no_memory();
	DSU_TRY(dsu_output_init(&scene->scratch, -1, "memory"));
	DSU_TRY(dsu_spans_init(&scene->spans, timeline, draw_span, scene));
	DSU_TRY(dsu_flows_init(&scene->flows, timeline, declared, draw_flow, scene));
	dsu_vector_for_each(class, &timeline->classes)
		scene->names_thread[(*class)->index] = !strcmp((*class)->name, "os:thread_name");
	return dsu_counters_init(&scene->counters, timeline, counters);
}

void dsu_scene_free(struct dsu_scene *scene)
{
	if (!scene)
		return;
	dsu_spans_free(&scene->spans);
	dsu_flows_free(&scene->flows);
	dsu_tracks_free(&scene->tracks);
	dsu_error_free(dsu_output_close(&scene->scratch));
	dsu_counters_free(&scene->counters);
	free(scene->names_thread);
	free(scene->lost);
	free(scene->counted_until);
	free(scene);
}

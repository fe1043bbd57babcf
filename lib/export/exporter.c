// SPDX-License-Identifier: MIT
#include "export/exporter.h"

#include "analysis/counts.h"
#include "base/file.h"
#include "export/order.h"
#include "model/counters.h"

/* A span's memo begins with this. The arguments of its begin follow. */
struct opening {
	struct dsu_held_edges held;
	/* The writer has drawn its begin in the format's own terms. */
	bool is_native;
	struct dsu_flow_marks flows;
};

struct dsu_exporter {
	struct dsu_sink sink;
	struct dsu_writer *writer;
	struct dsu_tracks tracks;
	struct dsu_counters counters;
	/* By source. */
	struct source_state {
		uint64_t lost;
		int64_t counted_until;
		/* These are of its last switch before the window. */
		bool wants_switch;
		int64_t priority;
	} * sources;
	struct dsu_output scratch;
	/* This leads from a kind of remark and the address of a field's name to the remark's name. */
	struct dsu_table remark_names;
};

static const struct dsu_flow_marks no_flows;

static struct dsu_exporter *exporter_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_exporter, sink);
}

static struct dsu_writer *writer_of(struct dsu_tracks *tracks)
{
	return container_of(tracks, struct dsu_exporter, tracks)->writer;
}

static struct opening *opening_of(const struct dsu_span *span)
{
	const dsu_bytes *memo = &span->memos[DSU_MEMO_EXPORT];

	return memo->count ? (struct opening *)memo->items : NULL;
}

/* A writer knows a name by its address, so each is made once. NULL says that memory is short. */
static const char *remark_name(struct dsu_exporter *self, const char *field, enum dsu_remark kind)
{
	struct dsu_key key = { kind, (uintptr_t)field };
	char *name = dsu_table_get(&self->remark_names, key);

	if (name)
		return name;
	name = dsu_timeline_own(self->sink.model->timeline,
				dsu_format("%s:%s", field,
					   kind == DSU_REMARK_CUT ? "cut" : "label"));
	self->sink.model->timeline->out_of_memory |= !dsu_table_put(&self->remark_names, key, name);
	return name;
}

static __attribute__((noinline)) void remark_on_fields(struct dsu_exporter *self,
						       const struct dsu_value *fields)
{
	struct dsu_value value;

	dsu_for_each_value(field, fields) {
		for (enum dsu_remark kind = 0; kind < DSU_REMARKS; kind++) {
			if (dsu_field_remark(field, kind, &value) &&
			    (value.name = remark_name(self, field->name, kind)))
				self->writer->ops->arguments(self->writer, &self->scratch, &value);
		}
	}
}

/* The edge's arguments are what the scratch buffer has, and then the fields of @event, if any. */
static inline struct dsu_slice_edge edge_of(struct dsu_exporter *self, int64_t ts,
					    const struct dsu_event *event,
					    const struct dsu_flow_marks *flows)
{
	const struct dsu_value *fields = event ? dsu_event_fields(event) : NULL;
	size_t size;

	if (fields)
		self->writer->ops->arguments(self->writer, &self->scratch, fields);
	if (fields && unlikely(event->class->has_remarks))
		remark_on_fields(self, fields);
	size = self->scratch.at - self->scratch.start;
	self->scratch.at = self->scratch.start;
	return (struct dsu_slice_edge){ ts, self->scratch.start, size, flows };
}

static void remark(struct dsu_exporter *self, const char *name, const char *text)
{
	struct dsu_value value = {
		.name = name, .type = DSU_TYPE_STRING, .last = true, .span = 1, .string = text
	};

	self->writer->ops->arguments(self->writer, &self->scratch, &value);
}

static void name_after_span(const struct dsu_exporter *self, struct dsu_slice *slice, uint32_t span)
{
	slice->name = dsu_span_name(self->sink.model, span);
	slice->name_number = self->sink.model->timeline->classes.count + span;
}

/*
 * This gives the list in which an edge at @ts must wait, or NULL. It lies within the first @count of
 * the thread's spans, and is drawn on the CPU if @on_cpu.
 */
static inline struct dsu_held_edges *holder_of(const struct dsu_exporter *self,
					       const struct dsu_thread *thread, size_t count,
					       bool on_cpu, int64_t ts)
{
	while (count--) {
		const struct dsu_span *outer = &thread->stack.items[count];

		if (likely(MAX(outer->begin.ts, self->sink.model->window_begin) != ts))
			break;
		if (opening_of(outer) && (!thread->id || dsu_span_is_on_cpu(outer) == on_cpu))
			return &opening_of(outer)->held;
	}
	return NULL;
}

static inline void put_edge(struct dsu_exporter *self, struct dsu_held_edges *holder,
			    const struct dsu_slice *slice, bool is_end)
{
	if (unlikely(holder))
		self->sink.model->timeline->out_of_memory |= !dsu_hold_edge(holder, slice, is_end);
	else
		(is_end ? self->writer->ops->end : self->writer->ops->begin)(self->writer, slice);
}

static void put_in_a_lane(struct dsu_exporter *self, struct dsu_track *track,
			  struct dsu_slice *slice)
{
	slice->track = dsu_lane_track(&self->tracks, track,
				      dsu_take_lane(&self->tracks, track, slice->begin.ts,
						    slice->end.ts, UINT32_MAX));
	if (!slice->track)
		return;
	put_edge(self, NULL, slice, false);
	put_edge(self, NULL, slice, true);
}

static bool has_native_cpu(const struct dsu_exporter *self, const struct dsu_source *source)
{
	return source->domain == DSU_DOMAIN_KERNEL && source->core != DSU_NOWHERE &&
	       self->writer->ops->kernel_event;
}

static bool put_natively(struct dsu_exporter *self, const struct dsu_event *event)
{
	return has_native_cpu(self, event->source) &&
	       self->writer->ops->kernel_event(
		       self->writer, event, dsu_class_meaning(self->sink.model->vocabulary, event));
}

static void on_span_begin(struct dsu_sink *sink, struct dsu_span *span,
			  const struct dsu_event *event)
{
	struct dsu_exporter *self = exporter_of(sink);
	const struct dsu_flow_marks *flows = &sink->model->marks;
	struct dsu_slice_edge edge = edge_of(self, event->ts, event, flows);
	struct opening *opening = (void *)dsu_vector_extend(&span->memos[DSU_MEMO_EXPORT],
							    sizeof(*opening) + edge.size);

	sink->model->timeline->out_of_memory |= !opening;
	if (!opening)
		return;
	opening->held = (struct dsu_held_edges){ 0 };
	opening->is_native = false;
	opening->flows.count = flows->count;
	for (unsigned int i = 0; i < flows->count; i++)
		opening->flows.items[i] = flows->items[i];
	memcpy(opening + 1, edge.arguments, edge.size);
	if (dsu_source_is_on_card(event->source) || !span->marked ||
	    event->ts < sink->model->window_begin)
		return;
	/* An arrow can hold on only to a slice of ours. */
	opening->is_native = !flows->count && put_natively(self, event);
	/* Perfetto takes a host thread's id for a new thread's from its track's declaration on. */
	if (!opening->is_native && span->depth == 0)
		dsu_span_track(&self->tracks, span);
}

/* Those that belong at a span's beginning go to @begin, and the others to @end. */
static void share_flows(const struct dsu_flow_marks *marks, struct dsu_flow_marks *begin,
			struct dsu_flow_marks *end)
{
	for (unsigned int i = 0; i < marks->count; i++) {
		if (marks->items[i].at_begin && begin->count < DSU_FLOW_ROLES_MAX)
			begin->items[begin->count++] = marks->items[i];
		else
			end->items[end->count++] = marks->items[i];
	}
}

static void remark_on_window(struct dsu_exporter *self, bool cuts_begin, bool cuts_end)
{
	if (cuts_begin && cuts_end)
		remark(self, "cut", "it began before the window and ends after it");
	else if (cuts_begin || cuts_end)
		remark(self, "cut",
		       cuts_begin ? "it began before the window" : "it ends after the window");
}

static void remark_on_span(struct dsu_exporter *self, const struct dsu_span *span)
{
	if (span->outcome == DSU_SPAN_DISTURBED)
		remark(self, "incomplete", "events were lost or switched here");
	else if (!span->has_begin || (!span->has_end && !span->clipped_end))
		remark(self, "incomplete", span->has_begin ? "it has no end" : "it has no begin");
	remark_on_window(self, span->begin.ts < span->start, span->clipped_end);
}

static bool ends_natively(struct dsu_exporter *self, const struct dsu_span *span,
			  const struct opening *opening, const struct dsu_event *end)
{
	if (likely(!(span->traits & DSU_SPAN_INTERRUPT)))
		return false;
	if (span->has_begin && !opening->is_native)
		return false;
	return (end && span->marked && put_natively(self, end)) || opening->is_native;
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_exporter *self = exporter_of(sink);
	struct opening *opening = opening_of(span), none;
	bool on_cpu = dsu_span_is_on_cpu(span);
	struct dsu_held_edges *holder = holder_of(
		self, span->thread, span - span->thread->stack.items, on_cpu, span->start);
	struct dsu_slice slice = { .begin.ts = span->start };
	struct dsu_track *track = NULL;
	struct dsu_flow_marks flows;

	if (likely(opening)) {
		slice.begin.arguments = opening + 1;
		slice.begin.size = span->memos[DSU_MEMO_EXPORT].count - sizeof(*opening);
	} else {
		none = (struct opening){ 0 };
		opening = &none;
	}
	if (!ends_natively(self, span, opening, end) && span->marked)
		track = dsu_span_track(&self->tracks, span);
	if (!track) {
		dsu_release_edges(&opening->held, holder, self->writer);
		return;
	}
	flows.count = 0;
	share_flows(end ? &sink->model->marks : &no_flows, &opening->flows, &flows);
	if (unlikely(span->outcome != DSU_SPAN_COMPLETE))
		remark_on_span(self, span);
	slice.track = track;
	slice.begin.flows = &opening->flows;
	/* A thread that exits has its spans cut at that moment, but an inner one may end later. */
	slice.end =
		edge_of(self, end ? span->end : MAX(span->end, track->drawn_until), end, &flows);
	track->drawn_until = slice.end.ts;
	name_after_span(self, &slice, span->name);
	if (unlikely(span->crosses))
		put_in_a_lane(self, track, &slice);
	else
		put_edge(self, holder, &slice, false);
	if (unlikely(opening->held.first))
		dsu_release_edges(&opening->held, holder, self->writer);
	if (likely(!span->crosses))
		put_edge(self, slice.end.ts == slice.begin.ts ? holder : NULL, &slice, true);
}

static void put_declared_span(struct dsu_exporter *self, const struct dsu_flow *flow, uint32_t span)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_model *model = self->sink.model;
	int64_t end = effect->source ? effect->ts : model->last_ts;
	int64_t begin = cause->source ? MIN(cause->ts, end) : end;
	struct dsu_slice slice = { .begin = { MAX(begin, model->window_begin),
					      .flows = &no_flows } };
	bool cuts_end = !effect->source && model->is_cut_short;
	struct dsu_track *track;

	if (!(cause->wanted || effect->wanted) || end < slice.begin.ts)
		return;
	remark(self, "from", cause->source ? cause->source->name : "");
	remark(self, "to", effect->source ? effect->source->name : "");
	if (!cause->source || (!effect->source && !cuts_end))
		remark(self, "incomplete", cause->source ? "it has no end" : "it has no begin");
	else if (cause->ts > end)
		remark(self, "incomplete", "its end precedes its begin");
	remark_on_window(self, begin < slice.begin.ts, cuts_end);
	slice.end = edge_of(self, end, NULL, &no_flows);
	name_after_span(self, &slice, span);
	track = dsu_declared_track(&self->tracks, span);
	if (track)
		put_in_a_lane(self, track, &slice);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_exporter *self = exporter_of(sink);
	const struct dsu_flow_rule *rule = &sink->model->flows.rules.items[flow->rule];
	struct dsu_arrow arrow = { .name = rule->name, .bytes = flow->ends[DSU_CAUSE].bytes };

	if (rule->kind == DSU_FLOW_SPAN) {
		put_declared_span(self, flow, rule->span);
		return;
	}
	if (!self->writer->ops->arrow)
		return;
	for (int side = DSU_CAUSE; side <= DSU_EFFECT; side++) {
		const struct dsu_flow_end *end = &flow->ends[side];

		if (!end->marked || end->ts < sink->model->window_begin)
			return;
		arrow.ts[side] = end->ts;
		arrow.tracks[side] = dsu_thread_track(&self->tracks, end->source, end->thread);
		if (!arrow.tracks[side])
			return;
	}
	self->writer->ops->arrow(self->writer, &arrow);
}

static void put_counter(struct dsu_exporter *self, const struct dsu_source *source,
			const char *name, int64_t ts, const struct dsu_value *value)
{
	const struct dsu_track *track = dsu_counter_track(&self->tracks, source, name);

	if (track)
		self->writer->ops->counter(self->writer, track, ts, value);
}

static void put_point(struct dsu_tracks *tracks, struct dsu_track *track, int64_t ts,
		      const struct dsu_value *value)
{
	writer_of(tracks)->ops->counter(writer_of(tracks), track, ts, value);
}

static void put_loss(struct dsu_exporter *self, const struct dsu_event *note)
{
	uint64_t *lost = &self->sources[note->source->index].lost;

	*lost += dsu_event_number(note, "count");
	put_counter(self, note->source, "events lost", note->ts,
		    &(struct dsu_value){ .type = DSU_TYPE_UNSIGNED, .bits = *lost });
}

/* This is called before the window too, which is how the first rates in it know their beginning. */
static void put_rates(struct dsu_sink *sink, const struct dsu_event *note)
{
	struct dsu_exporter *self = exporter_of(sink);
	struct dsu_rates rates =
		dsu_rates_of(note, &self->sources[note->source->index].counted_until);

	if (!dsu_selection_concerns(&sink->model->reading->selection, note))
		return;
	for (unsigned int i = 0; i < rates.count; i++)
		put_counter(self, note->source, rates.items[i].name,
			    MAX(rates.since, sink->model->window_begin),
			    &(struct dsu_value){ .type = DSU_TYPE_FLOAT,
						 .real = rates.items[i].value });
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct source_state *source = &exporter_of(sink)->sources[event->source->index];

	(void)selected;
	if (event->class->note == DSU_NOTE_COUNTS) {
		put_rates(sink, event);
	} else if (event->class->note == DSU_NOTE_LOST && event->ts < sink->model->window_begin) {
		struct dsu_event early = *event;

		/* A host's loss may last into the window. */
		early.ts = sink->model->window_begin;
		if (dsu_selection_concerns(&sink->model->reading->selection, event))
			put_loss(exporter_of(sink), &early);
	} else if (!event->class->note && event->ts < sink->model->window_begin) {
		source->wants_switch = sink->model->is_wanted;
		source->priority = (int64_t)dsu_slot_number(meaning, event, DSU_SLOT_PRIORITY);
	}
}

static void on_window(struct dsu_sink *sink)
{
	struct dsu_exporter *self = exporter_of(sink);

	dsu_vector_for_each(source, &sink->model->timeline->sources) {
		struct dsu_thread *running = sink->model->threads.sources[(*source)->index].running;
		const struct source_state *state = &self->sources[(*source)->index];

		if (running && state->wants_switch && has_native_cpu(self, *source))
			self->writer->ops->already_running(self->writer, *source, running,
							   state->priority,
							   sink->model->window_begin);
	}
}

static void put_instant(struct dsu_exporter *self, const struct dsu_event *event)
{
	struct dsu_model *model = self->sink.model;
	struct dsu_thread *thread = dsu_thread_of(model, event);
	struct dsu_slice slice = { .name = event->class->name,
				   .name_number = event->class->index,
				   .is_instant = true };

	slice.track = dsu_thread_track(&self->tracks, event->source, event->thread ? thread : NULL);
	if (!thread || !slice.track)
		return;
	slice.begin = edge_of(self, event->ts, event, &model->marks);
	put_edge(self, holder_of(self, thread, thread->open, !event->thread, event->ts), &slice,
		 false);
}

/* It is apart from its caller, so that an edge does not pay for its stack frame. */
static __attribute__((noinline)) void put_event(struct dsu_exporter *self,
						const struct dsu_event *event, bool selected)
{
	struct dsu_model *model = self->sink.model;

	if (unlikely(self->counters.by_class[event->class->index]) && selected &&
	    dsu_draw_counters(&self->counters, &self->tracks, event, put_point) &&
	    !model->marks.count)
		return;
	if (model->is_edge || unlikely(event->class->note >= DSU_NOTE_SAMPLE))
		return;
	if (unlikely(event->class->note == DSU_NOTE_LOST) &&
	    dsu_selection_concerns(&model->reading->selection, event))
		put_loss(self, event);
	else if (!selected || (put_natively(self, event) && !model->marks.count))
		return;
	put_instant(self, event);
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_exporter *self = exporter_of(sink);

	if (unlikely(self->writer->out->errnum))
		sink->model->timeline->abandoned = true;
	if (!sink->model->is_edge || unlikely(self->counters.all.count))
		put_event(self, event, selected);
}

static void on_track_added(struct dsu_tracks *tracks, struct dsu_track *track)
{
	writer_of(tracks)->ops->track_added(writer_of(tracks), track);
}

static void on_track_renamed(struct dsu_tracks *tracks, struct dsu_track *track)
{
	if (writer_of(tracks)->ops->track_renamed)
		writer_of(tracks)->ops->track_renamed(writer_of(tracks), track);
}

static void on_track_ended(struct dsu_tracks *tracks, struct dsu_track *track)
{
	if (writer_of(tracks)->ops->track_ended)
		writer_of(tracks)->ops->track_ended(writer_of(tracks), track);
}

struct dsu_error *dsu_exporter_create(struct dsu_model *model, const dsu_strings *counters,
				      struct dsu_exporter **out)
{
	static const struct dsu_sink_ops sink_ops = { .window = on_window,
						      .flow = on_flow,
						      .span_begin = on_span_begin,
						      .span_end = on_span_end,
						      .meaning = on_meaning,
						      .event = on_event,
						      .roles = DSU_ROLE_BIT(NOTE) |
							       DSU_ROLE_BIT(SWITCH) |
							       DSU_ROLE_BIT(SWITCH_IN) };
	static const struct dsu_tracks_ops tracks_ops = { on_track_added, on_track_renamed,
							  on_track_ended };
	struct dsu_exporter *self = calloc(1, sizeof(*self));

	*out = self;
	if (!self)
		return dsu_no_memory();
	dsu_model_subscribe(model, &self->sink, &sink_ops);
	self->sources = calloc(model->timeline->sources.count + 1, sizeof(*self->sources));
	DSU_TRY(self->sources ? dsu_output_init(&self->scratch, -1, "memory") : dsu_no_memory());
	DSU_TRY(dsu_tracks_init(&self->tracks, model, &tracks_ops));
	return dsu_counters_init(&self->counters, model, counters);
}

struct dsu_error *dsu_exporter_run(struct dsu_exporter *self, struct dsu_writer *writer)
{
	struct dsu_model *model = self->sink.model;
	struct dsu_error *err;

	self->writer = writer;
	err = dsu_model_read_window(model);
	dsu_tracks_finish(&self->tracks);
	err = dsu_first_error(err, writer->ops->finish(writer, model->last_ts));
	return err ?: dsu_output_flush(&self->scratch) ?: dsu_timeline_failure(model->timeline);
}

void dsu_exporter_free(struct dsu_exporter *self)
{
	if (!self)
		return;
	dsu_tracks_finish(&self->tracks);
	dsu_error_free(dsu_output_close(&self->scratch));
	dsu_counters_free(&self->counters);
	dsu_table_free(&self->remark_names, false);
	free(self->sources);
	free(self);
}

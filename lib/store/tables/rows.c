// SPDX-License-Identifier: MIT
/* The rows of events, spans, flows, counters and losses. */
#include "store/tables/builder.h"

#include "analysis/stats.h"

/* A span's memo has this, and then the bytes of its begin. */
struct span_memo {
	int64_t id, parent_id;
};

static struct dsu_table_builder *builder_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_table_builder, sink);
}

static int64_t id_of(const struct dsu_span *span)
{
	const dsu_bytes *memo = span ? &span->memos[DSU_MEMO_TABLES] : NULL;

	return memo && memo->count ? ((const struct span_memo *)memo->items)->id : DSU_NULL;
}

static struct span_memo *number_span(struct dsu_table_builder *builder, struct dsu_span *span)
{
	struct span_memo *memo =
		(void *)dsu_vector_extend(&span->memos[DSU_MEMO_TABLES], sizeof(*memo));

	if (unlikely(!memo)) {
		builder->model.timeline->out_of_memory = true;
		return NULL;
	}
	memo->id = builder->edge_of = ++builder->ids[DSU_TABLE_SPAN];
	memo->parent_id = id_of(span == span->thread->stack.items ? NULL : span - 1);
	return memo;
}

static void on_span_begin(struct dsu_sink *sink, struct dsu_span *span,
			  const struct dsu_event *begin)
{
	struct dsu_table_builder *builder = builder_of(sink);

	if (number_span(builder, span))
		dsu_pack_fields(&builder->packer, &span->memos[DSU_MEMO_TABLES], begin, false);
}

/* Functions are met as the reading goes, so there may be more spans than names here. */
static int64_t span_name_cell(struct dsu_table_builder *builder, uint32_t name)
{
	while (unlikely(builder->span_names.count <= name)) {
		if (!dsu_vector_push(&builder->span_names, 0)) {
			builder->model.timeline->out_of_memory = true;
			return DSU_NULL;
		}
	}
	return dsu_remembered_text(builder, &builder->span_names.items[name],
				   dsu_span_name(&builder->model, name));
}

static void put_span(struct dsu_table_builder *builder, const struct dsu_span *span,
		     struct span_memo ids, const uint8_t *bytes, size_t size)
{
	static const char *const outcomes[] = { "complete", "cut", "disturbed", "unbalanced",
						"clipped" };
	unsigned int outcome = dsu_span_is_clipped(span) ? DSU_SPAN_OUTCOMES : span->outcome;
	const int64_t row[DSU_TABLE_COLUMNS_MAX] = {
		[DSU_SPAN_id] = ids.id,
		[DSU_SPAN_ts] = span->start - builder->origin,
		[DSU_SPAN_dur] = span->has_begin ? span->end - span->start : DSU_NULL,
		[DSU_SPAN_self] = span->has_begin ? span->spent[DSU_SPENT_SELF] : DSU_NULL,
		[DSU_SPAN_name] = span_name_cell(builder, span->name),
		[DSU_SPAN_source] = dsu_source_cell(builder, span->begin.source),
		[DSU_SPAN_thread_id] = dsu_thread_cell(span->thread),
		[DSU_SPAN_depth] = span->depth,
		[DSU_SPAN_parent_id] = ids.parent_id,
		[DSU_SPAN_complete] = span->outcome == DSU_SPAN_COMPLETE,
		[DSU_SPAN_end_ts] = span->end - builder->origin,
		[DSU_SPAN_outcome] = dsu_remembered_text(builder, &builder->outcomes[outcome],
							 outcomes[outcome]),
		[DSU_SPAN_recursed] = span->has_recursed ? span->repeated_ns : 0,
		[DSU_SPAN_nested] = span->is_recursive,
		[DSU_SPAN_switched_out] = span->spent[DSU_SPENT_SWITCHED_OUT],
		[DSU_SPAN_interrupted] = span->spent[DSU_SPENT_INTERRUPTED],
		[DSU_SPAN_stalled] = span->spent[DSU_SPENT_STALLED],
		[DSU_SPAN_sim_lag] = span->spent[DSU_SPENT_SIM_LAG],
	};

	dsu_reorder_put(&builder->spans, ids.id, row, bytes, size);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_table_builder *builder = builder_of(sink);
	dsu_bytes *memo = &span->memos[DSU_MEMO_TABLES];
	struct span_memo ids;

	if (unlikely(!memo->count) && !number_span(builder, span))
		return;
	memcpy(&ids, memo->items, sizeof(ids));
	if (end)
		builder->edge_of = ids.id;
	if (!span->marked) {
		dsu_reorder_put(&builder->spans, ids.id, NULL, NULL, 0);
		return;
	}
	if (end)
		dsu_pack_fields(&builder->packer, memo, end, false);
	put_span(builder, span, ids, memo->items + sizeof(ids), memo->count - sizeof(ids));
}

/* Either end may say how large the message is. */
static int64_t bytes_cell(const struct dsu_table_builder *builder, const struct dsu_flow *flow)
{
	const struct dsu_class_meaning *classes = builder->model.vocabulary->classes;
	int64_t bytes = DSU_NULL;

	for (const struct dsu_flow_end *end = flow->ends; end <= &flow->ends[DSU_EFFECT]; end++) {
		const struct dsu_meaning *meaning =
			end->source ? classes[end->class->index].meaning : NULL;

		if (end->bytes || (meaning && meaning->fields[DSU_SLOT_SIZE]))
			bytes = MAX(bytes, (int64_t)MIN(end->bytes, INT64_MAX));
	}
	return bytes;
}

static void put_flow(struct dsu_table_builder *builder, const struct dsu_flow *flow,
		     const struct dsu_flow_rule *rule)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	bool is_whole = cause->source && effect->source;
	/* A push that lacks its begin has no known time, and nor have ends on unrelated clocks. */
	bool is_timed = is_whole && cause->bound != DSU_UNBOUNDED && effect->bound != DSU_UNBOUNDED;
	const char *queue = rule->kind == DSU_FLOW_QUEUE ?
				    dsu_table_get(&builder->traffic.names, dsu_flow_channel(flow)) :
				    NULL;
	const int64_t row[DSU_TABLE_COLUMNS_MAX] = {
		[DSU_FLOW_id] = (int64_t)flow->id,
		[DSU_FLOW_ts] = cause->source ? cause->ts - builder->origin : DSU_NULL,
		[DSU_FLOW_dur] = is_timed ? effect->ts - cause->ts : DSU_NULL,
		[DSU_FLOW_name] = dsu_text_number(&builder->texts, rule->name),
		[DSU_FLOW_source] = dsu_source_cell(builder, cause->source),
		[DSU_FLOW_thread_id] = dsu_thread_cell(cause->thread),
		[DSU_FLOW_to_source] = dsu_source_cell(builder, effect->source),
		[DSU_FLOW_to_thread_id] = dsu_thread_cell(effect->thread),
		[DSU_FLOW_complete] = is_whole,
		[DSU_FLOW_end_ts] = effect->source ? effect->ts - builder->origin : DSU_NULL,
		[DSU_FLOW_queue] = rule->kind == DSU_FLOW_QUEUE ?
					   (int64_t)dsu_flow_channel(flow).low :
					   DSU_NULL,
		[DSU_FLOW_queue_name] = queue ? dsu_text_number(&builder->texts, queue) : DSU_NULL,
		[DSU_FLOW_bytes] = rule->fields[DSU_CAUSE] ? DSU_NULL : bytes_cell(builder, flow),
		[DSU_FLOW_sim_lag] =
			is_timed ? dsu_flow_excluded(&builder->model, flow, cause->ts, effect->ts) :
				   DSU_NULL,
	};

	dsu_reorder_put(&builder->flows, row[0], row, NULL, 0);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_table_builder *builder = builder_of(sink);
	const struct dsu_flow_rule *rule = &sink->model->flows.rules.items[flow->rule];
	struct dsu_span span;

	if (rule->kind != DSU_FLOW_SPAN &&
	    (flow->ends[DSU_CAUSE].marked || flow->ends[DSU_EFFECT].marked))
		return put_flow(builder, flow, rule);
	dsu_reorder_put(&builder->flows, (int64_t)flow->id, NULL, NULL, 0);
	if (!dsu_declared_span(sink->model, flow, &span))
		return;
	span.has_begin = flow->ends[DSU_CAUSE].source;
	put_span(builder, &span, (struct span_memo){ ++builder->ids[DSU_TABLE_SPAN], DSU_NULL },
		 NULL, 0);
}

/* A note of a whole cluster or stream is no thread's. */
static inline struct dsu_thread *thread_of(struct dsu_model *model, const struct dsu_event *event)
{
	if (unlikely(event->class->note) && !event->thread &&
	    event->source->kind != DSU_SOURCE_CORE)
		return NULL;
	return dsu_thread_of(model, event);
}

static void put_point(struct dsu_tracks *tracks, struct dsu_track *track, int64_t ts,
		      const struct dsu_value *value)
{
	struct dsu_table_builder *builder = container_of(tracks, struct dsu_table_builder, tracks);
	struct dsu_block_writer *writer = &builder->writers[DSU_TABLE_COUNTER];
	const struct dsu_packed_number number = { value->type, value->bits };
	int64_t row[DSU_TABLE_COLUMNS_MAX] = {
		[DSU_COUNTER_ts] = ts - builder->origin,
		[DSU_COUNTER_name] = dsu_text_number(&builder->texts, track->name),
		[DSU_COUNTER_curve] = track->id,
		[DSU_COUNTER_source] = dsu_source_cell(builder, builder->event->source),
		[DSU_COUNTER_thread_id] =
			dsu_thread_cell(thread_of(&builder->model, builder->event)),
	};

	writer->out_of_memory |= !dsu_bytes_append(&writer->bytes, &number, sizeof(number));
	dsu_add_row(builder, DSU_TABLE_COUNTER, row);
}

static void put_loss(struct dsu_table_builder *builder, const struct dsu_event *note)
{
	enum dsu_note kind = note->class->note;
	int64_t count = (int64_t)MIN(dsu_event_number(note, "count"), INT64_MAX) ?: DSU_NULL;
	int64_t ns = dsu_note_duration(note);
	int64_t row[DSU_TABLE_COLUMNS_MAX] = {
		[DSU_LOSS_ts] = dsu_gap_end(note) - ns - builder->origin,
		[DSU_LOSS_dur] = kind == DSU_NOTE_LOST ? ns : DSU_NULL,
		[DSU_LOSS_source] = dsu_source_cell(builder, note->source),
		[DSU_LOSS_kind] =
			dsu_text_number(&builder->texts, note->class->name + strlen("dsu:")),
		[DSU_LOSS_count] = kind == DSU_NOTE_LOST ? count : DSU_NULL,
		[DSU_LOSS_skipped] = kind == DSU_NOTE_SKIPPED ? count : DSU_NULL,
	};

	dsu_add_row(builder, DSU_TABLE_LOSS, row);
}

static void on_note(struct dsu_sink *sink, const struct dsu_event *note,
		    const struct dsu_meaning *meaning, bool selected)
{
	(void)meaning, (void)selected;
	if (note->class->note == DSU_NOTE_UNTRACED ||
	    (dsu_is_gap(note) && dsu_selection_concerns(&sink->model->reading->selection, note)))
		put_loss(builder_of(sink), note);
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_table_builder *builder = builder_of(sink);
	struct dsu_block_writer *writer = &builder->writers[DSU_TABLE_EVENT];
	const struct dsu_class *class = event->class;
	const struct dsu_thread *thread;

	if (!selected)
		return;
	thread = thread_of(sink->model, event);
	*dsu_cell(writer, DSU_EVENT_id) = ++builder->ids[DSU_TABLE_EVENT];
	*dsu_cell(writer, DSU_EVENT_ts) = event->ts - builder->origin;
	*dsu_cell(writer, DSU_EVENT_name) =
		dsu_remembered_text(builder, &builder->class_names[class->index], class->name);
	*dsu_cell(writer, DSU_EVENT_source) = dsu_source_cell(builder, event->source);
	*dsu_cell(writer, DSU_EVENT_thread_id) = dsu_thread_cell(thread);
	*dsu_cell(writer, DSU_EVENT_span_id) =
		sink->model->is_edge ? builder->edge_of :
				       id_of(thread ? dsu_innermost_span(thread) : NULL);
	dsu_pack_fields(&builder->packer, &writer->bytes, event, true);
	dsu_end_row(writer);
	if (unlikely(builder->counters.by_class[class->index])) {
		builder->event = event;
		dsu_draw_counters(&builder->counters, &builder->tracks, event, put_point);
	}
	if (unlikely(builder->spool->has_failed))
		sink->model->timeline->abandoned = true;
}

const struct dsu_sink_ops dsu_table_row_ops = {
	.flow = on_flow,
	.span_begin = on_span_begin,
	.span_end = on_span_end,
	.meaning = on_note,
	.event = on_event,
	.roles = DSU_ROLE_BIT(NOTE),
	.needs_times = true,
	.keeps_threads = true,
};

// SPDX-License-Identifier: MIT
#include "store/indexer.h"

#include "base/file.h"
#include "store/drawing.h"

static struct indexer *indexer_of(struct dsu_sink *sink)
{
	return container_of(sink, struct indexer, sink);
}

static bool shows(const struct indexer *indexer, const struct dsu_event *event)
{
	const struct dsu_selection *selection = &indexer->stats.model.reading->selection;

	return selection->sources[event->source->index] && event->ts >= selection->begin;
}

/* This is for a name that was not known when the reading began. */
static uint32_t later_name(struct indexer *indexer, const char *text)
{
	struct dsu_key key = dsu_key_of(text, strlen(text));
	uintptr_t name = (uintptr_t)dsu_table_get(&indexer->later_names, key);

	if (name)
		return name;
	name = json_object_array_length(indexer->names);
	if (name > DSU_ITEM_NAME_MAX)
		return indexer->first_state + DSU_RUNNING;
	json_object_array_add(indexer->names, dsu_json_text(text));
	dsu_table_put(&indexer->later_names, key, (void *)name);
	return name;
}

static void on_span(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct indexer *indexer = indexer_of(sink);
	struct dsu_item item;

	(void)end;
	if (!span->marked)
		return;
	item = item_of(indexer, span->start, span->end,
		       likely(span->name < indexer->first_rule) ?
			       span->name :
			       later_name(indexer, dsu_span_name(sink->model, span->name)));
	item.flagged = span->outcome != DSU_SPAN_COMPLETE;
	if (span->traits & DSU_SPAN_IN_KERNEL && span->traits & DSU_SPAN_INTERRUPT) {
		item.name = indexer->first_state + DSU_INTERRUPTED;
		if (span->thread->open_interrupts == 1 && !item.flagged)
			add(indexer, dsu_source_row(&indexer->rows, span->begin.source),
			    DSU_LANE_STATE, item);
		return;
	}
	dsu_row_add(&indexer->rows,
		    dsu_thread_row(&indexer->rows, span->begin.source, span->thread),
		    DSU_LANE_SPANS, span->depth, &item);
	if (unlikely(span->traits & DSU_SPAN_TRANSFER))
		dsu_row_add_anywhere(&indexer->rows,
				     dsu_engine_row(&indexer->rows, span->begin.source), &item);
}

static void end_state(struct indexer *indexer, const struct dsu_thread *thread,
		      const struct dsu_source *source, int64_t ts)
{
	if (thread->state_since)
		add(indexer, dsu_thread_row(&indexer->rows, source, thread), DSU_LANE_STATE,
		    item_of(indexer, thread->state_since, ts,
			    indexer->first_state + thread->state));
}

static void on_state(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	(void)next;
	if (shows(indexer_of(sink), event))
		end_state(indexer_of(sink), thread, event->source, event->ts);
}

static void on_thread_end(struct dsu_sink *sink, struct dsu_thread *thread)
{
	if (sink->model->reading->selection.sources[thread->source->index] &&
	    thread->exited > MAX(thread->state_since, sink->model->window_begin))
		end_state(indexer_of(sink), thread, thread->source, thread->exited);
}

static void on_stall(struct dsu_sink *sink, struct dsu_thread *thread, int64_t since,
		     const struct dsu_event *note)
{
	struct indexer *indexer = indexer_of(sink);

	if (shows(indexer, note))
		add(indexer, dsu_thread_row(&indexer->rows, note->source, thread), DSU_LANE_STALLS,
		    item_of(indexer, since, note->ts, indexer->first_state + DSU_STALLED));
}

static struct dsu_row *row_at(struct indexer *indexer, const struct dsu_flow_end *end)
{
	return dsu_thread_row(&indexer->rows, end->source, end->thread);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_model *model = sink->model;
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &model->flows.rules.items[flow->rule];
	struct indexer *indexer = indexer_of(sink);
	int64_t end = effect->source ? effect->ts : model->last_ts,
		begin = cause->source ? cause->ts : end;
	struct dsu_item item = item_of(
		indexer, MIN(begin, end), MAX(begin, end),
		rule->kind == DSU_FLOW_SPAN ? rule->span : indexer->first_rule + flow->rule);

	item.flagged = !cause->source || !effect->source || end < begin;
	if (!cause->marked && !effect->marked)
		return;
	if (rule->kind == DSU_FLOW_SPAN) {
		dsu_row_add_anywhere(&indexer->rows, dsu_declared_row(&indexer->rows, rule->name),
				     &item);
	} else if (cause->source && effect->source && dsu_rule_is_outermost(&model->flows, rule)) {
		item.name = row_at(indexer, cause)->index;
		add(indexer, row_at(indexer, effect), DSU_LANE_ARROWS, item);
	}
}

static void close_open_item(struct indexer *indexer, struct dsu_row *row, int64_t ts)
{
	row->open.end = MAX(ts - indexer->origin, row->open.begin);
	if (row->has_open)
		add(indexer, row, row->source ? DSU_LANE_RUNNING : DSU_LANE_COUNTER, row->open);
	row->has_open = false;
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct indexer *indexer = indexer_of(sink);
	const struct dsu_event *event = change->event;
	const struct dsu_thread *thread = change->next;
	__autofree char *name = NULL;
	struct dsu_row *row;

	if (!shows(indexer, event))
		return;
	row = dsu_source_row(&indexer->rows, event->source);
	close_open_item(indexer, row, event->ts);
	if (thread && thread->id)
		name = dsu_format("%s %u", *thread->name ? thread->name : "thread", thread->id);
	row->has_open = name;
	if (name)
		row->open = item_of(indexer, event->ts, event->ts, later_name(indexer, name));
}

static void draw_counters(struct indexer *indexer, const struct dsu_event *event)
{
	dsu_vector_for_each(counter, &indexer->counters.all) {
		const struct dsu_value *value = dsu_counter_value(counter, event);
		struct dsu_row *row;

		if (!value)
			continue;
		row = dsu_counter_row(&indexer->rows, event->source, counter->name);
		close_open_item(indexer, row, event->ts);
		row->has_open = true;
		row->open = item_of(indexer, event->ts, event->ts, 0);
		row->open.value = value->type == DSU_TYPE_FLOAT	 ? (float)value->real :
				  value->type == DSU_TYPE_SIGNED ? (float)value->integer :
								   (float)value->bits;
	}
}

static void draw_rates(struct indexer *indexer, const struct dsu_event *note)
{
	struct dsu_rates rates = dsu_rates_of(note, &indexer->counted_until[note->source->index]);
	struct dsu_item item = item_of(indexer, rates.since, note->ts, 0);

	for (unsigned int i = 0; i < rates.count; i++) {
		item.value = (float)rates.items[i].value;
		add(indexer, dsu_counter_row(&indexer->rows, note->source, rates.items[i].name),
		    DSU_LANE_COUNTER, item);
	}
}

static void draw_note(struct indexer *indexer, const struct dsu_event *note)
{
	int64_t ns = dsu_note_duration(note);
	/* LTTng's losses lie ahead of their notes. */
	int64_t begin = note->source->card ? note->ts - ns : note->ts;
	enum dsu_lane_kind kind = DSU_LANE_INSTANTS;

	if (note->class->note == DSU_NOTE_COUNTS)
		draw_rates(indexer, note);
	if (note->class->note == DSU_NOTE_STALL || note->class->note >= DSU_NOTE_SAMPLE)
		return;
	if (note->class->note == DSU_NOTE_SIM_LAG)
		kind = DSU_LANE_LAG;
	else if (note->class->note == DSU_NOTE_LOST || note->class->note == DSU_NOTE_RESET)
		kind = DSU_LANE_LOSSES;
	add(indexer, dsu_source_row(&indexer->rows, note->source), kind,
	    item_of(indexer, begin, begin + ns, indexer->first_class + note->class->index));
}

static void count_in_overview(struct indexer *indexer, int64_t ts)
{
	uint64_t since =
		(uint64_t)ts - MAX(indexer->origin, indexer->stats.model.reading->selection.begin);

	for (; unlikely(since >> indexer->overview_shift >= OVERVIEW_BUCKETS);
	     indexer->overview_shift++) {
		for (size_t i = 0; i < OVERVIEW_BUCKETS; i++)
			indexer->overview[i] =
				2 * i < OVERVIEW_BUCKETS ?
					indexer->overview[2 * i] + indexer->overview[2 * i + 1] :
					0;
	}
	indexer->overview[since >> indexer->overview_shift]++;
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_model *model = sink->model;
	const struct dsu_class_meaning *bound = dsu_class_meaning(model->vocabulary, event);
	struct indexer *indexer = indexer_of(sink);
	uint32_t class = event->class->index;
	/* The kernel's events belong to their CPU. */
	bool in_thread = event->thread && event->source->domain != DSU_DOMAIN_KERNEL;

	model->timeline->abandoned |= indexer->rows.file->errnum != 0;
	if (unlikely(event->class->note)) {
		if (dsu_selection_concerns(&model->reading->selection, event))
			draw_note(indexer, event);
		return;
	}
	if (!selected)
		return;
	count_in_overview(indexer, event->ts);
	if (unlikely(indexer->counters.by_class[class]))
		draw_counters(indexer, event);
	if (bound->span < 0 &&
	    !(BIT_ULL(bound->role) & (DSU_ROLE_BIT(THREAD_NAME) | DSU_ROLE_RANGE(SWITCH, READY))))
		add(indexer,
		    dsu_thread_row(&indexer->rows, event->source,
				   in_thread ? dsu_thread_of(model, event) : NULL),
		    DSU_LANE_INSTANTS,
		    item_of(indexer, event->ts, event->ts, indexer->first_class + class));
}

static struct dsu_error *prepare(struct indexer *indexer, const dsu_strings *counters)
{
	static const char *const states[DSU_STATES] = {
		"running", "interrupted",	"switched out",
		"asleep",  "waiting for a CPU", "stalled on the trace FIFO"
	};
	const struct dsu_timeline *timeline = indexer->stats.model.timeline;

	indexer->stats.tasks.firings.listener = &dsu_task_lanes;
	indexer->origin = timeline->first_ts;
	indexer->counted_until = calloc(timeline->sources.count + 1, sizeof(int64_t));
	if (!indexer->counted_until)
		return dsu_no_memory();
	dsu_vector_for_each(name, &indexer->stats.model.vocabulary->span_names)
		json_object_array_add(indexer->names, dsu_json_text(*name));
	indexer->first_rule = json_object_array_length(indexer->names);
	dsu_vector_for_each(rule, &indexer->stats.model.flows.rules)
		json_object_array_add(indexer->names, dsu_json_text(rule->name));
	indexer->first_class = json_object_array_length(indexer->names);
	dsu_vector_for_each(class, &timeline->classes)
		json_object_array_add(indexer->names, dsu_json_text((*class)->name));
	indexer->first_state = indexer->first_class + timeline->classes.count;
	for (int state = 0; state < DSU_STATES; state++)
		json_object_array_add(indexer->names, dsu_json_text(states[state]));
	return dsu_counters_init(&indexer->counters, indexer->stats.model.timeline, counters);
}

static void conclude(struct indexer *indexer, struct dsu_indexed *result)
{
	const struct dsu_model *model = &indexer->stats.model;
	json_object *overview =
		dsu_json_set(result->description, "overview", json_object_new_array());

	dsu_vector_for_each(thread, &model->threads.kept) {
		if (model->reading->selection.sources[(*thread)->source->index])
			end_state(indexer, *thread, (*thread)->source, model->last_ts);
	}
	dsu_vector_for_each(row, &indexer->rows.all)
		close_open_item(indexer, *row, model->last_ts);
	for (size_t i = 0; i < OVERVIEW_BUCKETS; i++)
		json_object_array_add(overview, json_object_new_uint64(indexer->overview[i]));
	dsu_json_set_number(result->description, "bucket_ns",
			    (int64_t)BIT_ULL(indexer->overview_shift));
	dsu_json_set_number(result->description, "first_state", indexer->first_state);
	dsu_view_describe(result->description, &indexer->stats);
	result->statistics = dsu_view_statistics(&indexer->stats);
}

struct dsu_error *dsu_index_reading(struct dsu_indexed *result, struct dsu_reading *reading,
				    const dsu_strings *counters, struct dsu_lane_file *file)
{
	static const struct dsu_sink_ops ops = {
		.event = on_event,
		.span_end = on_span,
		.state = on_state,
		.context_switch = on_switch,
		.thread_end = on_thread_end,
		.stall = on_stall,
		.flow = on_flow,
		.keeps_threads = true,
	};
	__autofree struct indexer *indexer = calloc(1, sizeof(*indexer));
	struct dsu_error *err;

	*result = (struct dsu_indexed){ .description = json_object_new_object() };
	if (!indexer || !dsu_rows_init(&indexer->rows, reading->timeline, file))
		return dsu_no_memory();
	indexer->names = dsu_json_set(result->description, "names", json_object_new_array());
	err = dsu_stats_init(&indexer->stats, reading);
	dsu_model_subscribe(&indexer->stats.model, &indexer->sink, &ops);
	err = err ?: prepare(indexer, counters);
	err = err ?: dsu_stats_run(&indexer->stats);
	if (!err)
		conclude(indexer, result);
	dsu_rows_finish(&indexer->rows, result->description, &result->roots);
	dsu_stats_free(&indexer->stats);
	dsu_table_free(&indexer->later_names, false);
	dsu_counters_free(&indexer->counters);
	free(indexer->counted_until);
	return err ?: dsu_timeline_failure(reading->timeline);
}

// SPDX-License-Identifier: MIT
#include "store/indexer.h"

#include <errno.h>
#include <unistd.h>
#include "store/drawing.h"

/* Other lanes show what the events with these roles say. */
#define DRAWN_AS_STATES (DSU_ROLE_RANGE(SWITCH, READY) | DSU_ROLE_BIT(THREAD_NAME))

static struct indexer *indexer_of(struct dsu_sink *sink)
{
	return container_of(sink, struct indexer, sink);
}

static bool shows(const struct indexer *indexer, const struct dsu_source *source, int64_t ts)
{
	return indexer->stats.model.reading->selection.sources[source->index] &&
	       ts >= indexer->begin;
}

static struct dsu_track *track_of(struct indexer *indexer, const struct dsu_source *source,
				  struct dsu_thread *thread)
{
	return dsu_thread_track(&indexer->rows.tracks, source, thread);
}

static uint32_t name_of_class(struct indexer *indexer, const struct dsu_class *class)
{
	return item_name(indexer, class->index, class->name);
}

static inline void draw_span(struct indexer *indexer, const struct dsu_span *span, int64_t end,
			     bool is_complete)
{
	const struct dsu_span *interrupt =
		dsu_span_is_on_cpu(span) ? dsu_enclosing_host_interrupt(span) : NULL;
	const struct dsu_source *source = span->begin.source;
	struct dsu_item item;

	if (unlikely(span == interrupt) && shows(indexer, source, end))
		add(indexer, track_of(indexer, source, NULL), DSU_LANE_STATE,
		    item_of(indexer, span->start, end, DSU_INTERRUPTED));
	if (!span->marked)
		return;
	item = item_of(indexer, span->start, end,
		       unlikely(span->traits & DSU_SPAN_INTERRUPT) ?
			       dsu_name_of_interrupt(indexer, span) :
			       name_of_span(indexer, span->name));
	item.flagged = !is_complete;
	dsu_row_add(&indexer->rows, dsu_span_track(&indexer->rows.tracks, span), DSU_LANE_SPANS,
		    span->depth - (interrupt ? interrupt->depth : 0), &item);
	if (unlikely(span->traits & DSU_SPAN_TRANSFER))
		dsu_row_add_anywhere(&indexer->rows, dsu_dma_track(&indexer->rows.tracks, source),
				     &item);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	(void)end;
	draw_span(indexer_of(sink), span, span->end, span->outcome == DSU_SPAN_COMPLETE);
}

static struct dsu_key key_of(const struct dsu_thread *thread)
{
	return (struct dsu_key){ 0, thread->index };
}

/* This gives NULL unless a gap has come since the thread's state began. */
static int64_t *hidden_until(const struct indexer *indexer, const struct dsu_thread *thread)
{
	return unlikely(indexer->hidden_until.count) ?
		       dsu_table_get(&indexer->hidden_until, key_of(thread)) :
		       NULL;
}

static void forget_gap(struct indexer *indexer, const struct dsu_thread *thread)
{
	int64_t *hidden = hidden_until(indexer, thread);

	if (hidden)
		dsu_table_remove(&indexer->hidden_until, key_of(thread));
	free(hidden);
}

static void end_state(struct indexer *indexer, struct dsu_thread *thread,
		      const struct dsu_source *source, int64_t ts)
{
	const int64_t *hidden = hidden_until(indexer, thread);
	int64_t since = hidden ? *hidden : thread->state_since;

	if (since && since < INT64_MAX && shows(indexer, source, ts))
		add(indexer, track_of(indexer, source, thread), DSU_LANE_STATE,
		    item_of(indexer, since, ts, thread->state));
}

static void on_state(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	(void)next;
	end_state(indexer_of(sink), thread, event->source, event->ts);
	forget_gap(indexer_of(sink), thread);
}

static void on_thread_end(struct dsu_sink *sink, struct dsu_thread *thread)
{
	if (thread->exited > thread->state_since)
		end_state(indexer_of(sink), thread, thread->source, thread->exited);
	forget_gap(indexer_of(sink), thread);
}

static void on_stall(struct dsu_sink *sink, struct dsu_thread *thread, int64_t since,
		     const struct dsu_event *note)
{
	struct indexer *indexer = indexer_of(sink);

	if (shows(indexer, note->source, note->ts))
		add(indexer, track_of(indexer, note->source, thread), DSU_LANE_STALLS,
		    item_of(indexer, since, note->ts, DSU_STALLED));
}

static void draw_flow(struct dsu_sink *sink, const struct dsu_flow *flow, int64_t now)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_rule *rule = &sink->model->flows.rules.items[flow->rule];
	struct indexer *indexer = indexer_of(sink);
	int64_t end = effect->source ? effect->ts : now, begin = cause->source ? cause->ts : end;
	struct dsu_item item = item_of(indexer, MIN(begin, end), MAX(begin, end), 0);
	const struct dsu_track *from;

	item.flagged = !cause->source || !effect->source || end < begin;
	if (rule->kind == DSU_FLOW_SPAN) {
		if (!(cause->wanted || effect->wanted) || MAX(begin, end) < indexer->begin)
			return;
		item.name = name_of_span(indexer, rule->span);
		item.flagged |= begin < indexer->begin;
		dsu_row_add_anywhere(&indexer->rows,
				     dsu_declared_track(&indexer->rows.tracks, rule->span), &item);
	} else if (cause->source && effect->source && (cause->marked || effect->marked) &&
		   MIN(begin, end) >= indexer->begin &&
		   dsu_rule_is_outermost(&sink->model->flows, rule)) {
		from = track_of(indexer, cause->source, cause->thread);
		add_arrow(indexer, from, track_of(indexer, effect->source, effect->thread), item);
	}
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	draw_flow(sink, flow, sink->model->last_ts);
}

static void draw_running(struct indexer *indexer, const struct dsu_source *source, int64_t until)
{
	struct source_drawing *drawing = &indexer->sources[source->index];

	if (drawing->running && shows(indexer, source, until)) {
		uint32_t name =
			dsu_row_name(&indexer->rows, track_of(indexer, source, drawing->running));

		add(indexer, track_of(indexer, source, NULL), DSU_LANE_RUNNING,
		    item_of(indexer, drawing->running_since, until, name));
	}
}

/* This draws the thread that has run on the source until @ts. @next may be NULL. */
static void switch_to(struct indexer *indexer, const struct dsu_source *source,
		      struct dsu_thread *next, int64_t ts)
{
	struct source_drawing *drawing = &indexer->sources[source->index];
	int64_t *hidden = next ? hidden_until(indexer, next) : NULL;

	draw_running(indexer, source, ts);
	dsu_thread_assign(&drawing->running, next && next->id ? next : NULL);
	drawing->running_since = ts;
	drawing->is_unknown = false;
	if (hidden && *hidden == INT64_MAX && next->state <= DSU_INTERRUPTED)
		*hidden = ts;
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	switch_to(indexer_of(sink), change->event->source, change->next, change->event->ts);
}

static void draw_point(struct dsu_tracks *tracks, struct dsu_track *track, int64_t ts,
		       const struct dsu_value *value)
{
	struct indexer *indexer = container_of(tracks, struct indexer, rows.tracks);

	dsu_row_set_value(&indexer->rows, track, ts - indexer->origin, value, indexer->setter);
}

/* A rate is a measurement, so four digits of it are enough. */
static float rounded(double rate)
{
	double unit = 1;

	if (!(rate > 0 && rate < 1e30))
		return (float)rate;
	while (rate >= 1e4 * unit)
		unit *= 10;
	while (rate < 1e3 * unit)
		unit /= 10;
	return (float)((double)(int)(rate / unit + 0.5) * unit);
}

static void draw_rates(struct dsu_sink *sink, const struct dsu_event *note)
{
	struct indexer *indexer = indexer_of(sink);
	struct dsu_rates rates;
	struct dsu_item item;

	rates = dsu_rates_of(note, &indexer->sources[note->source->index].counted_until);
	if (!dsu_selection_concerns(&sink->model->reading->selection, note))
		return;
	item = item_of(indexer, rates.since, note->ts, 0);
	for (unsigned int i = 0; i < rates.count; i++) {
		item = dsu_counter_item(
			item.begin, item.end,
			&(struct dsu_value){ .type = DSU_TYPE_FLOAT,
					     .size = sizeof(float),
					     .real = rounded(rates.items[i].value) });
		add(indexer,
		    dsu_counter_track(&indexer->rows.tracks, note->source, rates.items[i].name),
		    DSU_LANE_COUNTER, item);
	}
}

static void draw_note(struct indexer *indexer, const struct dsu_event *note)
{
	int64_t ns = dsu_note_duration(note);
	/* LTTng's losses lie ahead of their notes. */
	int64_t begin = dsu_source_is_on_card(note->source) ? note->ts - ns : note->ts;
	enum dsu_lane_kind kind = DSU_LANE_INSTANTS;

	if (note->class->note == DSU_NOTE_STALL || note->class->note >= DSU_NOTE_SAMPLE)
		return;
	if (note->class->note == DSU_NOTE_SIM_LAG)
		kind = DSU_LANE_LAG;
	else if (note->class->note == DSU_NOTE_LOST || note->class->note == DSU_NOTE_RESET)
		kind = DSU_LANE_LOSSES;
	add(indexer, track_of(indexer, note->source, NULL), kind,
	    item_of(indexer, begin, begin + ns, name_of_class(indexer, note->class)));
}

/* A thread that does not run may have been woken from any source of its scheduler's. */
static void hide_states(struct indexer *indexer, const struct dsu_source *source, int64_t ts)
{
	struct dsu_model *model = &indexer->stats.model;
	const struct dsu_source_threads *sources = model->threads.sources;
	struct dsu_thread *thread;
	int64_t *hidden;

	TAILQ_FOREACH(thread, &model->threads.known, known) {
		if (!thread->state_since || thread->life == DSU_ENDED ||
		    sources[thread->source->index].scope != sources[source->index].scope ||
		    (thread->state <= DSU_INTERRUPTED && thread != sources[source->index].running))
			continue;
		end_state(indexer, thread, thread->source, ts);
		hidden = dsu_table_ensure(&indexer->hidden_until, key_of(thread), sizeof(*hidden));
		model->timeline->out_of_memory |= !hidden;
		if (hidden)
			*hidden = INT64_MAX;
	}
}

/* What the source's events say is unknown from the gap's beginning, until they say it again. */
static void take_gap(struct indexer *indexer, const struct dsu_event *note,
		     const struct dsu_source *source)
{
	struct dsu_model *model = &indexer->stats.model;
	int64_t ts =
		MAX(dsu_gap_begin(&model->reading->selection.heard, note, source), indexer->origin);

	dsu_rows_forget_values(&indexer->rows, source, ts - indexer->origin);
	if (!model->sources[source->index].has_switched)
		return;
	hide_states(indexer, source, ts);
	switch_to(indexer, source, NULL, ts);
	indexer->sources[source->index].is_unknown = true;
}

/* This is called before the window too, which is how the first rates in it know their beginning. */
static void on_note(struct dsu_sink *sink, const struct dsu_event *note,
		    const struct dsu_meaning *meaning, bool selected)
{
	const struct dsu_source *source = note->source;

	(void)meaning, (void)selected;
	if (note->class->note == DSU_NOTE_COUNTS)
		draw_rates(sink, note);
	if (!dsu_is_gap(note))
		return;
	/* A host's loss may last into the window. */
	if (note->ts < sink->model->window_begin &&
	    dsu_selection_concerns(&sink->model->reading->selection, note))
		draw_note(indexer_of(sink), note);
	if (source->kind != DSU_SOURCE_CLUSTER)
		take_gap(indexer_of(sink), note, source);
	for (unsigned int i = 0; source->kind == DSU_SOURCE_CLUSTER && i < source->child_count; i++)
		take_gap(indexer_of(sink), note, source->children[i]);
}

static void count_in_overview(struct indexer *indexer, int64_t ts)
{
	uint64_t since = (uint64_t)MAX(ts, indexer->begin) - indexer->begin;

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
	struct indexer *indexer = indexer_of(sink);
	struct dsu_model *model = sink->model;
	/* The kernel's events belong to their CPU. */
	bool in_thread = event->thread && event->source->domain != DSU_DOMAIN_KERNEL;

	model->timeline->abandoned |= indexer->rows.file->errnum != 0;
	dsu_checkpoint_writer_count(&indexer->checkpoints, event);
	if (unlikely(event->class->note)) {
		if (dsu_selection_concerns(&model->reading->selection, event))
			draw_note(indexer, event);
		return;
	}
	if (unlikely(indexer->sources[event->source->index].is_unknown) && event->thread)
		switch_to(indexer, event->source, dsu_thread_of(model, event), event->ts);
	if (!selected)
		return;
	indexer->setter = event->source;
	count_in_overview(indexer, event->ts);
	if (unlikely(indexer->counters.by_class[event->class->index]) &&
	    dsu_draw_counters(&indexer->counters, &indexer->rows.tracks, event, draw_point))
		return;
	if (model->is_edge ||
	    BIT_ULL(dsu_class_meaning(model->vocabulary, event)->role) & DRAWN_AS_STATES)
		return;
	add(indexer,
	    track_of(indexer, event->source, in_thread ? dsu_thread_of(model, event) : NULL),
	    DSU_LANE_INSTANTS,
	    item_of(indexer, event->ts, event->ts, name_of_class(indexer, event->class)));
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_model *model = sink->model;
	struct dsu_thread *thread;

	TAILQ_FOREACH(thread, &model->threads.known, known)
		end_state(indexer_of(sink), thread, thread->source, model->last_ts);
	dsu_vector_for_each(source, &model->timeline->sources)
		switch_to(indexer_of(sink), *source, NULL, model->last_ts);
}

void dsu_draw_open(struct indexer *indexer, int64_t now)
{
	struct dsu_model *model = &indexer->stats.model;
	const struct dsu_flow *flow;
	struct dsu_thread *thread;

	if (now < indexer->begin)
		return;
	TAILQ_FOREACH(thread, &model->threads.known, known) {
		int64_t end = thread->life == DSU_ALIVE ? now : thread->exited;

		if (thread->life == DSU_ENDED)
			continue;
		end_state(indexer, thread, thread->source, now);
		for (unsigned int i = 0; i < thread->open; i++)
			draw_span(indexer, &thread->stack.items[i], end, false);
		dsu_draw_open_firings(indexer, thread, end);
	}
	dsu_vector_for_each(source, &model->timeline->sources)
		draw_running(indexer, *source, now);
	TAILQ_FOREACH(flow, &model->flows.by_age, age) {
		if (flow->ends[DSU_CAUSE].source)
			draw_flow(&indexer->sink, flow, now);
	}
}

static struct dsu_error *prepare(struct indexer *indexer, struct dsu_lane_file *file)
{
	static const char *const states[DSU_STATES] = {
		"running", "interrupted",	"switched out",
		"asleep",  "waiting for a CPU", "stalled on the trace FIFO"
	};
	static const struct dsu_sink_ops ops = { .state = on_state,
						 .context_switch = on_switch,
						 .flow = on_flow,
						 .span_end = on_span_end,
						 .stall = on_stall,
						 .thread_end = on_thread_end,
						 .meaning = on_note,
						 .event = on_event,
						 .finish = on_finish,
						 .roles = DSU_ROLE_BIT(NOTE) };
	struct dsu_model *model = &indexer->stats.model;

	dsu_model_subscribe(model, &indexer->sink, &ops);
	dsu_interrupts_init(&indexer->interrupts, model);
	dsu_checkpoint_writer_init(&indexer->checkpoints, model, file);
	indexer->stats.tasks.firings.listener = &dsu_task_lanes;
	indexer->origin = model->timeline->first_ts;
	indexer->begin = MAX(indexer->origin, model->reading->selection.begin);
	indexer->sources = calloc(model->timeline->sources.count + 1, sizeof(*indexer->sources));
	DSU_TRY(indexer->sources ? dsu_rows_init(&indexer->rows, model, file) : dsu_no_memory());
	indexer->rows.first_lane = indexer->job->first_lane;
	indexer->progress.report = dsu_indexer_progress;
	model->timeline->progress = &indexer->progress;
	for (int state = 0; state < DSU_STATES; state++)
		dsu_rows_add_name(&indexer->rows, states[state]);
	return dsu_counters_init(&indexer->counters, model, indexer->job->counters);
}

static struct dsu_error *conclude(struct indexer *indexer, struct dsu_index_header *header)
{
	struct dsu_lane_file *file = indexer->rows.file;
	struct dsu_output out;
	struct dsu_error *err;

	dsu_tracks_finish(&indexer->rows.tracks);
	if (file->errnum)
		return NULL;
	DSU_TRY(dsu_output_init(&out, file->fd, "the index"));
	if (lseek(file->fd, (off_t)(file->groups * DSU_GROUP_SIZE), SEEK_SET) < 0)
		out.errnum = errno;
	err = dsu_write_index_parts(indexer, indexer->stats.model.last_ts, NULL, &out, header);
	file->errnum = out.errnum;
	/* The descriptor is not the output's to close. */
	free(out.start);
	return err;
}

struct dsu_error *dsu_index_reading(struct dsu_reading *reading, const struct dsu_index_job *job,
				    struct dsu_lane_file *file, struct dsu_index_header *header)
{
	__autofree struct indexer *indexer = calloc(1, sizeof(*indexer));
	struct dsu_error *err;

	if (!indexer)
		return dsu_no_memory();
	indexer->job = job;
	err = dsu_stats_init(&indexer->stats, reading);
	err = err ?: prepare(indexer, file);
	err = err ?: dsu_stats_run(&indexer->stats);
	err = dsu_first_error(indexer->failure, err);
	if (!err && header)
		err = conclude(indexer, header);
	reading->timeline->progress = NULL;
	dsu_rows_free(&indexer->rows);
	dsu_checkpoint_writer_free(&indexer->checkpoints);
	dsu_stats_free(&indexer->stats);
	dsu_counters_free(&indexer->counters);
	dsu_interrupts_free(&indexer->interrupts);
	dsu_table_free(&indexer->handler_names, true);
	dsu_table_free(&indexer->hidden_until, true);
	free(indexer->names.places);
	free(indexer->sources);
	return err ?: dsu_timeline_failure(reading->timeline);
}

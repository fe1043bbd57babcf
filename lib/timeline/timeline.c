// SPDX-License-Identifier: MIT
/* The batches and the direct feeds, as one stream. */
#include "timeline/timeline.h"

#include "timeline/overlaps.h"

#define DIRECT_STEPS_PER_PROGRESS 4096

void *dsu_timeline_own(struct dsu_timeline *timeline, void *memory)
{
	if (memory && dsu_vector_push(&timeline->owned, memory))
		return memory;
	free(memory);
	timeline->out_of_memory = true;
	return NULL;
}

bool dsu_timeline_on_close(struct dsu_timeline *timeline, void (*release)(void *), void *object)
{
	if (dsu_vector_push(&timeline->releases, (struct dsu_release){ release, object }))
		return true;
	release(object);
	timeline->out_of_memory = true;
	return false;
}

bool dsu_timeline_add_base(struct dsu_timeline *timeline, struct dsu_time_base *base)
{
	timeline->out_of_memory |= !dsu_vector_push(&timeline->bases, base);
	return !timeline->out_of_memory;
}

/* This gives false if memory is short. */
static bool take_layout(struct dsu_class *class, const struct dsu_tracepoint *tp)
{
	struct dsu_timeline *timeline = class->timeline;

	class->tracepoint = tp;
	if (tp->log_format) {
		class->field_count = 1;
		timeline->message = timeline->message ?: malloc(DSU_LOG_TEXT_MAX + 1);
		return timeline->message &&
		       dsu_vector_push(&timeline->field_names, dsu_message_name);
	}
	for (const struct dsu_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		if (!dsu_vector_push(&timeline->field_names, field->name))
			return false;
		class->field_count++;
		class->has_remarks |= field->element_size || field->label_count;
	}
	class->is_counter = tp->is_counter;
	class->is_fixed = tp->size >= 0;
	class->plain_fields = class->has_remarks ? 0 : tp->field_count;
	return true;
}

struct dsu_class *dsu_timeline_add_class(struct dsu_timeline *timeline, const char *name,
					 const struct dsu_tracepoint *tracepoint)
{
	struct dsu_class *class = dsu_timeline_own(timeline, malloc(sizeof(*class)));

	if (!class)
		return NULL;
	*class = (struct dsu_class){ .name = name,
				     .index = timeline->classes.count,
				     .timeline = timeline,
				     .first_field = timeline->field_names.count };
	if (!dsu_vector_push(&timeline->classes, class) ||
	    (tracepoint && !take_layout(class, tracepoint))) {
		timeline->out_of_memory = true;
		return NULL;
	}
	for (int note = DSU_NOTE_NONE + 1; note <= DSU_NOTE_COUNTS; note++) {
		if (!strcmp(name, dsu_notes[note].name))
			class->note = note;
	}
	return class;
}

bool dsu_timeline_has_class(const struct dsu_timeline *timeline, const char *name)
{
	dsu_vector_for_each(class, &timeline->classes) {
		if (!strcmp((*class)->name, name))
			return true;
	}
	return false;
}

bool dsu_class_has_field(const struct dsu_class *class, const char *name)
{
	for (size_t i = 0; i < class->field_count; i++) {
		if (!strcmp(class->timeline->field_names.items[class->first_field + i], name))
			return true;
	}
	return false;
}

bool dsu_timeline_add_source(struct dsu_timeline *timeline, struct dsu_source *source)
{
	source->index = timeline->sources.count;
	timeline->out_of_memory |= !source->name || !dsu_vector_push(&timeline->sources, source);
	if (source->kind == DSU_SOURCE_CARD || source->kind == DSU_SOURCE_PROCESS) {
		source->unit = timeline->units.count;
		timeline->out_of_memory |= !dsu_vector_push(&timeline->units, source);
	}
	return !timeline->out_of_memory;
}

bool dsu_timeline_add_feed(struct dsu_timeline *timeline, struct dsu_feed *feed)
{
	bool added = dsu_tournament_add(&timeline->batches.feeds, feed);

	timeline->out_of_memory |= !added;
	return added;
}

bool dsu_timeline_add_direct_feed(struct dsu_timeline *timeline, struct dsu_feed *feed)
{
	bool added = dsu_tournament_add(&timeline->direct_feeds, feed);

	timeline->out_of_memory |= !added;
	return added;
}

static void report_progress(struct dsu_timeline *timeline, int64_t ts)
{
	timeline->abandoned |= timeline->on_progress && !timeline->on_progress(timeline, ts);
	timeline->abandoned |= timeline->progress &&
			       !timeline->progress->report(timeline->progress, ts, false);
}

/* Whether the batches have another event, which is then at timeline->next. */
static bool has_batched_event(struct dsu_timeline *timeline)
{
	const struct dsu_batch *batch;

	if (timeline->next != timeline->batch_end || timeline->batches_ended)
		return !timeline->batches_ended;
	batch = dsu_batches_next(&timeline->batches, &timeline->damage);
	timeline->next = timeline->run_end = batch->events;
	timeline->batch_end = batch->events + batch->count;
	timeline->batches_ended = !batch->count;
	if (batch->count)
		report_progress(timeline, batch->events->ts);
	return batch->count;
}

static int64_t next_direct_time(struct dsu_timeline *timeline)
{
	if (timeline->direct_taken)
		dsu_tournament_replace_winner(&timeline->direct_feeds);
	timeline->direct_taken = false;
	return dsu_tournament_time(&timeline->direct_feeds);
}

const struct dsu_event *dsu_timeline_step_slowly(struct dsu_timeline *timeline)
{
	int64_t direct_time = next_direct_time(timeline);
	const struct dsu_event *event;

	if (timeline->abandoned || timeline->reader_failure || timeline->damage.errnum)
		return NULL;
	if (unlikely(timeline->follower))
		return timeline->follower->step(timeline->follower);
	if (has_batched_event(timeline) && timeline->next->ts <= direct_time) {
		if (timeline->batch_end[-1].ts <= direct_time)
			timeline->run_end = timeline->batch_end;
		while (timeline->run_end != timeline->batch_end &&
		       timeline->run_end->ts <= direct_time)
			timeline->run_end++;
		return timeline->next++;
	}
	if (direct_time == DSU_END_OF_TIME)
		return NULL;
	if (!(++timeline->direct_steps % DIRECT_STEPS_PER_PROGRESS))
		report_progress(timeline, direct_time);
	timeline->direct_taken = true;
	event = dsu_tournament_winner(&timeline->direct_feeds);
	if (unlikely(timeline->may_overlap))
		dsu_watch_for_overlap(timeline, event);
	if (likely(!event->source->first_thread) || event->thread ||
	    event->ts > event->source->first_thread_until)
		return event;
	timeline->completed = *event;
	timeline->completed.thread = event->source->first_thread;
	return &timeline->completed;
}

struct dsu_error *dsu_timeline_failure(const struct dsu_timeline *timeline)
{
	if (likely(!dsu_timeline_has_failed(timeline)))
		return NULL;
	if (timeline->reader_failure)
		return dsu_fail(DSU_ERROR_USAGE, "%s", timeline->reader_failure);
	if (timeline->out_of_memory || timeline->damage.errnum == ENOMEM)
		return dsu_no_memory();
	if (timeline->input_failure)
		return dsu_fail(DSU_ERROR_SYSTEM, "%s", timeline->input_failure);
	return dsu_fail(DSU_ERROR_SYSTEM,
			"cannot open the trace's files: %s; raise the limit with 'ulimit -n'",
			strerror(timeline->damage.errnum));
}

struct dsu_error *dsu_timeline_next(struct dsu_timeline *timeline, const struct dsu_event **event)
{
	*event = dsu_timeline_step(timeline);
	return dsu_timeline_failure(timeline);
}

static void seek_batches(struct dsu_timeline *timeline, int64_t ts)
{
	dsu_batches_seek(&timeline->batches, ts, &timeline->damage);
	while (has_batched_event(timeline) && timeline->next->ts < ts)
		timeline->next++;
	timeline->run_end = timeline->next;
}

void dsu_timeline_seek(struct dsu_timeline *timeline, int64_t time_ns)
{
	if (next_direct_time(timeline) < time_ns)
		dsu_tournament_seek(&timeline->direct_feeds, time_ns);
	seek_batches(timeline, time_ns);
}

void dsu_timeline_approach(struct dsu_timeline *timeline, int64_t ts)
{
	if (next_direct_time(timeline) < ts && !timeline->has_early_notes)
		dsu_tournament_approach(&timeline->direct_feeds, ts);
	seek_batches(timeline, ts);
}

struct dsu_timeline *dsu_timeline_new(void)
{
	struct dsu_timeline *timeline = calloc(1, sizeof(*timeline));

	for (int note = DSU_NOTE_NONE + 1; timeline && note < DSU_NOTES; note++)
		timeline->notes[note] =
			dsu_timeline_add_class(timeline, dsu_notes[note].name, &dsu_notes[note]);
	if (!timeline || !timeline->out_of_memory)
		return timeline;
	dsu_timeline_close(timeline);
	return NULL;
}

struct dsu_error *dsu_timeline_start(struct dsu_timeline *timeline)
{
	dsu_timeline_align(timeline);
	timeline->may_overlap = dsu_inputs_may_overlap(timeline);
	DSU_TRY(dsu_timeline_failure(timeline));
	if (!dsu_batches_start(&timeline->batches, &timeline->damage) ||
	    !dsu_tournament_start(&timeline->direct_feeds))
		return dsu_no_memory();
	timeline->first_ts = MIN(dsu_tournament_time(&timeline->batches.feeds),
				 dsu_tournament_time(&timeline->direct_feeds));
	if (timeline->first_ts == DSU_END_OF_TIME)
		timeline->first_ts = 0;
	return dsu_timeline_failure(timeline);
}

uint64_t dsu_timeline_damaged_bytes(const struct dsu_timeline *timeline)
{
	return timeline->damage.bytes;
}

const char *dsu_timeline_warning(const struct dsu_timeline *timeline, size_t index)
{
	const struct dsu_damage *damage = &timeline->damage;

	if (index < timeline->unsynchronised_inputs.count)
		return timeline->unsynchronised_inputs.items[index];
	index -= timeline->unsynchronised_inputs.count;
	if (index < timeline->assumptions.count)
		return timeline->assumptions.items[index];
	index -= timeline->assumptions.count;
	if (index < damage->warnings.count)
		return damage->warnings.items[index];
	if (index == damage->warnings.count && damage->places > index)
		return "there is more damage, which is counted but not listed";
	return NULL;
}

void dsu_timeline_close(struct dsu_timeline *timeline)
{
	if (!timeline)
		return;
	dsu_batches_close(&timeline->batches);
	dsu_tournament_close(&timeline->direct_feeds);
	dsu_vector_for_each(release, &timeline->releases)
		release->call(release->object);
	dsu_vector_for_each(memory, &timeline->owned)
		free(*memory);
	dsu_damage_free(&timeline->damage);
	free(timeline->inputs.items);
	free(timeline->cards.items);
	free(timeline->units.items);
	free(timeline->carried.items);
	dsu_table_free(&timeline->unit_names, false);
	dsu_table_free(&timeline->turns, false);
	free(timeline->releases.items);
	free(timeline->bases.items);
	free(timeline->classes.items);
	free(timeline->sources.items);
	free(timeline->field_names.items);
	free(timeline->expanded.items);
	free(timeline->message);
	free(timeline->unsynchronised_inputs.items);
	free(timeline->assumptions.items);
	free(timeline->owned.items);
	free(timeline);
}

// SPDX-License-Identifier: MIT
#include "model/spans.h"

#include <stdio.h>

#define BEGINS 1
#define ENDS 2

/* The length of the span's name, if @name is an edge; else 0. */
static size_t stem_of(const char *name, int *edge)
{
	static const char *const suffixes[] = { "__in", "__out", "_ENTER", "_EXIT" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t stem = length - MIN(length, strlen(suffixes[i]));

		*edge = i % 2 ? ENDS : BEGINS;
		if (!strcmp(name + stem, suffixes[i]))
			return stem;
	}
	return 0;
}

static int32_t name_number(const struct dsu_spans *spans, const char *name, size_t stem)
{
	return (int32_t)(intptr_t)dsu_table_get(&spans->name_numbers, dsu_key_of(name, stem)) - 1;
}

int32_t dsu_spans_find(const struct dsu_spans *spans, const char *name)
{
	return name_number(spans, name, strlen(name));
}

static bool add_name(struct dsu_spans *spans, const char *name, size_t stem)
{
	char *copy = strndup(name, stem);

	if (copy && dsu_vector_push(&spans->names, copy))
		return dsu_table_put(&spans->name_numbers, dsu_key_of(name, stem),
				     (void *)spans->names.count);
	free(copy);
	return false;
}

/* An edge whose partner exists in no catalogue is an ordinary event. */
static bool assign_roles(struct dsu_spans *spans)
{
	const __auto_type classes = &spans->timeline->classes;
	__autofree uint8_t *edges = calloc(classes->count, 1);

	for (size_t i = 0; edges && i < classes->count; i++) {
		const char *name = classes->items[i]->name;
		int edge;
		size_t stem = stem_of(name, &edge);

		if (stem && name_number(spans, name, stem) < 0 && !add_name(spans, name, stem))
			return false;
		spans->roles[i] =
			(struct dsu_span_role){ stem ? name_number(spans, name, stem) : -1,
						edge == BEGINS };
		if (stem)
			edges[spans->roles[i].name] |= edge;
	}
	for (size_t i = 0; edges && i < classes->count; i++) {
		if (spans->roles[i].name >= 0 && edges[spans->roles[i].name] != (BEGINS | ENDS))
			spans->roles[i].name = -1;
	}
	return edges;
}

struct dsu_error *dsu_spans_init(struct dsu_spans *spans, struct dsu_timeline *timeline,
				 void (*on_close)(struct dsu_span *, const struct dsu_event *,
						  void *),
				 void *context)
{
	*spans = (struct dsu_spans){
		.timeline = timeline,
		.on_close = on_close,
		.context = context,
		.roles = calloc(timeline->classes.count, sizeof(*spans->roles)),
		.sources = calloc(timeline->sources.count + 1, sizeof(*spans->sources)),
	};
	if (!spans->roles || !spans->sources || !assign_roles(spans))
		return dsu_no_memory();
	for (size_t i = 0; i < timeline->sources.count; i++)
		spans->sources[i].unsure_until = INT64_MIN;
	return NULL;
}

void dsu_spans_free(struct dsu_spans *spans)
{
	dsu_vector_for_each(thread, &spans->threads) {
		dsu_vector_for_each(span, &(*thread)->stack)
			free(span->memo.items);
		free((*thread)->stack.items);
		free((*thread)->given_up.items);
		free(*thread);
	}
	dsu_vector_for_each(name, &spans->names)
		free(*name);
	dsu_table_free(&spans->name_numbers, false);
	dsu_table_free(&spans->by_id, false);
	free(spans->names.items);
	free(spans->threads.items);
	free(spans->roles);
	free(spans->sources);
}

/* A host thread is the same in the kernel's trace and in its program's. */
static struct dsu_key thread_key(const struct dsu_source *source, uint32_t id)
{
	return (struct dsu_key){ (uintptr_t)source->card ?: dsu_source_host(source),
				 (uint64_t)(uint32_t)source->cluster << 32 | id };
}

static struct dsu_thread *add_thread(struct dsu_spans *spans, const struct dsu_source *source,
				     uint32_t id)
{
	struct dsu_thread *thread = malloc(sizeof(*thread));

	if (!thread || !dsu_vector_push(&spans->threads, thread)) {
		free(thread);
		spans->timeline->out_of_memory = true;
		return NULL;
	}
	*thread = (struct dsu_thread){ .id = id,
				       .index = spans->threads.count - 1,
				       .source = source };
	if (!id)
		spans->sources[source->index].first_thread = thread;
	else if (!dsu_table_put(&spans->by_id, thread_key(source, id), thread))
		spans->timeline->out_of_memory = true;
	return thread;
}

struct dsu_thread *dsu_spans_thread(struct dsu_spans *spans, const struct dsu_source *source,
				    uint32_t id)
{
	struct dsu_thread *thread = id ? dsu_table_get(&spans->by_id, thread_key(source, id)) :
					 spans->sources[source->index].first_thread;

	return thread ?: add_thread(spans, source, id);
}

struct dsu_thread_label dsu_thread_label(const struct dsu_thread *thread)
{
	struct dsu_thread_label label = { "main" };

	if (*thread->name)
		strcpy(label.text, thread->name);
	else if (thread->id)
		sprintf(label.text, "thread %u", thread->id);
	return label;
}

static void close_span(struct dsu_spans *spans, struct dsu_thread *thread, size_t index, int64_t ts,
		       const struct dsu_event *end, enum dsu_span_outcome outcome)
{
	struct dsu_span *span = &thread->stack.items[index];

	span->end = ts;
	span->has_end = end;
	span->outcome = outcome;
	span->crosses = index + 1 < thread->open;
	spans->on_close(span, end, spans->context);
	thread->open--;
	if (span->crosses) {
		struct dsu_span spare = *span;

		memmove(span, span + 1, (thread->open - index) * sizeof(*span));
		thread->stack.items[thread->open] = spare;
	}
}

static struct dsu_span *open_span(struct dsu_spans *spans, struct dsu_thread *thread,
				  const struct dsu_event *event, uint32_t name)
{
	struct dsu_span *span;

	if (thread->open == DSU_SPAN_DEPTH_MAX) {
		/* Half at once, or every further begin would move the whole stack. */
		while (thread->open > DSU_SPAN_DEPTH_MAX / 2)
			close_span(spans, thread, thread->open - 1, event->ts, NULL,
				   DSU_SPAN_UNBALANCED);
	}
	if (thread->open == thread->stack.count &&
	    !dsu_vector_push(&thread->stack, (struct dsu_span){ .thread = thread })) {
		spans->timeline->out_of_memory = true;
		return NULL;
	}
	span = &thread->stack.items[thread->open];
	span->name = name;
	span->has_begin = true;
	/* One that has crossed may have left a gap. */
	span->depth = thread->open++ ? span[-1].depth + 1 : 0;
	span->begin = *event;
	span->marked = false;
	span->memo.count = 0;
	return span;
}

static bool was_given_up(struct dsu_thread *thread, uint32_t name)
{
	dsu_vector_for_each(given_up, &thread->given_up) {
		if (*given_up == name) {
			*given_up = thread->given_up.items[--thread->given_up.count];
			return true;
		}
	}
	return false;
}

static bool in_mask(const struct dsu_source *source, uint64_t clusters)
{
	return source->cluster != DSU_NOWHERE && clusters & BIT_ULL(source->cluster);
}

static enum dsu_span_outcome why_no_begin(const struct dsu_spans *spans,
					  const struct dsu_source *source)
{
	if (spans->sources[source->index].disturbed)
		return DSU_SPAN_DISTURBED;
	if (!source->card || in_mask(source, source->card->capture.header.running))
		return DSU_SPAN_CUT;
	return DSU_SPAN_UNBALANCED;
}

static void end_span(struct dsu_spans *spans, struct dsu_thread *thread,
		     const struct dsu_event *event, uint32_t name)
{
	struct dsu_span *span;

	for (size_t i = thread->open; i--;) {
		span = &thread->stack.items[i];
		if (span->name != name)
			continue;

		bool sure = span->begin.ts > spans->sources[event->source->index].unsure_until &&
			    span->begin.ts > spans->sources[span->begin.source->index].unsure_until;

		close_span(spans, thread, i, event->ts, event,
			   sure ? DSU_SPAN_COMPLETE : DSU_SPAN_DISTURBED);
		return;
	}
	span = was_given_up(thread, name) ? NULL : open_span(spans, thread, event, name);
	if (!span)
		return;
	span->has_begin = false;
	close_span(spans, thread, thread->open - 1, event->ts, event,
		   why_no_begin(spans, event->source));
}

static bool lies_within(const struct dsu_source *source, const struct dsu_source *whole)
{
	return source == whole ||
	       (whole->card && whole->core == DSU_NOWHERE && source->card == whole->card &&
		source->cluster == whole->cluster);
}

/* An open span's end may be among what is missing, and the next end another span's. */
static void give_up(struct dsu_spans *spans, struct dsu_thread *thread, int64_t ts, int32_t name)
{
	for (size_t i = thread->open; i--;) {
		uint32_t open = thread->stack.items[i].name;

		if (name >= 0 && open != (uint32_t)name)
			continue;
		if (thread->given_up.count < DSU_MAX_CORES)
			dsu_vector_push(&thread->given_up, open);
		close_span(spans, thread, i, ts, NULL, DSU_SPAN_DISTURBED);
	}
}

/* @name is that of the only span concerned, or -1. */
static void disturb(struct dsu_spans *spans, const struct dsu_event *note, int32_t name)
{
	const struct dsu_source *source = note->source;

	dsu_vector_for_each(thread, &spans->threads) {
		if ((*thread)->open && lies_within((*thread)->source, source))
			give_up(spans, *thread, note->ts, name);
	}
	/* A cluster's cores are numbered just before it. */
	for (ssize_t i = source->index;
	     i >= 0 && lies_within(spans->timeline->sources.items[i], source); i--)
		spans->sources[i].disturbed = true;
	/* LTTng knows only a range in which the loss lies, and that range is yet to come. */
	if (!source->card)
		spans->sources[source->index].unsure_until = note->ts + dsu_note_duration(note);
}

static void take_note(struct dsu_spans *spans, const struct dsu_event *note)
{
	const char *switched;
	size_t stem;
	int edge;

	switch (note->class->note) {
	case DSU_NOTE_LOST:
	case DSU_NOTE_SKIPPED:
	case DSU_NOTE_RESET:
		disturb(spans, note, -1);
		break;
	case DSU_NOTE_SWITCH:
		switched = dsu_event_text(note, "tracepoint");
		stem = stem_of(switched, &edge);
		if (stem && name_number(spans, switched, stem) >= 0)
			disturb(spans, note, name_number(spans, switched, stem));
		break;
	default:
		break;
	}
}

static void close_all(struct dsu_spans *spans, struct dsu_thread *thread, int64_t ts,
		      enum dsu_span_outcome outcome)
{
	while (thread->open)
		close_span(spans, thread, thread->open - 1, ts, NULL, outcome);
	thread->given_up.count = 0;
}

struct dsu_span *dsu_spans_feed(struct dsu_spans *spans, const struct dsu_event *event)
{
	struct dsu_span_role role = spans->roles[event->class->index];
	struct dsu_thread *thread =
		role.name < 0 ? NULL : dsu_spans_thread(spans, event->source, event->thread);

	if (!thread) {
		take_note(spans, event);
		return NULL;
	}
	if (unlikely(thread->generation != event->generation))
		close_all(spans, thread, event->ts, DSU_SPAN_CUT);
	thread->generation = event->generation;
	thread->source = event->source;
	if (role.begins)
		return open_span(spans, thread, event, role.name);
	end_span(spans, thread, event, role.name);
	return NULL;
}

void dsu_spans_finish(struct dsu_spans *spans, int64_t ts, bool at_the_end)
{
	dsu_vector_for_each(thread, &spans->threads) {
		const struct dsu_source *source = (*thread)->source;
		enum dsu_span_outcome outcome = DSU_SPAN_CUT;

		if (at_the_end && source->card && in_mask(source, source->card->capture.end.exited))
			outcome = DSU_SPAN_UNBALANCED;
		if (spans->sources[source->index].disturbed)
			outcome = DSU_SPAN_DISTURBED;
		close_all(spans, *thread, ts, outcome);
	}
}

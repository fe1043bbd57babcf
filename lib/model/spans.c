// SPDX-License-Identifier: MIT
#include "model/checkpoint.h"

#include "model/accounting.h"

void dsu_spans_free_stack(struct dsu_thread *thread)
{
	dsu_vector_for_each(span, &thread->stack) {
		for (int memo = 0; memo < DSU_MEMOS; memo++)
			free(span->memos[memo].items);
	}
	free(thread->stack.items);
	free(thread->given_up.items);
	memset(&thread->stack, 0, sizeof(thread->stack));
	memset(&thread->given_up, 0, sizeof(thread->given_up));
}

/* This gives the latest span of that name below @index in the stack, or NULL. */
static struct dsu_span *find_open(const struct dsu_thread *thread, size_t index, uint32_t name)
{
	while (index--) {
		if (thread->stack.items[index].name == name)
			return &thread->stack.items[index];
	}
	return NULL;
}

/* Sums take each moment of a recursion from the innermost call that counts. */
static void pass_outwards(const struct dsu_span *span, struct dsu_span *outer)
{
	bool counts = dsu_span_counts(span);

	if (!outer || (!counts && !span->has_recursed))
		return;
	if (!outer->has_recursed) {
		outer->repeated_ns = 0;
		memset(outer->repeated, 0, sizeof(outer->repeated));
	}
	outer->has_recursed = true;
	outer->repeated_ns += counts ? span->end - span->start : span->repeated_ns;
	for (int kind = DSU_SPENT_SELF + 1; kind < DSU_SPENT_KINDS; kind++)
		outer->repeated[kind] += counts ? span->spent[kind] : span->repeated[kind];
}

static void clip(const struct dsu_model *model, struct dsu_span *span)
{
	span->start = MIN(model->window_begin, span->end);
	span->marked &= span->end >= model->window_begin;
	span->clipped_begin = span->outcome == DSU_SPAN_COMPLETE || span->clipped_end;
	if (span->outcome == DSU_SPAN_COMPLETE && span->marked)
		span->outcome = DSU_SPAN_CUT;
}

static void close_span(struct dsu_model *model, struct dsu_thread *thread, size_t index, int64_t ts,
		       const struct dsu_event *end, enum dsu_span_outcome outcome)
{
	struct dsu_span *span = &thread->stack.items[index];

	span->end = MAX(ts, span->begin.ts);
	span->has_end = end;
	span->outcome = outcome;
	span->crosses = index + 1 < thread->open;
	if (unlikely(span->begin.ts < model->window_begin))
		clip(model, span);
	if (end && unlikely(dsu_flows_care(&model->flows, end)))
		dsu_flows_feed(model, end, span);
	dsu_notify(model, span_end, span, end);
	if (unlikely(span->is_recursive))
		pass_outwards(span, find_open(thread, index, span->name));
	thread->open_interrupts -= span->traits & DSU_SPAN_INTERRUPT;
	thread->open--;
	if (unlikely(span->crosses)) {
		struct dsu_span spare = *span;

		memmove(span, span + 1, (thread->open - index) * sizeof(*span));
		thread->stack.items[thread->open] = spare;
	}
}

static int64_t interrupt_number(const struct dsu_model *model, const struct dsu_event *event)
{
	const struct dsu_class_meaning *bound = dsu_class_meaning(model->vocabulary, event);

	if (!model->needs_interrupts || bound->role != DSU_ROLE_INTERRUPT)
		return -1;
	return (uint32_t)dsu_slot_number(bound->meaning, event, DSU_SLOT_NUMBER);
}

static struct dsu_span *open_span(struct dsu_model *model, struct dsu_thread *thread,
				  const struct dsu_event *event, uint32_t name, bool wanted)
{
	uint64_t bit = BIT_ULL(name % 64), outer;
	struct dsu_span *span;

	if (unlikely(thread->open == DSU_SPAN_DEPTH_MAX)) {
		/* Half go at once, or every further begin would move the whole stack. */
		while (thread->open > DSU_SPAN_DEPTH_MAX / 2)
			close_span(model, thread, thread->open - 1, event->ts, NULL,
				   DSU_SPAN_UNBALANCED);
	}
	if (unlikely(thread->open == thread->stack.count) &&
	    !dsu_vector_push(&thread->stack, (struct dsu_span){ .thread = thread })) {
		model->timeline->out_of_memory = true;
		return NULL;
	}
	span = &thread->stack.items[thread->open];
	outer = thread->open ? span[-1].names_open : 0;
	span->name = name;
	span->traits = model->vocabulary->span_traits.items[name];
	span->has_begin = true;
	span->marked = wanted;
	span->clipped_begin = span->clipped_end = span->has_recursed = false;
	span->is_recursive = unlikely(outer & bit) && find_open(thread, thread->open, name);
	span->names_open = outer | bit;
	/* One that has crossed may have left a gap. */
	span->depth = thread->open++ ? span[-1].depth + 1 : 0;
	span->begin = *event;
	span->start = event->ts;
	if (model->needs_times)
		memset(span->spent, 0, sizeof(span->spent));
	for (int memo = 0; memo < DSU_MEMOS; memo++)
		span->memos[memo].count = 0;
	if (unlikely(span->traits & DSU_SPAN_INTERRUPT)) {
		span->interrupt = interrupt_number(model, event);
		thread->open_interrupts++;
	}
	thread->has_called |= !(span->traits & DSU_SPAN_INTERRUPT);
	thread->has_own_spans |= !(span->traits & DSU_SPAN_IN_KERNEL);
	return span;
}

static void begin_span(struct dsu_model *model, struct dsu_thread *thread,
		       const struct dsu_event *event, uint32_t name, bool wanted)
{
	struct dsu_span *span;

	/* Some system calls, such as sigreturn, end under another name or not at all. */
	if (unlikely(model->vocabulary->span_traits.items[name] & DSU_SPAN_SYSCALL))
		dsu_spans_cut_only(model, thread, event->ts, DSU_SPAN_SYSCALL);
	span = open_span(model, thread, event, name, wanted);
	if (!span)
		return;
	if (unlikely(dsu_flows_care(&model->flows, event)))
		dsu_flows_feed(model, event, NULL);
	model->is_edge = true;
	dsu_notify(model, span_begin, span, event);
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

static enum dsu_span_outcome why_no_begin(const struct dsu_model *model,
					  const struct dsu_source *source)
{
	if (model->sources[source->index].disturbed)
		return DSU_SPAN_DISTURBED;
	return source->was_running ? DSU_SPAN_CUT : DSU_SPAN_UNBALANCED;
}

/* Without ids and without the scheduler's events, the threads of a CPU cannot be told apart. */
static bool is_anonymous(struct dsu_model *model, const struct dsu_span *span)
{
	const struct dsu_source *source = span->begin.source;

	if (span->thread->id || (source->domain == DSU_DOMAIN_KERNEL &&
				 model->vocabulary->roles & DSU_ROLE_BIT(SWITCH)))
		return false;
	if (!model->sources[source->index].is_anonymous)
		model->timeline->out_of_memory |= !dsu_vocabulary_warn(
			model->vocabulary, "%s, so its spans are incomplete; record them with %s",
			source->domain == DSU_DOMAIN_KERNEL ?
				"the kernel's trace does not say whose its events are" :
				"the function trace does not say whose its events are",
			source->domain == DSU_DOMAIN_KERNEL ? "sched_switch or the context tid" :
							      "the context vtid");
	model->sources[source->index].is_anonymous = true;
	return true;
}

static inline bool is_sure(struct dsu_model *model, const struct dsu_span *span,
			   const struct dsu_source *source)
{
	if (unlikely(span->begin.ts <= model->unsure_until) &&
	    (span->begin.ts <= model->sources[source->index].unsure_until ||
	     span->begin.ts <= model->sources[span->begin.source->index].unsure_until))
		return false;
	return !(unlikely(span->traits & DSU_SPAN_NEEDS_THREAD) && is_anonymous(model, span));
}

/* A new thread first returns from the system call in which its parent has made it. */
static bool returns_from_fork(const struct dsu_model *model, const struct dsu_thread *thread,
			      uint32_t name)
{
	unsigned int traits = model->vocabulary->span_traits.items[name];

	return thread->has_started && !thread->has_called && traits & DSU_SPAN_IN_KERNEL &&
	       traits & DSU_SPAN_NEEDS_THREAD;
}

static void end_span(struct dsu_model *model, struct dsu_thread *thread,
		     const struct dsu_event *event, uint32_t name, bool wanted)
{
	struct dsu_span *span = find_open(thread, thread->open, name);
	enum dsu_span_outcome outcome;

	if (likely(span)) {
		span->marked |= wanted;
		outcome = is_sure(model, span, event->source) ? DSU_SPAN_COMPLETE :
								DSU_SPAN_DISTURBED;
	} else {
		if (was_given_up(thread, name) || returns_from_fork(model, thread, name))
			return;
		span = open_span(model, thread, event, name, wanted);
		if (!span)
			return;
		span->has_begin = false;
		outcome = why_no_begin(model, event->source);
	}
	model->is_edge = true;
	close_span(model, thread, span - thread->stack.items, event->ts, event, outcome);
}

/* An end that has no address is of the latest function to have begun. */
static uint32_t function_span(struct dsu_model *model, const struct dsu_thread *thread,
			      const struct dsu_event *event, const struct dsu_class_meaning *edge)
{
	if (edge->role == DSU_ROLE_FUNCTION)
		return dsu_function_span(model, thread, event, edge);
	for (size_t i = thread->open; !edge->begins && i--;) {
		if (thread->stack.items[i].traits & DSU_SPAN_FUNCTION)
			return thread->stack.items[i].name;
	}
	return edge->span;
}

void dsu_spans_take_edge(struct dsu_model *model, const struct dsu_event *event,
			 const struct dsu_class_meaning *edge, bool wanted)
{
	struct dsu_thread *thread = dsu_living_thread(model, event);
	uint32_t name = edge->span;
	unsigned int traits = model->vocabulary->span_traits.items[name];

	if (!thread)
		return;
	if (unlikely(traits & DSU_SPAN_FUNCTION))
		name = function_span(model, thread, event, edge);
	/* The thread runs, whatever the scheduler's events have said. */
	if (unlikely(thread->state > DSU_INTERRUPTED))
		dsu_enter_state(model, thread, DSU_RUNNING, event);
	dsu_account(model, thread, event->ts, 0);
	thread->last_edge = event->ts;
	if (unlikely(thread->source != event->source))
		dsu_thread_move(model, thread, event->source);
	if (edge->begins)
		begin_span(model, thread, event, name, wanted);
	else
		end_span(model, thread, event, name, wanted);
	if (unlikely(traits & DSU_SPAN_INTERRUPT) && thread->id &&
	    !dsu_source_is_on_card(event->source))
		dsu_enter_state(model, thread, DSU_RUNNING, event);
	dsu_notify(model, edge, thread, event, traits);
}

static void cut(struct dsu_model *model, struct dsu_thread *thread, int64_t ts, unsigned int traits,
		bool with_traits)
{
	dsu_account(model, thread, ts, 0);
	for (size_t i = thread->open; i--;) {
		if (!!(thread->stack.items[i].traits & traits) == with_traits)
			close_span(model, thread, i, ts, NULL, DSU_SPAN_CUT);
	}
}

void dsu_spans_cut(struct dsu_model *model, struct dsu_thread *thread, int64_t ts,
		   unsigned int spared)
{
	cut(model, thread, ts, spared, false);
}

void dsu_spans_cut_only(struct dsu_model *model, struct dsu_thread *thread, int64_t ts,
			unsigned int traits)
{
	cut(model, thread, ts, traits, true);
}

void dsu_spans_hand_over(struct dsu_thread *from, struct dsu_thread *to)
{
	__auto_type spare = to->stack;

	to->stack = from->stack;
	to->open = from->open;
	to->last_edge = from->last_edge;
	to->open_interrupts = from->open_interrupts;
	to->accounted_until = from->accounted_until;
	to->excluded_accounted = from->excluded_accounted;
	from->stack = spare;
	from->open = from->open_interrupts = 0;
	dsu_vector_for_each(span, &to->stack)
		span->thread = to;
	dsu_vector_for_each(span, &from->stack)
		span->thread = from;
}

/* The thread's spans are known to be open until this time. */
static int64_t known_until(const struct dsu_model *model, const struct dsu_thread *thread,
			   const struct dsu_event *note)
{
	if (!dsu_is_gap(note))
		return note->ts;
	if (note->source->kind == DSU_SOURCE_PROCESS &&
	    note->thread == thread->stack.items->begin.thread)
		return thread->last_edge;
	return MAX(dsu_gap_begin(&model->reading->selection.heard, note, thread->source),
		   thread->last_edge);
}

/* An open span's end may be among what is missing, and the next end another span's. */
static void give_up(struct dsu_model *model, struct dsu_thread *thread,
		    const struct dsu_event *note, int32_t name)
{
	int64_t until = thread->open ? known_until(model, thread, note) : note->ts;

	for (size_t i = thread->open; i--;) {
		const struct dsu_span *span = &thread->stack.items[i];

		if ((name >= 0 && span->name != (uint32_t)name) ||
		    span->begin.source->domain != note->source->domain)
			continue;
		if (thread->given_up.count < DSU_MAX_CORES)
			dsu_vector_push(&thread->given_up, span->name);
		close_span(model, thread, i, until, NULL, DSU_SPAN_DISTURBED);
	}
}

/* @name is that of the only span concerned, or -1. */
static void disturb_source(struct dsu_model *model, const struct dsu_source *source,
			   const struct dsu_event *note, int32_t name)
{
	struct dsu_thread *thread;

	LIST_FOREACH(thread, &model->threads.sources[source->index].seen, on_source)
	give_up(model, thread, note, name);
	model->sources[source->index].disturbed = true;
}

static void disturb(struct dsu_model *model, const struct dsu_event *note, int32_t name)
{
	const struct dsu_source *source = note->source;

	for (unsigned int i = 0; source->kind == DSU_SOURCE_CLUSTER && i < source->child_count; i++)
		disturb_source(model, source->children[i], note, name);
	disturb_source(model, source, note, name);
	if (dsu_source_is_on_card(source))
		return;
	model->sources[source->index].unsure_until = dsu_gap_end(note);
	model->unsure_until = MAX(model->unsure_until, dsu_gap_end(note));
}

void dsu_spans_take_note(struct dsu_model *model, const struct dsu_event *note)
{
	int32_t name;

	if (dsu_is_gap(note)) {
		disturb(model, note, -1);
	} else if (note->class->note == DSU_NOTE_SWITCH) {
		name = dsu_span_of_edge(model->vocabulary, dsu_event_text(note, "tracepoint"));
		if (name >= 0)
			disturb(model, note, name);
	}
}

static void finish_thread(struct dsu_model *model, struct dsu_thread *thread, int64_t ts,
			  bool at_the_end)
{
	const struct dsu_source *source = thread->source;
	enum dsu_span_outcome outcome = DSU_SPAN_CUT;

	if (at_the_end && source->has_exited)
		outcome = DSU_SPAN_UNBALANCED;
	if (at_the_end && model->sources[source->index].disturbed)
		outcome = DSU_SPAN_DISTURBED;
	dsu_account(model, thread, ts, 0);
	while (thread->open) {
		struct dsu_span *span = dsu_innermost_span(thread);

		span->clipped_end = !at_the_end && is_sure(model, span, source) &&
				    dsu_source_outlasts(span->begin.source, ts);
		close_span(model, thread, thread->open - 1, ts, NULL, outcome);
	}
}

void dsu_spans_finish(struct dsu_model *model, int64_t ts, bool at_the_end)
{
	struct dsu_thread *thread;

	TAILQ_FOREACH(thread, &model->threads.known, known) {
		if (thread->life == DSU_EXITING)
			dsu_spans_cut(model, thread, thread->exited, 0);
		finish_thread(model, thread, ts, at_the_end);
	}
}

/* The event's time is mapped by a segment of its own clock, or by the first of the reference's. */
static void copy_segment(struct dsu_checkpoint *checkpoint, struct dsu_event *event)
{
	const struct dsu_clock *own = event->source->clock->fit;
	const struct dsu_time_base *reference = event->source->clock->reference;
	const struct dsu_clock_segment *first = reference ? reference->fit->segments.items : NULL;
	uint32_t number = !event->segment	  ? 0 :
			  event->segment == first ? 1 :
						    2 + (event->segment - own->segments.items);

	number = dsu_checkpoint_number(checkpoint, number);
	if (number == 1)
		event->segment = first;
	else if (number && own && number - 2 < own->segments.count)
		event->segment = &own->segments.items[number - 2];
}

/* Nothing is summed up before a window, so a restored span has spent no time. */
static void copy_span(struct dsu_checkpoint *checkpoint, struct dsu_span *span)
{
	struct dsu_event *begin = &span->begin;

	dsu_checkpoint_field(checkpoint, span->name);
	dsu_checkpoint_field(checkpoint, span->traits);
	dsu_checkpoint_field(checkpoint, span->depth);
	dsu_checkpoint_field(checkpoint, span->marked);
	dsu_checkpoint_field(checkpoint, span->is_recursive);
	dsu_checkpoint_field(checkpoint, span->names_open);
	dsu_checkpoint_field(checkpoint, begin->ts);
	dsu_checkpoint_field(checkpoint, begin->cycles);
	dsu_checkpoint_field(checkpoint, begin->thread);
	dsu_checkpoint_field(checkpoint, begin->generation);
	begin->class = dsu_checkpoint_class(checkpoint, begin->class);
	begin->source = dsu_checkpoint_source(checkpoint, begin->source);
	if (begin->source)
		copy_segment(checkpoint, begin);
	span->start = begin->ts;
}

void dsu_spans_checkpoint(struct dsu_checkpoint *checkpoint, struct dsu_thread *thread)
{
	const struct dsu_span blank = { .thread = thread, .has_begin = true };
	uint32_t open = dsu_checkpoint_number(checkpoint, thread->open);
	/* A slot that is left in the stack says that the thread has had spans. */
	uint32_t slots = MAX(open, dsu_checkpoint_number(checkpoint, thread->stack.count != 0));
	uint32_t given_up = dsu_checkpoint_number(checkpoint, thread->given_up.count);
	bool has_room = true;

	while (has_room && thread->stack.count < slots)
		has_room = dsu_vector_push(&thread->stack, blank);
	while (has_room && thread->given_up.count < given_up)
		has_room = dsu_vector_push(&thread->given_up, 0);
	if (!dsu_checkpoint_require(checkpoint, has_room))
		return;
	thread->open = open;
	for (uint32_t i = 0; i < open; i++)
		copy_span(checkpoint, &thread->stack.items[i]);
	dsu_vector_for_each(name, &thread->given_up)
		dsu_checkpoint_field(checkpoint, *name);
}

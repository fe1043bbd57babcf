// SPDX-License-Identifier: MIT
#include "analysis/counts.h"

#include "uapi/dsu_wire.h"

#define NAME(name) #name,
#define RATE_NAME(name) #name " per 1000 cycles",

const char *const dsu_pmu_event_names[DSU__PMU_EVENT_COUNT] = { DSU__PMU_EVENTS(NAME) };

static struct dsu_counted counted_in(const struct dsu_event *note)
{
	struct dsu_counted counted = { 0 };

	dsu_for_each_value(field, dsu_event_fields(note)) {
		for (int event = 0; event < DSU__PMU_EVENT_COUNT; event++) {
			if (strcmp(field->name, dsu_pmu_event_names[event]) != 0)
				continue;
			counted.counts[event] = dsu_value_unsigned(field);
			counted.events |= 1U << event;
			break;
		}
	}
	return counted;
}

static void add_counted(struct dsu_counted *sum, const struct dsu_counted *part)
{
	dsu_for_each_bit(event, part->events)
		sum->counts[event] += part->counts[event];
	sum->events |= part->events;
}

static void add_to_row(struct dsu_counts *counts, struct dsu_timeline *timeline,
		       const struct dsu_count_row *part)
{
	struct dsu_key key = { (uint64_t)part->source->index << 32 | part->kind,
			       part->thread ? (uintptr_t)part->thread : part->span };
	struct dsu_count_row *row = dsu_table_get(&counts->by_owner, key);
	uint64_t cycles = part->counted.counts[DSU__PMU_cycles];

	if (row) {
		if (cycles > row->most_cycles) {
			row->heaviest = part->heaviest;
			row->most_cycles = cycles;
		}
		row->calls += part->calls;
		add_counted(&row->counted, &part->counted);
		return;
	}
	row = dsu_timeline_own(timeline, malloc(sizeof(*row)));
	if (!row || !dsu_vector_push(&counts->rows, row)) {
		timeline->out_of_memory = true;
		return;
	}
	*row = *part;
	row->most_cycles = cycles;
	dsu_thread_hold(row->thread);
	timeline->out_of_memory |= !dsu_table_put(&counts->by_owner, key, row);
}

/* The outermost call of a recursion has all that the inner ones count. */
static void add_to_spans(struct dsu_model *model, struct dsu_thread *thread, size_t first,
			 const struct dsu_counted *part)
{
	const struct dsu_counted nothing = { .events = part->events };

	for (size_t i = first; i < thread->open; i++) {
		struct dsu_span *span = &thread->stack.items[i];
		const struct dsu_counted *share = span->is_recursive ? &nothing : part;
		dsu_bytes *memo = &span->memos[DSU_MEMO_COUNTS];

		if (memo->count)
			add_counted((struct dsu_counted *)memo->items, share);
		else
			model->timeline->out_of_memory |=
				!dsu_bytes_append(memo, share, sizeof(*share));
	}
}

static void add_note(struct dsu_counts *counts, const struct dsu_event *note)
{
	struct dsu_model *model = counts->sink.model;
	const struct dsu_selection *selection = &model->reading->selection;
	struct dsu_thread *thread = dsu_thread_of(model, note);
	const char *context = dsu_event_text(note, "context");
	struct dsu_count_row part = { .source = note->source,
				      .kind = DSU_COUNTED_UNASSIGNED,
				      .counted = counted_in(note) };

	if (!thread)
		return;
	part.heaviest = (struct dsu_place){ note->source, thread->id, note->ts, note->ts };
	if (!strcmp(context, dsu_counted_context_names[DSU_COUNTED_THREAD])) {
		part.kind = DSU_COUNTED_IN_THREAD;
		part.thread = thread;
		add_to_spans(model, thread, 0, &part.counted);
	} else if (!strcmp(context, dsu_counted_context_names[DSU_COUNTED_INTERRUPT])) {
		part.kind = DSU_COUNTED_IN_INTERRUPTS;
		if (thread->open_interrupts)
			add_to_spans(model, thread, dsu_interrupted_spans(thread), &part.counted);
	}
	if (dsu_selection_concerns(selection, note))
		add_to_row(counts, model->timeline, &part);
}

static void on_note(struct dsu_sink *sink, const struct dsu_event *note,
		    const struct dsu_meaning *meaning, bool selected)
{
	(void)meaning, (void)selected;
	if (note->class->note == DSU_NOTE_COUNTS && note->ts >= sink->model->window_begin)
		add_note(container_of(sink, struct dsu_counts, sink), note);
}

void dsu_counts_init(struct dsu_counts *counts, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = { .meaning = on_note, .roles = DSU_ROLE_BIT(NOTE) };

	*counts = (struct dsu_counts){ 0 };
	dsu_model_subscribe(model, &counts->sink, &ops);
}

void dsu_counts_add_span(struct dsu_counts *counts, const struct dsu_span *span)
{
	if (span->marked && span->outcome == DSU_SPAN_COMPLETE)
		add_to_row(counts, counts->sink.model->timeline,
			   &(struct dsu_count_row){
				   .source = span->begin.source,
				   .kind = DSU_COUNTED_SPAN,
				   .span = span->name,
				   .calls = 1,
				   .heaviest = dsu_span_place(span),
				   .counted =
					   *(const struct dsu_counted *)span->memos[DSU_MEMO_COUNTS]
						    .items,
			   });
}

void dsu_counts_free(struct dsu_counts *counts)
{
	dsu_vector_for_each(row, &counts->rows)
		dsu_thread_release((*row)->thread);
	dsu_table_free(&counts->by_owner, false);
	free(counts->rows.items);
}

struct dsu_rates dsu_rates_of(const struct dsu_event *note, int64_t *previous)
{
	static const char *const names[] = { NULL, "instructions per cycle",
					     DSU__PMU_SELECTABLE(RATE_NAME) };
	struct dsu_rates rates = { .since = *previous ?: note->class->timeline->first_ts };
	struct dsu_counted counted = counted_in(note);
	double cycles = (double)counted.counts[DSU__PMU_cycles];

	*previous = note->ts;
	dsu_for_each_bit(event, cycles ? counted.events & ~BIT_ULL(DSU__PMU_cycles) : 0) {
		double per = event == DSU__PMU_instructions ? 1 : 1000;

		rates.items[rates.count++] =
			(struct dsu_rate){ names[event],
					   (double)counted.counts[event] * per / cycles };
	}
	return rates;
}

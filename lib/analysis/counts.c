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

	if (row) {
		row->calls += part->calls;
		add_counted(&row->counted, &part->counted);
		return;
	}
	row = dsu_timeline_own(timeline, malloc(sizeof(*row)));
	if (row)
		*row = *part;
	timeline->out_of_memory |= !row || !dsu_table_put(&counts->by_owner, key, row) ||
				   !dsu_vector_push(&counts->rows, row);
}

static void add_to_spans(struct dsu_engine *engine, struct dsu_thread *thread, size_t first,
			 const struct dsu_counted *part)
{
	for (size_t i = first; i < thread->open; i++) {
		dsu_bytes *memo = &thread->stack.items[i].memo;

		if (memo->count)
			add_counted((struct dsu_counted *)memo->items, part);
		else
			engine->timeline->out_of_memory |=
				!dsu_bytes_append(memo, part, sizeof(*part));
	}
}

void dsu_counts_add_note(struct dsu_counts *counts, struct dsu_engine *engine,
			 const struct dsu_event *note)
{
	const struct dsu_selection *selection = &engine->reading->selection;
	struct dsu_thread *thread = dsu_engine_thread(engine, note);
	const char *context = dsu_event_text(note, "context");
	struct dsu_count_row part = { .source = note->source,
				      .kind = DSU_COUNTED_UNASSIGNED,
				      .counted = counted_in(note) };

	if (!thread)
		return;
	if (!strcmp(context, dsu_counted_context_names[DSU_COUNTED_THREAD])) {
		part.kind = DSU_COUNTED_IN_THREAD;
		part.thread = thread;
		add_to_spans(engine, thread, 0, &part.counted);
	} else if (!strcmp(context, dsu_counted_context_names[DSU_COUNTED_INTERRUPT])) {
		part.kind = DSU_COUNTED_IN_INTERRUPTS;
		if (thread->open_interrupts)
			add_to_spans(engine, thread, dsu_interrupted_spans(engine, thread),
				     &part.counted);
	}
	if (dsu_selection_concerns(selection, note))
		add_to_row(counts, engine->timeline, &part);
}

void dsu_counts_add_span(struct dsu_counts *counts, struct dsu_engine *engine,
			 const struct dsu_span *span)
{
	if (span->marked && span->outcome == DSU_SPAN_COMPLETE)
		add_to_row(counts, engine->timeline,
			   &(struct dsu_count_row){
				   .source = span->begin.source,
				   .kind = DSU_COUNTED_SPAN,
				   .span = span->name,
				   .calls = 1,
				   .counted = *(const struct dsu_counted *)span->memo.items,
			   });
}

void dsu_counts_free(struct dsu_counts *counts)
{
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

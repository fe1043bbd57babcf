// SPDX-License-Identifier: MIT
#include "analysis/interrupts.h"

/* This gives NULL if memory is short. */
static struct dsu_interrupt_stats *interrupt_of(struct dsu_sink *sink, const struct dsu_span *span)
{
	struct dsu_table *all = &container_of(sink, struct dsu_interrupts, sink)->all;
	const struct dsu_source *source = span->begin.source;
	struct dsu_key key = { (uint64_t)source->index << 32 | span->name, span->interrupt };
	struct dsu_interrupt_stats *interrupt = dsu_table_get(all, key);

	if (!interrupt && all->count >= DSU_INTERRUPTS_MAX) {
		key.low = -1;
		interrupt = dsu_table_get(all, key);
	}
	if (interrupt)
		return interrupt;
	interrupt = malloc(sizeof(*interrupt));
	if (!interrupt || !dsu_table_put(all, key, interrupt)) {
		free(interrupt);
		sink->model->timeline->out_of_memory = true;
		return NULL;
	}
	*interrupt = (struct dsu_interrupt_stats){ source, span->name, .number = (int64_t)key.low };
	return interrupt;
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_interrupt_stats *interrupt;
	int64_t ns;

	(void)end;
	if (likely(!(span->traits & DSU_SPAN_INTERRUPT)) || !span->marked)
		return;
	interrupt = interrupt_of(sink, span);
	if (!interrupt)
		return;
	ns = span->end - span->start - span->spent[DSU_SPENT_INTERRUPTED] -
	     span->spent[DSU_SPENT_SWITCHED_OUT] - span->spent[DSU_SPENT_SIM_LAG];
	if (dsu_span_counts(span))
		dsu_add_ns(&interrupt->total, ns);
	if (span->outcome != DSU_SPAN_COMPLETE) {
		interrupt->incomplete++;
		return;
	}
	if (!interrupt->durations.count || ns > interrupt->durations.max)
		interrupt->slowest_begin = span->start;
	sink->model->timeline->out_of_memory |= !dsu_histogram_add(&interrupt->durations, ns);
}

/* Several of Linux's handlers may share a number. */
static void take_handler(struct dsu_sink *sink, const struct dsu_event *event,
			 const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_model *model = sink->model;
	const char *name = dsu_slot_text(meaning, event, DSU_SLOT_NAME);
	const struct dsu_thread *thread = *name && model->is_edge ? dsu_thread_of(model, event) :
								    NULL;
	const struct dsu_span *span = thread ? dsu_innermost_span(thread) : NULL;
	struct dsu_interrupt_stats *interrupt =
		span && span->traits & DSU_SPAN_INTERRUPT ? interrupt_of(sink, span) : NULL;

	(void)selected;
	if (!interrupt || (interrupt->handler && !strcmp(interrupt->handler, name)))
		return;
	interrupt->handler = interrupt->handler ? "(shared)" : dsu_model_text(model, "%s", name);
}

const char *dsu_handler_of(struct dsu_interrupts *interrupts, const struct dsu_span *span)
{
	const struct dsu_interrupt_stats *interrupt = interrupt_of(&interrupts->sink, span);

	if (!interrupt || interrupt->number < 0)
		return NULL;
	return interrupt->handler ?:
				    dsu_interrupt_name(interrupts->sink.model, interrupt->source,
						       interrupt->number);
}

void dsu_interrupts_init(struct dsu_interrupts *interrupts, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.span_end = on_span_end,
		.meaning = take_handler,
		.roles = DSU_ROLE_BIT(INTERRUPT),
		.needs_times = true,
		.needs_interrupts = true,
	};

	*interrupts = (struct dsu_interrupts){ 0 };
	dsu_model_subscribe(model, &interrupts->sink, &ops);
}

void dsu_interrupts_free(struct dsu_interrupts *interrupts)
{
	for (size_t i = 0; i < interrupts->all.capacity; i++) {
		struct dsu_interrupt_stats *interrupt = interrupts->all.slots[i].value;

		if (interrupt)
			dsu_histogram_free(&interrupt->durations);
	}
	dsu_table_free(&interrupts->all, true);
}

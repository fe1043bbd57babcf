/* SPDX-License-Identifier: MIT */
/* Reading listed events through the model, with a sink that writes down what it is told. */
#ifndef TESTS_LISTED_H
#define TESTS_LISTED_H

#include <inttypes.h>
#include <stdio.h>
#include "analysis/thread_times.h"
#include "input/memory/memory.h"
#include "unit.h"

#define LOG_SIZE 4096
/* Times in a window count from the first event. */
#define read_listed(text, ...) read_with(text, &(struct dsu_query){ __VA_ARGS__ })

static struct listed {
	struct dsu_reading reading;
	struct dsu_model model;
	struct dsu_sink sink;
	struct dsu_thread_times times;
	/* Each entry ends in "; ", but for the last. A thread is "t" and its index. */
	char spans[LOG_SIZE], spent[LOG_SIZE], states[LOG_SIZE], flows[LOG_SIZE], waits[LOG_SIZE];
	char threads[LOG_SIZE], warnings[LOG_SIZE];
} listed;

__attribute__((format(printf, 2, 3))) static inline void note(char *log, const char *format, ...)
{
	size_t used = strlen(log);
	va_list arguments;

	if (used)
		used = MIN(used + snprintf(log + used, LOG_SIZE - used, "; "), LOG_SIZE - 1);
	va_start(arguments, format);
	vsnprintf(log + used, LOG_SIZE - used, format, arguments);
	va_end(arguments);
}

static inline void note_span(struct dsu_sink *sink, struct dsu_span *span,
			     const struct dsu_event *end)
{
	static const char *const outcomes[] = { "", " cut", " disturbed", " unbalanced" };
	const char *name = dsu_span_name(sink->model, span->name);

	(void)end;
	if (!span->marked)
		return;
	note(listed.spans, "%s t%u %s%" PRId64 "-%" PRId64 "%s%s", name, span->thread->index,
	     span->clipped_begin ? "<" : "", span->start, span->end, span->clipped_end ? ">" : "",
	     outcomes[span->outcome]);
	note(listed.spent, "%s self=%" PRId64 " out=%" PRId64 " irq=%" PRId64 " again=%" PRId64,
	     name, span->spent[DSU_SPENT_SELF], span->spent[DSU_SPENT_SWITCHED_OUT],
	     span->spent[DSU_SPENT_INTERRUPTED], span->has_recursed ? span->repeated_ns : 0);
}

static inline void note_state(struct dsu_sink *sink, struct dsu_thread *thread,
			      enum dsu_thread_state next, const struct dsu_event *event)
{
	static const char *const names[] = { "runs", "interrupted", "out", "asleep", "ready" };

	(void)sink;
	note(listed.states, "%" PRId64 " t%u %s", event->ts, thread->index, names[next]);
}

/* A missing end has the time 0. */
static inline void note_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	note(listed.flows, "%s %" PRId64 "-%" PRId64,
	     sink->model->flows.rules.items[flow->rule].name, flow->ends[DSU_CAUSE].ts,
	     flow->ends[DSU_EFFECT].ts);
}

static inline void note_wait(struct dsu_sink *sink, const struct dsu_lock_wait *wait)
{
	const struct dsu_lock *lock = wait->lock;

	note(listed.waits, "t%u %" PRId64 "-%" PRId64 " for %s of t%u in %s", wait->thread->index,
	     wait->begin, wait->end, lock->kind, lock->releaser->index,
	     lock->releaser_span < 0 ? "-" : dsu_span_name(sink->model, lock->releaser_span));
}

static inline int close_listed(void **state)
{
	(void)state;
	dsu_thread_times_free(&listed.times);
	dsu_model_free(&listed.model);
	dsu_reading_close(&listed.reading);
	memset(&listed, 0, sizeof(listed));
	return 0;
}

static inline void read_with(const char *text, const struct dsu_query *query)
{
	static const struct dsu_sink_ops ops = { .span_end = note_span,
						 .state = note_state,
						 .flow = note_flow,
						 .lock_wait = note_wait,
						 .needs_times = true,
						 .needs_locks = true,
						 .keeps_threads = true };
	struct dsu_timeline *timeline = NULL;
	struct dsu_error *err;

	close_listed(NULL);
	err = dsu_memory_open(text, &timeline);
	err = err ?: dsu_reading_adopt(&listed.reading, query, timeline);
	err = err ?: dsu_model_init(&listed.model, &listed.reading);
	if (!err)
		dsu_model_subscribe(&listed.model, &listed.sink, &ops);
	err = err ?: dsu_thread_times_init(&listed.times, &listed.model);
	err = err ?: dsu_model_read_window(&listed.model);
	if (err)
		fail_msg("%s", dsu_error_message(err));
	dsu_vector_for_each(thread, &listed.model.threads.kept)
		note(listed.threads, "%s", DSU_THREAD_LABEL(*thread));
	dsu_vector_for_each(warning, &listed.reading.vocabulary.warnings)
		note(listed.warnings, "%s", *warning);
}

#endif

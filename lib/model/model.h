/* SPDX-License-Identifier: MIT */
/*
 * Spans, messages and the states of threads, for card, kernel and user events alike. Statistics,
 * paths and the viewer's index each listen to it.
 */
#ifndef DSU_MODEL_MODEL_H
#define DSU_MODEL_MODEL_H

#include "model/query.h"

struct dsu_engine;

/* Each may be NULL. */
struct dsu_listener {
	/* Every event, after what it brings about. */
	void (*event)(struct dsu_engine *engine, const struct dsu_event *event, bool selected);
	/* The span is marked if one of its edges is selected. @end is NULL unless it has one. */
	void (*span)(struct dsu_engine *engine, const struct dsu_span *span,
		     const struct dsu_event *end);
	/* After @event has opened or closed one of the thread's spans. */
	void (*edge)(struct dsu_engine *engine, struct dsu_thread *thread,
		     const struct dsu_event *event);
	/* Before the thread goes into @next, because of @event. */
	void (*state)(struct dsu_engine *engine, struct dsu_thread *thread,
		      enum dsu_thread_state next, const struct dsu_event *event);
	/* The thread has waited for the FIFO from @since until @note. */
	void (*stall)(struct dsu_engine *engine, struct dsu_thread *thread, int64_t since,
		      const struct dsu_event *note);
	/* The event's part in messages. @closed is the span that it ends, or NULL. */
	void (*marks)(struct dsu_engine *engine, const struct dsu_event *event,
		      const struct dsu_span *closed, const struct dsu_flow_marks *marks);
	/* A message or a declared span, once it has both ends or has been given up. */
	void (*flow)(struct dsu_engine *engine, const struct dsu_flow *flow);
};

/* What an event says about threads. */
enum dsu_os_role {
	DSU_OS_NONE,
	DSU_OS_CONTEXT_SWITCH,
	DSU_OS_THREAD_NAME,
	DSU_OS_SCHED_SWITCH,
	DSU_OS_SCHED_WAKING,
	DSU_OS_IRQ_ENTRY,
	DSU_OS_IRQ_EXIT,
	DSU_OS_STALL,
	DSU_OS_SIM_LAG,
};

struct dsu_jump {
	int64_t begin, end, total_before;
};

struct dsu_engine {
	struct dsu_reading *reading;
	struct dsu_timeline *timeline;
	const struct dsu_listener *listener;
	struct dsu_spans spans;
	struct dsu_flows flows;
	/* By class: enum dsu_os_role. */
	uint8_t *os_roles;
	/* The name of the firmware's interrupts among the spans, or -1. */
	int32_t irq_span;
	/* By source: the host's interrupts. */
	struct dsu_cpu {
		unsigned int irq_depth;
		int64_t irq_since;
	} * cpus;
	/* By card: the simulator's jumps. Only the latest are kept. */
	struct dsu_lag {
		int64_t total;
		DSU_VECTOR(struct dsu_jump) jumps;
	} * lags;
	bool fed_to_flows;
	int64_t last_ts;
};

/* The caller frees @engine, also after a failure. */
struct dsu_error *dsu_engine_init(struct dsu_engine *engine, struct dsu_reading *reading,
				  const struct dsu_listener *listener);
/* From where the timeline stands, up to @until. What is open then is closed as incomplete. */
struct dsu_error *dsu_engine_run(struct dsu_engine *engine, int64_t until);
void dsu_engine_free(struct dsu_engine *engine);

/* NULL if memory is short. */
static inline struct dsu_thread *dsu_engine_thread(struct dsu_engine *engine,
						   const struct dsu_event *event)
{
	return dsu_spans_thread(&engine->spans, event->source, event->thread);
}

/* How many of the thread's open spans lie outside its latest interrupt; 0 if it is in none. */
size_t dsu_interrupted_spans(const struct dsu_engine *engine, const struct dsu_thread *thread);

/* How much of the time from @begin to @end, which is over, the card's simulator jumped. */
int64_t dsu_engine_lag(const struct dsu_engine *engine, const struct dsu_card *card, int64_t begin,
		       int64_t end);
/* The same between a flow's ends, if either is on a card. */
int64_t dsu_engine_flow_lag(const struct dsu_engine *engine, const struct dsu_flow *flow);

/* Between engine.c and states.c. */
enum dsu_os_role dsu_os_role_of(const struct dsu_class *class);
void dsu_states_feed(struct dsu_engine *engine, const struct dsu_event *event,
		     enum dsu_os_role role);
/* Before a span's edge: the thread runs, whatever the trace has said, and its time is shared out. */
void dsu_states_settle(struct dsu_engine *engine, struct dsu_thread *thread,
		       const struct dsu_event *event);

#endif

/* SPDX-License-Identifier: MIT */
/* A sink is whatever wants to know what the model finds. Any number may subscribe to one reading. */
#ifndef DSU_MODEL_SINK_H
#define DSU_MODEL_SINK_H

#include <stddef.h>
#include "model/spans.h"

struct dsu_checkpoint;
struct dsu_exclusion;
struct dsu_flow;
struct dsu_lock_wait;
struct dsu_sink;

struct dsu_switch {
	const struct dsu_event *event;
	/* Each is NULL for a host's idle thread, and if the event is only one half of a switch. */
	struct dsu_thread *prev, *next;
	/* The source has had no switch before. */
	bool is_first;
};

/*
 * Each function may be NULL. They are also called for what precedes the window, which is then not
 * selected and not marked. For one event they come in the order of this list.
 */
struct dsu_sink_ops {
	/* The window begins, at model->window_begin. */
	void (*window)(struct dsu_sink *sink);
	void (*thread_name)(struct dsu_sink *sink, struct dsu_thread *thread);
	/* The thread's priority is about to change, because of @event. */
	void (*priority)(struct dsu_sink *sink, struct dsu_thread *thread,
			 const struct dsu_event *event);
	/* The thread is about to go into @next, because of @event. */
	void (*state)(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		      const struct dsu_event *event);
	void (*context_switch)(struct dsu_sink *sink, const struct dsu_switch *change);
	/* A message or a declared span has both its ends, or has been given up. */
	void (*flow)(struct dsu_sink *sink, const struct dsu_flow *flow);
	void (*span_begin)(struct dsu_sink *sink, struct dsu_span *span,
			   const struct dsu_event *begin);
	/* The span is still on its thread's stack. @end is NULL unless it has one. */
	void (*span_end)(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end);
	/* The thread's stack is now as @event, an edge of a span with @traits, leaves it. */
	void (*edge)(struct dsu_sink *sink, struct dsu_thread *thread,
		     const struct dsu_event *event, unsigned int traits);
	/* The thread has got a lock that another has let go of while it asked for it. */
	void (*lock_wait)(struct dsu_sink *sink, const struct dsu_lock_wait *wait);
	/* The thread has waited for the trace FIFO from @since until @note. */
	void (*stall)(struct dsu_sink *sink, struct dsu_thread *thread, int64_t since,
		      const struct dsu_event *note);
	void (*excluded)(struct dsu_sink *sink, const struct dsu_source *source,
			 const struct dsu_exclusion *exclusion);
	/* Its spans are closed, and its state is still its last. A stray event may yet be of it. */
	void (*thread_end)(struct dsu_sink *sink, struct dsu_thread *thread);
	/* No event will be of this thread any more. It is freed unless it is held or kept. */
	void (*thread_gone)(struct dsu_sink *sink, struct dsu_thread *thread);
	/* This is for the events with one of the sink's roles. */
	void (*meaning)(struct dsu_sink *sink, const struct dsu_event *event,
			const struct dsu_meaning *meaning, bool selected);
	/* This is for every event from the window's begin on. */
	void (*event)(struct dsu_sink *sink, const struct dsu_event *event, bool selected);
	/* All events up to model->pause_after have come, and the next is later. */
	void (*pause)(struct dsu_sink *sink);
	/* The sink copies what it carries into a window: see checkpoint.h. */
	void (*checkpoint)(struct dsu_sink *sink, struct dsu_checkpoint *checkpoint);
	/* The reading is over, at model->last_ts, and all spans and flows are closed. */
	void (*finish)(struct dsu_sink *sink);

	uint64_t roles;
	/* The sink reads spent[] of spans. */
	bool needs_times;
	/* The sink reads the model's locks. */
	bool needs_locks;
	/* The sink reads the numbers of interrupts' spans. */
	bool needs_interrupts;
	/* The sink stores pointers to threads, so none is freed before the model is. */
	bool keeps_threads;
};

#define DSU_HOOK(name) (offsetof(struct dsu_sink_ops, name) / sizeof(void (*)(void)))
#define DSU_HOOKS DSU_HOOK(roles)

/* A sink's own struct holds one of these, and is found from it by container_of(). */
struct dsu_sink {
	const struct dsu_sink_ops *ops;
	struct dsu_model *model;
	/* By hook, this is the next sink that has it. */
	struct dsu_sink *next[DSU_HOOKS];
};

#define dsu_notify(model, hook, ...)                                                       \
	do {                                                                               \
		for (struct dsu_sink *listener = (model)->sinks[DSU_HOOK(hook)]; listener; \
		     listener = listener->next[DSU_HOOK(hook)])                            \
			listener->ops->hook(listener, ##__VA_ARGS__);                      \
	} while (0)

#endif

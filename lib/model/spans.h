/* SPDX-License-Identifier: MIT */
/* Pairing X__in with X__out, and X_ENTER with X_EXIT, within each thread. */
#ifndef DSU_MODEL_SPANS_H
#define DSU_MODEL_SPANS_H

#include "timeline/timeline.h"

/* A thread that has this many spans open loses the later half, as unbalanced. */
#define DSU_SPAN_DEPTH_MAX 4096

enum dsu_span_outcome {
	DSU_SPAN_COMPLETE,
	/* The capture begins or ends in it, or its image was replaced. */
	DSU_SPAN_CUT,
	/* Events were lost, or its tracepoints switched, at a moment when that matters. */
	DSU_SPAN_DISTURBED,
	/* Nothing explains why an edge is missing. */
	DSU_SPAN_UNBALANCED,
	DSU_SPAN_OUTCOMES,
};

/* Where a span's time goes. Of all but the first, what falls into inner spans counts too. */
enum dsu_spent {
	/* Its thread ran, and it was the latest to have begun of those open. */
	DSU_SPENT_SELF,
	DSU_SPENT_SWITCHED_OUT,
	DSU_SPENT_INTERRUPTED,
	DSU_SPENT_STALLED,
	DSU_SPENT_SIM_LAG,
	DSU_SPENT_KINDS,
};

enum dsu_thread_state {
	DSU_RUNNING,
	/* On the host. In firmware an interrupt is a span. */
	DSU_INTERRUPTED,
	/* Firmware does not say why. */
	DSU_SWITCHED_OUT,
	DSU_ASLEEP,
	DSU_RUNNABLE,
	/* Known only once it is over, so no thread is ever found in it. */
	DSU_STALLED,
	DSU_STATES,
};

struct dsu_thread;

struct dsu_span {
	uint32_t name; /* an index into the names */
	enum dsu_span_outcome outcome;
	bool has_begin, has_end;
	/* It ends while a span that began later is open. */
	bool crosses;
	uint32_t depth;
	struct dsu_thread *thread;
	/* Its payload is gone. Without a begin this is the end's; both times are then the same. */
	struct dsu_event begin;
	int64_t end;
	/* Kept by the engine. */
	int64_t spent[DSU_SPENT_KINDS];
	/* The user's. The memo comes empty, and keeps its memory from span to span. */
	bool marked;
	dsu_bytes memo;
};

/* A thread of the firmware or the host or, for thread 0, whatever else runs on one source. */
struct dsu_thread {
	uint32_t id, index;
	const struct dsu_source *source; /* where it was last seen */
	uint32_t generation;
	/* The open spans; the slots behind them are kept for their memos. */
	DSU_VECTOR(struct dsu_span) stack;
	size_t open;
	/* Names of spans that were given up at a loss, and whose ends may yet come. */
	DSU_VECTOR(uint32_t) given_up;

	/* Kept by the engine. */
	enum dsu_thread_state state;
	int64_t state_since; /* 0 until the trace has said */
	int64_t accounted_until, lag_accounted;
	unsigned int open_interrupts;
	char name[32];
};

struct dsu_span_role {
	int32_t name; /* -1 if the class is no edge */
	bool begins;
};

struct dsu_spans {
	struct dsu_timeline *timeline;
	/* @end is NULL unless the span has one. */
	void (*on_close)(struct dsu_span *span, const struct dsu_event *end, void *context);
	void *context;
	DSU_VECTOR(char *) names;
	struct dsu_table name_numbers;
	struct dsu_span_role *roles; /* by class */
	struct dsu_source_state {
		struct dsu_thread *first_thread;
		/* No span that begins until then can be trusted. */
		int64_t unsure_until;
		bool disturbed;
	} * sources;
	struct dsu_table by_id;
	DSU_VECTOR(struct dsu_thread *) threads;
};

/* The caller frees @spans, also after a failure. */
struct dsu_error *dsu_spans_init(struct dsu_spans *spans, struct dsu_timeline *timeline,
				 void (*on_close)(struct dsu_span *, const struct dsu_event *,
						  void *),
				 void *context);
void dsu_spans_free(struct dsu_spans *spans);

/* Whether dsu_spans_feed() has any use for the event. */
static inline bool dsu_spans_care(const struct dsu_spans *spans, const struct dsu_event *event)
{
	return spans->roles[event->class->index].name >= 0 || event->class->note;
}

/* Gives the span that @event opens, until the next call, or NULL. */
struct dsu_span *dsu_spans_feed(struct dsu_spans *spans, const struct dsu_event *event);
/* Close all that are open. @at_the_end: of the timeline, and not only of a window. */
void dsu_spans_finish(struct dsu_spans *spans, int64_t ts, bool at_the_end);

/* NULL if memory is short; the timeline then knows. */
struct dsu_thread *dsu_spans_thread(struct dsu_spans *spans, const struct dsu_source *source,
				    uint32_t id);
/* What sums of threads go by: its name, else "main" for a core's first, else its number. */
struct dsu_thread_label {
	char text[sizeof(((struct dsu_thread *)0)->name)];
} dsu_thread_label(const struct dsu_thread *thread);
/* The index of the span of this name, or -1. */
int32_t dsu_spans_find(const struct dsu_spans *spans, const char *name);

#endif

/* SPDX-License-Identifier: MIT */
/* Pairing the begins and the ends of spans within each thread. */
#ifndef DSU_MODEL_SPANS_H
#define DSU_MODEL_SPANS_H

#include "model/threads.h"
#include "model/vocabulary.h"

/* A thread that has this many spans open loses the later half, as unbalanced. */
#define DSU_SPAN_DEPTH_MAX 4096

enum dsu_span_outcome {
	DSU_SPAN_COMPLETE,
	/* The capture, the window or its thread begins or ends in it, or its image was replaced. */
	DSU_SPAN_CUT,
	/* Events were lost, or its tracepoints switched, at a moment when that matters. */
	DSU_SPAN_DISTURBED,
	/* Nothing explains why an edge is missing. */
	DSU_SPAN_UNBALANCED,
	DSU_SPAN_OUTCOMES,
};

/* A span's time goes to these. All but the first include what falls into inner spans. */
enum dsu_spent {
	/* Its thread ran, and it was the latest to have begun of those open. */
	DSU_SPENT_SELF,
	DSU_SPENT_SWITCHED_OUT,
	DSU_SPENT_INTERRUPTED,
	DSU_SPENT_STALLED,
	DSU_SPENT_SIM_LAG,
	DSU_SPENT_KINDS,
};

/* A sink that remembers something from a span's begin until its end has a place of its own. */
enum dsu_memo {
	DSU_MEMO_COUNTS,
	DSU_MEMO_EXPORT,
	DSU_MEMO_CALL_TREE,
	DSU_MEMO_TABLES,
	DSU_MEMO_DIFF,
	DSU_MEMOS,
};

/* What every edge touches comes first, so that it takes few cache lines. */
struct dsu_span {
	/* This is its number in the vocabulary. */
	uint32_t name;
	uint16_t traits;
	bool has_begin, has_end;
	enum dsu_span_outcome outcome;
	uint32_t depth;
	/* It ends while a span that began later is open. */
	bool crosses;
	/* The selection wants it. */
	bool marked;
	/* It reaches beyond the window on that side, and would be complete for all that is known. */
	bool clipped_begin, clipped_end;
	/* It lies within another of its name, and the reverse. */
	bool is_recursive, has_recursed;
	struct dsu_thread *thread;
	/* This has a bit for each name that is open, modulo 64, up to this span's. */
	uint64_t names_open;
	/* These bound its part of the window, which is empty if it lies before that. */
	int64_t start, end;
	/* Its payload is gone. Without a begin this is the end's event. */
	struct dsu_event begin;
	/* Each comes empty, and keeps its memory from span to span. */
	dsu_bytes memos[DSU_MEMOS];
	/* These are of its part of the window, and are kept only if a sink needs times. */
	int64_t spent[DSU_SPENT_KINDS];
	/* With has_recursed: the inner spans of its name that count have taken this of its time. */
	int64_t repeated_ns, repeated[DSU_SPENT_KINDS];
	/* If it is an interrupt and a sink needs that, this says which; -1 if its event does not. */
	int64_t interrupt;
};

static inline bool dsu_span_is_clipped(const struct dsu_span *span)
{
	return span->clipped_begin || span->clipped_end;
}

/* This says whether sums of time include the span, or its part of the window. */
static inline bool dsu_span_counts(const struct dsu_span *span)
{
	return span->marked && (span->outcome == DSU_SPAN_COMPLETE || dsu_span_is_clipped(span));
}

/* This gives the latest open span, or NULL. */
static inline struct dsu_span *dsu_innermost_span(const struct dsu_thread *thread)
{
	return thread->open ? &thread->stack.items[thread->open - 1] : NULL;
}

/* This gives how many open spans lie outside the thread's latest interrupt; 0 if it is in none. */
static inline size_t dsu_interrupted_spans(const struct dsu_thread *thread)
{
	size_t count = thread->open_interrupts ? thread->open - 1 : 0;

	while (count && !(thread->stack.items[count].traits & DSU_SPAN_INTERRUPT))
		count--;
	return count;
}

/* The rest is for the model's own files. */
void dsu_spans_take_edge(struct dsu_model *model, const struct dsu_event *event,
			 const struct dsu_class_meaning *edge, bool wanted);
void dsu_spans_take_note(struct dsu_model *model, const struct dsu_event *note);
/* This closes as cut all of the thread's spans that have none of the traits in @spared. */
void dsu_spans_cut(struct dsu_model *model, struct dsu_thread *thread, int64_t ts,
		   unsigned int spared);
/* This closes as cut those that have any of @traits. */
void dsu_spans_cut_only(struct dsu_model *model, struct dsu_thread *thread, int64_t ts,
			unsigned int traits);
/* This hands the open spans of @from to @to, which has none. */
void dsu_spans_hand_over(struct dsu_thread *from, struct dsu_thread *to);
/* This closes all spans. @at_the_end says that the timeline ends there, and not just a window. */
void dsu_spans_finish(struct dsu_model *model, int64_t ts, bool at_the_end);
void dsu_spans_free_stack(struct dsu_thread *thread);

#endif

/* SPDX-License-Identifier: MIT */
/* How long each thread has run, and how long it has waited to, by the scheduler's events. */
#ifndef DSU_ANALYSIS_THREAD_TIMES_H
#define DSU_ANALYSIS_THREAD_TIMES_H

#include "analysis/histogram.h"
#include "model/model.h"

/* All times are clipped to the window. */
struct dsu_thread_time {
	int64_t running, ready, ready_max;
	/* This part of the time that it ran went to interrupts. */
	int64_t interrupted;
	/* These are the whole waits from becoming ready to running, and the begin of the longest. */
	struct dsu_histogram latencies;
	int64_t slowest_wake;
	/* It has had this priority of its own, and has inherited the other at the most. */
	bool has_priority, has_inherited;
	int32_t priority, top_priority;
	/* The trace does not say whether it was ready then, or events were lost. */
	int64_t unknown;
	/* It was switched in so often. */
	uint64_t switches;
	/* Some wait of its is known to have been, or not to have been, one for a processor. */
	bool knows_ready;
	/* It has run on these two, or on more if they differ. Both are NULL if it has not. */
	const struct dsu_source *source, *other_source;

	/* The rest is private. */
	enum dsu_thread_phase {
		DSU_PHASE_UNSEEN,
		/* The kernel has made it, and is about to make it ready. */
		DSU_PHASE_NEW,
		DSU_PHASE_RUNNING,
		DSU_PHASE_READY,
		DSU_PHASE_ASLEEP,
		DSU_PHASE_OUT,
	} phase;
	int64_t since;
	/* It is ready because it has been woken, and not because it has been preempted. */
	bool is_woken;
	const struct dsu_source *place;
	/* This is its last absence, while that is unexplained. A wake may yet explain it. */
	int64_t out_begin, out_end;
};

enum dsu_spell {
	DSU_SPELL_RUNNING,
	DSU_SPELL_READY,
	DSU_SPELL_ASLEEP,
	DSU_SPELL_UNKNOWN,
};

struct dsu_thread_times {
	struct dsu_sink sink;
	/*
	 * The owner may set this, to be told of each stretch of time that goes into the sums, and of
	 * the sleeps between them. @thread is an index. The times are not yet clipped to the window.
	 */
	void (*on_spell)(struct dsu_thread_times *times, uint32_t thread, enum dsu_spell spell,
			 const struct dsu_source *source, int64_t begin, int64_t end);
	/* This goes by the threads' indices, as the model's kept threads do. */
	DSU_VECTOR(struct dsu_thread_time) threads;
	/* By source. What concerns a whole scope of ids is kept with that scope's number. */
	struct dsu_scheduled_source {
		/* Its own events may be missing until the second. */
		int64_t first_ts, lost_until;
		/* These are of the scope. Since the last, its scheduler has reported readiness. */
		int64_t seen_since, last_ts, unsure_until, reports_since;
		bool has_switched;
		/* So many of its cores have switches, and for so long in all it is unknown what they ran. */
		int64_t cores, blind;
	} * sources;
	/* By scope and object, this has the times of the latest wakes. */
	struct dsu_table wakes;
};

/* The caller frees @times, also after a failure. */
struct dsu_error *dsu_thread_times_init(struct dsu_thread_times *times, struct dsu_model *model);
/* This gives for how much of the window the scheduler of @source's cluster or kernel was seen. */
int64_t dsu_scheduled_time(const struct dsu_thread_times *times, const struct dsu_source *source);
void dsu_thread_times_free(struct dsu_thread_times *times);

#endif

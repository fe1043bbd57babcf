/* SPDX-License-Identifier: MIT */
/* The state of a walk back along a path, and the choices that it makes. */
#ifndef DSU_ANALYSIS_WALK_H
#define DSU_ANALYSIS_WALK_H

#include "analysis/path.h"

/* The walk has left this thread for one that explains only its wait, and returns at that time. */
struct dsu_detour {
	const struct dsu_thread *thread;
	int64_t until;
	uint64_t origin;
	/* The thread has waited for an RTOS's object. */
	bool is_in_rtos;
	/* These are as in struct dsu_step. */
	bool is_foreign, is_unsure;
};

struct dsu_walk {
	struct dsu_request_history *history;
	dsu_path *path;
	/* It is NULL where the walk is along one thread's time. */
	const struct dsu_request *request;
	/* All from the cursor on is explained, and nothing before the beginning needs to be. */
	int64_t begin, cursor;
	/* The request has begun in this thread, and in an interrupt that had begun there at that time. */
	const struct dsu_thread *first;
	int64_t first_interrupt;
	/* Until this time the first thread has set no other going; INT64_MIN if that is not known. */
	int64_t first_signal;
	/* It has first called a function that signals then, or this is INT64_MAX. */
	int64_t first_call;
	/* The walk is in this thread, which has signalled the other one; or that is NULL. */
	const struct dsu_thread *thread, *signalled;
	/* It has passed no message to the thread since it came there. */
	bool is_fresh;
	/* The thread works for this message to the card, or this is 0. */
	uint64_t origin;
	DSU_VECTOR(struct dsu_detour) detours;
};

/* This gives from when on the receiver had nothing else to do. */
int64_t dsu_ready_since(const struct dsu_request_history *history,
			const struct dsu_arrival *arrival);
/* This gives when the interrupt began that firmware's thread is in at @ts, or DSU_NOT_IN_INTERRUPT. */
int64_t dsu_walk_interrupt_at(const struct dsu_walk *walk, const struct dsu_thread *thread,
			      int64_t ts);
/* This finds what the walk's beginning may have caused, by the arrivals from @first up to @last. */
void dsu_walk_spread_reach(struct dsu_walk *walk, size_t first, size_t last);

/* These three are for an arrival at the thread where the walk is. The first says whether to follow it. */
bool dsu_walk_is_critical(const struct dsu_walk *walk, const struct dsu_arrival *arrival);
/* This says whether the sender explains only the time for which the receiver has waited for it. */
bool dsu_walk_is_detour(const struct dsu_walk *walk, const struct dsu_arrival *arrival);
/* This says whether the sender's work was for something other than the request. */
bool dsu_walk_is_foreign(const struct dsu_walk *walk, const struct dsu_arrival *arrival);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The part of a history that the kernel's wake-ups tell: whether a thread, a timer or a device has
 * ended each sleep, and which sleeps are one wait. A thread's wake-up becomes an arrival.
 */
#ifndef DSU_ANALYSIS_HOST_WAKES_H
#define DSU_ANALYSIS_HOST_WAKES_H

#include "model/model.h"

struct dsu_request_history;

/* A thread's latest sleeps, between which it has hardly run, and has had no event of its own. */
struct dsu_sleeps {
	/* The next sleep may yet belong to them. */
	bool is_open;
	int64_t began, slept_ns, ran_ns;
	/* A timer has ended so many of them. */
	uint64_t timeouts;
	/* The thread had so many events of its own when it last woke up. */
	uint64_t edges;
	/* It was woken while it still ran, and has had no event of its own since this time; or 0. */
	int64_t woken_early;
};

struct dsu_host_wakes {
	struct dsu_sink sink;
	/* By source. */
	struct dsu_cpu_interrupts {
		/* A timer's function runs on it. */
		bool is_in_timer;
		/* An interrupt may have left work for a softirq then; or this is 0. */
		int64_t last_end;
	} * cpus;
	/* These say which of the kernel's events the trace has. */
	bool has_wakings, has_timers, has_handlers, has_softirqs;
};

/* This gives false if memory is short. */
bool dsu_host_wakes_init(struct dsu_host_wakes *wakes, struct dsu_model *model);
void dsu_host_wakes_free(struct dsu_host_wakes *wakes);

/* A host's thread is about to go into @next, because of @event. */
void dsu_host_wakes_take_state(struct dsu_request_history *history, const struct dsu_thread *thread,
			       enum dsu_thread_state next, const struct dsu_event *event);
/* Once all is read, this judges the wake-ups by what their wakers did around them. */
void dsu_host_wakes_complete(struct dsu_request_history *history);

#endif

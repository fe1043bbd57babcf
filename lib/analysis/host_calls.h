/* SPDX-License-Identifier: MIT */
/*
 * Calls between the host's threads, as wake-ups show them: one thread sets another going, and is
 * woken by it later, perhaps by way of further threads.
 */
#ifndef DSU_ANALYSIS_HOST_CALLS_H
#define DSU_ANALYSIS_HOST_CALLS_H

#include "model/model.h"

/* An answer is recognised if it comes by way of at most so many threads. */
#define DSU_CALLERS_KEPT 6

struct dsu_request_history;

struct dsu_host_calls {
	/* The first has woken the thread, the second has woken the first, and so on. */
	struct dsu_caller {
		const struct dsu_thread *thread;
		/* It did so at this time, and had been idle for so long by then. */
		int64_t ts, idle_ns;
		/* The thread has woken it in turn then, or this is 0. */
		int64_t answered;
	} callers[DSU_CALLERS_KEPT];
	size_t caller_count;
	/* The thread has run for so long in all, and has slept so long until a timer or a thread woke it. */
	int64_t ran_ns, idle_ns;
	/* It has called the first last, and the second has answered it last. Either may be NULL. */
	struct dsu_partner {
		const struct dsu_thread *thread;
		/* That one had run for so long when this thread's latest sleep began. */
		int64_t ran_ns;
	} callee, answerer;
	/* The thread got that answer in this span. */
	int32_t answered_in;
};

/*
 * @waker wakes @thread at @ts. If that is an answer, and @thread has mostly been idle since its call,
 * this gives the time of the call; or else 0.
 */
int64_t dsu_calls_take_wake(struct dsu_request_history *history, const struct dsu_thread *waker,
			    const struct dsu_thread *thread, int64_t ts);
void dsu_calls_take_sleep(struct dsu_request_history *history, const struct dsu_thread *thread,
			  int64_t ts);
/*
 * A timer ends the thread's sleep at @ts. This notes in its entry whom it may have waited for, and
 * gives whether that one is busy with a call whose answer usually ends such a sleep.
 */
bool dsu_calls_take_timeout(struct dsu_request_history *history, const struct dsu_thread *thread,
			    int64_t ts);

#endif

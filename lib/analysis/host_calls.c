// SPDX-License-Identifier: MIT
#include "analysis/history.h"

static struct dsu_host_calls *calls_of(struct dsu_request_history *history,
				       const struct dsu_thread *thread)
{
	return &history->threads.items[thread->index].calls;
}

static struct dsu_caller *find_caller(struct dsu_host_calls *calls, const struct dsu_thread *thread)
{
	for (size_t i = 0; i < calls->caller_count; i++) {
		if (calls->callers[i].thread == thread)
			return &calls->callers[i];
	}
	return NULL;
}

int64_t dsu_calls_take_wake(struct dsu_request_history *history, const struct dsu_thread *waker,
			    const struct dsu_thread *thread, int64_t ts)
{
	struct dsu_host_calls *own = calls_of(history, thread), *wakers = calls_of(history, waker);
	struct dsu_caller *call = find_caller(wakers, thread);

	if (!call) {
		own->caller_count = MIN(wakers->caller_count + 1, DSU_CALLERS_KEPT);
		memmove(own->callers + 1, wakers->callers, (own->caller_count - 1) * sizeof(*call));
		own->callers[0] = (struct dsu_caller){ waker, ts, wakers->idle_ns };
		wakers->callee.thread = thread;
		return 0;
	}
	/* The thread goes on for its own callers, and the waker owes it nothing more. */
	wakers->caller_count = call - wakers->callers;
	own->callee.thread = NULL;
	own->answerer.thread = waker;
	own->answered_in = history->threads.items[thread->index].now.span;
	return own->idle_ns - call->idle_ns >= (ts - call->ts) / 2 ? call->ts : 0;
}

/* @thread may be NULL. */
static int64_t ran_until(struct dsu_request_history *history, const struct dsu_thread *thread,
			 int64_t ts)
{
	if (!thread)
		return 0;
	return calls_of(history, thread)->ran_ns +
	       (thread->state == DSU_RUNNING && thread->state_since ? ts - thread->state_since : 0);
}

void dsu_calls_take_sleep(struct dsu_request_history *history, const struct dsu_thread *thread,
			  int64_t ts)
{
	struct dsu_host_calls *own = calls_of(history, thread);

	own->callee.ran_ns = ran_until(history, own->callee.thread, ts);
	own->answerer.ran_ns = ran_until(history, own->answerer.thread, ts);
}

/* A thread that shares its processor is busy, though it runs for less than half of the time. */
static bool has_been_busy(struct dsu_request_history *history, const struct dsu_partner *partner,
			  int64_t since, int64_t ts)
{
	return partner->thread &&
	       ran_until(history, partner->thread, ts) - partner->ran_ns > (ts - since) / 4;
}

const struct dsu_thread *dsu_calls_take_timeout(struct dsu_request_history *history,
						const struct dsu_thread *thread, int64_t ts,
						bool *is_overdue)
{
	struct dsu_host_calls *own = calls_of(history, thread);
	const struct dsu_thread *answerer = own->answerer.thread;
	bool is_usual = answerer &&
			own->answered_in == history->threads.items[thread->index].now.span;
	bool is_owed = is_usual && find_caller(calls_of(history, answerer), thread);
	bool is_busy = is_usual && has_been_busy(history, &own->answerer, thread->state_since, ts);

	*is_overdue = is_owed && is_busy;
	if (is_owed || is_busy)
		return answerer;
	return has_been_busy(history, &own->callee, thread->state_since, ts) ? own->callee.thread :
									       NULL;
}

// SPDX-License-Identifier: MIT
#include "analysis/history.h"

static struct dsu_host_calls *calls_of(struct dsu_request_history *history,
				       const struct dsu_thread *thread)
{
	return &history->threads.items[thread->index].calls;
}

/*
 * This gives the call for which @callee owes @thread an answer, or NULL. A wake-up after which the
 * thread only sleeps again was none: on a Unix socket, the reading of the call itself gives one.
 */
static struct dsu_caller *find_call(struct dsu_request_history *history,
				    const struct dsu_thread *callee,
				    const struct dsu_thread *thread)
{
	const struct dsu_thread_history *own = &history->threads.items[thread->index];
	int64_t waits_since = thread->has_own_spans ? own->last_edge : own->sleeps.began;
	struct dsu_host_calls *calls = calls_of(history, callee);

	for (struct dsu_caller *call = calls->callers; call < calls->callers + calls->caller_count;
	     call++) {
		if (call->thread == thread)
			return !call->answered || call->answered >= waits_since ? call : NULL;
	}
	return NULL;
}

int64_t dsu_calls_take_wake(struct dsu_request_history *history, const struct dsu_thread *waker,
			    const struct dsu_thread *thread, int64_t ts)
{
	struct dsu_host_calls *own = calls_of(history, thread), *wakers = calls_of(history, waker);
	struct dsu_caller *call = find_call(history, waker, thread);
	struct dsu_host_calls before = call ? *own : *wakers;
	int64_t called = call && own->idle_ns - call->idle_ns >= (ts - call->ts) / 2 ? call->ts : 0;

	/* A thread that gets an answer goes on for its own callers. Which of two has begun is not known. */
	own->callers[0] = (struct dsu_caller){ waker, ts, wakers->idle_ns, 0 };
	own->caller_count = 1;
	for (size_t i = 0; i < before.caller_count && own->caller_count < DSU_CALLERS_KEPT; i++) {
		if (before.callers[i].thread != waker && before.callers[i].thread != thread)
			own->callers[own->caller_count++] = before.callers[i];
	}
	wakers->callee.thread = thread;
	if (!call)
		return 0;
	call->answered = ts;
	own->answerer.thread = waker;
	own->answered_in = history->threads.items[thread->index].now.span;
	return called;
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

bool dsu_calls_take_timeout(struct dsu_request_history *history, const struct dsu_thread *thread,
			    int64_t ts)
{
	struct dsu_thread_history *own = &history->threads.items[thread->index];
	const struct dsu_partner *answerer = &own->calls.answerer, *callee = &own->calls.callee;
	bool is_usual = answerer->thread && own->calls.answered_in == own->now.span;
	const struct dsu_caller *call = is_usual ? find_call(history, answerer->thread, thread) :
						   NULL;
	bool is_busy = is_usual && has_been_busy(history, answerer, thread->state_since, ts);

	own->now.ends_by_timer = true;
	own->now.expects_answer = is_usual;
	if (is_busy || (call && call->ts >= own->last_edge))
		own->now.rival = answerer->thread;
	else if (has_been_busy(history, callee, thread->state_since, ts))
		own->now.rival = callee->thread;
	return call && is_busy;
}

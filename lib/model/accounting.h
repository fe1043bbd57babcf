/* SPDX-License-Identifier: MIT */
/* Sharing out a thread's time among its open spans. */
#ifndef DSU_MODEL_ACCOUNTING_H
#define DSU_MODEL_ACCOUNTING_H

#include "model/model.h"

static inline void dsu_spread(struct dsu_thread *thread, size_t spans, enum dsu_spent kind,
			      int64_t ns)
{
	for (size_t i = 0; unlikely(ns) && i < spans; i++)
		thread->stack.items[i].spent[kind] += ns;
}

/* This shares out the time up to @ts, of which the last @stalled nanoseconds were a stall. */
static inline void dsu_account(const struct dsu_model *model, struct dsu_thread *thread, int64_t ts,
			       int64_t stalled)
{
	if (!model->accounts)
		return;

	int64_t excluded = dsu_excluded_so_far(&model->excluded, thread->source);
	int64_t ns = thread->open ? ts - thread->accounted_until : 0;
	int64_t lag = MIN(excluded - thread->excluded_accounted, ns);

	if (unlikely(ts < thread->accounted_until))
		return;
	thread->accounted_until = ts;
	thread->excluded_accounted = excluded;
	if (!ns)
		return;
	stalled = MIN(stalled, ns - lag);
	ns -= lag + stalled;
	dsu_spread(thread, thread->open, DSU_SPENT_SIM_LAG, lag);
	dsu_spread(thread, thread->open, DSU_SPENT_STALLED, stalled);
	if (unlikely(thread->state > DSU_INTERRUPTED)) {
		dsu_spread(thread, thread->open, DSU_SPENT_SWITCHED_OUT, ns);
		return;
	}
	thread->stack.items[thread->open - 1].spent[DSU_SPENT_SELF] += ns;
	dsu_spread(thread, dsu_interrupted_spans(thread), DSU_SPENT_INTERRUPTED, ns);
}

#endif

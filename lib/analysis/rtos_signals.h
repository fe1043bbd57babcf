/* SPDX-License-Identifier: MIT */
/* What the two files of an RTOS's history share. */
#ifndef DSU_ANALYSIS_RTOS_SIGNALS_H
#define DSU_ANALYSIS_RTOS_SIGNALS_H

#include "analysis/history.h"

struct dsu_rtos_thread {
	DSU_VECTOR(struct dsu_thread_status) statuses;
	/* This is its latest wait, until the call that has made it returns. */
	struct last_wait {
		int64_t ts;
		const struct dsu_object_history *object;
		enum dsu_wait_reason reason;
		bool is_open;
		/* This was the latest signal when the thread became ready, if it has a thread. */
		struct dsu_signal cause;
	} wait;
	/* It has asked for this lock. */
	struct dsu_object_history *requested;
	/* This has its latest notifications, in a ring. It has had so many, and had when it last got one. */
	DSU_VECTOR(struct dsu_signal) notifications;
	size_t notification_count, notifications_seen;
	/* That call has left some. */
	bool has_backlog;
};

static inline int64_t dsu_interrupt_began(const struct dsu_thread *thread)
{
	for (size_t i = 0; thread->open_interrupts && i < thread->open; i++) {
		if (thread->stack.items[i].traits & DSU_SPAN_INTERRUPT)
			return thread->stack.items[i].begin.ts;
	}
	return DSU_NOT_IN_INTERRUPT;
}

/* This gives NULL if @thread is, or if memory is short. Another call may move what it gives. */
struct dsu_rtos_thread *dsu_rtos_thread_of(struct dsu_request_history *history,
					   const struct dsu_thread *thread);
/* This gives NULL if the event names no object, or there is no room for it. */
struct dsu_object_history *dsu_object_history_of(struct dsu_request_history *history,
						 const struct dsu_event *event,
						 const struct dsu_meaning *meaning);
void dsu_set_tenant(struct dsu_request_history *history, dsu_tenures *tenures,
		    const struct dsu_thread *thread, int64_t ts);

struct dsu_signal dsu_signal_of(const struct dsu_thread *thread, const struct dsu_event *event);
/* @thread has given, sent, notified or woken; or its call to get such a thing has ended. */
void dsu_signal_take(struct dsu_request_history *history, const struct dsu_thread *thread,
		     const struct dsu_event *event, const struct dsu_meaning *meaning);
/* @event makes @thread ready. @waited_for is as in its status until now. */
void dsu_signal_ready(struct dsu_request_history *history, const struct dsu_thread *thread,
		      const struct dsu_event *event, const struct dsu_meaning *meaning,
		      const char *waited_for);

#endif

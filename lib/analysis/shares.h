/* SPDX-License-Identifier: MIT */
/* Where a request's time really went: each wait on its path is followed to whoever was busy. */
#ifndef DSU_ANALYSIS_SHARES_H
#define DSU_ANALYSIS_SHARES_H

#include "analysis/path.h"

/* This says why the trace cannot tell where some time went, or cannot be sure of it. */
enum dsu_doubt {
	DSU_DOUBT_NONE,
	/* The thread has waited in that span or for that object, and nothing shows what for. */
	DSU_DOUBT_CARD_WAIT,
	DSU_DOUBT_NO_MESSAGE,
	DSU_DOUBT_HOST_WAIT,
	DSU_DOUBT_FIRMWARE_WAIT,
	DSU_DOUBT_LONG_CHAIN,
	/* It went on late after a signal or a message, and the host's scheduler is not traced. */
	DSU_DOUBT_SCHEDULER,
	DSU_DOUBT_WAKER,
	DSU_DOUBT_NO_WAKER,
	DSU_DOUBT_TIMEOUT,
	DSU_DOUBT_TRANSIT,
	/* The rest are of a root. */
	DSU_DOUBT_LOSS,
	DSU_DOUBT_BROKEN_PATH,
	DSU_DOUBT_SUSPECT,
	DSU_DOUBT_POLLING,
	DSU_DOUBT_OVERDUE,
	DSU_DOUBT_BLIND,
	DSU_DOUBT_UNSEEN_WAIT,
	DSU_DOUBT_NO_SPAN,
	DSU_DOUBT_MINOR,
};

/* The time of one kind in one span, of the threads that have one name, on the host or on one card. */
struct dsu_share {
	enum dsu_step_kind kind;
	/* The first is a span, a queue or "". The second is the span around that, or "". */
	const char *name, *within;
	int64_t ns;
	/* Of that time, these have been asleep, on the request's own path, and behind an unsure wake-up. */
	int64_t asleep_ns, own_ns, unsure_ns;
	/* Timers have ended sleeps of so much time in all. */
	int64_t timed_ns;
	/* In addition, the thread has waited so long for its CPU or its core in that span. */
	int64_t preempted_ns;
	/* This reaches from its first piece to its last. */
	struct dsu_interval extent;

	/* The rest is of its longest piece. */
	struct dsu_interval longest;
	const struct dsu_thread *thread;
	const struct dsu_source *source;
	/* This is the step of the request's own path behind which it lies. */
	enum dsu_step_kind via;
	enum dsu_doubt doubt;
	/* Its span is input or output. */
	bool may_wait;
	/* A timer has ended that sleep, which may have been a wait for this thread; or that is NULL. */
	bool ends_by_timer, expects_answer;
	const struct dsu_thread *awaited;
};

struct dsu_shares {
	DSU_VECTOR(struct dsu_share) list;
	struct dsu_table places;
	/* Together with the shares this makes up the whole request. */
	int64_t lag_ns;
};

/* The caller frees @shares, also after a failure. */
struct dsu_error *dsu_shares_find(struct dsu_shares *shares, struct dsu_request_history *history,
				  const dsu_path *path);
void dsu_shares_free(struct dsu_shares *shares);

/* Shares with the same key are the same thing, in whichever request. */
struct dsu_key dsu_share_key(const struct dsu_share *share);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * The part of a history that a program's calls of pthreads and OpenMP tell: who held each lock, and
 * whose signal ended each wait. The signals become the history's arrivals.
 */
#ifndef DSU_ANALYSIS_HOST_WAITS_H
#define DSU_ANALYSIS_HOST_WAITS_H

#include "model/model.h"

struct dsu_host_object;

/* A thread's latest call that waits. */
struct dsu_host_wait {
	/* This is DSU_AWAIT_NOTHING once the call has returned. */
	enum dsu_await kind;
	/* It waits for the first to be signalled, and for the second to be free. Either may be NULL. */
	struct dsu_host_object *object, *lock;
	/* Waits for a condition with nothing between them are one, which has begun at the second time. */
	int64_t began, first_began;
	bool is_shared;
	/* Its wait before was for the same object, as in a loop that takes one job after another. */
	bool is_repeat;
	/* These are of the wait before: the object's address, and the thread's edges until its end. */
	uint64_t last_address, last_edges;
	/* That wait has lasted so long, and has ended then. */
	int64_t last_ns, last_ended;
	bool has_timed_out;
	/* Its last call was a try for the lock at this address, which failed; or this is 0. */
	uint64_t missed_lock, missed_edges;
	int64_t missed_ts;
	/* It joins this thread. */
	const struct dsu_thread *joined;
	uint32_t round;
	/* The thread has made the first of these parallel regions, and works in the second. */
	uint64_t made_team, team;
};

struct dsu_host_waits {
	struct dsu_sink sink;
	struct dsu_table objects;
	/* Without these calls, a thread that waits for another looks as if it worked. */
	bool are_traced;
};

void dsu_host_waits_init(struct dsu_host_waits *waits, struct dsu_model *model);
void dsu_host_waits_free(struct dsu_host_waits *waits);

/* This gives who has kept @waiter from @lock just before @ts, or NULL; and raises *@since. */
const struct dsu_thread *dsu_holder_before(const struct dsu_host_object *lock,
					   const struct dsu_thread *waiter, int64_t ts,
					   int64_t *since);

#endif

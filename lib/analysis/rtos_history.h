/* SPDX-License-Identifier: MIT */
/*
 * The part of a history that firmware's hooks tell: what each thread waited for, who held each lock,
 * and who had each core. Its signals and messages become the history's arrivals.
 */
#ifndef DSU_ANALYSIS_RTOS_HISTORY_H
#define DSU_ANALYSIS_RTOS_HISTORY_H

#include "model/model.h"

/* No event has the time 0. */
#define DSU_NOT_IN_INTERRUPT 0
#define DSU_WORDS_FOR_DELAY "delay"

struct dsu_object_history;

/* This and the next are the items of lists in time order. Each holds from its time until the next's. */
struct dsu_thread_status {
	int64_t ts;
	/* The outermost interrupt that the thread is in has begun then. The number is the innermost's. */
	int64_t interrupt_began, interrupt;
	/* It waits for this object, or asks for this lock. */
	const struct dsu_object_history *object;
	/* The scheduler has said what it waits for, and this says it in words; or it is NULL. */
	const char *waits_for;
	/* It is not ready. */
	bool is_asleep;
	/* It has been made ready, and has not run since. */
	bool is_woken;
	bool has_priority;
	int32_t priority;
};

/* A thread has a core or holds a lock. It is NULL if none does. */
struct dsu_tenure {
	int64_t ts;
	const struct dsu_thread *thread;
};

typedef DSU_VECTOR(struct dsu_tenure) dsu_tenures;

/* A thread, or an interrupt that has begun in it at that time, has signalled or sent something. */
struct dsu_signal {
	int64_t ts, interrupt_began;
	const struct dsu_thread *thread;
};

struct dsu_object_history {
	const struct dsu_object *object;
	/* A semaphore has a holder only if the thread that takes it is the one that gives it. */
	dsu_tenures holders;

	/* The rest is private. */
	bool is_lock;
	/* It has been used since the latest gap in its cluster, and is on that one's list. */
	bool is_listed;
	struct dsu_object_history *next_used;
	const struct dsu_thread *taker;
	struct dsu_signal latest;
	/* From the first on, these are still in the queue. Each ends with so many units put in. */
	DSU_VECTOR(struct dsu_queued {
		struct dsu_signal signal;
		uint64_t end;
	})
	queued;
	size_t first_queued;
	uint64_t put;
	uint32_t depth, serial;
};

struct dsu_rtos_history {
	struct dsu_sink sink;
	/* By thread. */
	DSU_VECTOR(struct dsu_rtos_thread) threads;
	/* By source. */
	dsu_tenures *turns;
	struct dsu_object_history **used;
	struct dsu_table objects;
	/* Some firmware has used its hooks for locks or signals, so those are recorded. */
	bool has_waits;
};

/* The caller frees @rtos, which is part of a request history, also after a failure. */
struct dsu_error *dsu_rtos_history_init(struct dsu_rtos_history *rtos, struct dsu_model *model);
void dsu_rtos_history_free(struct dsu_rtos_history *rtos);

/* These say what held just before @ts, and raise *@since to the time from which that held. */
const struct dsu_thread_status *dsu_status_before(const struct dsu_rtos_history *rtos,
						  const struct dsu_thread *thread, int64_t ts,
						  int64_t *since);
const struct dsu_thread *dsu_tenant_before(const dsu_tenures *tenures, int64_t ts, int64_t *since);

/* Each item begins with its time. This gives the last one before @ts, or NULL. */
#define dsu_last_before(vector, ts)                                                   \
	((typeof((vector)->items))dsu_search_before((vector)->items, (vector)->count, \
						    sizeof(*(vector)->items), ts))
void *dsu_search_before(const void *items, size_t count, size_t size, int64_t ts);

#endif

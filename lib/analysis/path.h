/* SPDX-License-Identifier: MIT */
/* A request's critical path: for each of its moments, the one thing that it was waiting for. */
#ifndef DSU_ANALYSIS_PATH_H
#define DSU_ANALYSIS_PATH_H

#include "analysis/history.h"

enum dsu_step_kind {
	DSU_STEP_PROGRAM,
	DSU_STEP_ASLEEP,
	DSU_STEP_CPU_WAIT,
	DSU_STEP_LIBRARY,
	DSU_STEP_DRIVER,
	DSU_STEP_BUS,
	DSU_STEP_QUEUE_FULL,
	DSU_STEP_QUEUE,
	DSU_STEP_FIRMWARE,
	DSU_STEP_LOCK,
	DSU_STEP_INVERSION,
	DSU_STEP_HOLDER_OUT,
	DSU_STEP_BLOCKED,
	DSU_STEP_SWITCHED_OUT,
	DSU_STEP_STALL,
	DSU_STEP_TRANSFER,
	DSU_STEP_MESSAGE,
	DSU_STEP_INTERRUPT,
	DSU_STEP_WAKE_UP,
	DSU_STEP_TURN,
	DSU_STEP_DISPATCH,
	DSU_STEP_SIM_LAG,
	/* Only a root has this kind. */
	DSU_STEP_UNKNOWN,
	DSU_STEP_KINDS,
};

struct dsu_step {
	int64_t begin, end;
	enum dsu_step_kind kind;
	/* A span, a queue or nothing. It lasts as long as the history. */
	const char *what;
	const struct dsu_source *source;
	const struct dsu_thread *thread;
	/* As in struct dsu_entry; either may be NULL. */
	const struct dsu_thread *rival;
	const char *rival_span;
	/* The rival keeps this one from running, which holds the lock that the thread waits for. */
	const struct dsu_thread *holder;
	/* What this thread did meanwhile has caused the wait; or it is NULL. */
	const struct dsu_thread *blocker;
	/* The step lasts longer if this card lags; or it is NULL. */
	const struct dsu_source *card;
	/* The request has not set its thread going, but has waited for it. */
	bool is_foreign;
	/* It was reached through a wake-up that is not sure. */
	bool is_unsure;
};

/* In the order of time, without gaps from the request's beginning to its end. */
typedef struct {
	struct dsu_step *items;
	size_t count, capacity;
	/* The trace does not show how the request has come from its first thread to its last. */
	bool is_broken;
} dsu_path;

/* After each of these two the caller frees path->items, also after a failure. */
struct dsu_error *dsu_path_find(dsu_path *path, struct dsu_request_history *history,
				const struct dsu_request *request);
/* This gives what has kept the thread from being further on at the end of @during. */
struct dsu_error *dsu_path_of_thread(dsu_path *path, struct dsu_request_history *history,
				     const struct dsu_thread *thread, struct dsu_interval during);

/* This says how a thread's time counts while a message is on its way. */
struct dsu_transit {
	enum dsu_step_kind kind;
	const char *what;
	/* It is in one of an RTOS's own objects. */
	bool is_of_object;
	/* It comes from this card or goes there; or this is NULL. */
	const struct dsu_source *card;
};

/*
 * This gives the step that the thread makes just before @ts, without its times, and raises *@since
 * to the time from which it does. @transit may be NULL.
 */
struct dsu_step dsu_step_before(struct dsu_request_history *history,
				const struct dsu_thread *thread, const struct dsu_transit *transit,
				int64_t ts, int64_t *since);

/* This adds to such a step what firmware's hooks say. */
void dsu_explain_firmware_step(struct dsu_request_history *history, struct dsu_step *step,
			       const struct dsu_entry *entry, const struct dsu_transit *transit,
			       int64_t ts, int64_t *since);

#endif

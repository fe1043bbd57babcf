/* SPDX-License-Identifier: MIT */
/* The index that is served. While it is being written, one snapshot of it replaces the other. */
#ifndef DSU_VIEW_GROWTH_H
#define DSU_VIEW_GROWTH_H

#include <pthread.h>
#include "store/index.h"

/* The page is told this beside the index. */
struct dsu_growth_status {
	enum dsu_phase {
		DSU_PHASE_INDEXING,
		DSU_PHASE_RECORDING,
		/* The recording has ended, and its index is being written. */
		DSU_PHASE_FINISHING,
		DSU_PHASE_WHOLE,
		DSU_PHASE_FAILED,
	} phase;
	/* While recording, the index has all events up to this time of CLOCK_MONOTONIC; or it is 0. */
	int64_t horizon;
	/* This says what the index lacks for now, or what has failed. */
	char remark[512];
};

struct dsu_growth {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct dsu_held_index *current;
	struct dsu_growth_status status;
	/* This counts the indexes that have been served. */
	uint64_t serial;
	/* A page waits for a later one. */
	bool is_wanted;
	/* No further one will come. */
	bool is_closed;
};

#define DSU_GROWTH_INITIALIZER                                                         \
	{                                                                              \
		.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER \
	}

/* This takes @index over, also after a failure. */
struct dsu_error *dsu_growth_publish(struct dsu_growth *growth, struct dsu_index *index,
				     const struct dsu_growth_status *status);
void dsu_growth_set_status(struct dsu_growth *growth, const struct dsu_growth_status *status);
bool dsu_growth_is_wanted(struct dsu_growth *growth);
/* This wakes all who wait. */
void dsu_growth_close(struct dsu_growth *growth);
void dsu_growth_free(struct dsu_growth *growth);

/* This gives the latest index, which lasts until it is released. One must have been published. */
const struct dsu_index *dsu_growth_hold(struct dsu_growth *growth);
void dsu_growth_release(const struct dsu_index *index);
/* This waits while an index is being written that will have an end. */
void dsu_growth_await_whole(struct dsu_growth *growth);

#endif

/* SPDX-License-Identifier: MIT */
/* Contention for locks: those of the pthread and openmp modules, and of firmware's hooks. */
#ifndef DSU_MODEL_LOCKS_H
#define DSU_MODEL_LOCKS_H

#include "model/model.h"

/* Those beyond are only counted, as one. */
#define DSU_LOCKS_MAX 65536

struct dsu_lock {
	/* The process or the cluster whose memory it is in; NULL for those beyond the limit. */
	const struct dsu_source *source;
	const char *kind;
	uint64_t address;
	/* One is contended if another thread has let go of the lock during the call. */
	uint64_t acquisitions, contended, failed;
	/* The waits are the contended acquisitions. */
	int64_t wait_total, wait_max, held_total, held_max;

	unsigned int holders;
	bool is_shared;
	int64_t held_since, released, released_by_writer;
};

struct dsu_locks {
	struct dsu_engine *engine;
	/* By class. */
	const struct dsu_lock_role **roles;
	struct dsu_table all;
	struct dsu_lock others;
	/* By thread. */
	DSU_VECTOR(struct dsu_lock_request {
		struct dsu_lock *lock;
		int64_t since;
	})
	requests;
};

/* The caller frees @locks, also after a failure. */
struct dsu_error *dsu_locks_init(struct dsu_locks *locks, struct dsu_engine *engine);
void dsu_locks_free(struct dsu_locks *locks);

void dsu_locks_take(struct dsu_locks *locks, const struct dsu_event *event, bool selected);

static inline void dsu_locks_feed(struct dsu_locks *locks, const struct dsu_event *event,
				  bool selected)
{
	if (unlikely(locks->roles[event->class->index]))
		dsu_locks_take(locks, event, selected);
}

#endif

/* SPDX-License-Identifier: MIT */
/* Who holds each lock, and who has had to wait for it. */
#ifndef DSU_MODEL_LOCKS_H
#define DSU_MODEL_LOCKS_H

#include "model/place.h"

/* Those beyond are only counted, as one. */
#define DSU_LOCKS_MAX 65536

struct dsu_lock {
	/* It is in the memory of this process or cluster. Those beyond the limit have NULL. */
	const struct dsu_source *source;
	const char *kind;
	uint64_t address;
	/* These are of the selection. An acquisition is contended if another thread let go during it. */
	uint64_t acquisitions, contended, failed;
	/* The waits are the contended acquisitions. Both times are clipped to the window. */
	int64_t wait_total, wait_max, held_total, held_max;
	struct dsu_place longest_wait;

	unsigned int holders;
	bool is_shared, is_wanted;
	/* A thread still waits for it when the reading is over. */
	bool is_awaited;
	int64_t held_since, released, released_by_writer;
	/* This thread was the last to let go, and then was in that span, or in none with -1. */
	struct dsu_thread *releaser;
	int32_t releaser_span;
};

struct dsu_lock_wait {
	const struct dsu_lock *lock;
	struct dsu_thread *thread;
	int64_t begin, end;
};

/* All zeroes is an empty one. */
struct dsu_locks {
	struct dsu_table all;
	struct dsu_lock others;
	/* This has, for each memory that has had a gap, the time of the latest. */
	struct dsu_table gaps;
};

/* This says whether the request that @event ends has got its lock. */
bool dsu_lock_is_acquired(const struct dsu_event *event, const struct dsu_meaning *meaning);

/* These are for the model's own files. */
void dsu_locks_take(struct dsu_model *model, const struct dsu_event *event,
		    const struct dsu_meaning *meaning, bool selected);
void dsu_locks_take_gap(struct dsu_model *model, const struct dsu_event *note);
void dsu_locks_finish(struct dsu_model *model);
void dsu_locks_free(struct dsu_locks *locks);

#endif

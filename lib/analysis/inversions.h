/* SPDX-License-Identifier: MIT */
/*
 * In a priority inversion a thread waits for a lock, whose holder is ready but is kept from running
 * by a third thread that is less urgent than the first.
 */
#ifndef DSU_ANALYSIS_INVERSIONS_H
#define DSU_ANALYSIS_INVERSIONS_H

#include "model/model.h"

/* Further sets of threads and locks are only counted. */
#define DSU_INVERSIONS_MAX 1024
/* A holder may itself wait for a lock. Such a chain is followed through so many threads. */
#define DSU_HOLDERS_MAX 8

enum dsu_inversion_part {
	DSU_WAITER,
	DSU_HOLDER,
	DSU_PREEMPTER,
	DSU_INVERSION_PARTS,
};

/* This sums up the waits with the same lock and the same three names. */
struct dsu_inversion {
	const struct dsu_source *source;
	const char *lock;
	/* The holder has this lock, for which the first one's holder waits in turn; or it is NULL. */
	const char *held;
	uint64_t count;
	int64_t total_ns;
	/* The rest is of the wait in which the preempter has run longest. */
	struct dsu_inverted_thread {
		const char *name;
		int32_t priority;
	} threads[DSU_INVERSION_PARTS];
	int64_t begin, wait_ns, ns;
};

struct dsu_inversions {
	struct dsu_sink sink;
	/* Once all is read, the worst comes first. */
	DSU_VECTOR(struct dsu_inversion) all;
	uint64_t others;

	/* The rest is private. These lead from an object to its holder, and from a thread to its wait. */
	struct dsu_table holds, waits, by_names;
	/* By source. What concerns a cluster is kept with its scope's number. */
	struct dsu_inversion_source {
		LIST_HEAD(, dsu_lock_waiter) waits;
		int64_t counted_until, gap;
		bool has_priorities;
	} * sources;
};

/* The caller frees @inversions, also after a failure, and before the model. */
struct dsu_error *dsu_inversions_init(struct dsu_inversions *inversions, struct dsu_model *model);
void dsu_inversions_free(struct dsu_inversions *inversions);

#endif

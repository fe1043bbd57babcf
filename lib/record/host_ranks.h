/* SPDX-License-Identifier: MIT */
/* The first rank of a host records its cards and LTTng for all, so it begins first and ends last. */
#ifndef DSU_RECORD_HOST_RANKS_H
#define DSU_RECORD_HOST_RANKS_H

#include "record/rank.h"

/* All zeroes is a recorder that has nobody to keep in step with. */
struct dsu_host_ranks {
	bool is_open, is_first;
	/* Each later rank holds a shared lock on the job's folder while it records. */
	int job_folder;
	/* The first binds this socket, whose name only this host sees, once LTTng runs; else -1. */
	int beacon;
};

/* Call this just before the command starts. An error says that its first events may be missed. */
struct dsu_error *dsu_host_ranks_meet(struct dsu_host_ranks *ranks, const struct dsu_rank *rank);
/* Whether this is the first rank, and others still record. */
bool dsu_host_ranks_are_awaited(const struct dsu_host_ranks *ranks);
void dsu_host_ranks_leave(struct dsu_host_ranks *ranks);

#endif

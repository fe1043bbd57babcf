/* SPDX-License-Identifier: MIT */
/* A recorder that an MPI launcher has started, as one of many. */
#ifndef DSU_RECORD_RANK_H
#define DSU_RECORD_RANK_H

#include "base/error.h"

struct dsu_rank {
	/* The whole recording; NULL if there is no launcher. */
	const char *job_folder;
	/* DIR/rankN. */
	char *folder;
	long number;
	/* Another rank records this host's cards and its LTTng. */
	bool is_guest;
};

/* The caller frees @rank->folder. */
struct dsu_error *dsu_rank_find(struct dsu_rank *rank, const char *job_folder);
/* From a boot's id to its CLOCK_MONOTONIC's: a time namespace has one of its own. */
void dsu_identify_clock(uint8_t id[16]);

#endif

/* SPDX-License-Identifier: MIT */
/* A recorder that an MPI launcher has started, as one of many. */
#ifndef DSU_RECORD_RANK_H
#define DSU_RECORD_RANK_H

#include "base/error.h"
#include "record/plan.h"

struct dsu_rank {
	/* The whole recording; NULL if there is no launcher. */
	const char *job_folder;
	/* This is DIR/rankN, or a default name; else NULL. */
	char *folder;
	/* The job has @count ranks, and this host @local_count. Each is 0 if the launcher does not say. */
	long number, count, local_count;
	/* This is the same for all ranks of one job; 0 if the launcher gives nothing to go by. */
	uint64_t job_id;
	bool is_first_of_host, job_has_lttng;
	/* Another rank records this host's cards. */
	bool leaves_cards;
	/* What the user has asked of the job, cut down to this rank's share. */
	struct dsu_record_plan plan;
};

/* The caller frees @rank->folder. */
struct dsu_error *dsu_rank_find(struct dsu_rank *rank, const struct dsu_record_plan *plan);
/* Gives how many of the job's ranks are recorded, as far as this one can tell. */
uint64_t dsu_rank_count_recordings(const struct dsu_rank *rank);
/* From a boot's id to its CLOCK_MONOTONIC's: a time namespace has one of its own. */
void dsu_identify_clock(uint8_t id[16]);
/* Gives CLOCK_REALTIME minus CLOCK_MONOTONIC. */
int64_t dsu_measure_epoch_offset(void);

#endif

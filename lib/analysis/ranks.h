/* SPDX-License-Identifier: MIT */
/* Where the time of MPI's ranks goes, and what they send each other. */
#ifndef DSU_ANALYSIS_RANKS_H
#define DSU_ANALYSIS_RANKS_H

#include "model/model.h"
#include "model/place.h"

/* They overlap. With several threads, each holds while it does for any of them. */
enum dsu_rank_time {
	/* In a call, other than those that begin and end MPI. */
	DSU_RANK_IN_MPI,
	DSU_RANK_SENDING,
	DSU_RANK_RECEIVING,
	/* In a call that blocks for a message or a request. */
	DSU_RANK_WAITING,
	DSU_RANK_IN_COLLECTIVE,
	DSU_RANK_IN_SETUP,
	DSU_RANK_COMPUTING,
	/* Computing, with a request in flight. */
	DSU_RANK_OVERLAPPED,
	DSU_RANK_TIMES
};

struct dsu_sizes {
	uint64_t count, total, min, max;
};

struct dsu_rank_stats {
	/* In MPI_COMM_WORLD; -1 until an event has said. */
	int64_t rank;
	uint64_t calls;
	struct dsu_sizes sent, received;
	int64_t times[DSU_RANK_TIMES];
	/* This is its longest stretch in a call, other than those that begin and end MPI. */
	struct dsu_place longest_call;

	/* The open calls that make each time pass. */
	uint32_t open[DSU_RANK_TIMES];
	/* A bit for each time that the requests in flight make pass. */
	unsigned int in_flight;
	/* 0 while it is not known what the rank does. */
	int64_t since;
	/* The selection wants the edge at that time. */
	bool is_wanted;
};

struct dsu_rank_pair {
	int64_t from, to;
	struct dsu_sizes sizes;
	/* Of the messages whose receipt is known, on clocks that are. */
	uint64_t timed;
	int64_t latency_total, latency_min, latency_max;
};

struct dsu_ranks {
	struct dsu_sink sink;
	/* By source, NULL unless it is a rank. */
	struct dsu_rank_stats **by_source;
	/* By from and to. */
	struct dsu_table pairs;
};

/* The caller frees @ranks, also after a failure. */
struct dsu_error *dsu_ranks_init(struct dsu_ranks *ranks, struct dsu_model *model);
void dsu_ranks_free(struct dsu_ranks *ranks);

#endif

/* SPDX-License-Identifier: MIT */
/* Finding the requests that are worth explaining: the slow ones, a chosen one, and a typical one. */
#ifndef DSU_ANALYSIS_REQUESTS_H
#define DSU_ANALYSIS_REQUESTS_H

#include "analysis/round_trips.h"

#define DSU_SLOWEST_MAX 100
/* So many of the slow requests are examined, to find those that share a root. */
#define DSU_SLOW_MAX 1000
/* So many more are examined that would be among the slowest, if less of their time were lag. */
#define DSU_LAGGED_MAX 16
#define DSU_EXAMINED_MAX (DSU_SLOW_MAX + DSU_LAGGED_MAX + 1)

struct dsu_request_choice {
	/* A glob for the spans that are the requests; NULL for those declared, or else round trips. */
	const char *span;
	/* Instead: the frames of tasks are the requests. */
	bool frames;
	/* From 1, in the order in which they end, or a frame's plus 1; 0 for the slowest. */
	uint64_t number;
	unsigned int slowest;
};

struct dsu_request {
	uint64_t number;
	bool is_frame;
	/* It lasts from one event to another, and others of its threads may be under way meanwhile. */
	bool is_declared;
	struct dsu_moment begin, end;
	/* This is its duration without the lag of the card that it has probably waited for. */
	int64_t net_ns;
};

struct dsu_requests {
	uint64_t count;
	/* The chosen come first, and then the others that are to be examined; each the slowest first. */
	struct dsu_request chosen[DSU_EXAMINED_MAX];
	size_t chosen_count, examined_count;
	/* There are more slow requests than those. */
	bool has_more_slow;
	/* One whose net duration is the median's, within 2%. */
	struct dsu_request typical;
	bool are_round_trips;
	struct dsu_matching matching;
};

/* Reads the whole timeline. It is an error if there is none. */
struct dsu_error *dsu_requests_find(struct dsu_requests *requests, struct dsu_reading *reading,
				    const struct dsu_request_choice *choice);

/* A slow request takes at least twice as long as the typical one. */
static inline bool dsu_is_slow(int64_t ns, int64_t typical_ns)
{
	return ns / 2 >= typical_ns && ns > typical_ns;
}

#endif

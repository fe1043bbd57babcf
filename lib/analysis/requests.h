/* SPDX-License-Identifier: MIT */
/* Finding the requests that are worth explaining: the slowest, a chosen one, and a typical one. */
#ifndef DSU_ANALYSIS_REQUESTS_H
#define DSU_ANALYSIS_REQUESTS_H

#include "model/query.h"

#define DSU_SLOWEST_MAX 100

struct dsu_request_choice {
	/* A glob for the spans that are the requests; NULL for those declared, or else round trips. */
	const char *span;
	/* Instead: the frames of tasks are the requests. */
	bool frames;
	/* From 1, in the order in which they end, or a frame's plus 1; 0 for the slowest. */
	uint64_t number;
	unsigned int slowest;
};

/* It holds in any reading of the same inputs. */
struct dsu_moment {
	int64_t ts;
	/* This finds the thread, at that time. */
	struct dsu_key thread;
};

struct dsu_request {
	uint64_t number;
	bool is_frame;
	struct dsu_moment begin, end;
	/* Its duration without the simulator's lag. */
	int64_t net_ns;
};

struct dsu_requests {
	uint64_t count;
	/* The slowest first. */
	struct dsu_request chosen[DSU_SLOWEST_MAX];
	size_t chosen_count;
	/* One whose net duration is the median's, within 2%. */
	struct dsu_request typical;
};

/* Reads the whole timeline. It is an error if there is none. */
struct dsu_error *dsu_requests_find(struct dsu_requests *requests, struct dsu_reading *reading,
				    const struct dsu_request_choice *choice);

#endif

/* SPDX-License-Identifier: MIT */
/* A request's root is the share of its time that has made it slow. */
#ifndef DSU_ANALYSIS_ROOTS_H
#define DSU_ANALYSIS_ROOTS_H

#include "analysis/shares.h"

struct dsu_root {
	/* If its kind is unknown, the rest says who has waited, and where. */
	struct dsu_share share;
	/* The typical request has so much time of that kind and name. */
	int64_t typical_ns;
	/* It has grown most. Otherwise the request is about typical, and it takes the most time. */
	bool has_grown;
	/* The longest piece lies between these two events of its thread. */
	struct dsu_interval silence;
	/* It may have waited for this thread, in this span; or this is NULL. */
	const struct dsu_thread *suspect;
	const char *suspect_span;
	/* The calls of pthreads or OpenMP, and firmware's hooks for waits, are in the trace. */
	bool has_host_waits, has_firmware_waits;
	/* So are all those of the kernel's events that tell who has woken a thread. */
	bool has_scheduler;
	/* This is all the lag that the request has waited for, also behind other threads. */
	int64_t lag_ns;
};

/* This is the typical request's time. */
struct dsu_baseline {
	struct dsu_shares shares;
	/* This leads to each share from its key, and to the largest from its kind and name alone. */
	struct dsu_table places;
	int64_t net_ns;
};

/* The caller frees @baseline, also after a failure. */
struct dsu_error *dsu_baseline_find(struct dsu_baseline *baseline,
				    struct dsu_request_history *history, const dsu_path *typical);
void dsu_baseline_free(struct dsu_baseline *baseline);

/* @path is that of @request. What @root points to lasts as long as the history. */
struct dsu_error *dsu_root_find(struct dsu_root *root, struct dsu_request_history *history,
				const struct dsu_request *request, const dsu_path *path,
				const struct dsu_baseline *baseline);

#endif

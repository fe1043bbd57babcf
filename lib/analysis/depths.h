/* SPDX-License-Identifier: MIT */
/* The calls on an RTOS's queues and semaphores, and how full each was as time went. */
#ifndef DSU_ANALYSIS_DEPTHS_H
#define DSU_ANALYSIS_DEPTHS_H

#include "model/model.h"

/* The calls on further objects are left out, with a warning. */
#define DSU_DEPTHS_MAX 8192
#define DSU_DEPTH_PERIODS 64

/* The depth was known for @ns of a period, and within these bounds. */
struct dsu_depth_period {
	int64_t ns;
	uint32_t min, max;
	/* This is the sum of each depth times the nanoseconds for which it held. */
	double area;
	bool is_known;
};

/* Objects that have had one address and one name in turn share one of these. */
struct dsu_depth {
	const struct dsu_object *object;
	const char *name;
	enum dsu_object_kind kind;
	uint32_t capacity;
	/* The selection wants one of its events, whatever their time. */
	bool is_wanted;
	/* By enum dsu_os_result, these count the calls that put something in and that take it out. */
	uint64_t puts[DSU_OS_TIMED_OUT + 1], gets[DSU_OS_TIMED_OUT + 1];
	int64_t full_ns;
	/* The trace lacks the other side's calls, so only the greatest depth is known. */
	bool is_one_sided;
	/* The greatest depth was first seen then. */
	int64_t max_ts;
	struct dsu_depth_period whole;
	/* The periods widen as the trace turns out longer. In the end all objects have one width. */
	struct dsu_depth_period over_time[DSU_DEPTH_PERIODS];
	int64_t period_ns;

	/* The rest is private. */
	uint64_t roles;
	uint32_t serial, depth;
	bool has_depth;
	int64_t since;
};

struct dsu_depths {
	struct dsu_sink sink;
	DSU_VECTOR(struct dsu_depth *) all;
	/* The periods lie between these, and in the end have this width. */
	int64_t begin, end, period_ns;

	/* The trace has had calls with these roles. */
	uint64_t roles;
	/* This leads from an object to its present sums, and with a name to earlier ones. */
	struct dsu_table by_object;
	/* By source, these are the times of a cluster's latest event and latest gap. */
	struct dsu_depth_source {
		int64_t last_ts, gap;
		/* The selection has one of its cores. */
		bool is_selected;
	} * sources;
};

/* The caller frees @depths, also after a failure. */
struct dsu_error *dsu_depths_init(struct dsu_depths *depths, struct dsu_model *model);
void dsu_depths_free(struct dsu_depths *depths);

void dsu_depth_period_add(struct dsu_depth_period *sum, const struct dsu_depth_period *part);

#endif

/* SPDX-License-Identifier: MIT */
/* From the clocks of several hosts to that of host 0, by what has passed between them. */
#ifndef DSU_CLOCK_HOSTS_H
#define DSU_CLOCK_HOSTS_H

#include "clock/clock.h"

/* How far the rates of two hosts' raw clocks may be apart. */
#define DSU_HOST_DRIFT_MAX 500e-6
/* Beyond this many, only the tightest constraint of each direction and stretch of time is kept. */
#define DSU_CLOCK_CONSTRAINTS_KEPT (128 * 1024)

/* A message left one host before it reached another. Each time is on that host's clock. */
struct dsu_clock_constraint {
	struct dsu_host_time {
		int64_t ns;
		uint32_t host, bound_ns;
	} sent, received;
};

struct dsu_clock_constraints {
	DSU_VECTOR(struct dsu_clock_constraint) kept;
	/* By way: the place of the latest, plus one. */
	struct dsu_table latest;
	size_t limit;
	/* A stretch is 2 to the power of this many ns. */
	unsigned int shift;
};

/* False if memory is short. */
bool dsu_clock_constraints_add(struct dsu_clock_constraints *constraints,
			       struct dsu_clock_constraint constraint);
void dsu_clock_constraints_free(struct dsu_clock_constraints *constraints);

struct dsu_host {
	/* When its events lie, and the limit that its captures state. */
	struct dsu_epoch_range range;
	uint64_t wander_ppb;
	/* The samples of all its captures tell how it was slewed. The caller frees them. */
	dsu_samples samples;
	/* Its cycles are the host's ns. It has no segment unless constraints lead both to and from host 0. */
	struct dsu_clock clock;
};

/* The caller frees the clocks, which come as zeroes, also after a failure. */
struct dsu_error *dsu_hosts_fit(struct dsu_host *hosts, size_t count,
				const struct dsu_clock_constraints *constraints);

#endif

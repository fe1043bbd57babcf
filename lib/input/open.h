/* SPDX-License-Identifier: MIT */
/* Making a timeline of what lies under the paths that a user names. */
#ifndef DSU_INPUT_OPEN_H
#define DSU_INPUT_OPEN_H

#include "timeline/timeline.h"

/* Aligning takes a reading of its own, so timelines of the same inputs may share the result. */
struct dsu_alignment {
	pthread_mutex_t lock;
	/* Filled by the first that needs it. */
	struct dsu_host *hosts;
	size_t host_count;
};

void dsu_alignment_free(struct dsu_alignment *alignment);

/* As dsu_timeline_open(). @shared is NULL, or outlives the timeline. */
struct dsu_error *dsu_timeline_open_sharing(const char *const *paths, size_t count,
					    struct dsu_alignment *shared,
					    struct dsu_timeline **out);

#endif

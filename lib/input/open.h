/* SPDX-License-Identifier: MIT */
/* Making a timeline of what lies under the paths that a user names. */
#ifndef DSU_INPUT_OPEN_H
#define DSU_INPUT_OPEN_H

#include "timeline/timeline.h"

struct dsu_following;

/* Aligning takes a reading of its own, so timelines of the same inputs may share the result. */
struct dsu_alignment {
	pthread_mutex_t lock;
	/* Filled by the first that needs it. */
	struct dsu_host *hosts;
	size_t host_count;
	/* Unless this is NULL, the inputs are a recording that may still grow: see follow.h. */
	struct dsu_following *following;
	/* Its timelines are the follower's own, which extend the clocks' maps for all others. */
	bool leads;
};

/* This says whether timelines with @alignment, which may be NULL, have only the recording so far. */
bool dsu_is_following(const struct dsu_alignment *alignment);

void dsu_alignment_free(struct dsu_alignment *alignment);

/* As dsu_timeline_open(). @shared is NULL, or outlives the timeline. */
struct dsu_error *dsu_timeline_open_sharing(const char *const *paths, size_t count,
					    struct dsu_alignment *shared,
					    struct dsu_timeline **out);

#endif

/* SPDX-License-Identifier: MIT */
/* Choosing, among inputs that hold the same events, the one to read. */
#ifndef DSU_INPUT_COPIES_H
#define DSU_INPUT_COPIES_H

#include "input/input.h"

/* Set is_copy. Two that may have only some of their events in common are an error. */
struct dsu_error *dsu_mark_copies(dsu_candidates *candidates);

/* Report each merged trace that was named whole and lacks folders. Gives false if memory is short. */
bool dsu_verify_merges(const dsu_candidates *candidates, struct dsu_damage *damage);

/*
 * Release 0.1.0 merged without naming the origin. This says whether it made @folder from one of the
 * captures on @timeline, or from one of the LTTng traces among @candidates.
 */
bool dsu_is_old_merge(const struct dsu_candidate *folder, const dsu_candidates *candidates,
		      const struct dsu_timeline *timeline);

#endif

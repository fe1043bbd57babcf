/* SPDX-License-Identifier: MIT */
/* Time that passed on the timeline but not for a card, as when the simulator's clock jumps. */
#ifndef DSU_MODEL_EXCLUDED_H
#define DSU_MODEL_EXCLUDED_H

#include "timeline/timeline.h"

struct dsu_exclusion {
	int64_t begin, end, total_before;
};

struct dsu_excluded {
	/* By source, this is its card's. A source on the host has NULL. */
	struct dsu_card_exclusions {
		int64_t total;
		/* Only the latest are kept. */
		DSU_VECTOR(struct dsu_exclusion) list;
	} * *by_source;
	DSU_VECTOR(struct dsu_card_exclusions *) cards;
};

bool dsu_excluded_init(struct dsu_excluded *excluded, const struct dsu_timeline *timeline);
void dsu_excluded_free(struct dsu_excluded *excluded);

/* This excludes the duration of @note, which ends there. It gives what it has added, or NULL. */
const struct dsu_exclusion *dsu_exclude(struct dsu_excluded *excluded,
					const struct dsu_event *note);

static inline int64_t dsu_excluded_so_far(const struct dsu_excluded *excluded,
					  const struct dsu_source *source)
{
	const struct dsu_card_exclusions *card = excluded->by_source[source->index];

	return card ? card->total : 0;
}

/* This gives how much of the time from @begin to @end, which is over, @source's card has lacked. */
int64_t dsu_excluded_between(const struct dsu_excluded *excluded, const struct dsu_source *source,
			     int64_t begin, int64_t end);
/* This gives the most that any card has lacked. */
int64_t dsu_excluded_anywhere(const struct dsu_excluded *excluded, int64_t begin, int64_t end);

#endif

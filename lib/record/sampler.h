/* SPDX-License-Identifier: MIT */
/* When to sample a card's clock, and how hard to try. */
#ifndef DSU_RECORD_SAMPLER_H
#define DSU_RECORD_SAMPLER_H

#include "capture/format.h"
#include "card/link.h"
#include "record/plan.h"

struct dsu_sampler {
	int64_t due;
	/* Each cluster of a board has a clock of its own. */
	unsigned int clock;
	/* Half of a round trip: the least so far, and a slowly sinking maximum. */
	int64_t best_error, recent_error;
	unsigned int failures; /* in a row */
};

/*
 * False if the card gave no sample; whether it has failed altogether comes out elsewhere.
 * @insist is for the first and the last, which nothing can stand in for.
 */
bool dsu_sampler_take(struct dsu_sampler *sampler, const struct dsu_record_plan *plan,
		      struct dsu_link *link, bool insist, struct dsu_capture_sample *sample);

#endif

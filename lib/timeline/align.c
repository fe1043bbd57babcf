// SPDX-License-Identifier: MIT
/* Putting the inputs on one clock, or saying that they have none in common. */
#include "timeline/timeline.h"

#include "base/file.h"

static bool share_a_clock(const struct dsu_time_base *a, const struct dsu_time_base *b)
{
	return a == b || (a->has_identity && b->has_identity && a->from_epoch == b->from_epoch &&
			  !memcmp(a->identity, b->identity, sizeof(a->identity)));
}

static int authority(const struct dsu_time_base *base)
{
	return base->domain == DSU_DOMAIN_KERNEL ? 2 :
						   base->domain != DSU_DOMAIN_CARD && !base->guide;
}

/*
 * Each recorder measures the offset to the epoch for itself, and the wall clock may be stepped in
 * between. Where a card is involved all of one boot get one offset; else Babeltrace's times stand.
 */
static int64_t common_offset(const struct dsu_timeline *timeline, const struct dsu_time_base *base)
{
	const struct dsu_time_base *best = NULL;
	bool has_card = false;

	dsu_vector_for_each(other, &timeline->bases) {
		if (!share_a_clock(base, *other))
			continue;
		has_card |= (*other)->domain == DSU_DOMAIN_CARD;
		if (!best || authority(*other) > authority(best))
			best = *other;
	}
	return has_card ? dsu_card_offset(best->own_offset) : base->own_offset;
}

static bool could_guide(const struct dsu_card *card, const struct dsu_time_base *base)
{
	const struct dsu_card_info *info = &card->capture.header.card;

	/* After a restart or a sleep, nothing says which segment a count belongs to. */
	return info->capabilities & DSU_CAP_CLOCK_ONLY && info->hz == base->hz &&
	       card->clock.segments.count == 1 && !card->base.guide;
}

void dsu_time_base_follow(struct dsu_time_base *base, struct dsu_card *guide)
{
	base->guide = guide;
	base->from_epoch = base->has_identity = true;
	base->own_offset = guide->base.own_offset;
	memcpy(base->identity, guide->base.identity, sizeof(base->identity));
}

/* A trace of a board's own, such as barectf's, is known by the rate of its clock. */
static void find_guide(const struct dsu_timeline *timeline, struct dsu_time_base *base)
{
	struct dsu_card *guide = NULL;

	dsu_vector_for_each(card, &timeline->cards) {
		if (guide && could_guide(*card, base))
			return;
		guide = could_guide(*card, base) ? *card : guide;
	}
	if (guide)
		dsu_time_base_follow(base, guide);
}

static void name_stranger(struct dsu_timeline *timeline, const struct dsu_time_base *base,
			  const struct dsu_time_base *first)
{
	const char *how =
		"they are of different boots or hosts, and only their wall clocks line them up "
		"(the messages of MPI ranks align them: record -t mpi)";
	char *warning;

	if (!base->from_epoch || !first->from_epoch) {
		how = "one does not count from the epoch, so the order between them means nothing (a "
		      "board's own CTF needs one capture of its clock, at the same rate, without a restart)";
		timeline->mixes_origins = true;
	}
	warning = dsu_timeline_own(timeline, dsu_format("%s has no clock in common with %s: %s",
							base->path, first->path, how));
	timeline->out_of_memory |= warning && !dsu_vector_push(&timeline->strangers, warning);
}

void dsu_timeline_align(struct dsu_timeline *timeline)
{
	dsu_vector_for_each(base, &timeline->bases) {
		if (!(*base)->from_epoch)
			find_guide(timeline, *base);
	}
	dsu_vector_for_each(base, &timeline->bases) {
		(*base)->offset = common_offset(timeline, *base);
		if (!share_a_clock(*base, timeline->bases.items[0]))
			name_stranger(timeline, *base, timeline->bases.items[0]);
	}
}

int64_t dsu_timeline_bound(const struct dsu_timeline *timeline)
{
	int64_t bound = timeline->strangers.count ? DSU_UNBOUNDED : 0;

	dsu_vector_for_each(card, &timeline->cards)
		bound = MAX(bound, (*card)->clock.bound_ns);
	dsu_vector_for_each(host, &timeline->hosts)
		bound = MAX(bound, (*host)->clock.bound_ns);
	dsu_vector_for_each(base, &timeline->bases)
		bound = MAX(bound, (*base)->bound_ns);
	return bound;
}

int64_t dsu_timeline_last_card_ts(const struct dsu_timeline *timeline)
{
	int64_t last = INT64_MIN;

	dsu_vector_for_each(card, &timeline->cards) {
		dsu_vector_for_each(range, &(*card)->capture.epochs) {
			const struct dsu_clock_segment *segment =
				dsu_clock_segment(&(*card)->clock, range->epoch);

			last = MAX(last, dsu_card_time(*card, dsu_clock_map(segment, range->last)));
		}
	}
	return last;
}

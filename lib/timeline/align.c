// SPDX-License-Identifier: MIT
/* Putting the inputs on one clock, or saying that they have none in common. */
#include "timeline/timeline.h"

#include "base/file.h"

/* These are the time bases that count on one clock. */
struct common_clock {
	const struct dsu_time_base *best;
	bool has_card;
};

static struct dsu_key clock_key(const struct dsu_time_base *base)
{
	uint8_t bytes[sizeof(base->identity) + 1] = { base->from_epoch };

	if (!base->has_identity)
		return (struct dsu_key){ 0, (uintptr_t)base };
	memcpy(bytes + 1, base->identity, sizeof(base->identity));
	return dsu_key_of(bytes, sizeof(bytes));
}

static int authority(const struct dsu_time_base *base)
{
	if (dsu_lacks_boot(base))
		return -1;
	if (base->domain == DSU_DOMAIN_KERNEL)
		return 2;
	return base->domain != DSU_DOMAIN_CARD && !base->reference;
}

static bool join_clock(struct dsu_table *clocks, const struct dsu_time_base *base)
{
	struct common_clock *clock = dsu_table_get(clocks, clock_key(base));

	if (!clock) {
		clock = calloc(1, sizeof(*clock));
		if (!clock || !dsu_table_put(clocks, clock_key(base), clock)) {
			free(clock);
			return false;
		}
	}
	clock->has_card |= base->domain == DSU_DOMAIN_CARD;
	if (!clock->best || authority(base) > authority(clock->best))
		clock->best = base;
	return true;
}

static bool could_be_reference(const struct dsu_time_base *other, const struct dsu_time_base *base)
{
	/* After a restart or a sleep, nothing says which segment a count belongs to. */
	return other->is_clock_only && other->hz == base->hz && other->fit->segments.count == 1 &&
	       !other->reference;
}

void dsu_time_base_follow(struct dsu_time_base *base, struct dsu_time_base *reference)
{
	base->reference = reference;
	base->from_epoch = base->has_identity = true;
	base->own_offset = reference->own_offset;
	memcpy(base->identity, reference->identity, sizeof(base->identity));
}

/* A trace of a board's own, such as barectf's, is known by the rate of its clock. */
static void find_reference(const struct dsu_timeline *timeline, struct dsu_time_base *base)
{
	struct dsu_time_base *reference = NULL;

	dsu_vector_for_each(other, &timeline->bases) {
		if (!could_be_reference(*other, base))
			continue;
		if (reference)
			return;
		reference = *other;
	}
	if (reference)
		dsu_time_base_follow(base, reference);
}

static bool has_other_clock(const struct dsu_time_base *base)
{
	return *base->ftrace_clock && !dsu_lacks_boot(base);
}

static void warn_of_unsynchronised(struct dsu_timeline *timeline, const struct dsu_time_base *base,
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
	if (dsu_lacks_boot(base) || dsu_lacks_boot(first))
		how = "a trace.dat does not say which boot it is of, and here it could be of several, or "
		      "its date is of another; name it only beside recordings of its own boot";
	if (has_other_clock(base) || has_other_clock(first))
		how = "a trace.dat lines up with others only if its clock is 'mono'; record it with "
		      "'trace-cmd record -C mono'";
	warning = dsu_timeline_own(timeline, dsu_format("%s has no clock in common with %s: %s",
							base->path, first->path, how));
	timeline->out_of_memory |= warning &&
				   !dsu_vector_push(&timeline->unsynchronised_inputs, warning);
}

/*
 * Each recorder measures the offset to the epoch for itself, and the wall clock may be stepped in
 * between. Where a card is involved all of one boot get one offset; else each keeps its own.
 */
static void choose_offsets(struct dsu_timeline *timeline, const struct dsu_table *clocks)
{
	dsu_vector_for_each(each, &timeline->bases) {
		const struct dsu_time_base *first = timeline->bases.items[0];
		const struct common_clock *clock = dsu_table_get(clocks, clock_key(*each));

		if (clock->has_card)
			(*each)->offset = dsu_card_offset(clock->best->own_offset);
		else
			(*each)->offset = (dsu_lacks_boot(*each) ? clock->best : *each)->own_offset;
		if (clock != dsu_table_get(clocks, clock_key(first)))
			warn_of_unsynchronised(timeline, *each, first);
	}
}

void dsu_timeline_align(struct dsu_timeline *timeline)
{
	struct dsu_table clocks = { 0 };

	dsu_vector_for_each(base, &timeline->bases) {
		/* Since 3.1.2, barectf says by default that a counter from 0 began at the epoch. */
		bool is_counter = !(*base)->from_epoch ||
				  (!(*base)->own_offset && !(*base)->has_identity);

		if (is_counter && !*(*base)->ftrace_clock)
			find_reference(timeline, *base);
		timeline->out_of_memory |= !join_clock(&clocks, *base);
	}
	if (!timeline->out_of_memory)
		choose_offsets(timeline, &clocks);
	dsu_table_free(&clocks, true);
}

int64_t dsu_timeline_bound(const struct dsu_timeline *timeline)
{
	int64_t bound = timeline->unsynchronised_inputs.count ? DSU_UNBOUNDED : 0;

	dsu_vector_for_each(unit, &timeline->units)
		bound = MAX(bound, (*unit)->clock->fit->bound_ns);
	dsu_vector_for_each(base, &timeline->bases)
		bound = MAX(bound, (*base)->fit ? (*base)->fit->bound_ns : (*base)->bound_ns);
	return bound;
}

bool dsu_timeline_has_one_counter(const struct dsu_timeline *timeline)
{
	return timeline->bases.count == 1 && timeline->units.count == 1 &&
	       timeline->units.items[0]->clock->fit->segments.count <= 1;
}

int64_t dsu_timeline_last_card_ts(const struct dsu_timeline *timeline)
{
	int64_t last = INT64_MIN;

	dsu_vector_for_each(base, &timeline->bases) {
		if ((*base)->has_last)
			last = MAX(last, dsu_time_base_map(*base, (*base)->last_ns));
	}
	return last;
}

// SPDX-License-Identifier: MIT
#include "input/boots.h"

#include "base/file.h"

/* trace-cmd's --date and a recorder of the same boot find the same offset to the epoch within this. */
#define SAME_OFFSET_NS NSEC_PER_SEC

static const uint8_t no_boot[sizeof((struct dsu_time_base){ 0 }.identity)];

static bool names_a_boot(const struct dsu_time_base *base)
{
	return base->from_epoch && base->has_identity &&
	       memcmp(base->identity, no_boot, sizeof(no_boot)) != 0;
}

static bool fits(const struct dsu_time_base *base, const struct dsu_time_base *other)
{
	return !base->from_epoch ||
	       llabs(dsu_sum_ns(base->own_offset, -other->own_offset)) <= SAME_OFFSET_NS;
}

/* Gives an input of the only boot that @base can be of, or else the first of its own kind; or NULL. */
static struct dsu_time_base *find_boot(const struct dsu_timeline *timeline,
				       const struct dsu_time_base *base)
{
	struct dsu_time_base *found = NULL, *first_unknown = NULL;

	dsu_vector_for_each(each, &timeline->bases) {
		struct dsu_time_base *other = *each;

		if (other == base || !fits(base, other))
			continue;
		if (!names_a_boot(other)) {
			if (!first_unknown && other->has_identity && dsu_lacks_boot(other))
				first_unknown = other;
		} else if (!found) {
			found = other;
		} else if (memcmp(found->identity, other->identity, sizeof(no_boot)) != 0) {
			return NULL;
		}
	}
	return found ?: first_unknown;
}

static void assume(struct dsu_timeline *timeline, char *text)
{
	timeline->out_of_memory |= !dsu_timeline_own(timeline, text) ||
				   !dsu_vector_push(&timeline->assumptions, text);
}

void dsu_assume_boots(struct dsu_timeline *timeline)
{
	bool has_unknown_boot = false;

	dsu_vector_for_each(each, &timeline->bases) {
		struct dsu_time_base *base = *each;
		const struct dsu_time_base *other;

		if (!dsu_lacks_boot(base))
			continue;
		if (names_a_boot(base)) {
			assume(timeline,
			       dsu_format(
				       "%s: was merged from a trace.dat, whose boot was assumed to "
				       "be that of the other inputs",
				       base->path));
			continue;
		}
		other = find_boot(timeline, base);
		/* An id of all zeroes stands for a boot that only such traces share. */
		base->has_identity = other || !has_unknown_boot;
		has_unknown_boot |= !other;
		if (!other)
			continue;
		base->from_epoch = other->from_epoch;
		memcpy(base->identity, other->identity, sizeof(no_boot));
		assume(timeline,
		       dsu_format("%s: a trace.dat does not say which boot it is of; it is assumed "
				  "to be of the same as %s",
				  base->path, other->path));
	}
}

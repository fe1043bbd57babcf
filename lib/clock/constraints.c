// SPDX-License-Identifier: MIT
/* Keeping the constraints that say most, in bounded memory. */
#include "clock/hosts.h"

#define SHIFT_MAX 62

static int by_way_and_time(const void *left, const void *right)
{
	const struct dsu_clock_constraint *a = left, *b = right;

	return DSU_COMPARE(a->sent.host, b->sent.host)		       ?:
		       DSU_COMPARE(a->received.host, b->received.host) ?:
		       DSU_COMPARE(a->sent.ns, b->sent.ns);
}

static int64_t apparent_time(const struct dsu_clock_constraint *constraint)
{
	return constraint->received.ns - constraint->sent.ns;
}

/* False unless both are of one way and stretch; else @kept becomes the quicker. */
static bool absorb(struct dsu_clock_constraint *kept, const struct dsu_clock_constraint *other,
		   unsigned int shift)
{
	if (other->sent.host != kept->sent.host || other->received.host != kept->received.host ||
	    (other->sent.ns ^ kept->sent.ns) >> shift)
		return false;
	if (apparent_time(other) < apparent_time(kept))
		*kept = *other;
	return true;
}

static void keep_tightest(struct dsu_clock_constraints *constraints)
{
	struct dsu_clock_constraint *last = constraints->kept.items;

	dsu_vector_for_each(next, &constraints->kept) {
		if (!absorb(last, next, constraints->shift))
			*++last = *next;
	}
	constraints->kept.count = last + 1 - constraints->kept.items;
}

static void thin_out(struct dsu_clock_constraints *constraints)
{
	dsu_table_free(&constraints->latest, false);
	dsu_vector_sort(&constraints->kept, by_way_and_time);
	keep_tightest(constraints);
	while (constraints->kept.count > DSU_CLOCK_CONSTRAINTS_KEPT / 2 &&
	       constraints->shift < SHIFT_MAX) {
		constraints->shift++;
		keep_tightest(constraints);
	}
	/* There may be more ways than that. */
	constraints->limit = 2 * constraints->kept.count;
}

static bool is_plausible(struct dsu_host_time time)
{
	return time.ns >= 0 && time.ns < (int64_t)DSU_TIME_MAX;
}

bool dsu_clock_constraints_add(struct dsu_clock_constraints *constraints,
			       struct dsu_clock_constraint constraint)
{
	struct dsu_key way = { constraint.sent.host, constraint.received.host };
	size_t place;

	if (way.high == way.low || !is_plausible(constraint.sent) ||
	    !is_plausible(constraint.received))
		return true;
	place = (uintptr_t)dsu_table_get(&constraints->latest, way);
	if (place && absorb(&constraints->kept.items[place - 1], &constraint, constraints->shift))
		return true;
	if (constraints->kept.count >= MAX(constraints->limit, DSU_CLOCK_CONSTRAINTS_KEPT))
		thin_out(constraints);
	return dsu_vector_push(&constraints->kept, constraint) &&
	       dsu_table_put(&constraints->latest, way, (void *)constraints->kept.count);
}

void dsu_clock_constraints_free(struct dsu_clock_constraints *constraints)
{
	dsu_table_free(&constraints->latest, false);
	free(constraints->kept.items);
}

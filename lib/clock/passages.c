// SPDX-License-Identifier: MIT
/* Keeping the passages that say most, in bounded memory. */
#include "clock/hosts.h"

#define SHIFT_MAX 62

static int by_way_and_time(const void *left, const void *right)
{
	const struct dsu_passage *a = left, *b = right;

	return DSU_COMPARE(a->sent.host, b->sent.host)		       ?:
		       DSU_COMPARE(a->received.host, b->received.host) ?:
		       DSU_COMPARE(a->sent.ns, b->sent.ns);
}

static int64_t apparent_time(const struct dsu_passage *passage)
{
	return passage->received.ns - passage->sent.ns;
}

/* False unless both are of one way and stretch; else @kept becomes the quicker. */
static bool absorb(struct dsu_passage *kept, const struct dsu_passage *other, unsigned int shift)
{
	if (other->sent.host != kept->sent.host || other->received.host != kept->received.host ||
	    (other->sent.ns ^ kept->sent.ns) >> shift)
		return false;
	if (apparent_time(other) < apparent_time(kept))
		*kept = *other;
	return true;
}

static void keep_quickest(struct dsu_passages *passages)
{
	struct dsu_passage *last = passages->kept.items;

	dsu_vector_for_each(next, &passages->kept) {
		if (!absorb(last, next, passages->shift))
			*++last = *next;
	}
	passages->kept.count = last + 1 - passages->kept.items;
}

static void thin_out(struct dsu_passages *passages)
{
	dsu_table_free(&passages->latest, false);
	dsu_vector_sort(&passages->kept, by_way_and_time);
	keep_quickest(passages);
	while (passages->kept.count > DSU_PASSAGES_KEPT / 2 && passages->shift < SHIFT_MAX) {
		passages->shift++;
		keep_quickest(passages);
	}
	/* There may be more ways than that. */
	passages->limit = 2 * passages->kept.count;
}

static bool is_plausible(struct dsu_host_time time)
{
	return time.ns >= 0 && time.ns < (int64_t)DSU_TIME_MAX;
}

bool dsu_passages_add(struct dsu_passages *passages, struct dsu_passage passage)
{
	struct dsu_key way = { passage.sent.host, passage.received.host };
	size_t place;

	if (way.high == way.low || !is_plausible(passage.sent) || !is_plausible(passage.received))
		return true;
	place = (uintptr_t)dsu_table_get(&passages->latest, way);
	if (place && absorb(&passages->kept.items[place - 1], &passage, passages->shift))
		return true;
	if (passages->kept.count >= MAX(passages->limit, DSU_PASSAGES_KEPT))
		thin_out(passages);
	return dsu_vector_push(&passages->kept, passage) &&
	       dsu_table_put(&passages->latest, way, (void *)passages->kept.count);
}

void dsu_passages_free(struct dsu_passages *passages)
{
	dsu_table_free(&passages->latest, false);
	free(passages->kept.items);
}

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

static void keep_quickest(struct dsu_passages *passages)
{
	struct dsu_passage *last = passages->kept.items;

	dsu_vector_for_each(next, &passages->kept) {
		if (next->sent.host != last->sent.host ||
		    next->received.host != last->received.host ||
		    (next->sent.ns ^ last->sent.ns) >> passages->shift)
			*++last = *next;
		else if (apparent_time(next) < apparent_time(last))
			*last = *next;
	}
	passages->kept.count = last + 1 - passages->kept.items;
}

static void thin_out(struct dsu_passages *passages)
{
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
	if (passage.sent.host == passage.received.host || !is_plausible(passage.sent) ||
	    !is_plausible(passage.received))
		return true;
	if (passages->kept.count >= MAX(passages->limit, DSU_PASSAGES_KEPT))
		thin_out(passages);
	return dsu_vector_push(&passages->kept, passage);
}

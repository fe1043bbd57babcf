// SPDX-License-Identifier: MIT
#include "timeline/tournament.h"

bool dsu_tournament_add(struct dsu_tournament *tournament, struct dsu_feed *feed)
{
	feed->event.ts = INT64_MIN;
	if (dsu_vector_push(&tournament->feeds, feed))
		return true;
	feed->close(feed);
	return false;
}

/* The winner under @node. Feed i is the leaf count + i. */
static struct dsu_entrant play(struct dsu_tournament *tournament, size_t node)
{
	size_t count = tournament->feeds.count;
	struct dsu_entrant left, right;

	if (node >= count)
		return (struct dsu_entrant){ tournament->feeds.items[node - count]->event.ts,
					     node - count };
	left = play(tournament, 2 * node);
	right = play(tournament, 2 * node + 1);
	tournament->rounds[node] = right.ts < left.ts ? left : right;
	return right.ts < left.ts ? right : left;
}

void dsu_tournament_seek(struct dsu_tournament *tournament, int64_t ts)
{
	dsu_vector_for_each(feed, &tournament->feeds) {
		while ((*feed)->event.ts < ts)
			(*feed)->advance(*feed, ts);
	}
	tournament->rounds[0] = tournament->feeds.count ?
					play(tournament, 1) :
					(struct dsu_entrant){ DSU_END_OF_TIME, 0 };
}

bool dsu_tournament_start(struct dsu_tournament *tournament)
{
	tournament->rounds = calloc(tournament->feeds.count + 1, sizeof(*tournament->rounds));
	if (!tournament->rounds)
		return false;
	dsu_vector_for_each(feed, &tournament->feeds)
		(*feed)->advance(*feed, INT64_MIN);
	dsu_tournament_seek(tournament, INT64_MIN);
	return true;
}

void dsu_tournament_close(struct dsu_tournament *tournament)
{
	dsu_vector_for_each(feed, &tournament->feeds)
		(*feed)->close(*feed);
	free(tournament->feeds.items);
	free(tournament->rounds);
}

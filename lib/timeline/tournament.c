// SPDX-License-Identifier: MIT
#include "timeline/tournament.h"

bool dsu_tournament_add(struct dsu_tournament *tournament, struct dsu_feed *feed)
{
	feed->event.ts = INT64_MIN;
	feed->head = &feed->event;
	feed->end = feed->head + 1;
	if (dsu_vector_push(&tournament->feeds, feed))
		return true;
	feed->close(feed);
	return false;
}

/* The winner under @node. Feed i is the node leaves + i. */
static struct dsu_entrant play(struct dsu_tournament *tournament, size_t node)
{
	size_t feed = node - tournament->leaves;
	struct dsu_entrant left, right;

	if (node >= tournament->leaves)
		return (struct dsu_entrant){ feed < tournament->feeds.count ?
						     tournament->feeds.items[feed]->head->ts :
						     DSU_END_OF_TIME,
					     feed };
	left = play(tournament, 2 * node);
	right = play(tournament, 2 * node + 1);
	tournament->rounds[node] = right.ts < left.ts ? left : right;
	return right.ts < left.ts ? right : left;
}

void dsu_tournament_seek(struct dsu_tournament *tournament, int64_t ts)
{
	dsu_vector_for_each(feed, &tournament->feeds) {
		while ((*feed)->head->ts < ts)
			dsu_feed_step(*feed, ts);
	}
	tournament->rounds[0] = play(tournament, 1);
}

static bool is_gap_until(const struct dsu_event *event, int64_t ts)
{
	return (event->class->note == DSU_NOTE_LOST || event->class->note == DSU_NOTE_SKIPPED) &&
	       dsu_sum_ns(event->ts, dsu_note_duration(event)) >= ts;
}

void dsu_tournament_approach(struct dsu_tournament *tournament, int64_t ts)
{
	dsu_vector_for_each(feed, &tournament->feeds) {
		while ((*feed)->head->ts < ts && !is_gap_until((*feed)->head, ts))
			dsu_feed_step(*feed, ts);
	}
	tournament->rounds[0] = play(tournament, 1);
}

bool dsu_tournament_start(struct dsu_tournament *tournament)
{
	for (tournament->leaves = 1; tournament->leaves < tournament->feeds.count;)
		tournament->leaves *= 2;
	tournament->rounds = calloc(tournament->leaves, sizeof(*tournament->rounds));
	if (!tournament->rounds)
		return false;
	dsu_vector_for_each(feed, &tournament->feeds)
		dsu_feed_step(*feed, INT64_MIN);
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

/* SPDX-License-Identifier: MIT */
/*
 * Merging feeds by time. Of equal times, all of an earlier feed come before any of a later one, so
 * the order is the same from wherever a reading begins.
 */
#ifndef DSU_TIMELINE_TOURNAMENT_H
#define DSU_TIMELINE_TOURNAMENT_H

#include "timeline/event.h"

/* The time of a feed that has ended. */
#define DSU_END_OF_TIME INT64_MAX

/* One stream of events in time order. */
struct dsu_feed {
	/* The events at hand. */
	const struct dsu_event *head, *end;
	struct dsu_event event;
	/*
	 * Put the next in event, or point head and end at several. Blocks that end before @not_before
	 * may be passed over. A feed of the batches may give an event without a class, which only
	 * says that it has nothing before that time, and so need hold nothing until then.
	 */
	void (*advance)(struct dsu_feed *feed, int64_t not_before);
	void (*close)(struct dsu_feed *feed);
};

struct dsu_tournament {
	DSU_VECTOR(struct dsu_feed *) feeds;
	/* A power of two, so that every way to the root takes as many steps. */
	size_t leaves;
	/* The losers of each round by their feeds' indices, and at 0 the winner. */
	struct dsu_entrant {
		int64_t ts;
		size_t feed;
	} * rounds;
};

/* Closes @feed if memory is short. */
bool dsu_tournament_add(struct dsu_tournament *tournament, struct dsu_feed *feed);
/* Once all feeds are there. False if memory is short. */
bool dsu_tournament_start(struct dsu_tournament *tournament);
void dsu_tournament_seek(struct dsu_tournament *tournament, int64_t ts);
/* This does the same, but a feed stops at an earlier note of a gap that lasts until @ts. */
void dsu_tournament_approach(struct dsu_tournament *tournament, int64_t ts);
void dsu_tournament_close(struct dsu_tournament *tournament);

/* DSU_END_OF_TIME if there is no winner. */
static inline int64_t dsu_tournament_time(const struct dsu_tournament *tournament)
{
	return tournament->rounds->ts;
}

static inline const struct dsu_event *dsu_tournament_winner(const struct dsu_tournament *tournament)
{
	return tournament->feeds.items[tournament->rounds->feed]->head;
}

static inline void dsu_feed_step(struct dsu_feed *feed, int64_t not_before)
{
	if (likely(++feed->head != feed->end))
		return;
	feed->head = &feed->event;
	feed->end = feed->head + 1;
	feed->advance(feed, not_before);
}

/* With masks, because which of many busy streams comes next cannot be predicted. */
static inline void dsu_tournament_replace_winner(struct dsu_tournament *tournament)
{
	struct dsu_entrant *rounds = tournament->rounds;
	size_t index = rounds[0].feed;
	struct dsu_feed *feed = tournament->feeds.items[index];
	int64_t ts;

	dsu_feed_step(feed, INT64_MIN);
	ts = feed->head->ts;
	for (size_t child = tournament->leaves + index; child > 1; child /= 2) {
		size_t node = child / 2;
		/* A right child is odd. Its rival comes from earlier feeds, and so wins a tie. */
		int64_t beaten = -(int64_t)(rounds[node].ts - (int64_t)(child & 1) < ts);
		int64_t ts_change = (rounds[node].ts ^ ts) & beaten;
		size_t index_change = (rounds[node].feed ^ index) & beaten;

		rounds[node].ts ^= ts_change;
		rounds[node].feed ^= index_change;
		ts ^= ts_change;
		index ^= index_change;
	}
	rounds[0] = (struct dsu_entrant){ ts, index };
}

#endif

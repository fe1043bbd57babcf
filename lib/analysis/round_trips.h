/* SPDX-License-Identifier: MIT */
/* Which of the card's messages answers which of the host's. The messages themselves do not say. */
#ifndef DSU_ANALYSIS_ROUND_TRIPS_H
#define DSU_ANALYSIS_ROUND_TRIPS_H

#include "model/model.h"

/* It holds in any reading of the same inputs. */
struct dsu_moment {
	int64_t ts;
	/* This finds the thread, at that time. */
	struct dsu_key thread;
};

struct dsu_round_trip {
	/* This is the flow of the host's message, which is the origin of all that it sets going. */
	uint64_t origin;
	/* An end whose ts is 0 is not known yet. */
	struct dsu_moment begin, end;
	/* It has pushed the message. It is valid only if a sink keeps threads. */
	const struct dsu_thread *asker;
	const struct dsu_source *card;
	bool marked;
};

/* This says how well the answers have fitted the messages. */
struct dsu_matching {
	/* An answer is to the oldest message that has none, and not to the one that was popped last. */
	bool is_in_order;
	/* These were popped and got no answer, while a later one from their queue did. */
	uint64_t skipped;
	/* These answers found their message answered already. */
	uint64_t surplus;
};

struct dsu_round_trips;
typedef void dsu_round_trip_fn(struct dsu_round_trips *trips, const struct dsu_round_trip *trip);

struct dsu_round_trips {
	struct dsu_sink sink;
	struct dsu_matching matching;
	/* Sinks that subscribe later find the origin of the flow at hand here, or 0. */
	uint64_t origin;

	/* The rest is private. */
	dsu_round_trip_fn *on_complete;
	/* By the id of its flow. */
	struct dsu_table messages;
	size_t sweep_at;
	/* This leads from a firmware thread, and from its cluster, to the origin that it serves. */
	struct dsu_table serving;
	/* This has the counts of each queue. */
	struct dsu_table queues;
	/* With answers in order, these have been popped and await theirs. The oldest is first. */
	DSU_VECTOR(struct dsu_held_message) held;
};

void dsu_round_trips_init(struct dsu_round_trips *trips, struct dsu_model *model, bool is_in_order,
			  dsu_round_trip_fn *on_complete);
void dsu_round_trips_free(struct dsu_round_trips *trips);

/* Firmware that pops ahead leaves about as many messages skipped as answers surplus. */
static inline bool dsu_pops_ahead(const struct dsu_matching *matching)
{
	return 2 * MIN(matching->skipped, matching->surplus) >=
		       MAX(matching->skipped, matching->surplus) &&
	       matching->surplus;
}

#endif

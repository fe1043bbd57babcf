/* SPDX-License-Identifier: MIT */
/*
 * A flight recorder drops the events that named the threads. So it follows the names through all
 * blocks, and repeats those of a cluster before the first block that it keeps after a gap.
 */
#ifndef DSU_RECORD_FLIGHT_NAMES_H
#define DSU_RECORD_FLIGHT_NAMES_H

#include "base/table.h"
#include "capture/format.h"

struct dsu_sink;

struct dsu_flight_names {
	const struct dsu_card_info *card;
	/* These are the card's struct dsu_catalog, by generation. */
	const struct dsu_table *catalogs;
	struct dsu_cluster_names {
		struct dsu_table by_thread;
		/* With so many entries, those of threads that have long ended are dropped. */
		size_t sweep_at;
		bool has_gap;
		/* These are the ids of the hooks in the image of this generation. */
		uint32_t generation, name_id, start_id, end_id;
	} clusters[DSU_MAX_CLUSTERS];
};

/* Call this with each block, before it becomes the last of its stream. */
void dsu_flight_names_follow(struct dsu_sink *sink, const struct dsu_block *block,
			     const void *records, bool is_left_out);
/* Call this before a block is written. It writes the names that the block's cluster is owed. */
void dsu_flight_names_repeat(struct dsu_sink *sink, const struct dsu_block *block);
void dsu_flight_names_free(struct dsu_flight_names *names);

#endif

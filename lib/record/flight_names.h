/* SPDX-License-Identifier: MIT */
/*
 * A flight recorder drops the events that told of threads, objects and interrupts. So it follows them through
 * all blocks, and repeats what holds in a cluster before the first block that it keeps after a gap.
 */
#ifndef DSU_RECORD_FLIGHT_NAMES_H
#define DSU_RECORD_FLIGHT_NAMES_H

#include "capture/format.h"
#include "catalog/statements.h"

struct dsu_sink;

struct dsu_flight_names {
	const struct dsu_card_info *card;
	/* These are the card's struct dsu_catalog, by generation. */
	const struct dsu_table *catalogs;
	struct dsu_cluster_names {
		struct dsu_table by_subject;
		/* With so many entries, those of threads and objects that have long ended are dropped. */
		size_t sweep_at;
		bool has_gap, was_full[DSU_KEPT_TABLES];
		/* These are the hooks in the image of this generation. */
		uint32_t generation;
		struct dsu_hooks hooks;
	} clusters[DSU_MAX_CLUSTERS];
};

/* Call this with each block, before it becomes the last of its stream. */
void dsu_flight_names_follow(struct dsu_sink *sink, const struct dsu_block *block,
			     const void *records, bool is_left_out);
/* Call this before a block is written. It writes the names that the block's cluster is owed. */
void dsu_flight_names_repeat(struct dsu_sink *sink, const struct dsu_block *block);
void dsu_flight_names_free(struct dsu_flight_names *names);

#endif

/* SPDX-License-Identifier: MIT */
/* A card's clusters, as users name them. */
#ifndef DSU_BASE_TOPOLOGY_H
#define DSU_BASE_TOPOLOGY_H

#include "base/error.h"
#include "base/units.h"
#include "uapi/dsu_card.h"

/* The slowest and fastest trace clocks that the clock fit has the range for. */
#define DSU_HZ_MIN 16000ULL
#define DSU_HZ_MAX 100000000000ULL

static inline unsigned int dsu_cluster_count(const struct dsu_card_info *card)
{
	return card->clusters + card->io_clusters;
}

static inline unsigned int dsu_core_count(const struct dsu_card_info *card, unsigned int cluster)
{
	return cluster < card->clusters ? card->cores : card->io_cores;
}

/* On a board, each core of a cluster has a stream, and after them comes one of the cluster's own. */
#define DSU_BOARD_STREAMS_MAX 4096

static inline unsigned int dsu_streams_per_cluster(const struct dsu_card_info *card)
{
	return card->capabilities & DSU_CAP_CORE_STREAMS ? card->cores + 1 : 1;
}

/* Each cluster of a board has a clock of its own. */
static inline unsigned int dsu_clock_count(const struct dsu_card_info *card)
{
	return card->capabilities & DSU_CAP_CORE_STREAMS ? MIN(card->clusters, DSU_MAX_CLUSTERS) :
							   1;
}

static inline unsigned int dsu_stream_clock(const struct dsu_card_info *card, uint16_t stream)
{
	unsigned int cluster = stream / dsu_streams_per_cluster(card);

	return cluster < dsu_clock_count(card) ? cluster : 0;
}

/* Besides the card's own. */
static inline unsigned int dsu_stream_count(const struct dsu_card_info *card)
{
	return MIN(dsu_cluster_count(card) * dsu_streams_per_cluster(card), DSU_BOARD_STREAMS_MAX);
}

/* Whether the topology and the rates are within the limits that all else relies on. */
bool dsu_card_info_valid(const struct dsu_card_info *card);

/* "3", "0-15", "0,2,io0", "io0-io3" or "all", to a bit for each cluster. */
struct dsu_error *dsu_parse_clusters(const struct dsu_card_info *card, const char *text,
				     uint64_t *mask);

/*
 * Cut IMAGE[@CLUSTERS] down to its path, in place, and give the clusters. They are added to
 * *@claimed, which must not have any of them yet.
 */
struct dsu_error *dsu_claim_clusters(const struct dsu_card_info *card, char *argument,
				     uint64_t *claimed, uint64_t *mask);

/* "node3" or "io0". */
struct dsu_label dsu_cluster_label(const struct dsu_card_info *card, unsigned int cluster);

/* The inverse of dsu_parse_clusters(). */
struct dsu_clusters_label {
	char text[DSU_MAX_CLUSTERS * 5 + 1];
};

struct dsu_clusters_label dsu_clusters_label(const struct dsu_card_info *card, uint64_t mask);

#endif

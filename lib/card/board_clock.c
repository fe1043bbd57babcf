// SPDX-License-Identifier: MIT
/* From the clocks of a board's clusters to the one trace clock and the epochs of a card. */
#include "card/board_private.h"

#include <errno.h>

/* The clusters' epochs are interleaved, so that each has its own, and they rise as the firmware's do. */
uint16_t dsu_cluster_epoch(struct dsu_board_cluster *cluster, uint32_t firmware_epoch)
{
	uint32_t epoch = cluster->epoch_base + firmware_epoch;
	uint32_t clusters = cluster->board->link.card.clusters;

	if ((int32_t)(epoch - cluster->last_epoch) > 0)
		cluster->last_epoch = epoch;
	return epoch % ((UINT16_MAX + 1) / clusters) * clusters + dsu_cluster_number(cluster);
}

uint64_t dsu_cluster_card_time(const struct dsu_board_cluster *cluster, uint64_t ticks)
{
	uint64_t hz = cluster->info.hz, card_hz = cluster->board->link.card.hz;

	return hz == card_hz ? ticks : ticks / hz * card_hz + ticks % hz * card_hz / hz;
}

int dsu_board_sample_clock(struct dsu_board *board, struct dsu_clock_sample *sample)
{
	struct dsu_board_cluster *cluster = &board->clusters[sample->epoch % DSU_MAX_CLUSTERS];
	uint64_t ticks, ns;
	uint32_t skew = 0;
	int errnum;

	if (!cluster->is_present || board->post_mortem)
		return EAGAIN;
	errnum = board->ops->sample(cluster, sample, &skew);
	if (errnum)
		return errnum;
	/* The sample then holds for every core. The fit allows for a tick only of the card's clock. */
	ticks = (uint64_t)skew + (cluster->info.hz != board->link.card.hz);
	ns = howmany(ticks * NSEC_PER_SEC, dsu_board_card(1, 1, cluster->info.hz).hz_min);
	sample->before_ns -= MIN(ns, sample->before_ns);
	sample->after_ns += ns;
	sample->epoch = dsu_cluster_epoch(cluster, sample->epoch);
	cluster->latest = *sample;
	sample->time = dsu_cluster_card_time(cluster, sample->time);
	return 0;
}

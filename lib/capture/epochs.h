/* SPDX-License-Identifier: MIT */
/*
 * A capture has only 16 bits of a clock epoch, which a board's clusters share out among them, so
 * the numbers come round again. A reader adds the lap in the upper 16 bits to tell them apart.
 */
#ifndef DSU_CAPTURE_EPOCHS_H
#define DSU_CAPTURE_EPOCHS_H

#include "base/vector.h"
#include "capture/format.h"

#define DSU_EPOCH_LAP (UINT16_MAX + 1U)

/* An epoch's first sighting has the trace clock's count. The sequence number never wraps. */
struct dsu_epoch_sighting {
	int64_t sequence;
	uint64_t cycles;
};

/* This follows the epochs of one capture, in the order of the file. All zeroes is a new one. */
struct dsu_epoch_counter {
	unsigned int clocks;
	/* For each clock, these are the epochs since its count last went back. The last is the newest. */
	DSU_VECTOR(struct dsu_epoch_sighting) sightings[DSU_MAX_CLUSTERS];
	bool out_of_memory;
};

/* Gives the epoch, with its lap, of a chunk of this @kind that names @epoch and the count @cycles. */
uint32_t dsu_epoch_with_lap(struct dsu_epoch_counter *counter, const struct dsu_card_info *card,
			    enum dsu_chunk_kind kind, uint16_t epoch, uint64_t cycles);
void dsu_epoch_counter_free(struct dsu_epoch_counter *counter);

/* A lap may be negative, since the first epoch in a file need not be the oldest. */
static inline int dsu_compare_epochs(uint32_t a, uint32_t b)
{
	return DSU_COMPARE((int32_t)a, (int32_t)b);
}

#endif

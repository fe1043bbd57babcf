// SPDX-License-Identifier: MIT
#include "capture/epochs.h"

#include "base/topology.h"

/* Gives the first sequence number from @least on that leaves @number when divided by @period. */
static int64_t first_from(int64_t least, int64_t number, int64_t period)
{
	return least + ((number - least) % period + period) % period;
}

/*
 * A flight recorder may write a block many laps after its time. A clock that only sleeps counts on
 * from epoch to epoch, so the block's @cycles say between which two sightings it belongs.
 */
static bool place_by_count(const struct dsu_epoch_sighting *sightings, size_t count,
			   uint64_t cycles, int64_t period, int64_t *sequence)
{
	size_t low = 0, high = count;
	int64_t found;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (sightings[middle].cycles <= cycles)
			low = middle + 1;
		else
			high = middle;
	}
	found = first_from(sightings[MAX(low, 1) - 1].sequence, *sequence, period);
	if (found > sightings[MIN(low, count - 1)].sequence)
		return false;
	*sequence = found;
	return true;
}

uint32_t dsu_epoch_with_lap(struct dsu_epoch_counter *counter, const struct dsu_card_info *card,
			    enum dsu_chunk_kind kind, uint16_t epoch, uint64_t cycles)
{
	unsigned int clocks = MAX(dsu_clock_count(card), 1);
	int64_t period = DSU_EPOCH_LAP / clocks, number = epoch / clocks, sequence = number;
	typeof(&counter->sightings[0]) seen = &counter->sightings[epoch % clocks];

	/* The first copy of the header may be damaged, and then it is known only later. */
	if (counter->clocks != clocks)
		dsu_epoch_counter_free(counter);
	counter->clocks = clocks;
	if (seen->count) {
		struct dsu_epoch_sighting newest = seen->items[seen->count - 1];
		/* A sample is of the present, while the others have been on their way. */
		int64_t lag_max = kind == DSU_CHUNK_SAMPLE ? period / 4 : period / 2;

		if (kind != DSU_CHUNK_BLOCK ||
		    !place_by_count(seen->items, seen->count, cycles, period, &sequence))
			sequence = first_from(newest.sequence - lag_max, number, period);
		if (sequence <= newest.sequence)
			goto known;
		if (cycles <= newest.cycles)
			seen->count = 0;
	}
	counter->out_of_memory |=
		!dsu_vector_push(seen, (struct dsu_epoch_sighting){ sequence, cycles });
known:
	return (uint32_t)((sequence - number) / period) * DSU_EPOCH_LAP + epoch;
}

void dsu_epoch_counter_free(struct dsu_epoch_counter *counter)
{
	for (unsigned int i = 0; i < counter->clocks; i++) {
		free(counter->sightings[i].items);
		memset(&counter->sightings[i], 0, sizeof(counter->sightings[i]));
	}
}

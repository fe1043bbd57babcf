// SPDX-License-Identifier: MIT
#include "clock/evidence.h"

/* Gives a new array that points to the items of @vector, by their epochs and then as they lie. */
#define sorted_by_epoch(vector)                                                \
	sort_items((vector)->items, (vector)->count, sizeof(*(vector)->items), \
		   offsetof(typeof(*(vector)->items), epoch))

/* This moves *@at through the sorted @items past those of @wanted, and gives how many those were. */
#define take_epoch(items, at, wanted)                                                            \
	({                                                                                       \
		size_t taken = 0;                                                                \
                                                                                                 \
		for (; (items)[*(at)] && dsu_compare_epochs((items)[*(at)]->epoch, wanted) <= 0; \
		     ++*(at))                                                                    \
			taken += (items)[*(at)]->epoch == (wanted);                              \
		taken;                                                                           \
	})

static int by_epoch(const void *left, const void *right, void *offset)
{
	const char *a = *(const char *const *)left, *b = *(const char *const *)right;

	return dsu_compare_epochs(dsu_load32(a + (size_t)offset), dsu_load32(b + (size_t)offset)) ?:
		       DSU_COMPARE(a, b);
}

static void *sort_items(const void *items, size_t count, size_t size, size_t epoch_offset)
{
	const void **order = calloc(count + 1, sizeof(*order));

	if (!order)
		return NULL;
	for (size_t i = 0; i < count; i++)
		order[i] = (const char *)items + i * size;
	qsort_r(order, count, sizeof(*order), by_epoch, (void *)epoch_offset);
	return order;
}

bool dsu_clock_evidence_init(struct dsu_clock_evidence *evidence, const struct dsu_capture *capture)
{
	__autofree const struct dsu_epoch_range **ranges = sorted_by_epoch(&capture->epochs);
	size_t range = 0, sample = 0, arrival = 0, rate = 0;

	*evidence = (struct dsu_clock_evidence){ .samples = sorted_by_epoch(&capture->samples),
						 .arrivals = sorted_by_epoch(&capture->arrivals),
						 .rates = sorted_by_epoch(&capture->rates) };
	if (!ranges || !evidence->samples || !evidence->arrivals || !evidence->rates)
		return false;
	/* Each array ends with NULL. */
	while (ranges[range] || evidence->samples[sample]) {
		const struct dsu_capture_sample *next = evidence->samples[sample];
		struct dsu_epoch_evidence of = { 0 };
		uint32_t epoch;

		of.has_records = !next || (ranges[range] && dsu_compare_epochs(ranges[range]->epoch,
									       next->epoch) <= 0);
		if (of.has_records)
			of.range = *ranges[range++];
		else
			of.range =
				(struct dsu_epoch_range){ next->epoch, next->time, next->time, 0 };
		epoch = of.range.epoch;
		of.sample_count = take_epoch(evidence->samples, &sample, epoch);
		of.samples = evidence->samples + sample - of.sample_count;
		of.arrival_count = take_epoch(evidence->arrivals, &arrival, epoch);
		of.arrivals = evidence->arrivals + arrival - of.arrival_count;
		of.rate_count = take_epoch(evidence->rates, &rate, epoch);
		of.rates = evidence->rates + rate - of.rate_count;
		if (!dsu_vector_push(&evidence->epochs, of))
			return false;
	}
	return true;
}

void dsu_clock_evidence_free(struct dsu_clock_evidence *evidence)
{
	free(evidence->epochs.items);
	free(evidence->samples);
	free(evidence->arrivals);
	free(evidence->rates);
}

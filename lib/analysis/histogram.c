// SPDX-License-Identifier: MIT
#include "analysis/histogram.h"

/* The range grows by whole doublings. */
#define GROWTH (1U << DSU_HISTOGRAM_BITS)

static bool cover(struct dsu_histogram *histogram, uint32_t bucket)
{
	uint32_t first = bucket / GROWTH * GROWTH, end = first + GROWTH;
	uint64_t *buckets;

	if (likely(bucket - histogram->first < histogram->length))
		return true;
	if (histogram->length) {
		first = MIN(first, histogram->first);
		end = MAX(end, histogram->first + histogram->length);
	}
	buckets = calloc(end - first, sizeof(*buckets));
	if (!buckets)
		return false;
	if (histogram->length)
		memcpy(buckets + (histogram->first - first), histogram->buckets,
		       histogram->length * sizeof(*buckets));
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first = first;
	histogram->length = end - first;
	return true;
}

static void sum_up(struct dsu_histogram *histogram, const struct dsu_histogram *more)
{
	histogram->min = histogram->count ? MIN(histogram->min, more->min) : more->min;
	histogram->max = histogram->count ? MAX(histogram->max, more->max) : more->max;
	histogram->count += more->count;
	dsu_add_ns(&histogram->total, more->total);
}

bool dsu_histogram_add(struct dsu_histogram *histogram, int64_t ns)
{
	uint32_t bucket = dsu_histogram_bucket(ns);

	if (!cover(histogram, bucket))
		return false;
	histogram->buckets[bucket - histogram->first]++;
	sum_up(histogram, &(struct dsu_histogram){ .count = 1, .total = ns, .min = ns, .max = ns });
	return true;
}

bool dsu_histogram_merge(struct dsu_histogram *into, const struct dsu_histogram *from)
{
	if (!from->count)
		return true;
	if (!cover(into, from->first) || !cover(into, from->first + from->length - 1))
		return false;
	for (uint32_t i = 0; i < from->length; i++)
		into->buckets[from->first - into->first + i] += from->buckets[i];
	sum_up(into, from);
	return true;
}

uint32_t dsu_histogram_rank(const struct dsu_histogram *histogram, unsigned int percent)
{
	uint64_t rank = howmany(histogram->count * percent, 100);
	uint32_t index = 0;

	for (uint64_t seen = histogram->buckets[0]; seen < rank;)
		seen += histogram->buckets[++index];
	return histogram->first + index;
}

int64_t dsu_histogram_quantile(const struct dsu_histogram *histogram, unsigned int percent)
{
	uint32_t bucket = dsu_histogram_rank(histogram, percent);
	uint32_t shift = MAX(bucket >> DSU_HISTOGRAM_BITS, 1) - 1;
	int64_t middle = (int64_t)(bucket - (shift << DSU_HISTOGRAM_BITS)) << shift |
			 (int64_t)(BIT_ULL(shift) / 2);

	return MIN(MAX(middle, histogram->min), histogram->max);
}

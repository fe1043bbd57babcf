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

static void forget_exact(struct dsu_histogram *histogram)
{
	free(histogram->exact.items);
	memset(&histogram->exact, 0, sizeof(histogram->exact));
}

static bool is_exact(const struct dsu_histogram *histogram)
{
	return histogram->exact.count || !histogram->count;
}

/* This gives false if the histogram is exact no longer, for want of room or of memory. */
static bool add_exact(struct dsu_histogram *histogram, struct dsu_exact_duration more)
{
	__auto_type exact = &histogram->exact;
	size_t low = 0, high = exact->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (exact->items[middle].ns == more.ns) {
			exact->items[middle].count += more.count;
			return true;
		}
		if (exact->items[middle].ns < more.ns)
			low = middle + 1;
		else
			high = middle;
	}
	if (exact->count == DSU_HISTOGRAM_EXACT || !dsu_vector_push(exact, more)) {
		forget_exact(histogram);
		return false;
	}
	memmove(exact->items + low + 1, exact->items + low,
		(exact->count - 1 - low) * sizeof(more));
	exact->items[low] = more;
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
	if (is_exact(histogram))
		add_exact(histogram, (struct dsu_exact_duration){ ns, 1 });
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
	if (!is_exact(from))
		forget_exact(into);
	for (size_t i = 0; is_exact(into) && i < from->exact.count; i++) {
		if (!add_exact(into, from->exact.items[i]))
			break;
	}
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
	int64_t least = dsu_histogram_least(bucket);
	int64_t middle = least + (dsu_histogram_most(bucket) - least + 1) / 2;
	uint64_t rank = howmany(histogram->count * percent, 100), seen = 0;

	dsu_vector_for_each(duration, &histogram->exact) {
		seen += duration->count;
		if (seen >= rank)
			return duration->ns;
	}
	return MIN(MAX(middle, histogram->min), histogram->max);
}

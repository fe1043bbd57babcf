/* SPDX-License-Identifier: MIT */
/* Durations, summed up in little memory. All zeroes is an empty one. */
#ifndef DSU_ANALYSIS_HISTOGRAM_H
#define DSU_ANALYSIS_HISTOGRAM_H

#include "base/vector.h"

/* So many buckets, as a power of two, to each doubling: their middles are within 0.8%. */
#define DSU_HISTOGRAM_BITS 6
#define DSU_HISTOGRAM_BUCKETS ((64 - DSU_HISTOGRAM_BITS) << DSU_HISTOGRAM_BITS)
/* Up to so many different durations are kept as they are, which makes the quantiles exact. */
#define DSU_HISTOGRAM_EXACT 128

struct dsu_histogram {
	uint64_t count;
	int64_t total, min, max;
	/* Only the range of buckets that is in use. */
	uint32_t first, length;
	uint64_t *buckets;
	/* These are in order. There are none once there have been too many. */
	DSU_VECTOR(struct dsu_exact_duration {
		int64_t ns;
		uint64_t count;
	})
	exact;
};

/* A negative duration, which the clock's error can give, goes with 0. */
static inline uint32_t dsu_histogram_bucket(int64_t ns)
{
	uint64_t value = MAX(ns, 0);
	int shift = 63 - DSU_HISTOGRAM_BITS - __builtin_clzll(value | BIT_ULL(DSU_HISTOGRAM_BITS));

	return (shift << DSU_HISTOGRAM_BITS) + (value >> shift);
}

/* These two give the least and the greatest duration that go into @bucket. */
static inline int64_t dsu_histogram_least(uint32_t bucket)
{
	uint32_t shift = MAX(bucket >> DSU_HISTOGRAM_BITS, 1) - 1;

	return (int64_t)(bucket - (shift << DSU_HISTOGRAM_BITS)) << shift;
}

static inline int64_t dsu_histogram_most(uint32_t bucket)
{
	return bucket + 1 < DSU_HISTOGRAM_BUCKETS ? dsu_histogram_least(bucket + 1) - 1 : INT64_MAX;
}

/* These two give false if memory is short. */
bool dsu_histogram_add(struct dsu_histogram *histogram, int64_t ns);
bool dsu_histogram_merge(struct dsu_histogram *into, const struct dsu_histogram *from);

/* Where the least duration lies that at least @percent of all do not exceed. Not for an empty one. */
uint32_t dsu_histogram_rank(const struct dsu_histogram *histogram, unsigned int percent);
int64_t dsu_histogram_quantile(const struct dsu_histogram *histogram, unsigned int percent);

static inline void dsu_histogram_free(struct dsu_histogram *histogram)
{
	free(histogram->buckets);
	free(histogram->exact.items);
}

#endif

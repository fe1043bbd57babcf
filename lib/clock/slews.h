/* SPDX-License-Identifier: MIT */
/* From a host's CLOCK_MONOTONIC_RAW to its CLOCK_MONOTONIC, which a time daemon slews. */
#ifndef DSU_CLOCK_SLEWS_H
#define DSU_CLOCK_SLEWS_H

#include "capture/format.h"
#include "clock/piece.h"

typedef DSU_VECTOR(struct dsu_capture_sample) dsu_samples;

/* The truth lies within the error of the line. */
struct dsu_slew_piece {
	int64_t raw_ns, ns;
	double slope, error;
};

/* Without pieces nothing is known of the raw clock, and the two clocks are taken for one. */
struct dsu_slews {
	/* The first and last reach beyond the samples. */
	DSU_VECTOR(struct dsu_slew_piece) pieces;
	double worst_error, slope_min, slope_max;
	/* The rates that the clock certainly had at some time. */
	double rate_min, rate_max;
};

static inline bool dsu_sample_is_plausible(const struct dsu_capture_sample *sample)
{
	return sample->before_ns <= sample->after_ns && sample->after_ns < (uint64_t)DSU_TIME_MAX;
}

/*
 * Uses those of @samples, in time order, that lie @spacing_ns apart. There are no pieces unless all
 * have raw times that a kernel could have given. False if memory is short.
 */
bool dsu_slews_fit(struct dsu_slews *slews, const dsu_samples *samples, int64_t spacing_ns);
void dsu_slews_free(struct dsu_slews *slews);

int64_t dsu_slews_map(const struct dsu_slews *slews, int64_t raw_ns);
int64_t dsu_slews_raw_time(const struct dsu_slews *slews, int64_t ns);
/* How far the map may be wrong for any moment that it puts from @first to @last, or @margin off. */
double dsu_slews_error(const struct dsu_slews *slews, int64_t first, int64_t last, double margin);
/* Makes @pieces that lead to raw times lead on to CLOCK_MONOTONIC. False if memory is short. */
bool dsu_slews_apply(const struct dsu_slews *slews, dsu_clock_pieces *pieces);

#endif

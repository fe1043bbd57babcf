/* SPDX-License-Identifier: MIT */
/* From a card's trace clock to CLOCK_MONOTONIC, with a bound. docs/clock.md has the reasoning. */
#ifndef DSU_CLOCK_CLOCK_H
#define DSU_CLOCK_CLOCK_H

#include "capture/capture.h"

/* The bound of a time that nothing is known of. */
#define DSU_UNBOUNDED INT64_MAX

static inline int64_t dsu_add_bounds(int64_t a, int64_t b)
{
	return a == DSU_UNBOUNDED || b == DSU_UNBOUNDED ? DSU_UNBOUNDED : a + b;
}

/* A straight stretch of the map. */
struct dsu_clock_piece {
	uint64_t cycles;
	int64_t ns;
	double slope; /* ns per cycle */
};

/* A sample. Times are in ns since the segment's origin, where a double is exact enough. */
struct dsu_clock_knot {
	uint64_t cycles;
	double nominal; /* the card's time, at the rates that it reported */
	double host, error; /* the host's time lies within error of this */
	bool suspect; /* up to the next knot, the wander limit did not hold */
};

/* The stretch of cycles from one reported change of rate to the next. */
struct dsu_clock_rate {
	uint64_t cycles;
	double nominal, period;
};

/* One clock epoch. */
struct dsu_clock_segment {
	uint16_t epoch;
	bool synchronised;
	size_t contradictions;
	int64_t origin_ns;
	double wander; /* the limit, per ns */
	double period_min, period_max; /* of a cycle, in ns */
	DSU_VECTOR(struct dsu_clock_rate) rates;
	DSU_VECTOR(struct dsu_clock_knot) knots;
	/* The knots that give the slope before the first and after the last. */
	size_t early_partner, late_partner;
	/* The first also covers all before it. */
	DSU_VECTOR(struct dsu_clock_piece) pieces;
};

struct dsu_clock {
	DSU_VECTOR(struct dsu_clock_segment) segments;
	/* Over the whole capture. */
	int64_t bound_ns;
	size_t samples, contradictions;
	double drift_ppm; /* in the longest segment; NAN if that is unknown */
};

/* The caller frees @clock, also after a failure. */
struct dsu_error *dsu_clock_fit(struct dsu_clock *clock, const struct dsu_capture *capture);
/* Of a clock with one segment, whose knots have been moved: the map and the bound follow them. */
struct dsu_error *dsu_clock_follow_knots(struct dsu_clock *clock, struct dsu_epoch_range range);
void dsu_clock_free(struct dsu_clock *clock);

/* NULL unless the capture has samples or records in that epoch. */
const struct dsu_clock_segment *dsu_clock_segment(const struct dsu_clock *clock, uint16_t epoch);

/* The piece for @cycles. It serves until *@until, which is excluded. */
const struct dsu_clock_piece *dsu_clock_piece(const struct dsu_clock_segment *segment,
					      uint64_t cycles, uint64_t *until);

/* About 18 years. Whatever a file claims, a mapped time lies from -2 to 3 times this. */
#define DSU_TIME_MAX 0x1p59

static inline int64_t dsu_piece_map(const struct dsu_clock_piece *piece, uint64_t cycles)
{
	double ns = (double)(int64_t)(cycles - piece->cycles) * piece->slope;

	return piece->ns + (int64_t)MAX(MIN(ns, DSU_TIME_MAX), -DSU_TIME_MAX);
}

int64_t dsu_clock_map(const struct dsu_clock_segment *segment, uint64_t cycles);
int64_t dsu_clock_bound(const struct dsu_clock_segment *segment, uint64_t cycles);
/* The worst from @first to @last, and between all samples. */
int64_t dsu_clock_worst_bound(const struct dsu_clock_segment *segment, uint64_t first,
			      uint64_t last);

/* Shared by the fit and the bound. */
double dsu_clock_nominal(const struct dsu_clock_segment *segment, uint64_t cycles);
/* The line through two knots at @nominal, and how far the wander limit lets the truth be off it. */
double dsu_clock_line(const struct dsu_clock_segment *segment, const struct dsu_clock_knot *a,
		      const struct dsu_clock_knot *b, double nominal, double *error);

/* The index of the last item whose cycles are at most @wanted, or 0. */
#define dsu_clock_search(vector, wanted)                                \
	({                                                              \
		size_t low = 0, high = (vector)->count;                 \
                                                                        \
		while (high - low > 1) {                                \
			size_t middle = low + (high - low) / 2;         \
                                                                        \
			if ((vector)->items[middle].cycles <= (wanted)) \
				low = middle;                           \
			else                                            \
				high = middle;                          \
		}                                                       \
		low;                                                    \
	})

#endif

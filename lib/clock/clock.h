/* SPDX-License-Identifier: MIT */
/* From a card's trace clock to CLOCK_MONOTONIC, with a bound. docs/clock.md has the reasoning. */
#ifndef DSU_CLOCK_CLOCK_H
#define DSU_CLOCK_CLOCK_H

#include "capture/capture.h"
#include "clock/slews.h"

/* The bound of a time that nothing is known of. */
#define DSU_UNBOUNDED INT64_MAX

static inline int64_t dsu_add_bounds(int64_t a, int64_t b)
{
	return a == DSU_UNBOUNDED || b == DSU_UNBOUNDED ? DSU_UNBOUNDED : a + b;
}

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
	uint32_t epoch;
	bool synchronised;
	/* It has no samples, so only its durations mean anything. */
	bool is_floating;
	/* The samples were too few and too wide to measure the drift. */
	bool has_nominal_rate;
	size_t contradictions;
	int64_t origin_ns;
	double wander; /* the limit, per ns */
	double period_min, period_max; /* of a cycle, in ns */
	DSU_VECTOR(struct dsu_clock_rate) rates;
	DSU_VECTOR(struct dsu_clock_knot) knots;
	/* The knots that give the slope before the first and after the last. */
	size_t early_partner, late_partner;
	/* The origin and the knots are on the host's raw clock, and the slews lead on from there. */
	struct dsu_slews slews;
	/* Where the cycles are another host's CLOCK_MONOTONIC, the rates are that host's slews. */
	struct dsu_slews source_slews;
	dsu_clock_pieces pieces;
};

struct dsu_clock {
	/* These are sorted by their epochs. */
	DSU_VECTOR(struct dsu_clock_segment) segments;
	/* Over the whole capture. */
	int64_t bound_ns;
	size_t samples, contradictions;
	double drift_ppm; /* in the longest segment; NAN if that is unknown */
};

/* The caller frees @clock, also after a failure. */
struct dsu_error *dsu_clock_fit(struct dsu_clock *clock, const struct dsu_capture *capture);
/* Of a clock with one segment, whose knots or slews have changed: the map and the bound follow them. */
struct dsu_error *dsu_clock_follow_knots(struct dsu_clock *clock, struct dsu_epoch_range range);
void dsu_clock_free(struct dsu_clock *clock);

/* NULL unless the capture has samples or records in that epoch. */
const struct dsu_clock_segment *dsu_clock_segment(const struct dsu_clock *clock, uint32_t epoch);

/* The piece for @cycles. It serves until *@until, which is excluded. */
const struct dsu_clock_piece *dsu_clock_piece(const struct dsu_clock_segment *segment,
					      uint64_t cycles, uint64_t *until);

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

#endif

// SPDX-License-Identifier: MIT
/* Reading times and bounds off a fitted clock. */
#include "clock/clock.h"

#include <math.h>

/* For the truncations on the way to whole nanoseconds. */
#define ROUNDING_NS 3

static int find_epoch(const void *epoch, const void *segment)
{
	return dsu_compare_epochs(*(const uint32_t *)epoch,
				  ((const struct dsu_clock_segment *)segment)->epoch);
}

const struct dsu_clock_segment *dsu_clock_segment(const struct dsu_clock *clock, uint32_t epoch)
{
	if (!clock->segments.count)
		return NULL;
	return bsearch(&epoch, clock->segments.items, clock->segments.count,
		       sizeof(*clock->segments.items), find_epoch);
}

const struct dsu_clock_piece *dsu_clock_piece(const struct dsu_clock_segment *segment,
					      uint64_t cycles, uint64_t *until)
{
	size_t i = dsu_clock_search(&segment->pieces, cycles);

	*until = i + 1 < segment->pieces.count ? segment->pieces.items[i + 1].cycles : UINT64_MAX;
	return &segment->pieces.items[i];
}

int64_t dsu_clock_map(const struct dsu_clock_segment *segment, uint64_t cycles)
{
	uint64_t until;

	return dsu_piece_map(dsu_clock_piece(segment, cycles, &until), cycles);
}

double dsu_clock_nominal(const struct dsu_clock_segment *segment, uint64_t cycles)
{
	const struct dsu_clock_rate *rate =
		&segment->rates.items[dsu_clock_search(&segment->rates, cycles)];

	return rate->nominal + (double)(int64_t)(cycles - rate->cycles) * rate->period;
}

double dsu_clock_line(const struct dsu_clock_segment *segment, const struct dsu_clock_knot *a,
		      const struct dsu_clock_knot *b, double nominal, double *error)
{
	double from_a = nominal - a->nominal, to_b = b->nominal - nominal;
	double share = from_a / (b->nominal - a->nominal);

	*error = a->error * fabs(1 - share) + b->error * fabs(share) +
		 segment->wander * fabs(from_a * to_b) / 2;
	return a->host + (b->host - a->host) * share;
}

/* Where the map puts @cycles, on the knots' scale. */
static double fitted_time(const struct dsu_clock_segment *segment, uint64_t cycles)
{
	return (double)(dsu_slews_raw_time(&segment->slews, dsu_clock_map(segment, cycles)) -
			segment->origin_ns);
}

/* Between two knots, if the rate may have been anything in the card's range. */
static double error_within_range(const struct dsu_clock_segment *segment,
				 const struct dsu_clock_knot *a, const struct dsu_clock_knot *b,
				 uint64_t cycles)
{
	double since = (double)(cycles - a->cycles), until = (double)(b->cycles - cycles);
	double mapped = fitted_time(segment, cycles);
	double earliest = MAX(a->host - a->error + since * segment->period_min,
			      b->host - b->error - until * segment->period_max);
	double latest = MIN(a->host + a->error + since * segment->period_max,
			    b->host + b->error - until * segment->period_min);

	/* The card has left even that range. All that is known is that time goes forward. */
	if (earliest > latest)
		return b->host + b->error - (a->host - a->error);
	return MAX(fabs(mapped - earliest), fabs(latest - mapped));
}

static double error_beyond(const struct dsu_clock_segment *segment, size_t edge, size_t partner,
			   uint64_t cycles)
{
	const struct dsu_clock_knot *knots = segment->knots.items;
	double distance = (double)(int64_t)(cycles - knots[edge].cycles), error;
	double mapped = fitted_time(segment, cycles);

	if (partner != edge) {
		dsu_clock_line(segment, &knots[partner], &knots[edge],
			       dsu_clock_nominal(segment, cycles), &error);
		return error;
	}
	return knots[edge].error +
	       MAX(fabs(knots[edge].host + distance * segment->period_min - mapped),
		   fabs(knots[edge].host + distance * segment->period_max - mapped));
}

static double error_at(const struct dsu_clock_segment *segment, uint64_t cycles)
{
	size_t i = dsu_clock_search(&segment->knots, cycles);
	const struct dsu_clock_knot *knot = &segment->knots.items[i];
	double error;

	if (cycles < knot->cycles)
		return error_beyond(segment, 0, segment->early_partner, cycles);
	if (i + 1 == segment->knots.count)
		return error_beyond(segment, i, segment->late_partner, cycles);
	if (knot->suspect)
		return error_within_range(segment, knot, knot + 1, cycles);
	dsu_clock_line(segment, knot, knot + 1, dsu_clock_nominal(segment, cycles), &error);
	return error;
}

/* The bound from @first to @last, where the fit has at most this @error. */
static int64_t bound_from(const struct dsu_clock_segment *segment, double error, uint64_t first,
			  uint64_t last)
{
	/* An event may have happened at any moment of its cycle. */
	error += segment->period_max;
	if (segment->source_slews.pieces.count)
		error += segment->period_max * dsu_slews_error(&segment->source_slews,
							       dsu_clamp_time((double)first),
							       dsu_clamp_time((double)last), 0);
	if (segment->slews.pieces.count) {
		error *= segment->slews.slope_max;
		error += dsu_slews_error(&segment->slews, dsu_clock_map(segment, first),
					 dsu_clock_map(segment, last), error);
	}
	error = ceil(error) + ROUNDING_NS;
	return error < DSU_TIME_MAX ? (int64_t)error : DSU_UNBOUNDED;
}

int64_t dsu_clock_bound(const struct dsu_clock_segment *segment, uint64_t cycles)
{
	return segment->synchronised ?
		       bound_from(segment, error_at(segment, cycles), cycles, cycles) :
		       DSU_UNBOUNDED;
}

static double worst_between(const struct dsu_clock_segment *segment, const struct dsu_clock_knot *a,
			    const struct dsu_clock_knot *b)
{
	double length = b->nominal - a->nominal, peak, error;
	uint64_t step = (b->cycles - a->cycles) / 64 + 1;

	if (!a->suspect) {
		/* A parabola on a slope. */
		peak = length / 2 + (b->error - a->error) / (length * segment->wander);
		dsu_clock_line(segment, a, b, a->nominal + fmin(fmax(peak, 0), length), &error);
		return error;
	}
	/* Between two of these steps the error grows by no more than the range of rates allows. */
	error = 0;
	for (uint64_t offset = 0; offset < b->cycles - a->cycles; offset += step)
		error = fmax(error, error_within_range(segment, a, b, a->cycles + offset));
	return error + (double)step * (segment->period_max - segment->period_min);
}

int64_t dsu_clock_worst_bound(const struct dsu_clock_segment *segment, uint64_t first,
			      uint64_t last)
{
	double worst;

	if (!segment->synchronised)
		return DSU_UNBOUNDED;
	worst = fmax(error_at(segment, first), error_at(segment, last));
	for (size_t i = 1; i < segment->knots.count; i++) {
		const struct dsu_clock_knot *knot = &segment->knots.items[i];

		worst = fmax(worst, worst_between(segment, knot - 1, knot));
	}
	return bound_from(segment, worst, MIN(first, segment->knots.items->cycles),
			  MAX(last, segment->knots.items[segment->knots.count - 1].cycles));
}

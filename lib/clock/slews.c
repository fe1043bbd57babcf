// SPDX-License-Identifier: MIT
/*
 * Each sample gives a point of the map and the rate there. If the rate changes at most twice
 * between two points, as when a slew begins and ends, the map leaves along the one point's rate and
 * arrives along the other's. So it is no further from the chord than those two lines are.
 */
#include "clock/slews.h"

#include <math.h>

/* The kernel allows 10% by the tick, 12.5% by its loop, and 0.1% otherwise. */
#define SLEW_MAX 0.25
/* In a longer time than this a daemon that is at work changes the rate more than twice. */
#define GAP_MAX_NS 2e9
/* Rates that are closer than this show no daemon at work. */
#define QUIET_SPREAD 2e-6
/* A point is used only if it lies this many times the errors after the one before. */
#define SPACING_PER_ERROR 8
/* For the truncations in this map, and in its inverse. */
#define ROUNDING_NS 4

struct point {
	int64_t raw_ns, ns;
	double error, rate;
};

typedef DSU_VECTOR(struct point) point_vector;

/* The mean rate from a point to the next, which is known to within the noise. */
struct chord {
	double length, slope, noise;
};

static struct chord chord_from(const struct point *point)
{
	double length = (double)(point[1].raw_ns - point->raw_ns);

	return (struct chord){ length, (double)(point[1].ns - point->ns) / length,
			       (point->error + point[1].error) / length };
}

/* How far the chord's true slope is from @rate, at the least. */
static double distance_from(struct chord chord, double rate)
{
	return fmax(fabs(chord.slope - rate) - chord.noise, 0);
}

static bool has_raw_times(const struct dsu_capture_sample *sample)
{
	return sample->raw_before_ns && sample->raw_before_ns < (uint64_t)DSU_TIME_MAX &&
	       sample->raw_after_ns < (uint64_t)DSU_TIME_MAX &&
	       sample->raw_before_ns <= sample->raw_after_ns + 2ULL * sample->raw_error_ns &&
	       fabs(sample->slew_ppb / 1e9) <= SLEW_MAX;
}

static bool collect_points(point_vector *points, const dsu_samples *samples, int64_t spacing_ns)
{
	dsu_vector_for_each(sample, samples) {
		struct point pair[2] = {
			[1] = { (int64_t)sample->raw_before_ns, (int64_t)sample->before_ns,
				sample->raw_error_ns * (1 + SLEW_MAX), 1 + sample->slew_ppb / 1e9 }
		};

		if (!dsu_sample_is_plausible(sample))
			continue;
		if (!has_raw_times(sample))
			goto unusable;
		if (points->count) {
			pair[0] = points->items[points->count - 1];
			if ((double)(pair[1].ns - pair->ns) <=
			    fmax(SPACING_PER_ERROR * (pair->error + pair[1].error + 1),
				 (double)spacing_ns))
				continue;
			if (pair[1].raw_ns <= pair->raw_ns ||
			    distance_from(chord_from(pair), 1) > SLEW_MAX)
				goto unusable;
		}
		if (!dsu_vector_push(points, pair[1]))
			return false;
	}
	return true;
unusable:
	points->count = 0;
	return true;
}

/*
 * How far the map can stray over @length from a line whose slope is within @spread of the known
 * rates. Where there may have been many others, all that is left is the kernel's @limit.
 */
static double stray(double spread, double length, double limit)
{
	return length *
	       (length > GAP_MAX_NS && spread > QUIET_SPREAD ? fmax(spread, limit) : spread);
}

static bool add_piece(struct dsu_slews *slews, int64_t raw_ns, int64_t ns, double slope,
		      double error)
{
	slews->worst_error = fmax(slews->worst_error, error);
	slews->slope_min = fmin(slews->slope_min, slope);
	slews->slope_max = fmax(slews->slope_max, slope);
	return dsu_vector_push(&slews->pieces, (struct dsu_slew_piece){ raw_ns, ns, slope, error });
}

/* One change of rate is the likeliest, so the map bends where the two points' lines meet. */
static bool add_interval(struct dsu_slews *slews, const point_vector *points, size_t i)
{
	const struct point *a = &points->items[i], *b = a + 1;
	struct chord chord = chord_from(a);
	double early = a->rate - chord.slope, late = chord.slope - b->rate;
	double spread = fmax(fabs(early), fabs(late)), error;
	int64_t bend = early * late > 0 ? llround(chord.length * late / (early + late)) : 0;

	/* For up to a second after a daemon's call, the kernel states a rate that is yet to come. */
	if (i)
		spread = fmax(spread, distance_from(chord_from(a - 1), chord.slope));
	if (i + 2 < points->count)
		spread = fmax(spread, distance_from(chord_from(b), chord.slope));
	error = fmax(a->error, b->error) + stray(spread, chord.length, SLEW_MAX / 2) +
		fabs(early) * (double)bend;
	slews->rate_min = fmin(slews->rate_min, fmin(b->rate, chord.slope + chord.noise));
	slews->rate_max = fmax(slews->rate_max, fmax(b->rate, chord.slope - chord.noise));
	if (!bend || bend >= b->raw_ns - a->raw_ns)
		return add_piece(slews, a->raw_ns, a->ns, chord.slope, error);
	return add_piece(slews, a->raw_ns, a->ns, a->rate, error) &&
	       add_piece(slews, a->raw_ns + bend,
			 MIN(a->ns + llround((double)bend * a->rate), b->ns - 1), b->rate, error);
}

static bool add_pieces(struct dsu_slews *slews, const point_vector *points)
{
	const struct point *first = points->items, *last = first + points->count - 1;

	slews->rate_min = slews->rate_max = first->rate;
	if (!add_piece(slews, first->raw_ns - 1, first->ns - 1, first->rate, first->error))
		return false;
	for (size_t i = 0; i + 1 < points->count; i++) {
		if (!add_interval(slews, points, i))
			return false;
	}
	return add_piece(slews, last->raw_ns, last->ns, last->rate, last->error);
}

bool dsu_slews_fit(struct dsu_slews *slews, const dsu_samples *samples, int64_t spacing_ns)
{
	point_vector points = { 0 };
	bool stored;

	*slews = (struct dsu_slews){ .slope_min = 1, .slope_max = 1 };
	stored = collect_points(&points, samples, spacing_ns) &&
		 (!points.count || add_pieces(slews, &points));
	free(points.items);
	return stored;
}

void dsu_slews_free(struct dsu_slews *slews)
{
	free(slews->pieces.items);
	*slews = (struct dsu_slews){ 0 };
}

static int64_t along(const struct dsu_slew_piece *piece, int64_t raw_ns)
{
	return piece->ns + dsu_clamp_time((double)(raw_ns - piece->raw_ns) * piece->slope);
}

int64_t dsu_slews_map(const struct dsu_slews *slews, int64_t raw_ns)
{
	if (!slews->pieces.count)
		return raw_ns;
	return along(&slews->pieces.items[dsu_clock_search_by(&slews->pieces, raw_ns, raw_ns)],
		     raw_ns);
}

int64_t dsu_slews_raw_time(const struct dsu_slews *slews, int64_t ns)
{
	const struct dsu_slew_piece *piece;

	if (!slews->pieces.count)
		return ns;
	piece = &slews->pieces.items[dsu_clock_search_by(&slews->pieces, ns, ns)];
	return piece->raw_ns + dsu_clamp_time((double)(ns - piece->ns) / piece->slope);
}

double dsu_slews_error(const struct dsu_slews *slews, int64_t first, int64_t last, double margin)
{
	const struct dsu_slew_piece *pieces = slews->pieces.items;
	size_t early, late;
	double error, beyond;

	if (!slews->pieces.count)
		return 0;
	first -= dsu_clamp_time(margin);
	last += dsu_clamp_time(margin);
	early = dsu_clock_search_by(&slews->pieces, ns, first);
	late = dsu_clock_search_by(&slews->pieces, ns, last);
	error = late > early + 1 ? slews->worst_error :
				   fmax(pieces[early].error, pieces[late].error);
	beyond = (double)MAX(pieces->ns - first, last - pieces[slews->pieces.count - 1].ns);
	return ROUNDING_NS + error +
	       stray(slews->rate_max - slews->rate_min, fmax(beyond, 0) / slews->slope_min,
		     2 * SLEW_MAX);
}

static bool add_product(dsu_clock_pieces *products, const struct dsu_clock_piece *inner,
			const struct dsu_slew_piece *outer, uint64_t cycles)
{
	struct dsu_clock_piece piece = { cycles, along(outer, dsu_piece_map(inner, cycles)),
					 inner->slope * outer->slope };
	const struct dsu_clock_piece *previous =
		products->count ? &products->items[products->count - 1] : NULL;

	/* Rounding must not turn time back. */
	if (previous && previous->cycles < cycles)
		piece.ns = MAX(piece.ns,
			       MIN(dsu_piece_map(previous, cycles - 1), piece.ns + ROUNDING_NS));
	return dsu_vector_push(products, piece);
}

/* Cuts @inner, which serves for @length cycles, wherever it passes from one slew to the next. */
static bool add_products(dsu_clock_pieces *products, const struct dsu_slews *slews,
			 const struct dsu_clock_piece *inner, uint64_t length)
{
	size_t i = dsu_clock_search_by(&slews->pieces, raw_ns, inner->ns);

	for (double cut = 0; cut < (double)MIN(length, INT64_MAX);) {
		if (!add_product(products, inner, &slews->pieces.items[i],
				 inner->cycles + (uint64_t)cut))
			return false;
		if (++i == slews->pieces.count || inner->slope <= 0)
			break;
		cut = ceil((double)(slews->pieces.items[i].raw_ns - inner->ns) / inner->slope);
	}
	return true;
}

/* The first piece is to begin before any slew does, since it covers all before it. */
static void reach_back(struct dsu_clock_piece *first, int64_t raw_ns)
{
	uint64_t cycles;

	if (first->ns <= raw_ns || first->slope <= 0)
		return;
	cycles = dsu_clamp_time(ceil((double)(first->ns - raw_ns + 1) / first->slope));
	cycles = first->cycles - MIN(cycles, first->cycles);
	*first = (struct dsu_clock_piece){ cycles, dsu_piece_map(first, cycles), first->slope };
}

bool dsu_slews_apply(const struct dsu_slews *slews, dsu_clock_pieces *pieces)
{
	dsu_clock_pieces inner = *pieces;
	bool stored = true;

	if (!slews->pieces.count)
		return true;
	*pieces = (dsu_clock_pieces){ 0 };
	reach_back(inner.items, slews->pieces.items->raw_ns);
	for (size_t i = 0; stored && i < inner.count; i++) {
		uint64_t until = i + 1 < inner.count ? inner.items[i + 1].cycles : UINT64_MAX;

		stored = add_products(pieces, slews, &inner.items[i],
				      MAX(until - inner.items[i].cycles, 1));
	}
	free(inner.items);
	return stored;
}

// SPDX-License-Identifier: MIT
/* All errors here are standard deviations of logarithms: 0.02 is about 2%. */
#include "analysis/diff_interval.h"

#include <math.h>

/* From so many degrees of freedom on, as with three runs a side, the runs alone show the noise. */
#define ENOUGH_FREEDOM 4
/* Beyond this the quantiles hardly change. */
#define FREEDOM_MAX 60
/* A run is cut into so many parts, which are far more nearly independent than its calls. */
#define PARTS 8
/* Fewer calls say nothing of the noise of a host or of hardware. */
#define ENOUGH_CALLS 5
/* Runs differ by this much, however steady their calls are. */
#define HOST_ERROR 0.2
#define HARDWARE_ERROR 0.02
/* On the host, the time that goes to waiting depends on the load, and differs by this much more. */
#define WAITING_ERROR 1.0
/* A few calls are taken to vary by this, and each to have been held up for this long. */
#define FEW_CALLS_ERROR 0.3
#define HICCUP_NS 20e6
/* With enough runs, a few calls are allowed only this; and unsteady calls count only up to this. */
#define JITTER_NS 100e3
#define UNSTEADY_ERROR_MAX 0.3
/* With this share of waiting, they count in full. */
#define WAITING_SHARE_MIN 0.05
/* The clock's rate may differ by this, each edge is rounded, and a quantile's bucket has this width. */
#define RATE_ERROR 1e-4
#define ROUNDING_NS 2.0
#define BUCKET_WIDTH (1.0 / 64)
/* Runs whose parts agree to within this have made the same calls. */
#define SAME_CALLS 1e-3

/* This gives the probability of |t| < sqrt(freedom) tan(angle): Abramowitz and Stegun, 26.7.3 and 4. */
static double student_within(double angle, unsigned int freedom)
{
	double cosine = cos(angle), term = freedom % 2 ? cosine : 1, sum = 0;

	for (unsigned int power = freedom % 2; power + 2 <= freedom; power += 2) {
		sum += term;
		term *= cosine * cosine * (power + 1) / (power + 2);
	}
	return freedom % 2 ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double dsu_student_quantile(double tail, unsigned int freedom)
{
	double low = 0, high = M_PI_2;

	for (int step = 0; step < 48; step++) {
		double middle = (low + high) / 2;

		if (student_within(middle, freedom) < 1 - 2 * tail)
			low = middle;
		else
			high = middle;
	}
	return sqrt(freedom) * tan(low);
}

static double square(double x)
{
	return x * x;
}

static double log_of(const struct dsu_diff_figure *figure, enum dsu_diff_metric metric)
{
	return log((double)MAX(figure->ns[metric], 1));
}

static double mean_log(const dsu_diff_samples *samples, enum dsu_diff_metric metric)
{
	double sum = 0;

	dsu_vector_for_each(figure, samples)
		sum += log_of(*figure, metric);
	return sum / (double)samples->count;
}

int64_t dsu_diff_center(const dsu_diff_samples *samples, enum dsu_diff_metric metric)
{
	int64_t least = INT64_MAX, most = INT64_MIN;
	double center;

	if (!samples->count)
		return 0;
	dsu_vector_for_each(figure, samples) {
		least = MIN(least, (*figure)->ns[metric]);
		most = MAX(most, (*figure)->ns[metric]);
	}
	center = round(exp(mean_log(samples, metric)));
	return center >= (double)most ? most : MIN(MAX((int64_t)center, least), most);
}

enum dsu_diff_noise dsu_diff_noise_of(const dsu_diff_samples sides[DSU_SIDES])
{
	enum dsu_diff_noise noise = DSU_NOISE_NONE;

	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(figure, &sides[side])
			noise = MAX(noise, (*figure)->noise);
	}
	return noise;
}

/* This is the logarithm of the mean call, or the mean logarithm, in one of @parts equal parts. */
static double log_of_part(const struct dsu_diff_figure *figure, int part, int parts, bool geometric)
{
	double calls = (double)figure->calls, size = (double)figure->batch_calls, sum = 0;
	double from = calls * part / parts, to = calls * (part + 1) / parts;

	for (size_t i = (size_t)(from / size); i < figure->batches.count; i++) {
		const struct dsu_diff_batch *batch = &figure->batches.items[i];
		double begin = (double)i * size, end = MIN(begin + size, calls);

		if (begin >= to)
			break;
		sum += (geometric ? batch->log_ns : batch->ns) * (MIN(end, to) - MAX(begin, from)) /
		       (end - begin);
	}
	return geometric ? sum / (to - from) : log(sum / (to - from));
}

static double variance(const double *values, int count)
{
	double mean = 0, sum = 0;

	for (int i = 0; i < count; i++)
		mean += values[i] / count;
	for (int i = 0; i < count; i++)
		sum += square(values[i] - mean);
	return count > 1 ? sum / (count - 1) : 0;
}

/* This is what the calls within the runs show. Each variance is that of one part of one run. */
struct within {
	int parts;
	int64_t fewest_calls;
	/* A program's phases are alike on both sides, so the first compares each part with its peer. */
	double paired, of_baseline;
	double rank, shortest_ns;
	/* This is the least share of waiting in any run. */
	double waiting;
};

static struct within look_within(const dsu_diff_samples sides[DSU_SIDES],
				 enum dsu_diff_metric metric)
{
	bool geometric = metric == DSU_DIFF_MEDIAN || metric == DSU_DIFF_MIN;
	double changes[PARTS] = { 0 }, baseline[PARTS] = { 0 }, weight = 0;
	struct within within = { .fewest_calls = INT64_MAX, .shortest_ns = INFINITY, .waiting = 1 };

	for (int side = 0; side < DSU_SIDES; side++) {
		weight += 1.0 / (double)sides[side].count;
		dsu_vector_for_each(each, &sides[side]) {
			within.fewest_calls = MIN(within.fewest_calls, (*each)->calls);
			within.shortest_ns =
				MIN(within.shortest_ns, (double)MAX((*each)->ns[DSU_DIFF_MEAN], 1));
			within.waiting =
				MIN(within.waiting, (double)(*each)->waited_ns /
							    (double)MAX((*each)->elapsed_ns, 1));
			within.rank += square((*each)->rank_error[metric]) /
				       (double)sides[side].count / DSU_SIDES;
		}
	}
	within.parts = (int)MIN(within.fewest_calls, PARTS);
	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(each, &sides[side]) {
			for (int part = 0; part < within.parts; part++) {
				double share = log_of_part(*each, part, within.parts, geometric) /
					       (double)sides[side].count;

				changes[part] += side == DSU_AFTER ? share : -share;
				baseline[part] += side == DSU_BEFORE ? share : 0;
			}
		}
	}
	within.paired = variance(changes, within.parts) / weight;
	within.of_baseline = variance(baseline, within.parts) * (double)sides[DSU_BEFORE].count;
	return within;
}

/* A run's variance has a part that is measured, with so much freedom, and one that is assumed. */
static double reach_of(double measured, int freedom, double assumed, double weight, double tail)
{
	double all = measured + assumed;
	/* This is Satterthwaite's approximation. */
	double effective = measured > 0 ? MAX(freedom, 1) * square(all / measured) : FREEDOM_MAX;

	return dsu_student_quantile(tail, (unsigned int)MIN(effective, FREEDOM_MAX)) *
	       sqrt(all * weight);
}

/* This gives half the interval's width, if there are too few runs to show their noise. */
static double reach_from_calls(const dsu_diff_samples sides[DSU_SIDES], enum dsu_diff_metric metric,
			       double between, double weight, double tail)
{
	enum dsu_diff_noise noise = dsu_diff_noise_of(sides);
	struct within within = look_within(sides, metric);
	double measured = within.paired, assumed = between;

	if (noise >= DSU_NOISE_HARDWARE || within.paired > square(SAME_CALLS))
		assumed += within.rank;
	switch (noise) {
	case DSU_NOISE_NONE:
		return reach_of(0, 0, between, weight, tail);
	case DSU_NOISE_WORK:
		measured = MIN(measured, within.of_baseline) / within.parts;
		break;
	case DSU_NOISE_WAITS:
		if (within.parts == 1)
			return INFINITY;
		break;
	default:
		assumed += noise == DSU_NOISE_HOST ?
				   square(HOST_ERROR) + square(WAITING_ERROR * within.waiting) :
				   square(HARDWARE_ERROR);
		if (within.fewest_calls >= ENOUGH_CALLS)
			break;
		assumed += measured + square(FEW_CALLS_ERROR + HICCUP_NS / within.shortest_ns);
		measured = 0;
	}
	return reach_of(measured, within.parts - 1, assumed, weight, tail);
}

/*
 * Runs in a row share the state of their host, and may agree though each is unsteady. This gives the
 * variance that a run is taken to have at least.
 */
static double unsteadiness(const dsu_diff_samples sides[DSU_SIDES], enum dsu_diff_metric metric)
{
	struct within within = look_within(sides, metric);
	double jitter = within.fewest_calls < ENOUGH_CALLS ? JITTER_NS / within.shortest_ns : 0;
	/* One preempted call moves the mean logarithm of its part, but not the median. */
	double shown = metric == DSU_DIFF_MEDIAN || metric == DSU_DIFF_MIN ? within.paired / PARTS :
									     within.paired;

	shown += square(jitter);
	/* Rare long calls may be a true slowdown, but in a span that waits the load explains them. */
	return within.waiting < WAITING_SHARE_MIN ? MIN(shown, square(UNSTEADY_ERROR_MAX)) : shown;
}

static double reach(const dsu_diff_samples sides[DSU_SIDES], enum dsu_diff_metric metric,
		    double tail)
{
	size_t freedom = sides[DSU_BEFORE].count + sides[DSU_AFTER].count - DSU_SIDES;
	double pooled = 0, unpooled = 0, least = 0, weight = 0, from_runs = INFINITY;

	for (int side = 0; side < DSU_SIDES; side++) {
		double mean = mean_log(&sides[side], metric), runs = (double)sides[side].count;
		double squares = 0;

		dsu_vector_for_each(figure, &sides[side])
			squares += square(log_of(*figure, metric) - mean);
		weight += 1 / runs;
		pooled += squares / (double)MAX(freedom, 1);
		unpooled += squares / MAX(runs - 1, 1) / runs;
	}
	if (freedom && dsu_diff_noise_of(sides) == DSU_NOISE_HOST)
		least = unsteadiness(sides, metric);
	/* Pooling alone would hide the noise of the side that has fewer runs. */
	if (freedom)
		from_runs = dsu_student_quantile(tail, MIN(freedom, FREEDOM_MAX)) *
			    sqrt(MAX(MAX(pooled, least) * weight, unpooled));
	if (freedom >= ENOUGH_FREEDOM)
		return from_runs;
	return fmin(from_runs, reach_from_calls(sides, metric, pooled, weight, tail));
}

static bool is_rounded(const dsu_diff_samples sides[DSU_SIDES], enum dsu_diff_metric metric)
{
	bool any = false;

	for (int side = 0; side < DSU_SIDES; side++) {
		dsu_vector_for_each(figure, &sides[side])
			any |= (*figure)->is_rounded;
	}
	return any && (metric == DSU_DIFF_MEDIAN || metric == DSU_DIFF_P99);
}

struct dsu_diff_interval dsu_diff_estimate(const dsu_diff_samples sides[DSU_SIDES],
					   enum dsu_diff_metric metric, double tail)
{
	struct dsu_diff_interval interval = { .ns = { dsu_diff_center(&sides[DSU_BEFORE], metric),
						      dsu_diff_center(&sides[DSU_AFTER],
								      metric) } };
	double before = (double)MAX(interval.ns[DSU_BEFORE], 1);
	double ratio = (double)MAX(interval.ns[DSU_AFTER], 1) / before;
	double rounding = RATE_ERROR + log1p(ROUNDING_NS / before) +
			  (is_rounded(sides, metric) ? BUCKET_WIDTH : 0);
	double width = reach(sides, metric, tail) + rounding;
	/* A factor of a million is no limit that anyone would read. */
	double factor = width < log(1e6) ? exp(width) : INFINITY;

	interval.change = 100 * (ratio - 1);
	interval.low = 100 * (ratio / factor - 1);
	interval.high = 100 * (ratio * factor - 1);
	interval.least_high = 100 * (ratio * factor / exp(2 * rounding) - 1);
	return interval;
}

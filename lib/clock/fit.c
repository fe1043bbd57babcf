// SPDX-License-Identifier: MIT
/* Fitting the map to a capture's samples. */
#include "clock/clock.h"

#include <math.h>
#include "base/topology.h"
#include "clock/evidence.h"

/* How far the host's clock may be from its nominal rate. */
#define HOST_DRIFT_MAX 500e-6
/* A clock that is further than this from its reported rate has changed it without saying so. */
#define DRIFT_MAX 0.01
/* A slope for beyond the ends comes from knots at least this far apart, if there are such. */
#define BASELINE_NS 100e6
/* A sample is compared with neighbours up to this many places away. */
#define REACH 4
/* Samples that give the rate less exactly than this say less about it than the nominal rate does. */
#define RATE_ERROR_MAX 1e-3

static bool add_rates(struct dsu_clock_segment *segment, const struct dsu_epoch_evidence *epoch,
		      uint64_t hz)
{
	struct dsu_clock_rate rate = { epoch->range.first, 0, 1e9 / (double)hz };

	for (size_t i = 0; i < epoch->rate_count; i++) {
		const struct dsu_capture_rate *change = epoch->rates[i];

		if (change->hz < DSU_HZ_MIN || change->hz > DSU_HZ_MAX)
			continue;
		if (change->time > rate.cycles) {
			if (!dsu_vector_push(&segment->rates, rate))
				return false;
			rate.nominal += (double)(change->time - rate.cycles) * rate.period;
			rate.cycles = change->time;
		}
		rate.period = 1e9 / (double)change->hz;
	}
	return dsu_vector_push(&segment->rates, rate);
}

static bool add_knot(struct dsu_clock_segment *segment, const struct dsu_capture_sample *sample)
{
	size_t count = segment->knots.count;
	const struct dsu_clock_knot *previous = count ? &segment->knots.items[count - 1] : NULL;
	/* The counter reached its value up to a cycle before it was read. */
	double earliest =
		(double)((int64_t)sample->before_ns - segment->origin_ns) - segment->period_max;
	double latest = (double)((int64_t)sample->after_ns - segment->origin_ns);
	struct dsu_clock_knot knot = {
		.cycles = sample->time,
		.nominal = dsu_clock_nominal(segment, sample->time),
		.host = (earliest + latest) / 2,
		.error = (latest - earliest) / 2,
	};

	if (!previous || (knot.cycles > previous->cycles && knot.nominal > previous->nominal &&
			  knot.host > previous->host))
		return dsu_vector_push(&segment->knots, knot);
	/* A slow counter may not have moved between two samples. Else it stood or went back. */
	if (knot.cycles != previous->cycles || earliest > previous->host + previous->error) {
		segment->contradictions++;
		segment->synchronised = false;
	}
	return true;
}

static bool add_knots(struct dsu_clock_segment *segment, const struct dsu_capture_sample **samples,
		      size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct dsu_capture_sample sample = *samples[i];

		if (!dsu_sample_is_plausible(&sample))
			continue;
		if (segment->slews.pieces.count) {
			sample.before_ns = sample.raw_before_ns -
					   MIN(sample.raw_error_ns, sample.raw_before_ns);
			sample.after_ns = sample.raw_after_ns + sample.raw_error_ns;
		}
		if (!segment->knots.count)
			segment->origin_ns = (int64_t)sample.before_ns;
		if (!add_knot(segment, &sample))
			return false;
	}
	return true;
}

static void find_contradictions(struct dsu_clock_segment *segment)
{
	struct dsu_clock_knot *knots = segment->knots.items;

	for (size_t i = 1; i < segment->knots.count; i++) {
		double nominal = knots[i].nominal - knots[i - 1].nominal, error;
		double off = fabs(knots[i].host - knots[i - 1].host - nominal);
		bool bent = false;

		if (i + 1 < segment->knots.count) {
			double line = dsu_clock_line(segment, &knots[i - 1], &knots[i + 1],
						     knots[i].nominal, &error);

			bent = fabs(line - knots[i].host) > error + knots[i].error;
		}
		if (bent || off > nominal * DRIFT_MAX + knots[i].error + knots[i - 1].error) {
			segment->contradictions++;
			knots[i - 1].suspect = true;
			knots[i].suspect = bent;
		}
	}
}

static bool any_suspect(const struct dsu_clock_segment *segment, size_t first, size_t last)
{
	while (first < last && !segment->knots.items[first].suspect)
		first++;
	return first < last;
}

/* A slow exchange on a busy host says less about its moment than its neighbours do. */
static void narrow_by(struct dsu_clock_segment *segment, size_t i, size_t a, size_t b)
{
	struct dsu_clock_knot *knots = segment->knots.items, *knot = &knots[i];
	double error, line, earliest, latest;

	if (a == i || b == i || any_suspect(segment, MIN(a, i), MAX(b, i)))
		return;
	line = dsu_clock_line(segment, &knots[a], &knots[b], knot->nominal, &error);
	earliest = MAX(knot->host - knot->error, line - error);
	latest = MIN(knot->host + knot->error, line + error);
	/* A small gain is not worth leaning on the wander limit. */
	if (earliest <= latest && latest - earliest < knot->error) {
		knot->host = (earliest + latest) / 2;
		knot->error = (latest - earliest) / 2;
	}
}

static void narrow_knots(struct dsu_clock_segment *segment)
{
	for (size_t i = 0; i < segment->knots.count; i++) {
		size_t first = i - MIN(i, REACH), last = MIN(i + REACH, segment->knots.count - 1);

		for (size_t a = first; a < last; a++) {
			for (size_t b = a + 1; b <= last; b++)
				narrow_by(segment, i, a, b);
		}
	}
}

static bool rate_is_measured(const struct dsu_clock_segment *segment)
{
	const struct dsu_clock_knot *tightest = segment->knots.items;

	dsu_vector_for_each(knot, &segment->knots)
		tightest = knot->error < tightest->error ? knot : tightest;
	dsu_vector_for_each(knot, &segment->knots) {
		if (knot->error + tightest->error <
		    fabs(knot->nominal - tightest->nominal) * RATE_ERROR_MAX)
			return true;
	}
	return false;
}

/*
 * In a short capture on a busy host, the line through the samples' middles would stretch every
 * duration. So the knots move within their intervals towards the nominal rate, and their errors grow
 * to cover those intervals still.
 */
static void keep_nominal_rate(struct dsu_clock_segment *segment)
{
	double least = -INFINITY, most = INFINITY, previous = -INFINITY;

	dsu_vector_for_each(knot, &segment->knots) {
		/* Knots whose intervals overlap could change their order. */
		if (knot->host - knot->error < previous)
			return;
		previous = knot->host + knot->error;
		least = fmax(least, knot->host - knot->error - knot->nominal);
		most = fmin(most, knot->host + knot->error - knot->nominal);
	}
	dsu_vector_for_each(knot, &segment->knots) {
		double wanted = knot->nominal + (least + most) / 2 - knot->host;
		double shift = fmin(fmax(wanted, -knot->error), knot->error);

		knot->host += shift;
		knot->error += fabs(shift);
	}
	segment->has_nominal_rate = true;
}

static void choose_partners(struct dsu_clock_segment *segment)
{
	const struct dsu_clock_knot *knots = segment->knots.items;
	size_t last = segment->knots.count - 1, early = 0, late = last;

	while (early < last && !knots[early].suspect &&
	       knots[early].host - knots[0].host < BASELINE_NS)
		early++;
	while (late && !knots[late - 1].suspect &&
	       knots[last].host - knots[late].host < BASELINE_NS)
		late--;
	segment->early_partner = early;
	segment->late_partner = late;
}

/* Host time for each nominal nanosecond, at @cycles. */
static double slope_at(const struct dsu_clock_segment *segment, uint64_t cycles, size_t *anchor)
{
	const struct dsu_clock_knot *knots = segment->knots.items;
	size_t i = dsu_clock_search(&segment->knots, cycles), other = i + 1;

	if (cycles < knots[0].cycles)
		other = segment->early_partner;
	else if (other == segment->knots.count)
		other = segment->late_partner;
	*anchor = i;
	if (other == i)
		return 1;
	return MAX((knots[other].host - knots[i].host) / (knots[other].nominal - knots[i].nominal),
		   0);
}

static bool add_piece(struct dsu_clock_segment *segment, uint64_t cycles)
{
	size_t anchor, rate = dsu_clock_search(&segment->rates, cycles);
	double slope = slope_at(segment, cycles, &anchor);
	const struct dsu_clock_knot *knot = &segment->knots.items[anchor];
	double host = knot->host + (dsu_clock_nominal(segment, cycles) - knot->nominal) * slope;
	struct dsu_clock_piece piece = {
		.cycles = cycles,
		.ns = segment->origin_ns + llround(fmin(fmax(host, -DSU_TIME_MAX), DSU_TIME_MAX)),
		.slope = slope * segment->rates.items[rate].period,
	};

	return dsu_vector_push(&segment->pieces, piece);
}

static int by_cycles(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_clock_piece *)a)->cycles,
			   ((const struct dsu_clock_piece *)b)->cycles);
}

static bool add_pieces(struct dsu_clock_segment *segment)
{
	dsu_vector_for_each(rate, &segment->rates) {
		if (!add_piece(segment, rate->cycles))
			return false;
	}
	dsu_vector_for_each(knot, &segment->knots) {
		if (!add_piece(segment, knot->cycles))
			return false;
	}
	dsu_vector_sort(&segment->pieces, by_cycles);
	return dsu_slews_apply(&segment->slews, &segment->pieces);
}

/* Without samples the events are shown where their first block arrived, and have no bound. */
static bool place_unsynchronised(struct dsu_clock_segment *segment,
				 const struct dsu_epoch_evidence *epoch)
{
	if (!add_knots(segment, epoch->arrivals, epoch->arrival_count))
		return false;
	segment->synchronised = false;
	segment->is_floating = true;
	segment->knots.count = MIN(segment->knots.count, 1);
	return segment->knots.count ||
	       add_knot(segment, &(struct dsu_capture_sample){ .time = epoch->range.first });
}

static bool add_slews(struct dsu_clock_segment *segment, const struct dsu_epoch_evidence *epoch)
{
	dsu_samples samples = { 0 };
	bool stored = true;

	for (size_t i = 0; i < epoch->sample_count; i++)
		stored &= dsu_vector_push(&samples, *epoch->samples[i]);
	stored = stored && dsu_slews_fit(&segment->slews, &samples, 0);
	free(samples.items);
	return stored;
}

static void free_segment(struct dsu_clock_segment *segment)
{
	free(segment->rates.items);
	free(segment->knots.items);
	free(segment->pieces.items);
	dsu_slews_free(&segment->slews);
	dsu_slews_free(&segment->source_slews);
}

/* @is_raw chooses the host's clock that the card's is taken to be steady against. */
static bool fit_against(struct dsu_clock_segment *segment, const struct dsu_capture_header *header,
			const struct dsu_epoch_evidence *epoch, bool is_raw)
{
	*segment = (struct dsu_clock_segment){
		.epoch = epoch->range.epoch,
		.synchronised = true,
		/* The limit is on host time, and is applied to nominal time. */
		.wander = (double)MAX(header->wander_ppb, 1) / 1e18 * (1 + 4 * DRIFT_MAX),
		.period_min = 1e9 / (double)header->card.hz_max * (1 - HOST_DRIFT_MAX),
		.period_max = 1e9 / (double)header->card.hz_min * (1 + HOST_DRIFT_MAX),
	};
	if ((is_raw && !add_slews(segment, epoch)) || !add_rates(segment, epoch, header->card.hz) ||
	    !add_knots(segment, epoch->samples, epoch->sample_count) ||
	    (!segment->knots.count && !place_unsynchronised(segment, epoch)))
		return false;
	find_contradictions(segment);
	narrow_knots(segment);
	/* The times of version 1 stay as they were, since bookmarks and merged traces refer to them. */
	if (header->version > 1 && !segment->contradictions && !rate_is_measured(segment))
		keep_nominal_rate(segment);
	choose_partners(segment);
	return add_pieces(segment);
}

/* An emulator's clock is made of CLOCK_MONOTONIC, and so is steady only against that. */
static bool fit_segment(struct dsu_clock_segment *segment, const struct dsu_capture_header *header,
			const struct dsu_epoch_evidence *epoch)
{
	struct dsu_clock_segment slewed;
	bool stored;

	if (!fit_against(segment, header, epoch, !(header->flags & DSU_CAPTURE_MONOTONIC)))
		return false;
	if (!segment->contradictions || !segment->slews.pieces.count)
		return true;
	stored = fit_against(&slewed, header, epoch, false);
	free_segment(slewed.contradictions ? &slewed : segment);
	if (!slewed.contradictions)
		*segment = slewed;
	return stored;
}

static double slewed_time_of(const struct dsu_clock_segment *segment,
			     const struct dsu_clock_knot *knot)
{
	int64_t raw_ns = segment->origin_ns + dsu_clamp_time(knot->host);

	return knot->host + (double)(dsu_slews_map(&segment->slews, raw_ns) - raw_ns);
}

static bool add_segment(struct dsu_clock *clock, const struct dsu_capture_header *header,
			struct dsu_epoch_evidence epoch, double *longest)
{
	struct dsu_clock_segment *segment = &clock->segments.items[clock->segments.count++];
	const struct dsu_clock_knot *first, *last;
	double length;

	for (size_t i = 0; i < epoch.sample_count; i++)
		epoch.range.first = MIN(epoch.range.first, epoch.samples[i]->time);
	if (!fit_segment(segment, header, &epoch))
		return false;

	int64_t bound = dsu_clock_worst_bound(segment, epoch.range.first, epoch.range.last);

	clock->bound_ns = MAX(clock->bound_ns, bound);
	clock->contradictions += segment->contradictions;
	first = segment->knots.items;
	last = first + segment->knots.count - 1;
	length = slewed_time_of(segment, last) - slewed_time_of(segment, first);
	if (length > *longest && !segment->has_nominal_rate) {
		*longest = length;
		clock->drift_ppm = ((last->nominal - first->nominal) / *longest - 1) * 1e6;
	}
	return true;
}

static void move_segment(struct dsu_clock_segment *segment, double ns)
{
	int64_t shift = dsu_clamp_time((double)segment->origin_ns + ns) - segment->origin_ns;

	segment->origin_ns += shift;
	dsu_vector_for_each(piece, &segment->pieces)
		piece->ns += shift;
}

/*
 * The epochs of a saved log all arrive at once, and those of a slow link arrive late. A reader keeps
 * each stream in order, so it would squeeze the events of an epoch that overlaps the one before.
 */
static void separate_epochs(struct dsu_clock *clock, const struct dsu_clock_evidence *evidence)
{
	size_t count = evidence->epochs.count;
	double edges[DSU_MAX_CLUSTERS];

	/* Floating epochs move after those before them, and then before the next that has samples. */
	for (int way = 1; way >= -1; way -= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(edges); i++)
			edges[i] = way > 0 ? -INFINITY : INFINITY;
		for (size_t step = 0; step < count; step++) {
			size_t i = way > 0 ? step : count - 1 - step;
			const struct dsu_epoch_range *range = &evidence->epochs.items[i].range;
			struct dsu_clock_segment *segment = &clock->segments.items[i];
			uint64_t near = way > 0 ? range->first : range->last;
			uint64_t far = way > 0 ? range->last : range->first;
			double overlap = edges[range->clock] - (double)dsu_clock_map(segment, near);

			if (!evidence->epochs.items[i].has_records)
				continue;
			if (segment->is_floating && way * overlap > 0)
				move_segment(segment, overlap);
			edges[range->clock] = (double)dsu_clock_map(segment, far);
		}
	}
}

static bool add_segments(struct dsu_clock *clock, const struct dsu_capture_header *header,
			 const struct dsu_clock_evidence *evidence)
{
	double longest = 0;

	/* A vector's spare room would count, with a clock for each of many processes. */
	clock->segments.capacity = MAX(evidence->epochs.count, 1);
	clock->segments.items = calloc(clock->segments.capacity, sizeof(*clock->segments.items));
	if (!clock->segments.items)
		return false;
	dsu_vector_for_each(epoch, &evidence->epochs) {
		if (!add_segment(clock, header, *epoch, &longest))
			return false;
	}
	if (header->version > 1)
		separate_epochs(clock, evidence);
	return true;
}

struct dsu_error *dsu_clock_fit(struct dsu_clock *clock, const struct dsu_capture *capture)
{
	struct dsu_clock_evidence evidence;
	bool stored;

	*clock = (struct dsu_clock){ .samples = capture->samples.count, .drift_ppm = NAN };
	stored = dsu_clock_evidence_init(&evidence, capture) &&
		 add_segments(clock, &capture->header, &evidence);
	dsu_clock_evidence_free(&evidence);
	if (!clock->samples)
		clock->bound_ns = DSU_UNBOUNDED;
	return stored ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_clock_follow_knots(struct dsu_clock *clock, struct dsu_epoch_range range)
{
	struct dsu_clock_segment *segment = clock->segments.items;

	segment->pieces.count = 0;
	if (!add_pieces(segment))
		return dsu_no_memory();
	clock->bound_ns = dsu_clock_worst_bound(segment, range.first, range.last);
	return NULL;
}

void dsu_clock_free(struct dsu_clock *clock)
{
	dsu_vector_for_each(segment, &clock->segments)
		free_segment(segment);
	free(clock->segments.items);
}

// SPDX-License-Identifier: MIT
/*
 * Each end of a constraint is a moment on one host. Chains of constraints from and to host 0 say between
 * which of its times that moment lies, and that is a sample as a card's is. The tightest go through
 * the fit. All that is done on the hosts' raw clocks, which no time daemon slews.
 */
#include "clock/hosts.h"

#include <math.h>

#define SAMPLES_WANTED 256
#define SAMPLE_PERIOD_MIN_NS 250e3
#define SAMPLE_PERIOD_MAX_NS 250e6
/* A host with many ranks has more samples of its slews than are needed. */
#define SLEW_SPACING_NS (50 * NSEC_PER_MSEC)
/* Each constraint is to hold by this margin, so that rounding does not break it. */
#define MARGIN_NS 16
/* The constraints that are looked at, over all rounds, before some are left broken. */
#define SETTLING_EFFORT (256UL * DSU_CLOCK_CONSTRAINTS_KEPT)
/* A few constraints that contradict each other would use all of that. */
#define SETTLING_ROUNDS_MAX 16384

/* Times count from their host's first moment, where a double is exact enough. */
struct moment {
	uint32_t host;
	/* Its place in the solver's ends. */
	uint32_t end;
	double own;
	/* How far the end itself may lie from this moment. */
	double doubt;
	/* On host 0's clock. */
	double earliest, latest;
};

struct solver {
	struct dsu_host *hosts;
	size_t host_count;
	const struct dsu_clock_constraint *constraints;
	size_t constraint_count;
	/* By host, and then by time. */
	struct moment *moments;
	/* By constraint: the places of the sending and the receipt among the moments. */
	uint32_t *ends;
	/* By host. */
	struct stretch {
		struct dsu_slews slews;
		int64_t origin;
		struct moment *first, *last;
		/* As the fit has left them. */
		struct dsu_clock_knot *fitted;
	} * stretches;
};

static struct dsu_host_time time_of_end(const struct solver *solver, size_t end)
{
	return end % 2 ? solver->constraints[end / 2].received : solver->constraints[end / 2].sent;
}

static int by_host_time(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_capture_sample *)a)->before_ns,
			   ((const struct dsu_capture_sample *)b)->before_ns);
}

static bool fit_slews(struct dsu_slews *slews, const struct dsu_host *host)
{
	return dsu_slews_fit(slews, &host->samples, SLEW_SPACING_NS);
}

static int64_t raw_time_of(const struct solver *solver, struct dsu_host_time time)
{
	return dsu_slews_raw_time(&solver->stretches[time.host].slews, time.ns);
}

static int by_host_and_time(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return DSU_COMPARE(a->host, b->host) ?: DSU_COMPARE(a->own, b->own);
}

static void lay_out(struct solver *solver)
{
	size_t count = 2 * solver->constraint_count;

	for (size_t i = 0; i < solver->host_count; i++)
		solver->stretches[i].origin = INT64_MAX;
	for (size_t end = 0; end < count; end++) {
		struct dsu_host_time time = time_of_end(solver, end);

		solver->stretches[time.host].origin =
			MIN(solver->stretches[time.host].origin, raw_time_of(solver, time));
	}
	for (size_t end = 0; end < count; end++) {
		struct dsu_host_time time = time_of_end(solver, end);
		const struct stretch *stretch = &solver->stretches[time.host];
		double own = (double)(raw_time_of(solver, time) - stretch->origin);
		double doubt = time.bound_ns;

		if (stretch->slews.pieces.count)
			doubt = (doubt +
				 dsu_slews_error(&stretch->slews, time.ns, time.ns, doubt)) /
				stretch->slews.slope_min;
		solver->moments[end] = (struct moment){ time.host,
							end,
							own,
							doubt,
							time.host ? -INFINITY : own,
							time.host ? INFINITY : own };
	}
	qsort(solver->moments, count, sizeof(*solver->moments), by_host_and_time);
	for (struct moment *moment = solver->moments; moment < solver->moments + count; moment++) {
		struct stretch *stretch = &solver->stretches[moment->host];

		solver->ends[moment->end] = moment - solver->moments;
		stretch->first = stretch->first ?: moment;
		stretch->last = moment;
	}
}

/* Gives whether that was news. */
static bool confine(struct moment *moment, double earliest, double latest)
{
	bool is_news = earliest > moment->earliest + 1 || latest < moment->latest - 1;

	if (moment->host) {
		moment->earliest = MAX(moment->earliest, earliest);
		moment->latest = MIN(moment->latest, latest);
	}
	return is_news && moment->host;
}

static void confine_by_neighbour(struct moment *moment, const struct moment *neighbour)
{
	double since = moment->own - neighbour->own, doubt = fabs(since) * DSU_HOST_DRIFT_MAX;

	confine(moment, neighbour->earliest + since - doubt, neighbour->latest + since + doubt);
}

/* Each round makes the chains longer. Only a contradiction would make it go on for ever. */
static void follow_chains(struct solver *solver)
{
	bool has_news = true;

	for (size_t round = 0; has_news && round < 2 * solver->host_count; round++) {
		has_news = false;
		for (size_t i = 0; i < solver->constraint_count; i++) {
			struct moment *sent = &solver->moments[solver->ends[2 * i]],
				      *received = &solver->moments[solver->ends[2 * i + 1]];
			double doubt = sent->doubt + received->doubt;

			has_news |= confine(sent, -INFINITY, received->latest + doubt);
			has_news |= confine(received, sent->earliest - doubt, INFINITY);
		}
		for (size_t host = 1; host < solver->host_count; host++) {
			const struct stretch *stretch = &solver->stretches[host];

			for (struct moment *at = stretch->first; at != stretch->last; at++)
				confine_by_neighbour(at + 1, at);
			for (struct moment *at = stretch->last; at != stretch->first; at--)
				confine_by_neighbour(at - 1, at);
		}
	}
}

static double width_of(const struct moment *moment)
{
	return moment->latest - moment->earliest;
}

static uint64_t reference_time(const struct solver *solver, double since_origin)
{
	int64_t since = llround(fmin(fmax(since_origin, -DSU_TIME_MAX), DSU_TIME_MAX));

	return MAX(solver->stretches->origin + since, 0);
}

static bool add_sample(const struct solver *solver, struct dsu_capture *capture,
		       const struct moment *moment)
{
	struct dsu_capture_sample sample = {
		.before_ns = reference_time(solver, MIN(moment->earliest, moment->latest) - 1),
		.time = time_of_end(solver, moment->end).ns,
		.after_ns = reference_time(solver, MAX(moment->earliest, moment->latest) + 1),
	};

	return dsu_vector_push(&capture->samples, sample);
}

/* The first and the last moment, and between them the tightest of each period. */
static bool choose_samples(const struct solver *solver, const struct stretch *stretch,
			   struct dsu_capture *capture)
{
	double length = stretch->last->own;
	double period =
		MIN(MAX(length / SAMPLES_WANTED, SAMPLE_PERIOD_MIN_NS), SAMPLE_PERIOD_MAX_NS);
	const struct moment *best = NULL;
	bool stored = add_sample(solver, capture, stretch->first);

	for (const struct moment *at = stretch->first; at->own < length - SAMPLE_PERIOD_MIN_NS;
	     at++) {
		if (at->own < SAMPLE_PERIOD_MIN_NS)
			continue;
		if (best && at->own - best->own >= period) {
			stored &= add_sample(solver, capture, best);
			best = NULL;
		}
		if (!best || width_of(at) < width_of(best))
			best = at;
	}
	return stored && (!best || add_sample(solver, capture, best)) &&
	       add_sample(solver, capture, stretch->last);
}

/* To the fit, a host's slews are the changes of rate that a card reports. */
static bool report_slews(const struct dsu_slews *slews, struct dsu_capture *capture)
{
	struct dsu_card_info *card = &capture->header.card;
	struct dsu_epoch_range *range = capture->epochs.items;

	dsu_vector_for_each(piece, &slews->pieces) {
		struct dsu_capture_rate rate = { .time = MAX(piece->ns, 0),
						 .hz = llround(NSEC_PER_SEC * piece->slope) };

		range->first = MIN(range->first, rate.time);
		if (!dsu_vector_push(&capture->rates, rate))
			return false;
	}
	card->hz_min = llround(NSEC_PER_SEC * slews->slope_min * (1 - DSU_HOST_DRIFT_MAX));
	card->hz_max = llround(NSEC_PER_SEC * slews->slope_max * (1 + DSU_HOST_DRIFT_MAX));
	return true;
}

/* The map is to lead from the host's CLOCK_MONOTONIC to that of host 0. */
static struct dsu_error *add_slews(const struct solver *solver, struct dsu_host *host)
{
	struct dsu_clock_segment *segment = host->clock.segments.items;

	if (!fit_slews(&segment->source_slews, host) || !fit_slews(&segment->slews, solver->hosts))
		return dsu_no_memory();
	return dsu_clock_follow_knots(&host->clock, host->range);
}

static struct dsu_error *fit_host(const struct solver *solver, size_t number)
{
	struct stretch *stretch = &solver->stretches[number];
	struct dsu_host *host = &solver->hosts[number];
	struct dsu_epoch_range range = host->range;
	struct dsu_capture capture = {
		.header = { .wander_ppb = host->wander_ppb, .card.hz = NSEC_PER_SEC },
		.epochs = { &range, 1, 1 },
	};
	struct dsu_error *err;

	if (!stretch->first || !isfinite(width_of(stretch->first)))
		return NULL;
	err = report_slews(&stretch->slews, &capture) && choose_samples(solver, stretch, &capture) ?
		      dsu_clock_fit(&host->clock, &capture) :
		      dsu_no_memory();
	free(capture.samples.items);
	free(capture.rates.items);
	if (err)
		return err;
	for (const struct moment *at = stretch->first; at <= stretch->last; at++) {
		if (width_of(at) >= 0)
			continue;
		host->clock.contradictions++;
		host->clock.segments.items->synchronised = false;
		host->clock.bound_ns = DSU_UNBOUNDED;
	}
	return NULL;
}

/* Where a moment lies on its map: @share of the way from @knot to the next. NULL on host 0. */
struct footing {
	struct dsu_clock_knot *knot;
	const struct dsu_clock_knot *fitted;
	double share, time;
};

static bool find_footing(const struct solver *solver, size_t end, struct footing *footing)
{
	struct dsu_host_time time = time_of_end(solver, end);
	const struct dsu_clock_segment *segment = solver->hosts[time.host].clock.segments.items;
	struct dsu_clock_knot *knot;
	size_t i;

	*footing = (struct footing){ .time = solver->moments[solver->ends[end]].own };
	if (!time.host || !solver->stretches[time.host].fitted)
		return !time.host;
	i = MIN(dsu_clock_search(&segment->knots, (uint64_t)time.ns), segment->knots.count - 2);
	knot = footing->knot = &segment->knots.items[i];
	footing->fitted = &solver->stretches[time.host].fitted[i];
	footing->share = (dsu_clock_nominal(segment, time.ns) - knot->nominal) /
			 (knot[1].nominal - knot->nominal);
	footing->time = (double)(segment->origin_ns - solver->stretches->origin) + knot->host +
			(knot[1].host - knot->host) * footing->share;
	return true;
}

static double leverage_of(const struct footing *footing)
{
	return footing->knot ? pow(1 - footing->share, 2) + pow(footing->share, 2) : 0;
}

/* The truth lies in the fitted interval, so the knot stays in it, and its error covers all of it. */
static void move_knot(struct dsu_clock_knot *knot, const struct dsu_clock_knot *fitted, double ns)
{
	double off = fmin(fmax(knot->host + ns - fitted->host, -fitted->error), fitted->error);

	knot->host = fitted->host + off;
	knot->error = fitted->error + fabs(off);
}

static void move(const struct footing *footing, double ns)
{
	if (!footing->knot)
		return;
	move_knot(footing->knot, footing->fitted, ns * (1 - footing->share));
	move_knot(footing->knot + 1, footing->fitted + 1, ns * footing->share);
}

/* Gives whether any constraint was broken. Going beyond what is needed gets there sooner. */
static bool enforce_constraints(const struct solver *solver)
{
	bool any = false;

	for (size_t i = 0; i < solver->constraint_count; i++) {
		struct footing sent, received;
		double push;

		if (!find_footing(solver, 2 * i, &sent) ||
		    !find_footing(solver, 2 * i + 1, &received) ||
		    received.time - sent.time >= MARGIN_NS)
			continue;
		push = 1.5 * (2 * MARGIN_NS + sent.time - received.time) /
		       (leverage_of(&sent) + leverage_of(&received));
		move(&sent, -push);
		move(&received, push);
		any = true;
	}
	return any;
}

/*
 * The middles of the intervals are as good as any other point in them. Of the maps that the
 * samples allow, take one that the constraints between the samples allow too.
 */
static struct dsu_error *settle(const struct solver *solver)
{
	size_t rounds = MIN(SETTLING_EFFORT / (solver->constraint_count + 1), SETTLING_ROUNDS_MAX);

	for (size_t i = 1; i < solver->host_count; i++) {
		const struct dsu_clock *clock = &solver->hosts[i].clock;
		const struct dsu_clock_segment *segment = clock->segments.items;
		size_t size = segment ? segment->knots.count * sizeof(*segment->knots.items) : 0;

		if (!segment || segment->knots.count < 2 || clock->contradictions)
			continue;
		solver->stretches[i].fitted = malloc(size);
		if (!solver->stretches[i].fitted)
			return dsu_no_memory();
		memcpy(solver->stretches[i].fitted, segment->knots.items, size);
	}
	while (rounds-- && enforce_constraints(solver))
		;
	for (size_t i = 1; i < solver->host_count; i++) {
		if (solver->hosts[i].clock.segments.count)
			DSU_TRY(add_slews(solver, &solver->hosts[i]));
	}
	return NULL;
}

static struct dsu_error *solve(struct solver *solver)
{
	if (!solver->moments || !solver->ends || !solver->stretches)
		return dsu_no_memory();
	for (size_t i = 0; i < solver->host_count; i++) {
		dsu_vector_sort(&solver->hosts[i].samples, by_host_time);
		if (!fit_slews(&solver->stretches[i].slews, &solver->hosts[i]))
			return dsu_no_memory();
	}
	lay_out(solver);
	follow_chains(solver);
	for (size_t i = 1; i < solver->host_count; i++)
		DSU_TRY(fit_host(solver, i));
	return settle(solver);
}

struct dsu_error *dsu_hosts_fit(struct dsu_host *hosts, size_t count,
				const struct dsu_clock_constraints *constraints)
{
	struct solver solver = {
		.hosts = hosts,
		.host_count = count,
		.constraints = constraints->kept.items,
		.constraint_count = constraints->kept.count,
		.moments = calloc(2 * constraints->kept.count + 1, sizeof(*solver.moments)),
		.ends = calloc(2 * constraints->kept.count + 1, sizeof(*solver.ends)),
		.stretches = calloc(count, sizeof(*solver.stretches)),
	};
	struct dsu_error *err = solve(&solver);

	for (size_t i = 0; solver.stretches && i < count; i++) {
		free(solver.stretches[i].fitted);
		dsu_slews_free(&solver.stretches[i].slews);
	}
	free(solver.stretches);
	free(solver.ends);
	free(solver.moments);
	return err;
}

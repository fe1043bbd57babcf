// SPDX-License-Identifier: MIT
/* The fit, on made-up clocks whose truth is known. */
#include "clock/clock.h"

#include <math.h>
#include "daemon.h"
#include "unit.h"

#define NOMINAL_HZ 400e6L
#define BOOT_NS 1234567890123456LL
#define PROBES 20000

struct scenario {
	const char *name;
	double seconds, period_s, drift_ppm, wander_ppm, wander_period_s;
	/* Each way of a round trip takes a random time up to this. */
	double out_ns, back_ns;
	/* From a third of the run to two thirds. */
	double step_hz;
	bool step_reported;
	int64_t bound_at_most;
	/* The host's clock is slewed by up to this, with a rest between two slews. */
	double slew_ppm, rest_s;
	/* The kernel does not say so; the card's clock is slewed too; the samples are of version 1. */
	bool hides_slews, follows_host, lacks_raw_times;
};

static const struct scenario scenarios[] = {
	{ "drift alone", 10, 0.25, 50, 0, 1, 200, 200, .bound_at_most = 600 },
	{ "fast wander at the limit", 10, 0.25, -50, 10, 0.5, 200, 200, .bound_at_most = 600 },
	{ "slow wander at the limit", 60, 0.25, 50, 10, 40, 5, 5, .bound_at_most = 100,
	  .lacks_raw_times = true },
	{ "samples far apart", 100, 10, 50, 10, 30, 200, 200, .bound_at_most = 200000 },
	{ "slow out, fast back", 10, 0.25, 50, 10, 2, 100000, 10, .bound_at_most = 60000 },
	{ "a loaded host", 10, 0.002, 50, 10, 2, 900000, 900000, .bound_at_most = 1000000 },
	{ "a day", 86400, 0.25, 50, 10, 7, 200, 200, .bound_at_most = 600 },
	{ "reported steps", 10, 0.25, 50, 10, 2, 200, 200, 300e6, true, .bound_at_most = 600 },
	{ "unreported steps", 10, 0.25, 50, 10, 2, 200, 200, 300e6, false,
	  .bound_at_most = 100000000 },
	{ "no raw times", 10, 0.25, 50, 10, 2, 200, 200, .bound_at_most = 400,
	  .lacks_raw_times = true },
	{ "a quiet daemon", 20, 0.25, 50, 10, 2, 200, 200, .bound_at_most = 4000, 5, 0.26 },
	{ "the slews of ntpd", 20, 0.25, 50, 10, 2, 200, 200, .bound_at_most = 300000, 500, 0.26 },
	{ "the slews of chrony", 20, 0.25, -50, 10, 2, 200, 200, .bound_at_most = 45000000, 83333,
	  0.26 },
	{ "slews, and slow exchanges", 20, 0.25, 50, 10, 2, 9e6, 9e6, .bound_at_most = 70000000,
	  83333, 0.3 },
	{ "slews, and reported steps", 20, 0.25, 50, 10, 2, 200, 200, 300e6, true,
	  .bound_at_most = 45000000, 83333, 0.26 },
	{ "slews, and unreported steps", 20, 0.25, 50, 10, 2, 200, 200, 300e6, false,
	  .bound_at_most = 150000000, 83333, 0.26 },
	{ "slews that the kernel hides", 20, 0.25, 50, 10, 2, 200, 200, .bound_at_most = 300000,
	  500, 1, .hides_slews = true },
	{ "a card that is slewed too", 20, 0.25, 50, 10, 2, 200, 200, .bound_at_most = 600, 83333,
	  0.26, .follows_host = true },
	{ "many slews between samples", 100, 10, 50, 10, 30, 200, 200, .bound_at_most = 2000000000,
	  83333, 0.26 },
};

/* The card's own idea of the time that has passed at @ns. */
static long double oscillator(const struct scenario *s, long double ns)
{
	long double omega = 2 * M_PIl / (s->wander_period_s * 1e9L);

	return ns * (1 + s->drift_ppm / 1e6L) +
	       s->wander_ppm / 1e15L * (1 - cosl(omega * ns)) / omega / omega;
}

static uint64_t cycles_of(const struct scenario *s, long double own_ns)
{
	long double third = s->seconds * 1e9L / 3;
	long double stepped = s->step_hz ? fminl(fmaxl(own_ns - third, 0), third) : 0;

	return (1ULL << 60) +
	       (uint64_t)((own_ns * NOMINAL_HZ + stepped * (s->step_hz - NOMINAL_HZ)) / 1e9L);
}

static struct daemon host;

/* The scenarios' times are on the host's raw clock. */
static uint64_t cycles_at(const struct scenario *s, int64_t ns)
{
	return cycles_of(s, oscillator(s, s->follows_host ? slewed_time(&host, 0, ns) : ns));
}

static void take_samples(const struct scenario *s, struct dsu_capture *capture)
{
	int64_t end = (int64_t)(s->seconds * 1e9), period = (int64_t)(s->period_s * 1e9);

	capture->header.wander_ppb = 10000;
	capture->header.card =
		(struct dsu_card_info){ .hz = NOMINAL_HZ, .hz_min = 299e6, .hz_max = 401e6 };
	for (int64_t ns = 0; ns <= end; ns += period) {
		struct dsu_capture_sample sample =
			sample_host(&host, BOOT_NS, ns - (int64_t)(drand48() * s->out_ns),
				    cycles_at(s, ns), ns + (int64_t)(drand48() * s->back_ns));

		if (s->lacks_raw_times)
			memset(&sample.raw_before_ns, 0,
			       sizeof(sample) - sizeof(struct dsu_clock_sample));
		dsu_vector_push(&capture->samples, sample);
	}
	for (int i = 1; s->step_reported && i <= 2; i++)
		dsu_vector_push(&capture->rates, (struct dsu_capture_rate){
							 cycles_of(s, s->seconds * 1e9L / 3 * i),
							 i == 1 ? s->step_hz : NOMINAL_HZ, 0, 0 });
	dsu_vector_push(&capture->epochs,
			(struct dsu_epoch_range){ 0, cycles_at(s, 0), cycles_at(s, end), 0 });
}

static void invent(const struct scenario *s, struct dsu_capture *capture)
{
	host = invent_daemon(s->seconds, s->slew_ppm, s->rest_s * 1e9);
	host.is_hidden = s->hides_slews;
	take_samples(s, capture);
}

static void run_scenario(const struct scenario *s)
{
	struct dsu_capture capture = { .fd = -1 };
	const struct dsu_clock_segment *segment;
	int64_t previous = 0;
	struct dsu_clock clock;

	invent(s, &capture);
	assert_null(dsu_clock_fit(&clock, &capture));
	segment = dsu_clock_segment(&clock, 0);
	expect(s->name, clock.bound_ns <= s->bound_at_most);
	expect(s->name, !clock.contradictions == (!s->step_hz || s->step_reported));
	/* Also a tenth beyond the last sample, where the bound grows. */
	for (int i = 0; i < PROBES; i++) {
		int64_t ns = (int64_t)((i + drand48()) / PROBES * s->seconds * 1.1e9);
		uint64_t cycles = cycles_at(s, ns);
		int64_t mapped = dsu_clock_map(segment, cycles),
			bound = dsu_clock_bound(segment, cycles);

		expect(s->name, llabs(mapped - slewed_time(&host, BOOT_NS, ns)) <= bound);
		expect(s->name, mapped >= previous);
		expect(s->name, (double)ns > s->seconds * 1e9 || bound <= clock.bound_ns);
		previous = mapped;
	}
	dsu_clock_free(&clock);
	dsu_capture_close(&capture);
}

/* Half a millisecond lies between two exchanges, either of which the host may have held up. */
static void slow_exchanges_do_not_stretch_a_short_capture(void **state)
{
	static const int64_t delays[][4] = { { 200, 200, 50, 3000000 },
					     { 2000000, 200, 200, 200 },
					     { 900000, 50, 50, 3000000 },
					     { 200, 200, 300000, 50 } };
	const struct scenario s = { "short", 0.0005, 0.0005, 50, 0, 1, .bound_at_most = 3100000 };
	const int64_t end = 500000;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(delays); i++) {
		struct dsu_capture capture = { .fd = -1, .header.version = DSU_CAPTURE_VERSION };
		int64_t mapped[2];
		struct dsu_clock clock;

		invent(&s, &capture);
		assert_int_equal(capture.samples.count, 2);
		for (size_t k = 0; k < 2; k++)
			capture.samples.items[k] =
				sample_host(&host, BOOT_NS, (int64_t)k * end - delays[i][2 * k],
					    cycles_at(&s, (int64_t)k * end),
					    (int64_t)k * end + delays[i][2 * k + 1]);
		assert_null(dsu_clock_fit(&clock, &capture));
		for (int k = 0; k < 2; k++) {
			mapped[k] = dsu_clock_map(clock.segments.items, cycles_at(&s, k * end));
			assert_true(llabs(mapped[k] - slewed_time(&host, BOOT_NS, k * end)) <=
				    clock.bound_ns);
		}
		assert_in_range(mapped[1] - mapped[0], end - 50, end + 50);
		assert_true(clock.bound_ns <= s.bound_at_most && isnan(clock.drift_ppm));
		dsu_clock_free(&clock);
		dsu_capture_close(&capture);
	}
}

static void the_bound_holds(void **state)
{
	(void)state;
	srand48(1);
	for (size_t i = 0; i < ARRAY_SIZE(scenarios); i++) {
		for (int round = 0; round < (scenarios[i].seconds > 1000 ? 1 : 10); round++)
			run_scenario(&scenarios[i]);
	}
}

/* It is small enough to be a daemon's, but the raw clock shows that it is the card's. */
static void a_small_unreported_step_is_found_among_slews(void **state)
{
	const struct scenario s = {
		"10 ppm",	   20,	0.25, 50, 0, 1, 20, 20, NOMINAL_HZ * (1 + 10e-6),
		.slew_ppm = 83333, 0.26
	};
	struct dsu_capture capture = { .fd = -1 };
	struct dsu_clock clock;

	(void)state;
	invent(&s, &capture);
	assert_null(dsu_clock_fit(&clock, &capture));
	assert_in_range(clock.contradictions, 2, 4);
	dsu_clock_free(&clock);
	dsu_capture_close(&capture);
}

static void one_change_of_slew_is_followed_closely(void **state)
{
	struct dsu_capture capture = { .fd = -1 };
	const struct dsu_clock_segment *segment;
	struct dsu_clock clock;

	(void)state;
	host = (struct daemon){ .count = 2, .changes = { { 2.1e9, 0.083333 }, { 5.4e9, -1e-5 } } };
	take_samples(scenarios, &capture);
	assert_null(dsu_clock_fit(&clock, &capture));
	segment = dsu_clock_segment(&clock, 0);
	for (int64_t ns = 0; ns < 10 * NSEC_PER_SEC; ns += NSEC_PER_MSEC)
		assert_in_range(llabs(dsu_clock_map(segment, cycles_at(scenarios, ns)) -
				      slewed_time(&host, BOOT_NS, ns)),
				0, 400);
	assert_in_range(dsu_clock_bound(segment, cycles_at(scenarios, 4e9)), 1, 600);
	dsu_clock_free(&clock);
	dsu_capture_close(&capture);
}

static void records_without_samples_are_unsynchronised(void **state)
{
	struct dsu_capture capture = { .fd = -1 };
	struct dsu_clock clock;

	(void)state;
	invent(scenarios, &capture);
	dsu_vector_push(&capture.epochs, (struct dsu_epoch_range){ 1, 5, 500, 0 });
	assert_null(dsu_clock_fit(&clock, &capture));
	assert_true(clock.bound_ns == DSU_UNBOUNDED);
	assert_true(dsu_clock_bound(dsu_clock_segment(&clock, 1), 100) == DSU_UNBOUNDED);
	assert_in_range(dsu_clock_bound(dsu_clock_segment(&clock, 0), cycles_at(scenarios, 1e9)), 1,
			600);
	dsu_clock_free(&clock);
	dsu_capture_close(&capture);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_bound_holds),
		cmocka_unit_test(slow_exchanges_do_not_stretch_a_short_capture),
		cmocka_unit_test(a_small_unreported_step_is_found_among_slews),
		cmocka_unit_test(one_change_of_slew_is_followed_closely),
		cmocka_unit_test(records_without_samples_are_unsynchronised),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/* Aligning hosts, on made-up clocks and messages whose truth is known. */
#include "clock/hosts.h"

#include <math.h>
#include "daemon.h"
#include "unit.h"

#define HOSTS_MAX 8
#define PROBES 2000
#define SAMPLE_PERIOD_NS (250 * NSEC_PER_MSEC)
#define WANDER_PPB 10000

struct scenario {
	const char *name;
	unsigned int hosts, laps;
	/* A token goes round. Each hop takes from the least to twice that, and each lap rests. */
	double hop_ns, last_hop_ns, rest_ns;
	/* Of the last host; the others have less. The wander has a period of 10 s. */
	double drift_ppm, wander_ppm;
	int64_t bound_at_most;
	/* Each host has a daemon of its own, which slews its clock by up to this. */
	double slew_ppm;
};

static const struct scenario scenarios[] = {
	{ "ping-pong", 2, 5000, 1000, 1000, 1e5, 50, 0, 5000, 0 },
	{ "a ring, one way", 8, 2000, 1000, 1000, 1e5, -200, 0, 30000, 0 },
	{ "slow out, fast back", 2, 5000, 100000, 100, 1e5, 50, 0, 150000, 0 },
	{ "wander at the limit", 3, 5000, 1000, 1000, 5e6, 100, 10, 10000, 0 },
	{ "long silences", 3, 20, 1000, 1000, 1e10, 100, 10, 150000, 0 },
	{ "more than is kept", 4, 100000, 1000, 1000, 1e5, 100, 1, 15000, 0 },
	{ "quiet daemons", 3, 200, 1000, 1000, 5e7, 100, 10, 40000, 5 },
	{ "the slews of ntpd", 2, 100, 1000, 1000, 1e8, 100, 10, 2000000, 500 },
	{ "the slews of chrony", 3, 100, 1000, 1000, 1e8, 100, 10, 100000000, 83333 },
};

static struct daemon daemons[HOSTS_MAX];

static int64_t origin_of(unsigned int host)
{
	return (host * 7 % 5 + 1) * 1000000 * NSEC_PER_SEC;
}

static int64_t raw_clock_of(const struct scenario *s, unsigned int host, double ns)
{
	double share = (double)host / (s->hosts - 1), omega = 2 * M_PI / 1e10;
	double off =
		ns * s->drift_ppm / 1e6 + s->wander_ppm / 1e15 * sin(omega * ns) / omega / omega;

	return llround(ns + share * off);
}

static struct dsu_host_time clock_of(const struct scenario *s, unsigned int host, double ns)
{
	return (struct dsu_host_time){
		slewed_time(&daemons[host], origin_of(host), raw_clock_of(s, host, ns)), host, 1
	};
}

/* Gives how long it took. With @hosts, checks that each message is mapped forward. */
static double run_laps(const struct scenario *s, struct dsu_clock_constraints *constraints,
		       const struct dsu_host *hosts)
{
	unsigned short seed[3] = { 1 };
	double now = 0;

	for (unsigned int hop = 0; hop < s->laps * s->hosts; hop++) {
		unsigned int from = hop % s->hosts, to = (hop + 1) % s->hosts;
		struct dsu_host_time ends[2];

		now += hop && !from ? s->rest_ns * (1 + erand48(seed)) / 2 : 0;
		ends[0] = clock_of(s, from, now);
		now += (to ? s->hop_ns : s->last_hop_ns) * (1 + erand48(seed));
		ends[1] = clock_of(s, to, now);
		if (constraints)
			assert_true(dsu_clock_constraints_add(
				constraints, (struct dsu_clock_constraint){ ends[0], ends[1] }));
		for (int i = 0; hosts && i < 2; i++) {
			if (ends[i].host)
				ends[i].ns = dsu_clock_map(hosts[ends[i].host].clock.segments.items,
							   ends[i].ns);
		}
		/* Where a slew begins or ends, its place is known only to within the bound. */
		expect(s->name, !hosts || s->slew_ppm || ends[0].ns < ends[1].ns);
	}
	return now;
}

static void fit(const struct scenario *s, struct dsu_clock_constraints *constraints,
		struct dsu_host *hosts, double length)
{
	for (unsigned int i = 0; i < s->hosts; i++) {
		hosts[i] = (struct dsu_host){ { 0, clock_of(s, i, 0).ns, clock_of(s, i, length).ns,
						0 },
					      .wander_ppb = WANDER_PPB };
		for (int64_t ns = 0; s->slew_ppm && ns < (int64_t)length + SAMPLE_PERIOD_NS;
		     ns += SAMPLE_PERIOD_NS)
			dsu_vector_push(&hosts[i].samples,
					sample_host(&daemons[i], origin_of(i), ns, 0, ns));
	}
	assert_false(failed(dsu_hosts_fit(hosts, s->hosts, constraints)));
	for (unsigned int i = 0; i < s->hosts; i++)
		free(hosts[i].samples.items);
	assert_in_range(constraints->kept.count, 1, DSU_CLOCK_CONSTRAINTS_KEPT);
	dsu_clock_constraints_free(constraints);
}

static void check_host(const struct scenario *s, unsigned int host, const struct dsu_clock *clock,
		       double length)
{
	expect(s->name, !clock->contradictions && clock->bound_ns <= s->bound_at_most);
	for (int probe = 0; probe <= PROBES; probe++) {
		double ns = length * probe / PROBES;
		int64_t own = clock_of(s, host, ns).ns;
		int64_t bound = dsu_clock_bound(clock->segments.items, own);
		int64_t error = dsu_clock_map(clock->segments.items, own) - clock_of(s, 0, ns).ns;

		expect(s->name, llabs(error) <= bound && bound <= clock->bound_ns);
	}
}

static void times_are_within_the_bound_and_constraints_hold(void **state)
{
	(void)state;
	for (const struct scenario *s = scenarios; s < scenarios + ARRAY_SIZE(scenarios); s++) {
		struct dsu_clock_constraints constraints = { 0 };
		struct dsu_host hosts[HOSTS_MAX];
		double length = run_laps(s, NULL, NULL);

		for (unsigned int i = 0; i < s->hosts; i++)
			daemons[i] = invent_daemon(length / 1e9, s->slew_ppm, 1e9);
		run_laps(s, &constraints, NULL);
		fit(s, &constraints, hosts, length);
		run_laps(s, NULL, hosts);
		for (unsigned int i = 1; i < s->hosts; i++) {
			check_host(s, i, &hosts[i].clock, length);
			dsu_clock_free(&hosts[i].clock);
		}
	}
	memset(daemons, 0, sizeof(daemons));
}

static void a_host_that_never_answers_gets_no_map(void **state)
{
	struct dsu_clock_constraints constraints = { 0 };
	struct dsu_host hosts[2];

	(void)state;
	dsu_clock_constraints_add(&constraints,
				  (struct dsu_clock_constraint){ clock_of(scenarios, 0, 0),
								 clock_of(scenarios, 1, 1000) });
	fit(scenarios, &constraints, hosts, 1000);
	assert_int_equal(hosts[1].clock.segments.count, 0);
}

static void a_clock_beyond_the_limit_is_found_out(void **state)
{
	const struct scenario racing = { "racing", 2, 1000, 1000, 1000, 1e5, .drift_ppm = 2000 };
	struct dsu_clock_constraints constraints = { 0 };
	struct dsu_host hosts[2];

	(void)state;
	fit(&racing, &constraints, hosts, run_laps(&racing, &constraints, NULL));
	assert_true(hosts[1].clock.contradictions);
	assert_true(hosts[1].clock.bound_ns == DSU_UNBOUNDED);
	dsu_clock_free(&hosts[1].clock);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_are_within_the_bound_and_constraints_hold),
		cmocka_unit_test(a_host_that_never_answers_gets_no_map),
		cmocka_unit_test(a_clock_beyond_the_limit_is_found_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

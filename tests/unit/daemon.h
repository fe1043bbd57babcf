/* SPDX-License-Identifier: MIT */
/* A made-up time daemon, which slews a host's clock at random. */
#ifndef DSU_TESTS_DAEMON_H
#define DSU_TESTS_DAEMON_H

#include <math.h>
#include "clock/host_clock.h"

#define CHANGES_MAX 256
/* How far CLOCK_MONOTONIC has come from the raw clock, before the test begins. */
#define EARLIER_SLEWS_NS 987654321

struct daemon {
	/* Whether adjtimex() says 0, whatever is going on. */
	bool is_hidden;
	size_t count;
	struct change {
		double raw_ns, slew;
	} changes[CHANGES_MAX];
};

/* Slews of up to @ppm last from 10 us to 1 s, and @rest_ns or more lie between them. */
static inline struct daemon invent_daemon(double seconds, double ppm, double rest_ns)
{
	struct daemon daemon = { 0 };
	double base = 0;

	for (double now = drand48() * rest_ns; ppm && daemon.count < CHANGES_MAX;) {
		double length = 1e4 * pow(1e5, drand48());

		if (now + length > seconds * 1e9)
			break;
		daemon.changes[daemon.count++] =
			(struct change){ now, base + ppm / 1e6 * (2 * drand48() - 1) };
		base = drand48() < 0.5 ? base : fmin(ppm, 100) / 1e6 * (2 * drand48() - 1);
		daemon.changes[daemon.count++] = (struct change){ now + length, base };
		now += length + rest_ns * (1 + drand48());
	}
	return daemon;
}

/* What the daemon has added to the clock by @raw_ns. */
static inline int64_t slewed_by(const struct daemon *daemon, double raw_ns, double *slew)
{
	double added = 0;

	*slew = 0;
	for (size_t i = 0; i < daemon->count && daemon->changes[i].raw_ns <= raw_ns; i++) {
		added += (daemon->changes[i].slew - *slew) * (raw_ns - daemon->changes[i].raw_ns);
		*slew = daemon->changes[i].slew;
	}
	return llround(added);
}

static inline int64_t slewed_time(const struct daemon *daemon, int64_t origin, int64_t raw_ns)
{
	return origin + raw_ns + slewed_by(daemon, (double)raw_ns, &(double){ 0 });
}

static inline struct dsu_host_reading read_host(const struct daemon *daemon, int64_t origin,
						int64_t raw_ns)
{
	double slew;
	int64_t added = slewed_by(daemon, (double)raw_ns, &slew);

	return (struct dsu_host_reading){ origin + raw_ns + added,
					  EARLIER_SLEWS_NS + added + lrand48() % 41 - 20, 21,
					  daemon->is_hidden ? 0 : (int32_t)lround(slew * 1e9) };
}

/* The recorder's sample of an exchange from @before to @after, in a burst of 100 us or more. */
static inline struct dsu_capture_sample sample_host(const struct daemon *daemon, int64_t origin,
						    int64_t before, uint64_t time, int64_t after)
{
	struct dsu_host_reading first = read_host(daemon, origin, before - 80000),
				last = read_host(daemon, origin, after + 20000);
	struct dsu_clock_sample exchange = { slewed_time(daemon, origin, before), time,
					     slewed_time(daemon, origin, after), 0, 0 };

	return dsu_add_raw_times(&exchange, &first, &last);
}

#endif

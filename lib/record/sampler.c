// SPDX-License-Identifier: MIT
#include "record/sampler.h"

#include <math.h>
#include "clock/host_clock.h"

#define DEFAULT_PERIOD_NS (250 * NSEC_PER_MSEC)
#define PERIOD_MIN_NS (2 * NSEC_PER_MSEC)
/* A time daemon may change the host's rate every second. */
#define PERIOD_MAX_NS NSEC_PER_SEC
/* A card that does not answer keeps the recorder waiting, so it is asked less often. */
#define SILENT_PERIOD_NS (2 * NSEC_PER_SEC)
#define BURSTS_MAX 3
/* Of the bound wanted, so much is kept for late wake-ups and slower exchanges. */
#define MARGIN 0.7

static int64_t error_of(const struct dsu_capture_sample *sample)
{
	return (int64_t)(sample->after_ns - sample->before_ns) / 2 + 1 + 2L * sample->raw_error_ns;
}

/* From bound = error + wander * period^2 / 8. */
static int64_t period_for(const struct dsu_sampler *sampler, const struct dsu_record_plan *plan)
{
	double error = (double)sampler->recent_error, wanted = (double)plan->wanted_bound_ns;
	/* If the exchanges alone take more, it is no use to shrink the rest to nothing. */
	double room = fmax(MARGIN * (wanted - error), wanted / 20);
	double period = sqrt(8 * room / ((double)plan->wander_ppb / 1e18));

	if (!plan->wanted_bound_ns)
		return DEFAULT_PERIOD_NS;
	return (int64_t)fmin(fmax(period, PERIOD_MIN_NS), PERIOD_MAX_NS);
}

static bool take_burst(struct dsu_link *link, unsigned int clock, struct dsu_capture_sample *sample)
{
	struct dsu_host_reading first = dsu_read_host_clock(), last;
	struct dsu_clock_sample exchange = { .epoch = clock };

	if (link->ops->request(link, DSU_IOC_CLOCK, &exchange))
		return false;
	last = dsu_read_host_clock();
	*sample = dsu_add_raw_times(&exchange, &first, &last);
	return true;
}

bool dsu_sampler_take(struct dsu_sampler *sampler, const struct dsu_record_plan *plan,
		      struct dsu_link *link, bool insist, struct dsu_capture_sample *sample)
{
	int64_t error = INT64_MAX;

	/* A slow burst usually means that the host was busy for a moment. */
	for (int i = 0; i < BURSTS_MAX && error > 3 * sampler->best_error; i++) {
		struct dsu_capture_sample next;

		if (!take_burst(link, sampler->clock, &next)) {
			if (!insist)
				break;
		} else if (error_of(&next) < error) {
			error = error_of(&next);
			*sample = next;
		}
	}
	if (error == INT64_MAX) {
		sampler->due =
			dsu_now_ns() +
			(++sampler->failures < BURSTS_MAX ? DEFAULT_PERIOD_NS : SILENT_PERIOD_NS);
		return false;
	}
	sampler->failures = 0;
	sampler->best_error = MIN(sampler->best_error ?: error, error);
	sampler->recent_error = MAX(error, sampler->recent_error - sampler->recent_error / 8);
	sampler->due = (int64_t)sample->after_ns +
		       MAX(period_for(sampler, plan), link->sample_period_min_ns);
	return true;
}

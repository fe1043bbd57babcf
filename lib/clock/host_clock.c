// SPDX-License-Identifier: MIT
#include "clock/host_clock.h"

#include <math.h>
#include <sys/timex.h>
#include <unistd.h>
#include "base/vector.h"

#define READING_TRIES 8
/* Each second, the kernel's loop takes 1 / 2^(this + its time constant) off its offset. */
#define SHIFT_PLL 2
/* adjtime() works off its offset at this rate. */
#define ADJTIME_PPB 500000

/* Both calls only read. If they are refused the slew is 0, and the fit sees it in the offsets. */
static int32_t slew_ppb(void)
{
	struct timex loop = { 0 }, single = { .modes = ADJ_OFFSET_SS_READ };
	double ppb;

	if (adjtimex(&loop) < 0 || adjtimex(&single) < 0)
		return 0;
	ppb = (double)(loop.tick * sysconf(_SC_CLK_TCK) * NSEC_PER_USEC - NSEC_PER_SEC) +
	      (double)loop.freq * 1000 / 65536;
	/* This second's share has been taken off the offset already. */
	ppb += (double)loop.offset * (loop.status & STA_NANO ? 1 : NSEC_PER_USEC) /
	       (exp2((double)(SHIFT_PLL + loop.constant)) - 1);
	return (int32_t)lround(ppb) + DSU_COMPARE(single.offset, 0) * ADJTIME_PPB;
}

struct dsu_host_reading dsu_read_host_clock(void)
{
	struct dsu_host_reading best = { .error_ns = INT64_MAX, .slew_ppb = slew_ppb() };

	for (int i = 0; i < READING_TRIES; i++) {
		int64_t before = dsu_clock_ns(CLOCK_MONOTONIC_RAW), ns = dsu_now_ns();
		int64_t error = (dsu_clock_ns(CLOCK_MONOTONIC_RAW) - before + 1) / 2;

		if (error < best.error_ns)
			best = (struct dsu_host_reading){ ns, ns - before - error, error,
							  best.slew_ppb };
	}
	return best;
}

static uint64_t raw_time_of(uint64_t ns, const struct dsu_host_reading *first,
			    const struct dsu_host_reading *last)
{
	double share = (double)((int64_t)ns - first->ns) / (double)MAX(last->ns - first->ns, 1);

	return ns - first->offset_ns -
	       llround((double)(last->offset_ns - first->offset_ns) * fmin(fmax(share, 0), 1));
}

struct dsu_capture_sample dsu_add_raw_times(const struct dsu_clock_sample *sample,
					    const struct dsu_host_reading *first,
					    const struct dsu_host_reading *last)
{
	double moved = (double)(last->offset_ns - first->offset_ns);
	double seconds = ((double)(last->ns - first->ns) - moved) / NSEC_PER_SEC;
	/* A change of slew between the readings shows as a movement that neither slew explains. */
	double error = (double)MAX(first->error_ns, last->error_ns) + 1 +
		       fmax(fabs(moved - first->slew_ppb * seconds),
			    fabs(moved - last->slew_ppb * seconds));

	return (struct dsu_capture_sample){
		.before_ns = sample->before_ns,
		.time = sample->time,
		.after_ns = sample->after_ns,
		.epoch = sample->epoch,
		.raw_before_ns = raw_time_of(sample->before_ns, first, last),
		.raw_after_ns = raw_time_of(sample->after_ns, first, last),
		.raw_error_ns = (uint32_t)fmin(ceil(error), UINT32_MAX),
		.slew_ppb = last->slew_ppb,
	};
}

// SPDX-License-Identifier: MIT
/*
 * CUPTI wants a clock that counts nanoseconds, and our events are stamped in ticks. So it gets the
 * ticks times a constant, which is undone for its records whether or not it was measured well.
 */
#include <unistd.h>
#include <dsutrace/module.h>
#include "base/base.h"
#include "cuda_parts.h"

#define SAMPLE_TRIES 16
#define CALIBRATION_US 20000

struct sample {
	uint64_t ns, ticks;
};

static struct sample origin;
static double ns_per_tick;

/* Of several tries, it keeps the one that was least disturbed. */
static struct sample take_sample(void)
{
	uint64_t shortest = UINT64_MAX;
	struct sample best = { 0 };

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		uint64_t before = dsu_probe_ticks(), ns = dsu_now_ns();
		uint64_t length = dsu_probe_ticks() - before;

		if (length < shortest) {
			shortest = length;
			best = (struct sample){ ns, before + length / 2 };
		}
	}
	return best;
}

void dsu_start_gpu_clock(void)
{
	struct sample first = take_sample();

	do {
		usleep(CALIBRATION_US);
		origin = take_sample();
	} while (origin.ns - first.ns < CALIBRATION_US * NSEC_PER_USEC);
	ns_per_tick = (double)(origin.ns - first.ns) / (double)(origin.ticks - first.ticks);
}

uint64_t dsu_read_gpu_clock(void)
{
	return origin.ns +
	       (int64_t)((double)(int64_t)(dsu_probe_ticks() - origin.ticks) * ns_per_tick);
}

uint64_t dsu_gpu_time_to_ticks(uint64_t ns)
{
	return origin.ticks + (int64_t)((double)(int64_t)(ns - origin.ns) / ns_per_tick);
}

// SPDX-License-Identifier: MIT
/* The clock that traced processes stamp their events with. */
#include "record/process.h"

#include <unistd.h>
#include "base/file.h"
#include "clock/host_clock.h"

#define SAMPLE_TRIES 16
#define CALIBRATION_US 2000
/* The clock fit copes with a nominal rate that is wrong by up to 1%. */
#define CALIBRATION_ERROR 1e-3
#define RATE_RANGE 0.01

static uint64_t read_ticks(bool counts_cycles)
{
#ifdef __x86_64__
	if (counts_cycles) {
		__builtin_ia32_lfence();
		return __builtin_ia32_rdtsc();
	}
#endif
	return dsu_now_ns();
}

struct dsu_capture_sample dsu_process_clock_sample(bool counts_cycles)
{
	struct dsu_host_reading first = dsu_read_host_clock(), last;
	struct dsu_clock_sample best = { .after_ns = UINT64_MAX };

	for (int i = 0; i < SAMPLE_TRIES; i++) {
		struct dsu_clock_sample next = { .before_ns = dsu_now_ns() };

		next.time = read_ticks(counts_cycles);
		next.after_ns = dsu_now_ns();
		if (next.after_ns - next.before_ns < best.after_ns - best.before_ns)
			best = next;
	}
	last = dsu_read_host_clock();
	return dsu_add_raw_times(&best, &first, &last);
}

static double raw_width_of(const struct dsu_capture_sample *sample)
{
	return (double)(sample->raw_after_ns - sample->raw_before_ns) + 2.0 * sample->raw_error_ns;
}

static uint64_t measure_rate(void)
{
	struct dsu_capture_sample first = dsu_process_clock_sample(true), last;
	double length;

	do {
		usleep(CALIBRATION_US);
		last = dsu_process_clock_sample(true);
		length = (double)(last.raw_before_ns - first.raw_before_ns);
	} while (raw_width_of(&first) + raw_width_of(&last) > length * CALIBRATION_ERROR);
	return (uint64_t)((double)(last.time - first.time) / length * NSEC_PER_SEC);
}

void dsu_process_commons_set_clock(struct dsu_process_commons *commons,
				   const struct dsu_capture_header *header)
{
	/* The kernel strikes the cycle counter off this list if processors disagree about it. */
	__autofree char *sources = dsu_read_line("/sys/devices/system/clocksource/clocksource0",
						 "available_clocksource");
	bool counts_cycles = sources && strstr(sources, "tsc") && !getenv("DSU_NO_TSC");
	uint64_t hz = counts_cycles ? measure_rate() : NSEC_PER_SEC;

	commons->settings.counts_cycles = counts_cycles;
	commons->header = *header;
	commons->header.flags = DSU_CAPTURE_PROCESS | (counts_cycles ? 0 : DSU_CAPTURE_MONOTONIC) |
				(commons->settings.lossy ? DSU_CAPTURE_LOSSY : 0);
	commons->header.id = UINT32_MAX;
	commons->header.card = (struct dsu_card_info){
		.clusters = 1,
		.cores = 1,
		.hz = hz,
		.hz_min = (uint64_t)((double)hz * (1 - RATE_RANGE)),
		.hz_max = (uint64_t)((double)hz * (1 + RATE_RANGE)),
	};
}

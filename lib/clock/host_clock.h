/* SPDX-License-Identifier: MIT */
/* What a time daemon is doing to CLOCK_MONOTONIC, as the kernel tells it. */
#ifndef DSU_CLOCK_HOST_CLOCK_H
#define DSU_CLOCK_HOST_CLOCK_H

#include "capture/format.h"

struct dsu_host_reading {
	int64_t ns;
	/* CLOCK_MONOTONIC minus CLOCK_MONOTONIC_RAW lay within the error of this offset. */
	int64_t offset_ns, error_ns;
	int32_t slew_ppb;
};

struct dsu_host_reading dsu_read_host_clock(void);

/* Adds raw times to a @sample that was taken between the readings @first and @last. */
struct dsu_capture_sample dsu_add_raw_times(const struct dsu_clock_sample *sample,
					    const struct dsu_host_reading *first,
					    const struct dsu_host_reading *last);

#endif

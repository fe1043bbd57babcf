/* SPDX-License-Identifier: MIT */
/* The latest blocks of a card or a process, as a small capture in memory, so that the one decoder can read them. */
#ifndef DSU_RECORD_TAP_H
#define DSU_RECORD_TAP_H

#include "capture/writer.h"

#define DSU_TAP_SAMPLES 4

struct dsu_tap {
	/* Its path is NULL if nobody listens. */
	struct dsu_writer writer;
	uint64_t block_bytes;
	struct dsu_capture_sample samples[DSU_TAP_SAMPLES];
	size_t sample_count;
	DSU_VECTOR(struct dsu_capture_rate) rates;
};

struct dsu_error *dsu_tap_open(struct dsu_tap *tap);
/* It may be called on all zeroes. */
void dsu_tap_close(struct dsu_tap *tap);
void dsu_tap_add_sample(struct dsu_tap *tap, const struct dsu_capture_sample *sample);
/* Complete the capture at the writer's path. */
struct dsu_error *dsu_tap_seal(struct dsu_tap *tap);
/* Begin the next. */
void dsu_tap_restart(struct dsu_tap *tap);

#endif

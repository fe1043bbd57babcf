/* SPDX-License-Identifier: MIT */
/* The decoder makes events of one stream of a capture. */
#ifndef DSU_INPUT_CAPTURE_DECODER_H
#define DSU_INPUT_CAPTURE_DECODER_H

#include "input/capture/pool.h"

struct dsu_decoder;

/* Gives NULL if memory is short. The decoder puts its events into @feed. */
struct dsu_decoder *dsu_decoder_new(struct dsu_feed *feed, const struct dsu_timeline *timeline,
				    struct dsu_capture_input *input, unsigned int slot);
/* This does what a feed's advance() does, but gives false at the stream's end. */
bool dsu_decoder_advance(struct dsu_decoder *self, int64_t not_before);
/* Accepts NULL. */
void dsu_decoder_free(struct dsu_decoder *self);

#endif

/* SPDX-License-Identifier: MIT */
/* Each stream of a capture is a feed, which has a decoder only while it is being read. */
#ifndef DSU_INPUT_CAPTURE_FEED_H
#define DSU_INPUT_CAPTURE_FEED_H

#include "input/card.h"

/* @card was read from a capture. This gives false if memory is short. */
bool dsu_card_add_feeds(struct dsu_timeline *timeline, struct dsu_card *card);

#endif

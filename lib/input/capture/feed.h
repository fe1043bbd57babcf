/* SPDX-License-Identifier: MIT */
/* The decoder: each stream of a capture, as events. */
#ifndef DSU_INPUT_CAPTURE_FEED_H
#define DSU_INPUT_CAPTURE_FEED_H

#include "input/card.h"

/* False if memory is short. */
bool dsu_card_add_feeds(struct dsu_timeline *timeline, struct dsu_card *card);

#endif

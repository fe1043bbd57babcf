/* SPDX-License-Identifier: MIT */
/* A card or a traced process on the timeline, whichever format it was read from. */
#ifndef DSU_INPUT_CARD_H
#define DSU_INPUT_CARD_H

#include "timeline/timeline.h"

/*
 * This makes a card or a process that has only @header, and which the timeline frees. It gives NULL
 * if memory is short. A card's header needs only its numbers of clusters and cores.
 */
struct dsu_card *dsu_card_new(struct dsu_timeline *timeline,
			      const struct dsu_capture_header *header);
/*
 * This gives @card its name and its sources; timeline->units then ends with the topmost. A process
 * must have its program by then. False says that memory is short, as does a @name that is NULL.
 */
bool dsu_timeline_add_card(struct dsu_timeline *timeline, struct dsu_card *card, const char *name);
/* This frees what @card holds. */
void dsu_card_release(struct dsu_card *card);

#endif

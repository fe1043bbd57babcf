/* SPDX-License-Identifier: MIT */
/* Counting a selection's events and losses. */
#ifndef DSU_MODEL_TALLY_H
#define DSU_MODEL_TALLY_H

#include "model/selection.h"

struct dsu_tally {
	/* Events of the provider dsu are notes, and are not among the events. */
	uint64_t events, notes;
	uint64_t lost, skipped;
	/* Places where a tracer lost events and did not say how many. */
	uint64_t uncounted_losses;
	/* Places where a flight recorder left out an unknown number. */
	uint64_t uncounted_skips;
	uint64_t faults, pattern_bytes, untraced;
	int64_t first_ts, last_ts;
};

void dsu_tally_note(struct dsu_tally *tally, const struct dsu_selection *selection,
		    const struct dsu_event *note);

/* Gives whether @event is selected. */
static inline bool dsu_tally_count(struct dsu_tally *tally, struct dsu_selection *selection,
				   const struct dsu_event *event)
{
	bool is_note = event->class->note;

	if (unlikely(is_note))
		dsu_tally_note(tally, selection, event);
	else
		dsu_hear(&selection->heard, event, selection->end);
	if (!dsu_selected(selection, event))
		return false;
	if (unlikely(!tally->events && !tally->notes))
		tally->first_ts = event->ts;
	tally->last_ts = event->ts;
	(*(is_note ? &tally->notes : &tally->events))++;
	return true;
}

#endif

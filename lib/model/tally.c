// SPDX-License-Identifier: MIT
#include "model/tally.h"

void dsu_tally_note(struct dsu_tally *tally, const struct dsu_selection *selection,
		    const struct dsu_event *note)
{
	/* What such a process has done may belong to any later time, and to any selection. */
	tally->untraced += note->class->note == DSU_NOTE_UNTRACED && note->ts <= selection->end;
	if (!dsu_selection_concerns(selection, note))
		return;
	switch (note->class->note) {
	case DSU_NOTE_LOST:
		tally->lost += dsu_event_number(note, "count");
		tally->uncounted_losses += !dsu_event_number(note, "count");
		break;
	case DSU_NOTE_RESET:
		tally->uncounted_losses++;
		break;
	case DSU_NOTE_SKIPPED:
		tally->skipped += dsu_event_number(note, "count");
		tally->uncounted_skips += !dsu_event_number(note, "count");
		break;
	case DSU_NOTE_FAULT:
		tally->faults++;
		break;
	case DSU_NOTE_PATTERN:
		tally->pattern_bytes += dsu_event_number(note, "bytes");
		break;
	default:
		break;
	}
}

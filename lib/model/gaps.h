/* SPDX-License-Identifier: MIT */
/* When events are missing: the stretch of time that a note of a gap stands for. */
#ifndef DSU_MODEL_GAPS_H
#define DSU_MODEL_GAPS_H

#include "timeline/timeline.h"

/* This says whether events may be missing at @note. */
static inline bool dsu_is_gap(const struct dsu_event *note)
{
	return note->class->note == DSU_NOTE_LOST || note->class->note == DSU_NOTE_SKIPPED ||
	       note->class->note == DSU_NOTE_RESET;
}

/* A card reports a gap when it is over. LTTng knows only a range for it, which is yet to come. */
static inline int64_t dsu_gap_end(const struct dsu_event *note)
{
	return note->ts + (dsu_source_is_on_card(note->source) ? 0 : dsu_note_duration(note));
}

/* This is what a reading has had of each source, which bounds a gap of unknown length. */
struct dsu_heard {
	/* By source, this is the time of its last event that is no note. */
	int64_t *last_ts;
	/* These threads of processes have had such an event after the selection's end. */
	struct dsu_table threads;
};

bool dsu_heard_init(struct dsu_heard *heard, const struct dsu_timeline *timeline);
void dsu_heard_free(struct dsu_heard *heard);
void dsu_hear_thread(struct dsu_heard *heard, const struct dsu_event *event);

/* @event is no note. */
static inline void dsu_hear(struct dsu_heard *heard, const struct dsu_event *event, int64_t end)
{
	heard->last_ts[event->source->index] = event->ts;
	if (unlikely(event->ts > end) && event->source->kind == DSU_SOURCE_PROCESS)
		dsu_hear_thread(heard, event);
}

/* Until this time nothing of @source is missing. It is the note's own source, or a core of that. */
int64_t dsu_gap_begin(const struct dsu_heard *heard, const struct dsu_event *note,
		      const struct dsu_source *source);
/* @end is the one that dsu_hear() has been given. */
bool dsu_gap_begins_by(const struct dsu_heard *heard, const struct dsu_event *note, int64_t end);

/* This finds the gaps that have begun by a time, and are reported only after it. */
struct dsu_late_gaps {
	struct dsu_timeline *timeline;
	struct dsu_heard *heard;
	int64_t end;
	/* This is the first event after the end, which the reader has taken; or NULL. */
	const struct dsu_event *first;

	/* The rest is private. */
	int64_t horizon;
	size_t steps_left;
	struct dsu_event note;
	uint64_t fields[2 + DSU_PAYLOAD_SLACK / sizeof(uint64_t)];
};

/*
 * This gives the next one as a note at the end, with its whole count and its length until then; or
 * NULL. It reads on only while a source that has a later gap has been silent since the end.
 */
const struct dsu_event *dsu_next_late_gap(struct dsu_late_gaps *late);

#endif

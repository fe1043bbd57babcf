/* SPDX-License-Identifier: MIT */
/* What the user wants read, and one reading of it. */
#ifndef DSU_MODEL_QUERY_H
#define DSU_MODEL_QUERY_H

#include "input/open.h"
#include "model/flows.h"
#include "model/tally.h"

struct dsu_query {
	dsu_strings paths;
	struct dsu_selection_args selection;
	struct dsu_flow_args declared;
	/* For the timeline; each may be NULL. */
	struct dsu_alignment *alignment;
	bool (*on_progress)(const struct dsu_timeline *timeline, int64_t ts);
};

struct dsu_reading {
	const struct dsu_query *query;
	struct dsu_timeline *timeline;
	struct dsu_vocabulary vocabulary;
	struct dsu_selection selection;
	struct dsu_tally tally;
};

/* The caller closes @reading, also after a failure. */
struct dsu_error *dsu_reading_open(struct dsu_reading *reading, const struct dsu_query *query);
/* This does the same for a timeline that is open already, and takes that over. */
struct dsu_error *dsu_reading_adopt(struct dsu_reading *reading, const struct dsu_query *query,
				    struct dsu_timeline *timeline);
void dsu_reading_close(struct dsu_reading *reading);

/* @first is the first event after @end, which the reader has taken. */
static inline struct dsu_late_gaps dsu_gaps_beyond(struct dsu_reading *reading, int64_t end,
						   const struct dsu_event *first)
{
	return (struct dsu_late_gaps){ .timeline = reading->timeline,
				       .heard = &reading->selection.heard,
				       .end = end,
				       .first = first };
}

void dsu_tally_late_gaps(struct dsu_reading *reading, const struct dsu_event *first);

/* This gives the next event up to the selection's end. NULL says that the tally is complete. */
static inline const struct dsu_event *dsu_step_within(struct dsu_reading *reading)
{
	const struct dsu_event *event = dsu_timeline_step(reading->timeline);

	if (likely(!event || event->ts <= reading->selection.end))
		return event;
	dsu_tally_late_gaps(reading, event);
	return NULL;
}

/* Calls @say with each reason to doubt what has been read: damage, losses and clocks. */
void dsu_reading_doubts(const struct dsu_reading *reading,
			void (*say)(const char *text, void *context), void *context);

#endif

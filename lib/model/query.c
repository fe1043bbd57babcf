// SPDX-License-Identifier: MIT
#include "model/query.h"

#include <inttypes.h>
#include <stdio.h>

struct dsu_error *dsu_reading_adopt(struct dsu_reading *reading, const struct dsu_query *query,
				    struct dsu_timeline *timeline)
{
	struct dsu_error *err;
	struct dsu_flows flows;

	*reading = (struct dsu_reading){ .query = query, .timeline = timeline };
	timeline->on_progress = query->on_progress;
	DSU_TRY(dsu_vocabulary_bind(&reading->vocabulary, timeline));
	DSU_TRY(dsu_selection_init(&reading->selection, timeline, &reading->vocabulary,
				   &query->selection));
	/* Also where they have no effect, so that one set of options serves every command. */
	err = dsu_flows_init(&flows, timeline, &reading->vocabulary, &query->declared);
	dsu_flows_free(&flows);
	return err;
}

struct dsu_error *dsu_reading_open(struct dsu_reading *reading, const struct dsu_query *query)
{
	struct dsu_timeline *timeline;

	*reading = (struct dsu_reading){ .query = query };
	DSU_TRY(dsu_timeline_open_sharing(query->paths.items, query->paths.count, query->alignment,
					  &timeline));
	return dsu_reading_adopt(reading, query, timeline);
}

void dsu_reading_close(struct dsu_reading *reading)
{
	dsu_selection_free(&reading->selection);
	dsu_vocabulary_free(&reading->vocabulary);
	dsu_timeline_close(reading->timeline);
	*reading = (struct dsu_reading){ 0 };
}

void dsu_tally_late_gaps(struct dsu_reading *reading, const struct dsu_event *first)
{
	struct dsu_late_gaps late = dsu_gaps_beyond(reading, reading->selection.end, first);

	for (const struct dsu_event *note; (note = dsu_next_late_gap(&late));)
		dsu_tally_note(&reading->tally, &reading->selection, note);
}

void dsu_reading_doubts(const struct dsu_reading *reading,
			void (*say)(const char *text, void *context), void *context)
{
	const struct dsu_tally *tally = &reading->tally;
	const char *warning;
	char text[PATH_MAX];

	for (size_t i = 0; (warning = dsu_timeline_warning(reading->timeline, i)); i++)
		say(warning, context);
	dsu_vector_for_each(each, &reading->vocabulary.warnings)
		say(*each, context);
	dsu_vector_for_each(unit, &reading->timeline->units) {
		if ((*unit)->clock->fit->bound_ns == DSU_UNBOUNDED &&
		    !dsu_timeline_has_one_counter(reading->timeline))
			snprintf(text, sizeof(text),
				 "%s is unsynchronised: its times may be off by any amount",
				 (*unit)->name);
		else if ((*unit)->clock->fit->contradictions)
			snprintf(
				text, sizeof(text),
				"%s: its clock samples contradict the wander limit, and the bound is "
				"widened; see 'dsutrace info'",
				(*unit)->name);
		else
			continue;
		say(text, context);
	}
	if (tally->untraced) {
		snprintf(text, sizeof(text),
			 "%" PRIu64 " process%s not traced; the events dsu:untraced say why",
			 tally->untraced, tally->untraced == 1 ? " was" : "es were");
		say(text, context);
	}
	if (!tally->lost && !tally->uncounted_losses)
		return;
	snprintf(text, sizeof(text), "%s%" PRIu64 " events were lost; 'dsutrace check' says where",
		 tally->uncounted_losses ? "more than " : "", tally->lost);
	say(tally->lost ? text :
			  "an unknown number of events was lost; 'dsutrace check' says where",
	    context);
}

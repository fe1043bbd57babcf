// SPDX-License-Identifier: MIT
/* The chart by task: firings, their sends and receives, and what each has waited for last. */
#include "store/drawing.h"

static struct indexer *owner_of(struct dsu_firings *firings)
{
	return container_of(firings, struct indexer, stats.tasks.firings);
}

static struct dsu_track *track_of(struct indexer *indexer, const struct dsu_firing *firing)
{
	return dsu_firings_track(&indexer->rows.tracks, firing->task, firing->source,
				 (struct dsu_thread *)firing->thread);
}

static void on_waited(struct dsu_firings *firings, const struct dsu_run *run,
		      const struct dsu_awaited *last, int64_t since, const struct dsu_event *event)
{
	struct indexer *indexer = owner_of(firings);
	const struct dsu_track *from;

	(void)since;
	if (!last || last->ready < indexer->begin ||
	    !dsu_selected(&indexer->stats.model.reading->selection, event))
		return;
	from = track_of(indexer, &last->firing);
	add_arrow(indexer, from, track_of(indexer, &run->firing),
		  item_of(indexer, last->ready, event->ts, 0));
}

static void on_transfer(struct dsu_firings *firings, const struct dsu_run *run,
			const struct dsu_span *span)
{
	struct indexer *indexer = owner_of(firings);
	struct dsu_track *track = span->marked ? track_of(indexer, &run->firing) : NULL;

	if (!track)
		return;
	if (span->begin.ts == span->start)
		add(indexer, track, DSU_LANE_SPANS,
		    item_of(indexer, run->working_since, span->start,
			    name_of_span(indexer, run->firing.task)));
	add(indexer, track, DSU_LANE_SPANS,
	    item_of(indexer, span->begin.ts, span->end, name_of_span(indexer, span->name)));
}

static void on_fired(struct dsu_firings *firings, const struct dsu_run *run,
		     const struct dsu_span *span)
{
	struct indexer *indexer = owner_of(firings);
	struct dsu_item item =
		item_of(indexer, run->working_since, span->end, name_of_span(indexer, span->name));

	dsu_task_times_ended(firings, run, span);
	item.flagged = span->outcome != DSU_SPAN_COMPLETE;
	if (span->marked)
		add(indexer, track_of(indexer, &run->firing), DSU_LANE_SPANS, item);
}

void dsu_draw_open_firings(struct indexer *indexer, const struct dsu_thread *thread, int64_t now)
{
	const struct dsu_run *run = dsu_open_run(&indexer->stats.tasks.firings, thread);
	const struct dsu_span *transfer = NULL;
	struct dsu_item item;
	bool is_marked = false;

	for (unsigned int i = 0; run && i < thread->open; i++) {
		const struct dsu_span *span = &thread->stack.items[i];

		is_marked |= span->name == run->firing.task && span->marked;
		if (is_marked && span->traits & (DSU_SPAN_TOKEN_SEND | DSU_SPAN_TOKEN_RECEIVE))
			transfer = span;
	}
	if (!is_marked)
		return;
	item = transfer ? item_of(indexer, transfer->start, now,
				  name_of_span(indexer, transfer->name)) :
			  item_of(indexer, run->working_since, now,
				  name_of_span(indexer, run->firing.task));
	item.flagged = true;
	add(indexer, track_of(indexer, &run->firing), DSU_LANE_SPANS, item);
}

const struct dsu_firing_listener dsu_task_lanes = {
	.began = dsu_task_times_began,
	.waited = on_waited,
	.transferred = on_transfer,
	.ended = on_fired,
};

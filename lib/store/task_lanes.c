// SPDX-License-Identifier: MIT
/* The chart by task: firings, their sends and receives, and what each has waited for last. */
#include "store/drawing.h"

static struct indexer *owner_of(struct dsu_firings *firings)
{
	return container_of(firings, struct indexer, stats.tasks.firings);
}

static struct dsu_row *row_of_firing(struct indexer *indexer, const struct dsu_firing *firing)
{
	return dsu_firing_row(&indexer->rows, dsu_span_name(&indexer->stats.model, firing->task),
			      firing);
}

static void on_waited(struct dsu_firings *firings, const struct dsu_run *run,
		      const struct dsu_awaited *last, int64_t since, const struct dsu_event *event)
{
	struct indexer *indexer = owner_of(firings);

	(void)since;
	if (last && dsu_selected(&indexer->stats.model.reading->selection, event))
		add(indexer, row_of_firing(indexer, &run->firing), DSU_LANE_ARROWS,
		    item_of(indexer, last->ready, event->ts,
			    row_of_firing(indexer, &last->firing)->index));
}

static void on_transfer(struct dsu_firings *firings, const struct dsu_run *run,
			const struct dsu_span *span)
{
	struct indexer *indexer = owner_of(firings);
	struct dsu_row *row = span->marked ? row_of_firing(indexer, &run->firing) : NULL;

	if (!row)
		return;
	if (span->begin.ts == span->start)
		add(indexer, row, DSU_LANE_SPANS,
		    item_of(indexer, run->working_since, span->start, run->firing.task));
	add(indexer, row, DSU_LANE_SPANS, item_of(indexer, span->begin.ts, span->end, span->name));
}

static void on_fired(struct dsu_firings *firings, const struct dsu_run *run,
		     const struct dsu_span *span)
{
	struct indexer *indexer = owner_of(firings);
	struct dsu_item item = item_of(indexer, run->working_since, span->end, span->name);

	dsu_task_times_ended(firings, run, span);
	item.flagged = span->outcome != DSU_SPAN_COMPLETE;
	if (span->marked)
		add(indexer, row_of_firing(indexer, &run->firing), DSU_LANE_SPANS, item);
}

const struct dsu_firing_listener dsu_task_lanes = {
	.began = dsu_task_times_began,
	.waited = on_waited,
	.transferred = on_transfer,
	.ended = on_fired,
};

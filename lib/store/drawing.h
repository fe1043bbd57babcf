/* SPDX-License-Identifier: MIT */
/* What the indexer's files share. */
#ifndef DSU_STORE_DRAWING_H
#define DSU_STORE_DRAWING_H

#include "analysis/interrupts.h"
#include "model/counters.h"
#include "store/checkpoints.h"
#include "store/indexer.h"
#include "store/rows.h"

#define OVERVIEW_BUCKETS 2048

struct indexer {
	struct dsu_stats stats;
	struct dsu_sink sink;
	struct dsu_progress progress;
	const struct dsu_index_job *job;
	/* A snapshot has failed, or the watcher has ended the indexing. */
	struct dsu_error *failure;
	struct dsu_rows rows;
	struct dsu_checkpoint_writer checkpoints;
	/* Items count their times from the first, and none begins before the second. */
	int64_t origin, begin;
	/*
	 * By class, and then by span, these are the numbers of the names that items have used. The
	 * states of threads have the first numbers, so 0 is none.
	 */
	struct dsu_sparse names;
	struct dsu_interrupts interrupts;
	/* By span and handler. */
	struct dsu_table handler_names;
	struct dsu_counters counters;
	/* By source. */
	struct source_drawing {
		int64_t counted_until;
		struct dsu_thread *running;
		int64_t running_since;
		/* Nothing has said which thread runs here since the last gap. */
		bool is_unknown;
	} * sources;
	/* By a thread's index, a gap has hidden its state until this time, or INT64_MAX. */
	struct dsu_table hidden_until;
	/* A counter is being set by an event of this source. */
	const struct dsu_source *setter;
	/* Events over time. The buckets widen as the trace turns out longer. */
	uint64_t overview[OVERVIEW_BUCKETS];
	unsigned int overview_shift;
};

static inline struct dsu_item item_of(const struct indexer *indexer, int64_t begin, int64_t end,
				      uint32_t name)
{
	begin = MAX(begin, indexer->begin);
	return (struct dsu_item){ .begin = begin - indexer->origin,
				  .end = MAX(begin, end) - indexer->origin,
				  .name = name };
}

static inline uint32_t item_name(struct indexer *indexer, uint32_t index, const char *text)
{
	struct dsu_sparse_element *element = dsu_sparse_at(&indexer->names, index);

	if (unlikely(!element)) {
		indexer->stats.model.timeline->out_of_memory = true;
		return 0;
	}
	if (unlikely(!element->number))
		element->number = dsu_rows_add_name(&indexer->rows, text);
	return element->number;
}

static inline uint32_t name_of_span(struct indexer *indexer, uint32_t span)
{
	const struct dsu_model *model = &indexer->stats.model;

	return item_name(indexer, model->timeline->classes.count + span,
			 dsu_span_name(model, span));
}

static inline void add(struct indexer *indexer, struct dsu_track *track, enum dsu_lane_kind kind,
		       struct dsu_item item)
{
	dsu_row_add(&indexer->rows, track, kind, 0, &item);
}

/* An arrow's item has its origin's id for a name. */
static inline void add_arrow(struct indexer *indexer, const struct dsu_track *from,
			     struct dsu_track *to, struct dsu_item item)
{
	if (!from || from->id > DSU_ITEM_NAME_MAX)
		return;
	item.name = from->id;
	add(indexer, to, DSU_LANE_ARROWS, item);
}

uint32_t dsu_name_of_interrupt(struct indexer *indexer, const struct dsu_span *span);
/* This writes the JSON member "handlers", from the numbers of names to texts, after a comma. */
void dsu_put_handlers(struct dsu_output *out, const struct indexer *indexer);

/* This draws all that has begun and not ended as if it went on until @now. */
void dsu_draw_open(struct indexer *indexer, int64_t now);
void dsu_draw_open_firings(struct indexer *indexer, const struct dsu_thread *thread, int64_t now);

/* This writes the parts behind the roots' place in @out, until @now. @tails is for a snapshot. */
struct dsu_error *dsu_write_index_parts(struct indexer *indexer, int64_t now,
					struct dsu_lane_file *tails, struct dsu_output *out,
					struct dsu_index_header *header);
/* This lets the job's watcher have its say. */
bool dsu_indexer_progress(struct dsu_progress *progress, int64_t now, bool is_idle);

/* For the firings of an indexer's statistics. */
extern const struct dsu_firing_listener dsu_task_lanes;

#endif

/* SPDX-License-Identifier: MIT */
/* The index keeps checkpoints of the model, so that a window is read from shortly before it. */
#ifndef DSU_STORE_CHECKPOINTS_H
#define DSU_STORE_CHECKPOINTS_H

#include "model/checkpoint.h"
#include "store/index.h"

/* The part DSU_INDEX_CHECKPOINTS is an array of these, by time. The bytes lie among the groups. */
struct dsu_checkpoint_entry {
	int64_t ts;
	uint64_t offset, size, sum;
};

struct dsu_checkpoint_writer {
	struct dsu_sink sink;
	struct dsu_lane_file *file;
	/* The next checkpoint is due after so many more events. */
	uint64_t events_left;
	dsu_bytes bytes;
	DSU_VECTOR(struct dsu_checkpoint_entry) entries;
};

/* A failure to write stays in @file. */
void dsu_checkpoint_writer_init(struct dsu_checkpoint_writer *writer, struct dsu_model *model,
				struct dsu_lane_file *file);
void dsu_checkpoint_writer_free(struct dsu_checkpoint_writer *writer);

/* The writer's owner calls this for every event. */
static inline void dsu_checkpoint_writer_count(struct dsu_checkpoint_writer *writer,
					       const struct dsu_event *event)
{
	if (unlikely(!--writer->events_left))
		writer->sink.model->pause_after = event->ts;
}

/*
 * This takes a model of statistics that has not read yet to the last checkpoint before its
 * selection. Without a sound one the model stays at the start.
 */
struct dsu_error *dsu_index_resume(const struct dsu_index *index, struct dsu_model *model);

#endif

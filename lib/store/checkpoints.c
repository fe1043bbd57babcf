// SPDX-License-Identifier: MIT
#include "store/checkpoints.h"

#include <errno.h>
#include "base/file.h"

/* A checkpoint is followed by as many events as it has bytes, and by at least these. */
#define EVENTS_MIN 1024

static uint64_t sum_of(const dsu_bytes *bytes)
{
	return dsu_key_of(bytes->items, bytes->count).low;
}

static void on_pause(struct dsu_sink *sink)
{
	struct dsu_checkpoint_writer *self = container_of(sink, struct dsu_checkpoint_writer, sink);
	struct dsu_checkpoint_entry entry = { .ts = sink->model->last_ts };

	if (!dsu_model_save(sink->model, &self->bytes)) {
		self->file->errnum = ENOMEM;
		return;
	}
	entry.offset = dsu_lane_file_add(self->file, self->bytes.items, self->bytes.count);
	entry.size = self->bytes.count;
	entry.sum = sum_of(&self->bytes);
	if (!dsu_vector_push(&self->entries, entry))
		self->file->errnum = ENOMEM;
	/* Saving looks at every lock, although it copies only those that are held. */
	self->events_left = MAX(entry.size + sink->model->locks.all.capacity, EVENTS_MIN);
}

void dsu_checkpoint_writer_init(struct dsu_checkpoint_writer *self, struct dsu_model *model,
				struct dsu_lane_file *file)
{
	static const struct dsu_sink_ops ops = { .pause = on_pause };

	/* The first comes at once, since the indexed window may begin late. */
	*self = (struct dsu_checkpoint_writer){
		.file = file, .events_left = dsu_model_has_checkpoints(model) ? 1 : UINT64_MAX
	};
	dsu_model_subscribe(model, &self->sink, &ops);
}

void dsu_checkpoint_writer_free(struct dsu_checkpoint_writer *self)
{
	free(self->bytes.items);
	free(self->entries.items);
}

/* Its size is 0 if there is none. */
static struct dsu_checkpoint_entry last_before(const struct dsu_index *index, int64_t ts)
{
	struct dsu_checkpoint_entry found = { 0 }, entry;
	uint64_t low = 0, high = dsu_index_size(index, DSU_INDEX_CHECKPOINTS) / sizeof(entry);

	while (low < high) {
		uint64_t middle = (low + high) / 2;
		uint64_t at = index->header.starts[DSU_INDEX_CHECKPOINTS] + middle * sizeof(entry);

		if (dsu_read_at(index->parts_fd, &entry, sizeof(entry), at) == sizeof(entry) &&
		    entry.ts < ts) {
			found = entry;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	return found;
}

struct dsu_error *dsu_index_resume(const struct dsu_index *index, struct dsu_model *model)
{
	struct dsu_checkpoint_entry entry = last_before(index, model->reading->selection.begin);
	__autofree uint8_t *memory = entry.size ? malloc(entry.size) : NULL;
	dsu_bytes bytes = { memory, entry.size, entry.size };

	if (!memory ||
	    dsu_read_at(index->fd, memory, entry.size, entry.offset) != (ssize_t)entry.size ||
	    sum_of(&bytes) != entry.sum)
		return NULL;
	return dsu_model_restore(model, &bytes);
}

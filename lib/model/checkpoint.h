/* SPDX-License-Identifier: MIT */
/*
 * A checkpoint holds what a model knows between two events: threads, open spans, waiting messages
 * and held locks. Another reading of the same inputs can go on from there instead of from the start.
 * The bytes mean something only to this build.
 */
#ifndef DSU_MODEL_CHECKPOINT_H
#define DSU_MODEL_CHECKPOINT_H

#include "model/model.h"

struct dsu_checkpoint {
	struct dsu_model *model;
	bool is_restoring;
	/* Memory is short. All that is restored from then on is 0 or NULL. */
	bool has_failed;
	dsu_bytes *bytes;
	size_t restored;
	/* This leads from an index to the thread, once that has been copied. */
	struct dsu_table threads;
};

/* LTTng's function spans are numbered as they come, which no checkpoint holds. */
static inline bool dsu_model_has_checkpoints(const struct dsu_model *model)
{
	return !(model->vocabulary->roles & DSU_ROLE_BIT(FUNCTION));
}

/* A sink may call this in a pause. It replaces @bytes, and gives false if memory is short. */
bool dsu_model_save(struct dsu_model *model, dsu_bytes *bytes);

/**
 * dsu_model_restore() - Skip the events up to a checkpoint.
 * @model: a model that has not read yet, and will read a window that begins after the checkpoint
 * @bytes: what dsu_model_save() has made of a model with the same query and the same sinks
 *
 * Those of the sinks that carry anything into a window must have the hook "checkpoint". If the
 * inputs have gained or lost a source or a class since, the model stays at the start.
 *
 * Return: NULL, or an error that the caller frees.
 */
struct dsu_error *dsu_model_restore(struct dsu_model *model, dsu_bytes *bytes);

/* Each of the rest copies into the checkpoint or out of it, so that one function serves both ways. */
void dsu_checkpoint_bytes(struct dsu_checkpoint *checkpoint, void *place, size_t size);
#define dsu_checkpoint_field(checkpoint, field) \
	dsu_checkpoint_bytes(checkpoint, &(field), sizeof(field))

/* These give what was saved, which is their argument while saving. A pointer may be NULL. */
uint32_t dsu_checkpoint_number(struct dsu_checkpoint *checkpoint, uint32_t number);
const struct dsu_source *dsu_checkpoint_source(struct dsu_checkpoint *checkpoint,
					       const struct dsu_source *source);
const struct dsu_class *dsu_checkpoint_class(struct dsu_checkpoint *checkpoint,
					     const struct dsu_class *class);
/* The text lasts as long as the bytes do. */
const char *dsu_checkpoint_text(struct dsu_checkpoint *checkpoint, const char *text);
/* A restored thread lasts only if it is known or someone holds it. */
struct dsu_thread *dsu_checkpoint_thread(struct dsu_checkpoint *checkpoint,
					 struct dsu_thread *thread);

/* The table's values are strings from malloc(). */
void dsu_checkpoint_texts(struct dsu_checkpoint *checkpoint, struct dsu_table *table);

/* This gives @succeeded, and makes the checkpoint fail without it. */
static inline bool dsu_checkpoint_require(struct dsu_checkpoint *checkpoint, bool succeeded)
{
	checkpoint->has_failed |= !succeeded;
	return succeeded;
}

/* The rest is for the model's own files. */
void dsu_thread_checkpoint(struct dsu_checkpoint *checkpoint, struct dsu_thread *thread);
void dsu_threads_checkpoint(struct dsu_checkpoint *checkpoint);
void dsu_spans_checkpoint(struct dsu_checkpoint *checkpoint, struct dsu_thread *thread);
void dsu_flows_checkpoint(struct dsu_checkpoint *checkpoint);
void dsu_locks_checkpoint(struct dsu_checkpoint *checkpoint);
void dsu_objects_checkpoint(struct dsu_checkpoint *checkpoint);

#endif

// SPDX-License-Identifier: MIT
#include "model/checkpoint.h"

void dsu_checkpoint_bytes(struct dsu_checkpoint *self, void *place, size_t size)
{
	if (!self->is_restoring) {
		dsu_checkpoint_require(self, dsu_bytes_append(self->bytes, place, size));
	} else if (self->has_failed) {
		memset(place, 0, size);
	} else {
		memcpy(place, self->bytes->items + self->restored, size);
		self->restored += size;
	}
}

uint32_t dsu_checkpoint_number(struct dsu_checkpoint *self, uint32_t number)
{
	dsu_checkpoint_field(self, number);
	return number;
}

const struct dsu_source *dsu_checkpoint_source(struct dsu_checkpoint *self,
					       const struct dsu_source *source)
{
	uint32_t number = dsu_checkpoint_number(self, source ? source->index + 1 : 0);

	return number ? self->model->timeline->sources.items[number - 1] : NULL;
}

const struct dsu_class *dsu_checkpoint_class(struct dsu_checkpoint *self,
					     const struct dsu_class *class)
{
	uint32_t number = dsu_checkpoint_number(self, class ? class->index + 1 : 0);

	return number ? self->model->timeline->classes.items[number - 1] : NULL;
}

const char *dsu_checkpoint_text(struct dsu_checkpoint *self, const char *text)
{
	uint32_t size = dsu_checkpoint_number(self, text ? strlen(text) + 1 : 0);

	if (!size)
		return NULL;
	if (!self->is_restoring) {
		dsu_checkpoint_require(self, dsu_bytes_append(self->bytes, text, size));
		return text;
	}
	self->restored += size;
	return (const char *)self->bytes->items + self->restored - size;
}

/* A thread is copied where it is first mentioned. The checkpoint holds it until all is copied. */
struct dsu_thread *dsu_checkpoint_thread(struct dsu_checkpoint *self, struct dsu_thread *thread)
{
	struct dsu_key key = { 0, dsu_checkpoint_number(self, thread ? thread->index + 1 : 0) };
	struct dsu_thread *copied = key.low ? dsu_table_get(&self->threads, key) : NULL;

	if (!key.low || copied)
		return copied;
	if (self->is_restoring) {
		thread = aligned_alloc(__alignof__(*thread), sizeof(*thread));
		if (!dsu_checkpoint_require(self, thread))
			return NULL;
		*thread = (struct dsu_thread){ .index = key.low - 1, .name = "" };
	}
	dsu_thread_hold(thread);
	if (!dsu_checkpoint_require(self, dsu_table_put(&self->threads, key, thread))) {
		dsu_thread_release(thread);
		return NULL;
	}
	dsu_thread_checkpoint(self, thread);
	return thread;
}

void dsu_checkpoint_texts(struct dsu_checkpoint *self, struct dsu_table *table)
{
	size_t slot = 0;

	for (uint32_t left = dsu_checkpoint_number(self, table->count); left; left--) {
		struct dsu_table_slot entry = { 0 };
		const char *text;
		char *copy;

		while (!self->is_restoring && !entry.value)
			entry = table->slots[slot++];
		dsu_checkpoint_field(self, entry.key);
		text = dsu_checkpoint_text(self, entry.value);
		if (!self->is_restoring || !text)
			continue;
		copy = strdup(text);
		if (!dsu_checkpoint_require(self, copy && dsu_table_put(table, entry.key, copy)))
			free(copy);
	}
}

/* Only a message that is still under way can ask about the past. */
static void copy_exclusions(struct dsu_checkpoint *self, struct dsu_card_exclusions *card)
{
	const struct dsu_flow *oldest = TAILQ_FIRST(&self->model->flows.by_age);
	size_t first = card->list.count, count;
	int64_t since = self->model->last_ts;
	struct dsu_thread *thread;

	for (; oldest && first; oldest = TAILQ_NEXT(oldest, age))
		since = MIN(since, oldest->ends[!oldest->ends[DSU_CAUSE].source].ts);
	/* A message dates from the begin of the span that sends it. */
	TAILQ_FOREACH(thread, &self->model->threads.known, known)
		since = MIN(since, first && thread->open ? thread->stack.items->begin.ts : since);
	while (first && card->list.items[--first].end > since)
		continue;
	count = dsu_checkpoint_number(self, card->list.count - first);
	if (count && dsu_checkpoint_require(self, !self->is_restoring ||
							  dsu_vector_extend(&card->list, count)))
		dsu_checkpoint_bytes(self, card->list.items + first,
				     count * sizeof(*card->list.items));
	dsu_checkpoint_field(self, card->total);
}

/* The numbers in a checkpoint stand for the same things in any model that has this key. */
static struct dsu_key numbering_of(const struct dsu_model *model)
{
	const struct dsu_timeline *timeline = model->timeline;
	const uint64_t facts[] = { timeline->first_ts,
				   timeline->sources.count,
				   timeline->classes.count,
				   model->vocabulary->span_names.count,
				   model->flows.rules.count,
				   model->excluded.cards.count,
				   sizeof(struct dsu_thread),
				   sizeof(*model->sources),
				   sizeof(*model) };

	return dsu_key_of(facts, sizeof(facts));
}

static bool copy_model(struct dsu_checkpoint *self)
{
	struct dsu_model *model = self->model;

	dsu_checkpoint_field(self, model->last_ts);
	dsu_checkpoint_field(self, model->unsure_until);
	dsu_checkpoint_field(self, model->replayed);
	dsu_checkpoint_field(self, model->replay_due);
	dsu_checkpoint_bytes(self, model->sources,
			     model->timeline->sources.count * sizeof(*model->sources));
	dsu_checkpoint_bytes(self, model->reading->selection.heard.last_ts,
			     model->timeline->sources.count * sizeof(int64_t));
	dsu_threads_checkpoint(self);
	dsu_flows_checkpoint(self);
	dsu_locks_checkpoint(self);
	dsu_objects_checkpoint(self);
	dsu_vector_for_each(card, &model->excluded.cards)
		copy_exclusions(self, *card);
	dsu_notify(model, checkpoint, self);
	for (size_t i = 0; i < self->threads.capacity; i++)
		dsu_thread_release(self->threads.slots[i].value);
	dsu_table_free(&self->threads, false);
	return !self->has_failed;
}

bool dsu_model_save(struct dsu_model *model, dsu_bytes *bytes)
{
	struct dsu_checkpoint checkpoint = { .model = model, .bytes = bytes };
	struct dsu_key numbering = numbering_of(model);

	bytes->count = 0;
	dsu_checkpoint_field(&checkpoint, numbering);
	return copy_model(&checkpoint);
}

struct dsu_error *dsu_model_restore(struct dsu_model *model, dsu_bytes *bytes)
{
	struct dsu_checkpoint checkpoint = { .model = model, .is_restoring = true, .bytes = bytes };
	struct dsu_key saved, own = numbering_of(model);

	dsu_checkpoint_field(&checkpoint, saved);
	if (saved.high != own.high || saved.low != own.low)
		return NULL;
	model->window_begin = model->reading->selection.begin;
	if (!copy_model(&checkpoint))
		return dsu_no_memory();
	dsu_timeline_seek(model->timeline, model->last_ts + 1);
	return NULL;
}

// SPDX-License-Identifier: MIT
#include "model/checkpoint.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

const char *dsu_model_text(struct dsu_model *model, const char *format, ...)
{
	struct dsu_table *texts = &model->objects.texts;
	struct dsu_key key;
	va_list arguments;
	char *text, *kept;
	int length;

	va_start(arguments, format);
	length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0) {
		model->timeline->out_of_memory = true;
		return "";
	}
	key = dsu_key_of(text, length);
	kept = dsu_table_get(texts, key);
	if (!kept && dsu_table_put(texts, key, text))
		return text;
	model->timeline->out_of_memory |= !kept;
	free(text);
	return kept ?: "";
}

/* The cores of a cluster share a memory, and so do the CPUs of a host within a process. */
static const struct dsu_source *memory_of(const struct dsu_model *model,
					  const struct dsu_source *source)
{
	if (source->kind == DSU_SOURCE_PROCESS)
		return source;
	return dsu_source_cluster(source) ?:
		       model->timeline->sources.items[model->threads.sources[source->index].scope];
}

static struct dsu_key key_of(const struct dsu_source *memory, uint32_t pid, uint64_t address)
{
	return (struct dsu_key){ (uint64_t)memory->index << 32 | pid, address };
}

/* This gives the table's value for @key, which is all zeroes at first; or NULL if it is full. */
static void *entry_for(struct dsu_model *model, struct dsu_table *table, struct dsu_key key,
		       size_t size)
{
	void *entry = dsu_table_get(table, key);

	if (entry)
		return entry;
	if (table->count == DSU_OBJECTS_MAX) {
		model->timeline->out_of_memory |= !dsu_vocabulary_warn(
			model->vocabulary,
			"the trace has more than %d objects or named interrupts, and the figures lack "
			"the later ones",
			DSU_OBJECTS_MAX);
		return NULL;
	}
	entry = calloc(1, size);
	if (entry && dsu_table_put(table, key, entry))
		return entry;
	free(entry);
	model->timeline->out_of_memory = true;
	return NULL;
}

static void renew(struct dsu_object *object, uint32_t generation)
{
	*object = (struct dsu_object){
		.source = object->source,
		.pid = object->pid,
		.address = object->address,
		.serial = object->serial + 1,
		.generation = generation,
		.shares_address = object->shares_address,
		.name = "",
		.former_name = *object->name ? object->name : object->former_name,
	};
}

struct dsu_object *dsu_object_at(struct dsu_model *model, const struct dsu_event *event,
				 uint64_t address)
{
	const struct dsu_source *memory = memory_of(model, event->source);
	const struct dsu_thread *thread =
		event->source->domain == DSU_DOMAIN_USER ? dsu_thread_of(model, event) : NULL;
	uint32_t pid = thread ? thread->pid : 0;
	struct dsu_object *object = entry_for(model, &model->objects.all,
					      key_of(memory, pid, address), sizeof(*object));

	if (object && !object->source)
		*object = (struct dsu_object){ memory, pid, address,
					       .generation = event->generation, .name = "" };
	else if (object && (object->is_deleted || object->generation != event->generation))
		renew(object, event->generation);
	return object;
}

const struct dsu_object *dsu_known_object(const struct dsu_model *model,
					  const struct dsu_source *source, uint64_t address)
{
	return dsu_table_get(&model->objects.all, key_of(memory_of(model, source), 0, address));
}

struct dsu_object *dsu_called_object(struct dsu_model *model, const struct dsu_event *event,
				     const struct dsu_meaning *meaning)
{
	struct dsu_object *object =
		dsu_object_at(model, event, dsu_slot_number(meaning, event, DSU_SLOT_OBJECT));

	/* Its creation may have come before the recording. */
	if (object && object->kind == DSU_OBJECT_OTHER)
		object->kind = meaning->role >= DSU_ROLE_SEND ? DSU_OBJECT_QUEUE :
								DSU_OBJECT_SEMAPHORE;
	return object;
}

const char *dsu_object_kind_name(enum dsu_object_kind kind)
{
	static const char *const names[] = {
		[DSU_OBJECT_OTHER] = "object",	      [DSU_OBJECT_MUTEX] = "mutex",
		[DSU_OBJECT_SEMAPHORE] = "semaphore", [DSU_OBJECT_QUEUE] = "queue",
		[DSU_OBJECT_STREAM] = "stream",	      [DSU_OBJECT_EVENT_FLAGS] = "event flags",
		[DSU_OBJECT_CONDITION] = "condition", [DSU_OBJECT_TIMER] = "timer",
	};

	return names[kind < ARRAY_SIZE(names) ? kind : DSU_OBJECT_OTHER];
}

const char *dsu_object_label(struct dsu_model *model, const struct dsu_object *object)
{
	const char *kind = dsu_object_kind_name(object->kind);

	return *object->name ? dsu_model_text(model, "%s %s", kind, object->name) :
			       dsu_model_text(model, "%s %#" PRIx64, kind, object->address);
}

/* Two queues may have one name, and must not share a curve. */
const char *dsu_depth_curve(struct dsu_model *model, struct dsu_object *queue)
{
	if (!queue->curve)
		queue->curve = dsu_model_text(model, "depth of %s (%#" PRIx64 ")",
					      *queue->name ? queue->name :
							     dsu_object_kind_name(queue->kind),
					      queue->address);
	return queue->curve;
}

const char *dsu_interrupt_name(const struct dsu_model *model, const struct dsu_source *source,
			       uint32_t number)
{
	const struct dsu_named_interrupt *named = dsu_table_get(
		&model->objects.interrupt_names, key_of(memory_of(model, source), 0, number));

	return named ? named->name : NULL;
}

static void name_interrupt(struct dsu_model *model, const struct dsu_source *source,
			   uint32_t number, const char *name)
{
	const struct dsu_source *memory = memory_of(model, source);
	struct dsu_named_interrupt *named =
		*name ? entry_for(model, &model->objects.interrupt_names, key_of(memory, 0, number),
				  sizeof(*named)) :
			NULL;

	if (named)
		*named = (struct dsu_named_interrupt){ memory, number,
						       dsu_model_text(model, "%s", name) };
}

static void describe(struct dsu_model *model, struct dsu_object *object,
		     const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	const char *name = dsu_slot_text(meaning, event, DSU_SLOT_NAME);

	object->kind = dsu_slot_number(meaning, event, DSU_SLOT_KIND) ?: object->kind;
	object->capacity = dsu_slot_number(meaning, event, DSU_SLOT_CAPACITY) ?: object->capacity;
	if (*name)
		object->name = dsu_model_text(model, "%s", name);
	object->curve = NULL;
	object->shares_address |= *name && object->former_name &&
				  object->former_name != object->name;
}

static void follow_taker(struct dsu_model *model, struct dsu_object *semaphore,
			 const struct dsu_event *event, bool takes)
{
	const struct dsu_thread *thread = dsu_thread_of(model, event);
	/* A handler holds nothing, whichever thread it has interrupted. */
	uint32_t caller = thread && !thread->open_interrupts ? thread->index + 1 : 0;

	if (!takes && caller && caller == semaphore->taker)
		semaphore->own_gives++;
	else if (!takes && (semaphore->was_taken || !caller))
		semaphore->other_gives++;
	semaphore->was_taken |= takes;
	semaphore->taker = takes ? caller : 0;
}

void dsu_objects_take(struct dsu_model *model, const struct dsu_event *event,
		      const struct dsu_meaning *meaning)
{
	struct dsu_object *object;

	if (meaning->role == DSU_ROLE_INTERRUPT_NAME) {
		name_interrupt(model, event->source,
			       dsu_slot_number(meaning, event, DSU_SLOT_NUMBER),
			       dsu_slot_text(meaning, event, DSU_SLOT_NAME));
		return;
	}
	object = BIT_ULL(meaning->role) & DSU_DEPTH_ROLES ?
			 dsu_called_object(model, event, meaning) :
			 dsu_object_at(model, event,
				       dsu_slot_number(meaning, event, DSU_SLOT_OBJECT));
	if (!object)
		return;
	if (meaning->role == DSU_ROLE_OBJECT_CREATE)
		renew(object, event->generation);
	if (meaning->role == DSU_ROLE_OBJECT_DELETE)
		object->is_deleted = true;
	else if (BIT_ULL(meaning->role) & DSU_DESCRIBING_ROLES)
		describe(model, object, event, meaning);
	if (BIT_ULL(meaning->role) & DSU_ROLE_RANGE(GIVE, TAKE) &&
	    !dsu_slot_number(meaning, event, DSU_SLOT_RESULT))
		follow_taker(model, object, event, meaning->role == DSU_ROLE_TAKE);
	if (meaning->fields[DSU_SLOT_DEPTH]) {
		object->depth = dsu_slot_number(meaning, event, DSU_SLOT_DEPTH);
		object->has_depth = true;
		object->depth_since = event->ts;
	}
}

void dsu_objects_free(struct dsu_objects *objects)
{
	dsu_table_free(&objects->all, true);
	dsu_table_free(&objects->interrupt_names, true);
	dsu_table_free(&objects->texts, true);
}

/* Of the objects, the statistics that go on from a checkpoint need only the locks' names. */
void dsu_objects_checkpoint(struct dsu_checkpoint *checkpoint)
{
	struct dsu_model *model = checkpoint->model;
	struct dsu_table *all = &model->objects.all;
	size_t slot = 0;

	for (uint32_t left = dsu_checkpoint_number(checkpoint, all->count); left; left--) {
		struct dsu_object *object = NULL, copy = { 0 };
		const struct dsu_source *source;
		const char *name, *former_name;

		while (!checkpoint->is_restoring && !object)
			object = all->slots[slot++].value;
		if (object)
			copy = *object;
		source = dsu_checkpoint_source(checkpoint, copy.source);
		name = dsu_checkpoint_text(checkpoint, copy.name);
		former_name = dsu_checkpoint_text(checkpoint, copy.former_name);
		copy.source = NULL;
		copy.name = copy.former_name = copy.curve = NULL;
		dsu_checkpoint_field(checkpoint, copy);
		if (object || checkpoint->has_failed)
			continue;
		copy.source = source;
		copy.name = dsu_model_text(model, "%s", name);
		copy.former_name = former_name ? dsu_model_text(model, "%s", former_name) : NULL;
		object =
			entry_for(model, all, key_of(source, copy.pid, copy.address), sizeof(copy));
		if (dsu_checkpoint_require(checkpoint, object))
			*object = copy;
	}
}

/* SPDX-License-Identifier: MIT */
/* An RTOS's mutexes, semaphores, queues and timers, and the names of its interrupts. */
#ifndef DSU_MODEL_OBJECTS_H
#define DSU_MODEL_OBJECTS_H

#include <dsutrace/hooks/values.h>
#include "model/threads.h"
#include "model/vocabulary.h"

/* Objects at further addresses are left out, with a warning. So are the names of further interrupts. */
#define DSU_OBJECTS_MAX 65536

#define DSU_OWN_GIVES_PER_OTHER 20

#define DSU_DESCRIBING_ROLES DSU_ROLE_RANGE(OBJECT_CREATE, INTERRUPT_NAME)
/* The events with these roles are calls that may change an object's depth. */
#define DSU_DEPTH_ROLES DSU_ROLE_RANGE(GIVE, RECEIVE)

/* It lasts as long as the model, and stands for each object at its address in turn. */
struct dsu_object {
	/* It is in the memory of this cluster or, on a host, of the process with this pid. */
	const struct dsu_source *source;
	uint32_t pid;
	uint64_t address;
	/* This counts the objects that have been at the address before. */
	uint32_t serial;
	uint32_t generation;
	bool is_deleted;
	/* Another object at this address has had another name. */
	bool shares_address;
	enum dsu_object_kind kind;
	/* This is 0 if it is unknown. */
	uint32_t capacity;
	/* Equal names have one address, which lasts as long as the model. This is "" without one. */
	const char *name;
	/* An earlier object at this address had this name, or it is NULL. */
	const char *former_name;
	/* The latest call has left this depth. After a gap that may be out of date. */
	uint32_t depth;
	bool has_depth;
	int64_t depth_since;
	/* This is the index of the thread that has last taken the semaphore plus 1, or 0 once it is given. */
	uint32_t taker;
	bool was_taken;
	/* It was given so often by that thread, and so often by another or by an interrupt. */
	uint64_t own_gives, other_gives;
	/* This is what dsu_depth_curve() has given, or NULL. */
	const char *curve;
};

/* All zeroes is an empty one. */
struct dsu_objects {
	struct dsu_table all, interrupt_names, texts;
};

/* This gives the object that @event speaks of as @address, or NULL if there are too many. */
struct dsu_object *dsu_object_at(struct dsu_model *model, const struct dsu_event *event,
				 uint64_t address);
/* This gives NULL if no event has spoken of such an object in @source's cluster. */
const struct dsu_object *dsu_known_object(const struct dsu_model *model,
					  const struct dsu_source *source, uint64_t address);
/* This gives the object in the slot "object" of an event with one of DSU_DEPTH_ROLES, or NULL. */
struct dsu_object *dsu_called_object(struct dsu_model *model, const struct dsu_event *event,
				     const struct dsu_meaning *meaning);

/* A semaphore serves as a lock if the thread that takes it is nearly always the one that gives it. */
static inline bool dsu_semaphore_is_lock(const struct dsu_object *semaphore)
{
	return semaphore->own_gives > DSU_OWN_GIVES_PER_OTHER * semaphore->other_gives;
}

const char *dsu_object_kind_name(enum dsu_object_kind kind);
/* This gives a text such as "queue jobs" or "mutex 0x2000", which lasts as long as the model. */
const char *dsu_object_label(struct dsu_model *model, const struct dsu_object *object);
/* This gives the name of the curve of a queue's depth, which lasts as long as the model. */
const char *dsu_depth_curve(struct dsu_model *model, struct dsu_object *queue);
/* This gives NULL if the interrupt has no name. */
const char *dsu_interrupt_name(const struct dsu_model *model, const struct dsu_source *source,
			       uint32_t number);

/* This gives the one copy of the text that the model keeps, or "" if memory is short. */
__printf(2, 3) const char *dsu_model_text(struct dsu_model *model, const char *format, ...);

/* The rest is for the model's own files, and for what a merge carries over. */
struct dsu_named_interrupt {
	const struct dsu_source *source;
	uint32_t number;
	const char *name;
};

void dsu_objects_take(struct dsu_model *model, const struct dsu_event *event,
		      const struct dsu_meaning *meaning);
void dsu_objects_free(struct dsu_objects *objects);

#endif

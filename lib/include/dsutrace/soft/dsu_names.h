/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/hooks.h>: a board's tables of its threads and of its objects and interrupts, for
 * a recorder that comes later. The code is here, so that firmware has only what its hooks need.
 */
#ifndef DSUTRACE_SOFT_DSU_NAMES_H
#define DSUTRACE_SOFT_DSU_NAMES_H

#pragma GCC system_header

/* Without "inline", GCC would emit them at -O0 even where nothing calls them. */
#define DSU__NAMES_CALL static inline __attribute__((noinline, unused, no_instrument_function))

/* An id can be in so many slots of a core, however large the table is. That bounds every search. */
#define DSU__PLACES 32

typedef volatile struct dsu__soft_name dsu__name;

/* These are the slots of one core that may have an id. */
struct dsu__places {
	dsu__name *first, *end;
};

/* Table 0 is that of the threads. */
DSU__INLINE struct dsu__places dsu__places_of(uint32_t dsu__table, uint32_t dsu__core,
					      uint32_t dsu__id)
{
	struct dsu__places dsu__places;
#ifdef DSU_PORT_SEND
	uint32_t dsu__count = dsu__table ? DSU_PORT_OBJECTS : DSU_PORT_THREAD_NAMES;

	dsu__places.first = dsu__names.tables[dsu__table];
	if (!dsu__places.first)
		dsu__count = 0;
	dsu__places.first += dsu__core * dsu__count;
#else
	/* If the memory is too small for both tables, each may have half of what there is. */
	uint32_t dsu__each = dsu__names.each, dsu__count = (dsu__each + 1) / 2;

	if (dsu__each - dsu__count > DSU_PORT_OBJECTS)
		dsu__count = dsu__each - DSU_PORT_OBJECTS;
	if (dsu__count > DSU_PORT_THREAD_NAMES)
		dsu__count = DSU_PORT_THREAD_NAMES;
	dsu__places.first = dsu__names.slots + dsu__core * dsu__each;
	if (dsu__table) {
		dsu__places.first += dsu__count;
		dsu__count = dsu__each - dsu__count;
	}
#endif
	if ((DSU_PORT_THREAD_NAMES > DSU__PLACES || DSU_PORT_OBJECTS > DSU__PLACES) &&
	    dsu__count > DSU__PLACES) {
		uint32_t dsu__hash = dsu__id * 0x9e3779b1;

		dsu__hash = (dsu__hash ^ dsu__hash >> 15) * 0x9e3779b1 >> 16;
		dsu__places.first += dsu__hash * (dsu__count - DSU__PLACES + 1) >> 16;
		dsu__count = DSU__PLACES;
	}
	dsu__places.end = dsu__places.first + dsu__count;
	return dsu__places;
}

/* Thread 0 is another thread on each core. */
DSU__INLINE uint32_t dsu__high_word(uint32_t dsu__subject, uintptr_t dsu__id)
{
	if (dsu__subject == DSU__SLOT_THREAD && !dsu__id)
		return (uint32_t)DSU_PORT_CORE();
	return (uint32_t)((uint64_t)dsu__id >> 32);
}

/* It begins with this core's slots, where most searches end. */
DSU__NAMES_CALL dsu__name *dsu__find_kept(uint32_t dsu__subject, uintptr_t dsu__id)
{
	uint32_t dsu__high = dsu__high_word(dsu__subject, dsu__id);
	uint32_t dsu__core = (uint32_t)DSU_PORT_CORE();

	for (int dsu__left = DSU_PORT_CORES; dsu__left; dsu__left--) {
		struct dsu__places dsu__places = dsu__places_of(dsu__subject != DSU__SLOT_THREAD,
								dsu__core, (uint32_t)dsu__id);

		for (dsu__name *dsu__slot = dsu__places.first; dsu__slot != dsu__places.end;
		     dsu__slot++) {
			if (__builtin_expect(dsu__slot->id[0] == (uint32_t)dsu__id, 0) &&
			    dsu__slot->id[1] == dsu__high && dsu__slot->state & dsu__subject)
				return dsu__slot;
			/* With one core, this test would only make the longest search longer. */
			if (DSU_PORT_CORES > 1 && !dsu__slot->state)
				break;
		}
		if (++dsu__core == DSU_PORT_CORES)
			dsu__core = 0;
	}
	return 0;
}

/* An unprivileged thread may not be able to reach the tables. */
DSU__INLINE int dsu__may_keep(void)
{
	uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();
	int dsu__may = (int)DSU__MAY_WRITE(dsu__saved);

	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
	return dsu__may;
}

DSU__NAMES_CALL void dsu__forget(uint32_t dsu__subject, uintptr_t dsu__id)
{
	dsu__name *dsu__slot = dsu__may_keep() ? dsu__find_kept(dsu__subject, dsu__id) : 0;

	if (!dsu__slot)
		return;
	dsu__slot->state = DSU__SLOT_FREED;
	dsu__publish(dsu__slot, 4);
}

#ifdef DSU_PORT_SEND
#include <dsutrace/soft/dsu_names_sender.h>
#define dsu__describe_tables() ((void)0)
#else
#define DSU__PREPARE(table, hook, event) ((void)0)

DSU__INLINE void dsu__describe_tables(void)
{
	volatile struct dsu__soft_core *dsu__shared = dsu__writers[0].shared;
	uint64_t dsu__address = (uintptr_t)dsu__names.slots;

	dsu__shared->board.names_address[0] = (uint32_t)dsu__address;
	dsu__shared->board.names_address[1] = (uint32_t)(dsu__address >> 32);
	dsu__shared->board.names = dsu__names.each;
	dsu__shared->board.names_lost[0] |= dsu__names.lost[0];
	dsu__shared->board.names_lost[1] |= dsu__names.lost[1];
	dsu__publish(dsu__shared->board.names_address, 20);
}
#endif

DSU__INLINE int dsu__may_give_way(dsu__name *dsu__slot)
{
	return !(dsu__slot->state & DSU__SLOT_TAKEN) ||
	       (dsu__slot->state & DSU__SLOT_OBJECT && !dsu__slot->text[0]);
}

/* Gives the first free slot, or else the last of an object without a name, so that old ones stay. */
DSU__INLINE dsu__name *dsu__choose_slot(struct dsu__places dsu__places)
{
	dsu__name *dsu__spare = 0;

	for (dsu__name *dsu__slot = dsu__places.first; dsu__slot != dsu__places.end; dsu__slot++) {
		if (!(dsu__slot->state & DSU__SLOT_TAKEN))
			return dsu__slot;
		if (dsu__may_give_way(dsu__slot))
			dsu__spare = dsu__slot;
	}
	return dsu__spare;
}

/* Each core takes only slots of its own, so cores need no lock. Without room it notes @loss, and gives 0. */
DSU__NAMES_CALL dsu__name *dsu__add_slot(uint32_t dsu__subject, uintptr_t dsu__id,
					 uint32_t dsu__loss)
{
	uint32_t dsu__table = dsu__subject != DSU__SLOT_THREAD;
	dsu__name *dsu__slot;
	int dsu__is_done;

#ifndef DSU_PORT_SEND
	if (!dsu__names.slots)
		return 0;
#endif
	/* The search runs with interrupts on, so a handler may take the slot, or move the thread. */
	do {
		uint32_t dsu__core = (uint32_t)DSU_PORT_CORE();
		uintptr_t dsu__saved;

		dsu__slot =
			dsu__choose_slot(dsu__places_of(dsu__table, dsu__core, (uint32_t)dsu__id));
		dsu__saved = DSU_PORT_INTERRUPTS_OFF();
		dsu__is_done = !dsu__slot || (dsu__core == (uint32_t)DSU_PORT_CORE() &&
					      dsu__may_give_way(dsu__slot));
		if (!dsu__slot) {
			dsu__names.lost[dsu__table] |= dsu__loss;
		} else if (dsu__is_done) {
			if (dsu__slot->state & DSU__SLOT_TAKEN)
				dsu__names.lost[dsu__table] |= DSU__LOST_UNNAMED;
			dsu__slot->state = DSU__SLOT_FREED;
			dsu__slot->id[0] = (uint32_t)dsu__id;
			dsu__slot->id[1] = dsu__high_word(dsu__subject, dsu__id);
			dsu__slot->text[0] = 0;
			dsu__publish(dsu__slot, sizeof(*dsu__slot));
			dsu__slot->state = dsu__subject;
		}
		DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
	} while (!dsu__is_done);
	dsu__describe_tables();
	return dsu__slot;
}

/* The first word goes last: it says that there is a name. */
DSU__NAMES_CALL void dsu__keep_name(uint32_t dsu__subject, uintptr_t dsu__id,
				    const char *dsu__given)
{
	const char *dsu__at = dsu__given ? dsu__given : "(null)";
	dsu__name *dsu__slot = dsu__find_kept(dsu__subject, dsu__id);
	uint32_t dsu__text[DSU__SOFT_NAME_WORDS];
	uintptr_t dsu__saved;

	if (!dsu__slot && *dsu__at)
		dsu__slot = dsu__add_slot(dsu__subject, dsu__id, DSU__LOST_NAMED);
	if (!dsu__slot)
		return;
	for (int dsu__i = 0; dsu__i < DSU__SOFT_NAME_WORDS; dsu__i++) {
		uint32_t dsu__word = 0;

		for (int dsu__shift = 0; dsu__shift < 32 && *dsu__at; dsu__shift += 8)
			dsu__word |= (uint32_t)(uint8_t)*dsu__at++ << dsu__shift;
		dsu__text[dsu__i] = dsu__word;
	}
	dsu__saved = DSU_PORT_INTERRUPTS_OFF();
	/* It may have given way meanwhile. */
	if (dsu__slot->id[0] == (uint32_t)dsu__id) {
		for (int dsu__i = DSU__SOFT_NAME_WORDS; --dsu__i;)
			dsu__slot->text[dsu__i] = dsu__text[dsu__i];
		dsu__publish(dsu__slot, sizeof(*dsu__slot));
		dsu__slot->text[0] = dsu__text[0];
		dsu__publish(dsu__slot, sizeof(*dsu__slot));
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
}

DSU__INLINE void dsu__put_values(dsu__name *dsu__slot, uint32_t dsu__id, uint32_t dsu__state,
				 uint32_t dsu__first, uint32_t dsu__second)
{
	uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();

	if (dsu__slot->id[0] == dsu__id) {
		/* A new object at the address of an old one does not have its name. */
		if (dsu__state & DSU__SLOT_OBJECT)
			dsu__slot->text[0] = 0;
		dsu__slot->values[0] = dsu__first;
		dsu__slot->values[1] = dsu__second;
		dsu__publish(dsu__slot, sizeof(*dsu__slot));
		dsu__slot->state = dsu__state | DSU__SLOT_HAS_VALUES;
		dsu__publish(dsu__slot, 4);
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
}

DSU__NAMES_CALL void dsu__keep_thread_name(uint32_t dsu__thread, const char *dsu__given)
{
	if (!dsu__may_keep())
		return;
	DSU__PREPARE(0, DSU__KEPT_THREAD_NAME, thread_name);
	dsu__keep_name(DSU__SLOT_THREAD, dsu__thread, dsu__given);
}

/* A kernel calls this with interrupts off. So it looks for no free slot where that may be in vain. */
DSU__NAMES_CALL void dsu__keep_priority(uint32_t dsu__thread, int32_t dsu__priority,
					int32_t dsu__base, uint32_t dsu__order)
{
	dsu__name *dsu__slot;

	if (!dsu__may_keep())
		return;
	DSU__PREPARE(0, DSU__KEPT_THREAD_PRIORITY, thread_priority);
	dsu__slot = dsu__find_kept(DSU__SLOT_THREAD, dsu__thread);
	if (!dsu__slot && !dsu__names.lost[0])
		dsu__slot = dsu__add_slot(DSU__SLOT_THREAD, dsu__thread, DSU__LOST_NAMED);
	if (dsu__slot)
		dsu__put_values(dsu__slot, dsu__thread,
				DSU__SLOT_THREAD | (dsu__order ? DSU__SLOT_LOWER_RUNS_FIRST : 0),
				(uint32_t)dsu__priority, (uint32_t)dsu__base);
}

DSU__NAMES_CALL void dsu__keep_object(const volatile void *dsu__address, uint32_t dsu__kind,
				      uint32_t dsu__capacity)
{
	uintptr_t dsu__object = (uintptr_t)dsu__address;
	dsu__name *dsu__slot;

	if (!dsu__may_keep())
		return;
	DSU__PREPARE(1, DSU__KEPT_OBJECT_CREATE, object_create);
	dsu__slot = dsu__find_kept(DSU__SLOT_OBJECT, dsu__object);
	if (!dsu__slot)
		dsu__slot = dsu__add_slot(DSU__SLOT_OBJECT, dsu__object, DSU__LOST_UNNAMED);
	if (dsu__slot)
		dsu__put_values(dsu__slot, (uint32_t)dsu__object, DSU__SLOT_OBJECT, dsu__kind,
				dsu__capacity);
}

DSU__NAMES_CALL void dsu__keep_object_name(const volatile void *dsu__object, const char *dsu__given)
{
	if (!dsu__may_keep())
		return;
	DSU__PREPARE(1, DSU__KEPT_OBJECT_NAME, object_name);
	dsu__keep_name(DSU__SLOT_OBJECT, (uintptr_t)dsu__object, dsu__given);
}

DSU__NAMES_CALL void dsu__keep_irq_name(uint32_t dsu__irq, const char *dsu__given)
{
	if (!dsu__may_keep())
		return;
	DSU__PREPARE(1, DSU__KEPT_IRQ_NAME, irq_name);
	dsu__keep_name(DSU__SLOT_IRQ, dsu__irq, dsu__given);
}

#define dsu__forget_thread(thread) dsu__forget(DSU__SLOT_THREAD, thread)
#define dsu__forget_object(object) dsu__forget(DSU__SLOT_OBJECT, (uintptr_t)(object))

/*
 * A host that reads the tables must not find there what no event has told yet: it would take that for
 * older than the trace. One that is sent them must not get an old slot after the event.
 */
#ifndef DSU_PORT_SEND
#define DSU__KEEP(keeping, event) \
	event;                    \
	DSU__OURS(keeping)
#else
#define DSU__KEEP(keeping, event) \
	DSU__OURS(keeping);       \
	event
#endif

#endif

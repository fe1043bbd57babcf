/* SPDX-License-Identifier: MIT */
/*
 * Private to <dsutrace/hooks.h>: a board's table of its threads' names, for a recorder that comes
 * after they were given. The code is here, so that firmware that names no thread has none of it.
 */
#ifndef DSUTRACE_SOFT_DSU_NAMES_H
#define DSUTRACE_SOFT_DSU_NAMES_H

#pragma GCC system_header

/* Without "inline", GCC would emit them at -O0 even where nothing calls them. */
#define DSU__NAMES_CALL static inline __attribute__((noinline, unused, no_instrument_function))

typedef volatile struct dsu__soft_name dsu__name;

/* Thread 0 is another thread on each core. */
DSU__NAMES_CALL dsu__name *dsu__find_name(uint32_t dsu__thread)
{
	uint32_t dsu__core = dsu__thread ? 0 : (uint32_t)DSU_PORT_CORE();
	uint32_t dsu__cores = dsu__thread ? DSU_PORT_CORES : dsu__core + 1;

	for (; dsu__core < dsu__cores; dsu__core++) {
		dsu__name *dsu__slot = dsu__names.slots + dsu__core * dsu__names.each;
		dsu__name *dsu__end = dsu__slot + dsu__names.each;

		for (; dsu__slot < dsu__end && (dsu__slot->thread || dsu__slot->text[0]);
		     dsu__slot++) {
			if (dsu__slot->thread == dsu__thread && dsu__slot->text[0])
				return dsu__slot;
		}
	}
	return 0;
}

/* An unprivileged thread may not be able to reach the table. */
DSU__INLINE int dsu__may_keep_names(void)
{
	uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();
	int dsu__may = (int)DSU__MAY_WRITE(dsu__saved);

	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
	return dsu__may;
}

DSU__NAMES_CALL void dsu__forget_name(uint32_t dsu__thread)
{
	dsu__name *dsu__slot = dsu__may_keep_names() ? dsu__find_name(dsu__thread) : 0;

	if (!dsu__slot)
		return;
	/* A slot that is all zeroes would hide those after it. */
	dsu__slot->thread |= !dsu__thread;
	dsu__slot->text[0] = 0;
	dsu__publish(dsu__slot, sizeof(*dsu__slot));
}

/* The first word goes last: it says that the slot is taken. */
DSU__INLINE void dsu__fill_name(dsu__name *dsu__slot, uint32_t dsu__thread,
				const uint32_t *dsu__text)
{
	for (int dsu__i = DSU__SOFT_NAME_WORDS; --dsu__i;)
		dsu__slot->text[dsu__i] = dsu__text[dsu__i];
	dsu__slot->thread = dsu__thread;
	dsu__publish(dsu__slot, sizeof(*dsu__slot));
	dsu__slot->text[0] = dsu__text[0];
	dsu__publish(dsu__slot, sizeof(*dsu__slot));
}

/* Each core takes only slots of its own, so cores need no lock. Gives 0 if none is free. */
DSU__INLINE int dsu__add_name(uint32_t dsu__thread, const uint32_t *dsu__text)
{
	int dsu__added = 0;

	for (uint32_t dsu__i = 0; !dsu__added && dsu__i < dsu__names.each; dsu__i++) {
		uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();
		dsu__name *dsu__slot =
			dsu__names.slots + (uint32_t)DSU_PORT_CORE() * dsu__names.each + dsu__i;

		dsu__added = !dsu__slot->text[0];
		if (dsu__added)
			dsu__fill_name(dsu__slot, dsu__thread, dsu__text);
		DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
	}
	return dsu__added;
}

#ifdef DSU_PORT_SEND
/* Gives 0 if every buffer is in use. To ask for room then would count as a lost event. */
DSU__INLINE int dsu__send_name(dsu__name *dsu__slot, uint32_t dsu__core)
{
	const uint32_t dsu__words = sizeof(struct dsu__soft_repeat) / 4;
	uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();
	struct dsu__writer *dsu__self = &dsu__writers[DSU_PORT_CORE()];
	struct dsu__draft dsu__draft;
	int dsu__has_room = dsu__self->opened - dsu__self->shared->host.released <
				    DSU__SOFT_BUFFERS &&
			    dsu__begin(&dsu__draft, dsu__words, 1, 0);

	if (dsu__has_room) {
		dsu__draft.record[2] = dsu__core;
		for (uint32_t dsu__i = 3; dsu__i < dsu__words; dsu__i++)
			dsu__draft.record[dsu__i] = ((dsu__word *)dsu__slot)[dsu__i - 3];
		DSU__SET(dsu__draft.writer, cursor,
			 dsu__commit(dsu__draft.record, DSU__TAG_REPEAT, dsu__words));
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
	return dsu__has_room;
}

/*
 * The host cannot read the table, so core 0 sends it while os:thread_name is on: when that is
 * switched on, when a recorder starts, and once a second.
 */
DSU__NAMES_CALL void dsu__repeat_names(void)
{
	const uint32_t dsu__count = DSU_PORT_CORES * DSU_PORT_THREAD_NAMES;
	struct dsu__writer *dsu__self = &dsu__writers[0];
	volatile struct dsu__soft_header *dsu__header;
	uint32_t dsu__next = dsu__names.next;

	if (DSU_PORT_CORE() || !dsu__may_keep_names() || !dsu__self->shared)
		return;
	dsu__header = (volatile struct dsu__soft_header *)dsu__self->shared - 1;
	if (dsu__flag_os_0_thread_name >= 0) {
		dsu__names.next = 0;
		return;
	}
	/* Each recorder's start sets that word to 1, and its other readers take any value but 0. */
	if (dsu__header->host.started == 1) {
		dsu__header->host.started = 2;
		dsu__next = 0;
	} else if (dsu__next == dsu__count) {
		if (dsu__self->frames.sent_at - dsu__names.repeated_at < dsu__header->board.info.hz)
			return;
		dsu__next = 0;
	}
	for (; dsu__next < dsu__count; dsu__next++) {
		dsu__name *dsu__slot = dsu__names.slots + dsu__next;

		if (dsu__slot->text[0] &&
		    !dsu__send_name(dsu__slot, dsu__next / DSU_PORT_THREAD_NAMES))
			break;
	}
	dsu__names.next = dsu__next;
	dsu__names.repeated_at = dsu__self->frames.sent_at;
}
#endif

DSU__INLINE void dsu__describe_names(int dsu__has_overflowed)
{
	volatile struct dsu__soft_core *dsu__shared = dsu__writers[0].shared;
	uint64_t dsu__address = (uintptr_t)dsu__names.slots;

#ifdef DSU_PORT_SEND
	dsu__names.repeat = dsu__repeat_names;
#endif
	if (!dsu__shared)
		return;
	dsu__shared->board.names_address[0] = (uint32_t)dsu__address;
	dsu__shared->board.names_address[1] = (uint32_t)(dsu__address >> 32);
	dsu__shared->board.names = dsu__names.each;
	if (dsu__has_overflowed)
		dsu__shared->board.names_overflowed = 1;
	dsu__publish(dsu__shared->board.names_address, 16);
}

DSU__NAMES_CALL void dsu__keep_name(uint32_t dsu__thread, const char *dsu__given)
{
	uint32_t dsu__text[DSU__SOFT_NAME_WORDS];
	const char *dsu__at = dsu__given ? dsu__given : "(null)";
	dsu__name *dsu__slot;

	for (int dsu__i = 0; dsu__i < DSU__SOFT_NAME_WORDS; dsu__i++) {
		uint32_t dsu__word = 0;

		for (int dsu__shift = 0; dsu__shift < 32 && *dsu__at; dsu__shift += 8)
			dsu__word |= (uint32_t)(uint8_t)*dsu__at++ << dsu__shift;
		dsu__text[dsu__i] = dsu__word;
	}
	if (!dsu__text[0] || !dsu__may_keep_names())
		return;
	dsu__slot = dsu__find_name(dsu__thread);
	if (dsu__slot)
		dsu__fill_name(dsu__slot, dsu__thread, dsu__text);
	dsu__describe_names(!dsu__slot && !dsu__add_name(dsu__thread, dsu__text));
}

#define DSU__KEEP_NAME(thread, name) dsu__keep_name(thread, name)
#define DSU__FORGET_NAME(thread) dsu__forget_name(thread)

#endif

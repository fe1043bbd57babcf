/* SPDX-License-Identifier: MIT */
/* The part of dsu_names.h for DSU_PORT_SEND. The host cannot read the tables, so core 0 sends them. */

/* A round of more slots than this is followed by a longer pause, to spare a slow link. */
#define DSU__SLOTS_A_SECOND 24

/* Gives 0 if every buffer is in use. To ask for room then would count as a lost event. */
DSU__INLINE int dsu__send_slot(dsu__name *dsu__slot)
{
	const uint32_t dsu__words = sizeof(struct dsu__soft_repeat) / 4;
	uintptr_t dsu__saved = DSU_PORT_INTERRUPTS_OFF();
	struct dsu__writer *dsu__self = &dsu__writers[DSU_PORT_CORE()];
	struct dsu__draft dsu__draft;
	int dsu__has_room = dsu__self->opened - dsu__self->shared->host.released <
				    DSU__SOFT_BUFFERS &&
			    dsu__begin(&dsu__draft, dsu__words, 1, 0);

	if (dsu__has_room) {
		dsu__draft.record[2] = dsu__names.hooks_on | dsu__names.lost[0] << 16 |
				       dsu__names.lost[1] << 24;
		for (uint32_t dsu__i = 3; dsu__i < dsu__words; dsu__i++)
			dsu__draft.record[dsu__i] = ((dsu__word *)dsu__slot)[dsu__i - 3];
		DSU__SET(dsu__draft.writer, cursor,
			 dsu__commit(dsu__draft.record, DSU__TAG_REPEAT, dsu__words));
	}
	DSU_PORT_INTERRUPTS_RESTORE(dsu__saved);
	return dsu__has_room;
}

/* Gives the slot with this number among those of both tables, if a hook that is on has filled it. */
DSU__INLINE dsu__name *dsu__slot_to_send(uint32_t dsu__number)
{
	const uint32_t dsu__threads = DSU_PORT_CORES * DSU_PORT_THREAD_NAMES;
	dsu__name *dsu__slot = dsu__names.tables[dsu__number >= dsu__threads];
	uint32_t dsu__state, dsu__hooks;

	if (!dsu__slot)
		return 0;
	dsu__slot += dsu__number >= dsu__threads ? dsu__number - dsu__threads : dsu__number;
	dsu__state = dsu__slot->state;
	dsu__hooks = (dsu__slot->text[0] ? 1U : 0) | (dsu__state & DSU__SLOT_HAS_VALUES ? 2U : 0);
	if (dsu__state & DSU__SLOT_OBJECT)
		dsu__hooks <<= DSU__KEPT_OBJECT_NAME;
	if (dsu__state & DSU__SLOT_IRQ)
		dsu__hooks <<= DSU__KEPT_IRQ_NAME;
	return dsu__state & DSU__SLOT_TAKEN && dsu__hooks & dsu__names.hooks_on ? dsu__slot : 0;
}

/* A round begins when one of the hooks is switched on, when a recorder starts, and after a pause. */
DSU__NAMES_CALL void dsu__repeat_names(void)
{
	const uint32_t dsu__count = DSU_PORT_CORES * (DSU_PORT_THREAD_NAMES + DSU_PORT_OBJECTS);
	struct dsu__writer *dsu__self = &dsu__writers[0];
	volatile struct dsu__soft_header *dsu__header;
	uint32_t dsu__next = dsu__names.next, dsu__on = 0, dsu__new;

	if (DSU_PORT_CORE() || !dsu__may_keep() || !dsu__self->shared)
		return;
	dsu__header = (volatile struct dsu__soft_header *)dsu__self->shared - 1;
	for (int dsu__i = DSU__KEPT_HOOKS; dsu__i--;)
		dsu__on = 2 * dsu__on + (dsu__names.flags[dsu__i] && *dsu__names.flags[dsu__i] < 0);
	dsu__new = dsu__on & ~dsu__names.hooks_on;
	dsu__names.hooks_on = dsu__on;
	if (!dsu__on)
		return;
	/* Each recorder's start sets that word to 1, and its other readers take any value but 0. */
	if (dsu__header->host.started == 1) {
		dsu__header->host.started = 2;
		dsu__new = 1;
	}
	if (!dsu__new && dsu__next == dsu__count) {
		if (dsu__self->frames.sent_at - dsu__names.repeated_at < dsu__header->board.info.hz)
			return;
		dsu__names.repeated_at = dsu__self->frames.sent_at;
		dsu__names.sent -= DSU__SLOTS_A_SECOND;
		if (dsu__names.sent > 0)
			return;
		dsu__new = 1;
	}
	if (dsu__new) {
		dsu__next = 0;
		dsu__names.sent = 0;
	}
	for (; dsu__next < dsu__count; dsu__next++) {
		dsu__name *dsu__slot = dsu__slot_to_send(dsu__next);

		if (dsu__slot && !dsu__send_slot(dsu__slot))
			break;
		dsu__names.sent += dsu__slot != 0;
	}
	dsu__names.next = dsu__next;
	dsu__names.repeated_at = dsu__self->frames.sent_at;
}

extern struct dsu__soft_name dsu__table_0[] __asm__("dsu__table_0")
	__attribute__((visibility("hidden")));
extern struct dsu__soft_name dsu__table_1[] __asm__("dsu__table_1")
	__attribute__((visibility("hidden")));

/*
 * A table is defined here, and not in the kit, so that it takes memory only if a hook fills it. The
 * assembler multiplies, because GCC for RISC-V prints only small constants.
 */
/* clang-format off */
#define DSU__PREPARE(table, hook, event)							\
	do {											\
		__asm__ __volatile__(								\
			".ifndef dsu__table_" #table "\n"					\
			".pushsection .bss.dsu_table_" #table ", \"awG\", %%nobits,"		\
			"dsu__table_" #table ", comdat\n"					\
			".balign 4; .globl dsu__table_" #table "; .hidden dsu__table_" #table "\n" \
			"dsu__table_" #table ": .zero %c0 * %c1 * %c2\n"				\
			".popsection; .endif"							\
			: : "n"(DSU_PORT_CORES), "n"(sizeof(struct dsu__soft_name)),		\
			    "n"(table ? DSU_PORT_OBJECTS : DSU_PORT_THREAD_NAMES));		\
		dsu__names.tables[table] = dsu__table_##table;					\
		dsu__names.flags[hook] = &dsu__flag_os_0_##event;				\
		dsu__names.repeat = dsu__repeat_names;						\
	} while (0)
/* clang-format on */

/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/hooks.h>: the records with which a core tells its DSU what to keep. */
#ifndef DSUTRACE_HOOKS_RECORDS_H
#define DSUTRACE_HOOKS_RECORDS_H

#pragma GCC system_header

DSU__INLINE void dsu__open_record(uint32_t dsu__record, uint32_t dsu__id)
{
	DSU__STORE("sw", DSU__PORT_FIRST, dsu__record);
	DSU__STORE("sw", DSU__PORT_MIDDLE, dsu__id);
}

DSU__INLINE void dsu__keep_name(uint32_t dsu__record, uint32_t dsu__id, const char *dsu__name)
{
	dsu__open_record(dsu__record, dsu__id);
	dsu__put_characters(dsu__name);
	DSU__STORE("sb", DSU__PORT_LAST, 0);
}

#define dsu__keep_thread_name(thread, name) dsu__keep_name(DSU__RECORD_THREAD_NAME, thread, name)
#define dsu__keep_object_name(object, name) \
	dsu__keep_name(DSU__RECORD_OBJECT_NAME, (uintptr_t)(object), name)
#define dsu__keep_irq_name(irq, name) dsu__keep_name(DSU__RECORD_IRQ_NAME, irq, name)

DSU__INLINE void dsu__keep_priority(uint32_t dsu__thread, int32_t dsu__priority, int32_t dsu__base,
				    uint32_t dsu__order)
{
	dsu__open_record(DSU__RECORD_THREAD_PRIORITY, dsu__thread);
	DSU__STORE("sw", DSU__PORT_MIDDLE, dsu__priority);
	DSU__STORE("sw", DSU__PORT_MIDDLE, dsu__base);
	DSU__STORE("sw", DSU__PORT_LAST, dsu__order);
}

DSU__INLINE void dsu__keep_object(const volatile void *dsu__object, uint32_t dsu__kind,
				  uint32_t dsu__capacity)
{
	dsu__open_record(DSU__RECORD_OBJECT_CREATE, (uintptr_t)dsu__object);
	DSU__STORE("sw", DSU__PORT_MIDDLE, dsu__kind);
	DSU__STORE("sw", DSU__PORT_LAST, dsu__capacity);
}

DSU__INLINE void dsu__forget_thread(uint32_t dsu__thread)
{
	DSU__STORE("sw", DSU__PORT_FIRST, DSU__RECORD_THREAD_END);
	DSU__STORE("sw", DSU__PORT_LAST, dsu__thread);
}

/* This record has an address of 64 bits. */
DSU__INLINE void dsu__forget_object(const volatile void *dsu__object)
{
	dsu__open_record(DSU__RECORD_OBJECT_DELETE, (uintptr_t)dsu__object);
	DSU__STORE("sw", DSU__PORT_LAST, 0);
}

/* The DSU learns first, so that it can make up for an event that it has no room for. */
#define DSU__KEEP(keeping, event) \
	DSU__OURS(keeping);       \
	event

#endif

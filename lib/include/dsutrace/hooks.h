/* SPDX-License-Identifier: MIT */
/*
 * What an RTOS or an executive tells dsutrace. The hooks are macros, so that each call is a site
 * of its own, listed with the caller's file and line.
 *
 * A thread's id is any 32-bit number that is unique in its cluster while the thread lives.
 * Id 0 stands for whatever a core runs before its first switch.
 *
 * What the hooks say of starts, ends, names, priorities and objects is kept for a later recorder. So
 * those evaluate their arguments, once, even while their sites are off.
 */
#ifndef DSUTRACE_HOOKS_H
#define DSUTRACE_HOOKS_H

#include <dsutrace/hooks/values.h>
#include <dsutrace/tracepoint.h>

#include <dsutrace/hooks/labels.h>

#define DSU__OBJECT_FIELD(name) DSU_HEX_FIELD(const volatile void *, name)
#define DSU__RESULT_FIELD DSU_ENUM_FIELD(dsu_os_result, result)

DSU_DECLARE_TRACEPOINT(os, context_switch,
		       (DSU_DEC_FIELD(uint32_t, prev), DSU_DEC_FIELD(uint32_t, next)))
DSU_DECLARE_TRACEPOINT(os, thread_start, (DSU_DEC_FIELD(uint32_t, thread)))
DSU_DECLARE_TRACEPOINT(os, thread_ready,
		       (DSU_DEC_FIELD(uint32_t, thread), DSU_ENUM_FIELD(dsu_os_ready, reason)))
DSU_DECLARE_TRACEPOINT(os, thread_wait,
		       (DSU_DEC_FIELD(uint32_t, thread), DSU_ENUM_FIELD(dsu_os_wait, reason),
			DSU__OBJECT_FIELD(object)))
DSU_DECLARE_TRACEPOINT(os, thread_priority,
		       (DSU_DEC_FIELD(uint32_t, thread), DSU_DEC_FIELD(int32_t, priority),
			DSU_DEC_FIELD(int32_t, base), DSU_ENUM_FIELD(dsu_os_order, order)))
DSU_DECLARE_TRACEPOINT(os, thread_end, (DSU_DEC_FIELD(uint32_t, thread)))
DSU_DECLARE_TRACEPOINT(os, thread_name,
		       (DSU_DEC_FIELD(uint32_t, thread), DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(os, irq__in, (DSU_DEC_FIELD(uint32_t, irq)))
DSU_DECLARE_TRACEPOINT(os, irq__out, (DSU_DEC_FIELD(uint32_t, irq)))
DSU_DECLARE_TRACEPOINT(os, lock__in, (DSU_HEX_FIELD(const volatile void *, lock)))
DSU_DECLARE_TRACEPOINT(os, lock__out, (DSU__OBJECT_FIELD(lock), DSU__RESULT_FIELD))
DSU_DECLARE_TRACEPOINT(os, unlock, (DSU_HEX_FIELD(const volatile void *, lock)))
DSU_DECLARE_TRACEPOINT(os, wake, (DSU_HEX_FIELD(const volatile void *, object)))
DSU_DECLARE_TRACEPOINT(os, woken, (DSU_HEX_FIELD(const volatile void *, object)))
DSU_DECLARE_TRACEPOINT(os, irq_name,
		       (DSU_DEC_FIELD(uint32_t, irq), DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(os, object_create,
		       (DSU__OBJECT_FIELD(object), DSU_ENUM_FIELD(dsu_os_kind, kind),
			DSU_DEC_FIELD(uint32_t, capacity)))
DSU_DECLARE_TRACEPOINT(os, object_name,
		       (DSU__OBJECT_FIELD(object), DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(os, object_delete, (DSU__OBJECT_FIELD(object)))
DSU_DECLARE_TRACEPOINT(os, give,
		       (DSU__OBJECT_FIELD(object), DSU_DEC_FIELD(uint32_t, count),
			DSU__RESULT_FIELD))
DSU_DECLARE_TRACEPOINT(os, take,
		       (DSU__OBJECT_FIELD(object), DSU_DEC_FIELD(uint32_t, count),
			DSU__RESULT_FIELD))
DSU_DECLARE_TRACEPOINT(os, send,
		       (DSU__OBJECT_FIELD(queue), DSU_DEC_FIELD(uint32_t, depth),
			DSU__RESULT_FIELD))
DSU_DECLARE_TRACEPOINT(os, receive,
		       (DSU__OBJECT_FIELD(queue), DSU_DEC_FIELD(uint32_t, depth),
			DSU__RESULT_FIELD))
DSU_DECLARE_TRACEPOINT(os, notify, (DSU_DEC_FIELD(uint32_t, thread)))
DSU_DECLARE_TRACEPOINT(os, notified, (DSU_DEC_FIELD(uint32_t, count), DSU__RESULT_FIELD))
DSU_DECLARE_TRACEPOINT(os, timer, (DSU__OBJECT_FIELD(object)))
DSU_DECLARE_TRACEPOINT(os, sample, (DSU_HEX_FIELD(uintptr_t, pc), DSU_DEC_FIELD(uint8_t, state)))

#if defined(DSU_PORT) && !defined(DSU_TRACE_DISABLE)
#include <dsutrace/soft/dsu_names.h>
#elif defined(DSUTRACE_TRACEPOINT_FIFO_H)
#include <dsutrace/hooks/records.h>
#endif

/* A hook of this kind also tells the DSU, which keeps that for a later recorder. */
/* clang-format off */
#ifdef DSU__KEEP
#define DSU__KEPT_ID(event, keep, type, id)							\
	do {											\
		type dsu__kept_id = (id);							\
												\
		DSU__KEEP(keep(dsu__kept_id), dsu_tracepoint(os, event, dsu__kept_id));		\
	} while (0)
#define DSU__KEPT_NAME(event, type, id, name)							\
	do {											\
		type dsu__kept_id = (id);							\
		const char *dsu__kept_name = (name);						\
												\
		DSU__KEEP(dsu__keep_##event(dsu__kept_id, dsu__kept_name),			\
			  dsu_tracepoint(os, event, dsu__kept_id, dsu__kept_name));		\
	} while (0)
#define DSU__KEPT_PRIORITY(thread, priority, base, order)					\
	do {											\
		uint32_t dsu__kept_id = (thread);						\
		int32_t dsu__kept_priority = (priority), dsu__kept_base = (base);		\
		enum dsu_priority_order dsu__kept_order = (order);				\
												\
		DSU__KEEP(dsu__keep_priority(dsu__kept_id, dsu__kept_priority,			\
					     dsu__kept_base, dsu__kept_order),			\
			  dsu_tracepoint(os, thread_priority, dsu__kept_id, dsu__kept_priority,	\
					 dsu__kept_base, dsu__kept_order));			\
	} while (0)
#define DSU__KEPT_OBJECT(object, kind, capacity)						\
	do {											\
		const volatile void *dsu__kept_id = (object);					\
		enum dsu_object_kind dsu__kept_kind = (kind);					\
		uint32_t dsu__kept_capacity = (capacity);					\
												\
		DSU__KEEP(dsu__keep_object(dsu__kept_id, dsu__kept_kind, dsu__kept_capacity),	\
			  dsu_tracepoint(os, object_create, dsu__kept_id, dsu__kept_kind,	\
					 dsu__kept_capacity));					\
	} while (0)
#else
#define DSU__KEPT_ID(event, keep, type, id) dsu_tracepoint(os, event, id)
#define DSU__KEPT_NAME(event, type, id, name) dsu_tracepoint(os, event, id, name)
#define DSU__KEPT_PRIORITY(...) dsu_tracepoint(os, thread_priority, __VA_ARGS__)
#define DSU__KEPT_OBJECT(...) dsu_tracepoint(os, object_create, __VA_ARGS__)
#endif
/* clang-format on */

#ifndef DSU__SWITCH
#define DSU__SWITCH(prev, next)                                      \
	do {                                                         \
		uint32_t dsu__next = (next);                         \
                                                                     \
		dsu_tracepoint(os, context_switch, prev, dsu__next); \
		DSU__SET_THREAD(dsu__next);                          \
	} while (0)
#endif

/*
 * Call on every switch, with interrupts off, before @next runs. This is the one hook that a
 * preemptive scheduler must call: even when its site is off it tells the DSU whose record is open.
 */
#define dsu_hook_context_switch(prev, next) DSU__SWITCH(prev, next)

/*
 * Call whenever a new or a waiting thread becomes able to run, or never. A thread that is switched
 * out and comes back without this call is taken to have been ready all along.
 */
#define dsu_hook_thread_ready(thread) dsu_hook_thread_ready_because(thread, DSU_READY_UNKNOWN)
/* Call it in the thread or the handler that is the cause, and not for a thread that is ready already. */
#define dsu_hook_thread_ready_because(thread, reason) \
	dsu_tracepoint(os, thread_ready, thread, reason)
/* The thread stops being ready, until it is said to be so again. @object may be NULL. */
#define dsu_hook_thread_wait(thread, reason, object) \
	dsu_tracepoint(os, thread_wait, thread, reason, object)
/* Call after its start, and at each change. @priority is in force, and differs from @base if inherited. */
#define dsu_hook_thread_priority(thread, priority, base, order) \
	DSU__KEPT_PRIORITY(thread, priority, base, order)

/* A start forgets the name and the priority that the id has had. */
#define dsu_hook_thread_start(thread) \
	DSU__KEPT_ID(thread_start, dsu__forget_thread, uint32_t, thread)
#define dsu_hook_thread_end(thread) DSU__KEPT_ID(thread_end, dsu__forget_thread, uint32_t, thread)
#define dsu_hook_thread_name(thread, name) DSU__KEPT_NAME(thread_name, uint32_t, thread, name)

/* A handler that switches threads calls dsu_hook_irq_exit() before dsu_hook_context_switch(). */
#define dsu_hook_irq_name(irq, name) DSU__KEPT_NAME(irq_name, uint32_t, irq, name)
#define dsu_hook_irq_enter(irq) dsu_tracepoint(os, irq__in, irq)
#define dsu_hook_irq_exit(irq) dsu_tracepoint(os, irq__out, irq)

/* Before trying for a lock, once it is held, and before letting it go. */
#define dsu_hook_lock_request(lock) dsu_tracepoint(os, lock__in, lock)
#define dsu_hook_lock_acquired(lock) dsu_tracepoint(os, lock__out, lock, DSU_OS_OK)
#define dsu_hook_lock_release(lock) dsu_tracepoint(os, unlock, lock)
/* This ends a request that has not got the lock. */
#define dsu_hook_lock_failed(lock, result) dsu_tracepoint(os, lock__out, lock, result)

/* @capacity is a queue's length or a semaphore's greatest count, or 0. Name it after that. */
#define dsu_hook_object_create(object, kind, capacity) DSU__KEPT_OBJECT(object, kind, capacity)
#define dsu_hook_object_name(object, name) \
	DSU__KEPT_NAME(object_name, const volatile void *, object, name)
#define dsu_hook_object_delete(object) \
	DSU__KEPT_ID(object_delete, dsu__forget_object, const volatile void *, object)

/*
 * Call each once for a call on a semaphore or a queue, when its result is known, and before it makes
 * a thread ready. @count and @depth are what the call leaves.
 */
#define dsu_hook_give(semaphore, count, result) dsu_tracepoint(os, give, semaphore, count, result)
#define dsu_hook_take(semaphore, count, result) dsu_tracepoint(os, take, semaphore, count, result)
#define dsu_hook_send(queue, depth, result) dsu_tracepoint(os, send, queue, depth, result)
#define dsu_hook_receive(queue, depth, result) dsu_tracepoint(os, receive, queue, depth, result)

/* A signal goes straight to @thread; that thread's call to get one has ended, and left @count more. */
#define dsu_hook_notify(thread) dsu_tracepoint(os, notify, thread)
#define dsu_hook_notified(count, result) dsu_tracepoint(os, notified, count, result)

/* A software timer has expired, and its callback is about to run. */
#define dsu_hook_timer(object) dsu_tracepoint(os, timer, object)

/* Before signalling a semaphore, a barrier or the like; and once a wait for it is over. */
#define dsu_hook_wake(object) dsu_tracepoint(os, wake, object)
#define dsu_hook_woken(object) dsu_tracepoint(os, woken, object)

/* The thread has nothing to do, and polls. A context switch ends that too. */
#define dsu_hook_idle_enter() DSU__SET_IDLE(1)
#define dsu_hook_idle_exit() DSU__SET_IDLE(0)

/*
 * For a core that no DSU samples: call from a timer interrupt, with the address that it came at. Do not
 * use the scheduler's tick, which never sees a thread that runs just after it.
 */
#define dsu_hook_sample(pc) dsu_tracepoint(os, sample, pc, DSU__OUR(dsu__state_at)(pc))

/*
 * This gives the sampling timer its next period: from half the mean to one and a half, at random, so
 * that nothing keeps step with it. Each timer has a state of its own, which may begin with any value.
 */
DSU__INLINE uint32_t dsu_sample_period(uint32_t *dsu__state, uint32_t dsu__mean)
{
	uint32_t dsu__share = (*dsu__state = *dsu__state * 1664525 + 1013904223) >> 16;

	return dsu__mean - dsu__mean / 2 + (dsu__mean >> 16) * dsu__share +
	       ((dsu__mean & 0xffff) * dsu__share >> 16);
}

/* As a DSU numbers them: running, idle, asleep. */
DSU__INLINE uint8_t dsu__state_at(uintptr_t dsu__pc)
{
	const volatile uint16_t *dsu__next
		__attribute__((unused)) = (const volatile uint16_t *)dsu__pc;

	/* An interrupt that ends a sleep comes just after the wfi. */
#if defined(__riscv)
	if (dsu__next[-1] == 0x1050 && dsu__next[-2] == 0x0073)
		return 2;
#elif defined(__thumb__)
	if (dsu__next[-1] == 0xbf30)
		return 2;
#elif defined(__aarch64__)
	if (dsu__next[-1] == 0xd503 && dsu__next[-2] == 0x207f)
		return 2;
#elif defined(__arm__)
	if (dsu__next[-1] == 0xe320 && dsu__next[-2] == 0xf003)
		return 2;
#endif
	return DSU__IS_IDLE();
}

#endif

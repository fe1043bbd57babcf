/* SPDX-License-Identifier: MIT */
/* Private to <dsutrace/freertos.h>: the part of its macros that needs none of the kernel's types. */
#ifndef DSUTRACE_SOFT_DSU_FREERTOS_CALLS_H
#define DSUTRACE_SOFT_DSU_FREERTOS_CALLS_H

#pragma GCC system_header

#include <dsutrace/soft/dsu_freertos_irq.h>

#define DSU__TASK(task) ((uint32_t)(uintptr_t)(task))
/* This is right only where the task cannot move to another core. */
#define DSU__RUNNING() (dsu__writers[DSU_PORT_CORE()].thread)

/*
 * A control block has no room for a tracer, so the few tasks of which something must be remembered
 * are in tables. A slot is taken in the kernel's critical section, and 0 frees it.
 */
#define DSU__TASK_SLOTS 8

struct dsu__task_notes {
	/* These are reported as ready, and the kernel has yet to put them on its ready list. */
	volatile uint32_t announced[DSU__TASK_SLOTS];
	/* These have blocked in a call on a stream buffer, which waits for a notification. */
	volatile uint32_t streaming[DSU__TASK_SLOTS];
	const volatile void *volatile streams[DSU__TASK_SLOTS];
	volatile uint8_t is_sending[DSU__TASK_SLOTS];
	/* This one is reported as waiting for a notification, and may still be on the ready list. */
	volatile uint32_t blocking;
	/* The send that the kernel is about to pass on to a queue set has come from a handler. */
	uint8_t is_set_from_isr;
};

__attribute__((weak, visibility("hidden"))) struct dsu__task_notes dsu__task_notes;

/* Gives -1 if @task is not there. */
DSU__RTOS_CALL int dsu__find_slot(const volatile uint32_t *dsu__slots, uint32_t dsu__task)
{
	for (int dsu__i = 0; dsu__i < DSU__TASK_SLOTS; dsu__i++) {
		if (dsu__slots[dsu__i] == dsu__task)
			return dsu__i;
	}
	return -1;
}

/* Gives whether @task was there. */
DSU__INLINE int dsu__free_slot(volatile uint32_t *dsu__slots, uint32_t dsu__task)
{
	int dsu__slot = dsu__task ? dsu__find_slot(dsu__slots, dsu__task) : -1;

	if (dsu__slot >= 0)
		dsu__slots[dsu__slot] = 0;
	return dsu__slot >= 0;
}

DSU__RTOS_CALL void dsu__task_ready(uint32_t dsu__task, uint32_t dsu__reason)
{
	if (dsu__task_notes.blocking == dsu__task)
		dsu__task_notes.blocking = 0;
	dsu_hook_thread_ready_because(dsu__task, dsu__reason);
}

/* The task's next way onto the ready list will not be reported. Gives 0 if the table is full. */
DSU__INLINE int dsu__note_announced(uint32_t dsu__task)
{
	int dsu__slot = dsu__find_slot(dsu__task_notes.announced, 0);

	if (dsu__slot >= 0)
		dsu__task_notes.announced[dsu__slot] = dsu__task;
	return dsu__slot >= 0;
}

/* While the scheduler is suspended, another task finishes a wake-up. This reports it at its cause. */
DSU__RTOS_CALL void dsu__announce_ready(uint32_t dsu__task, uint32_t dsu__reason)
{
	if (dsu__note_announced(dsu__task))
		dsu__task_ready(dsu__task, dsu__reason);
}

DSU__RTOS_CALL void dsu__ready_unless_announced(uint32_t dsu__task, uint32_t dsu__reason)
{
	if (!dsu__free_slot(dsu__task_notes.announced, dsu__task))
		dsu__task_ready(dsu__task, dsu__reason);
}

DSU__RTOS_CALL void dsu__task_waits(uint32_t dsu__task, uint32_t dsu__reason,
				    const volatile void *dsu__object)
{
	dsu_hook_thread_wait(dsu__task, dsu__reason, dsu__object);
}

DSU__RTOS_CALL void dsu__task_priority(uint32_t dsu__task, uint32_t dsu__priority,
				       uint32_t dsu__base)
{
	dsu_hook_thread_priority(dsu__task, (int32_t)dsu__priority, (int32_t)dsu__base,
				 DSU_HIGHER_RUNS_FIRST);
}

/* On RISC-V the switch is made within the handler, which ends here. The same task may run on. */
DSU__RTOS_CALL void dsu__switch_task(uint32_t dsu__task)
{
	uint32_t dsu__before = DSU__RUNNING();

	if (dsu__open_irqs[DSU_PORT_CORE()].depth)
		DSU__MASKED(dsu__unwind_irqs(0));
	if (dsu__before != dsu__task)
		dsu_hook_context_switch(dsu__before, dsu__task);
}

enum {
	DSU__TAKES_OUT,
	DSU__PUTS_IN
};

/* A queue whose items have no size is a semaphore. */
DSU__RTOS_CALL void dsu__report_call(int dsu__way, const volatile void *dsu__object,
				     int dsu__has_items, uint32_t dsu__left, uint32_t dsu__result)
{
	if (dsu__way == DSU__PUTS_IN && dsu__has_items)
		dsu_hook_send(dsu__object, dsu__left, dsu__result);
	else if (dsu__way == DSU__PUTS_IN)
		dsu_hook_give(dsu__object, dsu__left, dsu__result);
	else if (dsu__has_items)
		dsu_hook_receive(dsu__object, dsu__left, dsu__result);
	else
		dsu_hook_take(dsu__object, dsu__left, dsu__result);
}

DSU__RTOS_CALL void dsu__report_lock(const volatile void *dsu__mutex, int dsu__is_requested,
				     uint32_t dsu__result)
{
	if (!dsu__is_requested)
		dsu_hook_lock_request(dsu__mutex);
	if (dsu__result == DSU_OS_OK)
		dsu_hook_lock_acquired(dsu__mutex);
	else
		dsu_hook_lock_failed(dsu__mutex, dsu__result);
}

DSU__RTOS_CALL void dsu__note_stream(uint32_t dsu__task, const volatile void *dsu__stream,
				     uint8_t dsu__is_sending)
{
	int dsu__slot = dsu__find_slot(dsu__task_notes.streaming, dsu__task);

	if (dsu__slot < 0)
		dsu__slot = dsu__find_slot(dsu__task_notes.streaming, 0);
	if (dsu__slot < 0)
		return;
	dsu__task_notes.streams[dsu__slot] = dsu__stream;
	dsu__task_notes.is_sending[dsu__slot] = dsu__is_sending;
	dsu__task_notes.streaming[dsu__slot] = dsu__task;
}

DSU__RTOS_CALL void dsu__wait_for_notification(uint32_t dsu__task)
{
	int dsu__slot = dsu__find_slot(dsu__task_notes.streaming, dsu__task);

	/* In version 11 a handler may have notified it since it last looked. Then it does not wait. */
	if (dsu__find_slot(dsu__task_notes.announced, dsu__task) >= 0)
		return;
	dsu__task_notes.blocking = dsu__task;
	if (dsu__slot < 0)
		dsu__task_waits(dsu__task, DSU_WAIT_NOTIFICATION, 0);
	else
		dsu__task_waits(dsu__task,
				dsu__task_notes.is_sending[dsu__slot] ? DSU_WAIT_SEND :
									DSU_WAIT_RECEIVE,
				dsu__task_notes.streams[dsu__slot]);
}

/* With @is_pended, the task reaches the ready list only when the scheduler is resumed. */
DSU__RTOS_CALL void dsu__notify_task(uint32_t dsu__task, int dsu__is_woken,
				     int dsu__is_on_ready_list, int dsu__is_pended)
{
	int dsu__is_waiting = !dsu__is_on_ready_list || dsu__task_notes.blocking == dsu__task;

	dsu_hook_notify(dsu__task);
	if (!dsu__is_woken || (dsu__is_pended && !dsu__note_announced(dsu__task)))
		return;
	if (dsu__is_waiting)
		dsu__task_ready(dsu__task, DSU_READY_SIGNALLED);
}

/* A receive may end with no further macro. A send keeps its slot, to tell a timeout from a failure. */
DSU__RTOS_CALL void dsu__end_notification_wait(uint32_t dsu__task, int dsu__has_come,
					       uint32_t dsu__left, int dsu__could_wait)
{
	int dsu__slot = dsu__find_slot(dsu__task_notes.streaming, dsu__task);

	if (dsu__slot >= 0 && !dsu__task_notes.is_sending[dsu__slot])
		dsu__task_notes.streaming[dsu__slot] = 0;
	dsu_hook_notified(dsu__left, dsu__has_come   ? DSU_OS_OK :
				     dsu__could_wait ? DSU_OS_TIMED_OUT :
						       DSU_OS_FAILED);
}

/* A task's name may be cut short. */
DSU__INLINE int dsu__is_prefix(const char *dsu__part, const char *dsu__whole)
{
	int dsu__i = 0;

	while (dsu__part[dsu__i] && dsu__part[dsu__i] == dsu__whole[dsu__i])
		dsu__i++;
	return dsu__i && !dsu__part[dsu__i];
}

/*
 * Before 10.4, the priority that a mutex's holder keeps after a waiter's timeout is only in a local
 * variable of this name. This lets the macro compile in the other function that uses it.
 */
static inline __attribute__((unused)) void uxPriorityToUse(void)
{
}

#endif

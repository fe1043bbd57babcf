/* SPDX-License-Identifier: MIT */
/*
 * FreeRTOS's trace macros, as dsutrace's hooks, for its versions 10 and 11. Include this at the end of
 * FreeRTOSConfig.h; docs/freertos.md says what interrupt handlers call. A task's id is the address of its
 * control block.
 *
 * The macros expand within the kernel's functions, and read the variables that those have in scope.
 */
#ifndef DSUTRACE_FREERTOS_H
#define DSUTRACE_FREERTOS_H

#ifndef __ASSEMBLER__
#if !defined(DSU_PORT) && !defined(DSU_TRACE_DISABLE)
#error "compile the kernel with DSU_PORT too; in CMake, link freertos_config to the soft DSU's library"
#endif

/* FreeRTOS.h includes its configuration within extern "C". */
#ifdef __cplusplus
extern "C++" {
#endif
#include <dsutrace/hooks.h>
#ifdef __cplusplus
}
#endif
#endif

#if !defined(__ASSEMBLER__) && defined(DSU_TRACE_DISABLE)
/* Handlers call these, and version 10 has none of its own. */
#define traceISR_ENTER()
#define traceISR_EXIT()
#elif !defined(__ASSEMBLER__) && defined(DSU_PORT)

#if defined(configNUMBER_OF_CORES) && configNUMBER_OF_CORES > DSU_PORT_CORES
#error "the port must define DSU_PORT_CORES as at least configNUMBER_OF_CORES, and DSU_PORT_CORE()"
#endif

#include <dsutrace/soft/dsu_freertos_calls.h>

/* The version is not known until task.h, so these choose when they are expanded. 10.0.0 calls itself 9.0. */
#define DSU__SECOND(first, second, ...) second
#define DSU__CHOOSE(...) DSU__SECOND(__VA_ARGS__)
#define DSU__PASTE_VERSION(table, major, minor) table##_##major##_##minor
#define DSU__LOOK_UP(table, major, minor) DSU__PASTE_VERSION(table, major, minor)
#define DSU__THEN(then, otherwise) then
#define DSU__OTHERWISE(then, otherwise) otherwise
#define DSU__IF_LISTED(table)                                                              \
	DSU__CHOOSE(DSU__LOOK_UP(table, tskKERNEL_VERSION_MAJOR, tskKERNEL_VERSION_MINOR), \
		    DSU__OTHERWISE, 0)

#define DSU__BEFORE_10_1 DSU__IF_LISTED(DSU__UP_TO_10_0)
#define DSU__UP_TO_10_0_9_0 0, DSU__THEN
#define DSU__UP_TO_10_0_10_0 0, DSU__THEN
#define DSU__BEFORE_10_3 DSU__IF_LISTED(DSU__UP_TO_10_2)
#define DSU__UP_TO_10_2_9_0 0, DSU__THEN
#define DSU__UP_TO_10_2_10_0 0, DSU__THEN
#define DSU__UP_TO_10_2_10_1 0, DSU__THEN
#define DSU__UP_TO_10_2_10_2 0, DSU__THEN

/*
 * Several functions share some macros. Their names differ in length or in these letters. To compare
 * all letters would take the C library at -O0.
 */
#define DSU__HAS_LETTER(name, at) (__func__[(at) % sizeof(__func__)] == (name)[at])
#define DSU__IS_WITHIN(function)                                                   \
	(sizeof(__func__) == sizeof(#function) && DSU__HAS_LETTER(#function, 0) && \
	 DSU__HAS_LETTER(#function, 5) && DSU__HAS_LETTER(#function, sizeof(#function) - 2))

#if defined(configUSE_MUTEXES) && configUSE_MUTEXES == 1
#define DSU__BASE_PRIORITY(task) ((task)->uxBasePriority)
#define DSU__IS_MUTEX(queue) (!(queue)->pcHead)
/* A new mutex is given with no holder, and so is one that was taken before there was a task. */
#define DSU__HAS_HOLDER(mutex) \
	DSU__BEFORE_10_1((mutex)->pxMutexHolder, (mutex)->u.xSemaphore.xMutexHolder)
#define DSU__HAS_TASK() xTaskGetCurrentTaskHandle()
#else
#define DSU__BASE_PRIORITY(task) ((task)->uxPriority)
#define DSU__IS_MUTEX(queue) 0
#define DSU__HAS_HOLDER(mutex) 0
#define DSU__HAS_TASK() 0
#endif

#if defined(configUSE_QUEUE_SETS) && configUSE_QUEUE_SETS == 1
#define DSU__IS_IN_SET(queue) ((queue)->pxQueueSetContainer != NULL)
#else
#define DSU__IS_IN_SET(queue) 0
#endif

/* Interrupts. Only version 11 calls these, and only in some ports. */

#define traceISR_ENTER() dsu__enter_cause(__func__)
#define traceISR_EXIT() dsu__leave_irq(0, 0)
#define traceISR_EXIT_TO_SCHEDULER() dsu__leave_irq(0, 0)

/* Version 10 has no macro at the tick's end, so there it ends once no further task is due. */
#define DSU__LEAVE_TICK_UNLESS_DUE(is_running, list, tick)             \
	do {                                                           \
		if (tskKERNEL_VERSION_MAJOR < 11 &&                    \
		    (!(is_running) || listLIST_IS_EMPTY(list) ||       \
		     listGET_ITEM_VALUE_OF_HEAD_ENTRY(list) > (tick))) \
			dsu__leave_tick();                             \
	} while (0)

/* The task that resumes the scheduler repeats the ticks that came meanwhile. Those are no interrupts. */
#define traceTASK_INCREMENT_TICK(count)                                                           \
	do {                                                                                      \
		TickType_t dsu__tick = (TickType_t)((count) + 1);                                 \
		List_t *dsu__delayed = dsu__tick ? pxDelayedTaskList : pxOverflowDelayedTaskList; \
                                                                                                  \
		if (uxSchedulerSuspended || !DSU__BEFORE_10_3(uxPendedTicks, xPendedTicks))       \
			dsu__enter_tick();                                                        \
		DSU__LEAVE_TICK_UNLESS_DUE(!uxSchedulerSuspended, dsu__delayed, dsu__tick);       \
	} while (0)
#define traceRETURN_xTaskIncrementTick(must_switch) dsu__leave_tick()

/* Tasks. */

/* Version 10.0 does not report its first switch. That follows the last task that the kernel creates. */
#if defined(configUSE_TIMERS) && configUSE_TIMERS == 1
#define DSU__IS_LAST_TASK(task) (xIdleTaskHandle && xIdleTaskHandle != (task))
#else
#define DSU__IS_LAST_TASK(task) \
	(!(task)->uxPriority && dsu__is_prefix((task)->pcTaskName, configIDLE_TASK_NAME))
#endif

#define traceTASK_CREATE(task)                                                          \
	do {                                                                            \
		dsu_hook_thread_start(DSU__TASK(task));                                 \
		dsu_hook_thread_name(DSU__TASK(task), (task)->pcTaskName);              \
		DSU__PRIORITY(task, (task)->uxPriority, (task)->uxPriority);            \
		dsu__task_ready(DSU__TASK(task), DSU_READY_CREATED);                    \
		if (DSU__BEFORE_10_1(!xSchedulerRunning && DSU__IS_LAST_TASK(task), 0)) \
			dsu__switch_task(DSU__TASK(pxCurrentTCB));                      \
	} while (0)

#define traceTASK_DELETE(task)                                              \
	do {                                                                \
		dsu__free_slot(dsu__task_notes.announced, DSU__TASK(task)); \
		dsu__free_slot(dsu__task_notes.streaming, DSU__TASK(task)); \
		dsu_hook_thread_end(DSU__TASK(task));                       \
	} while (0)

/* To suspend a task before the scheduler starts also selects another. */
#define traceTASK_SWITCHED_IN()                                    \
	do {                                                       \
		if (xSchedulerRunning)                             \
			dsu__switch_task(DSU__TASK(pxCurrentTCB)); \
	} while (0)

/*
 * A change of priority passes through the ready list too. Creation, resumption and notification are
 * reported by their own macros.
 */
#define traceMOVED_TASK_TO_READY_STATE(task)                                               \
	do {                                                                               \
		if (DSU__IS_WITHIN(xTaskIncrementTick)) {                                  \
			dsu__task_ready(DSU__TASK(task), DSU_READY_TIMEOUT);               \
			DSU__LEAVE_TICK_UNLESS_DUE(1, pxDelayedTaskList, xTickCount);      \
		} else if (DSU__IS_WITHIN(xTaskRemoveFromEventList) ||                     \
			   DSU__IS_WITHIN(xTaskResumeAll)) {                               \
			dsu__ready_unless_announced(DSU__TASK(task), DSU_READY_SIGNALLED); \
		} else if (DSU__IS_WITHIN(vTaskRemoveFromUnorderedEventList)) {            \
			dsu__task_ready(DSU__TASK(task), DSU_READY_SIGNALLED);             \
		} else if (DSU__IS_WITHIN(xTaskAbortDelay)) {                              \
			dsu__ready_unless_announced(DSU__TASK(task), DSU_READY_RESUMED);   \
		}                                                                          \
	} while (0)

#define traceTASK_DELAY() dsu__task_waits(DSU__TASK(pxCurrentTCB), DSU_WAIT_DELAY, NULL)

/* The timer task comes here too, once it is on the list of those who wait to receive from its queue. */
#define traceTASK_DELAY_UNTIL(tick)                                                               \
	do {                                                                                      \
		char *dsu__list = (char *)listLIST_ITEM_CONTAINER(&pxCurrentTCB->xEventListItem); \
                                                                                                  \
		if (DSU__IS_WITHIN(vTaskPlaceOnEventListRestricted))                              \
			dsu__task_waits(DSU__TASK(pxCurrentTCB), DSU_WAIT_RECEIVE,                \
					dsu__list - offsetof(StaticQueue_t, xDummy3[1]));         \
		else                                                                              \
			traceTASK_DELAY();                                                        \
	} while (0)

#define traceTASK_SUSPEND(task)                                             \
	do {                                                                \
		dsu__free_slot(dsu__task_notes.announced, DSU__TASK(task)); \
		dsu__task_waits(DSU__TASK(task), DSU_WAIT_SUSPENDED, NULL); \
	} while (0)
#define traceTASK_RESUME(task) dsu__task_ready(DSU__TASK(task), DSU_READY_RESUMED)
#define traceTASK_RESUME_FROM_ISR(task)                                                   \
	DSU__IN_HANDLER(uxSchedulerSuspended ?                                            \
				dsu__announce_ready(DSU__TASK(task), DSU_READY_RESUMED) : \
				traceTASK_RESUME(task))

/* Priorities. */

#define DSU__PRIORITY(task, priority, base) \
	dsu__task_priority(DSU__TASK(task), (uint32_t)(priority), (uint32_t)(base))

/* This comes before the change. An inherited priority stays, unless version 11 is given a higher one. */
#define traceTASK_PRIORITY_SET(task, base)                                                         \
	do {                                                                                       \
		int dsu__is_in_force =                                                             \
			DSU__BASE_PRIORITY(task) == (task)->uxPriority ||                          \
			(tskKERNEL_VERSION_MAJOR >= 11 && (base) > (task)->uxPriority);            \
                                                                                                   \
		if (DSU__BASE_PRIORITY(task) != (base))                                            \
			DSU__PRIORITY(task, dsu__is_in_force ? (base) : (task)->uxPriority, base); \
	} while (0)
#define traceTASK_PRIORITY_INHERIT(task, priority) \
	DSU__PRIORITY(task, priority, (task)->uxBasePriority)
#define traceTASK_PRIORITY_DISINHERIT(task, priority)                       \
	DSU__PRIORITY(task,                                                 \
		      DSU__IS_WITHIN(vTaskPriorityDisinheritAfterTimeout) ? \
			      (uintptr_t)uxPriorityToUse :                  \
			      (uintptr_t)(priority),                        \
		      (task)->uxBasePriority)

/* Notifications. Before 10.4 a task has one, and the macros get no index. */

#define DSU__NOTIFICATION(type, field, ...) \
	(((const volatile type *)&pxCurrentTCB->field)[__VA_ARGS__ + 0])

/* The kernel wakes a task that is marked as waiting, even if that has timed out or has yet to block. */
#define DSU__NOTIFY(is_pended)                                                                \
	dsu__notify_task(DSU__TASK(pxTCB), ucOriginalNotifyState == taskWAITING_NOTIFICATION, \
			 listIS_CONTAINED_WITHIN(&pxReadyTasksLists[pxTCB->uxPriority],       \
						 &pxTCB->xStateListItem) != 0,                \
			 (is_pended) != 0)

#define traceTASK_NOTIFY(...) DSU__NOTIFY(0)
#define traceTASK_NOTIFY_FROM_ISR(...) DSU__IN_HANDLER(DSU__NOTIFY(uxSchedulerSuspended))
#define traceTASK_NOTIFY_GIVE_FROM_ISR(...) traceTASK_NOTIFY_FROM_ISR()
#define traceTASK_NOTIFY_TAKE_BLOCK(...)                             \
	do {                                                         \
		taskENTER_CRITICAL();                                \
		dsu__wait_for_notification(DSU__TASK(pxCurrentTCB)); \
		taskEXIT_CRITICAL();                                 \
	} while (0)
#define traceTASK_NOTIFY_WAIT_BLOCK(...) traceTASK_NOTIFY_TAKE_BLOCK()
#define traceTASK_NOTIFY_TAKE(...)                                                                \
	do {                                                                                      \
		uint32_t dsu__count = DSU__NOTIFICATION(uint32_t, ulNotifiedValue, __VA_ARGS__);  \
                                                                                                  \
		dsu__end_notification_wait(DSU__TASK(pxCurrentTCB), dsu__count != 0,              \
					   dsu__count && !xClearCountOnExit ? dsu__count - 1 : 0, \
					   xTicksToWait != 0);                                    \
	} while (0)
#define traceTASK_NOTIFY_WAIT(...)                                                           \
	dsu__end_notification_wait(DSU__TASK(pxCurrentTCB),                                  \
				   DSU__NOTIFICATION(uint8_t, ucNotifyState, __VA_ARGS__) == \
					   taskNOTIFICATION_RECEIVED,                        \
				   0, xTicksToWait != 0)

/* Queues, semaphores and mutexes. A recursive mutex comes here only at its outermost take and give. */

#define traceQUEUE_CREATE(queue)                                                         \
	do {                                                                             \
		int dsu__is_mutex = ucQueueType == queueQUEUE_TYPE_MUTEX ||              \
				    ucQueueType == queueQUEUE_TYPE_RECURSIVE_MUTEX;      \
                                                                                         \
		dsu_hook_object_create(queue,                                            \
				       dsu__is_mutex	   ? DSU_OBJECT_MUTEX :          \
				       (queue)->uxItemSize ? DSU_OBJECT_QUEUE :          \
							     DSU_OBJECT_SEMAPHORE,       \
				       dsu__is_mutex ? 0 : (uint32_t)(queue)->uxLength); \
	} while (0)
#define traceQUEUE_REGISTRY_ADD(queue, name) DSU__NAME_OBJECT(queue, name)
#define traceQUEUE_DELETE(queue) dsu_hook_object_delete(queue)

#define DSU__NAME_OBJECT(object, name)                      \
	do {                                                \
		if (name)                                   \
			dsu_hook_object_name(object, name); \
	} while (0)

#define DSU__QUEUE_CALL(way, queue, left, result)                                                \
	do {                                                                                     \
		if (!DSU__IS_MUTEX(queue))                                                       \
			dsu__report_call(way, queue, (queue)->uxItemSize != 0, (uint32_t)(left), \
					 result);                                                \
	} while (0)
#define DSU__PUT_IN(queue, change, result) \
	DSU__QUEUE_CALL(DSU__PUTS_IN, queue, (queue)->uxMessagesWaiting + (change), result)
#define DSU__GET_FROM(queue, change, result) \
	DSU__QUEUE_CALL(DSU__TAKES_OUT, queue, (queue)->uxMessagesWaiting - (change), result)

/* The kernel is about to wake this list's first task. Of a locked queue, that is not known yet. */
#define DSU__WAKE_FIRST(queue, list, lock)                                                \
	do {                                                                              \
		if ((queue)->lock == queueUNLOCKED && !listLIST_IS_EMPTY(&(queue)->list)) \
			dsu__announce_ready(                                              \
				DSU__TASK(listGET_OWNER_OF_HEAD_ENTRY(&(queue)->list)),   \
				DSU_READY_SIGNALLED);                                     \
	} while (0)

/* The macros come before the count changes. To overwrite a full queue leaves it full. */
#define DSU__SEND(queue)                                                                       \
	do {                                                                                   \
		DSU__PUT_IN(queue, (queue)->uxMessagesWaiting < (queue)->uxLength, DSU_OS_OK); \
		if (!DSU__IS_IN_SET(queue))                                                    \
			DSU__WAKE_FIRST(queue, xTasksWaitingToReceive, cTxLock);               \
	} while (0)

#define traceQUEUE_SET_SEND(set)                         \
	do {                                             \
		if (dsu__task_notes.is_set_from_isr)     \
			DSU__IN_HANDLER(DSU__SEND(set)); \
		else                                     \
			DSU__SEND(set);                  \
		dsu__task_notes.is_set_from_isr = 0;     \
	} while (0)

/* Before 10.4 a set has no macro of its own. */
#define traceQUEUE_SEND(queue)                                      \
	do {                                                        \
		if (DSU__IS_WITHIN(prvNotifyQueueSetContainer)) {   \
			traceQUEUE_SET_SEND(queue);                 \
			break;                                      \
		}                                                   \
		if (DSU__IS_IN_SET(queue))                          \
			dsu__task_notes.is_set_from_isr = 0;        \
		if (DSU__IS_MUTEX(queue) && DSU__HAS_HOLDER(queue)) \
			dsu_hook_lock_release(queue);               \
		DSU__SEND(queue);                                   \
	} while (0)
#define traceQUEUE_SEND_FROM_ISR(queue)                                                      \
	do {                                                                                 \
		if (DSU__IS_IN_SET(queue))                                                   \
			dsu__task_notes.is_set_from_isr = (queue)->cTxLock == queueUNLOCKED; \
		DSU__IN_HANDLER(DSU__SEND(queue));                                           \
	} while (0)

/*
 * A take may block several times, and is one request. The kernel only tests whether xEntryTimeSet is 0,
 * so this value in it remembers that the request has been reported.
 */
#define DSU__REQUESTED 2
#define DSU__FAILURE() (xEntryTimeSet ? DSU_OS_TIMED_OUT : DSU_OS_FAILED)

#define DSU__END_TAKE(queue, result)                                                      \
	do {                                                                              \
		if (DSU__IS_MUTEX(queue) && DSU__HAS_TASK())                              \
			dsu__report_lock(queue, xEntryTimeSet == DSU__REQUESTED, result); \
	} while (0)
#define DSU__RECEIVE(queue)                                           \
	do {                                                          \
		DSU__GET_FROM(queue, 1, DSU_OS_OK);                   \
		DSU__WAKE_FIRST(queue, xTasksWaitingToSend, cRxLock); \
	} while (0)

#define traceQUEUE_RECEIVE(queue)                \
	do {                                     \
		DSU__END_TAKE(queue, DSU_OS_OK); \
		DSU__RECEIVE(queue);             \
	} while (0)
#define traceQUEUE_RECEIVE_FROM_ISR(queue) DSU__IN_HANDLER(DSU__RECEIVE(queue))
#define traceQUEUE_PEEK(queue) DSU__WAKE_FIRST(queue, xTasksWaitingToReceive, cTxLock)

/* A task's failure comes outside the critical section, and its depth must not be stale when it is written. */
#define traceQUEUE_SEND_FAILED(queue) DSU__MASKED(DSU__PUT_IN(queue, 0, DSU__FAILURE()))
#define traceQUEUE_RECEIVE_FAILED(queue)                              \
	do {                                                          \
		DSU__END_TAKE(queue, DSU__FAILURE());                 \
		DSU__MASKED(DSU__GET_FROM(queue, 0, DSU__FAILURE())); \
	} while (0)
#define traceQUEUE_SEND_FROM_ISR_FAILED(queue) DSU__IN_HANDLER(DSU__PUT_IN(queue, 0, DSU_OS_FAILED))
#define traceQUEUE_RECEIVE_FROM_ISR_FAILED(queue) \
	DSU__IN_HANDLER(DSU__GET_FROM(queue, 0, DSU_OS_FAILED))

/* Only version 11 tells of a reset. */
#define traceENTER_xQueueGenericReset(queue, is_new)                          \
	do {                                                                  \
		if (!(is_new) && (queue) && (queue)->uxMessagesWaiting)       \
			DSU__QUEUE_CALL(DSU__TAKES_OUT, queue, 0, DSU_OS_OK); \
	} while (0)

#define traceBLOCKING_ON_QUEUE_SEND(queue) dsu__task_waits(DSU__RUNNING(), DSU_WAIT_SEND, queue)
#define traceBLOCKING_ON_QUEUE_PEEK(queue)                        \
	dsu__task_waits(DSU__RUNNING(),                           \
			DSU__IS_MUTEX(queue) ? DSU_WAIT_LOCK :    \
			(queue)->uxItemSize  ? DSU_WAIT_RECEIVE : \
					       DSU_WAIT_SIGNAL,    \
			queue)
#define traceBLOCKING_ON_QUEUE_RECEIVE(queue)                                \
	do {                                                                 \
		if (DSU__IS_MUTEX(queue) && xEntryTimeSet != DSU__REQUESTED) \
			dsu_hook_lock_request(queue);                        \
		xEntryTimeSet = DSU__REQUESTED;                              \
		traceBLOCKING_ON_QUEUE_PEEK(queue);                          \
	} while (0)

/* Stream and message buffers. One byte of a buffer is never used. */

#define traceSTREAM_BUFFER_CREATE(stream, type) \
	dsu_hook_object_create(stream, DSU_OBJECT_STREAM, (uint32_t)((stream)->xLength - 1))
#define traceSTREAM_BUFFER_DELETE(stream) dsu_hook_object_delete(stream)

#define DSU__STREAM_CALL(way, result)                        \
	DSU__MASKED(dsu__report_call(way, pxStreamBuffer, 1, \
				     (uint32_t)prvBytesInBuffer(pxStreamBuffer), result))
#define DSU__END_STREAM_SEND() \
	dsu__free_slot(dsu__task_notes.streaming, DSU__TASK(xTaskGetCurrentTaskHandle()))

#define traceSTREAM_BUFFER_SEND(stream, size)              \
	do {                                               \
		DSU__END_STREAM_SEND();                    \
		DSU__STREAM_CALL(DSU__PUTS_IN, DSU_OS_OK); \
	} while (0)
#define traceSTREAM_BUFFER_SEND_FAILED(stream)                                                 \
	do {                                                                                   \
		uint32_t dsu__how = DSU__END_STREAM_SEND() ? DSU_OS_TIMED_OUT : DSU_OS_FAILED; \
                                                                                               \
		DSU__STREAM_CALL(DSU__PUTS_IN, dsu__how);                                      \
	} while (0)
#define traceSTREAM_BUFFER_RECEIVE(stream, size) DSU__STREAM_CALL(DSU__TAKES_OUT, DSU_OS_OK)
#define traceSTREAM_BUFFER_RECEIVE_FAILED(stream) \
	DSU__STREAM_CALL(DSU__TAKES_OUT, xTicksToWait ? DSU_OS_TIMED_OUT : DSU_OS_FAILED)
#define traceSTREAM_BUFFER_SEND_FROM_ISR(stream, size) \
	DSU__IN_HANDLER(DSU__STREAM_CALL(DSU__PUTS_IN, (size) ? DSU_OS_OK : DSU_OS_FAILED))
#define traceSTREAM_BUFFER_RECEIVE_FROM_ISR(stream, size) \
	DSU__IN_HANDLER(DSU__STREAM_CALL(DSU__TAKES_OUT, (size) ? DSU_OS_OK : DSU_OS_FAILED))
#define traceSTREAM_BUFFER_RESET(stream) traceSTREAM_BUFFER_RECEIVE(stream, 0)
#define traceSTREAM_BUFFER_RESET_FROM_ISR(stream) DSU__IN_HANDLER(traceSTREAM_BUFFER_RESET(stream))

/* The task may yet be notified before it blocks, so the wait is reported by the notification's macro. */
#define DSU__BLOCK_ON_STREAM(stream, is_sending)                                              \
	do {                                                                                  \
		taskENTER_CRITICAL();                                                         \
		dsu__note_stream(DSU__TASK(xTaskGetCurrentTaskHandle()), stream, is_sending); \
		taskEXIT_CRITICAL();                                                          \
	} while (0)
#define traceBLOCKING_ON_STREAM_BUFFER_SEND(stream) DSU__BLOCK_ON_STREAM(stream, 1)
#define traceBLOCKING_ON_STREAM_BUFFER_RECEIVE(stream) DSU__BLOCK_ON_STREAM(stream, 0)

/* Event groups. A handler leaves it to the timer task to set bits. */

#define traceEVENT_GROUP_CREATE(group) dsu_hook_object_create(group, DSU_OBJECT_EVENT_FLAGS, 0)
#define traceEVENT_GROUP_DELETE(group) dsu_hook_object_delete(group)
#define traceEVENT_GROUP_SET_BITS(group, bits) dsu_hook_wake(group)
#define traceEVENT_GROUP_WAIT_BITS_BLOCK(group, bits) \
	dsu__task_waits(DSU__RUNNING(), DSU_WAIT_SIGNAL, group)
#define traceEVENT_GROUP_WAIT_BITS_END(group, bits, has_failed) \
	do {                                                    \
		if (!(has_failed))                              \
			dsu_hook_woken(group);                  \
	} while (0)
#define traceEVENT_GROUP_SYNC_BLOCK(group, set, bits) traceEVENT_GROUP_WAIT_BITS_BLOCK(group, bits)
#define traceEVENT_GROUP_SYNC_END(group, set, bits, has_failed) \
	traceEVENT_GROUP_WAIT_BITS_END(group, bits, has_failed)

/* Timers. */

#define traceTIMER_CREATE(timer)                                    \
	do {                                                        \
		dsu_hook_object_create(timer, DSU_OBJECT_TIMER, 0); \
		DSU__NAME_OBJECT(timer, (timer)->pcTimerName);      \
	} while (0)
#define traceTIMER_EXPIRED(timer) dsu_hook_timer(timer)
#define traceTIMER_COMMAND_RECEIVED(timer, command, value) \
	do {                                               \
		if ((command) == tmrCOMMAND_DELETE)        \
			dsu_hook_object_delete(timer);     \
	} while (0)
#endif

#endif

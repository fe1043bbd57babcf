/* SPDX-License-Identifier: MIT */
/*
 * FreeRTOS's trace macros, as dsutrace's hooks. Include this at the end of FreeRTOSConfig.h. A task's
 * id is the address of its control block.
 */
#ifndef DSUTRACE_FREERTOS_H
#define DSUTRACE_FREERTOS_H

#ifndef __ASSEMBLER__
#if !defined(DSU_PORT) && !defined(DSU_TRACE_DISABLE)
#error "compile the kernel with DSU_PORT too; in CMake, link freertos_config to the soft DSU's library"
#endif
#include <dsutrace/hooks.h>
#endif

#if !defined(__ASSEMBLER__) && !defined(DSU_TRACE_DISABLE)
#define DSU__TASK(task) ((uint32_t)(uintptr_t)(task))

#define traceTASK_CREATE(task)                                             \
	do {                                                               \
		dsu_hook_thread_start(DSU__TASK(task));                    \
		dsu_hook_thread_name(DSU__TASK(task), (task)->pcTaskName); \
	} while (0)
#define traceTASK_DELETE(task) dsu_hook_thread_end(DSU__TASK(task))

/* It also comes when the same task runs on. */
#define traceTASK_SWITCHED_IN()                                                        \
	do {                                                                           \
		uint32_t dsu__before = dsu__writers[DSU_PORT_CORE()].thread;           \
                                                                                       \
		if (dsu__before != DSU__TASK(pxCurrentTCB))                            \
			dsu_hook_context_switch(dsu__before, DSU__TASK(pxCurrentTCB)); \
	} while (0)

/* Version 11 has these. It does not say which interrupt it is. */
#define traceISR_ENTER() dsu_hook_irq_enter(0)
#define traceISR_EXIT() dsu_hook_irq_exit(0)
#define traceISR_EXIT_TO_SCHEDULER() dsu_hook_irq_exit(0)

/* Mutexes and semaphores. A take that times out ends its wait too. */
#define traceENTER_xQueueSemaphoreTake(queue, ticks) dsu_hook_lock_request(queue)
#define traceRETURN_xQueueSemaphoreTake(result) dsu_hook_lock_acquired(xQueue)
#define traceQUEUE_SEND(queue)                        \
	do {                                          \
		if (!(queue)->uxItemSize)             \
			dsu_hook_lock_release(queue); \
	} while (0)
#endif

#endif

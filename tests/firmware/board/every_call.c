// SPDX-License-Identifier: MIT
/* Each use of the kit has a line of its own, so that a test can take them all out. */
#include <stdint.h>
#include <dsutrace/freertos.h>
#include <dsutrace/hooks.h>
#include <dsutrace/soft.h>
#include <dsutrace/tasks.h>
#include <mppa_trace.h>

DSU_DECLARE_TRACEPOINT(app, text, (DSU_STRING_FIELD(const char *, text)))
MPPA_DECLARE_TRACEPOINT(app, number, (MPPA_TRACEPOINT_DEC_FIELD(uint32_t, number)))
DSU_DECLARE_TASK(first)
DSU_DECLARE_TASK(second)
DSU_DECLARE_DEPENDENCY(first, second, 0)
DSU_DECLARE_MEANING(app, number, "transfer")

#if defined(DSU_TRACE_DISABLE) && defined(traceTASK_SWITCHED_IN)
#error "FreeRTOS must get its own, empty macros"
#endif

static struct dsu_soft_config config;

uint32_t work(uint32_t n);
uint32_t every_call(uint32_t n);

uint32_t every_call(uint32_t n)
{
	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(n);
	dsu_soft_align();
	mppa_trace_init();
	dsu_tracepoint(app, text, "a string");
	mppa_tracepoint(app, number, work(n));
	dsu_hook_thread_start(n);
	dsu_hook_thread_name(n, "a name");
	dsu_hook_thread_ready(n);
	dsu_hook_thread_ready_because(n, DSU_READY_CREATED);
	dsu_hook_thread_wait(n, DSU_WAIT_LOCK, &n);
	dsu_hook_thread_priority(n, 2, 1, DSU_HIGHER_RUNS_FIRST);
	dsu_hook_object_create(&n, DSU_OBJECT_QUEUE, n);
	dsu_hook_object_name(&n, "a name");
	dsu_hook_give(&n, n, DSU_OS_OK);
	dsu_hook_take(&n, n, DSU_OS_FAILED);
	dsu_hook_send(&n, n, DSU_OS_OK);
	dsu_hook_receive(&n, n, DSU_OS_TIMED_OUT);
	dsu_hook_notify(n);
	dsu_hook_notified(0, DSU_OS_OK);
	dsu_hook_timer(&n);
	dsu_hook_lock_failed(&n, DSU_OS_FAILED);
	dsu_hook_object_delete(&n);
	dsu_hook_irq_name(n, "a name");
	dsu_hook_context_switch(0, n);
	dsu_hook_irq_enter(n);
	dsu_hook_sample(n);
	dsu_hook_irq_exit(n);
	dsu_hook_lock_request(&n);
	dsu_hook_lock_acquired(&n);
	dsu_hook_task_begin(first, n, 0);
	n = work(n);
	dsu_hook_task_end(first);
	dsu_hook_lock_release(&n);
	dsu_hook_wake(&n);
	dsu_hook_woken(&n);
	dsu_hook_send_begin(n);
	dsu_hook_send_end(n, 1);
	dsu_hook_receive_begin(n);
	dsu_hook_receive_end(n, 1);
	dsu_hook_idle_enter();
	dsu_hook_idle_exit();
	dsu_hook_thread_end(n);
	dsu_soft_poll();
	dsu_soft_woke();
	dsu_soft_time();
	dsu_soft_exit(0);
	dsu_soft_flush();
	dsu_soft_sent(0);
	dsu_soft_answer(0);
	return n + 1;
}

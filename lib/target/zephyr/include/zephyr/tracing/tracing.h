/* SPDX-License-Identifier: MIT */
/*
 * Zephyr lets no module define the kernel's tracing macros, and its callbacks for users leave out all
 * objects. So this header is found first, includes Zephyr's, and replaces some of its empty macros.
 */
#ifndef DSUTRACE_ZEPHYR_TRACING_H
#define DSUTRACE_ZEPHYR_TRACING_H

#pragma GCC system_header

#include_next <zephyr/tracing/tracing.h>

#include <dsutrace/hooks/values.h>

#ifdef __cplusplus
extern "C" {
#endif

void dsu__zephyr_thread_create(struct k_thread *thread);
void dsu__zephyr_thread_name(struct k_thread *thread);
void dsu__zephyr_thread_end(struct k_thread *thread);
void dsu__zephyr_thread_priority(struct k_thread *thread, int priority);
void dsu__zephyr_thread_ready(struct k_thread *thread);
void dsu__zephyr_thread_suspended(struct k_thread *thread);
void dsu__zephyr_thread_resume(struct k_thread *thread);
void dsu__zephyr_thread_wakeup(struct k_thread *thread);
void dsu__zephyr_switched_out(void);
void dsu__zephyr_switched_in(void);

/* Between these two, the calling thread waits for this if it waits at all. */
void dsu__zephyr_call_begin(enum dsu_wait_reason reason, const void *object);
void dsu__zephyr_call_end(void);

void dsu__zephyr_create(const void *object, enum dsu_object_kind kind, uint32_t capacity);
void dsu__zephyr_delete(const void *object);
void dsu__zephyr_lock_begin(struct k_mutex *mutex);
void dsu__zephyr_lock_end(struct k_mutex *mutex, int status);
void dsu__zephyr_unlock_begin(struct k_mutex *mutex);
void dsu__zephyr_unlock_end(void);
void dsu__zephyr_give(struct k_sem *sem);
void dsu__zephyr_take_begin(struct k_sem *sem, k_timeout_t timeout);
void dsu__zephyr_take_end(struct k_sem *sem, int status);
void dsu__zephyr_put_begin(struct k_msgq *queue, k_timeout_t timeout);
void dsu__zephyr_put_end(struct k_msgq *queue, int status);
void dsu__zephyr_get_begin(struct k_msgq *queue, k_timeout_t timeout);
void dsu__zephyr_get_end(struct k_msgq *queue, int status);
void dsu__zephyr_timer(struct k_timer *timer);

#ifdef __cplusplus
}
#endif

#undef sys_port_trace_k_thread_create
#define sys_port_trace_k_thread_create(thread) dsu__zephyr_thread_create(thread)
#undef sys_port_trace_k_thread_name_set
#define sys_port_trace_k_thread_name_set(thread, status) dsu__zephyr_thread_name(thread)
#undef sys_port_trace_k_thread_sched_abort
#define sys_port_trace_k_thread_sched_abort(thread) dsu__zephyr_thread_end(thread)
#undef sys_port_trace_k_thread_sched_priority_set
#define sys_port_trace_k_thread_sched_priority_set(thread, priority) \
	dsu__zephyr_thread_priority(thread, priority)
#undef sys_port_trace_k_thread_sched_ready
#define sys_port_trace_k_thread_sched_ready(thread) dsu__zephyr_thread_ready(thread)
#undef sys_port_trace_k_thread_suspend_exit
#define sys_port_trace_k_thread_suspend_exit(thread) dsu__zephyr_thread_suspended(thread)
#undef sys_port_trace_k_thread_resume_enter
#define sys_port_trace_k_thread_resume_enter(thread) dsu__zephyr_thread_resume(thread)
#undef sys_port_trace_k_thread_wakeup
#define sys_port_trace_k_thread_wakeup(thread) dsu__zephyr_thread_wakeup(thread)
#undef sys_port_trace_k_thread_switched_out
#define sys_port_trace_k_thread_switched_out() dsu__zephyr_switched_out()
#undef sys_port_trace_k_thread_switched_in
#define sys_port_trace_k_thread_switched_in() dsu__zephyr_switched_in()
#undef sys_port_trace_k_thread_sleep_enter
#define sys_port_trace_k_thread_sleep_enter(...) dsu__zephyr_call_begin(DSU_WAIT_DELAY, NULL)
#undef sys_port_trace_k_thread_sleep_exit
#define sys_port_trace_k_thread_sleep_exit(...) dsu__zephyr_call_end()
#undef sys_port_trace_k_thread_usleep_enter
#define sys_port_trace_k_thread_usleep_enter(...) dsu__zephyr_call_begin(DSU_WAIT_DELAY, NULL)
#undef sys_port_trace_k_thread_usleep_exit
#define sys_port_trace_k_thread_usleep_exit(...) dsu__zephyr_call_end()
#undef sys_port_trace_k_thread_join_enter
#define sys_port_trace_k_thread_join_enter(thread, ...) \
	dsu__zephyr_call_begin(DSU_WAIT_SIGNAL, thread)
#undef sys_port_trace_k_thread_join_exit
#define sys_port_trace_k_thread_join_exit(...) dsu__zephyr_call_end()

#undef sys_port_trace_k_mutex_init
#define sys_port_trace_k_mutex_init(mutex, ...) dsu__zephyr_create(mutex, DSU_OBJECT_MUTEX, 0)
#undef sys_port_trace_k_mutex_lock_enter
#define sys_port_trace_k_mutex_lock_enter(mutex, timeout) dsu__zephyr_lock_begin(mutex)
#undef sys_port_trace_k_mutex_lock_exit
#define sys_port_trace_k_mutex_lock_exit(mutex, timeout, status) dsu__zephyr_lock_end(mutex, status)
#undef sys_port_trace_k_mutex_unlock_enter
#define sys_port_trace_k_mutex_unlock_enter(mutex) dsu__zephyr_unlock_begin(mutex)
#undef sys_port_trace_k_mutex_unlock_exit
#define sys_port_trace_k_mutex_unlock_exit(...) dsu__zephyr_unlock_end()

#undef sys_port_trace_k_sem_init
#define sys_port_trace_k_sem_init(sem, status) \
	((status) ? (void)0 : dsu__zephyr_create(sem, DSU_OBJECT_SEMAPHORE, (sem)->limit))
#undef sys_port_trace_k_sem_give_enter
#define sys_port_trace_k_sem_give_enter(sem) dsu__zephyr_give(sem)
#undef sys_port_trace_k_sem_take_enter
#define sys_port_trace_k_sem_take_enter(sem, timeout) dsu__zephyr_take_begin(sem, timeout)
#undef sys_port_trace_k_sem_take_exit
#define sys_port_trace_k_sem_take_exit(sem, timeout, status) dsu__zephyr_take_end(sem, status)

#undef sys_port_trace_k_msgq_init
#define sys_port_trace_k_msgq_init(queue) \
	dsu__zephyr_create(queue, DSU_OBJECT_QUEUE, (queue)->max_msgs)
#undef sys_port_trace_k_msgq_cleanup_exit
#define sys_port_trace_k_msgq_cleanup_exit(queue, status) \
	((status) ? (void)0 : dsu__zephyr_delete(queue))
#undef sys_port_trace_k_msgq_put_enter
#define sys_port_trace_k_msgq_put_enter(queue, timeout) dsu__zephyr_put_begin(queue, timeout)
#undef sys_port_trace_k_msgq_put_exit
#define sys_port_trace_k_msgq_put_exit(queue, timeout, status) dsu__zephyr_put_end(queue, status)
#undef sys_port_trace_k_msgq_put_front_enter
#define sys_port_trace_k_msgq_put_front_enter(queue, timeout) dsu__zephyr_put_begin(queue, timeout)
#undef sys_port_trace_k_msgq_put_front_exit
#define sys_port_trace_k_msgq_put_front_exit(queue, timeout, status) \
	dsu__zephyr_put_end(queue, status)
#undef sys_port_trace_k_msgq_get_enter
#define sys_port_trace_k_msgq_get_enter(queue, timeout) dsu__zephyr_get_begin(queue, timeout)
#undef sys_port_trace_k_msgq_get_exit
#define sys_port_trace_k_msgq_get_exit(queue, timeout, status) dsu__zephyr_get_end(queue, status)

#undef sys_port_trace_k_timer_init
#define sys_port_trace_k_timer_init(timer) dsu__zephyr_create(timer, DSU_OBJECT_TIMER, 0)
#undef sys_port_trace_k_timer_expiry_enter
#define sys_port_trace_k_timer_expiry_enter(timer) dsu__zephyr_timer(timer)
#undef sys_port_trace_k_timer_status_sync_enter
#define sys_port_trace_k_timer_status_sync_enter(timer) \
	dsu__zephyr_call_begin(DSU_WAIT_SIGNAL, timer)
#undef sys_port_trace_k_timer_status_sync_exit
#define sys_port_trace_k_timer_status_sync_exit(...) dsu__zephyr_call_end()

#undef sys_port_trace_k_condvar_init
#define sys_port_trace_k_condvar_init(condition, ...) \
	dsu__zephyr_create(condition, DSU_OBJECT_CONDITION, 0)
#undef sys_port_trace_k_condvar_wait_enter
#define sys_port_trace_k_condvar_wait_enter(condition, ...) \
	dsu__zephyr_call_begin(DSU_WAIT_SIGNAL, condition)
#undef sys_port_trace_k_condvar_wait_exit
#define sys_port_trace_k_condvar_wait_exit(...) dsu__zephyr_call_end()
#undef sys_port_trace_k_event_init
#define sys_port_trace_k_event_init(flags) dsu__zephyr_create(flags, DSU_OBJECT_EVENT_FLAGS, 0)
#undef sys_port_trace_k_event_wait_blocking
#define sys_port_trace_k_event_wait_blocking(flags, ...) \
	dsu__zephyr_call_begin(DSU_WAIT_SIGNAL, flags)
#undef sys_port_trace_k_event_wait_exit
#define sys_port_trace_k_event_wait_exit(...) dsu__zephyr_call_end()
#undef sys_port_trace_k_queue_get_blocking
#define sys_port_trace_k_queue_get_blocking(queue, ...) \
	dsu__zephyr_call_begin(DSU_WAIT_RECEIVE, queue)
#undef sys_port_trace_k_queue_get_exit
#define sys_port_trace_k_queue_get_exit(...) dsu__zephyr_call_end()

#endif

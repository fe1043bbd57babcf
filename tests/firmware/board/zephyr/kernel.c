// SPDX-License-Identifier: MIT
/* Each call has its tracing macros where Zephyr's was seen to have them, among its changes of state. */
#include <zephyr/init.h>
#include <zephyr/timeout_q.h>
#include "stand_in.h"

#ifdef CONFIG_OLD_RELEASE
#define ASLEEP _THREAD_SUSPENDED
#define UNSTARTED 4
#else
#define ASLEEP _THREAD_SLEEPING
#define UNSTARTED _THREAD_SLEEPING
#endif

#ifdef CONFIG_USE_SWITCH
#define RESULT(thread) ((thread)->swap_retval)
#else
#define RESULT(thread) ((thread)->arch.swap_return_value)
#endif

#define current (cpu->current)

extern const struct init inits[], inits_end[];
struct z_kernel _kernel;
struct k_thread main_thread, idle_threads[CONFIG_MP_MAX_NUM_CPUS], *last_created;

static struct _cpu *cpu = _kernel.cpus;
static struct k_thread *due_thread;
static struct k_timer *due_timer;
static void *asleep[5];

struct _cpu *arch_curr_cpu(void)
{
	return cpu;
}

void become_cpu(int number)
{
	cpu = &_kernel.cpus[number];
}

k_spinlock_key_t k_spin_lock(struct k_spinlock *lock)
{
	k_spinlock_key_t key = arch_irq_lock();

	if (lock->is_held)
		__builtin_trap();
	lock->is_held = true;
	return key;
}

void k_spin_unlock(struct k_spinlock *lock, k_spinlock_key_t key)
{
	lock->is_held = false;
	arch_irq_unlock(key);
}

void run(struct k_thread *thread)
{
	TRACE(thread_switched_out);
	current = thread;
	TRACE(thread_switched_in);
}

static void leave_state(struct k_thread *thread, unsigned int state)
{
	if (!(thread->base.thread_state & state))
		return;
	thread->base.thread_state &= ~state;
	if (!thread->base.thread_state)
		TRACE(thread_sched_ready, thread);
}

static int pend(_wait_q_t *queue)
{
	queue->waitq = current;
	current->pended_on = queue;
	current->base.thread_state |= _THREAD_PENDING;
	RESULT(current) = -EAGAIN;
	return WAITS;
}

static bool wake(_wait_q_t *queue, int result)
{
	struct k_thread *thread = queue->waitq;

	if (!thread)
		return false;
	queue->waitq = NULL;
	thread->pended_on = NULL;
	RESULT(thread) = result;
	leave_state(thread, _THREAD_PENDING);
	return true;
}

void thread_define(struct k_thread *thread, const char *name, int priority)
{
	thread->name = name;
	thread->base.prio = (int8_t)priority;
	thread->base.thread_state = UNSTARTED;
	TRACE(thread_create, thread);
}

void k_thread_create(struct k_thread *thread, void *stack, size_t size,
		     void (*entry)(void *, void *, void *), void *argument, void *second,
		     void *third, int priority, uint32_t options, k_timeout_t delay)
{
	thread->entry = entry;
	thread->argument = argument;
	last_created = thread;
	thread_define(thread, "", priority);
}

void k_thread_name_set(struct k_thread *thread, const char *name)
{
	thread->name = name;
	TRACE(thread_name_set, thread, 0);
}

void k_thread_cpu_pin(struct k_thread *thread, int number)
{
}

void k_wakeup(struct k_thread *thread)
{
	TRACE(thread_wakeup, thread);
	leave_state(thread, ASLEEP);
}

void k_thread_start(struct k_thread *thread)
{
#ifdef CONFIG_OLD_RELEASE
	leave_state(thread, UNSTARTED);
#else
	k_wakeup(thread);
#endif
}

void thread_abort(struct k_thread *thread)
{
	TRACE(thread_sched_abort, thread);
}

void thread_priority_set(struct k_thread *thread, int priority)
{
	thread->base.prio = (int8_t)priority;
	TRACE(thread_sched_priority_set, thread, priority);
}

/* For a thread that suspends itself, the macro comes only once it runs again, or never. */
void thread_suspend(struct k_thread *thread)
{
	thread->base.thread_state |= _THREAD_SUSPENDED;
	if (thread != current)
		TRACE(thread_suspend_exit, thread);
}

void thread_resume(struct k_thread *thread)
{
	TRACE(thread_resume_enter, thread);
	leave_state(thread, _THREAD_SUSPENDED);
}

void sleep_begin(void)
{
	TRACE(thread_sleep_enter, K_MSEC(1));
	current->base.thread_state |= ASLEEP;
	RESULT(current) = -EAGAIN;
}

void sleep_end(void)
{
	TRACE(thread_sleep_exit, K_MSEC(1), 0);
}

void k_sleep(k_timeout_t timeout)
{
	sleep_begin();
	__builtin_longjmp(asleep, 1);
}

void k_yield(void)
{
}

void run_until_asleep(struct k_thread *thread)
{
	run(thread);
	sleep_end();
	if (!__builtin_setjmp(asleep))
		thread->entry(thread->argument, NULL, NULL);
}

void k_timer_init(struct k_timer *timer, void (*expiry)(struct k_timer *), void *stop)
{
	timer->expiry_fn = expiry;
	TRACE(timer_init, timer);
}

void k_timer_start(struct k_timer *timer, k_timeout_t duration, k_timeout_t period)
{
	z_add_timeout(&timer->timeout, z_timer_expiration_handler, duration);
}

void z_timer_expiration_handler(struct _timeout *timeout)
{
	struct k_timer *timer = CONTAINER_OF(timeout, struct k_timer, timeout);

#ifndef CONFIG_OLD_RELEASE
	TRACE(timer_expiry_enter, timer);
#endif
	timer->expiry_fn(timer);
}

void sys_clock_announce(int32_t ticks)
{
	if (due_timer)
		due_timer->timeout.fn(&due_timer->timeout);
	else if (due_thread->pended_on)
		wake(due_thread->pended_on, -EAGAIN);
	else
		leave_state(due_thread, ASLEEP);
}

void time_out(struct k_thread *thread)
{
	due_thread = thread;
	interrupt(TICK, NULL);
}

void expire(struct k_timer *timer)
{
	due_timer = timer;
	interrupt(TICK, NULL);
	due_timer = NULL;
}

static void lend_priority(struct k_thread *owner, int priority)
{
	if (owner->base.prio != priority)
		thread_priority_set(owner, priority);
}

int mutex_lock(struct k_mutex *mutex, k_timeout_t timeout)
{
	int result = -EBUSY;

	TRACE(mutex_lock_enter, mutex, timeout);
	if (!mutex->lock_count) {
		mutex->owner = current;
		mutex->owner_orig_prio = current->base.prio;
	}
	if (mutex->owner == current) {
		mutex->lock_count++;
		result = 0;
	} else if (timeout.ticks) {
		if (current->base.prio < mutex->owner->base.prio)
			lend_priority(mutex->owner, current->base.prio);
		return pend(&mutex->wait_q);
	}
	TRACE(mutex_lock_exit, mutex, timeout, result);
	return result;
}

void mutex_lock_end(struct k_mutex *mutex)
{
	if (RESULT(current))
		lend_priority(mutex->owner, mutex->owner_orig_prio);
	TRACE(mutex_lock_exit, mutex, K_FOREVER, RESULT(current));
}

void mutex_unlock(struct k_mutex *mutex)
{
	TRACE(mutex_unlock_enter, mutex);
	if (mutex->owner != current) {
		TRACE(mutex_unlock_exit, mutex, -EPERM);
		return;
	}
	if (!--mutex->lock_count) {
		lend_priority(current, mutex->owner_orig_prio);
		mutex->owner = mutex->wait_q.waitq;
		mutex->lock_count = wake(&mutex->wait_q, 0);
		mutex->owner_orig_prio = mutex->owner ? mutex->owner->base.prio : 0;
	}
	TRACE(mutex_unlock_exit, mutex, 0);
}

void sem_give(struct k_sem *sem)
{
	TRACE(sem_give_enter, sem);
	if (!wake(&sem->wait_q, 0) && sem->count < sem->limit)
		sem->count++;
}

int sem_take(struct k_sem *sem, k_timeout_t timeout)
{
	int result = sem->count ? 0 : -EBUSY;

	TRACE(sem_take_enter, sem, timeout);
	if (result && timeout.ticks)
		return pend(&sem->wait_q);
	sem->count -= !result;
	TRACE(sem_take_exit, sem, timeout, result);
	return result;
}

void sem_take_end(struct k_sem *sem)
{
	TRACE(sem_take_exit, sem, K_FOREVER, RESULT(current));
}

/* A call that does not wait moves a message, unless it hands one over to a thread that does. */
int msgq_put(struct k_msgq *queue, k_timeout_t timeout)
{
	int result = queue->used_msgs < queue->max_msgs ? 0 : -ENOMSG;

	TRACE(msgq_put_enter, queue, timeout);
	if (result && timeout.ticks)
		return pend(&queue->wait_q);
	queue->used_msgs += !result && !wake(&queue->wait_q, 0);
	TRACE(msgq_put_exit, queue, timeout, result);
	return result;
}

void msgq_put_end(struct k_msgq *queue)
{
	TRACE(msgq_put_exit, queue, K_FOREVER, RESULT(current));
}

int msgq_get(struct k_msgq *queue, k_timeout_t timeout)
{
	int result = queue->used_msgs ? 0 : -ENOMSG;

	TRACE(msgq_get_enter, queue, timeout);
	if (result && timeout.ticks)
		return pend(&queue->wait_q);
	queue->used_msgs -= !result && !wake(&queue->wait_q, 0);
	TRACE(msgq_get_exit, queue, timeout, result);
	return result;
}

void msgq_get_end(struct k_msgq *queue)
{
	TRACE(msgq_get_exit, queue, K_FOREVER, RESULT(current));
}

void condvar_wait(struct k_condvar *condition, struct k_mutex *mutex)
{
#ifdef CONFIG_OLD_RELEASE
	TRACE(condvar_wait_enter, condition);
#else
	TRACE(condvar_wait_enter, condition, K_FOREVER);
#endif
	mutex_unlock(mutex);
	pend(&condition->wait_q);
}

void condvar_wait_end(struct k_condvar *condition, struct k_mutex *mutex)
{
	mutex_lock(mutex, K_FOREVER);
	TRACE(condvar_wait_exit, condition, 0);
}

void condvar_signal(struct k_condvar *condition)
{
	wake(&condition->wait_q, 0);
}

static void run_inits(unsigned int level)
{
	for (const struct init *init = inits; init < inits_end; init++) {
		if (init->level == level && init->function())
			__builtin_trap();
	}
}

void boot(void)
{
	run_inits(PRE_KERNEL_2);
	thread_define(&main_thread, "main", 0);
	k_thread_start(&main_thread);
	for (uint8_t number = 0; number < CONFIG_MP_MAX_NUM_CPUS; number++) {
		_kernel.cpus[number].id = number;
		_kernel.cpus[number].idle_thread = &idle_threads[number];
		thread_define(&idle_threads[number], "idle", 15);
		idle_threads[number].base.thread_state = 0;
	}
	run(&main_thread);
	run_inits(APPLICATION);
	main();
}

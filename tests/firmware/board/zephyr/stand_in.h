/* SPDX-License-Identifier: MIT */
/*
 * The stand-in has no stacks and chooses no thread: the application says who runs. So a call that waits
 * returns WAITS, and has a second half for when its thread runs again.
 */
#ifndef STAND_IN_H
#define STAND_IN_H

#include <zephyr/kernel.h>

#define WAITS 1
#define TICK (-1)

extern struct k_thread main_thread, idle_threads[CONFIG_MP_MAX_NUM_CPUS], *last_created;

int main(void);
void boot(void);
void become_cpu(int cpu);
void run(struct k_thread *thread);
/* Run a thread of k_thread_create() until it sleeps. */
void run_until_asleep(struct k_thread *thread);

void thread_define(struct k_thread *thread, const char *name, int priority);
void thread_abort(struct k_thread *thread);
void thread_priority_set(struct k_thread *thread, int priority);
void thread_suspend(struct k_thread *thread);
void thread_resume(struct k_thread *thread);
void sleep_begin(void);
void sleep_end(void);
/* In a tick, this thread's time runs out, or this timer's. */
void time_out(struct k_thread *thread);
void expire(struct k_timer *timer);

int mutex_lock(struct k_mutex *mutex, k_timeout_t timeout);
void mutex_lock_end(struct k_mutex *mutex);
void mutex_unlock(struct k_mutex *mutex);
void sem_give(struct k_sem *sem);
int sem_take(struct k_sem *sem, k_timeout_t timeout);
void sem_take_end(struct k_sem *sem);
int msgq_put(struct k_msgq *queue, k_timeout_t timeout);
void msgq_put_end(struct k_msgq *queue);
int msgq_get(struct k_msgq *queue, k_timeout_t timeout);
void msgq_get_end(struct k_msgq *queue);
void condvar_wait(struct k_condvar *condition, struct k_mutex *mutex);
void condvar_wait_end(struct k_condvar *condition, struct k_mutex *mutex);
void condvar_signal(struct k_condvar *condition);

/* machine.c has these. The handler has run when interrupt() returns. */
void interrupt(int irq, void (*handler)(void));
void sys_clock_announce(int32_t ticks);
void step_counter_back(uint32_t cycles);

#endif

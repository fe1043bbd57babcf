// SPDX-License-Identifier: MIT
/* Each scene begins with app:scene, in the main thread. test_zephyr.py says what each must record. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>
#include "stand_in.h"

#define DEVICE_IRQ 5
#define bus the_k_mutex
#define data the_k_sem
#define jobs the_k_msgq

DSU_DECLARE_TRACEPOINT(app, scene, (DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(app, count, (DSU_DEC_FIELD(int, number)))

static void give_data(void)
{
	sem_give(&data);
}

static void on_timer(struct k_timer *timer)
{
	give_data();
}

struct k_mutex the_k_mutex;
struct k_sem the_k_sem = { .limit = 1 };
struct k_msgq the_k_msgq = { .max_msgs = 2 };
struct k_condvar the_k_condvar;
struct k_timer the_k_timer = { .expiry_fn = on_timer };
struct k_thread high, low, crowd[4];
volatile bool has_finished;

static void threads(void)
{
	thread_define(&high, "high", 2);
	k_thread_start(&high);
	thread_define(&low, "", 8);
	k_thread_name_set(&low, "low");
	thread_priority_set(&low, 9);
	k_thread_start(&low);
	run(&main_thread);
}

static void sleeps(void)
{
	sleep_begin();
	run(&idle_threads[0]);
	time_out(&main_thread);
	run(&main_thread);
	sleep_end();

	sleep_begin();
	run(&low);
	k_wakeup(&main_thread);
	thread_suspend(&high);
	thread_suspend(&low);
	run(&main_thread);
	sleep_end();
	thread_resume(&high);
	thread_resume(&low);
}

static void mutexes(void)
{
	run(&low);
	mutex_lock(&bus, K_FOREVER);
	mutex_lock(&bus, K_FOREVER);
	run(&high);
	mutex_unlock(&bus);
	mutex_lock(&bus, K_NO_WAIT);
	mutex_lock(&bus, K_MSEC(1));
	run(&low);
	time_out(&high);
	run(&high);
	mutex_lock_end(&bus);

	mutex_lock(&bus, K_FOREVER);
	run(&low);
	mutex_unlock(&bus);
	mutex_unlock(&bus);
	run(&high);
	mutex_lock_end(&bus);
	mutex_unlock(&bus);
	run(&main_thread);
}

static void semaphores(void)
{
	sem_take(&data, K_NO_WAIT);
	give_data();
	give_data();
	sem_take(&data, K_FOREVER);

	sem_take(&data, K_MSEC(1));
	run(&low);
	time_out(&main_thread);
	run(&main_thread);
	sem_take_end(&data);

	sem_take(&data, K_MSEC(1));
	run(&low);
	interrupt(DEVICE_IRQ, give_data);
	run(&main_thread);
	sem_take_end(&data);
}

/* On Cortex-M, a handler may come between a thread's wait and its switch. */
static void races(void)
{
	sem_take(&data, K_FOREVER);
	interrupt(DEVICE_IRQ, give_data);
	run(&main_thread);
	sem_take_end(&data);
}

static void queues(void)
{
	msgq_get(&jobs, K_NO_WAIT);
	msgq_get(&jobs, K_FOREVER);
	run(&low);
	for (int i = 0; i < 4; i++)
		msgq_put(&jobs, K_NO_WAIT);
	msgq_put(&jobs, K_FOREVER);
	run(&main_thread);
	msgq_get_end(&jobs);
	msgq_get(&jobs, K_FOREVER);
	run(&low);
	msgq_put_end(&jobs);
	msgq_get(&jobs, K_FOREVER);
	run(&main_thread);
}

static void conditions(void)
{
	mutex_lock(&bus, K_FOREVER);
	condvar_wait(&the_k_condvar, &bus);
	run(&low);
	condvar_signal(&the_k_condvar);
	run(&main_thread);
	condvar_wait_end(&the_k_condvar, &bus);
	mutex_unlock(&bus);
}

static void timers(void)
{
	k_timer_start(&the_k_timer, K_MSEC(1), K_NO_WAIT);
	expire(&the_k_timer);
	sem_take(&data, K_NO_WAIT);
}

static void migration(void)
{
	if (!IS_ENABLED(CONFIG_SMP))
		return;
	become_cpu(CONFIG_MP_MAX_NUM_CPUS - 1);
	run(&high);
	sem_take(&data, K_FOREVER);
	run(&low);
	become_cpu(0);
	give_data();
	run(&high);
	sem_take_end(&data);
	run(&main_thread);
}

/* The table has room for 6 threads, so the last of these gets a slot only once others have ended. */
static void crowds(void)
{
	struct k_thread *last = &crowd[ARRAY_SIZE(crowd) - 1];

	for (size_t i = 0; i < ARRAY_SIZE(crowd); i++)
		thread_define(&crowd[i], "", 5);
	k_thread_start(last);
	run(last);
	give_data();
	sem_take(&data, K_FOREVER);
	sem_take(&data, K_FOREVER);
	run(&main_thread);
	give_data();
	run(last);
	sem_take_end(&data);
	thread_abort(last);
	run(&main_thread);
	thread_abort(&high);
	thread_define(last, "", 5);
	k_thread_start(last);
}

#define SCENE(name) (({ dsu_tracepoint(app, scene, #name); }), name())

static void nothing(void)
{
}

/* In each round the application counts, and then sleeps, so that the module's thread runs. */
static void count_for_ever(void)
{
	for (int number = 0;; number++) {
		for (uint32_t began = k_cycle_get_32(); k_cycle_get_32() - began < 50000;)
			;
		dsu_tracepoint(app, count, number);
		k_wakeup(last_created);
		run_until_asleep(last_created);
		run(&main_thread);
	}
}

int main(void)
{
	if (IS_ENABLED(CONFIG_DSUTRACE_LINK_UART))
		count_for_ever();
	SCENE(threads);
	SCENE(sleeps);
	SCENE(mutexes);
	SCENE(semaphores);
	SCENE(races);
	SCENE(queues);
	SCENE(conditions);
	SCENE(timers);
	SCENE(migration);
	SCENE(crowds);
	step_counter_back(1 << 23);
	SCENE(nothing);
	for (has_finished = true;;)
		__asm__ volatile("wfi");
}

// SPDX-License-Identifier: MIT
/* The root behind the kernel's wake-ups. The events come in the order that Linux 6.1 and 6.12 give. */
#include "roots.h"

/* clang-format off */
#define KERNEL(ts, cpu, thread, event) " " #ts " @kernel/cpu" #cpu " #" #thread " " event ";"
#define TIMER(ts, cpu, thread, edge) KERNEL(ts, cpu, thread, "timer_hrtimer_expire_" #edge)
#define HANDLER(ts, edge) KERNEL(ts, 1, 2, "irq_handler_" #edge " irq=9 ret=1")
#define SOFTIRQ(ts, edge, number) KERNEL(ts, 1, 2, "irq_softirq_" #edge " vec=" #number)
/* Thread 1 has CPU 0, and thread 2 has CPU 1. */
#define START USER(1, 1, job__in) USER(2, 1, job__out) SWITCH(3, 0, 0, 0, 1) SWITCH(3, 1, 0, 0, 2)
#define HARD_KNOWN START TIMER(4, 1, 2, entry) TIMER(4, 1, 2, exit) HANDLER(4, entry) HANDLER(4, exit)
#define ALL_KNOWN HARD_KNOWN SOFTIRQ(4, entry, 9) SOFTIRQ(4, exit, 9)
#define BUSY USER(5, 2, busy__in)
#define SLEEPS USER(10, 1, job__in) USER(10, 1, nap__in) SWITCH(11, 0, 1, 1, 0)
#define GOES_ON SWITCH(902, 0, 0, 0, 1) USER(902, 1, nap__out) USER(903, 1, job__out)
#define WAKES WAKING(900, 1, 2, 1) GOES_ON
#define DONE USER(899, 2, busy__out)
#define DONE_LATER USER(5000, 2, busy__out)
#define STEP(ts) USER(ts, 2, busy__out) USER(ts, 2, busy__in)
#define AGAIN(ts) SWITCH(ts, 0, 0, 0, 1) SWITCH(ts, 0, 1, 1, 0)
#define TIMEOUT(ts) TIMER(ts, 0, 0, entry) WAKING(ts, 0, 0, 1) TIMER(ts, 0, 0, exit)
#define LOOPS(ts) TIMEOUT(ts) AGAIN(ts)

static void test_a_timer_is_not_the_thread_that_it_interrupts(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS TIMER(899, 1, 2, entry) WAKES TIMER(904, 1, 2, exit) USER(905, 2, busy__out),
		    "asleep a:nap #1", NULL);
	assert_root(ALL_KNOWN BUSY SLEEPS WAKES DONE_LATER, "program a:busy #2", NULL);
	assert_root(START BUSY SLEEPS WAKES DONE_LATER, "asleep a:nap #1", "timer");
	assert_root(START BUSY SLEEPS DONE WAKES, "program a:busy #2", NULL);
}

#define TICK TIMER(898, 1, 2, entry) TIMER(899, 1, 2, exit)

static void test_a_softirq_is_not_the_thread_that_it_interrupts(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS TICK SOFTIRQ(899, entry, 1) WAKING(900, 1, 2, 1) SOFTIRQ(901, exit, 1) GOES_ON
		    DONE_LATER, "asleep a:nap #1", NULL);
	assert_root(HARD_KNOWN BUSY SLEEPS TICK WAKES DONE_LATER, "asleep a:nap #1", "irq_softirq_*");
	assert_root(HARD_KNOWN BUSY SLEEPS STEP(300) STEP(600) STEP(890) TICK WAKES USER(910, 2, busy__out),
		    "unknown  #0", "irq_softirq_*");
	assert_root(HARD_KNOWN BUSY SLEEPS STEP(300) STEP(600) TIMER(897, 1, 2, entry)
		    TIMER(898, 1, 2, exit) DONE WAKES, "program a:busy #2", NULL);
}

#define RECEIVES SOFTIRQ(900, entry, 3) WAKING(900, 1, 2, 1) SOFTIRQ(901, exit, 3) GOES_ON

static void test_the_loopback_wakes_on_behalf_of_the_sender_and_a_network_card_does_not(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS DONE RECEIVES, "program a:busy #2", NULL);
	assert_root(ALL_KNOWN BUSY SLEEPS HANDLER(898, entry) HANDLER(899, exit) RECEIVES DONE_LATER,
		    "asleep a:nap #1", "may not have caused");
}

static void test_a_sleep_whose_waker_is_not_shown_is_no_root(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS DONE KERNEL(900, 0, 0, "sched_wakeup tid=1") GOES_ON,
		    "unknown  #0", "who woke it");
	assert_root(START BUSY SLEEPS DONE GOES_ON, "unknown  #0", "sched_waking");
}

static void test_a_thread_that_is_woken_on_its_way_to_sleep_waits_for_its_cpu(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN USER(10, 1, job__in) WAKING(11, 1, 2, 1) SWITCH(12, 0, 1, 2, 3) USER(12, 3, hog__in)
		    USER(900, 3, hog__out) SWITCH(901, 0, 3, 1, 1) USER(902, 1, job__out),
		    "program a:hog #3", NULL);
}

static void test_the_timeouts_of_a_loop_are_part_of_one_wait(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS LOOPS(290) LOOPS(570) LOOPS(850) DONE WAKES, "program a:busy #2", NULL);
	assert_root(ALL_KNOWN BUSY SLEEPS LOOPS(700) DONE WAKES, "program a:busy #2", NULL);
	assert_root(ALL_KNOWN BUSY SLEEPS LOOPS(290) STEP(300) LOOPS(570) STEP(600) LOOPS(850) DONE WAKES,
		    "program a:busy #2", "in vain");
	assert_root(ALL_KNOWN BUSY SLEEPS STEP(300) STEP(600) LOOPS(700) DONE WAKES, "asleep a:nap #1", "-t pthread");
}

static void test_a_sleep_before_a_question_is_no_part_of_the_wait_for_its_answer(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN USER(5, 2, idle__in) SWITCH(6, 1, 2, 1, 0) SLEEPS TIMEOUT(850) SWITCH(851, 0, 0, 0, 1)
		    WAKING(852, 0, 1, 2) SWITCH(853, 0, 1, 1, 0) SWITCH(853, 1, 0, 0, 2) USER(854, 2, idle__out)
		    USER(855, 2, busy__in) DONE WAKES,
		    "asleep a:nap #1", NULL);
}

#define OTHER SWITCH(5, 2, 0, 0, 3) USER(5, 3, other__in)
#define OTHER_WAKES USER(700, 3, other__out) WAKING(700, 2, 3, 1) AGAIN(701)

static void test_of_several_wakers_the_last_is_the_root_if_it_was_busy_all_along(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY OTHER SLEEPS OTHER_WAKES DONE WAKES, "program a:busy #2", NULL);
	assert_root(ALL_KNOWN BUSY OTHER SLEEPS STEP(300) STEP(600) OTHER_WAKES DONE WAKES, "program a:other #3", NULL);
}

static void test_a_thread_that_sleeps_again_and_again_may_poll(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS LOOPS(230) LOOPS(450) LOOPS(670) DONE TIMEOUT(900) GOES_ON,
		    "unknown  #0", "thread 2 did in a:busy, so it may have waited for that one; "
		    "record with -t pthread, or decl");
	assert_root(ALL_KNOWN SLEEPS LOOPS(230) LOOPS(450) LOOPS(670) TIMEOUT(900) GOES_ON,
		    "asleep a:nap #1", "polled");
	assert_root(ALL_KNOWN BUSY SLEEPS DONE TIMEOUT(900) GOES_ON, "asleep a:nap #1", NULL);
}

/* Thread 2 has answered a first call. It sleeps until the second, for which thread 1 then sleeps. */
#define CALLS(ts) WAKING(ts, 0, 1, 2) SWITCH(ts, 0, 1, 1, 0) SWITCH(ts, 1, 0, 0, 2)
#define SERVED ALL_KNOWN SWITCH(5, 1, 2, 1, 0) USER(5, 1, nap__in) CALLS(5) WAKING(6, 1, 2, 1) SWITCH(7, 1, 2, 1, 0) \
	SWITCH(7, 0, 0, 0, 1) USER(8, 1, nap__out) USER(10, 1, job__in) USER(10, 1, nap__in)
#define CALLED SERVED CALLS(11) USER(12, 2, busy__in)
#define TICKS(ts) TIMEOUT(ts) SWITCH(ts, 0, 0, 0, 1) USER(ts, 1, tick) SWITCH(ts, 0, 1, 1, 0)

static void test_a_caller_waits_from_its_call_on_whatever_else_wakes_it(void **state)
{
	(void)state;
	assert_root(CALLED TICKS(290) STEP(300) TICKS(570) STEP(600) TICKS(850) DONE WAKES, "program a:busy #2", NULL);
	assert_root(CALLED WAKING(13, 1, 2, 1) AGAIN(14) LOOPS(290) STEP(300) STEP(600) LOOPS(850) DONE WAKES,
		    "program a:busy #2", NULL);
}

static void test_a_call_that_times_out_leads_to_the_thread_that_is_busy_with_it(void **state)
{
	(void)state;
	assert_root(CALLED TIMEOUT(900) GOES_ON DONE_LATER, "program a:busy #2", NULL);
	assert_root(CALLED SWITCH(20, 1, 2, 1, 0) TIMEOUT(900) GOES_ON,
		    "unknown  #0", "timeout of a wait for thread 2");
	assert_root(SERVED USER(10, 1, pause__in) CALLS(11) USER(12, 2, busy__in) TIMEOUT(900) SWITCH(901, 0, 0, 0, 1)
		    USER(901, 1, pause__out) USER(902, 1, nap__out) USER(903, 1, job__out) DONE_LATER,
		    "asleep a:pause #1", "timeout of a wait for thread 2 in a:busy");
	assert_root(SERVED SWITCH(11, 0, 1, 1, 0) TIMEOUT(900) GOES_ON, "asleep a:nap #1", NULL);
}

static void test_a_new_thread_is_not_charged_with_the_time_before_it(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN SLEEPS LOOPS(850) SWITCH(852, 2, 0, 0, 3) USER(853, 3, task__in) USER(899, 3, task__out)
		    WAKING(900, 2, 3, 1) GOES_ON,
		    "asleep a:nap #1", NULL);
}

#define NAPS(from, to) SWITCH(from, 1, 2, 1, 0) TIMER(to, 1, 0, entry) WAKING(to, 1, 0, 2) TIMER(to, 1, 0, exit) \
	SWITCH(to, 1, 0, 0, 2) USER(to, 2, tick) WAKING(to, 1, 2, 1)

static void test_the_idle_time_of_a_thread_that_keeps_time_is_no_root(void **state)
{
	(void)state;
	assert_root(ALL_KNOWN BUSY SLEEPS NAPS(12, 290) AGAIN(291) NAPS(291, 570) AGAIN(571) NAPS(571, 850) AGAIN(851)
		    TIMEOUT(900) GOES_ON,
		    "unknown  #0", "in vain");
}

#define BACKS_OFF(from, to) " " #from " @pid7 #1 a:nap__in;" SWITCH(from, 0, 1, 1, 0) TIMEOUT(to) \
	SWITCH(to, 0, 0, 0, 1) " " #to " @pid7 #1 a:nap__out;"

static void test_a_back_off_between_tries_is_a_wait_for_the_lock(void **state)
{
	(void)state;
	assert_root(BLIND SWITCH(3, 0, 0, 0, 1) SWITCH(3, 1, 0, 0, 2) "4 @pid7 #2 a:slow__in;" LOCK(5, 2, 10)
		    IN(10, 1, job) TRY(11, 16) BACKS_OFF(12, 400) TRY(401, 16) BACKS_OFF(402, 880)
		    OUT(881, 2, slow) UNLOCK(881, 2, 10) TRY(882, 0) OUT(883, 1, job),
		    "program a:slow #2", NULL);
}

#define SPINS(holder) "1 @pid7 #1 a:job__in; 2 #1 a:job__out;" SWITCH(3, 0, 0, 0, 1) SWITCH(3, 1, 0, 0, 2) \
	"4 @pid7 #2 a:slow__in;" CALL(5, 5, holder, "pthread:pthread_spin_lock", "lock=10", 0) IN(10, 1, job) \
	SWITCH(11, 0, 1, 0, 3) "12 @pid7 #3 pthread:pthread_spin_lock__in lock=10;" OUT(900, 2, slow)

static void test_a_rival_that_spins_for_a_lock_leads_to_its_holder(void **state)
{
	(void)state;
	assert_root(SPINS(2) CALL(900, 900, 2, "pthread:pthread_spin_unlock", "lock=10", 0)
		    "901 #3 pthread:pthread_spin_lock__out result=0;" SWITCH(902, 0, 3, 1, 1) "903 @pid7 #1 a:job__out",
		    "program a:slow #2", NULL);
	assert_root(SPINS(1) SWITCH(902, 0, 3, 0, 1) "903 @pid7 #1 a:job__out",
		    "program pthread:pthread_spin_lock #3", NULL);
}
/* clang-format on */

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_timer_is_not_the_thread_that_it_interrupts),
		cmocka_unit_test(test_a_softirq_is_not_the_thread_that_it_interrupts),
		cmocka_unit_test(
			test_the_loopback_wakes_on_behalf_of_the_sender_and_a_network_card_does_not),
		cmocka_unit_test(test_a_sleep_whose_waker_is_not_shown_is_no_root),
		cmocka_unit_test(test_a_thread_that_is_woken_on_its_way_to_sleep_waits_for_its_cpu),
		cmocka_unit_test(test_the_timeouts_of_a_loop_are_part_of_one_wait),
		cmocka_unit_test(
			test_a_sleep_before_a_question_is_no_part_of_the_wait_for_its_answer),
		cmocka_unit_test(
			test_of_several_wakers_the_last_is_the_root_if_it_was_busy_all_along),
		cmocka_unit_test(test_a_thread_that_sleeps_again_and_again_may_poll),
		cmocka_unit_test(test_a_caller_waits_from_its_call_on_whatever_else_wakes_it),
		cmocka_unit_test(
			test_a_call_that_times_out_leads_to_the_thread_that_is_busy_with_it),
		cmocka_unit_test(test_a_new_thread_is_not_charged_with_the_time_before_it),
		cmocka_unit_test(test_the_idle_time_of_a_thread_that_keeps_time_is_no_root),
		cmocka_unit_test(test_a_back_off_between_tries_is_a_wait_for_the_lock),
		cmocka_unit_test(test_a_rival_that_spins_for_a_lock_leads_to_its_holder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

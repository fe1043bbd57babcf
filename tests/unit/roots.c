// SPDX-License-Identifier: MIT
/* The root of a slow request, in cases that can be worked out by eye. */
#include "roots.h"

/* clang-format off */
static void test_a_lock_leads_to_its_holder_and_on(void **state)
{
	(void)state;
	assert_root(TRACED LOCK(5, 3, 20) IN(6, 3, slow) LOCK(7, 2, 10) LOCK_IN(8, 2, 20)
		    IN(10, 1, job) LOCK_IN(11, 1, 10)
		    OUT(900, 3, slow) UNLOCK(901, 3, 20) LOCK_OUT(902, 2) UNLOCK(903, 2, 20) UNLOCK(904, 2, 10)
		    LOCK_OUT(905, 1) OUT(906, 1, job),
		    "program a:slow #3", NULL);
}

static void test_the_longest_holder_is_the_root_and_not_the_last(void **state)
{
	(void)state;
	assert_root(TRACED LOCK(5, 2, 10) IN(6, 2, slow) LOCK_IN(7, 3, 10) IN(10, 1, job) LOCK_IN(11, 1, 10)
		    OUT(900, 2, slow) UNLOCK(900, 2, 10) LOCK_OUT(901, 3) IN(901, 3, quick) OUT(920, 3, quick)
		    UNLOCK(920, 3, 10) LOCK_OUT(921, 1) OUT(922, 1, job),
		    "program a:slow #2", NULL);
}

static void test_a_timed_out_request_for_a_lock_has_its_holder(void **state)
{
	(void)state;
	assert_root(TRACED LOCK(5, 2, 10) IN(6, 2, slow) IN(10, 1, job)
		    CALL(11, 500, 1, "pthread:pthread_mutex_timedlock", "mutex=10", 110) OUT(501, 1, job)
		    OUT(900, 2, slow) UNLOCK(900, 2, 10),
		    "program a:slow #2", NULL);
}

static void test_a_loop_that_tries_a_lock_waits_for_its_holder(void **state)
{
	(void)state;
	assert_root(TRACED LOCK(5, 2, 10) IN(6, 2, slow) IN(10, 1, job) IN(10, 1, acquire) TRY(11, 16) TRY(400, 16)
		    OUT(790, 2, slow) UNLOCK(790, 2, 10) TRY(800, 0) OUT(801, 1, acquire) OUT(802, 1, job),
		    "program a:slow #2", NULL);
}

static void test_a_join_is_not_for_a_thread_that_happens_to_end(void **state)
{
	(void)state;
	assert_root(TRACED IN(5, 3, other) IN(10, 1, job) "11 #1 pthread:pthread_join__in tid=2;" OUT(899, 3, other)
		    "900 #1 pthread:pthread_join__out result=0;" OUT(901, 1, job),
		    "program  #2", "outside any span");
}

static void test_a_core_that_spins_on_a_flag_has_a_doubt(void **state)
{
	(void)state;
	assert_root("1 @node0/core0 a:job__in; 2 a:job__out; 3 os:wake object=8; 5 @node0/core1 a:slow__in;"
		    "10 @node0/core0 a:job__in; 11 a:spin__in; 900 @node0/core1 a:slow__out;"
		    "901 @node0/core0 a:spin__out; 902 a:job__out",
		    "firmware a:spin #0", "core1 did in a:slow");
}

static void test_the_interrupt_that_ends_a_wait_does_not_hide_it(void **state)
{
	(void)state;
	assert_root("1 @node0/core0 a:job__in; 2 a:job__out; 10 a:job__in; 11 os:wake object=4;"
		    "12 @node0/core1 os:woken object=4; 12 a:slow__in; 900 a:slow__out; 901 os:wake object=8;"
		    "902 @node0/core0 os:irq__in irq=3; 903 os:irq__out irq=3; 904 os:woken object=8; 905 a:job__out",
		    "firmware a:slow #0", NULL);
}

#define FIRMWARE_WAITS(how) "1 @node0/core0 #1 a:job__in; 2 #1 a:job__out; 10 #1 a:job__in;" how \
	"11 #1 os:context_switch prev=1 next=9; 900 #9 os:thread_ready thread=1 reason=0;" \
	"901 #9 os:context_switch prev=9 next=1; 902 #1 a:job__out"

static void test_a_firmware_thread_that_sleeps_is_the_root_only_in_a_delay(void **state)
{
	(void)state;
	assert_root(FIRMWARE_WAITS(""), "unknown  #0", "waited in a:job");
	assert_root(FIRMWARE_WAITS("11 #1 os:thread_wait thread=1 reason=2 object=0;"), "unknown  #0", "waited");
	assert_root(FIRMWARE_WAITS("11 #1 os:thread_wait thread=1 reason=0 object=0;"), "firmware a:job #1", NULL);
}

static void test_a_semaphore_leads_to_the_thread_that_posted(void **state)
{
	(void)state;
	assert_root(TRACED IN(5, 2, slow) IN(5, 3, decoy) IN(10, 1, job) WAIT_IN(11, 1, 30)
		    OUT(900, 2, slow) POST(901, 2, 30) OUT(902, 3, decoy) POST(902, 3, 31) WAIT_OUT(903, 1, 0)
		    OUT(904, 1, job),
		    "program a:slow #2", NULL);
}

/* The other thread is reached at once, and is busy for longer than the request is. */
static void test_a_short_wait_does_not_hide_the_work_before_it(void **state)
{
	(void)state;
	assert_root(TRACED WAIT_IN(4, 2, 31) IN(10, 1, job) POST(11, 1, 31) WAIT_OUT(12, 2, 0) IN(12, 2, decoy)
		    IN(13, 1, slow) OUT(800, 1, slow) WAIT_IN(801, 1, 30) POST(810, 2, 30) WAIT_OUT(811, 1, 0)
		    OUT(812, 1, job) OUT(2000, 2, decoy),
		    "program a:slow #1", NULL);
}

static void test_wake_ups_in_vain_are_part_of_one_wait_for_a_condition(void **state)
{
	(void)state;
	assert_root(TRACED IN(5, 2, slow) IN(5, 3, decoy) IN(10, 1, job) LOCK(10, 1, 51) COND_IN(11, 1)
		    BROADCAST(800, 3) COND_OUT(801, 1) COND_IN(802, 1)
		    OUT(900, 2, slow) BROADCAST(901, 2) COND_OUT(902, 1) UNLOCK(902, 1, 51) OUT(903, 1, job),
		    "program a:slow #2", NULL);
}

static void test_a_signalled_condition_still_needs_its_mutex(void **state)
{
	(void)state;
	assert_root(TRACED IN(10, 1, job) LOCK(10, 1, 51) COND_IN(11, 1) LOCK(12, 3, 51) IN(13, 3, slow)
		    BROADCAST(20, 2) OUT(900, 3, slow) UNLOCK(901, 3, 51) COND_OUT(902, 1) OUT(903, 1, job),
		    "program a:slow #3", NULL);
}

/* The late thread is back for the next round before the request's thread has left this one. */
static void test_a_barrier_leads_to_the_last_to_come(void **state)
{
	(void)state;
	assert_root(TRACED IN(5, 2, slow) "6 #3 pthread:pthread_barrier_wait__in barrier=40;" IN(10, 1, job)
		    "11 #1 pthread:pthread_barrier_wait__in barrier=40;" OUT(900, 2, slow)
		    CALL(901, 902, 2, "pthread:pthread_barrier_wait", "barrier=40", -1)
		    "903 #3 pthread:pthread_barrier_wait__out result=0; 904 #3 pthread:pthread_barrier_wait__in barrier=40;"
		    "905 #1 pthread:pthread_barrier_wait__out result=0;" OUT(906, 1, job),
		    "program a:slow #2", NULL);
}

static void test_a_wait_without_a_signal_blames_no_thread(void **state)
{
	(void)state;
	assert_root(TRACED IN(10, 1, job) WAIT_IN(11, 1, 30) WAIT_OUT(900, 1, 0) OUT(901, 1, job),
		    "unknown  #0", "waited in pthread:sem_wait");
	assert_root(TRACED IN(10, 1, job) IN(10, 1, backoff) WAIT_IN(11, 1, 30) WAIT_OUT(900, 1, -1)
		    OUT(900, 1, backoff) OUT(901, 1, job),
		    "asleep a:backoff #1", "timeout");
}

static void test_without_the_waits_a_root_has_a_doubt(void **state)
{
	(void)state;
	assert_root(BLIND IN(5, 2, slow) IN(10, 1, job) IN(11, 1, prepare) OUT(900, 2, slow) OUT(902, 1, prepare)
		    OUT(903, 1, job),
		    "unknown  #0", "in a:slow");
	assert_root(BLIND IN(5, 2, other) OUT(6, 2, other) IN(10, 1, job) OUT(903, 1, job),
		    "unknown  #0", "-t pthread");
	assert_root(BLIND IN(10, 1, job) IN(11, 1, prepare) OUT(902, 1, prepare) OUT(903, 1, job),
		    "program a:prepare #1", "-t pthread");
}

#define SHARES_ITS_CPU(until) USER(1, 1, job__in) USER(1, 1, work__in) USER(101, 1, work__out) USER(101, 1, job__out) \
	SWITCH(102, 0, 0, 0, 1) WAKING(102, 0, 1, 9) USER(110, 1, job__in) USER(110, 1, work__in) \
	SWITCH(120, 0, 1, 0, 2) USER(120, 2, hog__in) USER(1120, 2, hog__out) SWITCH(1120, 0, 2, 0, 1) \
	USER(until, 1, work__out) USER(until, 1, job__out)

static void test_a_rival_for_the_cpu_is_the_root_unless_the_work_has_grown_too(void **state)
{
	(void)state;
	assert_root(SHARES_ITS_CPU(1210), "program a:hog #2", NULL);
	assert_root(SHARES_ITS_CPU(1900), "program a:work #1", NULL);
}

/* A third of the work is new, so only a third of the rival's time is due to it. */
static void test_work_that_has_grown_a_little_does_not_excuse_its_rival(void **state)
{
	(void)state;
	assert_root(USER(1, 1, job__in) USER(2, 1, work__in) USER(602, 1, work__out) USER(603, 1, job__out)
		    SWITCH(604, 0, 0, 0, 1) USER(610, 1, job__in) USER(611, 1, work__in) SWITCH(620, 0, 1, 0, 2)
		    USER(620, 2, hog__in) USER(1620, 2, hog__out) SWITCH(1620, 0, 2, 0, 1) USER(2511, 1, work__out)
		    USER(2512, 1, job__out),
		    "program a:hog #2", NULL);
}

static void test_the_root_is_what_has_grown_and_not_what_is_large(void **state)
{
	(void)state;
	assert_root("1 @node0/core0 a:job__in; 1 a:large__in; 1001 a:large__out; 1001 a:job__out;"
		    "2000 a:job__in; 2000 a:large__in; 3000 a:large__out; 3000 a:extra__in; 3300 a:extra__out;"
		    "3300 a:job__out",
		    "firmware a:extra #0", NULL);
	assert_root("1 @node0/core0 a:job__in; 1 a:large__in; 1001 a:large__out; 1001 a:job__out;"
		    "2000 a:job__in; 2000 a:large__in; 3000 a:large__out; 3000 a:extra__in; 3050 a:extra__out;"
		    "3050 a:job__out",
		    "firmware a:large #0", NULL);
}

static void test_a_firmware_lock_leads_to_its_holder(void **state)
{
	(void)state;
	assert_root("1 @node0/core0 a:job__in; 2 a:job__out; 5 @node0/core1 os:lock__in lock=64;"
		    "5 os:lock__out lock=64 result=0; 6 a:slow__in; 10 @node0/core0 a:job__in; 11 os:lock__in lock=64;"
		    "900 @node0/core1 a:slow__out; 901 a:tidy__in; 902 os:unlock lock=64; 902 a:tidy__out;"
		    "903 @node0/core0 os:lock__out lock=64 result=0; 904 a:job__out",
		    "firmware a:slow #0", NULL);
}
/* clang-format on */

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_lock_leads_to_its_holder_and_on),
		cmocka_unit_test(test_the_longest_holder_is_the_root_and_not_the_last),
		cmocka_unit_test(test_a_timed_out_request_for_a_lock_has_its_holder),
		cmocka_unit_test(test_a_loop_that_tries_a_lock_waits_for_its_holder),
		cmocka_unit_test(test_a_join_is_not_for_a_thread_that_happens_to_end),
		cmocka_unit_test(test_a_core_that_spins_on_a_flag_has_a_doubt),
		cmocka_unit_test(test_the_interrupt_that_ends_a_wait_does_not_hide_it),
		cmocka_unit_test(test_a_firmware_thread_that_sleeps_is_the_root_only_in_a_delay),
		cmocka_unit_test(test_a_semaphore_leads_to_the_thread_that_posted),
		cmocka_unit_test(test_a_short_wait_does_not_hide_the_work_before_it),
		cmocka_unit_test(test_wake_ups_in_vain_are_part_of_one_wait_for_a_condition),
		cmocka_unit_test(test_a_signalled_condition_still_needs_its_mutex),
		cmocka_unit_test(test_a_barrier_leads_to_the_last_to_come),
		cmocka_unit_test(test_a_wait_without_a_signal_blames_no_thread),
		cmocka_unit_test(test_without_the_waits_a_root_has_a_doubt),
		cmocka_unit_test(
			test_a_rival_for_the_cpu_is_the_root_unless_the_work_has_grown_too),
		cmocka_unit_test(test_work_that_has_grown_a_little_does_not_excuse_its_rival),
		cmocka_unit_test(test_the_root_is_what_has_grown_and_not_what_is_large),
		cmocka_unit_test(test_a_firmware_lock_leads_to_its_holder),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

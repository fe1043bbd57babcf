// SPDX-License-Identifier: MIT
/* What the model knows of locks. */
#include "listed.h"

#define CALL(begin, end, thread, name, object, result)                         \
	" " #begin " #" #thread " pthread:pthread_" name "__in " object "=64;" \
	" " #end " #" #thread " pthread:pthread_" name "__out result=" #result ";"
#define MUTEX(begin, end, thread, verb) CALL(begin, end, thread, "mutex_" verb, "mutex", 0)
#define RWLOCK(begin, end, thread, verb) CALL(begin, end, thread, "rwlock_" verb, "lock", 0)
#define CONTENDED                                                                       \
	"10 #1 a:hold__in; 11 #1 os:lock__in lock=64; 12 #1 os:lock__out;"              \
	"15 @node0/core1 #2 os:lock__in lock=64; 30 @node0/core0 #1 os:unlock lock=64;" \
	"31 #1 a:hold__out; 32 @node0/core1 #2 os:lock__out; 40 #2 os:unlock lock=64"

static const struct dsu_lock *only_lock(void)
{
	const struct dsu_table *all = &listed.model.locks.all;
	size_t i = 0;

	assert_int_equal(all->count, 1);
	while (!all->slots[i].value)
		i++;
	return all->slots[i].value;
}

static void test_a_wait_names_the_holder_and_its_span(void **state)
{
	const struct dsu_lock *lock;

	(void)state;
	read_listed(CONTENDED);
	lock = only_lock();
	assert_string_equal(listed.waits, "t1 15-32 for firmware of t0 in a:hold");
	assert_true(lock->acquisitions == 2 && lock->contended == 1 && lock->wait_total == 17);
	assert_true(lock->held_total == 26 && lock->held_max == 18);
}

static void test_a_window_clips_waits_and_holds(void **state)
{
	const struct dsu_lock *lock;

	(void)state;
	read_listed(CONTENDED, .selection = { .begin = "10ns", .end = "25ns" });
	lock = only_lock();
	assert_true(lock->acquisitions == 1 && lock->wait_total == 12 && lock->held_total == 13);
	read_listed(CONTENDED, .selection = { .begin = "8ns", .end = "15ns" });
	lock = only_lock();
	assert_true(!lock->acquisitions && lock->contended == 1 && lock->wait_total == 7);
}

static void test_the_simulators_lag_is_no_part_of_a_hold(void **state)
{
	(void)state;
	read_listed("11 os:lock__in lock=64; 12 os:lock__out; 25 @node0 dsu:sim_lag duration_ns=7;"
		    "30 @node0/core0 os:unlock lock=64");
	assert_int_equal(only_lock()->held_total, 11);
}

static void test_each_cluster_has_its_own_memory(void **state)
{
	(void)state;
	read_listed("11 os:lock__in lock=64; 12 os:lock__out; 15 @node1/core0 os:lock__in lock=64;"
		    "30 @node0/core0 os:unlock lock=64; 32 @node1/core0 os:lock__out");
	assert_int_equal(listed.model.locks.all.count, 2);
	assert_string_equal(listed.waits, "");
}

static void test_a_failed_try_holds_nothing(void **state)
{
	const struct dsu_lock *lock;

	(void)state;
	read_listed("1 @pid7 #7 a:tick;" MUTEX(10, 11, 7, "lock")
			    CALL(12, 13, 8, "mutex_trylock", "mutex", 16)
				    MUTEX(20, 21, 7, "unlock"));
	lock = only_lock();
	assert_true(lock->acquisitions == 1 && lock->failed == 1 && lock->held_total == 9);
}

static void test_a_wait_for_a_condition_lets_go_of_its_mutex(void **state)
{
	(void)state;
	read_listed("1 @pid7 #7 a:tick;" MUTEX(10, 11, 7, "lock")
			    CALL(12, 50, 7, "cond_wait", "mutex", 0) MUTEX(53, 54, 7, "unlock"));
	assert_int_equal(only_lock()->held_total, 4);
}

static void test_readers_do_not_contend_with_each_other(void **state)
{
	(void)state;
	read_listed("1 @pid7 #7 a:tick;" RWLOCK(10, 11, 7, "rdlock") "12 #8 pthread:pthread_rwlock_rdlock__in lock=64;" RWLOCK(
		13, 14, 7,
		"unlock") "15 #8 pthread:pthread_rwlock_rdlock__out result=0;"
			  "16 #7 pthread:pthread_rwlock_wrlock__in lock=64;" RWLOCK(
				  20, 21, 8,
				  "unlock") "22 #7 pthread:pthread_rwlock_wrlock__out result=0");
	assert_string_equal(listed.waits, "t0 16-22 for rwlock of t1 in -");
}

static void test_a_hold_across_a_loss_is_not_counted(void **state)
{
	(void)state;
	read_listed("11 os:lock__in lock=64; 12 os:lock__out; 20 @node0 dsu:lost count=4;"
		    "30 @node0/core0 os:unlock lock=64");
	assert_int_equal(only_lock()->held_total, 0);
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_wait_names_the_holder_and_its_span),
		cmocka_unit_test(test_a_window_clips_waits_and_holds),
		cmocka_unit_test(test_the_simulators_lag_is_no_part_of_a_hold),
		cmocka_unit_test(test_each_cluster_has_its_own_memory),
		cmocka_unit_test(test_a_failed_try_holds_nothing),
		cmocka_unit_test(test_a_wait_for_a_condition_lets_go_of_its_mutex),
		cmocka_unit_test(test_readers_do_not_contend_with_each_other),
		cmocka_unit_test(test_a_hold_across_a_loss_is_not_counted),
	};

	return cmocka_run_group_tests(tests, NULL, close_listed);
}

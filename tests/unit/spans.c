// SPDX-License-Identifier: MIT
/* How the model pairs edges, shares out time and clips to a window. */
#include "listed.h"

#define SWITCH(from, state, to) \
	" sched_switch prev_tid=" #from " prev_state=" #state " next_tid=" #to ";"

static void test_spans_nest_and_cross(void **state)
{
	(void)state;
	read_listed("10 a:x__in; 12 a:y__in; 15 a:y__out; 20 a:x__out");
	assert_string_equal(listed.spans, "a:y t0 12-15; a:x t0 10-20");
	assert_string_equal(listed.spent,
			    "a:y self=3 out=0 irq=0 again=0; a:x self=7 out=0 irq=0 again=0");
	read_listed("10 a:x__in; 12 a:y_ENTER; 15 a:x__out; 20 a:y_EXIT");
	assert_string_equal(listed.spans, "a:x t0 10-15; a:y t0 12-20");
}

static void test_each_thread_has_its_own_stack(void **state)
{
	(void)state;
	read_listed("10 #1 a:x__in; 11 #1 os:context_switch prev=1 next=2; 12 #2 a:x__in;"
		    "13 @node1/core0 #1 a:x__in; 14 #1 a:x__out;"
		    "15 @node0/core0 #2 os:context_switch prev=2 next=1; 17 #1 a:x__out;"
		    "18 #1 os:context_switch prev=1 next=2; 21 #2 a:x__out");
	assert_string_equal(listed.spans, "a:x t2 13-14; a:x t0 10-17; a:x t1 12-21");
	assert_string_equal(listed.spent, "a:x self=1 out=0 irq=0 again=0; "
					  "a:x self=3 out=4 irq=0 again=0; "
					  "a:x self=6 out=3 irq=0 again=0");
}

static void test_an_interrupt_is_not_the_spans_own_time(void **state)
{
	(void)state;
	read_listed("10 a:x__in; 12 os:irq__in; 17 os:irq__out; 20 a:x__out");
	assert_non_null(strstr(listed.spent, "a:x self=5 out=0 irq=5"));
}

static void test_a_recursion_has_each_moment_once(void **state)
{
	(void)state;
	read_listed("10 a:f__in; 11 a:g__in; 12 a:f__in; 13 a:f__in; 15 a:f__out; 16 a:f__out;"
		    "17 a:g__out; 18 a:f__in; 19 a:f__out; 30 a:f__out");
	assert_string_equal(listed.spent, "a:f self=2 out=0 irq=0 again=0; "
					  "a:f self=2 out=0 irq=0 again=2; "
					  "a:g self=2 out=0 irq=0 again=0; "
					  "a:f self=1 out=0 irq=0 again=0; "
					  "a:f self=13 out=0 irq=0 again=5");
}

static void test_a_missing_edge_is_explained_or_not(void **state)
{
	(void)state;
	read_listed("10 a:x__out; 20 a:x__in; 30 a:tick");
	assert_string_equal(listed.spans, "a:x t0 10-10 unbalanced; a:x t0 20-30 cut");
	read_listed("10 @pid7 #7 a:x__out; 20 #7 a:x__in; 30 #7 a:x__out");
	assert_string_equal(listed.spans, "a:x t0 10-10 cut; a:x t0 20-30");
}

static void test_a_loss_gives_up_only_what_it_may_have_touched(void **state)
{
	(void)state;
	read_listed("10 a:x__in; 11 @node1/core0 a:x__in; 12 @node0 dsu:lost count=3 duration_ns=1;"
		    "13 @node0/core0 a:x__out; 14 @node1/core0 a:x__out;"
		    "15 @node0/core0 a:x__in; 16 a:x__out");
	assert_string_equal(listed.spans, "a:x t0 10-11 disturbed; a:x t1 11-14; a:x t0 15-16");
}

static void test_what_is_known_of_a_span_ends_where_a_loss_begins(void **state)
{
	(void)state;
	read_listed("10 a:x__in; 12 a:y__in; 90 dsu:lost count=5 duration_ns=70;"
		    "95 a:y__out; 96 a:x__out");
	assert_string_equal(listed.spans, "a:y t0 12-20 disturbed; a:x t0 10-20 disturbed");
	/* A loss of unknown length may have begun right after its core's last event. */
	read_listed("10 a:x__in; 14 a:z; 50 @node0/core1 a:z; 90 @node0/core0 dsu:lost count=5;"
		    "95 a:x__out");
	assert_string_equal(listed.spans, "a:x t0 10-14 disturbed");
	read_listed("10 a:x__in; 14 a:z; 50 @node0/core1 a:z; 90 @node0 dsu:skipped count=5;"
		    "95 @node0/core0 a:x__out");
	assert_string_equal(listed.spans, "a:x t0 10-14 disturbed");
	read_listed("10 @pid7 #1 a:x__in; 12 #1 a:y__in; 13 #1 a:y__out; 90 #1 dsu:lost count=5;"
		    "95 #1 a:x__out");
	assert_string_equal(listed.spans, "a:y t0 12-13; a:x t0 10-13 disturbed");
}

static void test_a_window_clips_what_crosses_its_edges(void **state)
{
	const char *text =
		"100 a:gone__in; 101 a:gone__out; 102 a:all__in; 103 a:x__in; 120 a:x__out;"
		"122 a:x__in; 125 a:x__out; 128 a:x__in; 150 a:x__out; 160 a:all__out";

	(void)state;
	read_listed(text, .selection = { .begin = "10ns", .end = "40ns" });
	assert_string_equal(listed.spans, "a:x t0 <110-120 cut; a:x t0 122-125; "
					  "a:x t0 128-140> cut; a:all t0 <110-140> cut");
	assert_non_null(strstr(listed.spent, "a:all self=5 "));
	/* This window holds no event at all. */
	read_listed(text, .selection = { .begin = "5ns", .end = "15ns" });
	assert_string_equal(listed.spans, "a:x t0 <105-115> cut; a:all t0 <105-115> cut");
}

static void test_a_system_call_stays_with_its_thread_across_cpus(void **state)
{
	(void)state;
	read_listed("5 @kernel/cpu0" SWITCH(
		0, 0, 7) "10 syscall_entry_read;"
			 "12" SWITCH(7, 1, 8) "13 syscall_entry_read; 14 syscall_exit_read;"
					      "20 @kernel/cpu1" SWITCH(0, 0,
								       7) "25 syscall_exit_read");
	assert_string_equal(listed.spans, "syscall_read t1 13-14; syscall_read t0 10-25");
	assert_non_null(strstr(listed.spent, "syscall_read self=7 out=8"));
}

static void test_what_precedes_the_first_switch_is_of_the_thread_that_leaves(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0 syscall_entry_poll; 12" SWITCH(7, 1, 0) "20" SWITCH(
		0, 0, 7) "25 syscall_exit_poll");
	assert_string_equal(listed.spans, "syscall_poll t1 10-25");
	assert_string_equal(listed.threads, "main; thread 7");
}

static void test_each_tracer_has_its_words_for_the_same_spans(void **state)
{
	static const char *const rows[][3] = {
		{ "syscall_entry_read", "syscall_exit_read", "syscall_read" },
		{ "sys_enter_read", "sys_exit_read", "syscall_read" },
		{ "syscalls:sys_enter_read", "syscalls:sys_exit_read", "syscall_read" },
		{ "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "syscall" },
		{ "irq_handler_entry", "irq_handler_exit", "irq_handler" },
		{ "irq:irq_handler_entry", "irq:irq_handler_exit", "irq_handler" },
		{ "irq_softirq_entry", "irq_softirq_exit", "softirq" },
		{ "irq:softirq_entry", "irq:softirq_exit", "softirq" },
		{ "workqueue_execute_start", "workqueue_execute_end", "workqueue_execute" },
		{ "semaphore_take_enter", "semaphore_take_exit", "semaphore_take" },
		{ "isr_enter", "isr_exit_to_scheduler", "isr" },
	};
	char text[256], expected[64];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(rows); i++) {
		sprintf(text, "10 @kernel/cpu0 #7 %s; 20 #7 %s; 30 #7 isr_exit", rows[i][0],
			rows[i][1]);
		sprintf(expected, "%s t0 10-20", rows[i][2]);
		read_listed(text);
		expect(listed.spans, !strncmp(listed.spans, expected, strlen(expected)));
	}
}

static void test_system_calls_of_unknown_threads_are_not_paired(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0 syscall_entry_read; 20 syscall_exit_read");
	assert_string_equal(listed.spans, "syscall_read t0 10-20 disturbed");
	assert_non_null(strstr(listed.warnings, "sched_switch or the context tid"));
}

static void test_lttngs_function_events_give_a_span_for_each_function(void **state)
{
	(void)state;
	read_listed("10 @user/cpu0 #7 lttng_ust_cyg_profile_fast:func_entry addr=0x1000;"
		    "11 #7 lttng_ust_cyg_profile_fast:func_entry addr=0x2000;"
		    "12 @user/cpu1 #7 lttng_ust_cyg_profile_fast:func_exit;"
		    "13 #7 lttng_ust_cyg_profile_fast:func_exit");
	assert_string_equal(listed.spans, "func:0x2000 t0 11-12; func:0x1000 t0 10-13");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_spans_nest_and_cross),
		cmocka_unit_test(test_each_thread_has_its_own_stack),
		cmocka_unit_test(test_an_interrupt_is_not_the_spans_own_time),
		cmocka_unit_test(test_a_recursion_has_each_moment_once),
		cmocka_unit_test(test_a_missing_edge_is_explained_or_not),
		cmocka_unit_test(test_a_loss_gives_up_only_what_it_may_have_touched),
		cmocka_unit_test(test_what_is_known_of_a_span_ends_where_a_loss_begins),
		cmocka_unit_test(test_a_window_clips_what_crosses_its_edges),
		cmocka_unit_test(test_a_system_call_stays_with_its_thread_across_cpus),
		cmocka_unit_test(test_what_precedes_the_first_switch_is_of_the_thread_that_leaves),
		cmocka_unit_test(test_each_tracer_has_its_words_for_the_same_spans),
		cmocka_unit_test(test_system_calls_of_unknown_threads_are_not_paired),
		cmocka_unit_test(test_lttngs_function_events_give_a_span_for_each_function),
	};

	return cmocka_run_group_tests(tests, NULL, close_listed);
}

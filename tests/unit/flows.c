// SPDX-License-Identifier: MIT
/* How the model matches causes with effects. */
#include "listed.h"

#define ONE(text)                                             \
	{                                                     \
		.items = (const char *[]){ text }, .count = 1 \
	}
#define PUSH(queue, sequence, result)                                                  \
	" dsu_queue:push_EXIT card=0 direction=0 queue=" #queue " sequence=" #sequence \
	" result=" #result ";"
#define POP(queue, sequence) \
	" my_queue:pop_EXIT direction=0 size=8 result=0 queue=" #queue " sequence=" #sequence ";"

static void test_a_message_leads_from_its_pushs_begin_to_its_pops_end(void **state)
{
	(void)state;
	read_listed("10 @user/cpu0 #7 dsu_queue:push_ENTER; 14 @node0/core0" POP(
		1, 0) "15 @user/cpu0 #7" PUSH(1, 0, 0));
	assert_string_equal(listed.flows, "program to card 10-14");
}

static void test_queues_and_sequences_keep_messages_apart(void **state)
{
	(void)state;
	read_listed("10 @user/cpu0" PUSH(1, 0, 0) "11" PUSH(2, 0, 0) "12" PUSH(1, 1, -11) "13" PUSH(
		1, 1, 0) "20 @node0/core0" POP(2, 0) "21" POP(1, 1) "22" POP(3, 0));
	assert_string_equal(listed.flows, "program to card 11-20; program to card 13-21; "
					  "program to card 10-0; program to card 0-22");
}

static void test_equal_keys_match_in_order(void **state)
{
	(void)state;
	read_listed("10 a:put key=x; 11 a:put key=y; 12 a:put key=x;"
		    "20 @node1/core1 a:got id=x; 21 a:got id=x; 22 a:got id=y",
		    .declared.flows = ONE("a:put.key=a:got.id as job"));
	assert_string_equal(listed.flows, "job 10-20; job 12-21; job 11-22");
}

static void test_a_flow_may_begin_before_the_window(void **state)
{
	(void)state;
	read_listed("10 a:put key=1; 11 a:put key=2; 20 a:got key=1; 40 a:got key=2",
		    .declared.flows = ONE("a:put.key=a:got.key as job"),
		    .selection = { .begin = "5ns", .end = "20ns" });
	assert_string_equal(listed.flows, "job 10-20; job 11-0");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_message_leads_from_its_pushs_begin_to_its_pops_end),
		cmocka_unit_test(test_queues_and_sequences_keep_messages_apart),
		cmocka_unit_test(test_equal_keys_match_in_order),
		cmocka_unit_test(test_a_flow_may_begin_before_the_window),
	};

	return cmocka_run_group_tests(tests, NULL, close_listed);
}

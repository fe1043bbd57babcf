// SPDX-License-Identifier: MIT
/* What the analyses make of an RTOS's hooks, in cases that can be worked out by eye. */
#include "rtos.h"

#define PATH_SIZE 2048
#define NAMES                                                                                 \
	"1 os:thread_name thread=1 name=first; 1 os:thread_name thread=2 name=second;"        \
	"1 os:thread_name thread=3 name=third; 1 os:thread_name thread=9 name=IDLE;"          \
	"1 os:irq_name irq=5 name=uart; 1 os:object_create object=16 kind=2 capacity=1;"      \
	"1 os:object_name object=16 name=rx; 1 os:object_create object=32 kind=3 capacity=2;" \
	"1 os:object_name object=32 name=jobs;"
#define ALL_WAIT                                                                                 \
	"2 #1 os:thread_wait thread=1 reason=2 object=16; 2 #1 os:context_switch prev=1 next=2;" \
	"3 #2 os:thread_wait thread=2 reason=3 object=32; 3 #2 os:context_switch prev=2 next=3;" \
	"4 #3 a:cycle__in; 4 #3 os:thread_wait thread=3 reason=5 object=0;"                      \
	"4 #3 os:context_switch prev=3 next=9;"
/* An interrupt gives a semaphore to the first thread, which sends to the second, which notifies the third. */
#define CHAIN                                                                                         \
	"100 #9 os:irq__in irq=5; 101 #9 a:request seq=0; 110 #9 os:give object=16 count=1 result=0;" \
	"110 #9 os:thread_ready thread=1 reason=2; 112 #9 os:irq__out irq=5;"                         \
	"115 #9 os:context_switch prev=9 next=1; 120 #1 os:take object=16 count=0 result=0;"          \
	"200 #1 os:send queue=32 depth=1 result=0; 200 #1 os:thread_ready thread=2 reason=2;"         \
	"210 #1 os:thread_wait thread=1 reason=2 object=16; 210 #1 os:context_switch prev=1 next=2;"  \
	"220 #2 os:receive queue=32 depth=0 result=0; 700 #2 os:notify thread=3;"                     \
	"700 #2 os:thread_ready thread=3 reason=2; 700 #2 os:context_switch prev=2 next=3;"           \
	"710 #3 os:notified result=0; 750 #3 a:done seq=0; 750 #3 a:cycle__out"
#define CHAIN_FROM_THE_GIVE                                                           \
	"5 out first behind IDLE; 5 wake-up first semaphore rx; 80 runs first; "      \
	"10 out second behind first; 10 wake-up second queue jobs; 480 runs second; " \
	"10 wake-up third notification; 40 runs third a:cycle"
#define REQUESTS "a:request.seq=a:done.seq"

#define assert_row(row, ...) check_row(row, (const char *[]){ __VA_ARGS__, NULL })

/* Each of @cells is "KEY=VALUE". A null has no value. */
static void check_row(json_object *row, const char *const *cells)
{
	for (; *cells; cells++) {
		const char *value = strchr(*cells, '=') + 1;
		__autofree char *key = strndup(*cells, value - 1 - *cells);

		if (!json_object_object_get_ex(row, key, NULL) ||
		    strcmp(dsu_json_text_at(row, key), value) != 0)
			fail_msg("%s: %s", *cells, dsu_json_string(row));
	}
}

static void describe(const struct dsu_request *request, const dsu_path *path, void *text)
{
	static const char *const words[DSU_STEP_KINDS] = {
		[DSU_STEP_FIRMWARE] = "runs",	     [DSU_STEP_SWITCHED_OUT] = "out",
		[DSU_STEP_WAKE_UP] = "wake-up",	     [DSU_STEP_INTERRUPT] = "interrupt",
		[DSU_STEP_BLOCKED] = "blocked",	     [DSU_STEP_QUEUE] = "queued",
		[DSU_STEP_LOCK] = "locked",	     [DSU_STEP_INVERSION] = "inverted",
		[DSU_STEP_HOLDER_OUT] = "holder-out"
	};
	FILE *out = *(char *)text ? NULL : fmemopen(text, PATH_SIZE, "w");

	(void)request;
	if (!out)
		return;
	dsu_vector_for_each(step, path)
		fprintf(out, "%s%" PRId64 " %s %s%s%s%s%s", step == path->items ? "" : "; ",
			step->end - step->begin, words[step->kind] ?: "other", step->thread->name,
			*step->what ? " " : "", step->what, step->rival ? " behind " : "",
			step->rival ? step->rival->name : "");
	fclose(out);
}

static void assert_slowest(const char *text, const char *span, const char *rule,
			   const char *expected)
{
	char found[PATH_SIZE] = "";

	for_each_path(text, span, rule, describe, found);
	assert_string_equal(found, expected);
}

static void test_why_follows_a_semaphore_a_queue_and_a_notification(void **state)
{
	(void)state;
	assert_slowest(NAMES ALL_WAIT CHAIN, NULL, REQUESTS,
		       "9 interrupt IDLE uart; " CHAIN_FROM_THE_GIVE);
}

static void test_a_span_that_waits_for_a_chain_is_followed_back_to_the_interrupt(void **state)
{
	(void)state;
	assert_slowest(
		NAMES ALL_WAIT CHAIN, "a:cycle", NULL,
		"96 blocked first semaphore rx; 10 interrupt IDLE uart; " CHAIN_FROM_THE_GIVE);
}

/* The interrupt hits the thread that will end the request, while that works on an older message. */
static void test_a_message_waits_behind_older_ones(void **state)
{
	(void)state;
	assert_slowest(NAMES
		       "2 #2 os:irq__in irq=5; 3 #2 os:send queue=32 depth=1 result=0;"
		       "4 #2 os:irq__out irq=5; 10 #2 os:irq__in irq=5; 10 #2 a:request seq=0;"
		       "12 #2 os:send queue=32 depth=2 result=0; 12 #2 os:irq__out irq=5;"
		       "50 #2 os:receive queue=32 depth=1 result=0; 60 #2 os:irq__in irq=5;"
		       "60 #2 os:send queue=32 depth=2 result=0; 60 #2 os:irq__out irq=5;"
		       "300 #2 os:receive queue=32 depth=1 result=0; 310 #2 a:done seq=0",
		       NULL, REQUESTS,
		       "2 interrupt second uart; 288 queued second queue jobs behind second; "
		       "10 runs second");
}

#define PRIORITIES(first, second, third, order)                                                 \
	"1 os:thread_priority thread=1 priority=" #first " base=" #first " order=" #order ";"   \
	"1 os:thread_priority thread=2 priority=" #second " base=" #second " order=" #order ";" \
	"1 os:thread_priority thread=3 priority=" #third " base=" #third " order=" #order ";"
/* The first thread waits for the third, while the second runs. */
#define HELD_UP(between)                                                                                \
	"2 #3 os:thread_wait thread=9 reason=0 object=0; 2 #3 os:lock__in lock=64;"                     \
	"2 #3 os:lock__out lock=64 result=0; 10 #3 os:context_switch prev=3 next=1;"                    \
	"10 #1 a:job__in; 10 #1 os:lock__in lock=64; 10 #1 os:thread_wait thread=1 reason=1 object=64;" \
	"10 #1 os:context_switch prev=1 next=3;" between "20 #3 os:context_switch prev=3 next=2;"
#define TIMES_OUT                                                                           \
	"120 #2 os:thread_ready thread=1 reason=3; 120 #2 os:context_switch prev=2 next=1;" \
	"120 #1 os:lock__out lock=64 result=2; 120 #1 a:job__out"

static size_t count_inversions(const char *text)
{
	__autojson json_object *tables = tables_of(text, 0, 0);

	return json_object_array_length(json_object_object_get(tables, "inversions"));
}

static void test_an_inversion_needs_a_ready_holder_and_a_less_urgent_runner(void **state)
{
	__autojson json_object *tables =
		tables_of(NAMES PRIORITIES(3, 2, 1, 0) HELD_UP("") TIMES_OUT, 0, 0);

	(void)state;
	assert_row(row_named(tables, "inversions", "object 0x40"), "waiter=first", "holder=third",
		   "preempter=second", "max_ns=100", "wait_ns=110", "count=1");
	assert_row(row_named(tables, "locks", "0x40"), "acquisitions=1", "failed=1");
	assert_slowest(
		NAMES PRIORITIES(3, 2, 1, 0) HELD_UP("") TIMES_OUT, "a:job", NULL,
		"10 locked first os:lock behind third; 100 inverted first os:lock behind second");
	assert_int_equal(count_inversions(NAMES PRIORITIES(1, 2, 3, 1) HELD_UP("") TIMES_OUT), 1);
	/* The wait never ends. */
	assert_int_equal(count_inversions(NAMES PRIORITIES(3, 2, 1, 0) HELD_UP("") "90 #2 a:last"),
			 1);

	assert_int_equal(count_inversions(NAMES PRIORITIES(3, 4, 1, 0) HELD_UP("") TIMES_OUT), 0);
	assert_slowest(
		NAMES PRIORITIES(3, 4, 1, 0) HELD_UP("") TIMES_OUT, "a:job", NULL,
		"10 locked first os:lock behind third; 100 holder-out first os:lock behind second");
	assert_int_equal(count_inversions(NAMES PRIORITIES(3, 2, 1, 0) HELD_UP(
				 "20 #3 os:thread_wait thread=3 reason=0 object=0;") TIMES_OUT),
			 0);
	/* The holder may have let go among the lost events. */
	assert_int_equal(count_inversions(NAMES PRIORITIES(3, 2, 1, 0) HELD_UP(
				 "15 dsu:lost count=1 duration_ns=1;") TIMES_OUT),
			 0);
}

/* The third thread happens to give the semaphore after it has taken it. */
#define TAKEN_AND_GIVEN(before)                                                                            \
	NAMES PRIORITIES(3, 2, 1, 0) before                                                                \
		"3 #3 os:thread_wait thread=9 reason=0 object=0;"                                          \
		"3 #3 os:take object=16 count=0 result=0; 10 #3 os:context_switch prev=3 next=1;"          \
		"10 #1 os:thread_wait thread=1 reason=2 object=16; 10 #1 os:context_switch prev=1 next=2;" \
		"90 #2 os:context_switch prev=2 next=3; 95 #3 os:give object=16 count=1 result=0;"         \
		"95 #3 os:thread_ready thread=1 reason=2"

static void test_a_semaphore_that_signals_is_no_lock(void **state)
{
	(void)state;
	assert_int_equal(
		count_inversions(TAKEN_AND_GIVEN("2 #2 os:give object=16 count=1 result=0;")), 1);
	assert_int_equal(
		count_inversions(TAKEN_AND_GIVEN(
			"2 #3 os:irq__in irq=5; 2 #3 os:give object=16 count=1 result=0; 2 #3 os:irq__out irq=5;")),
		0);
	assert_int_equal(
		count_inversions(TAKEN_AND_GIVEN(
			"2 #1 os:take object=16 count=0 result=0; 2 #2 os:give object=16 count=1 result=0;")),
		0);
}

static void test_only_a_priority_that_is_not_its_own_is_inherited(void **state)
{
	__autojson json_object *tables = tables_of(
		NAMES PRIORITIES(
			3, 2, 1,
			0) "2 os:context_switch prev=1 next=3; 3 os:thread_priority thread=1 priority=0 base=0 order=0;"
			   "4 os:thread_priority thread=3 priority=7 base=1 order=0;"
			   "5 os:thread_priority thread=3 priority=1 base=1 order=0",
		0, 0);

	(void)state;
	assert_row(row_named(tables, "threads", "first"), "priority=0", "inherited_priority=");
	assert_row(row_named(tables, "threads", "third"), "priority=1", "inherited_priority=7");
}

/* The second thread ends the wait. The first signals too, before that or before the third runs. */
#define TWO_SIGNALS(wait, early, signal, late, end)                  \
	NAMES "4 #3 a:cycle__in; 4 #3 os:thread_wait thread=3 " wait \
	      "; 4 #3 os:context_switch prev=3 next=1;" early        \
	      "10 #1 os:context_switch prev=1 next=2; 50 #2 " signal \
	      "; 50 #2 os:thread_ready thread=3 reason=2;"           \
	      "50 #2 os:context_switch prev=2 next=1;" late          \
	      "70 #1 os:context_switch prev=1 next=3; 70 #3 " end "; 70 #3 a:cycle__out"

static void test_the_cause_is_the_signal_that_has_made_the_thread_ready(void **state)
{
	(void)state;
	assert_slowest(TWO_SIGNALS("reason=2 object=8", "", "os:wake object=8",
				   "60 #1 os:wake object=8;", "os:woken object=8"),
		       "a:cycle", NULL, "46 runs second; 20 out third a:cycle behind first");
	assert_slowest(TWO_SIGNALS("reason=5 object=0", "7 #1 os:notify thread=3;",
				   "os:notify thread=3", "", "os:notified count=0 result=0"),
		       "a:cycle", NULL, "46 runs second; 20 out third a:cycle behind first");
}

static void test_a_notification_waits_behind_older_ones(void **state)
{
	(void)state;
	assert_slowest(
		NAMES
		"2 #1 os:notify thread=2; 10 #1 a:request seq=0; 10 #1 os:notify thread=2; 12 #1 os:notify thread=2;"
		"50 @node0/core1 #2 os:notified count=2 result=0;"
		"300 #2 os:notified count=1 result=0; 310 #2 a:done seq=0",
		NULL, REQUESTS, "290 queued second notification behind second; 10 runs second");
}

static void test_a_wait_that_times_out_or_never_ends_is_a_wait(void **state)
{
	__autojson json_object *timed = tables_of(NAMES HELD_UP("") TIMES_OUT, 0, 0);
	__autojson json_object *endless = tables_of(NAMES HELD_UP("") "90 #2 a:last", 0, 0);

	(void)state;
	assert_row(row_named(timed, "locks", "0x40"), "contended=1", "failed=1", "wait_ns=110");
	assert_row(row_named(endless, "locks", "0x40"), "contended=1", "wait_ns=80", "held_ns=88");
}

static void test_what_was_not_recorded_gives_no_figure(void **state)
{
	__autojson json_object *tables = tables_of(
		NAMES
		"10 os:thread_ready thread=1 reason=2; 20 #1 os:send queue=32 depth=1 result=0;"
		"30 #1 os:send queue=32 depth=1 result=0;"
		"40 #1 os:send queue=32 depth=1 result=0; 50 #1 os:thread_wait thread=1 reason=0 object=0;"
		"60 os:thread_ready thread=1 reason=3",
		0, 0);
	__autojson json_object *lossy = tables_of(
		NAMES "1 os:context_switch prev=9 next=1; 21 #1 os:context_switch prev=1 next=9;"
		      "101 #9 os:context_switch prev=9 next=2;"
		      "900 dsu:lost count=9 duration_ns=1; 1000 #2 os:context_switch prev=2 next=9",
		0, 0);

	(void)state;
	assert_int_equal(json_object_array_length(json_object_object_get(tables, "threads")), 0);
	assert_row(row_named(tables, "objects", "jobs"), "sent=3",
		   "received=", "mean_depth=", "full_ns=", "sketch=?");
	assert_row(row_named(lossy, "threads", "first"), "load=0.20000");
}

static void test_a_loss_ends_what_why_knows_of_a_holder(void **state)
{
	(void)state;
	assert_slowest(
		NAMES PRIORITIES(
			3, 2, 1,
			0) "2 #3 os:lock__in lock=64; 2 #3 os:lock__out lock=64 result=0;"
			   "5 dsu:lost count=1 duration_ns=1; 10 #3 os:context_switch prev=3 next=1; 10 #1 a:job__in;"
			   "10 #1 os:lock__in lock=64; 10 #1 os:thread_wait thread=1 reason=1 object=64;"
			   "10 #1 os:context_switch prev=1 next=2;" TIMES_OUT,
		"a:job", NULL, "110 blocked first object 0x40");
}

static void test_an_interrupt_has_its_own_time_and_is_no_threads_load(void **state)
{
	const char *text = NAMES
		"1 os:context_switch prev=9 next=1; 100 #1 os:irq__in irq=5;"
		"110 #1 os:irq__in irq=7; 140 #1 os:irq__out irq=7; 150 #1 os:irq__out irq=5;"
		"200 #1 os:irq__in irq=5; 250 #1 os:irq__out irq=5; 401 #1 a:last";
	__autojson json_object *whole = tables_of(text, 0, 0);
	__autojson json_object *part = tables_of(text, 145, 210);

	(void)state;
	assert_row(row_named(whole, "interrupts", "uart"), "number=5", "count=2", "total_ns=70",
		   "min_ns=20", "max_ns=50", "slowest_rel_ns=199");
	assert_row(row_named(whole, "interrupts", "os:irq"), "number=7", "count=1", "total_ns=30");
	assert_row(row_named(whole, "threads", "first"), "running_ns=400", "interrupted_ns=100",
		   "load=0.75000");
	assert_row(row_named(part, "interrupts", "uart"), "count=0", "incomplete=2", "total_ns=15");
}

static void test_a_queues_depth_goes_by_time_and_is_unknown_across_a_loss(void **state)
{
	const char *text = NAMES
		"100 os:send queue=32 depth=1 result=0; 200 @node0/core1 os:send queue=32 depth=2 result=0;"
		"250 os:send queue=32 depth=2 result=1; 260 os:send queue=32 depth=2 result=2;"
		"500 os:receive queue=32 depth=1 result=0; 700 dsu:lost count=9 duration_ns=1;"
		"900 os:receive queue=32 depth=0 result=1; 1000 os:object_delete object=32;"
		"1100 os:object_create object=32 kind=3 capacity=9; 1100 os:object_name object=32 name=other;"
		"1200 os:send queue=32 depth=1 result=0; 1300 a:last";
	__autojson json_object *whole = tables_of(text, 0, 0);
	__autojson json_object *part = tables_of(text, 300, 600);

	(void)state;
	assert_row(row_named(whole, "objects", "jobs"), "kind=queue", "sent=2", "send_failed=1",
		   "send_timed_out=1", "received=1", "receive_failed=1", "max_depth=2",
		   "max_depth_rel_ns=199", "full_ns=300", "mean_depth=1.40", "sketch=1222???.???");
	assert_row(row_named(whole, "objects", "other"), "sent=1", "capacity=9", "mean_depth=1.00");
	assert_row(row_named(part, "objects", "jobs"), "sent=0", "received=1", "full_ns=200",
		   "mean_depth=1.67");
}

/* The first thread runs for 10 ns just before each tick, and so would get every sample. */
static void test_samples_in_step_with_the_scheduler_move_no_time(void **state)
{
	__autofree char *text = NULL;
	__autojson json_object *profile = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	(void)state;
	fputs(NAMES "100 #1 os:context_switch prev=1 next=2", out);
	for (int ts = 200; ts <= 1100; ts += 100)
		fprintf(out,
			";%d #2 os:context_switch prev=2 next=9; %d #9 os:context_switch prev=9 next=1;"
			"%d #1 os:sample pc=8 state=0; %d #1 os:context_switch prev=1 next=2",
			ts - 40, ts - 10, ts, ts);
	fclose(out);
	profile = profile_of(text);
	assert_row(row_named(profile, "owners", "second"), "ns=600");
	assert_row(row_named(profile, "owners", "IDLE"), "ns=300");
	assert_row(row_named(profile, "owners", "first"), "ns=199");
	assert_row(row_named(profile, "functions", "[not sampled]"), "ns=900");
	assert_row(json_object_object_get(profile, "utilisation"), "sampled_ns=1099",
		   "idle=0.27298");
}

static size_t count_warnings(const char *event, unsigned int count)
{
	__autofree char *text = NULL;
	struct dsu_query query = { 0 };
	struct dsu_reading reading;
	struct dsu_depths depths;
	struct dsu_model model;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (unsigned int i = 1; i <= count; i++)
		fprintf(out, "%s%u %s=%u", i > 1 ? ";" : "", i, event, i);
	fclose(out);
	open_listed(&reading, text, &query);
	must(dsu_model_init(&model, &reading));
	must(dsu_depths_init(&depths, &model));
	must(dsu_model_read_window(&model));
	size = reading.vocabulary.warnings.count;
	dsu_depths_free(&depths);
	dsu_model_free(&model);
	dsu_reading_close(&reading);
	return size;
}

static void test_objects_beyond_the_limits_get_a_warning(void **state)
{
	(void)state;
	for (unsigned int beyond = 0; beyond <= 1; beyond++) {
		assert_int_equal(count_warnings("os:send depth=1 queue", DSU_DEPTHS_MAX + beyond),
				 beyond);
		assert_int_equal(count_warnings("os:object_create object",
						DSU_OBJECTS_MAX + beyond),
				 beyond);
		assert_int_equal(count_warnings("os:irq_name name=x irq", DSU_OBJECTS_MAX + beyond),
				 beyond);
	}
}

static void test_linuxs_handlers_have_their_names(void **state)
{
	__autojson json_object *tables = tables_of(
		"10 @kernel/cpu0 irq_handler_entry irq=9 name=nvme; 30 irq_handler_exit irq=9 ret=1;"
		"40 @kernel/cpu1 irq_handler_entry irq=9 name=nvme; 45 irq_handler_exit irq=9 ret=1;"
		"50 softirq_entry vec=3; 90 softirq_exit vec=3",
		0, 0);

	(void)state;
	assert_row(row_named(tables, "interrupts", "nvme"), "number=9", "count=2", "total_ns=25");
	assert_row(row_named(tables, "interrupts", "softirq"), "number=3", "total_ns=40");
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_why_follows_a_semaphore_a_queue_and_a_notification),
		cmocka_unit_test(
			test_a_span_that_waits_for_a_chain_is_followed_back_to_the_interrupt),
		cmocka_unit_test(test_a_message_waits_behind_older_ones),
		cmocka_unit_test(test_an_inversion_needs_a_ready_holder_and_a_less_urgent_runner),
		cmocka_unit_test(test_the_cause_is_the_signal_that_has_made_the_thread_ready),
		cmocka_unit_test(test_a_notification_waits_behind_older_ones),
		cmocka_unit_test(test_a_wait_that_times_out_or_never_ends_is_a_wait),
		cmocka_unit_test(test_what_was_not_recorded_gives_no_figure),
		cmocka_unit_test(test_a_semaphore_that_signals_is_no_lock),
		cmocka_unit_test(test_only_a_priority_that_is_not_its_own_is_inherited),
		cmocka_unit_test(test_a_loss_ends_what_why_knows_of_a_holder),
		cmocka_unit_test(test_an_interrupt_has_its_own_time_and_is_no_threads_load),
		cmocka_unit_test(test_a_queues_depth_goes_by_time_and_is_unknown_across_a_loss),
		cmocka_unit_test(test_samples_in_step_with_the_scheduler_move_no_time),
		cmocka_unit_test(test_objects_beyond_the_limits_get_a_warning),
		cmocka_unit_test(test_linuxs_handlers_have_their_names),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

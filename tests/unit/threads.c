// SPDX-License-Identifier: MIT
/* How the model tells threads apart, and what it makes of a scheduler's events. */
#include "listed.h"

#define SWITCH(from, state, to) \
	" sched_switch prev_tid=" #from " prev_state=" #state " next_tid=" #to ";"

static void test_a_reused_id_is_a_new_thread(void **state)
{
	(void)state;
	read_listed(
		"10 os:thread_start thread=7; 11 os:thread_name thread=7 name=uploader;"
		"12 os:context_switch prev=0 next=7; 13 #7 a:x__in; 20 #7 os:thread_end thread=7;"
		"21 #7 os:context_switch prev=7 next=0;"
		"30 os:thread_start thread=7; 31 os:thread_name thread=7 name=flasher;"
		"32 os:context_switch prev=0 next=7; 33 #7 a:x__in; 35 #7 a:x__out");
	assert_string_equal(listed.threads, "uploader; main; flasher");
	assert_string_equal(listed.spans, "a:x t0 13-21 cut; a:x t2 33-35");
}

static void test_either_a_start_or_an_end_parts_two_lives(void **state)
{
	(void)state;
	read_listed("10 os:thread_start thread=7; 11 os:thread_name thread=7 name=a;"
		    "30 os:thread_start thread=7; 31 os:thread_name thread=7 name=b");
	assert_string_equal(listed.threads, "a; b");
	read_listed("11 os:thread_name thread=7 name=a; 20 os:thread_end thread=7;"
		    "31 os:thread_name thread=7 name=b");
	assert_string_equal(listed.threads, "a; b");
}

static void test_a_name_may_come_late_or_change(void **state)
{
	(void)state;
	read_listed("10 #7 a:x__in; 11 #7 a:x__out; 12 #7 os:thread_name thread=7 name=a;"
		    "13 #7 os:thread_name thread=7 name=b; 14 @node1/core0 #7 a:x__in");
	assert_string_equal(listed.threads, "b; thread 7");
}

static void test_the_kernel_reuses_an_id(void **state)
{
	(void)state;
	read_listed("5 @kernel/cpu0" SWITCH(
		0, 0,
		7) "6 syscall_entry_read; 7 syscall_exit_read;"
		   "8 syscall_entry_fork; 9 sched_process_exit tid=7; 10" SWITCH(
			   7, 16,
			   8) "11 sched_process_fork child_tid=7 child_pid=7 child_comm=new;"
			      "12 sched_process_free tid=7; 13" SWITCH(
				      8, 1,
				      7) "13 syscall_exit_fork; 14 syscall_entry_read; 16 syscall_exit_read");
	assert_string_equal(listed.threads, "thread 7; thread 8; new");
	assert_string_equal(listed.spans, "syscall_read t0 6-7; syscall_fork t0 8-10 cut; "
					  "syscall_read t2 14-16");
}

static void test_equal_ids_in_two_processes_are_two_threads(void **state)
{
	static const char *const texts[] = {
		/* A forked child may inherit its parent's id. */
		"10 @user/cpu0 #7 a:x__in .vpid=7; 11 #7 a:x__in .vpid=9;"
		"12 #7 a:x__out .vpid=7; 15 #7 a:x__out .vpid=9",
		/* Two containers each have a process 1. */
		"10 @user/cpu0 #1 a:x__in .vpid=1 .pid_ns=41; 11 #1 a:x__in .vpid=1 .pid_ns=42;"
		"12 #1 a:x__out .vpid=1 .pid_ns=41; 15 #1 a:x__out .vpid=1 .pid_ns=42",
		"10 @pid7 #7 a:x__in; 11 @pid9 #7 a:x__in; 12 @pid7 #7 a:x__out; 15 @pid9 #7 a:x__out",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		read_listed(texts[i]);
		assert_string_equal(listed.spans, "a:x t0 10-12; a:x t1 11-15");
	}
}

static void test_a_thread_in_a_container_is_the_kernels(void **state)
{
	(void)state;
	read_listed(
		"1 @kernel/cpu0 lttng_statedump_process_state tid=500 name=job ns_inum=41 vtid=1;"
		"2 lttng_statedump_process_state tid=1 name=init ns_inum=0xeffffffc vtid=1;"
		"5" SWITCH(0, 0, 500) "10 @user/cpu0 #1 a:x__in .vpid=1 .pid_ns=41;"
				      "12 @kernel/cpu0" SWITCH(500, 0, 1) "15" SWITCH(
					      1, 1,
					      500) "20 @user/cpu0 #1 a:x__out .vpid=1 .pid_ns=41");
	assert_string_equal(listed.threads, "job; init");
	assert_string_equal(listed.spent, "a:x self=7 out=3 irq=0 again=0");
}

static void test_the_states_of_a_hosts_thread(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0" SWITCH(
		0, 0, 7) "11 irq_handler_entry; 12 irq_handler_exit;"
			 "13" SWITCH(7, 256, 0) "14" SWITCH(0, 0, 7) "15" SWITCH(
				 7, 2,
				 0) "20 sched_waking tid=7; 21 sched_wakeup tid=7; 25" SWITCH(0, 0,
											      7));
	assert_string_equal(listed.states,
			    "11 t0 interrupted; 12 t0 runs; 13 t0 ready; 14 t0 runs; "
			    "15 t0 asleep; 20 t0 ready; 25 t0 runs");
}

static void test_each_tracer_has_its_words_for_a_switch(void **state)
{
	static const char *const texts[] = {
		"10 @kernel/cpu0 #7 a:x__in; 12 sched_switch prev_pid=7 prev_state=0 next_pid=0;"
		"15 sched_switch prev_pid=0 prev_state=0 next_pid=7; 20 #7 a:x__out",
		"10 @kernel/cpu0 #7 a:x__in; 12 sched:sched_switch prev_pid=7 prev_state=0 next_pid=0;"
		"15 sched:sched_switch prev_pid=0 prev_state=0 next_pid=7; 20 #7 a:x__out",
		"9 @other/cpu0 thread_switched_in thread_id=7; 10 x_enter;"
		"12 thread_switched_out thread_id=7; 15 thread_switched_in thread_id=7; 20 x_exit",
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		read_listed(texts[i]);
		expect(texts[i], strstr(listed.spent, "x self=7 out=3 "));
	}
}

static void test_a_known_event_that_lacks_a_field_gives_a_warning(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0 sched_switch previous=7 next_tid=8");
	assert_non_null(strstr(listed.warnings, "sched_switch has no field prev_tid|prev_pid"));
	assert_string_equal(listed.threads, "");
}

static void test_without_reports_of_readiness_a_wait_is_unknown(void **state)
{
	const struct dsu_thread_time *time;

	(void)state;
	read_listed("10 os:context_switch prev=0 next=1; 20 #1 os:context_switch prev=1 next=0;"
		    "50 os:context_switch prev=0 next=1; 55 #1 a:tick");
	time = &listed.times.threads.items[1];
	assert_true(time->running == 15 && time->unknown == 30 && !time->knows_ready);
}

static const struct dsu_thread_time *time_of(size_t index)
{
	assert_in_range(index, 0, listed.times.threads.count - 1);
	return &listed.times.threads.items[index];
}

static void test_a_thread_that_has_exited_may_still_sleep(void **state)
{
	(void)state;
	/* Before Linux 4.14, 130 is a sleep that only a fatal signal ends, and 64 is death. */
	read_listed("5 @kernel/cpu0" SWITCH(
		0, 0, 7) "9 sched_process_exit tid=7;"
			 "10" SWITCH(7, 130, 0) "20" SWITCH(0, 0, 7) "22" SWITCH(
				 7, 64, 0) "30" SWITCH(0, 0, 7));
	assert_string_equal(listed.threads, "thread 7; thread 7");
	assert_true(time_of(0)->running == 7 && time_of(0)->switches == 2);
}

static void test_a_new_thread_is_ready_from_its_wake_up_or_else_its_fork(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0 sched_process_fork child_tid=7; 30" SWITCH(0, 0, 7));
	assert_int_equal(time_of(0)->ready, 20);
	read_listed("10 @kernel/cpu0 sched_process_fork child_tid=7; 12 sched_wakeup_new tid=7;"
		    "30" SWITCH(0, 0, 7));
	assert_int_equal(time_of(0)->ready, 18);
}

static void test_wake_ups_without_switches_show_no_waits(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0 sched_waking tid=7; 30 a:tick");
	assert_true(!time_of(0)->ready && !time_of(0)->source);
}

static void test_a_loss_hides_only_the_turns_of_its_own_cpu(void **state)
{
	(void)state;
	read_listed("10 @kernel/cpu0" SWITCH(0, 0, 7) "10 @kernel/cpu1" SWITCH(
		0, 0,
		8) "12 dsu:lost count=0 duration_ns=5; 20" SWITCH(8, 1,
								  0) "20 @kernel/cpu0" SWITCH(7, 1,
											      0));
	assert_true(time_of(0)->running == 10 && !time_of(0)->unknown);
	assert_true(!time_of(1)->running && time_of(1)->unknown == 10);
}

#define THREADS 5
#define STEPS 300

struct truth {
	int64_t running, ready, ready_max, wait, switches;
	bool is_ready;
	/* On a card, nothing says why a thread has left until it is made ready or comes back. */
	bool is_unexplained;
	int64_t unexplained;
};

static void add_wait(struct truth *thread, int64_t ns)
{
	thread->ready += ns;
	thread->wait += ns;
	thread->ready_max = MAX(thread->ready_max, thread->wait);
}

static void explain(struct truth *thread)
{
	add_wait(thread, thread->is_ready ? thread->unexplained : 0);
	thread->is_unexplained = false;
	thread->unexplained = 0;
}

static void pass_nanosecond(struct truth *threads, int current)
{
	threads[current].running++;
	for (struct truth *thread = threads; thread <= threads + THREADS; thread++) {
		thread->unexplained += thread->is_unexplained;
		add_wait(thread, thread->is_ready && !thread->is_unexplained);
	}
}

/* This runs a scheduler nanosecond by nanosecond, lists its events, and counts by itself. */
static void run_scheduler(FILE *out, unsigned int seed, bool on_card, int begin, int end,
			  struct truth *threads)
{
	int current = 0;

	fprintf(out, "1 @%s a:tick;", on_card ? "node0/core0" : "kernel/cpu0");
	for (int now = 1; now < end; now++) {
		int id = 1 + rand_r(&seed) % THREADS;
		bool sleeps = rand_r(&seed) % 2, acts = rand_r(&seed) % 3 == 0 && id != current;

		if (acts)
			explain(&threads[id]);
		if (acts && !threads[id].is_ready) {
			fprintf(out, "%d #%d %s=%d;", now, current,
				on_card ? "os:thread_ready thread" : "sched_waking tid", id);
			threads[id].is_ready = true;
		} else if (acts) {
			if (on_card)
				fprintf(out, "%d #%d os:context_switch prev=%d next=%d;", now,
					current, current, id);
			else
				fprintf(out,
					"%d sched_switch prev_tid=%d prev_state=%d next_tid=%d;",
					now, current, sleeps, id);
			threads[current].is_ready = !sleeps;
			threads[current].is_unexplained = on_card;
			threads[id].is_ready = false;
			threads[id].wait = 0;
			threads[id].switches += now >= begin;
			current = id;
		}
		if (now >= begin)
			pass_nanosecond(threads, current);
	}
	fprintf(out, "%d a:tick", STEPS);
}

static void compare_with_scheduler(unsigned int seed, bool on_card, int begin, int end)
{
	struct truth threads[THREADS + 1] = { 0 };
	char from[16], to[16], row[32];
	__autofree char *text = NULL;
	size_t size, compared = 0;
	FILE *out = open_memstream(&text, &size);

	run_scheduler(out, seed, on_card, begin, end, threads);
	fclose(out);
	sprintf(from, "%dns", begin - 1);
	sprintf(to, "%dns", end - 1);
	sprintf(row, "seed %u", seed);
	read_listed(text, .selection = { .begin = from, .end = to });
	for (size_t i = 0; i < listed.times.threads.count; i++) {
		const struct dsu_thread_time *time = &listed.times.threads.items[i];
		uint32_t id = listed.model.threads.kept.items[i]->id;

		if (!id)
			continue;
		expect(row, time->running == threads[id].running);
		expect(row, (int64_t)time->switches == threads[id].switches);
		expect(row, time->ready == threads[id].ready);
		expect(row, time->ready_max == threads[id].ready_max);
		expect(row, time->unknown == threads[id].unexplained);
		compared++;
	}
	expect(row, compared == THREADS);
}

static void test_threads_times_are_those_that_a_scheduler_counts(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < 100; seed++) {
		compare_with_scheduler(seed, false, 1, STEPS);
		compare_with_scheduler(seed, true, 1, STEPS);
		compare_with_scheduler(seed, false, 20 + (int)seed, 150 + (int)seed);
		compare_with_scheduler(seed, true, 20 + (int)seed, 150 + (int)seed);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_reused_id_is_a_new_thread),
		cmocka_unit_test(test_either_a_start_or_an_end_parts_two_lives),
		cmocka_unit_test(test_a_name_may_come_late_or_change),
		cmocka_unit_test(test_the_kernel_reuses_an_id),
		cmocka_unit_test(test_equal_ids_in_two_processes_are_two_threads),
		cmocka_unit_test(test_a_thread_in_a_container_is_the_kernels),
		cmocka_unit_test(test_the_states_of_a_hosts_thread),
		cmocka_unit_test(test_each_tracer_has_its_words_for_a_switch),
		cmocka_unit_test(test_a_known_event_that_lacks_a_field_gives_a_warning),
		cmocka_unit_test(test_without_reports_of_readiness_a_wait_is_unknown),
		cmocka_unit_test(test_a_thread_that_has_exited_may_still_sleep),
		cmocka_unit_test(test_a_new_thread_is_ready_from_its_wake_up_or_else_its_fork),
		cmocka_unit_test(test_wake_ups_without_switches_show_no_waits),
		cmocka_unit_test(test_a_loss_hides_only_the_turns_of_its_own_cpu),
		cmocka_unit_test(test_threads_times_are_those_that_a_scheduler_counts),
	};

	return cmocka_run_group_tests(tests, NULL, close_listed);
}

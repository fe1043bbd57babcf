// SPDX-License-Identifier: MIT
/*
 * A small scheduler runs seeded tasks one step at a time, and counts for itself who runs and who
 * suffers an inversion. The analyses must find the same in its events.
 */
#include "rtos.h"

#define SEEDS 150
#define TASKS 4
#define STEPS 1500
#define STEP_NS 10
#define LOCK 64

enum stage {
	SLEEPING,
	BEFORE,
	ASKING,
	BLOCKED,
	HOLDING,
	AFTER
};

/* Task 0 is the idle one. A task's id is its number plus 1, and its number is its own priority. */
static struct schedule {
	struct task {
		enum stage stage;
		int left, priority;
		int64_t woken, running, max_latency, wakeups, inverted;
	} tasks[TASKS + 1];
	/* This has, for each step, the tasks that suffer an inversion in it. */
	uint8_t inverted[STEPS];
	int running, holder;
	bool is_semaphore, inherits;
	unsigned int seed;
	int64_t ts;
	FILE *out;
} s;

#define emit(format, ...) \
	fprintf(s.out, ";%" PRId64 " #%d " format, s.ts, s.running + 1, ##__VA_ARGS__)

static void set_priority(int task, int priority)
{
	s.tasks[task].priority = priority;
	emit("os:thread_priority thread=%d priority=%d base=%d order=0", task + 1, priority, task);
}

static void wake(int task, enum stage stage, enum dsu_ready_reason reason)
{
	s.tasks[task].stage = stage;
	s.tasks[task].left = 1 + rand_r(&s.seed) % 12;
	s.tasks[task].woken = s.ts;
	emit("os:thread_ready thread=%d reason=%d", task + 1, reason);
}

static void ask(struct task *task)
{
	if (s.holder) {
		task->stage = BLOCKED;
		emit("os:thread_wait thread=%d reason=%d object=%d", s.running + 1,
		     s.is_semaphore ? DSU_WAIT_SIGNAL : DSU_WAIT_LOCK, LOCK);
		if (s.inherits && s.tasks[s.holder].priority < task->priority)
			set_priority(s.holder, task->priority);
		return;
	}
	s.holder = s.running;
	task->stage = HOLDING;
	task->left = 1 + rand_r(&s.seed) % (60 / s.running);
	if (s.is_semaphore)
		emit("os:take object=%d count=0 result=0", LOCK);
	else
		emit("os:lock__out lock=%d result=0", LOCK);
}

static void release(struct task *task)
{
	if (s.is_semaphore)
		emit("os:give object=%d count=1 result=0", LOCK);
	else
		emit("os:unlock lock=%d", LOCK);
	s.holder = 0;
	for (int other = 1; other <= TASKS; other++) {
		if (s.tasks[other].stage == BLOCKED)
			wake(other, ASKING, DSU_READY_SIGNALLED);
	}
	if (task->priority != s.running)
		set_priority(s.running, s.running);
	task->stage = AFTER;
	task->left = 1 + rand_r(&s.seed) % 12;
}

/* This gives false once the task that runs has work to do. */
static bool act(void)
{
	struct task *task = &s.tasks[s.running];

	if (!s.running || (task->left && task->stage != ASKING))
		return false;
	if (task->stage == BEFORE) {
		emit("a:job%d__in", s.running);
		if (!s.is_semaphore)
			emit("os:lock__in lock=%d", LOCK);
	}
	if (task->stage <= ASKING) {
		ask(task);
	} else if (task->stage == HOLDING) {
		release(task);
	} else {
		emit("a:job%d__out", s.running);
		emit("os:thread_wait thread=%d reason=%d object=0", s.running + 1, DSU_WAIT_DELAY);
		task->stage = SLEEPING;
		task->left = 20 + rand_r(&s.seed) % (s.running == 1 ? 10 : 150);
	}
	return true;
}

static void choose(void)
{
	int best = 0;

	for (int i = 1; i <= TASKS; i++) {
		if (s.tasks[i].stage != SLEEPING && s.tasks[i].stage != BLOCKED &&
		    s.tasks[i].priority > s.tasks[best].priority)
			best = i;
	}
	if (best == s.running)
		return;
	emit("os:context_switch prev=%d next=%d", s.running + 1, best + 1);
	s.running = best;
	if (!s.tasks[best].woken)
		return;
	s.tasks[best].wakeups++;
	s.tasks[best].max_latency = MAX(s.tasks[best].max_latency, s.ts - s.tasks[best].woken);
	s.tasks[best].woken = 0;
}

static void take_step(int step)
{
	for (int i = 1; i <= TASKS; i++) {
		if (s.tasks[i].stage == SLEEPING && !s.tasks[i].left--)
			wake(i, BEFORE, DSU_READY_TIMEOUT);
	}
	do
		choose();
	while (act());
	s.tasks[s.running].running += STEP_NS;
	s.tasks[s.running].left--;
	for (int i = 1; i <= TASKS; i++) {
		if (s.tasks[i].stage == BLOCKED && s.running != s.holder &&
		    s.tasks[s.running].priority < s.tasks[i].priority) {
			s.tasks[i].inverted += STEP_NS;
			s.inverted[step] |= 1 << i;
		}
	}
	s.ts += STEP_NS;
}

static char *run_schedule(unsigned int seed)
{
	size_t size;
	char *text;

	s = (struct schedule){ .seed = seed,
			       .is_semaphore = seed % 3 == 1,
			       .inherits = seed % 3 == 2,
			       .ts = STEP_NS,
			       .out = open_memstream(&text, &size) };
	fprintf(s.out, "%d #1 os:thread_name thread=1 name=background", STEP_NS);
	for (int i = 0; i <= TASKS; i++) {
		if (i)
			emit("os:thread_name thread=%d name=task%d", i + 1, i);
		set_priority(i, i);
		s.tasks[i].left = rand_r(&s.seed) % 30;
		if (i)
			emit("os:thread_wait thread=%d reason=%d object=0", i + 1, DSU_WAIT_DELAY);
	}
	for (int step = 0; step < STEPS; step++)
		take_step(step);
	emit("a:end");
	fclose(s.out);
	return text;
}

static int64_t inverted_time(json_object *tables, const char *waiter)
{
	int64_t ns = 0;

	dsu_json_for_each(row, json_object_object_get(tables, "inversions")) {
		if (!strcmp(dsu_json_text_at(row.at, "waiter"), waiter))
			ns += dsu_json_number_at(row.at, "total_ns");
	}
	return ns;
}

static void test_times_latencies_and_inversions(void **state)
{
	int64_t inverted = 0;

	(void)state;
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		__autofree char *text = run_schedule(seed);
		__autojson json_object *tables = tables_of(text, 0, 0);
		__autojson json_object *profile = profile_of(text);

		for (int i = 1; i <= TASKS; i++) {
			const struct task *task = &s.tasks[i];
			const char name[] = { 't', 'a', 's', 'k', (char)('0' + i), 0 };
			json_object *row = row_named(tables, "threads", name);

			assert_int_equal(dsu_json_number_at(row, "running_ns"), task->running);
			assert_float_equal(
				json_object_get_double(json_object_object_get(row, "load")),
				(double)task->running / (STEPS * STEP_NS), 1e-5);
			assert_int_equal(dsu_json_number_at(row, "wakeups"), task->wakeups);
			assert_int_equal(dsu_json_number_at(row, "max_latency_ns"),
					 task->max_latency);
			assert_int_equal(dsu_json_number_at(row_named(profile, "owners", name),
							    "ns"),
					 task->running);
			assert_int_equal(inverted_time(tables, name), task->inverted);
			assert_true(!s.inherits || !task->inverted);
			inverted += task->inverted;
		}
	}
	assert_in_range(inverted, SEEDS * 10 * STEP_NS, INT64_MAX);
}

static void compare_path(const struct dsu_request *request, const dsu_path *path, void *found)
{
	int task = (int)request->begin.thread.low - 1;
	int64_t at = request->begin.ts;

	dsu_vector_for_each(step, path) {
		assert_int_equal(step->begin, at);
		for (; at < step->end; at += STEP_NS)
			assert_int_equal(step->kind == DSU_STEP_INVERSION,
					 s.inverted[at / STEP_NS - 1] >> task & 1);
		*(int *)found += step->kind == DSU_STEP_INVERSION;
	}
	assert_int_equal(at, request->end.ts);
}

static void test_paths_have_each_moment_of_inversion_and_no_other(void **state)
{
	int found = 0;

	(void)state;
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		__autofree char *text = run_schedule(seed);

		for_each_path(text, "a:job*", NULL, compare_path, &found);
	}
	assert_true(found > SEEDS);
}

/* Hooks may be called wrongly, and any event may be lost. Each '?' becomes 0, 1 or 2. */
static char *jumble(unsigned int seed)
{
	static const char *const kinds[] = {
		"a:job__in",
		"a:job__out",
		"os:irq__in irq=?",
		"os:irq__out irq=?",
		"os:context_switch prev=? next=?",
		"os:thread_ready thread=? reason=?",
		"os:thread_wait thread=? reason=? object=?",
		"os:thread_start thread=?",
		"os:thread_end thread=?",
		"os:thread_priority thread=? priority=? base=? order=?",
		"os:lock__in lock=?",
		"os:lock__out lock=? result=?",
		"os:unlock lock=?",
		"os:object_create object=? kind=? capacity=?",
		"os:object_create object=? kind=4 capacity=?",
		"os:object_name object=? name=n?",
		"os:object_delete object=?",
		"os:give object=? count=? result=0",
		"os:take object=? count=? result=0",
		"os:send queue=? depth=? result=0",
		"os:receive queue=? depth=? result=0",
		"os:notify thread=?",
		"os:notified count=? result=0",
		"os:wake object=?",
		"os:woken object=?",
		"os:sample pc=8 state=?",
		"dsu:lost count=1 duration_ns=1",
	};
	size_t size;
	char *text;
	FILE *out = open_memstream(&text, &size);
	int ts = 20;

	fputs("10 #1 a:job__in; 20 #1 a:job__out; 20 os:context_switch prev=1 next=2", out);
	for (int i = 0; i < 400; i++) {
		ts += rand_r(&seed) % 3 * 5;
		fprintf(out, ";%d @node0/core%d #%d ", ts, rand_r(&seed) % 2, rand_r(&seed) % 3);
		for (const char *at = kinds[rand_r(&seed) % (ARRAY_SIZE(kinds) - seed % 2)]; *at;
		     at++)
			fputc(*at == '?' ? '0' + rand_r(&seed) % 3 : *at, out);
	}
	fclose(out);
	return text;
}

static void check_whole(const struct dsu_request *request, const dsu_path *path, void *unused)
{
	int64_t at = request->begin.ts;

	(void)unused;
	dsu_vector_for_each(step, path) {
		assert_int_equal(step->begin, at);
		at = step->end;
	}
	assert_int_equal(at, request->end.ts);
}

static void test_jumbled_hooks_leave_paths_whole_and_no_figure_negative(void **state)
{
	(void)state;
	for (unsigned int seed = 0; seed < SEEDS; seed++) {
		__autofree char *text = jumble(seed);
		__autojson json_object *tables = tables_of(text, 500, seed % 2 ? 1500 : 0);
		__autojson json_object *profile = profile_of(text);

		assert_null(strstr(dsu_json_string(tables), "\":-"));
		assert_null(strstr(dsu_json_string(profile), "\":-"));
		for_each_path(text, "a:job", NULL, check_whole, NULL);
	}
}

int main(void)
{
	static const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_times_latencies_and_inversions),
		cmocka_unit_test(test_paths_have_each_moment_of_inversion_and_no_other),
		cmocka_unit_test(test_jumbled_hooks_leave_paths_whole_and_no_figure_negative),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/* The statistics of diff, against tables and against seeded runs whose truth is known. */
#include "analysis/diff.h"

#include <math.h>
#include <stdio.h>
#include "input/memory/memory.h"
#include "unit.h"

#define TRIALS 400

static unsigned short seed[3];

static double normal(void)
{
	return sqrt(-2 * log(1 - erand48(seed))) * cos(2 * M_PI * erand48(seed));
}

/* The errors are of logarithms. Within a run, each call is much like the last. */
struct population {
	unsigned int runs[DSU_SIDES], spans, calls;
	enum dsu_diff_noise noise;
	double run_error, call_error;
	/* The first span takes this many times as long afterwards. */
	double factor;
};

static struct dsu_diff_figure draw(const struct population *population, unsigned int span,
				   double factor)
{
	struct dsu_diff_figure figure = { .noise = population->noise };
	double level = 1e5 * factor * exp(population->run_error * normal()), wander = normal();

	assert_true(asprintf(&figure.name, "span%u", span) > 0);
	for (unsigned int call = 0; call < population->calls; call++) {
		int64_t ns = (int64_t)(level * exp(population->call_error * wander));

		wander = 0.9 * wander + sqrt(1 - 0.9 * 0.9) * normal();
		figure.elapsed_ns += ns;
		assert_true(dsu_diff_add_call(&figure, ns));
	}
	figure.ns[DSU_DIFF_MEAN] = figure.elapsed_ns / figure.calls;
	return figure;
}

struct outcome {
	unsigned int failed, caught, covered, passed_as_same;
};

static struct outcome try_out(struct population population)
{
	struct outcome outcome = { 0 };
	uint64_t identity = 0;

	memcpy(seed, (unsigned short[3]){ 19 }, sizeof(seed));
	for (int trial = 0; trial < TRIALS; trial++) {
		struct dsu_diff diff = { .threshold_percent = 10, .floor_ns = 10 };
		const struct dsu_diff_change *first;
		double truth = 100 * (population.factor - 1);

		for (unsigned int i = 0; i < population.runs[0] + population.runs[1]; i++) {
			struct dsu_diff_run run = { .path = "run", .identity.low = ++identity };
			int side = i >= population.runs[DSU_BEFORE];

			for (unsigned int span = 0; span < population.spans; span++)
				assert_true(dsu_vector_push(
					&run.figures, draw(&population, span,
							   side && !span ? population.factor : 1)));
			assert_true(dsu_vector_push(&diff.sides[side], run));
		}
		assert_false(failed(dsu_diff_compare(&diff)));
		first = diff.changes.items;
		outcome.failed += diff.verdicts[DSU_DIFF_SLOWER] != 0;
		outcome.caught += first->verdict == DSU_DIFF_SLOWER;
		outcome.passed_as_same += first->verdict == DSU_DIFF_SAME;
		outcome.covered += first->interval.low <= truth && truth <= first->interval.high;
		dsu_diff_free(&diff);
	}
	return outcome;
}

#define TRY(...) try_out((struct population){ __VA_ARGS__ })

/* The values are those of R's qt(). */
static void test_students_quantiles(void **state)
{
	static const double table[][3] = {
		{ 0.025, 1, 12.7062047 },  { 0.025, 2, 4.30265273 },   { 0.025, 3, 3.18244631 },
		{ 0.025, 4, 2.77644511 },  { 0.00625, 4, 4.31465605 }, { 1e-07, 4, 73.985758 },
		{ 0.001, 7, 4.78528963 },  { 0.025, 10, 2.22813885 },  { 0.0025, 29, 3.03804674 },
		{ 1e-06, 60, 5.26355485 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		assert_true(fabs(dsu_student_quantile(table[i][0], (unsigned int)table[i][1]) /
					 table[i][2] -
				 1) < 1e-6);
}

static void test_false_alarms_are_rare_however_many_spans_and_whatever_the_noise(void **state)
{
	(void)state;
	for (unsigned int spans = 1; spans <= 16; spans *= 4) {
		assert_in_range(TRY({ 3, 3 }, spans, 5, DSU_NOISE_HOST, 0.5, 0, 1).failed, 0,
				TRIALS / 20);
		assert_in_range(TRY({ 6, 1 }, spans, 5, DSU_NOISE_HOST, 0.5, 0, 1).failed, 0,
				TRIALS / 20);
	}
	assert_in_range(TRY({ 1, 1 }, 2, 64, DSU_NOISE_HOST, 0.15, 0.5, 1).failed, 0, TRIALS / 50);
	assert_in_range(TRY({ 2, 2 }, 2, 32, DSU_NOISE_HOST, 0.15, 0.5, 1).failed, 0, TRIALS / 20);
	assert_in_range(TRY({ 1, 1 }, 1, 200, DSU_NOISE_WAITS, 0, 0.5, 1).failed, 0, TRIALS / 50);
	assert_int_equal(TRY({ 1, 1 }, 4, 1, DSU_NOISE_HOST, 1, 0, 1).failed, 0);
}

static void test_the_interval_holds_as_often_as_it_says(void **state)
{
	(void)state;
	assert_in_range(TRY({ 3, 3 }, 1, 5, DSU_NOISE_HOST, 0.1, 0, 1.25).covered,
			TRIALS * 92 / 100, TRIALS * 98 / 100);
	assert_in_range(TRY({ 9, 9 }, 1, 5, DSU_NOISE_HOST, 0.3, 0, 0.5).covered, TRIALS * 92 / 100,
			TRIALS * 98 / 100);
}

static void test_slowdowns_are_caught_and_else_not_called_the_same(void **state)
{
	(void)state;
	assert_in_range(TRY({ 3, 3 }, 4, 5, DSU_NOISE_HOST, 0.03, 0, 1.25).caught, TRIALS * 19 / 20,
			TRIALS);
	assert_in_range(TRY({ 1, 1 }, 4, 32, DSU_NOISE_HOST, 0.05, 0.1, 3).caught, TRIALS * 19 / 20,
			TRIALS);
	assert_in_range(TRY({ 1, 1 }, 4, 32, DSU_NOISE_HARDWARE, 0, 0.01, 1.25).caught,
			TRIALS * 19 / 20, TRIALS);
	assert_int_equal(TRY({ 1, 1 }, 4, 1, DSU_NOISE_NONE, 0, 0, 1.25).caught, TRIALS);
	assert_in_range(TRY({ 3, 3 }, 1, 5, DSU_NOISE_HOST, 0.2, 0, 1.25).passed_as_same, 0,
			TRIALS / 40);
}

/* This gives how long the span a:x has waited. */
static int64_t waited(const char *events)
{
	struct dsu_diff_run run = { 0 };
	struct dsu_timeline *timeline;
	struct dsu_query query = { 0 };
	struct dsu_reading reading;
	int64_t ns = -1;

	assert_false(failed(dsu_memory_open(events, &timeline)));
	assert_false(failed(dsu_reading_adopt(&reading, &query, timeline)));
	assert_false(failed(dsu_diff_measure(&run, &reading, DSU_DIFF_MEAN)));
	dsu_vector_for_each(figure, &run.figures)
		ns = strcmp(figure->name, "a:x") ? ns : figure->waited_ns;
	dsu_diff_run_free(&run);
	dsu_reading_close(&reading);
	return ns;
}

#define OUT_AND_BACK(state)                                                                       \
	"5 @kernel/cpu0 sched_switch prev_tid=0 prev_state=0 next_tid=7; 10 #7 a:x__in;"          \
	"20 #7 sched_switch prev_tid=7 prev_state=" #state " next_tid=8;"                         \
	"60 #8 sched_waking tid=7 comm=x; 70 #8 sched_switch prev_tid=8 prev_state=0 next_tid=7;" \
	"75 #7 a:x__out"

static void test_what_counts_as_waiting(void **state)
{
	(void)state;
	assert_int_equal(
		waited("10 a:x__in; 12 pthread:sem_wait__in; 42 pthread:sem_wait__out; 50 a:x__out"),
		30);
	assert_int_equal(
		waited("10 a:x__in; 12 pthread:sem_post__in; 42 pthread:sem_post__out; 50 a:x__out"),
		0);
	/* A task that a barrier runs is work. */
	assert_int_equal(
		waited("10 a:x__in; 12 openmp:GOMP_barrier__in; 15 a:task__in; 35 a:task__out;"
		       "42 openmp:GOMP_barrier__out; 50 a:x__out"),
		10);
	assert_int_equal(
		waited("8 openmp:GOMP_barrier__in; 10 a:x__in; 50 a:x__out; 60 openmp:GOMP_barrier__out"),
		0);
	assert_int_equal(waited("10 @kernel/cpu0 #7 a:x__in; 12 #7 syscall_entry_futex;"
				"42 #7 syscall_exit_futex; 50 #7 a:x__out"),
			 30);
	assert_int_equal(waited(OUT_AND_BACK(1)), 50);
	assert_int_equal(waited(OUT_AND_BACK(0)), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_students_quantiles),
		cmocka_unit_test(
			test_false_alarms_are_rare_however_many_spans_and_whatever_the_noise),
		cmocka_unit_test(test_the_interval_holds_as_often_as_it_says),
		cmocka_unit_test(test_slowdowns_are_caught_and_else_not_called_the_same),
		cmocka_unit_test(test_what_counts_as_waiting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

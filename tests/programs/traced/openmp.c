// SPDX-License-Identifier: MIT
/* OpenMP's constructs, in teams of three. Each scene prints a sum that depends on all its work. */
#include <stdint.h>
#include "traced.h"

static long sum;
static volatile uint64_t far_start = UINT64_MAX - 200;

static void add(long amount)
{
	__atomic_fetch_add(&sum, amount, __ATOMIC_RELAXED);
}

static void regions(void)
{
#pragma omp parallel num_threads(3)
	{
#pragma omp critical
		sum++;
#pragma omp barrier
#pragma omp critical(named)
		sum += 10;
#pragma omp barrier
#pragma omp single nowait
		add(100);
	}
#pragma omp parallel sections num_threads(3)
	{
#pragma omp section
		add(1000);
#pragma omp section
		add(10000);
	}
	printf("%ld\n", sum);
}

#define PRAGMA(...) _Pragma(#__VA_ARGS__)
/* Alone in its region, within a larger one, and beyond the range of a long. */
#define LOOPS(...)                                             \
	PRAGMA(omp parallel for num_threads(3) __VA_ARGS__)    \
	for (long i = 0; i < 100; i++)                         \
		add(i);                                        \
	PRAGMA(omp parallel num_threads(3))                    \
	{                                                      \
		uint64_t start = far_start;                    \
                                                               \
		PRAGMA(omp for __VA_ARGS__)                    \
		for (long i = 0; i < 100; i++)                 \
			add(i);                                \
		PRAGMA(omp for __VA_ARGS__)                    \
		for (uint64_t i = start; i < start + 100; i++) \
			add(i - start);                        \
	}

static void loops(void)
{
	LOOPS(schedule(dynamic, 7))
	LOOPS(schedule(guided))
	LOOPS(schedule(runtime))
	LOOPS(schedule(monotonic : dynamic))
	LOOPS(schedule(monotonic : guided, 3))
	LOOPS(schedule(monotonic : runtime))
	LOOPS(schedule(nonmonotonic : runtime))
	LOOPS(schedule(static, 9) ordered)
	LOOPS(schedule(dynamic) ordered)
	LOOPS(schedule(guided) ordered)
	LOOPS(schedule(runtime) ordered)
	LOOPS(schedule(static, 9) ordered(1))
	LOOPS(schedule(dynamic) ordered(1))
	LOOPS(schedule(guided) ordered(1))
	LOOPS(schedule(runtime) ordered(1))
	LOOPS(schedule(dynamic) reduction(task, + : sum))
	printf("%ld\n", sum);
}

static void nested(void)
{
#pragma omp parallel for num_threads(3) schedule(dynamic)
	for (long i = 0; i < 4; i++) {
#pragma omp parallel for num_threads(3) schedule(dynamic)
		for (long j = 0; j < 5; j++)
			add(i * j);
	}
	printf("%ld\n", sum);
}

static long fibonacci(int n)
{
	long a, b;

	if (n < 2)
		return n;
#pragma omp task shared(a) if (n > 3)
	a = fibonacci(n - 1);
#pragma omp task shared(b)
	b = fibonacci(n - 2);
#pragma omp taskwait
	return a + b;
}

static void tasks(void)
{
	long total = 0, chain = 0;

#pragma omp parallel num_threads(3) reduction(task, + : total)
#pragma omp single
	{
		add(fibonacci(10));
		for (int i = 1; i <= 5; i++) {
#pragma omp task depend(inout : chain) in_reduction(+ : total)
			{
				chain = 10 * chain + i;
				total += i;
			}
		}
#pragma omp taskloop num_tasks(4)
		for (long i = 0; i < 100; i++)
			add(i);
	}
	printf("%ld %ld %ld\n", sum, chain, total);
}

PLAY(SCENE(regions), SCENE(loops), SCENE(nested), SCENE(tasks))

// SPDX-License-Identifier: MIT
/*
 * libgomp copies a task's data, and writes into the copy, so nothing of ours can travel with it.
 * Instead, each body is given a runner of its own for good.
 */
#include "openmp_parts.h"

#define RUNNERS 512

static dsu_outlined *bodies[RUNNERS];

static __attribute__((noinline)) void run_task(void *data, unsigned int runner)
{
	dsu_outlined *function = __atomic_load_n(&bodies[runner], __ATOMIC_RELAXED);

	DSU_EMIT("task__in", function);
	function(data);
	DSU_EMIT("task__out");
}

/* @f gets each number of three octal digits. */
/* clang-format off */
#define EACH_OF_8(f, n) f(n##0) f(n##1) f(n##2) f(n##3) f(n##4) f(n##5) f(n##6) f(n##7)
#define EACH_OF_64(f, n) \
	EACH_OF_8(f, n##0) EACH_OF_8(f, n##1) EACH_OF_8(f, n##2) EACH_OF_8(f, n##3) \
	EACH_OF_8(f, n##4) EACH_OF_8(f, n##5) EACH_OF_8(f, n##6) EACH_OF_8(f, n##7)
#define EACH_RUNNER(f) \
	EACH_OF_64(f, 00) EACH_OF_64(f, 01) EACH_OF_64(f, 02) EACH_OF_64(f, 03) \
	EACH_OF_64(f, 04) EACH_OF_64(f, 05) EACH_OF_64(f, 06) EACH_OF_64(f, 07)

#define DEFINE_RUNNER(n) static void run_##n(void *data) { run_task(data, n); }
#define NAME_RUNNER(n) run_##n,

EACH_RUNNER(DEFINE_RUNNER)
static dsu_outlined *const runners[RUNNERS] = { EACH_RUNNER(NAME_RUNNER) };
/* clang-format on */

static dsu_outlined *runner_for(dsu_outlined *function)
{
	static bool has_reported;
	/* Functions are aligned to 16 bytes. */
	uintptr_t first = (uintptr_t)function / 16;

	for (uintptr_t i = first; i < first + RUNNERS; i++) {
		dsu_outlined **body = &bodies[i % RUNNERS];
		dsu_outlined *found = __atomic_load_n(body, __ATOMIC_RELAXED) ?:
					      __sync_val_compare_and_swap(body, NULL, function);

		if (!found || found == function)
			return runners[i % RUNNERS];
	}
	/* A taskloop makes any number of tasks, so the count alone would not do. */
	dsu_probe_lose(2);
	if (!__atomic_test_and_set(&has_reported, __ATOMIC_RELAXED))
		dsu_report_untraced(
			"it has more task constructs than the openmp module can follow; -f '*._omp_fn.*' traces them all");
	return function;
}

/* Older compilers pass fewer arguments; @flags tells libgomp which it may look at. */
DSU_WRAPPER(void, GOMP_task, dsu_outlined *function, void *data, void *copy, long size,
	    long alignment, bool deferrable, unsigned int flags, void **depend, int priority,
	    void *detach)
{
	__auto_type real = DSU_NEXT(GOMP_task);

	DSU_EMIT("GOMP_task__in", function, size, deferrable);
	real(runner_for(function), data, copy, size, alignment, deferrable, flags, depend, priority,
	     detach);
	DSU_EMIT("GOMP_task__out");
}

#define TASK_LOOP(name, type)                                                                   \
	DSU_WRAPPER(void, name, dsu_outlined *function, void *data, void *copy, long size,      \
		    long alignment, unsigned int flags, unsigned long tasks, int priority,      \
		    type start, type end, long step)                                            \
	{                                                                                       \
		__auto_type real = DSU_NEXT(name);                                              \
                                                                                                \
		DSU_EMIT(#name "__in", function, start, end, step);                             \
		real(runner_for(function), data, copy, size, alignment, flags, tasks, priority, \
		     start, end, step);                                                         \
		DSU_EMIT(#name "__out");                                                        \
	}

TASK_LOOP(GOMP_taskloop, long)
TASK_LOOP(GOMP_taskloop_ull, uint64_t)

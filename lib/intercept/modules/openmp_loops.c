// SPDX-License-Identifier: MIT
/* A chunk of iterations lasts from the call that hands it out to the thread's next for that loop. */
#include "openmp_parts.h"

DSU_THREAD_LOCAL bool dsu_in_chunk;

static void end_chunk(void)
{
	if (dsu_in_chunk)
		DSU_EMIT("chunk__out");
	dsu_in_chunk = false;
}

static void begin_chunk(long start, long end)
{
	DSU_EMIT("chunk__in", start, end);
	dsu_in_chunk = true;
}

#define LIST(...) __VA_ARGS__

/* The compiler passes no @from for a static schedule that it works out itself. */
#define HAND_OUT(name, parameters, arguments, ...)     \
	DSU_WRAPPER(bool, name, LIST parameters)       \
	{                                              \
		bool result;                           \
                                                       \
		end_chunk();                           \
		DSU_EMIT(#name "__in", ##__VA_ARGS__); \
		result = DSU_NEXT(name) arguments;     \
		DSU_EMIT(#name "__out", result);       \
		if (result && from)                    \
			begin_chunk(*from, *to);       \
		return result;                         \
	}

/* Each comes for long, and for unsigned long long, where @up gives the direction. */
#define START(name, parameters, arguments, ...)                                        \
	HAND_OUT(GOMP_loop_##name, (long start, long end, long step, LIST parameters), \
		 (start, end, step, LIST arguments), start, end, step, ##__VA_ARGS__)  \
	HAND_OUT(GOMP_loop_ull_##name,                                                 \
		 (bool up, uint64_t start, uint64_t end, long step, LIST parameters),  \
		 (up, start, end, step, LIST arguments), start, end, step, ##__VA_ARGS__)

#define START_DOACROSS(name, parameters, arguments, ...)                                    \
	HAND_OUT(GOMP_loop_##name, (unsigned int depth, long *counts, LIST parameters),     \
		 (depth, counts, LIST arguments), depth, ##__VA_ARGS__)                     \
	HAND_OUT(GOMP_loop_ull_##name, (unsigned int depth, long *counts, LIST parameters), \
		 (depth, counts, LIST arguments), depth, ##__VA_ARGS__)

#define NEXT(name)                                                     \
	HAND_OUT(GOMP_loop_##name, (long *from, long *to), (from, to)) \
	HAND_OUT(GOMP_loop_ull_##name, (long *from, long *to), (from, to))

#define SIZED(start, name) \
	start(name, (long chunk_size, long *from, long *to), (chunk_size, from, to), chunk_size)
#define UNSIZED(start, name) start(name, (long *from, long *to), (from, to))
#define GENERAL(start, name)                                                           \
	start(name,                                                                    \
	      (long schedule, long chunk_size, long *from, long *to, void *reductions, \
	       void **memory),                                                         \
	      (schedule, chunk_size, from, to, reductions, memory), chunk_size)

#define SCHEDULE(name) SIZED(START, name##_start) NEXT(name##_next)
#define RUNTIME_SCHEDULE(name) UNSIZED(START, name##_start) NEXT(name##_next)

/* It is the barrier after the loop. */
DSU_WRAPPER(void, GOMP_loop_end, void)
{
	end_chunk();
	DSU_EMIT("GOMP_loop_end__in");
	DSU_NEXT(GOMP_loop_end)();
	DSU_EMIT("GOMP_loop_end__out");
}

DSU_WRAPPER(void, GOMP_loop_end_nowait, void)
{
	end_chunk();
	DSU_EMIT("GOMP_loop_end_nowait__in");
	DSU_NEXT(GOMP_loop_end_nowait)();
	DSU_EMIT("GOMP_loop_end_nowait__out");
}

DSU_WRAPPER(bool, GOMP_loop_end_cancel, void)
{
	bool result;

	end_chunk();
	DSU_EMIT("GOMP_loop_end_cancel__in");
	result = DSU_NEXT(GOMP_loop_end_cancel)();
	DSU_EMIT("GOMP_loop_end_cancel__out", result);
	return result;
}

/* clang-format off */
SCHEDULE(static)
SCHEDULE(dynamic)
SCHEDULE(guided)
SCHEDULE(nonmonotonic_dynamic)
SCHEDULE(nonmonotonic_guided)
SCHEDULE(ordered_static)
SCHEDULE(ordered_dynamic)
SCHEDULE(ordered_guided)
RUNTIME_SCHEDULE(runtime)
RUNTIME_SCHEDULE(nonmonotonic_runtime)
RUNTIME_SCHEDULE(maybe_nonmonotonic_runtime)
RUNTIME_SCHEDULE(ordered_runtime)
GENERAL(START, start)
GENERAL(START, ordered_start)
SIZED(START_DOACROSS, doacross_static_start)
SIZED(START_DOACROSS, doacross_dynamic_start)
SIZED(START_DOACROSS, doacross_guided_start)
UNSIZED(START_DOACROSS, doacross_runtime_start)
GENERAL(START_DOACROSS, doacross_start)

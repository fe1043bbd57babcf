/* SPDX-License-Identifier: MIT */
/* Wrapping a call of MPI. */
#ifndef DSU_MPI_CALLS_H
#define DSU_MPI_CALLS_H

#include <dsutrace/module.h>
#include "mpi_transfers.h"

/* What MPI calls from within a call is its own business. */
extern DSU_THREAD_LOCAL bool is_in_mpi;

#define LIST(...) __VA_ARGS__

/* Declares each of up to 12 names as a parameter that fills a register. */
#define AS_WORDS(...) AS_WORDS_N(__VA_ARGS__, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)(__VA_ARGS__)
#define AS_WORDS_N(a, b, c, d, e, f, g, h, i, j, k, l, n, ...) AS_WORDS_##n
#define AS_WORDS_1(x) uintptr_t x
#define AS_WORDS_2(x, ...) uintptr_t x, AS_WORDS_1(__VA_ARGS__)
#define AS_WORDS_3(x, ...) uintptr_t x, AS_WORDS_2(__VA_ARGS__)
#define AS_WORDS_4(x, ...) uintptr_t x, AS_WORDS_3(__VA_ARGS__)
#define AS_WORDS_5(x, ...) uintptr_t x, AS_WORDS_4(__VA_ARGS__)
#define AS_WORDS_6(x, ...) uintptr_t x, AS_WORDS_5(__VA_ARGS__)
#define AS_WORDS_7(x, ...) uintptr_t x, AS_WORDS_6(__VA_ARGS__)
#define AS_WORDS_8(x, ...) uintptr_t x, AS_WORDS_7(__VA_ARGS__)
#define AS_WORDS_9(x, ...) uintptr_t x, AS_WORDS_8(__VA_ARGS__)
#define AS_WORDS_10(x, ...) uintptr_t x, AS_WORDS_9(__VA_ARGS__)
#define AS_WORDS_11(x, ...) uintptr_t x, AS_WORDS_10(__VA_ARGS__)
#define AS_WORDS_12(x, ...) uintptr_t x, AS_WORDS_11(__VA_ARGS__)

/*
 * One MPI's handles are pointers and another's are ints. So a wrapper takes whole registers, which
 * it can pass on to any MPI, and gives them our types only once the MPI is known to be ours.
 */
#define EXPORT(symbol, name, arguments)                                                     \
	int dsu_wrap_##symbol(AS_WORDS arguments) DSU_EXPORT_AS(#symbol);                   \
	int dsu_wrap_##symbol(AS_WORDS arguments)                                           \
	{                                                                                   \
		__auto_type real = DSU_NEXT(symbol);                                        \
		int (*volatile traced)(void *, AS_WORDS arguments) = (void *)traced_##name; \
		int result;                                                                 \
                                                                                            \
		if (is_in_mpi || !is_our_mpi(real))                                         \
			return real arguments;                                              \
		is_in_mpi = true;                                                           \
		result = traced(real, LIST arguments);                                      \
		is_in_mpi = false;                                                          \
		return result;                                                              \
	}

/*
 * Begins the definition of a wrapper, in which real() is MPI's function. Open MPI's three Fortran
 * bindings all call PMPI_*, so wrapping that name too covers them, and with handles that are C's.
 */
#define TRACED(name, parameters, arguments)                                                   \
	static int traced_##name(__typeof__(PMPI_##name) *real, LIST parameters);             \
	_Static_assert(__builtin_types_compatible_p(__typeof__(PMPI_##name), int parameters), \
		       #name);                                                                \
	EXPORT(MPI_##name, name, arguments)                                                   \
	EXPORT(PMPI_##name, name, arguments)                                                  \
	static int traced_##name(__typeof__(PMPI_##name) *real, LIST parameters)

#define ENTER(name, ...) DSU_EMIT("MPI_" #name "__in", ##__VA_ARGS__)

/* Gives @outcome. */
#define LEAVE(name, outcome)                                                                  \
	({                                                                                    \
		int dsu_outcome = (outcome);                                                  \
		{                                                                             \
			int result = dsu_outcome;                                             \
			uint32_t sends = count_in_flight(SEND);                               \
			uint32_t receives = count_in_flight(RECEIVE);                         \
			uint32_t collectives = count_in_flight(COLLECTIVE);                   \
                                                                                              \
			DSU_EMIT("MPI_" #name "__out", result, sends, receives, collectives); \
		}                                                                             \
		dsu_outcome;                                                                  \
	})

/* A call that is only a span. */
#define PLAIN(name, parameters, arguments, ...)     \
	TRACED(name, parameters, arguments)         \
	{                                           \
		ENTER(name, ##__VA_ARGS__);         \
		return LEAVE(name, real arguments); \
	}

/* A bad type is for the call itself to refuse. */
static inline uint64_t bytes_of(int64_t count, MPI_Datatype type)
{
	MPI_Count size = 0;

	if (count > 0 && type && type != MPI_DATATYPE_NULL)
		PMPI(Type_size_x)(type, &size);
	return (uint64_t)count * size;
}

#endif

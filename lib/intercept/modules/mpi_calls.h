/* SPDX-License-Identifier: MIT */
/* Wrapping a call of MPI. */
#ifndef DSU_MPI_CALLS_H
#define DSU_MPI_CALLS_H

#include <dsutrace/module.h>
#include "mpi_transfers.h"

/* What MPI calls from within a call is its own business. */
extern DSU_THREAD_LOCAL bool is_in_mpi;

#define LIST(...) __VA_ARGS__

#define EXPORT(symbol, name, parameters, arguments)                       \
	__typeof__(PMPI_##name) dsu_wrap_##symbol DSU_EXPORT_AS(#symbol); \
	int dsu_wrap_##symbol parameters                                  \
	{                                                                 \
		__typeof__(PMPI_##name) *real = DSU_NEXT(symbol);         \
		int result;                                               \
                                                                          \
		if (is_in_mpi)                                            \
			return real arguments;                            \
		is_in_mpi = true;                                         \
		result = traced_##name(real, LIST arguments);             \
		is_in_mpi = false;                                        \
		return result;                                            \
	}

/*
 * Begins the definition of a wrapper, in which real() is MPI's function. Open MPI's three Fortran
 * bindings all call PMPI_*, so wrapping that name too covers them, and with handles that are C's.
 */
#define TRACED(name, parameters, arguments)                                       \
	static int traced_##name(__typeof__(PMPI_##name) *real, LIST parameters); \
	EXPORT(MPI_##name, name, parameters, arguments)                           \
	EXPORT(PMPI_##name, name, parameters, arguments)                          \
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
		PMPI_Type_size_x(type, &size);
	return (uint64_t)count * size;
}

#endif

// SPDX-License-Identifier: MIT
/* The calls that begin and end MPI, and those that make and free communicators. */
#include "mpi_calls.h"

/* Beyond those of the world's collectives that can be under way with them. */
#define INIT_SEQUENCE (UINT32_MAX - 1)
#define FINALIZE_SEQUENCE UINT32_MAX

DSU_THREAD_LOCAL bool is_in_mpi;

/* The launcher makes the ranks wait for each other in these calls. */
#define ENTER_WITH_ALL(name, number)                 \
	uint32_t comm = job_id(), sequence = number; \
	uint8_t meets = true;                        \
                                                     \
	ENTER(name, comm, sequence, meets)

static int initialised(int result)
{
	if (result == MPI_SUCCESS)
		start_communicators();
	return result;
}

TRACED(Init, (int *argc, char ***argv), (argc, argv))
{
	ENTER_WITH_ALL(Init, INIT_SEQUENCE);
	return LEAVE(Init, initialised(real(argc, argv)));
}

TRACED(Init_thread, (int *argc, char ***argv, int required, int *provided),
       (argc, argv, required, provided))
{
	ENTER_WITH_ALL(Init_thread, INIT_SEQUENCE);
	return LEAVE(Init_thread, initialised(real(argc, argv, required, provided)));
}

/* Libraries do their last collective work from callbacks in it, so those calls are traced too. */
#define FINALIZE(symbol)                           \
	DSU_WRAPPER(int, symbol, void)             \
	{                                          \
		return finalize(DSU_NEXT(symbol)); \
	}

static int finalize(int (*real)(void))
{
	static bool has_begun;

	if (has_begun || !is_our_mpi(real))
		return real();
	has_begun = true;
	ENTER_WITH_ALL(Finalize, FINALIZE_SEQUENCE);
	return LEAVE(Finalize, real());
}

FINALIZE(MPI_Finalize)
FINALIZE(PMPI_Finalize)

PLAIN(Abort, (MPI_Comm handle, int code), (handle, code), code)

/* @origin is a communicator that all members of the new one have in common. */
#define CONSTRUCTOR_FROM(origin, name, parameters, arguments)                           \
	TRACED(name, (MPI_Comm parent, LIST parameters MPI_Comm * made),                \
	       (parent, LIST arguments made))                                           \
	{                                                                               \
		uint32_t comm = id_of(communicator_of(parent));                         \
		int error;                                                              \
                                                                                        \
		ENTER(name, comm);                                                      \
		error = real(parent, LIST arguments made);                              \
		if (error == MPI_SUCCESS)                                               \
			attach_communicator(derive_communicator(origin, *made), *made); \
		return LEAVE(name, error);                                              \
	}
#define CONSTRUCTOR(name, parameters, arguments) \
	CONSTRUCTOR_FROM(parent, name, parameters, arguments)

/* clang-format off */
CONSTRUCTOR(Comm_dup, (), ())
CONSTRUCTOR(Comm_dup_with_info, (MPI_Info info,), (info,))
CONSTRUCTOR(Comm_create, (MPI_Group group,), (group,))
CONSTRUCTOR(Comm_create_group, (MPI_Group group, int tag,), (group, tag,))
CONSTRUCTOR(Comm_split, (int colour, int key,), (colour, key,))
CONSTRUCTOR(Comm_split_type, (int type, int key, MPI_Info info,), (type, key, info,))
CONSTRUCTOR_FROM(MPI_COMM_WORLD, Intercomm_create, (int leader, MPI_Comm bridge, int remote_leader, int tag,),
		 (leader, bridge, remote_leader, tag,))
CONSTRUCTOR(Intercomm_merge, (int high,), (high,))
CONSTRUCTOR(Cart_create, (int count, const int *sizes, const int *periods, int reorder,),
	    (count, sizes, periods, reorder,))
CONSTRUCTOR(Cart_sub, (const int *kept,), (kept,))
CONSTRUCTOR(Graph_create, (int count, const int *index, const int *edges, int reorder,),
	    (count, index, edges, reorder,))
CONSTRUCTOR(Dist_graph_create,
	    (int count, const int *nodes, const int *degrees, const int *targets, const int *weights,
	     MPI_Info info, int reorder,),
	    (count, nodes, degrees, targets, weights, info, reorder,))
CONSTRUCTOR(Dist_graph_create_adjacent,
	    (int in_count, const int *sources, const int *in_weights, int out_count, const int *targets,
	     const int *out_weights, MPI_Info info, int reorder,),
	    (in_count, sources, in_weights, out_count, targets, out_weights, info, reorder,))
/* clang-format on */

TRACED(Comm_idup, (MPI_Comm parent, MPI_Comm *made, MPI_Request *request), (parent, made, request))
{
	struct transfer collective = { COLLECTIVE, .comm = communicator_of(parent) };
	uint32_t comm = id_of(collective.comm);
	int error;

	ENTER(Comm_idup, comm);
	error = real(parent, made, request);
	if (error == MPI_SUCCESS) {
		collective.child = derive_communicator(parent, parent);
		collective.child_handle = *made;
	}
	return LEAVE(Comm_idup, keep_request(&collective, request, error));
}

TRACED(Comm_free, (MPI_Comm * handle), (handle))
{
	uint32_t comm = id_of(handle ? communicator_of(*handle) : NULL);

	ENTER(Comm_free, comm);
	return LEAVE(Comm_free, real(handle));
}

// SPDX-License-Identifier: MIT
/* The collective calls, each with its non-blocking form. */
#include "mpi_calls.h"

#define NO_ROOT (-1)

/* Whether a call can return on one rank before all have entered it. */
enum meeting {
	MAY_NOT_MEET,
	MEETS_IF_IT_HAS_DATA,
	MEETS
};

static int64_t sum_of(const int *counts, int length)
{
	int64_t sum = 0;

	for (int i = 0; counts && i < length; i++)
		sum += counts[i];
	return sum;
}

static uint64_t bytes_of_each(const int *counts, const MPI_Datatype *types, int length)
{
	uint64_t sum = 0;

	for (int i = 0; counts && types && i < length; i++)
		sum += bytes_of(counts[i], types[i]);
	return sum;
}

static int count_neighbours(MPI_Comm handle, int rank)
{
	int topology = MPI_UNDEFINED, count = 0, unused;

	PMPI(Topo_test)(handle, &topology);
	if (topology == MPI_CART)
		PMPI(Cartdim_get)(handle, &count);
	else if (topology == MPI_GRAPH)
		PMPI(Graph_neighbors_count)(handle, rank, &count);
	else if (topology == MPI_DIST_GRAPH)
		PMPI(Dist_graph_neighbors_count)(handle, &unused, &count, &unused);
	return topology == MPI_CART ? 2 * count : count;
}

/* In the root's group of an intercommunicator the ranks have no part of their own. */
#define DESCRIBE(its_root, bytes)                                                            \
	struct transfer collective = { COLLECTIVE, .comm = communicator_of(handle) };        \
	const struct communicator *group = collective.comm;                                  \
	int root = its_root;                                                                 \
	uint32_t comm = id_of(group), sequence = group ? collective.comm->collectives++ : 0; \
	uint64_t size = group && root != MPI_ROOT && root != MPI_PROC_NULL ? (bytes) : 0

/* @bytes is this rank's part. It must not look at an argument that means nothing here. */
#define COLLECTIVE_CALLS(name, immediate, parameters, arguments, its_root, bytes, meeting)       \
	TRACED(name, (LIST parameters MPI_Comm handle), (LIST arguments handle))                 \
	{                                                                                        \
		DESCRIBE(its_root, bytes);                                                       \
		uint8_t meets = group && !group->is_inter &&                                     \
				(meeting == MEETS || (meeting == MEETS_IF_IT_HAS_DATA && size)); \
                                                                                                 \
		ENTER(name, comm, sequence, root, size, meets);                                  \
		return LEAVE(name, real(LIST arguments handle));                                 \
	}                                                                                        \
	TRACED(immediate, (LIST parameters MPI_Comm handle, MPI_Request * request),              \
	       (LIST arguments handle, request))                                                 \
	{                                                                                        \
		DESCRIBE(its_root, bytes);                                                       \
                                                                                                 \
		ENTER(immediate, comm, sequence, root, size);                                    \
		return LEAVE(immediate, keep_request(&collective, request,                       \
						     real(LIST arguments handle, request)));     \
	}

/* clang-format off */
/* The lists of parameters and of arguments, each with a comma at its end. */
#define OUT		const void *out, int out_count, MPI_Datatype out_type,
#define OUT_V		const void *out, const int *out_counts, const int *out_places, MPI_Datatype out_type,
#define OUT_W(place)	const void *out, const int *out_counts, const place *out_places, const MPI_Datatype *out_types,
#define IN		void *in, int in_count, MPI_Datatype in_type,
#define IN_V		void *in, const int *in_counts, const int *in_places, MPI_Datatype in_type,
#define IN_W(place)	void *in, const int *in_counts, const place *in_places, const MPI_Datatype *in_types,
#define REDUCED		const void *out, void *in, int count, MPI_Datatype type, MPI_Op op,
#define ROOT		int at,

#define OUT_ARGS	out, out_count, out_type,
#define OUT_V_ARGS	out, out_counts, out_places, out_type,
#define OUT_W_ARGS	out, out_counts, out_places, out_types,
#define IN_ARGS		in, in_count, in_type,
#define IN_V_ARGS	in, in_counts, in_places, in_type,
#define IN_W_ARGS	in, in_counts, in_places, in_types,
#define REDUCED_ARGS	out, in, count, type, op,
#define ROOT_ARGS	at,

#define OUT_BYTES	bytes_of(out_count, out_type)
#define IN_BYTES	bytes_of(in_count, in_type)
#define OWN_BYTES(side)	bytes_of(side##_counts ? side##_counts[group->rank] : 0, side##_type)
#define NEIGHBOURS	count_neighbours(handle, group->rank)

COLLECTIVE_CALLS(Barrier, Ibarrier, (), (), NO_ROOT, 0, MEETS)
COLLECTIVE_CALLS(Bcast, Ibcast, (IN ROOT), (IN_ARGS ROOT_ARGS), at, IN_BYTES, MAY_NOT_MEET)

COLLECTIVE_CALLS(Gather, Igather, (OUT IN ROOT), (OUT_ARGS IN_ARGS ROOT_ARGS), at,
		 out == MPI_IN_PLACE ? IN_BYTES : OUT_BYTES, MAY_NOT_MEET)
COLLECTIVE_CALLS(Gatherv, Igatherv, (OUT IN_V ROOT), (OUT_ARGS IN_V_ARGS ROOT_ARGS), at,
		 out == MPI_IN_PLACE ? OWN_BYTES(in) : OUT_BYTES, MAY_NOT_MEET)
COLLECTIVE_CALLS(Scatter, Iscatter, (OUT IN ROOT), (OUT_ARGS IN_ARGS ROOT_ARGS), at,
		 in == MPI_IN_PLACE ? OUT_BYTES : IN_BYTES, MAY_NOT_MEET)
COLLECTIVE_CALLS(Scatterv, Iscatterv, (OUT_V IN ROOT), (OUT_V_ARGS IN_ARGS ROOT_ARGS), at,
		 in == MPI_IN_PLACE ? OWN_BYTES(out) : IN_BYTES, MAY_NOT_MEET)

COLLECTIVE_CALLS(Allgather, Iallgather, (OUT IN), (OUT_ARGS IN_ARGS), NO_ROOT,
		 out == MPI_IN_PLACE ? IN_BYTES : OUT_BYTES, MEETS_IF_IT_HAS_DATA)
COLLECTIVE_CALLS(Allgatherv, Iallgatherv, (OUT IN_V), (OUT_ARGS IN_V_ARGS), NO_ROOT,
		 out == MPI_IN_PLACE ? OWN_BYTES(in) : OUT_BYTES, MAY_NOT_MEET)
COLLECTIVE_CALLS(Alltoall, Ialltoall, (OUT IN), (OUT_ARGS IN_ARGS), NO_ROOT,
		 (out == MPI_IN_PLACE ? IN_BYTES : OUT_BYTES) * group->peer_count, MEETS_IF_IT_HAS_DATA)
COLLECTIVE_CALLS(Alltoallv, Ialltoallv, (OUT_V IN_V), (OUT_V_ARGS IN_V_ARGS), NO_ROOT,
		 out == MPI_IN_PLACE ? bytes_of(sum_of(in_counts, group->peer_count), in_type) :
				       bytes_of(sum_of(out_counts, group->peer_count), out_type), MAY_NOT_MEET)
COLLECTIVE_CALLS(Alltoallw, Ialltoallw, (OUT_W(int) IN_W(int)), (OUT_W_ARGS IN_W_ARGS), NO_ROOT,
		 out == MPI_IN_PLACE ? bytes_of_each(in_counts, in_types, group->peer_count) :
				       bytes_of_each(out_counts, out_types, group->peer_count), MAY_NOT_MEET)

COLLECTIVE_CALLS(Reduce, Ireduce, (REDUCED ROOT), (REDUCED_ARGS ROOT_ARGS), at,
		 bytes_of(count, type), MAY_NOT_MEET)
COLLECTIVE_CALLS(Allreduce, Iallreduce, (REDUCED), (REDUCED_ARGS), NO_ROOT,
		 bytes_of(count, type), MEETS_IF_IT_HAS_DATA)
COLLECTIVE_CALLS(Scan, Iscan, (REDUCED), (REDUCED_ARGS), NO_ROOT, bytes_of(count, type), MAY_NOT_MEET)
COLLECTIVE_CALLS(Exscan, Iexscan, (REDUCED), (REDUCED_ARGS), NO_ROOT, bytes_of(count, type), MAY_NOT_MEET)
COLLECTIVE_CALLS(Reduce_scatter_block, Ireduce_scatter_block, (REDUCED), (REDUCED_ARGS), NO_ROOT,
		 bytes_of(count, type) * group->size, MEETS_IF_IT_HAS_DATA)
COLLECTIVE_CALLS(Reduce_scatter, Ireduce_scatter,
		 (const void *out, void *in, const int *counts, MPI_Datatype type, MPI_Op op,),
		 (out, in, counts, type, op,), NO_ROOT, bytes_of(sum_of(counts, group->size), type), MAY_NOT_MEET)

COLLECTIVE_CALLS(Neighbor_allgather, Ineighbor_allgather, (OUT IN), (OUT_ARGS IN_ARGS), NO_ROOT,
		 OUT_BYTES, MAY_NOT_MEET)
COLLECTIVE_CALLS(Neighbor_allgatherv, Ineighbor_allgatherv, (OUT IN_V), (OUT_ARGS IN_V_ARGS), NO_ROOT,
		 OUT_BYTES, MAY_NOT_MEET)
COLLECTIVE_CALLS(Neighbor_alltoall, Ineighbor_alltoall, (OUT IN), (OUT_ARGS IN_ARGS), NO_ROOT,
		 OUT_BYTES * NEIGHBOURS, MAY_NOT_MEET)
COLLECTIVE_CALLS(Neighbor_alltoallv, Ineighbor_alltoallv, (OUT_V IN_V), (OUT_V_ARGS IN_V_ARGS), NO_ROOT,
		 bytes_of(sum_of(out_counts, NEIGHBOURS), out_type), MAY_NOT_MEET)
COLLECTIVE_CALLS(Neighbor_alltoallw, Ineighbor_alltoallw, (OUT_W(MPI_Aint) IN_W(MPI_Aint)),
		 (OUT_W_ARGS IN_W_ARGS), NO_ROOT, bytes_of_each(out_counts, out_types, NEIGHBOURS), MAY_NOT_MEET)
/* clang-format on */

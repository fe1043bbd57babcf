// SPDX-License-Identifier: MIT
/* On three ranks, with garbage in the arguments that mean nothing. */
#include <assert.h>
#include <mpi.h>

#define WORLD MPI_COMM_WORLD
#define GARBAGE 77, (MPI_Datatype)8

int main(void)
{
	const int counts[] = { 1, 2, 3 }, places[] = { 0, 1, 3 };
	int rank, out[16] = { 1, 1 }, in[16] = { 0 };
	MPI_Request request;
	MPI_Comm ring;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Bcast(out, 5, MPI_INT, 2, WORLD);
	if (rank)
		MPI_Gather(out, 2, MPI_INT, NULL, GARBAGE, 0, WORLD);
	else
		MPI_Gather(MPI_IN_PLACE, GARBAGE, in, 2, MPI_INT, 0, WORLD);
	if (rank)
		MPI_Scatterv(NULL, NULL, NULL, MPI_DATATYPE_NULL, in, rank + 1, MPI_INT, 0, WORLD);
	else
		MPI_Scatterv(out, counts, places, MPI_INT, MPI_IN_PLACE, GARBAGE, 0, WORLD);
	MPI_Allgatherv(MPI_IN_PLACE, GARBAGE, in, counts, places, MPI_INT, WORLD);
	MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
	MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);
	MPI_Allreduce(out, in, 0, MPI_INT, MPI_SUM, WORLD);
	MPI_Iallreduce(out, in, 2, MPI_INT, MPI_SUM, WORLD, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	assert(in[0] == 3 && in[1] == 3);
	MPI_Cart_create(WORLD, 1, (int[]){ 3 }, (int[]){ 1 }, 0, &ring);
	MPI_Neighbor_alltoall(out, 1, MPI_INT, in, 1, MPI_INT, ring);
	MPI_Pcontrol(3);
	return MPI_Finalize();
}

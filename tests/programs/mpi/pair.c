// SPDX-License-Identifier: MIT
/* Rank 0 sends 100 bytes to rank 1. The others only wait at a barrier. */
#include <mpi.h>

int main(int argc, char **argv)
{
	char message[100] = { 0 };
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (rank == 0)
		MPI_Send(message, sizeof(message), MPI_BYTE, 1, 0, MPI_COMM_WORLD);
	if (rank == 1)
		MPI_Recv(message, sizeof(message), MPI_BYTE, 0, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}

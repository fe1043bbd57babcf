// SPDX-License-Identifier: MIT
/* ping_pong ROUNDS, on two ranks: prints the nanoseconds that a message of 8 bytes takes. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	long messages = 2 * strtol(argv[argc - 1], NULL, 10);
	double start, ball = 0;
	int rank;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Barrier(MPI_COMM_WORLD);
	start = MPI_Wtime();
	for (long i = 0; i < messages; i++) {
		if (i % 2 == rank)
			MPI_Send(&ball, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD);
		else
			MPI_Recv(&ball, 1, MPI_DOUBLE, !rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	if (!rank)
		printf("%f\n", (MPI_Wtime() - start) * 1e9 / (double)messages);
	return MPI_Finalize();
}

// SPDX-License-Identifier: MIT
/*
 * ping_pong ROUNDS, on two ranks or on one that plays with itself: prints the nanoseconds of its
 * own processor time that a message of 8 bytes takes.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double used_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

int main(int argc, char **argv)
{
	long messages = 2 * strtol(argv[argc - 1], NULL, 10);
	double start, ball = 0;
	int rank, size;

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	start = used_ns();
	for (long i = 0; i < messages; i++) {
		int from = (int)(i % size), to = (from + 1) % size;

		if (rank == from)
			MPI_Send(&ball, 1, MPI_DOUBLE, to, 0, MPI_COMM_WORLD);
		if (rank == to)
			MPI_Recv(&ball, 1, MPI_DOUBLE, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	if (!rank)
		printf("%f\n", (used_ns() - start) / (double)messages);
	return MPI_Finalize();
}

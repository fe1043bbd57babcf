// SPDX-License-Identifier: MIT
/*
 * ring LAPS [threads | crash]: a token goes round, one way only, so that no two ranks but
 * the neighbours of a ring of two ever answer each other.
 */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREADS 3
#define RANKS_MAX 256

static int rank, size, laps;

static void *pass_token(void *unused)
{
	int next = (rank + 1) % size, previous = (rank + size - 1) % size;

	for (int lap = 0; lap < laps; lap++) {
		double token[RANKS_MAX + 1] = { 0 };
		MPI_Request request;

		MPI_Irecv(token, RANKS_MAX, MPI_DOUBLE, previous, 0, MPI_COMM_WORLD, &request);
		if (!rank)
			MPI_Send(token + RANKS_MAX, 1, MPI_DOUBLE, next, 0, MPI_COMM_WORLD);
		if (lap % 16 == 8)
			usleep(2000);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
		if (rank)
			MPI_Send(token, rank + 1, MPI_DOUBLE, next, 0, MPI_COMM_WORLD);
	}
	return unused;
}

int main(int argc, char **argv)
{
	const char *mode = argc > 2 ? argv[2] : "";
	int others = strcmp(mode, "threads") ? 0 : THREADS - 1, level;
	pthread_t threads[THREADS];

	laps = (int)strtol(argv[1], NULL, 10);
	MPI_Init_thread(&argc, &argv, others ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	for (int i = 0; i < others; i++)
		pthread_create(&threads[i], NULL, pass_token, NULL);
	pass_token(NULL);
	for (int i = 0; i < others; i++)
		pthread_join(threads[i], NULL);
	MPI_Barrier(MPI_COMM_WORLD);
	if (!strcmp(mode, "crash"))
		raise(SIGKILL);
	return MPI_Finalize();
}

// SPDX-License-Identifier: MIT
/*
 * With -DLIBRARY it stands in for MPICH, whose handles are ints. Otherwise it is a program of that
 * MPI, which makes calls that the module wraps and one that it does not.
 */
#include <stdio.h>

#define WORLD 0x44000000

int MPI_Init(int *argc, char ***argv);
int MPI_Comm_rank(int comm, int *rank);
int MPI_Sendrecv(const char *data, int count, int type, int dest, int tag, char *room,
		 int room_count, int room_type, int source, int room_tag, int comm, long status);
int MPI_Finalize(void);

#ifdef LIBRARY
const int MPIR_Dup_fn;

int MPI_Init(int *argc, char ***argv)
{
	return argc || argv;
}

int MPI_Comm_rank(int comm, int *rank)
{
	*rank = 5;
	return comm != WORLD;
}

int MPI_Sendrecv(const char *data, int count, int type, int dest, int tag, char *room,
		 int room_count, int room_type, int source, int room_tag, int comm, long status)
{
	sprintf(room, "%s %d %d %d %d %d %d %d %d %x %lx", data, count, type, dest, tag, room_count,
		room_type, source, room_tag, comm, status);
	return 0;
}

int MPI_Finalize(void)
{
	return fflush(stdout);
}
#else
int main(void)
{
	char text[128];
	int rank;

	if (MPI_Init(NULL, NULL) || MPI_Comm_rank(WORLD, &rank) ||
	    MPI_Sendrecv("hello", 1, 2, 3, 4, text, rank, 6, -7, 8, WORLD, 1L << 40))
		return 1;
	puts(text);
	return MPI_Finalize();
}
#endif

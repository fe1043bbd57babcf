// SPDX-License-Identifier: MIT
/*
 * Every way to send and receive, on four ranks. The sizes tell the messages apart, and a rank
 * writes "FROM TO SIZE" for each into a file in the folder that it is given.
 */
#include <assert.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define ROOM 200000
/* More than the module has room for on its stack. */
#define MANY 40

static FILE *ledger;
static int rank, next, previous;
static char data[ROOM], rooms[MANY][ROOM];

static int announced(int to, int size)
{
	fprintf(ledger, "%d %d %d\n", rank, to, size);
	return size;
}

static int new_size(int to)
{
	static int size;

	return announced(to, ++size);
}

#define OUT(tag) data, new_size(next), MPI_CHAR, next, tag, MPI_COMM_WORLD
#define IN(room, source, tag) rooms[room], ROOM, MPI_CHAR, source, tag, MPI_COMM_WORLD

static void send_in_each_mode(void)
{
	static char buffer[ROOM];
	MPI_Request requests[12];
	MPI_Status statuses[12];

	MPI_Buffer_attach(buffer, ROOM);
	for (int i = 0; i < 8; i++)
		MPI_Irecv(IN(i, previous, 1), &requests[i]);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Send(OUT(1));
	MPI_Bsend(OUT(1));
	MPI_Ssend(OUT(1));
	MPI_Rsend(OUT(1));
	MPI_Isend(data, announced(next, ROOM), MPI_CHAR, next, 1, MPI_COMM_WORLD, &requests[8]);
	MPI_Ibsend(OUT(1), &requests[9]);
	MPI_Issend(OUT(1), &requests[10]);
	MPI_Irsend(OUT(1), &requests[11]);
	MPI_Waitall(12, requests, statuses);
	assert(statuses[7].MPI_SOURCE == previous && statuses[7].MPI_TAG == 1);
}

static void post_many(MPI_Request *requests)
{
	for (int i = 0; i < MANY; i++)
		MPI_Irecv(IN(i, i % 3 ? previous : MPI_ANY_SOURCE, i % 5 ? 2 : MPI_ANY_TAG),
			  &requests[i]);
	for (int i = 0; i < MANY; i++)
		MPI_Send(OUT(2));
}

static void complete_in_each_way(void)
{
	MPI_Request requests[MANY], reversed[MANY];
	int index, flag, done, indices[MANY];

	post_many(requests);
	for (int i = MANY; i--;)
		MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
	post_many(requests);
	for (int i = 0; i < MANY; i++)
		reversed[i] = requests[MANY - 1 - i];
	MPI_Waitall(MANY, reversed, MPI_STATUSES_IGNORE);
	post_many(requests);
	for (index = 0; index != MPI_UNDEFINED;)
		MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
	post_many(requests);
	for (done = 0; done != MPI_UNDEFINED;)
		MPI_Waitsome(MANY, requests, &done, indices, MPI_STATUSES_IGNORE);
	post_many(requests);
	for (flag = 0; !flag;)
		MPI_Test(&requests[3], &flag, MPI_STATUS_IGNORE);
	for (flag = 0; !flag;)
		MPI_Testany(10, requests, &index, &flag, MPI_STATUS_IGNORE);
	for (done = 0; !done;)
		MPI_Testsome(20, requests, &done, indices, MPI_STATUSES_IGNORE);
	for (flag = 0; !flag;)
		MPI_Testall(MANY, requests, &flag, MPI_STATUSES_IGNORE);
}

static void probe_and_exchange(void)
{
	MPI_Message first, second;
	MPI_Request request;
	int flag = 0;

	for (int i = 0; i < 3; i++)
		MPI_Send(OUT(3));
	MPI_Mprobe(previous, 3, MPI_COMM_WORLD, &first, MPI_STATUS_IGNORE);
	while (!flag)
		MPI_Improbe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, &flag, &second, MPI_STATUS_IGNORE);
	MPI_Probe(previous, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Recv(IN(0, MPI_ANY_SOURCE, MPI_ANY_TAG), MPI_STATUS_IGNORE);
	MPI_Imrecv(rooms[1], ROOM, MPI_CHAR, &second, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Mrecv(rooms[0], ROOM, MPI_CHAR, &first, MPI_STATUS_IGNORE);

	MPI_Sendrecv(data, new_size(next), MPI_CHAR, next, 4, IN(0, previous, 4),
		     MPI_STATUS_IGNORE);
	MPI_Sendrecv_replace(data, announced(next, 8000) / 8, MPI_DOUBLE, next, 4, previous, 4,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void persist(void)
{
	MPI_Request requests[2];

	MPI_Recv_init(IN(0, previous, 5), &requests[0]);
	MPI_Send_init(data, 9000, MPI_CHAR, next, 5, MPI_COMM_WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < 3; i++) {
		announced(next, 9000);
		MPI_Startall(2, requests);
		MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	}
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

/* None of these is a message, and none may upset the numbers of the one that follows. */
static void come_to_nothing(void)
{
	MPI_Request request, cancelled;
	int error;

	MPI_Send(data, 1, MPI_CHAR, MPI_PROC_NULL, 6, MPI_COMM_WORLD);
	MPI_Recv(IN(0, MPI_PROC_NULL, 6), MPI_STATUS_IGNORE);
	MPI_Irecv(IN(0, previous, 6), &cancelled);
	MPI_Cancel(&cancelled);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
	error = MPI_Send(data, 1, MPI_CHAR, 99, 6, MPI_COMM_WORLD);
	assert(error == MPI_ERR_RANK);
	error = MPI_Wait(NULL, MPI_STATUS_IGNORE);
	assert(error == MPI_ERR_REQUEST);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
	MPI_Barrier(MPI_COMM_WORLD);
	MPI_Isend(OUT(6), &request);
	MPI_Request_free(&request);
	MPI_Recv(IN(1, previous, 6), MPI_STATUS_IGNORE);
	MPI_Wait(&cancelled, MPI_STATUS_IGNORE);
}

/* All with one tag, and received in the other order than they were sent. */
static void use_communicators(void)
{
	MPI_Comm comms[5], half;
	MPI_Request request;

	MPI_Comm_dup(MPI_COMM_WORLD, &comms[0]);
	MPI_Comm_idup(MPI_COMM_WORLD, &comms[1], &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comms[2]);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, !(rank % 2), 7, &comms[3]);
	MPI_Cart_create(MPI_COMM_WORLD, 1, (int[]){ 4 }, (int[]){ 1 }, 0, &comms[4]);

	const int to[] = { next, next, 3 - next, next / 2, next };

	for (int i = 0; i < 5; i++)
		MPI_Send(data, new_size(next), MPI_CHAR, to[i], 0, comms[i]);
	for (int i = 5; i--;) {
		MPI_Irecv(rooms[0], ROOM, MPI_CHAR, MPI_ANY_SOURCE, 0, comms[i], &request);
		MPI_Comm_free(&comms[i]);
		MPI_Wait(&request, MPI_STATUS_IGNORE);
	}
	MPI_Sendrecv(data, new_size(rank), MPI_CHAR, 0, 0, rooms[0], ROOM, MPI_CHAR, 0, 0,
		     MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	char path[4096];

	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	snprintf(path, sizeof(path), "%s/sent%d", argv[argc - 1], rank);
	ledger = fopen(path, "w");
	next = (rank + 1) % 4;
	previous = (rank + 3) % 4;
	send_in_each_mode();
	complete_in_each_way();
	probe_and_exchange();
	persist();
	come_to_nothing();
	use_communicators();
	return MPI_Finalize();
}

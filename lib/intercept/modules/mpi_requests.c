// SPDX-License-Identifier: MIT
/* The calls that start, complete and free requests. */
#include "mpi_calls.h"

/* So many need no memory from the heap. */
#define FEW 16

/* The requests of one call. */
struct batch {
	MPI_Request *requests;
	int count;
	struct transfer **transfers, *few_transfers[FEW];
	/*
	 * Copies of the statuses, with the errors that only some calls put there. MPI itself writes
	 * here if the program ignores them.
	 */
	MPI_Status *statuses, few_statuses[FEW];
};

static void take_batch(struct batch *batch, MPI_Request *requests, int count)
{
	batch->requests = requests;
	batch->count = requests ? MAX(count, 0) : 0;
	batch->statuses = batch->few_statuses;
	batch->transfers = batch->few_transfers;
	if (batch->count > FEW) {
		batch->statuses = malloc(count * (sizeof(MPI_Status) + sizeof(struct transfer *)));
		if (batch->statuses) {
			batch->transfers = (struct transfer **)(batch->statuses + count);
		} else {
			dsu_probe_lose(count);
			batch->count = 0;
		}
	}
	take_requests(batch->transfers, requests, batch->count);
}

static int give_batch_back(struct batch *batch, int result)
{
	give_requests_back(batch->transfers, batch->requests, batch->count);
	if (batch->statuses != batch->few_statuses)
		free(batch->statuses);
	return result;
}

static MPI_Status *statuses_for(const struct batch *batch, MPI_Status *given, MPI_Status *ignore)
{
	return given == ignore && batch->count ? batch->statuses : given;
}

/* The request at @index is complete, and has @statuses[@slot]. */
static void mark(struct batch *batch, int index, const MPI_Status *statuses, int slot, int result)
{
	if (index < 0 || index >= batch->count || !batch->transfers[index])
		return;
	batch->statuses[slot] = statuses[slot];
	if (result != MPI_ERR_IN_STATUS)
		batch->statuses[slot].MPI_ERROR = result;
	if (batch->statuses[slot].MPI_ERROR != MPI_ERR_PENDING)
		batch->transfers[index]->status = &batch->statuses[slot];
}

/* Else the call has refused its arguments, and has not written to them. */
static bool has_completed(int result)
{
	int class = result;

	if (result != MPI_SUCCESS)
		PMPI(Error_class)(result, &class);
	return class == MPI_SUCCESS || class == MPI_ERR_IN_STATUS || class == MPI_ERR_TRUNCATE;
}

/* Afterwards @done requests are complete, of which the one that has status i is at @index. */
#define COMPLETION(name, parameters, arguments, how_many, ignore, done, index) \
	TRACED(name, parameters, arguments)                                    \
	{                                                                      \
		struct batch batch;                                            \
		int error;                                                     \
                                                                               \
		take_batch(&batch, requests, how_many);                        \
		{                                                              \
			int count = batch.count;                               \
                                                                               \
			ENTER(name, count);                                    \
		}                                                              \
		statuses = statuses_for(&batch, statuses, ignore);             \
		error = real arguments;                                        \
		for (int i = 0; has_completed(error) && i < (done); i++)       \
			mark(&batch, index, statuses, i, error);               \
		return LEAVE(name, give_batch_back(&batch, error));            \
	}

COMPLETION(Wait, (MPI_Request * requests, MPI_Status *statuses), (requests, statuses), 1,
	   MPI_STATUS_IGNORE, 1, 0)
COMPLETION(Test, (MPI_Request * requests, int *flag, MPI_Status *statuses),
	   (requests, flag, statuses), 1, MPI_STATUS_IGNORE, *flag != 0, 0)
COMPLETION(Waitany, (int n, MPI_Request *requests, int *index, MPI_Status *statuses),
	   (n, requests, index, statuses), n, MPI_STATUS_IGNORE, 1, *index)
COMPLETION(Testany, (int n, MPI_Request *requests, int *index, int *flag, MPI_Status *statuses),
	   (n, requests, index, flag, statuses), n, MPI_STATUS_IGNORE, *flag != 0, *index)
COMPLETION(Waitall, (int n, MPI_Request *requests, MPI_Status *statuses), (n, requests, statuses),
	   n, MPI_STATUSES_IGNORE, n, i)
COMPLETION(Testall, (int n, MPI_Request *requests, int *flag, MPI_Status *statuses),
	   (n, requests, flag, statuses), n, MPI_STATUSES_IGNORE, *flag ? n : 0, i)
COMPLETION(Waitsome, (int n, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses),
	   (n, requests, done, indices, statuses), n, MPI_STATUSES_IGNORE, *done, indices[i])
COMPLETION(Testsome, (int n, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses),
	   (n, requests, done, indices, statuses), n, MPI_STATUSES_IGNORE, *done, indices[i])

static void begin_batch(struct batch *batch, MPI_Request *requests, int count)
{
	take_batch(batch, requests, count);
	for (int i = 0; i < batch->count; i++) {
		if (batch->transfers[i])
			begin_transfer(batch->transfers[i]);
	}
}

static int started(struct batch *batch, int result)
{
	for (int i = 0; i < batch->count; i++) {
		if (batch->transfers[i])
			(result == MPI_SUCCESS ? activate_transfer :
						 undo_transfer)(batch->transfers[i]);
	}
	return give_batch_back(batch, result);
}

TRACED(Start, (MPI_Request * request), (request))
{
	struct batch batch;

	ENTER(Start);
	begin_batch(&batch, request, 1);
	return LEAVE(Start, started(&batch, real(request)));
}

TRACED(Startall, (int count, MPI_Request *requests), (count, requests))
{
	struct batch batch;

	ENTER(Startall, count);
	begin_batch(&batch, requests, count);
	return LEAVE(Startall, started(&batch, real(count, requests)));
}

TRACED(Cancel, (MPI_Request * request), (request))
{
	struct batch batch;

	ENTER(Cancel);
	take_batch(&batch, request, 1);
	if (batch.count && batch.transfers[0])
		batch.transfers[0]->may_be_cancelled = true;
	give_batch_back(&batch, MPI_SUCCESS);
	return LEAVE(Cancel, real(request));
}

TRACED(Request_free, (MPI_Request * request), (request))
{
	struct batch batch;

	ENTER(Request_free);
	take_batch(&batch, request, 1);
	return LEAVE(Request_free, give_batch_back(&batch, real(request)));
}

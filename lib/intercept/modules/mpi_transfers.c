// SPDX-License-Identifier: MIT
#include "mpi_transfers.h"

#include <dsutrace/module.h>

enum handle_kind {
	REQUEST,
	MESSAGE
};

/* All under the lock, though the counts are read without. */
static struct dsu_table by_handle;
static uint32_t in_flight[TRANSFER_KINDS];
static uint64_t receives_listed;

uint32_t count_in_flight(enum transfer_kind kind)
{
	return __atomic_load_n(&in_flight[kind], __ATOMIC_RELAXED);
}

static void set_active(struct transfer *transfer, bool is_active)
{
	__atomic_store_n(&in_flight[transfer->kind],
			 in_flight[transfer->kind] + is_active - transfer->is_active,
			 __ATOMIC_RELAXED);
	transfer->is_active = is_active;
}

static uint64_t channel_of(int peer, int tag)
{
	return (uint64_t)peer << 32 | (uint32_t)tag;
}

#define EMIT_MESSAGE(name, transfer, sender, receiver, its_tag, bytes)                 \
	do {                                                                           \
		uint32_t comm = (transfer)->comm->id, sequence = (transfer)->sequence; \
		int from = (sender), to = (receiver), tag = (its_tag);                 \
		uint64_t size = (bytes);                                               \
                                                                                       \
		DSU_EMIT(name, from, to, comm, tag, sequence, size);                   \
	} while (0)

void begin_transfer(struct transfer *transfer)
{
	int peer = world_rank_of(transfer->comm, transfer->peer);

	/* With the event under it, a later number never has an earlier time. */
	lock_module();
	transfer->listed_before = receives_listed;
	if (transfer->kind == SEND && peer >= 0) {
		transfer->sequence = step_counter(transfer->comm, SENT,
						  channel_of(transfer->peer, transfer->tag), 1);
		EMIT_MESSAGE("send", transfer, world_rank, peer, transfer->tag, transfer->size);
	}
	unlock_module();
}

void undo_transfer(struct transfer *transfer)
{
	if (transfer->kind != SEND || world_rank_of(transfer->comm, transfer->peer) < 0)
		return;
	lock_module();
	step_counter(transfer->comm, SENT, channel_of(transfer->peer, transfer->tag), -1);
	unlock_module();
}

static void unlist(struct transfer *receive)
{
	if (receive->is_listed)
		TAILQ_REMOVE(&receive->comm->unnumbered, receive, unnumbered);
	receive->is_listed = false;
}

static bool is_cancelled(const MPI_Status *status)
{
	int cancelled = 0;

	PMPI(Test_cancelled)(status, &cancelled);
	return cancelled;
}

/* Whether a receive that was posted before the one that has got @later has a message like it. */
static bool took_one_alike(const struct transfer *earlier, const MPI_Status *later)
{
	const MPI_Status *status = earlier->status;
	MPI_Status asked;
	int is_done = 0;

	if ((earlier->peer != later->MPI_SOURCE && earlier->peer != MPI_ANY_SOURCE) ||
	    (earlier->tag != later->MPI_TAG && earlier->tag != MPI_ANY_TAG))
		return false;
	/* Else it would have got this one. */
	if (earlier->peer != MPI_ANY_SOURCE && earlier->tag != MPI_ANY_TAG &&
	    !earlier->may_be_cancelled)
		return true;
	/* Another thread might be freeing the request. */
	if (!status && !is_multithreaded) {
		PMPI(Request_get_status)(earlier->request, &is_done, &asked);
		status = is_done ? &asked : NULL;
	}
	return status && !is_cancelled(status) && status->MPI_SOURCE == later->MPI_SOURCE &&
	       status->MPI_TAG == later->MPI_TAG;
}

static void give_number(struct transfer *receive, const MPI_Status *status)
{
	unlist(receive);
	receive->is_numbered = true;
	receive->sequence = step_counter(receive->comm, RECEIVED,
					 channel_of(status->MPI_SOURCE, status->MPI_TAG), 1);
}

/*
 * Messages go to receives in the order of posting, and not of completion. An earlier one that is
 * in doubt is numbered later, which may swap two messages, but never puts one before its sending.
 */
static void number_receive(struct transfer *receive, const MPI_Status *status)
{
	struct transfer *earlier = TAILQ_FIRST(&receive->comm->unnumbered), *next;

	for (; earlier && earlier->place <= receive->listed_before; earlier = next) {
		next = TAILQ_NEXT(earlier, unnumbered);
		if (took_one_alike(earlier, status))
			give_number(earlier, status);
	}
	give_number(receive, status);
}

static void note_arrival(struct transfer *receive, const MPI_Status *status, int error)
{
	MPI_Count bytes = 0;
	int peer;

	if (error != MPI_SUCCESS)
		PMPI(Error_class)(error, &error);
	if ((error != MPI_SUCCESS && error != MPI_ERR_TRUNCATE) || is_cancelled(status))
		return;
	peer = world_rank_of(receive->comm, status->MPI_SOURCE);
	if (peer < 0)
		return;
	if (!receive->is_numbered)
		number_receive(receive, status);
	PMPI(Get_elements_x)(status, MPI_BYTE, &bytes);
	EMIT_MESSAGE("receive", receive, peer, world_rank, status->MPI_TAG, bytes);
}

void end_receive(struct transfer *transfer, const MPI_Status *status, int error)
{
	lock_module();
	note_arrival(transfer, status, error);
	unlock_module();
}

static void activate(struct transfer *transfer)
{
	set_active(transfer, true);
	if (transfer->kind != RECEIVE || transfer->is_numbered || transfer->is_listed)
		return;
	transfer->place = ++receives_listed;
	transfer->is_listed = true;
	TAILQ_INSERT_TAIL(&transfer->comm->unnumbered, transfer, unnumbered);
}

void activate_transfer(struct transfer *transfer)
{
	lock_module();
	activate(transfer);
	unlock_module();
}

static void forget(struct transfer *transfer)
{
	unlist(transfer);
	set_active(transfer, false);
	release_communicator(transfer->comm);
	release_communicator(transfer->child);
	free(transfer);
}

static void put(enum handle_kind kind, uintptr_t handle, struct transfer *transfer)
{
	struct dsu_key key = { kind, handle };

	transfer->next_alike = dsu_table_get(&by_handle, key);
	if (dsu_table_put(&by_handle, key, transfer))
		return;
	forget(transfer);
	dsu_probe_lose(1);
}

static struct transfer *take(enum handle_kind kind, uintptr_t handle)
{
	struct dsu_key key = { kind, handle };
	struct transfer *transfer = dsu_table_get(&by_handle, key);

	if (transfer && transfer->next_alike)
		dsu_table_put(&by_handle, key, transfer->next_alike);
	else if (transfer)
		dsu_table_remove(&by_handle, key);
	return transfer;
}

static struct transfer *copy_of(const struct transfer *transfer)
{
	struct transfer *copy = malloc(sizeof(*copy));

	if (!copy) {
		dsu_probe_lose(1);
		return NULL;
	}
	*copy = *transfer;
	hold_communicator(copy->comm);
	return copy;
}

int keep_request(struct transfer *transfer, const MPI_Request *request, int result)
{
	struct transfer *copy = NULL;

	if (result != MPI_SUCCESS && !transfer->is_persistent)
		undo_transfer(transfer);
	if (result == MPI_SUCCESS && transfer->comm && transfer->peer != MPI_PROC_NULL)
		copy = copy_of(transfer);
	if (!copy) {
		release_communicator(transfer->child);
		return result;
	}
	copy->request = *request;
	lock_module();
	if (!copy->is_persistent)
		activate(copy);
	put(REQUEST, (uintptr_t)*request, copy);
	unlock_module();
	return result;
}

int keep_message(struct transfer *transfer, const MPI_Message *message, const MPI_Status *status,
		 int result)
{
	struct transfer *copy = NULL;

	if (result == MPI_SUCCESS && world_rank_of(transfer->comm, status->MPI_SOURCE) >= 0)
		copy = copy_of(transfer);
	if (!copy)
		return result;
	lock_module();
	number_receive(copy, status);
	put(MESSAGE, (uintptr_t)*message, copy);
	unlock_module();
	return result;
}

struct transfer take_message(const MPI_Message *message)
{
	__autofree struct transfer *kept = NULL;

	lock_module();
	kept = message ? take(MESSAGE, (uintptr_t)*message) : NULL;
	unlock_module();
	return kept ? *kept : (struct transfer){ .kind = RECEIVE };
}

void take_requests(struct transfer **transfers, const MPI_Request *requests, int count)
{
	lock_module();
	for (int i = 0; i < count; i++)
		transfers[i] = take(REQUEST, (uintptr_t)requests[i]);
	unlock_module();
}

static void complete(struct transfer *transfer)
{
	if (transfer->kind == RECEIVE)
		note_arrival(transfer, transfer->status, transfer->status->MPI_ERROR);
	attach_communicator(transfer->child, transfer->child_handle);
	transfer->child = NULL;
	unlist(transfer);
	set_active(transfer, false);
	transfer->is_numbered = transfer->may_be_cancelled = false;
}

void give_requests_back(struct transfer **transfers, const MPI_Request *requests, int count)
{
	lock_module();
	for (int i = 0; i < count; i++) {
		/* Its handle is no longer one to ask about. */
		if (transfers[i] && !transfers[i]->status && requests[i] == MPI_REQUEST_NULL) {
			forget(transfers[i]);
			transfers[i] = NULL;
		}
	}
	for (int i = 0; i < count; i++) {
		struct transfer *transfer = transfers[i];

		if (!transfer)
			continue;
		if (transfer->status && transfer->is_active)
			complete(transfer);
		transfer->status = NULL;
		if (requests[i] == MPI_REQUEST_NULL)
			forget(transfer);
		else
			put(REQUEST, (uintptr_t)requests[i], transfer);
	}
	unlock_module();
}

/* SPDX-License-Identifier: MIT */
/*
 * Following what is under way. Sender and receiver each number the messages of one communicator,
 * pair of ranks and tag. MPI keeps those in order, so the numbers agree, and nothing is added to a
 * message.
 */
#ifndef DSU_MPI_TRANSFERS_H
#define DSU_MPI_TRANSFERS_H

#include "mpi_groups.h"

enum transfer_kind {
	SEND,
	RECEIVE,
	COLLECTIVE,
	TRANSFER_KINDS
};

struct transfer {
	enum transfer_kind kind;
	/* NULL if it is not followed. */
	struct communicator *comm;
	int peer, tag;
	uint64_t size;
	bool is_persistent, is_active;

	/* Of a receive. */
	bool is_numbered, is_listed, may_be_cancelled;
	uint32_t sequence;
	/* How many receives had been listed when its call began, and with it. */
	uint64_t listed_before, place;
	TAILQ_ENTRY(transfer) unnumbered;

	/* What MPI_Comm_idup() makes, and its handle. */
	struct communicator *child;
	MPI_Comm child_handle;

	MPI_Request request;
	/* Open MPI has one handle for all requests that are complete from the start. */
	struct transfer *next_alike;
	/* From when the call at hand has completed it. */
	const MPI_Status *status;
};

/* Of the requests that no call has completed yet. */
uint32_t count_in_flight(enum transfer_kind kind);

/* Before the call that starts it. */
void begin_transfer(struct transfer *transfer);
/* After a call that has refused to start it. */
void undo_transfer(struct transfer *transfer);
/* After a blocking receive. */
void end_receive(struct transfer *transfer, const MPI_Status *status, int error);

/* These give @result, that of the call that has begun the transfer, and follow a copy of it. */
int keep_request(struct transfer *transfer, const MPI_Request *request, int result);
int keep_message(struct transfer *transfer, const MPI_Message *message, const MPI_Status *status,
		 int result);
/* The receive that keep_message() was given, or one that is not followed. The caller releases its communicator. */
struct transfer take_message(const MPI_Message *message);

/*
 * Before a call that may free @requests, since another thread may get their handles at once. Each
 * of @transfers is NULL unless it is followed, and must be given back.
 */
void take_requests(struct transfer **transfers, const MPI_Request *requests, int count);
/* Completes those that have a status, and forgets those whose @requests are gone. */
void give_requests_back(struct transfer **transfers, const MPI_Request *requests, int count);
/* Of a persistent request that is taken, once it has been started. */
void activate_transfer(struct transfer *transfer);

#endif

// SPDX-License-Identifier: MIT
/* The calls that send, receive and probe. */
#include "mpi_calls.h"

static struct transfer send_of(MPI_Comm handle, int peer, int tag, int count, MPI_Datatype type)
{
	return (struct transfer){ SEND, communicator_of(handle), peer, tag,
				  .size = bytes_of(count, type) };
}

static struct transfer receive_of(MPI_Comm handle, int peer, int tag)
{
	return (struct transfer){ RECEIVE, communicator_of(handle), peer, .tag = tag };
}

/* Where the program has none, the module still needs one. */
static MPI_Status *either(MPI_Status *status, MPI_Status *spare)
{
	return status == MPI_STATUS_IGNORE ? spare : status;
}

static int sent(struct transfer *send, int result)
{
	int class = MPI_SUCCESS;

	if (result != MPI_SUCCESS)
		PMPI(Error_class)(result, &class);
	/* That is the fault of the receive in the same call. */
	if (class != MPI_SUCCESS && class != MPI_ERR_TRUNCATE)
		undo_transfer(send);
	return result;
}

static int received(struct transfer *receive, const MPI_Status *status, int result)
{
	end_receive(receive, status, result);
	return result;
}

#define SEND_PARAMETERS \
	const void *data, int count, MPI_Datatype type, int dest, int tag, MPI_Comm handle
#define RECEIVE_PARAMETERS \
	void *data, int count, MPI_Datatype type, int source, int tag, MPI_Comm handle

#define ENTER_SEND(name)                                                \
	struct transfer send = send_of(handle, dest, tag, count, type); \
	uint32_t comm = id_of(send.comm);                               \
	uint64_t size = send.size;                                      \
                                                                        \
	ENTER(name, dest, tag, comm, size)

#define ENTER_RECEIVE(name)                                        \
	struct transfer receive = receive_of(handle, source, tag); \
	uint32_t comm = id_of(receive.comm);                       \
                                                                   \
	ENTER(name, source, tag, comm);                            \
	begin_transfer(&receive)

#define REQUESTED_SEND(name, persistent)                                                         \
	TRACED(name, (SEND_PARAMETERS, MPI_Request * request),                                   \
	       (data, count, type, dest, tag, handle, request))                                  \
	{                                                                                        \
		ENTER_SEND(name);                                                                \
		send.is_persistent = persistent;                                                 \
		if (!send.is_persistent)                                                         \
			begin_transfer(&send);                                                   \
		return LEAVE(name,                                                               \
			     keep_request(&send, request,                                        \
					  real(data, count, type, dest, tag, handle, request))); \
	}

#define SEND_MODE(name, immediate)                                                           \
	TRACED(name, (SEND_PARAMETERS), (data, count, type, dest, tag, handle))              \
	{                                                                                    \
		ENTER_SEND(name);                                                            \
		begin_transfer(&send);                                                       \
		return LEAVE(name, sent(&send, real(data, count, type, dest, tag, handle))); \
	}                                                                                    \
	REQUESTED_SEND(immediate, false)                                                     \
	REQUESTED_SEND(name##_init, true)

SEND_MODE(Send, Isend)
SEND_MODE(Bsend, Ibsend)
SEND_MODE(Ssend, Issend)
SEND_MODE(Rsend, Irsend)

TRACED(Recv, (RECEIVE_PARAMETERS, MPI_Status *status),
       (data, count, type, source, tag, handle, status))
{
	MPI_Status spare;
	ENTER_RECEIVE(Recv);
	status = either(status, &spare);
	return LEAVE(Recv, received(&receive, status,
				    real(data, count, type, source, tag, handle, status)));
}

#define REQUESTED_RECEIVE(name, persistent)                                                        \
	TRACED(name, (RECEIVE_PARAMETERS, MPI_Request * request),                                  \
	       (data, count, type, source, tag, handle, request))                                  \
	{                                                                                          \
		ENTER_RECEIVE(name);                                                               \
		receive.is_persistent = persistent;                                                \
		return LEAVE(name,                                                                 \
			     keep_request(&receive, request,                                       \
					  real(data, count, type, source, tag, handle, request))); \
	}

REQUESTED_RECEIVE(Irecv, false)
REQUESTED_RECEIVE(Recv_init, true)

#define EXCHANGE(name, parameters, arguments)                                                \
	TRACED(name, parameters, arguments)                                                  \
	{                                                                                    \
		struct transfer send = send_of(handle, dest, tag, count, type);              \
		struct transfer receive = receive_of(handle, source, source_tag);            \
		uint32_t comm = id_of(send.comm);                                            \
		uint64_t size = send.size;                                                   \
		MPI_Status spare;                                                            \
                                                                                             \
		ENTER(name, dest, tag, comm, size, source, source_tag);                      \
		status = either(status, &spare);                                             \
		begin_transfer(&receive);                                                    \
		begin_transfer(&send);                                                       \
		return LEAVE(name, received(&receive, status, sent(&send, real arguments))); \
	}

EXCHANGE(Sendrecv,
	 (const void *data, int count, MPI_Datatype type, int dest, int tag, void *room,
	  int room_count, MPI_Datatype room_type, int source, int source_tag, MPI_Comm handle,
	  MPI_Status *status),
	 (data, count, type, dest, tag, room, room_count, room_type, source, source_tag, handle,
	  status))
EXCHANGE(Sendrecv_replace,
	 (void *data, int count, MPI_Datatype type, int dest, int tag, int source, int source_tag,
	  MPI_Comm handle, MPI_Status *status),
	 (data, count, type, dest, tag, source, source_tag, handle, status))

TRACED(Probe, (int source, int tag, MPI_Comm handle, MPI_Status *status),
       (source, tag, handle, status))
{
	ENTER_RECEIVE(Probe);
	return LEAVE(Probe, real(source, tag, handle, status));
}

TRACED(Iprobe, (int source, int tag, MPI_Comm handle, int *flag, MPI_Status *status),
       (source, tag, handle, flag, status))
{
	ENTER_RECEIVE(Iprobe);
	return LEAVE(Iprobe, real(source, tag, handle, flag, status));
}

TRACED(Mprobe, (int source, int tag, MPI_Comm handle, MPI_Message *message, MPI_Status *status),
       (source, tag, handle, message, status))
{
	MPI_Status spare;
	ENTER_RECEIVE(Mprobe);
	status = either(status, &spare);
	return LEAVE(Mprobe, keep_message(&receive, message, status,
					  real(source, tag, handle, message, status)));
}

TRACED(Improbe,
       (int source, int tag, MPI_Comm handle, int *flag, MPI_Message *message, MPI_Status *status),
       (source, tag, handle, flag, message, status))
{
	MPI_Status spare;
	int error;
	ENTER_RECEIVE(Improbe);
	status = either(status, &spare);
	error = real(source, tag, handle, flag, message, status);
	if (error == MPI_SUCCESS && *flag)
		keep_message(&receive, message, status, error);
	return LEAVE(Improbe, error);
}

TRACED(Mrecv, (void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Status *status),
       (data, count, type, message, status))
{
	struct transfer receive = take_message(message);
	MPI_Status spare;
	int error;

	ENTER(Mrecv);
	status = either(status, &spare);
	error = received(&receive, status, real(data, count, type, message, status));
	release_communicator(receive.comm);
	return LEAVE(Mrecv, error);
}

TRACED(Imrecv,
       (void *data, int count, MPI_Datatype type, MPI_Message *message, MPI_Request *request),
       (data, count, type, message, request))
{
	struct transfer receive = take_message(message);
	int error;

	ENTER(Imrecv);
	error = keep_request(&receive, request, real(data, count, type, message, request));
	release_communicator(receive.comm);
	return LEAVE(Imrecv, error);
}

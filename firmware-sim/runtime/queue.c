// SPDX-License-Identifier: MIT
/* Queues to and from the host. */
#include <dsutrace/tracepoint.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "runtime.h"

enum {
	TO_CARD,
	TO_HOST
};

#define QUEUE DSU_DEC_FIELD(uint32_t, queue)
#define SIZE DSU_DEC_FIELD(size_t, size)
#define RESULT DSU_DEC_FIELD(int, result)
#define MESSAGE QUEUE, DSU_DEC_FIELD(uint32_t, direction), DSU_DEC_FIELD(uint32_t, sequence), SIZE

DSU_DECLARE_TRACEPOINT(fw_queue, connect_ENTER, (DSU_STRING_FIELD(const char *, name)))
DSU_DECLARE_TRACEPOINT(fw_queue, connect_EXIT, (QUEUE, RESULT))
DSU_DECLARE_TRACEPOINT(fw_queue, push_ENTER, (QUEUE, SIZE))
DSU_DECLARE_TRACEPOINT(fw_queue, push_EXIT, (MESSAGE, RESULT))
DSU_DECLARE_TRACEPOINT(fw_queue, pop_ENTER, (QUEUE, SIZE))
DSU_DECLARE_TRACEPOINT(fw_queue, pop_EXIT, (MESSAGE, RESULT))
DSU_DECLARE_TRACEPOINT(fw_queue, sync_ENTER, (QUEUE))
DSU_DECLARE_TRACEPOINT(fw_queue, sync_EXIT, (QUEUE, RESULT))

DSU_DECLARE_MEANING(fw_queue, connect_ENTER, "queue_connect")
DSU_DECLARE_MEANING(fw_queue, connect_EXIT, "queue_connected")
DSU_DECLARE_MEANING(fw_queue, push_EXIT, "queue_push")
DSU_DECLARE_MEANING(fw_queue, pop_EXIT, "queue_pop")

#define QUEUES_MAX 256

/* Connecting again gives the same one, so there is nothing to close. */
struct fw_queue {
	uint32_t generation;
};

static struct fw_queue queues[QUEUES_MAX];

struct fw_queue *fw_queue_connect(const char *name)
{
	struct sim_request request = { .op = SIM_ENGINE_CONNECT,
				       .data = (uintptr_t)name,
				       .size = strlen(name) };
	int result;

	dsu_tracepoint(fw_queue, connect_ENTER, name);
	result = fw_engine(&request);
	dsu_tracepoint(fw_queue, connect_EXIT, request.generation, result);
	if (result) {
		errno = -result;
		return NULL;
	}
	queues[request.peer].generation = request.generation;
	return &queues[request.peer];
}

static struct sim_request request_on(const struct fw_queue *q, enum sim_engine_op op,
				     const void *data, size_t size)
{
	return (struct sim_request){
		.op = op, .peer = q - queues, .data = (uintptr_t)data, .size = size
	};
}

int fw_queue_push(struct fw_queue *q, const void *data, size_t len)
{
	struct sim_request request = request_on(q, SIM_ENGINE_PUSH, data, len);
	int result;

	dsu_tracepoint(fw_queue, push_ENTER, q->generation, len);
	result = fw_engine(&request);
	dsu_tracepoint(fw_queue, push_EXIT, q->generation, TO_HOST, request.sequence, len, result);
	return result;
}

int fw_queue_pop(struct fw_queue *q, void *buf, size_t cap)
{
	struct sim_request request = request_on(q, SIM_ENGINE_POP, buf, cap);
	int result;

	dsu_tracepoint(fw_queue, pop_ENTER, q->generation, cap);
	result = fw_engine(&request);
	dsu_tracepoint(fw_queue, pop_EXIT, q->generation, TO_CARD, request.sequence, request.size,
		       result);
	return result ?: (int)request.size;
}

int fw_queue_sync(struct fw_queue *q)
{
	struct sim_request request = request_on(q, SIM_ENGINE_SYNC, NULL, 0);
	int result;

	dsu_tracepoint(fw_queue, sync_ENTER, q->generation);
	result = fw_engine(&request);
	dsu_tracepoint(fw_queue, sync_EXIT, q->generation, result);
	return result;
}

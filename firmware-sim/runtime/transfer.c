// SPDX-License-Identifier: MIT
/* Messages between clusters. One is identified by its receiver and its sequence number. */
#include <dsutrace/tracepoint.h>
#include "runtime.h"

DSU_DECLARE_TRACEPOINT(noc, send__in, (DSU_DEC_FIELD(uint32_t, to), DSU_DEC_FIELD(size_t, size)))
DSU_DECLARE_TRACEPOINT(noc, send__out,
		       (DSU_DEC_FIELD(uint32_t, to), DSU_DEC_FIELD(uint32_t, sequence),
			DSU_DEC_FIELD(int, result)))
DSU_DECLARE_TRACEPOINT(noc, receive__in, ())
DSU_DECLARE_TRACEPOINT(noc, receive__out,
		       (DSU_DEC_FIELD(uint32_t, from), DSU_DEC_FIELD(uint32_t, to),
			DSU_DEC_FIELD(uint32_t, sequence), DSU_DEC_FIELD(size_t, size),
			DSU_DEC_FIELD(int, result)))

DSU_DECLARE_MEANING(noc, send__out, "cluster_send")
DSU_DECLARE_MEANING(noc, receive__out, "cluster_receive")

int fw_send(unsigned cluster, const void *data, size_t len)
{
	struct sim_request request = {
		.op = SIM_ENGINE_SEND, .peer = cluster, .data = (uintptr_t)data, .size = len
	};
	int result;

	dsu_tracepoint(noc, send__in, cluster, len);
	result = fw_engine(&request);
	dsu_tracepoint(noc, send__out, cluster, request.sequence, result);
	return result;
}

int fw_receive(unsigned *from, void *buf, size_t cap)
{
	struct sim_request request = { .op = SIM_ENGINE_RECEIVE,
				       .data = (uintptr_t)buf,
				       .size = cap };
	int result;

	dsu_tracepoint(noc, receive__in);
	result = fw_engine(&request);
	dsu_tracepoint(noc, receive__out, request.peer, fw_cluster(), request.sequence,
		       request.size, result);
	if (from)
		*from = request.peer;
	return result ?: (int)request.size;
}

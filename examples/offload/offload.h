/* SPDX-License-Identifier: MIT */
/* What the host program and the two images share: their messages and their tracepoints. */
#ifndef OFFLOAD_H
#define OFFLOAD_H

#include <dsutrace/tracepoint.h>

#define OFFLOAD_QUEUE "offload"
#define VECTOR_LENGTH 1024

struct pair {
	int32_t x, y;
};

/* The card replaces each y with factor * x + y. A job without elements tells it to exit. */
struct job {
	uint32_t id;
	int32_t factor;
	uint32_t first, count;
	struct pair elements[VECTOR_LENGTH];
};

#define JOB_SIZE(count) (sizeof(struct job) - (VECTOR_LENGTH - (count)) * sizeof(struct pair))

DSU_DECLARE_TRACEPOINT(host, job__in, (DSU_DEC_FIELD(uint32_t, job)))
DSU_DECLARE_TRACEPOINT(host, job__out, (DSU_DEC_FIELD(uint32_t, wrong)))
DSU_DECLARE_TRACEPOINT(io, job__in, (DSU_DEC_FIELD(uint32_t, job)))
DSU_DECLARE_TRACEPOINT(io, job__out, ())
DSU_DECLARE_TRACEPOINT(cluster, slice__in,
		       (DSU_DEC_FIELD(uint32_t, job), DSU_DEC_FIELD(uint32_t, count)))
DSU_DECLARE_TRACEPOINT(cluster, slice__out, ())
DSU_DECLARE_TRACEPOINT(core, axpy__in, (DSU_DEC_FIELD(uint32_t, job)))
DSU_DECLARE_TRACEPOINT(core, axpy__out, ())

#endif

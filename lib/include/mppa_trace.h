/* SPDX-License-Identifier: MIT */
/* dsutrace's tracepoints under the names that Kalray's MPPA tools gave theirs. */
#ifndef MPPA_TRACE_H
#define MPPA_TRACE_H

#include <dsutrace/tracepoint.h>

#define MPPA_DECLARE_TRACEPOINT DSU_DECLARE_TRACEPOINT
#define MPPA_TRACEPOINT_DEC_FIELD DSU_DEC_FIELD
#define MPPA_TRACEPOINT_HEX_FIELD DSU_HEX_FIELD
#define MPPA_TRACEPOINT_STRING_FIELD DSU_STRING_FIELD
#define mppa_tracepoint dsu_tracepoint

/* The DSU needs no set-up from firmware. */
static inline void mppa_trace_init(void)
{
}

#endif

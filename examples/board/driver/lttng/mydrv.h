/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints of ../mydrv_events.h, as LTTng records them. The file is named after the system. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mydrv

#if !defined(MYDRV_LTTNG_H) || defined(TRACE_HEADER_MULTI_READ)
#define MYDRV_LTTNG_H

#include <lttng/tracepoint-event.h>

/* clang-format off */
LTTNG_TRACEPOINT_EVENT_CLASS(mydrv_job, TP_PROTO(u32 number), TP_ARGS(number),
	TP_FIELDS(ctf_integer(u32, seq, number))
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(mydrv_job, mydrv_submit, TP_PROTO(u32 number), TP_ARGS(number))
LTTNG_TRACEPOINT_EVENT_INSTANCE(mydrv_job, mydrv_complete, TP_PROTO(u32 number), TP_ARGS(number))
/* clang-format on */

#endif

#include <lttng/define_trace.h>

/* SPDX-License-Identifier: GPL-2.0-only */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM mydrv

#if !defined(MYDRV_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define MYDRV_EVENTS_H

#include <linux/tracepoint.h>

/* clang-format off */
DECLARE_EVENT_CLASS(mydrv_job,
	TP_PROTO(u32 number),
	TP_ARGS(number),
	TP_STRUCT__entry(__field(u32, seq)),
	TP_fast_assign(__entry->seq = number;),
	TP_printk("seq=%u", __entry->seq)
);

DEFINE_EVENT(mydrv_job, mydrv_submit, TP_PROTO(u32 number), TP_ARGS(number));
DEFINE_EVENT(mydrv_job, mydrv_complete, TP_PROTO(u32 number), TP_ARGS(number));
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE mydrv_events
#include <trace/define_trace.h>

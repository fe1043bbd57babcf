/* SPDX-License-Identifier: GPL-2.0-only */
/* The driver's tracepoints. lttng/dsu_pcie.h describes the same to LTTng. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM dsu_pcie

#if !defined(DSU_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define DSU_EVENTS_H

#include <linux/tracepoint.h>

#include "uapi/dsu_ioctl.h"

/* clang-format off */
TRACE_EVENT(dsu_pcie_state,
	TP_PROTO(int card, int state),
	TP_ARGS(card, state),
	TP_STRUCT__entry(
		__field(int, card)
		__field(int, state)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->state = state;
	),
	TP_printk("card=%d state=%d",
		  __entry->card, __entry->state)
);

TRACE_EVENT(dsu_pcie_irq,
	TP_PROTO(int card, int vector),
	TP_ARGS(card, vector),
	TP_STRUCT__entry(
		__field(int, card)
		__field(int, vector)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->vector = vector;
	),
	TP_printk("card=%d vector=%d",
		  __entry->card, __entry->vector)
);

TRACE_EVENT(dsu_pcie_ring,
	TP_PROTO(int card, u32 produced, u32 consumed),
	TP_ARGS(card, produced, consumed),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, head)
		__field(u32, tail)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->head = produced;
		__entry->tail = consumed;
	),
	TP_printk("card=%d head=%u tail=%u",
		  __entry->card, __entry->head, __entry->tail)
);

TRACE_EVENT(dsu_pcie_clock_sample,
	TP_PROTO(int card, const struct dsu_clock_sample *sample),
	TP_ARGS(card, sample),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, epoch)
		__field(u64, time)
		__field(u64, round_trip_ns)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->epoch = sample->epoch;
		__entry->time = sample->time;
		__entry->round_trip_ns = sample->after_ns - sample->before_ns;
	),
	TP_printk("card=%d epoch=%u time=%llu round_trip_ns=%llu",
		  __entry->card, __entry->epoch, __entry->time, __entry->round_trip_ns)
);

TRACE_EVENT(dsu_pcie_command_ENTER,
	TP_PROTO(int card, u32 op, u32 size),
	TP_ARGS(card, op, size),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, op)
		__field(u32, size)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->op = op;
		__entry->size = size;
	),
	TP_printk("card=%d op=%u size=%u",
		  __entry->card, __entry->op, __entry->size)
);

TRACE_EVENT(dsu_pcie_command_EXIT,
	TP_PROTO(int card, u32 op, int result),
	TP_ARGS(card, op, result),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, op)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->op = op;
		__entry->result = result;
	),
	TP_printk("card=%d op=%u result=%d",
		  __entry->card, __entry->op, __entry->result)
);

DECLARE_EVENT_CLASS(dsu_pcie_dma_enter,
	TP_PROTO(int card, const struct dsu_dma_args *args),
	TP_ARGS(card, args),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u64, clusters)
		__field(u64, address)
		__field(u64, size)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->clusters = args->clusters;
		__entry->address = args->address;
		__entry->size = args->size;
	),
	TP_printk("card=%d clusters=%#llx address=%#llx size=%llu",
		  __entry->card, __entry->clusters, __entry->address, __entry->size)
);

DEFINE_EVENT(dsu_pcie_dma_enter, dsu_pcie_dma_read_ENTER,
	TP_PROTO(int card, const struct dsu_dma_args *args),
	TP_ARGS(card, args)
);

DEFINE_EVENT(dsu_pcie_dma_enter, dsu_pcie_dma_write_ENTER,
	TP_PROTO(int card, const struct dsu_dma_args *args),
	TP_ARGS(card, args)
);

DECLARE_EVENT_CLASS(dsu_pcie_dma_exit,
	TP_PROTO(int card, const struct dsu_dma_args *args, int result),
	TP_ARGS(card, args, result),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u64, clusters)
		__field(u64, address)
		__field(u64, size)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->clusters = args->clusters;
		__entry->address = args->address;
		__entry->size = args->size;
		__entry->result = result;
	),
	TP_printk("card=%d clusters=%#llx address=%#llx size=%llu result=%d",
		  __entry->card, __entry->clusters, __entry->address, __entry->size,
		  __entry->result)
);

DEFINE_EVENT(dsu_pcie_dma_exit, dsu_pcie_dma_read_EXIT,
	TP_PROTO(int card, const struct dsu_dma_args *args, int result),
	TP_ARGS(card, args, result)
);

DEFINE_EVENT(dsu_pcie_dma_exit, dsu_pcie_dma_write_EXIT,
	TP_PROTO(int card, const struct dsu_dma_args *args, int result),
	TP_ARGS(card, args, result)
);

TRACE_EVENT(dsu_pcie_queue_connect_ENTER,
	TP_PROTO(int card, const struct dsu_queue_connect_args *args),
	TP_ARGS(card, args),
	TP_STRUCT__entry(
		__field(int, card)
		__array(char, name, DSU_QUEUE_NAME_MAX + 1)
	),
	TP_fast_assign(
		__entry->card = card;
		strscpy_pad(__entry->name, args->name, sizeof(__entry->name));
	),
	TP_printk("card=%d name=%s",
		  __entry->card, __entry->name)
);

DECLARE_EVENT_CLASS(dsu_pcie_queue_enter,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, queue)
		__field(u32, size)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->queue = queue;
		__entry->size = size;
	),
	TP_printk("card=%d queue=%u size=%u",
		  __entry->card, __entry->queue, __entry->size)
);

DEFINE_EVENT(dsu_pcie_queue_enter, dsu_pcie_queue_push_ENTER,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size)
);

DEFINE_EVENT(dsu_pcie_queue_enter, dsu_pcie_queue_pop_ENTER,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size)
);

DEFINE_EVENT(dsu_pcie_queue_enter, dsu_pcie_queue_sync_ENTER,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size)
);

DECLARE_EVENT_CLASS(dsu_pcie_queue_exit,
	TP_PROTO(int card, u32 queue, int result),
	TP_ARGS(card, queue, result),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, queue)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->queue = queue;
		__entry->result = result;
	),
	TP_printk("card=%d queue=%u result=%d",
		  __entry->card, __entry->queue, __entry->result)
);

DEFINE_EVENT(dsu_pcie_queue_exit, dsu_pcie_queue_connect_EXIT,
	TP_PROTO(int card, u32 queue, int result),
	TP_ARGS(card, queue, result)
);

DEFINE_EVENT(dsu_pcie_queue_exit, dsu_pcie_queue_sync_EXIT,
	TP_PROTO(int card, u32 queue, int result),
	TP_ARGS(card, queue, result)
);

DECLARE_EVENT_CLASS(dsu_pcie_message,
	TP_PROTO(int card, u32 queue, u32 direction,
		 const struct dsu_queue_args *args, int result),
	TP_ARGS(card, queue, direction, args, result),
	TP_STRUCT__entry(
		__field(int, card)
		__field(u32, queue)
		__field(u32, direction)
		__field(u32, sequence)
		__field(u32, size)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->card = card;
		__entry->queue = queue;
		__entry->direction = direction;
		__entry->sequence = args->sequence;
		__entry->size = args->size;
		__entry->result = result;
	),
	TP_printk("card=%d queue=%u direction=%u sequence=%u size=%u result=%d",
		  __entry->card, __entry->queue, __entry->direction, __entry->sequence,
		  __entry->size, __entry->result)
);

DEFINE_EVENT(dsu_pcie_message, dsu_pcie_queue_push_EXIT,
	TP_PROTO(int card, u32 queue, u32 direction,
		 const struct dsu_queue_args *args, int result),
	TP_ARGS(card, queue, direction, args, result)
);

DEFINE_EVENT(dsu_pcie_message, dsu_pcie_queue_pop_EXIT,
	TP_PROTO(int card, u32 queue, u32 direction,
		 const struct dsu_queue_args *args, int result),
	TP_ARGS(card, queue, direction, args, result)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>

/* SPDX-License-Identifier: GPL-2.0-only */
/* The tracepoints of ../events.h, as LTTng records them. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM dsu_pcie

#if !defined(DSU_LTTNG_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define DSU_LTTNG_EVENTS_H

#include <lttng/tracepoint-event.h>

/* clang-format off */
LTTNG_TRACEPOINT_EVENT(dsu_pcie_state,
	TP_PROTO(int card, int state),
	TP_ARGS(card, state),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(int, state, state)
	)
)

LTTNG_TRACEPOINT_EVENT(dsu_pcie_irq,
	TP_PROTO(int card, int vector),
	TP_ARGS(card, vector),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(int, vector, vector)
	)
)

LTTNG_TRACEPOINT_EVENT(dsu_pcie_ring,
	TP_PROTO(int card, u32 produced, u32 consumed),
	TP_ARGS(card, produced, consumed),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, head, produced)
		ctf_integer(u32, tail, consumed)
	)
)

LTTNG_TRACEPOINT_EVENT(dsu_pcie_clock_sample,
	TP_PROTO(int card, const struct dsu_clock_sample *sample),
	TP_ARGS(card, sample),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, epoch, sample->epoch)
		ctf_integer(u64, time, sample->time)
		ctf_integer(u64, round_trip_ns, sample->after_ns - sample->before_ns)
	)
)

LTTNG_TRACEPOINT_EVENT(dsu_pcie_command_ENTER,
	TP_PROTO(int card, u32 op, u32 size),
	TP_ARGS(card, op, size),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, op, op)
		ctf_integer(u32, size, size)
	)
)

LTTNG_TRACEPOINT_EVENT(dsu_pcie_command_EXIT,
	TP_PROTO(int card, u32 op, int result),
	TP_ARGS(card, op, result),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, op, op)
		ctf_integer(int, result, result)
	)
)

LTTNG_TRACEPOINT_EVENT_CLASS(dsu_pcie_dma_enter,
	TP_PROTO(int card, const struct dsu_dma_args *args),
	TP_ARGS(card, args),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer_hex(u64, clusters, args->clusters)
		ctf_integer_hex(u64, address, args->address)
		ctf_integer(u64, size, args->size)
	)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_dma_enter, dsu_pcie_dma_read_ENTER,
	TP_PROTO(int card, const struct dsu_dma_args *args),
	TP_ARGS(card, args)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_dma_enter, dsu_pcie_dma_write_ENTER,
	TP_PROTO(int card, const struct dsu_dma_args *args),
	TP_ARGS(card, args)
)

LTTNG_TRACEPOINT_EVENT_CLASS(dsu_pcie_dma_exit,
	TP_PROTO(int card, const struct dsu_dma_args *args, int result),
	TP_ARGS(card, args, result),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer_hex(u64, clusters, args->clusters)
		ctf_integer_hex(u64, address, args->address)
		ctf_integer(u64, size, args->size)
		ctf_integer(int, result, result)
	)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_dma_exit, dsu_pcie_dma_read_EXIT,
	TP_PROTO(int card, const struct dsu_dma_args *args, int result),
	TP_ARGS(card, args, result)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_dma_exit, dsu_pcie_dma_write_EXIT,
	TP_PROTO(int card, const struct dsu_dma_args *args, int result),
	TP_ARGS(card, args, result)
)

LTTNG_TRACEPOINT_EVENT(dsu_pcie_queue_connect_ENTER,
	TP_PROTO(int card, const struct dsu_queue_connect_args *args),
	TP_ARGS(card, args),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_array_text(char, name, args->name, DSU_QUEUE_NAME_MAX + 1)
	)
)

LTTNG_TRACEPOINT_EVENT_CLASS(dsu_pcie_queue_enter,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, queue, queue)
		ctf_integer(u32, size, size)
	)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_queue_enter, dsu_pcie_queue_push_ENTER,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_queue_enter, dsu_pcie_queue_pop_ENTER,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_queue_enter, dsu_pcie_queue_sync_ENTER,
	TP_PROTO(int card, u32 queue, u32 size),
	TP_ARGS(card, queue, size)
)

LTTNG_TRACEPOINT_EVENT_CLASS(dsu_pcie_queue_exit,
	TP_PROTO(int card, u32 queue, int result),
	TP_ARGS(card, queue, result),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, queue, queue)
		ctf_integer(int, result, result)
	)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_queue_exit, dsu_pcie_queue_connect_EXIT,
	TP_PROTO(int card, u32 queue, int result),
	TP_ARGS(card, queue, result)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_queue_exit, dsu_pcie_queue_sync_EXIT,
	TP_PROTO(int card, u32 queue, int result),
	TP_ARGS(card, queue, result)
)

LTTNG_TRACEPOINT_EVENT_CLASS(dsu_pcie_message,
	TP_PROTO(int card, u32 queue, u32 direction,
		 const struct dsu_queue_args *args, int result),
	TP_ARGS(card, queue, direction, args, result),
	TP_FIELDS(
		ctf_integer(int, card, card)
		ctf_integer(u32, queue, queue)
		ctf_integer(u32, direction, direction)
		ctf_integer(u32, sequence, args->sequence)
		ctf_integer(u32, size, args->size)
		ctf_integer(int, result, result)
	)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_message, dsu_pcie_queue_push_EXIT,
	TP_PROTO(int card, u32 queue, u32 direction,
		 const struct dsu_queue_args *args, int result),
	TP_ARGS(card, queue, direction, args, result)
)

LTTNG_TRACEPOINT_EVENT_INSTANCE(dsu_pcie_message, dsu_pcie_queue_pop_EXIT,
	TP_PROTO(int card, u32 queue, u32 direction,
		 const struct dsu_queue_args *args, int result),
	TP_ARGS(card, queue, direction, args, result)
)
/* clang-format on */

#endif

#include <lttng/define_trace.h>

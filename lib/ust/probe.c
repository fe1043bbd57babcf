// SPDX-License-Identifier: MIT
/* Handing an event's values to LTTng-UST. */
#include "ust/event.h"

#include <lttng/ust-ringbuffer-context.h>

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)

static const char *text_of(union dsu__ust_value value)
{
	return value.string ?: "(null)";
}

static size_t values_of(const struct dsu_ust_field *field)
{
	return 1 + (field->is_array || field->is_bounded);
}

static uint16_t length_of(const union dsu__ust_value *array)
{
	return array[1].integer & ~DSU__ARRAY_CUT;
}

/* LTTng's filters and captures read 64-bit numbers, lengths and pointers, packed. */
static void fill_stack(const struct dsu__ust_event *event, const union dsu__ust_value *values,
		       char *stack)
{
	for (const struct dsu_ust_field *field = event->fields;
	     field < event->fields + event->field_count; values += values_of(field++)) {
		if (field->is_array) {
			stack = mempcpy(stack, &(unsigned long){ length_of(values) }, sizeof(long));
			stack = mempcpy(stack, values, sizeof(void *));
			stack = mempcpy(stack, &(int64_t){ values[1].integer >= DSU__ARRAY_CUT },
					sizeof(int64_t));
		} else if (field->format != DSU__FORMAT_STRING) {
			stack = mempcpy(stack, values, sizeof(int64_t));
		} else if (!field->is_bounded) {
			stack = mempcpy(stack, &(const char *){ text_of(*values) }, sizeof(char *));
		}
	}
}

/* Gives the bytes of a field, or of an array's elements. A negative bound is none. */
static size_t size_of(const struct dsu_ust_field *field, const union dsu__ust_value *value)
{
	if (field->size)
		return field->is_array ? (size_t)length_of(value) * field->size : field->size;
	if (field->is_bounded && value[1].integer >= 0)
		return strnlen(text_of(*value), value[1].integer) + 1;
	return strlen(text_of(*value)) + 1;
}

static void write_array(struct lttng_ust_ring_buffer_ctx *ctx,
			const struct lttng_ust_channel_buffer_ops *ops,
			const struct dsu_ust_field *field, const union dsu__ust_value *value)
{
	uint16_t length = length_of(value);

	ops->event_write(ctx, &length, sizeof(length), lttng_ust_rb_alignof(uint16_t));
	ops->event_write(ctx, (const void *)value->elements, size_of(field, value),
			 field->alignment);
	ops->event_write(ctx, &(uint8_t){ value[1].integer != length }, sizeof(uint8_t), 1);
}

static void record(struct lttng_ust_event_recorder *recorder, const struct dsu__ust_event *event,
		   const union dsu__ust_value *values, struct lttng_ust_probe_ctx *context)
{
	const struct lttng_ust_channel_buffer_ops *ops = recorder->chan->ops;
	size_t sizes[DSU_UST_FIELDS_MAX], total = 0, count = event->field_count;
	const union dsu__ust_value *value = values;
	struct lttng_ust_ring_buffer_ctx ctx;
	int alignment = 1;

	for (size_t i = 0; i < count; value += values_of(&event->fields[i++])) {
		const struct dsu_ust_field *field = &event->fields[i];

		if (field->is_array) {
			total +=
				lttng_ust_ring_buffer_align(total, lttng_ust_rb_alignof(uint16_t)) +
				sizeof(uint16_t);
			alignment = MAX(alignment, (int)lttng_ust_rb_alignof(uint16_t));
		}
		sizes[i] = size_of(field, value);
		total += lttng_ust_ring_buffer_align(total, field->alignment) + sizes[i] +
			 field->is_array;
		alignment = MAX(alignment, field->alignment);
	}
	lttng_ust_ring_buffer_ctx_init(&ctx, recorder, total, alignment, context);
	if (ops->event_reserve(&ctx) < 0)
		return;
	for (size_t i = 0; i < count; values += values_of(&event->fields[i++])) {
		const struct dsu_ust_field *field = &event->fields[i];

		if (field->is_array)
			write_array(&ctx, ops, field, values);
		else if (field->format == DSU__FORMAT_STRING)
			ops->event_strcpy(&ctx, text_of(*values), sizes[i]);
		else if (field->format == DSU__FORMAT_FLOAT && field->size == sizeof(float))
			ops->event_write(&ctx, &(float){ (float)values->real }, sizeof(float),
					 field->alignment);
		else
			ops->event_write(&ctx, values, sizes[i], field->alignment);
	}
	ops->event_commit(&ctx);
}

static bool is_wanted(const struct lttng_ust_event_common *target)
{
	const struct lttng_ust_event_recorder *recorder = target->child;

	if (target->type == LTTNG_UST_EVENT_TYPE_RECORDER &&
	    !(READ_ONCE(recorder->chan->parent->session->active) &&
	      READ_ONCE(recorder->chan->parent->enabled)))
		return false;
	return READ_ONCE(target->enabled);
}

/* This runs once for each session that wants the event. */
static void run_probe(struct lttng_ust_event_common *target, const struct dsu__ust_event *event,
		      const union dsu__ust_value *values, void *caller)
{
	struct lttng_ust_probe_ctx context = { .struct_size = sizeof(context), .ip = caller };
	bool notifies = target->type == LTTNG_UST_EVENT_TYPE_NOTIFIER;
	bool filtered = READ_ONCE(target->eval_filter);
	char stack[DSU_UST_FIELDS_MAX * DSU_UST_ARRAY_PARTS * sizeof(int64_t)];

	if (!is_wanted(target))
		return;
	if (filtered || notifies)
		fill_stack(event, values, stack);
	if (filtered &&
	    target->run_filter(target, stack, &context, NULL) != LTTNG_UST_EVENT_FILTER_ACCEPT)
		return;
	if (notifies) {
		const struct lttng_ust_event_notifier *notifier = target->child;
		struct lttng_ust_notification_ctx ctx = { sizeof(ctx),
							  READ_ONCE(notifier->eval_capture) };

		notifier->notification_send(notifier, stack, &context, &ctx);
	} else {
		record(target->child, event, values, &context);
	}
}

void dsu__ust_emit(const struct dsu__ust_handle *handle, const union dsu__ust_value *values)
{
	const struct dsu__ust_event *event = handle->event;
	const struct lttng_ust_tracepoint_probe *probe;

	lttng_ust_tp_rcu_read_lock();
	/* Pairs with LTTng's rcu_assign_pointer(). */
	probe = __atomic_load_n(&event->tracepoint.probes, __ATOMIC_ACQUIRE);
	for (; probe && probe->func; probe++) {
		if (probe->func == dsu_ust_probe_of(event))
			run_probe(probe->data, event, values, __builtin_return_address(0));
	}
	lttng_ust_tp_rcu_read_unlock();
}

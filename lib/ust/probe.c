// SPDX-License-Identifier: MIT
/* Handing an event's values to LTTng-UST. */
#include "ust/event.h"

#include <lttng/ust-ringbuffer-context.h>

#define READ_ONCE(x) __atomic_load_n(&(x), __ATOMIC_RELAXED)

static const char *text_of(union dsu__ust_value value)
{
	return value.string ?: "(null)";
}

/* LTTng's filters and captures read 64-bit numbers and pointers to strings, packed. */
static void fill_stack(const struct dsu__ust_event *event, const union dsu__ust_value *values,
		       char *stack)
{
	for (size_t i = 0; i < event->field_count; i++) {
		if (event->fields[i].format == DSU__FORMAT_STRING) {
			const char *text = text_of(values[i]);

			stack = mempcpy(stack, &text, sizeof(text));
		} else {
			stack = mempcpy(stack, &values[i], sizeof(int64_t));
		}
	}
}

static void record(struct lttng_ust_event_recorder *recorder, const struct dsu__ust_event *event,
		   const union dsu__ust_value *values, struct lttng_ust_probe_ctx *context)
{
	const struct lttng_ust_channel_buffer_ops *ops = recorder->chan->ops;
	size_t sizes[DSU_MAX_FIELDS], total = 0, count = event->field_count;
	struct lttng_ust_ring_buffer_ctx ctx;
	int alignment = 1;

	for (size_t i = 0; i < count; i++) {
		const struct dsu_ust_field *field = &event->fields[i];

		sizes[i] = field->size ?: strlen(text_of(values[i])) + 1;
		total += lttng_ust_ring_buffer_align(total, field->alignment) + sizes[i];
		alignment = MAX(alignment, field->alignment);
	}
	lttng_ust_ring_buffer_ctx_init(&ctx, recorder, total, alignment, context);
	if (ops->event_reserve(&ctx) < 0)
		return;
	for (size_t i = 0; i < count; i++) {
		const struct dsu_ust_field *field = &event->fields[i];

		if (field->format == DSU__FORMAT_STRING)
			ops->event_strcpy(&ctx, text_of(values[i]), sizes[i]);
		else if (field->format == DSU__FORMAT_FLOAT && field->size == sizeof(float))
			ops->event_write(&ctx, &(float){ (float)values[i].real }, sizeof(float),
					 field->alignment);
		else
			ops->event_write(&ctx, &values[i], sizes[i], field->alignment);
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

void dsu_ust_probe(struct lttng_ust_event_common *target, const struct dsu__ust_event *event,
		   const union dsu__ust_value *values, void *caller)
{
	struct lttng_ust_probe_ctx context = { .struct_size = sizeof(context), .ip = caller };
	bool notifies = target->type == LTTNG_UST_EVENT_TYPE_NOTIFIER;
	bool filtered = READ_ONCE(target->eval_filter);
	char stack[DSU_MAX_FIELDS * sizeof(int64_t)];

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
	for (; probe && probe->func; probe++)
		((typeof(&dsu_ust_probe))probe->func)(probe->data, event, values,
						      __builtin_return_address(0));
	lttng_ust_tp_rcu_read_unlock();
}

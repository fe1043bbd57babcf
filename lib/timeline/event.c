// SPDX-License-Identifier: MIT
/* An event's properties and values. */
#include "timeline/timeline.h"

#include <dsutrace/hooks/values.h>

/* The notes have the labels of the hooks that they repeat. */
static const struct dsu_enumerator orders[] = {
	{ DSU_HIGHER_RUNS_FIRST, "higher_runs_first" },
	{ DSU_LOWER_RUNS_FIRST, "lower_runs_first" },
};

static const struct dsu_enumerator kinds[] = {
	{ DSU_OBJECT_OTHER, "other" },	       { DSU_OBJECT_MUTEX, "mutex" },
	{ DSU_OBJECT_SEMAPHORE, "semaphore" }, { DSU_OBJECT_QUEUE, "queue" },
	{ DSU_OBJECT_STREAM, "stream" },       { DSU_OBJECT_EVENT_FLAGS, "event_flags" },
	{ DSU_OBJECT_CONDITION, "condition" }, { DSU_OBJECT_TIMER, "timer" },
};

/* clang-format off */
#define NUMBER(field, bytes) { .name = (field), .format = DSU_FORMAT_DEC, .size = (bytes) }
#define SIGNED(field) { .name = (field), .format = DSU_FORMAT_DEC, .size = 4, .is_signed = true }
#define LABELLED(field, list) { .name = (field), .format = DSU_FORMAT_DEC, .size = 4, .is_signed = true, \
				.label_count = ARRAY_SIZE(list), .labels = (list) }
#define ADDRESS(field) { .name = (field), .format = DSU_FORMAT_HEX, .size = 8 }
#define STRING(field) { .name = (field), .format = DSU_FORMAT_STRING }
#define COUNTS(number, name, a, b, c)								\
	[DSU_NOTE_COUNTS + (number) - 1] = { "dsu:counts", .size = -1, .field_count = 6,	\
		.fields = { NUMBER("cycles", 8), NUMBER("instructions", 8), NUMBER(#a, 8),	\
			    NUMBER(#b, 8), NUMBER(#c, 8), STRING("context") } },

const struct dsu_tracepoint dsu_notes[DSU_NOTES] = {
	[DSU_NOTE_LOST] = { "dsu:lost", .size = 16, .field_count = 2,
			    .fields = { NUMBER("count", 8), NUMBER("duration_ns", 8) } },
	[DSU_NOTE_SKIPPED] = { "dsu:skipped", .size = 8, .field_count = 1,
			       .fields = { NUMBER("count", 8) } },
	[DSU_NOTE_STALL] = { "dsu:stall", .size = 16, .field_count = 2,
			     .fields = { NUMBER("cycles", 8), NUMBER("duration_ns", 8) } },
	[DSU_NOTE_FAULT] = { "dsu:fault", .size = -1, .field_count = 4,
			     .fields = { ADDRESS("pc"), ADDRESS("address"), ADDRESS("caller"),
					 STRING("cause") } },
	[DSU_NOTE_SWITCH] = { "dsu:switch", .size = -1, .field_count = 2,
			      .fields = { STRING("tracepoint"), NUMBER("enabled", 1) } },
	[DSU_NOTE_SIM_LAG] = { "dsu:sim_lag", .size = 16, .field_count = 2,
			       .fields = { NUMBER("cycles", 8), NUMBER("duration_ns", 8) } },
	[DSU_NOTE_RATE] = { "dsu:rate", .size = 8, .field_count = 1,
			    .fields = { NUMBER("hz", 8) } },
	[DSU_NOTE_RESET] = { .name = "dsu:reset" },
	[DSU_NOTE_PATTERN] = { "dsu:test_pattern", .size = 8, .field_count = 1,
			       .fields = { NUMBER("bytes", 8) } },
	[DSU_NOTE_UNTRACED] = { "dsu:untraced", .size = -1, .field_count = 2,
				.fields = { STRING("program"), STRING("reason") } },
	[DSU_NOTE_SAMPLE] = { "dsu:sample", .size = -1, .field_count = 3,
			      .fields = { ADDRESS("pc"), NUMBER("duration_ns", 8), STRING("state") } },
	[DSU_NOTE_THREAD_NAME] = { "dsu:thread_name", .size = -1, .field_count = 2,
				   .fields = { NUMBER("thread", 4), STRING("name") } },
	[DSU_NOTE_THREAD_END] = { "dsu:thread_end", .size = 4, .field_count = 1,
				  .fields = { NUMBER("thread", 4) } },
	[DSU_NOTE_THREAD_PRIORITY] = { "dsu:thread_priority", .size = 16, .field_count = 4,
				       .fields = { NUMBER("thread", 4), SIGNED("priority"),
						   SIGNED("base"), LABELLED("order", orders) } },
	[DSU_NOTE_OBJECT] = { "dsu:object", .size = -1, .field_count = 4,
			      .fields = { ADDRESS("object"), LABELLED("kind", kinds),
					  NUMBER("capacity", 4), STRING("name") } },
	[DSU_NOTE_OBJECT_DELETE] = { "dsu:object_delete", .size = 8, .field_count = 1,
				     .fields = { ADDRESS("object") } },
	[DSU_NOTE_IRQ_NAME] = { "dsu:irq_name", .size = -1, .field_count = 2,
				.fields = { NUMBER("irq", 4), STRING("name") } },
	[DSU_NOTE_TABLE_FULL] = { "dsu:table_full", .size = -1, .field_count = 1,
				  .fields = { STRING("table") } },
	DSU__PMU_GROUPS(COUNTS)
};
/* clang-format on */

const char *const dsu_core_state_names[] = { "running", "idle", "asleep", "stalled", "unknown" };
const char *const dsu_counted_context_names[] = { "thread", "interrupt", "mixed" };

const char *dsu_domain_name(enum dsu_domain domain)
{
	static const char *const names[] = { "other", "card", "kernel", "user", "function" };

	return names[domain];
}

bool dsu_payload_valid(const struct dsu_tracepoint *tp, const uint8_t *payload, size_t size)
{
	size_t used = 0;

	for (unsigned int i = 0; i < tp->field_count && used <= size; i++)
		used += dsu_field_extent(&tp->fields[i], payload + used, size - used);
	return used == size || tp->is_opaque;
}

/* Payloads lie in buffers with room behind them, so eight bytes can always be read. */
static inline const uint8_t *unpack_field(struct dsu_value *value, const struct dsu_field *field,
					  const uint8_t *at)
{
	unsigned int unused = (64 - 8 * field->size) & 63;
	uint64_t bits = dsu_load64(at) << unused;
	float single;

	*value = (struct dsu_value){ .name = field->name, .size = field->size, .span = 1 };
	switch (field->format) {
	case DSU_FORMAT_STRING:
		value->type = DSU_TYPE_STRING;
		value->string = (const char *)at;
		return at + strlen(value->string) + 1;
	case DSU_FORMAT_FLOAT:
		value->type = DSU_TYPE_FLOAT;
		value->bits = bits;
		if (field->size == sizeof(single))
			value->real = *(float *)memcpy(&single, at, sizeof(single));
		break;
	default:
		value->type = field->is_signed ? DSU_TYPE_SIGNED : DSU_TYPE_UNSIGNED;
		value->hex = field->format == DSU_FORMAT_HEX;
		value->bits = field->is_signed ? (uint64_t)((int64_t)bits >> unused) :
						 bits >> unused;
	}
	return at + field->size;
}

/* This appends a field and its elements to @out, and gives its end; NULL if memory is short. */
static const uint8_t *expand_field(dsu_values *out, const struct dsu_field *field,
				   const uint8_t *at)
{
	unsigned int head = field->element_size ? at[0] | at[1] << 8 : 0;
	unsigned int count = head & ~DSU__ARRAY_CUT;
	const struct dsu_field element = { .format = field->format,
					   .size = field->element_size,
					   .is_signed = field->is_signed };
	struct dsu_value *value = dsu_vector_extend(out, 1 + count);

	if (!value)
		return NULL;
	if (!field->element_size) {
		at = unpack_field(value, field, at);
		if (field->label_count && dsu_value_is_integer(value))
			value->string = dsu_field_label(field, value->bits);
		return at;
	}
	*value = (struct dsu_value){ .name = field->name,
				     .type = DSU_TYPE_ARRAY,
				     .span = 1 + count,
				     .bits = head != count };
	at += DSU__ARRAY_HEAD;
	for (unsigned int i = 1; i <= count; i++) {
		at = unpack_field(&value[i], &element, at);
		value[i].last = i == count;
	}
	return at;
}

static __attribute__((noinline)) const struct dsu_value *expand(const struct dsu_event *event)
{
	const struct dsu_tracepoint *tp = event->class->tracepoint;
	struct dsu_timeline *timeline = event->class->timeline;
	dsu_values *values = &timeline->expanded;
	const uint8_t *at = event->payload;

	values->count = 0;
	for (unsigned int i = 0; i < tp->field_count; i++) {
		size_t index = values->count;

		at = expand_field(values, &tp->fields[i], at);
		timeline->out_of_memory |= !at;
		if (!at)
			return NULL;
		values->items[index].last = i + 1 == tp->field_count;
	}
	if (!tp->log_format)
		return values->items;
	dsu_format_message(timeline->message, tp->log_format, values->count ? values->items : NULL);
	timeline->unpacked[0] = dsu_message_field(timeline->message);
	return timeline->unpacked;
}

static __attribute__((noinline)) const struct dsu_value *unpack(const struct dsu_event *event)
{
	const struct dsu_class *class = event->class;
	const struct dsu_field *fields = class->tracepoint->fields;
	struct dsu_value *values = class->timeline->unpacked;
	const unsigned int count = class->plain_fields;
	const uint8_t *at = event->payload;

	if (!count)
		return class->field_count ? expand(event) : NULL;
	for (unsigned int i = 0; i < count; i++)
		at = unpack_field(&values[i], &fields[i], at);
	values[count - 1].last = true;
	return values;
}

const struct dsu_value *dsu_event_fields(const struct dsu_event *event)
{
	return event->class->tracepoint ? unpack(event) : event->class->ops->fields(event);
}

const struct dsu_value *dsu_event_context(const struct dsu_event *event)
{
	return event->class->tracepoint ? NULL : event->class->ops->context(event);
}

static const struct dsu_value *find(const struct dsu_value *first, const char *name)
{
	dsu_for_each_value(value, first) {
		if (!strcmp(value->name, name))
			return value;
	}
	return NULL;
}

const struct dsu_value *dsu_event_field(const struct dsu_event *event, const char *name)
{
	return find(dsu_event_fields(event), name) ?: find(dsu_event_context(event), name);
}

bool dsu_class_enumerator(const struct dsu_class *class, const char *field, const char *label,
			  uint64_t *bits)
{
	const struct dsu_tracepoint *tp = class->tracepoint;

	if (!tp)
		return class->ops->enumerator && class->ops->enumerator(class, field, label, bits);
	for (const struct dsu_field *each = tp->fields; each < tp->fields + tp->field_count;
	     each++) {
		if (strcmp(each->name, field) != 0)
			continue;
		for (uint32_t i = 0; i < each->label_count; i++) {
			*bits = each->labels[i].value;
			if (!label || !strcmp(each->labels[i].name, label))
				return true;
		}
	}
	return false;
}

uint64_t dsu_event_number(const struct dsu_event *event, const char *name)
{
	return dsu_value_unsigned(dsu_event_field(event, name));
}

const char *dsu_event_text(const struct dsu_event *event, const char *name)
{
	const struct dsu_value *value = dsu_event_field(event, name);

	return value && value->type == DSU_TYPE_STRING ? value->string : "";
}

int64_t dsu_note_duration(const struct dsu_event *note)
{
	return (int64_t)MIN(dsu_event_number(note, "duration_ns"), DSU_TIME_MAX);
}

int64_t dsu_event_time(const struct dsu_event *event)
{
	return event->ts;
}

/* This is the error of the map from the clock of a capture's host, if that is not host 0. */
static int64_t bound_of_host(const struct dsu_event *event)
{
	const struct dsu_time_base *base = event->source->clock;

	if (!base->fit || !base->reference)
		return 0;
	return dsu_clock_bound(base->reference->fit->segments.items,
			       MAX(dsu_clock_map(event->segment, event->cycles), 0));
}

int64_t dsu_event_bound(const struct dsu_event *event)
{
	const struct dsu_time_base *base = event->source->clock;
	int64_t bound = base->fit ? base->fit->bound_ns : base->bound_ns;

	if (event->segment)
		bound = dsu_add_bounds(dsu_clock_bound(event->segment, event->cycles),
				       bound_of_host(event));
	return bound == DSU_UNBOUNDED ? -1 : bound;
}

const char *dsu_event_name(const struct dsu_event *event)
{
	return event->class->name;
}

const char *dsu_event_source(const struct dsu_event *event)
{
	return event->source->name;
}

enum dsu_domain dsu_event_domain(const struct dsu_event *event)
{
	return event->source->domain;
}

uint32_t dsu_event_thread(const struct dsu_event *event)
{
	return event->thread;
}

uint64_t dsu_event_cycles(const struct dsu_event *event)
{
	return event->cycles;
}

const char *dsu_value_name(const struct dsu_value *value)
{
	return value->name;
}

enum dsu_type dsu_value_type(const struct dsu_value *value)
{
	return value->type;
}

uint64_t dsu_value_unsigned(const struct dsu_value *value)
{
	return dsu_value_is_integer(value) ? value->bits : 0;
}

int64_t dsu_value_signed(const struct dsu_value *value)
{
	return (int64_t)dsu_value_unsigned(value);
}

double dsu_value_float(const struct dsu_value *value)
{
	return value && value->type == DSU_TYPE_FLOAT ? value->real : 0;
}

const char *dsu_value_string(const struct dsu_value *value)
{
	return value ? value->string : NULL;
}

bool dsu_value_is_cut(const struct dsu_value *value)
{
	return value && value->type == DSU_TYPE_ARRAY && value->bits;
}

bool dsu_field_remark(const struct dsu_value *field, enum dsu_remark kind, struct dsu_value *remark)
{
	*remark = (struct dsu_value){ .name = field->name, .last = true, .span = 1 };
	if (kind == DSU_REMARK_CUT) {
		remark->type = DSU_TYPE_BOOL;
		remark->bits = dsu_value_is_cut(field);
	} else if (dsu_value_is_integer(field)) {
		remark->type = DSU_TYPE_STRING;
		remark->string = field->string;
	}
	return remark->bits || remark->string;
}

const struct dsu_value *dsu_value_first(const struct dsu_value *value)
{
	return value->span > 1 ? value + 1 : NULL;
}

const struct dsu_value *dsu_value_next(const struct dsu_value *value)
{
	return dsu_value_after(value);
}

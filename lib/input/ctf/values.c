// SPDX-License-Identifier: MIT
/* The bytes of an event's record, as our values. */
#include "input/ctf/classes.h"

static uint64_t take_integer(struct dsu_ctf_cursor *in, const struct dsu_ctf_type *type)
{
	uint64_t bits = dsu_ctf_take_number(in);

	return type->kind == DSU_CTF_SIGNED ? bits >> 1 ^ -(bits & 1) : bits;
}

static const struct dsu_ctf_type *take_choice(struct dsu_ctf_cursor *in,
					      const struct dsu_ctf_type *type)
{
	static const struct dsu_ctf_type absent = { .kind = DSU_CTF_ABSENT, .span = 1 };
	uint64_t index = dsu_ctf_take_number(in);

	if (index >= type->count)
		return &absent;
	for (type++; index; index--)
		type += type->span;
	return type;
}

static void skip_compound(struct dsu_ctf_cursor *in, const struct dsu_ctf_type *type);

static inline void skip(struct dsu_ctf_cursor *in, const struct dsu_ctf_type *type)
{
	if (type->kind > DSU_CTF_STRING)
		skip_compound(in, type);
	else if (type->kind == DSU_CTF_STRING)
		dsu_ctf_take_text(in);
	else if (type->kind != DSU_CTF_ABSENT)
		dsu_ctf_take_number(in);
}

static void skip_compound(struct dsu_ctf_cursor *in, const struct dsu_ctf_type *type)
{
	const struct dsu_ctf_type *part = type + 1;

	if (type->kind == DSU_CTF_VARIANT) {
		skip(in, take_choice(in, type));
	} else if (type->kind == DSU_CTF_ARRAY) {
		for (uint64_t left = dsu_ctf_take_number(in); left && !in->failed; left--)
			skip(in, part);
	} else {
		for (; part < type + type->span; part += part->span)
			skip(in, part);
	}
}

uint64_t dsu_ctf_member(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			const struct dsu_ctf_type *member)
{
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(record->data, record->size);

	for (const struct dsu_ctf_type *type = class->scopes[0]; type < member;) {
		bool holds_it = type + type->span > member;

		if (!holds_it)
			skip(&in, type);
		type += holds_it ? 1 : type->span;
	}
	return take_integer(&in, member);
}

static const char *label_of(const struct dsu_ctf_type *type, uint64_t bits)
{
	struct dsu_ctf_cursor in = type->labels;

	for (uint32_t i = 0; i < type->count; i++) {
		const char *label = dsu_ctf_take_text(&in);
		uint64_t low = dsu_ctf_take_number(&in), high = dsu_ctf_take_number(&in);

		if (bits - low <= high - low)
			return label;
	}
	return NULL;
}

/* Each of these appends to @out, and gives false if memory is short. */
static bool convert(dsu_values *out, struct dsu_ctf_cursor *in, const struct dsu_ctf_type *type,
		    const char *name, bool last);

/* @last: whether the last member is the last of its siblings. */
static bool convert_members(dsu_values *out, struct dsu_ctf_cursor *in,
			    const struct dsu_ctf_type *type, bool last)
{
	const struct dsu_ctf_type *end = type + type->span;

	for (type++; type < end; type += type->span) {
		if (!convert(out, in, type, type->name, last && type + type->span == end))
			return false;
	}
	return true;
}

static bool convert_elements(dsu_values *out, struct dsu_ctf_cursor *in,
			     const struct dsu_ctf_type *type)
{
	for (uint64_t left = dsu_ctf_take_number(in); left; left--) {
		if (in->failed)
			left = 1;
		if (!convert(out, in, type + 1, NULL, left == 1))
			return false;
	}
	return true;
}

static bool convert(dsu_values *out, struct dsu_ctf_cursor *in, const struct dsu_ctf_type *type,
		    const char *name, bool last)
{
	static const uint8_t types[] = {
		[DSU_CTF_BOOL] = DSU_TYPE_BOOL,	    [DSU_CTF_UNSIGNED] = DSU_TYPE_UNSIGNED,
		[DSU_CTF_SIGNED] = DSU_TYPE_SIGNED, [DSU_CTF_REAL] = DSU_TYPE_FLOAT,
		[DSU_CTF_STRING] = DSU_TYPE_STRING, [DSU_CTF_STRUCT] = DSU_TYPE_STRUCT,
		[DSU_CTF_ARRAY] = DSU_TYPE_ARRAY,
	};
	size_t index = out->count;
	struct dsu_value *value;
	bool stored;

	while (type->kind == DSU_CTF_VARIANT)
		type = take_choice(in, type);
	value = index < out->capacity ? &out->items[out->count++] : dsu_vector_extend(out, 1);
	if (!value)
		return false;
	*value = (struct dsu_value){ .name = name,
				     .type = types[type->kind],
				     .size = type->size,
				     .hex = type->hex,
				     .last = last,
				     .span = 1 };
	if (type->kind == DSU_CTF_STRING) {
		value->string = dsu_ctf_take_text(in);
	} else if (type->kind > DSU_CTF_STRING) {
		stored = type->kind == DSU_CTF_STRUCT ? convert_members(out, in, type, true) :
							convert_elements(out, in, type);
		out->items[index].span = out->count - index;
		return stored;
	} else if (type->kind != DSU_CTF_ABSENT) {
		value->bits = take_integer(in, type);
		if (type->count)
			value->string = label_of(type, value->bits);
	}
	return true;
}

/* This gives the members of the scopes from @first to @last as one list. */
static const struct dsu_value *list(const struct dsu_event *event, struct dsu_ctf_values *cache,
				    enum dsu_ctf_scope first, enum dsu_ctf_scope last)
{
	const struct dsu_ctf_class *class = event->class->private;
	const struct dsu_ctf_record *record = event->handle;
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(record->data, record->size);

	if (cache->of == record)
		return cache->values.count ? cache->values.items : NULL;
	cache->of = record;
	cache->values.count = 0;
	for (enum dsu_ctf_scope scope = 0; scope <= last; scope++) {
		if (scope < first) {
			skip(&in, class->scopes[scope]);
		} else if (!convert_members(&cache->values, &in, class->scopes[scope],
					    scope == last || class->scopes[last]->span == 1)) {
			event->class->timeline->out_of_memory = true;
			cache->values.count = 0;
			break;
		}
	}
	return cache->values.count ? cache->values.items : NULL;
}

static struct dsu_ctf_trace *trace_of(const struct dsu_event *event)
{
	return ((const struct dsu_ctf_class *)event->class->private)->trace;
}

static const struct dsu_value *fields(const struct dsu_event *event)
{
	return list(event, &trace_of(event)->fields, DSU_CTF_PAYLOAD, DSU_CTF_PAYLOAD);
}

static void read_as_floats(struct dsu_value *array)
{
	for (struct dsu_value *value = array + 1; value < array + array->span; value++) {
		float single;

		if (value->type != DSU_TYPE_UNSIGNED || value->size < sizeof(single))
			continue;
		memcpy(&single, &value->bits, sizeof(single));
		if (value->size == sizeof(single))
			value->real = single;
		value->type = DSU_TYPE_FLOAT;
		value->hex = false;
	}
}

/* The helpers leave the list, and each array learns from its own whether it was cut. */
static void fold_helpers(dsu_values *values, const struct dsu_ctf_type *payload)
{
	struct dsu_value *from = values->items, *to = from, *latest = to;

	for (const struct dsu_ctf_type *type = payload + 1; type < payload + payload->span;
	     type += type->span) {
		uint32_t span = from->span;

		if (type->helper == DSU_CTF_ARRAY_CUT) {
			latest->bits = !!from->bits;
		} else if (type->helper == DSU_CTF_ARRAY_FLOATS) {
			read_as_floats(from + span);
		} else if (!type->helper) {
			latest = memmove(to, from, span * sizeof(*to));
			to += span;
		}
		from += span;
	}
	latest->last = true;
	values->count = to - values->items;
}

static const struct dsu_value *fields_with_arrays(const struct dsu_event *event)
{
	const struct dsu_ctf_class *class = event->class->private;
	bool is_new = class->trace->fields.of != event->handle;
	const struct dsu_value *first = fields(event);

	if (first && is_new)
		fold_helpers(&class->trace->fields.values, class->scopes[DSU_CTF_PAYLOAD]);
	return first;
}

static const struct dsu_value *fields_of_log(const struct dsu_event *event)
{
	struct dsu_ctf_trace *trace = trace_of(event);
	bool is_new = trace->fields.of != event->handle;
	const struct dsu_value *format = fields(event);

	if (format && is_new) {
		dsu_format_message(trace->message, format->string, dsu_value_after(format));
		trace->fields.values.items[0] = dsu_message_field(trace->message);
	}
	return format;
}

static const struct dsu_value *context(const struct dsu_event *event)
{
	/* In our own CTF the context holds only what an event has anyway. */
	if (trace_of(event)->card)
		return NULL;
	return list(event, &trace_of(event)->context, DSU_CTF_COMMON_CONTEXT, DSU_CTF_OWN_CONTEXT);
}

static bool enumerator(const struct dsu_class *class, const char *field, const char *label,
		       uint64_t *bits)
{
	const struct dsu_ctf_class *self = class->private;
	const struct dsu_ctf_type *payload = self->scopes[DSU_CTF_PAYLOAD];

	for (const struct dsu_ctf_type *type = payload + 1; type < payload + payload->span;
	     type += type->span) {
		struct dsu_ctf_cursor in = type->labels;

		if (type->kind >= DSU_CTF_STRUCT || strcmp(type->name, field) != 0)
			continue;
		for (uint32_t i = 0; i < type->count; i++) {
			const char *text = dsu_ctf_take_text(&in);

			*bits = dsu_ctf_take_number(&in);
			dsu_ctf_take_number(&in);
			if (!label || !strcmp(text, label))
				return true;
		}
	}
	return false;
}

const struct dsu_class_ops dsu_ctf_class_ops = { fields, context, .enumerator = enumerator };
const struct dsu_class_ops dsu_ctf_array_ops = { fields_with_arrays, context,
						 .enumerator = enumerator };
const struct dsu_class_ops dsu_ctf_log_ops = { .fields = fields_of_log, .context = context };

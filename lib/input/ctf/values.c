// SPDX-License-Identifier: MIT
/* Babeltrace's fields as our values. */
#include "input/ctf/ctf.h"

/* What lies deeper in a field is given as absent. */
#define DEPTH_MAX 64

static bool is_a(bt_field_class_type type, bt_field_class_type kind)
{
	return bt_field_class_type_is(type, kind);
}

uint64_t dsu_ctf_number(const bt_field *field, uint64_t fallback)
{
	bt_field_class_type type = field ? bt_field_get_class_type(field) :
					   BT_FIELD_CLASS_TYPE_BOOL;

	if (is_a(type, BT_FIELD_CLASS_TYPE_UNSIGNED_INTEGER))
		return bt_field_integer_unsigned_get_value(field);
	if (is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER))
		return bt_field_integer_signed_get_value(field);
	return fallback;
}

static const char *label_of(const bt_field *field, bool is_signed)
{
	bt_field_class_enumeration_mapping_label_array labels;
	uint64_t count;

	if (is_signed ? bt_field_enumeration_signed_get_mapping_labels(field, &labels, &count) :
			bt_field_enumeration_unsigned_get_mapping_labels(field, &labels, &count))
		return NULL;
	return count ? labels[0] : NULL;
}

static void convert_scalar(struct dsu_value *value, const bt_field *field, bt_field_class_type type)
{
	const bt_field_class *class = bt_field_borrow_class_const(field);

	if (is_a(type, BT_FIELD_CLASS_TYPE_INTEGER)) {
		bool is_signed = is_a(type, BT_FIELD_CLASS_TYPE_SIGNED_INTEGER);

		value->type = is_signed ? DSU_TYPE_SIGNED : DSU_TYPE_UNSIGNED;
		value->bits = dsu_ctf_number(field, 0);
		value->size = (bt_field_class_integer_get_field_value_range(class) + 7) / 8;
		value->hex = bt_field_class_integer_get_preferred_display_base(class) == 16;
		if (is_a(type, BT_FIELD_CLASS_TYPE_ENUMERATION))
			value->string = label_of(field, is_signed);
	} else if (type == BT_FIELD_CLASS_TYPE_STRING) {
		value->type = DSU_TYPE_STRING;
		value->string = bt_field_string_get_value(field);
	} else if (is_a(type, BT_FIELD_CLASS_TYPE_REAL)) {
		bool single = type == BT_FIELD_CLASS_TYPE_SINGLE_PRECISION_REAL;

		value->type = DSU_TYPE_FLOAT;
		value->size = single ? sizeof(float) : sizeof(double);
		value->real = single ? bt_field_real_single_precision_get_value(field) :
				       bt_field_real_double_precision_get_value(field);
	} else if (type == BT_FIELD_CLASS_TYPE_BOOL) {
		value->type = DSU_TYPE_BOOL;
		value->bits = bt_field_bool_get_value(field);
	} else if (type == BT_FIELD_CLASS_TYPE_BIT_ARRAY) {
		value->type = DSU_TYPE_UNSIGNED;
		value->bits = bt_field_bit_array_get_value_as_integer(field);
		value->size = sizeof(value->bits);
		value->hex = true;
	}
}

/* Each of these appends to @out, and gives false if memory is short. */
static bool convert(dsu_values *out, const bt_field *field, const char *name, bool last, int depth);

/* @last: whether the last member is the last of its siblings. */
static bool convert_members(dsu_values *out, const bt_field *field, bool last, int depth)
{
	const bt_field_class *class = bt_field_borrow_class_const(field);
	uint64_t count = bt_field_class_structure_get_member_count(class);

	for (uint64_t i = 0; i < count; i++) {
		if (!convert(out, bt_field_structure_borrow_member_field_by_index_const(field, i),
			     bt_field_class_structure_member_get_name(
				     bt_field_class_structure_borrow_member_by_index_const(class,
											   i)),
			     last && i + 1 == count, depth))
			return false;
	}
	return true;
}

static bool convert_elements(dsu_values *out, const bt_field *field, int depth)
{
	uint64_t count = bt_field_array_get_length(field);

	for (uint64_t i = 0; i < count; i++) {
		if (!convert(out, bt_field_array_borrow_element_field_by_index_const(field, i),
			     NULL, i + 1 == count, depth))
			return false;
	}
	return true;
}

#if DSU_BABELTRACE_2_1
static bool convert_blob(dsu_values *out, const bt_field *field)
{
	const uint8_t *bytes = bt_field_blob_get_data_const(field);
	uint64_t count = bt_field_blob_get_length(field);

	for (uint64_t i = 0; i < count; i++) {
		if (!dsu_vector_push(out, (struct dsu_value){ .type = DSU_TYPE_UNSIGNED,
							      .size = 1,
							      .hex = true,
							      .last = i + 1 == count,
							      .span = 1,
							      .bits = bytes[i] }))
			return false;
	}
	return true;
}
#endif

static bool convert(dsu_values *out, const bt_field *field, const char *name, bool last, int depth)
{
	bool present = field && depth < DEPTH_MAX, stored = true;
	bt_field_class_type type = present ? bt_field_get_class_type(field) : 0;
	size_t index = out->count;
	struct dsu_value *value;

	if (is_a(type, BT_FIELD_CLASS_TYPE_VARIANT))
		return convert(out, bt_field_variant_borrow_selected_option_field_const(field),
			       name, last, depth + 1);
	if (is_a(type, BT_FIELD_CLASS_TYPE_OPTION))
		return convert(out, bt_field_option_borrow_field_const(field), name, last,
			       depth + 1);
	value = dsu_vector_extend(out, 1);
	if (!value)
		return false;
	*value = (struct dsu_value){ .name = name, .last = last };
	if (type == BT_FIELD_CLASS_TYPE_STRUCTURE) {
		value->type = DSU_TYPE_STRUCT;
		stored = convert_members(out, field, true, depth + 1);
	} else if (is_a(type, BT_FIELD_CLASS_TYPE_ARRAY)) {
		value->type = DSU_TYPE_ARRAY;
		stored = convert_elements(out, field, depth + 1);
#if DSU_BABELTRACE_2_1
	} else if (is_a(type, BT_FIELD_CLASS_TYPE_BLOB)) {
		value->type = DSU_TYPE_ARRAY;
		stored = convert_blob(out, field);
#endif
	} else if (present) {
		convert_scalar(value, field, type);
	}
	out->items[index].span = out->count - index;
	return stored;
}

static bool has_members(const bt_field *field)
{
	return field &&
	       bt_field_class_structure_get_member_count(bt_field_borrow_class_const(field));
}

/* The members of two structs, either of which may be NULL, as one list. */
static const struct dsu_value *list(const struct dsu_event *event, struct dsu_ctf_values *cache,
				    const bt_field *first, const bt_field *second)
{
	if (cache->of != event->handle) {
		cache->of = event->handle;
		cache->values.count = 0;
		if ((first && !convert_members(&cache->values, first, !has_members(second), 0)) ||
		    (second && !convert_members(&cache->values, second, true, 0))) {
			event->class->timeline->out_of_memory = true;
			cache->values.count = 0;
		}
	}
	return cache->values.count ? cache->values.items : NULL;
}

static const struct dsu_value *fields(const struct dsu_event *event)
{
	struct dsu_ctf_trace *trace = event->class->private;

	return list(event, &trace->fields, bt_event_borrow_payload_field_const(event->handle),
		    NULL);
}

static const struct dsu_value *context(const struct dsu_event *event)
{
	struct dsu_ctf_trace *trace = event->class->private;

	/* In our own CTF the context holds only what an event has anyway. */
	if (trace->card)
		return NULL;
	return list(event, &trace->context,
		    bt_event_borrow_common_context_field_const(event->handle),
		    bt_event_borrow_specific_context_field_const(event->handle));
}

const struct dsu_class_ops dsu_ctf_class_ops = { fields, context };

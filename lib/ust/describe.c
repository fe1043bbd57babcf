// SPDX-License-Identifier: MIT
/* A declaration in LTTng-UST's terms. */
#include "ust/event.h"

#include <stdio.h>
#include "base/label.h"

/* LTTng refuses tracepoints of one name and different signatures, such as two logs'. */
#define SIGNATURE "dsutrace"
/* LTTng cuts a longer name short, and may then take two for one. */
#define ENUM_NAME_MAX 200

/* This tells the readers to draw the event as a curve. */
static const char *counter_uri = "dsutrace:counter";

static uint8_t alignment_of(size_t size)
{
	return MAX(MIN(size, lttng_ust_rb_alignof(uint64_t)), 1);
}

static union dsu_ust_type type_of(uint8_t code)
{
	unsigned int format = code >> DSU__TYPE_FORMAT_SHIFT, size = code & DSU__TYPE_SIZE_MASK;
	unsigned int mantissa = size == sizeof(float) ? FLT_MANT_DIG : DBL_MANT_DIG;
	union dsu_ust_type type;

	memset(&type, 0, sizeof(type));
	if (format == DSU__FORMAT_STRING) {
		type.string = (struct lttng_ust_type_string){
			.parent.type = lttng_ust_type_string,
			.struct_size = sizeof(type.string),
			.encoding = lttng_ust_string_encoding_UTF8,
		};
	} else if (format == DSU__FORMAT_FLOAT) {
		type.real = (struct lttng_ust_type_float){
			.parent.type = lttng_ust_type_float,
			.struct_size = sizeof(type.real),
			.exp_dig = size * CHAR_BIT - mantissa,
			.mant_dig = mantissa,
			.alignment = alignment_of(size) * CHAR_BIT,
		};
	} else {
		type.integer = (struct lttng_ust_type_integer){
			.parent.type = lttng_ust_type_integer,
			.struct_size = sizeof(type.integer),
			.size = size * CHAR_BIT,
			.alignment = alignment_of(size) * CHAR_BIT,
			.signedness = !!(code & DSU__TYPE_SIGNED),
			.base = format == DSU__FORMAT_HEX ? 16 : 10,
		};
	}
	return type;
}

/* The part's name is @name between @prefix and @suffix. This and the next two fail if memory is short. */
static bool add_part(struct dsu__ust_event *event, struct lttng_ust_event_field *part,
		     const char *prefix, const char *name, const char *suffix)
{
	char *whole;

	if (asprintf(&whole, "%s%s%s", prefix, name, suffix) < 0)
		return false;
	part->struct_size = sizeof(*part);
	part->name = whole;
	event->part_list[event->class.nr_fields++] = part;
	return true;
}

static bool add_array(struct dsu__ust_event *event, struct dsu_ust_field *field, const char *name)
{
	struct lttng_ust_event_field *length = &field->parts[1], *cut = &field->parts[2];
	bool has_floats = field->format == DSU__FORMAT_FLOAT;

	/* LTTng has only arrays of integers, so floats go as their bits, and the length's name says so. */
	if (has_floats)
		field->type = type_of(DSU__FORMAT_HEX << DSU__TYPE_FORMAT_SHIFT | field->size);
	field->length_type = type_of(sizeof(uint16_t));
	field->cut_type = type_of(sizeof(uint8_t));
	length->type = &field->length_type.common;
	cut->type = &field->cut_type.common;
	field->parts->type = &field->sequence.parent;
	/* As in LTTng's own sequences, a filter finds the length with the elements. */
	length->nofilter = true;
	if (!add_part(event, length, "_", name, has_floats ? "_floats" : "_length"))
		return false;
	field->sequence = (struct lttng_ust_type_sequence){
		.parent.type = lttng_ust_type_sequence,
		.struct_size = sizeof(field->sequence),
		.length_name = length->name,
		.elem_type = &field->type.common,
	};
	return add_part(event, field->parts, "", name, "") &&
	       add_part(event, cut, "_", name, "_cut");
}

static bool has_value(const struct dsu__ust_label *first, const struct dsu__ust_label *end,
		      int64_t value)
{
	while (first < end && first->value != value)
		first++;
	return first < end;
}

static bool add_labels(struct dsu__ust_event *event, struct dsu_ust_field *field, uint32_t code,
		       const struct dsu__ust_label *labels)
{
	const struct lttng_ust_enum_entry **list;
	size_t count = 0;
	char *name;

	while (labels[count].name)
		count++;
	list = calloc(count + 1, sizeof(void *));
	field->labels = (struct lttng_ust_enum_desc){
		.struct_size = sizeof(field->labels),
		.entries = list,
		.probe_desc = &event->provider,
	};
	if (!list ||
	    asprintf(&name, "%.*s_%x", ENUM_NAME_MAX, event->provider.provider_name, code) < 0)
		return false;
	field->labels.name = name;
	for (const struct dsu__ust_label *label = labels; label->name; label++) {
		struct lttng_ust_enum_value value = { label->value, !!(code & DSU__TYPE_SIGNED) };
		const char *text = dsu_label_of(label->name);
		struct lttng_ust_enum_entry *entry;

		if (has_value(labels, label, label->value))
			continue;
		entry = malloc(sizeof(*entry) + strlen(text) + 1);
		if (!entry)
			return false;
		*entry = (struct lttng_ust_enum_entry){
			.struct_size = sizeof(*entry),
			.start = value,
			.end = value,
			.string = memcpy(entry + 1, text, strlen(text) + 1),
		};
		list[field->labels.nr_entries++] = entry;
	}
	field->enumeration = (struct lttng_ust_type_enum){
		.parent.type = lttng_ust_type_enum,
		.struct_size = sizeof(field->enumeration),
		.desc = &field->labels,
		.container_type = &field->type.common,
	};
	field->parts->type = &field->enumeration.parent;
	return true;
}

static bool add_field(struct dsu__ust_event *event, const struct dsu__ust_field *declared,
		      const struct dsu__ust_label *labels)
{
	struct dsu_ust_field *field = &event->fields[event->field_count++];
	uint8_t code = declared->type;

	field->format = code >> DSU__TYPE_FORMAT_SHIFT;
	field->size = code & DSU__TYPE_SIZE_MASK;
	field->alignment = alignment_of(field->size);
	field->is_array = declared->type & DSU__TYPE_ARRAY;
	field->is_bounded = declared->type & DSU__TYPE_BOUNDED;
	field->type = type_of(code);
	if (field->is_array)
		return add_array(event, field, declared->name);
	field->parts->type = &field->type.common;
	/* A filter would look for the NUL. */
	field->parts->nofilter = field->is_bounded;
	return add_part(event, field->parts, "", declared->name, "") &&
	       (!labels || add_labels(event, field, declared->type, labels));
}

static void free_event(struct dsu__ust_event *event)
{
	for (struct dsu_ust_field *field = event->fields;
	     field < event->fields + event->field_count; field++) {
		for (unsigned int i = 0; i < field->labels.nr_entries; i++)
			free((void *)field->labels.entries[i]);
		free((void *)field->labels.entries);
		free((void *)field->labels.name);
	}
	for (size_t i = 0; i < event->class.nr_fields; i++)
		free((void *)event->part_list[i]->name);
	free(event);
}

/* The names follow the fields in memory. */
static void name_event(struct dsu__ust_event *event, char *room, const char *provider,
		       const char *name)
{
	char *event_name = stpcpy(room, provider) + 1;

	memcpy(event_name, name, strlen(name) + 1);
	event->tracepoint = (struct lttng_ust_tracepoint){
		.struct_size = sizeof(event->tracepoint),
		.provider_name = room,
		.event_name = event_name,
		.signature = SIGNATURE,
	};
	event->class = (struct lttng_ust_tracepoint_class){
		.struct_size = sizeof(event->class),
		.fields = event->part_list,
		.probe_callback = dsu_ust_probe_of(event),
		.signature = SIGNATURE,
		.probe_desc = &event->provider,
	};
	event->description = (struct lttng_ust_event_desc){
		.struct_size = sizeof(event->description),
		.event_name = event_name,
		.probe_desc = &event->provider,
		.tp_class = &event->class,
	};
	event->provider = (struct lttng_ust_probe_desc){
		.struct_size = sizeof(event->provider),
		.provider_name = room,
		.event_desc = event->description_list,
		.nr_events = 1,
		.major = LTTNG_UST_PROVIDER_MAJOR,
		.minor = LTTNG_UST_PROVIDER_MINOR,
	};
	event->tracepoint_list[0] = &event->tracepoint;
	event->description_list[0] = &event->description;
}

struct dsu__ust_event *dsu_ust_describe(const char *provider, const char *name,
					const struct dsu__ust_field *fields,
					const struct dsu__ust_label *const *labels)
{
	struct dsu__ust_event *event;
	size_t count = 0;

	while (fields[count].name)
		count++;
	event = calloc(1, sizeof(*event) + count * sizeof(*event->fields) + strlen(provider) +
				  strlen(name) + 2);
	if (!event)
		return NULL;
	name_event(event, (char *)(event->fields + count), provider, name);
	if (count && fields->type & DSU__TYPE_COUNTER)
		event->description.model_emf_uri = &counter_uri;
	for (size_t i = 0; i < count; i++) {
		if (!add_field(event, &fields[i], labels ? labels[i] : NULL)) {
			free_event(event);
			return NULL;
		}
	}
	return event;
}

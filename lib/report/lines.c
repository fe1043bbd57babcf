// SPDX-License-Identifier: MIT
#include "report/lines.h"

#include <inttypes.h>
#include <stdio.h>

#define SOURCE_WIDTH 19
/* Fragments up to this size are copied with a fixed length, which takes no call. */
#define SHORT_FRAGMENT 32
#define SHORT_NAME 16

static size_t used(const struct dsu_output *out)
{
	return out->at - out->start;
}

static void prepare_source(struct dsu_lines *lines, const struct dsu_source *source)
{
	struct dsu_output *out = &lines->fragments;
	size_t offset = used(out);

	if (lines->style == DSU_LINES_JSON) {
		dsu_put_format(out,
			       ",\"domain\":\"%s\",\"source\":", dsu_domain_name(source->domain));
		dsu_put_quoted(out, source->name, DSU_ESCAPE_JSON);
	} else {
		dsu_put(out, "  ");
		dsu_put_escaped(out, source->name, DSU_ESCAPE_TEXT);
		dsu_put_format(out, "%*s", MAX(SOURCE_WIDTH - (int)strlen(source->name), 0) + 1,
			       "");
	}
	lines->sources[source->index] = (struct dsu_fragment){ offset, used(out) - offset };
}

static void prepare_class(struct dsu_lines *lines, const struct dsu_class *class)
{
	struct dsu_output *out = &lines->fragments;
	size_t offset = used(out);

	if (lines->style == DSU_LINES_JSON) {
		dsu_put(out, ",\"name\":");
		dsu_put_quoted(out, class->name, DSU_ESCAPE_JSON);
		dsu_put(out, ",\"fields\":{");
	} else {
		dsu_put_escaped(out, class->name, DSU_ESCAPE_TEXT);
	}
	lines->classes[class->index] = (struct dsu_fragment){ offset, used(out) - offset };
}

static void prepare_field(struct dsu_lines *lines, size_t index, const char *name)
{
	struct dsu_output *out = &lines->fragments;
	size_t offset = used(out);

	dsu_put_char(out, ' ');
	dsu_put_escaped(out, name, DSU_ESCAPE_TEXT);
	dsu_put_char(out, '=');
	lines->fields[index] = (struct dsu_fragment){ offset, used(out) - offset };
}

struct dsu_error *dsu_lines_init(struct dsu_lines *lines, const struct dsu_timeline *timeline,
				 enum dsu_line_style style, struct dsu_output *out)
{
	*lines = (struct dsu_lines){
		.out = out,
		.style = style,
		.origin = timeline->first_ts,
		.sources = calloc(timeline->sources.count + 1, sizeof(*lines->sources)),
		.classes = calloc(timeline->classes.count, sizeof(*lines->classes)),
		.fields = calloc(timeline->field_names.count + 1, sizeof(*lines->fields)),
		.second = INT64_MIN,
	};
	if (!lines->sources || !lines->classes || !lines->fields)
		return dsu_no_memory();
	for (unsigned int i = 0; i < ARRAY_SIZE(lines->triples); i++)
		sprintf(lines->triples[i], "%03u", i);
	DSU_TRY(dsu_output_init(&lines->fragments, -1, "memory"));
	dsu_vector_for_each(source, &timeline->sources)
		prepare_source(lines, *source);
	dsu_vector_for_each(class, &timeline->classes)
		prepare_class(lines, *class);
	for (size_t i = 0; style != DSU_LINES_JSON && i < timeline->field_names.count; i++)
		prepare_field(lines, i, timeline->field_names.items[i]);
	dsu_reserve(&lines->fragments, SHORT_FRAGMENT);
	return dsu_output_flush(&lines->fragments);
}

void dsu_lines_free(struct dsu_lines *lines)
{
	dsu_error_free(dsu_output_close(&lines->fragments));
	free(lines->sources);
	free(lines->classes);
	free(lines->fields);
}

static inline void put_fragment(const struct dsu_lines *lines, struct dsu_fragment fragment)
{
	const char *text = lines->fragments.start + fragment.offset;

	if (likely(fragment.size <= SHORT_FRAGMENT))
		lines->out->at = (char *)memcpy(dsu_reserve(lines->out, SHORT_FRAGMENT), text,
						SHORT_FRAGMENT) +
				 fragment.size;
	else
		dsu_put_bytes(lines->out, text, fragment.size);
}

/* An object of the fields' remarks of one kind follows the open one, unless it would be empty. */
static void put_json_remarks(struct dsu_output *out, const struct dsu_value *fields,
			     enum dsu_remark kind, const char *opening)
{
	struct dsu_value remark;

	dsu_for_each_value(field, fields) {
		if (!dsu_field_remark(field, kind, &remark))
			continue;
		dsu_put(out, opening);
		dsu_put_json_members(out, &remark);
		opening = ",";
	}
}

static void put_json_extras(struct dsu_output *out, const struct dsu_event *event,
			    const struct dsu_value *fields)
{
	const struct dsu_value *context;

	if (unlikely(event->class->has_remarks)) {
		put_json_remarks(out, fields, DSU_REMARK_LABEL, "},\"labels\":{");
		put_json_remarks(out, fields, DSU_REMARK_CUT, "},\"cut\":{");
	}
	context = dsu_event_context(event);
	if (context) {
		dsu_put(out, "},\"context\":{");
		dsu_put_json_members(out, context);
	}
}

static void put_json(const struct dsu_lines *lines, const struct dsu_event *event,
		     const char *thread_name)
{
	struct dsu_output *out = lines->out;
	const struct dsu_value *fields;

	dsu_put(out, "{\"ts\":");
	dsu_put_signed(out, event->ts);
	dsu_put(out, ",\"rel_ns\":");
	dsu_put_signed(out, (int64_t)((uint64_t)event->ts - lines->origin));
	put_fragment(lines, lines->sources[event->source->index]);
	if (event->thread) {
		dsu_put(out, ",\"thread\":");
		dsu_put_unsigned(out, event->thread);
	}
	if (thread_name) {
		dsu_put(out, ",\"thread_name\":");
		dsu_put_quoted(out, thread_name, DSU_ESCAPE_JSON);
	}
	if (dsu_source_is_on_card(event->source)) {
		dsu_put(out, ",\"cycles\":");
		dsu_put_unsigned(out, event->cycles);
	}
	put_fragment(lines, lines->classes[event->class->index]);
	fields = dsu_event_fields(event);
	dsu_put_json_members(out, fields);
	if (!event->class->plain_fields)
		put_json_extras(out, event, fields);
	dsu_put(out, "}}\n");
}

static void put_text_value(struct dsu_output *out, const struct dsu_value *value)
{
	if (likely(dsu_value_is_integer(value))) {
		char *at = dsu_reserve(out, DSU_NUMBER_MAX);

		if (value->hex)
			out->at = dsu_write_hex(at, dsu_value_shown_bits(value));
		else if (value->type == DSU_TYPE_SIGNED)
			out->at = dsu_write_signed(at, value->integer);
		else
			out->at = dsu_write_unsigned(at, value->bits);
		if (likely(!value->string))
			return;
		dsu_put_char(out, '(');
		dsu_put_escaped(out, value->string, DSU_ESCAPE_TEXT);
		dsu_put_char(out, ')');
	} else if (value->type == DSU_TYPE_STRING) {
		dsu_put_quoted(out, value->string, DSU_ESCAPE_TEXT);
	} else if (value->type == DSU_TYPE_FLOAT) {
		dsu_put_real(out, value->real, value->size == sizeof(float));
	} else if (value->type == DSU_TYPE_NONE) {
		dsu_put(out, "none");
	} else {
		dsu_put_char(out, value->type == DSU_TYPE_ARRAY ? '[' : '{');
		dsu_put_text_members(out, dsu_value_first(value), false);
		if (dsu_value_is_cut(value))
			dsu_put(out, value->span > 1 ? " ...cut" : "...cut");
		dsu_put_char(out, value->type == DSU_TYPE_ARRAY ? ']' : '}');
	}
}

void dsu_put_text_value(struct dsu_output *out, const struct dsu_value *value)
{
	put_text_value(out, value);
}

void dsu_put_text_members(struct dsu_output *out, const struct dsu_value *first, bool spaced)
{
	dsu_for_each_value(value, first) {
		if (spaced || value != first)
			dsu_put_char(out, ' ');
		if (value->name) {
			dsu_put_escaped(out, value->name, DSU_ESCAPE_TEXT);
			dsu_put_char(out, '=');
		}
		put_text_value(out, value);
	}
}

/*
 * This is dsu_put_text_members() for values that mostly have the names in the class's list from
 * @index on. It gives the index after them.
 */
static inline size_t put_listed_members(const struct dsu_lines *lines,
					const struct dsu_class *class, size_t index,
					const struct dsu_value *value, bool spaced)
{
	const char *const *names = class->timeline->field_names.items;
	size_t end = class->first_field + class->field_count;
	struct dsu_output *out = lines->out;
	char *at = out->at;

	for (; value && index < end && value->name == names[index]; index++, spaced = true) {
		struct dsu_fragment name = lines->fields[index];

		if (unlikely(name.size > SHORT_NAME || out->end - at < SHORT_NAME + DSU_NUMBER_MAX))
			break;
		memcpy(at, lines->fragments.start + name.offset + !spaced, SHORT_NAME);
		at += name.size - !spaced;
		if (dsu_value_is_integer(value) && !value->string && !value->hex &&
		    value->bits < ARRAY_SIZE(lines->triples)) {
			unsigned int zeroes = (value->bits < 10) + (value->bits < 100);

			memcpy(at,
			       &(uint32_t){ dsu_load32(lines->triples[value->bits]) >> 8 * zeroes },
			       sizeof(uint32_t));
			at += 3 - zeroes;
		} else {
			out->at = at;
			put_text_value(out, value);
			at = out->at;
		}
		value = dsu_value_after(value);
	}
	out->at = at;
	if (unlikely(value))
		dsu_put_text_members(out, value, spaced);
	return index;
}

static inline char *write_nine_digits(const struct dsu_lines *lines, char *at, uint32_t number)
{
	uint32_t millions = number / 1000000, thousands = number / 1000;

	memcpy(at, lines->triples[millions], sizeof(*lines->triples));
	memcpy(at + 3, lines->triples[thousands - 1000 * millions], sizeof(*lines->triples));
	memcpy(at + 6, lines->triples[number - 1000 * thousands], sizeof(*lines->triples));
	return at + 9;
}

static void prepare_second(struct dsu_lines *lines, int64_t second)
{
	struct tm date;

	lines->second = second;
	if (lines->style == DSU_LINES_WALL && localtime_r(&(time_t){ second }, &date))
		lines->second_size =
			strftime(lines->second_text, sizeof(lines->second_text), "%F %T.", &date);
	else
		lines->second_size = sprintf(lines->second_text, "%4" PRId64 ".", second);
}

static bool has_procname(const struct dsu_value *context, const char *name)
{
	dsu_for_each_value(value, context) {
		if (value->type == DSU_TYPE_STRING && !strcmp(value->name, "procname"))
			return !strcmp(value->string, name);
	}
	return false;
}

/* This ends the line. The context's names are in the class's list from @index on. */
static inline void put_context(const struct dsu_lines *lines, const struct dsu_event *event,
			       size_t index, const char *thread_name)
{
	const struct dsu_value *context = dsu_event_context(event);
	struct dsu_output *out = lines->out;

	if (context) {
		dsu_put(out, "  (");
		put_listed_members(lines, event->class, index, context, false);
		if (thread_name && has_procname(context, thread_name))
			thread_name = NULL;
	} else if (event->thread) {
		dsu_put(out, "  (thread=");
		dsu_put_unsigned(out, event->thread);
	}
	if (thread_name) {
		dsu_put(out, " thread_name=");
		dsu_put_quoted(out, thread_name, DSU_ESCAPE_TEXT);
	}
	if (context || event->thread)
		dsu_put_char(out, ')');
	dsu_put_char(out, '\n');
}

static void put_recent_context(struct dsu_lines *lines, const struct dsu_event *event, size_t index,
			       const char *thread_name)
{
	/* All idle threads have the id 0. */
	struct dsu_context_text *recent =
		&lines->contexts[(event->thread ?: ~event->source->index) %
				 ARRAY_SIZE(lines->contexts)];
	const char *procname = event->class->ops->procname(event);
	char *at = dsu_reserve(lines->out, DSU_OUTPUT_STEP);

	if (unlikely(thread_name && strcmp(thread_name, procname) != 0))
		return put_context(lines, event, index, thread_name);
	if (likely(recent->procname == procname && recent->thread == event->thread)) {
		lines->out->at =
			(char *)memcpy(at, recent->text, sizeof(recent->text)) + recent->size;
		return;
	}
	put_context(lines, event, index, NULL);
	recent->size = lines->out->at - at;
	recent->procname = recent->size <= sizeof(recent->text) ? procname : NULL;
	recent->thread = event->thread;
	memcpy(recent->text, at, sizeof(recent->text));
}

static void put_text(struct dsu_lines *lines, const struct dsu_event *event,
		     const char *thread_name)
{
	uint64_t ns = lines->style == DSU_LINES_WALL ?
			      MAX(event->ts, 0) :
			      (uint64_t)MAX(event->ts, lines->origin) - lines->origin;
	struct dsu_output *out = lines->out;
	size_t index;
	char *at;

	if (unlikely((int64_t)(ns / NSEC_PER_SEC) != lines->second))
		prepare_second(lines, (int64_t)(ns / NSEC_PER_SEC));
	at = dsu_reserve(out, sizeof(lines->second_text) + DSU_NUMBER_MAX);
	memcpy(at, lines->second_text, sizeof(lines->second_text));
	out->at = write_nine_digits(lines, at + lines->second_size,
				    ns - lines->second * NSEC_PER_SEC);
	put_fragment(lines, lines->sources[event->source->index]);
	put_fragment(lines, lines->classes[event->class->index]);
	index = put_listed_members(lines, event->class, event->class->first_field,
				   dsu_event_fields(event), true);
	if (!event->class->tracepoint && event->class->ops->procname)
		put_recent_context(lines, event, index, thread_name);
	else
		put_context(lines, event, index, thread_name);
}

void dsu_lines_put(struct dsu_lines *lines, const struct dsu_event *event, const char *thread_name)
{
	if (lines->style == DSU_LINES_JSON)
		put_json(lines, event, thread_name);
	else
		put_text(lines, event, thread_name);
}

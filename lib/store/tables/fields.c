// SPDX-License-Identifier: MIT
/*
 * The bytes of an event begin with a number, 7 bits to a byte. AS_LINES is followed by lines of JSON
 * and a zero: each line is a mark and one member of an object. A greater number says which text
 * describes the payload that follows. That text has a line for each field: its type, size and key.
 */
#include "store/tables/fields.h"

enum {
	NO_FIELDS = 1,
	AS_LINES,
	FIRST_LAYOUT,
};

enum mark {
	MARK_FIELD = 'f',
	/* It is a field with an integer above INT64_MAX. */
	MARK_LARGE = 'F',
	MARK_LABEL = 'l',
	MARK_CONTEXT = 'c',
	MARK_CUT = 'x',
};

#define NUMBER_BYTES_MAX 5

struct dsu_error *dsu_field_packer_init(struct dsu_field_packer *packer,
					struct dsu_text_list *texts,
					const struct dsu_timeline *timeline)
{
	*packer = (struct dsu_field_packer){
		.texts = texts,
		.layouts = calloc(timeline->classes.count, sizeof(*packer->layouts)),
	};
	return packer->layouts ? dsu_output_init(&packer->json, -1, "memory") : dsu_no_memory();
}

void dsu_field_packer_free(struct dsu_field_packer *packer)
{
	free(packer->layouts);
	dsu_error_free(dsu_output_close(&packer->json));
}

static uint32_t layout_of(struct dsu_field_packer *packer, const struct dsu_event *event)
{
	const struct dsu_class *class = event->class;
	struct dsu_output *out = &packer->json;

	if (class->tracepoint && !class->field_count)
		return NO_FIELDS;
	if (!class->tracepoint || !class->plain_fields)
		return AS_LINES;
	out->at = out->start;
	dsu_for_each_value(value, dsu_event_fields(event)) {
		dsu_put_bytes(out, (char[]){ (char)('0' + value->type), (char)('0' + value->size) },
			      2);
		dsu_put_quoted(out, value->name, DSU_ESCAPE_JSON);
		dsu_put(out, ":\n");
	}
	dsu_put_char(out, '\0');
	return FIRST_LAYOUT + (uint32_t)dsu_text_number(packer->texts, out->start);
}

static void put_line(struct dsu_output *out, enum mark mark, const struct dsu_value *value)
{
	const struct dsu_value *first = dsu_value_first(value);
	struct dsu_value lone = *value;

	for (uint32_t i = 0; mark == MARK_FIELD && i < value->span; i++) {
		if (value[i].type == DSU_TYPE_UNSIGNED && value[i].bits > INT64_MAX)
			mark = MARK_LARGE;
	}
	dsu_put_char(out, mark);
	if (first) {
		dsu_put_quoted(out, value->name, DSU_ESCAPE_JSON);
		dsu_put(out, value->type == DSU_TYPE_ARRAY ? ":[" : ":{");
		dsu_put_json_members(out, first);
		dsu_put_char(out, value->type == DSU_TYPE_ARRAY ? ']' : '}');
	} else {
		lone.last = true;
		dsu_put_json_members(out, &lone);
	}
	dsu_put_char(out, '\n');
}

static void put_lines(struct dsu_output *out, const struct dsu_event *event, bool with_context)
{
	struct dsu_value remark;

	out->at = out->start;
	dsu_for_each_value(value, dsu_event_fields(event)) {
		put_line(out, MARK_FIELD, value);
		if (!event->class->has_remarks)
			continue;
		if (dsu_field_remark(value, DSU_REMARK_LABEL, &remark))
			put_line(out, MARK_LABEL, &remark);
		if (dsu_field_remark(value, DSU_REMARK_CUT, &remark))
			put_line(out, MARK_CUT, &remark);
	}
	dsu_for_each_value(value, with_context ? dsu_event_context(event) : NULL)
		put_line(out, MARK_CONTEXT, value);
	dsu_put_char(out, '\0');
}

/* A record may be padded, so this finds where its last field ends. */
static size_t payload_size(const struct dsu_event *event)
{
	const struct dsu_tracepoint *tp = event->class->tracepoint;
	size_t size = 0;

	if (likely(tp->size >= 0))
		return tp->size;
	for (unsigned int i = 0; i < tp->field_count; i++)
		size += tp->fields[i].size ?: strlen((const char *)event->payload + size) + 1;
	return size;
}

void dsu_pack_fields(struct dsu_field_packer *packer, dsu_bytes *bytes,
		     const struct dsu_event *event, bool with_context)
{
	uint32_t *known = &packer->layouts[event->class->index];
	uint32_t layout = likely(*known) ? *known : (*known = layout_of(packer, event));
	const void *data = event->payload;
	uint8_t *at;
	size_t size;

	if (layout == NO_FIELDS)
		return;
	if (layout == AS_LINES) {
		put_lines(&packer->json, event, with_context);
		packer->out_of_memory |= packer->json.errnum != 0;
		data = packer->json.start;
		size = packer->json.at - packer->json.start;
	} else {
		size = payload_size(event);
	}
	at = dsu_vector_extend(bytes, NUMBER_BYTES_MAX + size);
	if (unlikely(!at)) {
		packer->out_of_memory = true;
		return;
	}
	for (; layout > 0x7f; layout >>= 7)
		*at++ = layout | 0x80;
	*at++ = layout;
	bytes->count = (uint8_t *)mempcpy(at, data, size) - bytes->items;
}

struct dsu_error *dsu_field_unpacker_init(struct dsu_field_unpacker *unpacker)
{
	*unpacker = (struct dsu_field_unpacker){ 0 };
	DSU_TRY(dsu_output_init(&unpacker->lines, -1, "memory"));
	return dsu_output_init(&unpacker->json, -1, "memory");
}

void dsu_forget_large_fields(struct dsu_field_unpacker *unpacker)
{
	for (size_t i = 0; i < DSU_ROUNDED_KEYS_MAX; i++) {
		free(unpacker->large[i]);
		unpacker->large[i] = NULL;
	}
}

void dsu_field_unpacker_free(struct dsu_field_unpacker *unpacker)
{
	dsu_forget_large_fields(unpacker);
	dsu_error_free(dsu_output_close(&unpacker->lines));
	dsu_error_free(dsu_output_close(&unpacker->json));
}

static const uint8_t *read_value(struct dsu_value *value, unsigned int size, const uint8_t *at)
{
	unsigned int unused = (64 - 8 * size) & 63;
	float single;

	if (value->type == DSU_TYPE_STRING) {
		value->string = (const char *)at;
		return at + strlen(value->string) + 1;
	}
	memcpy(&value->bits, at, size);
	if (value->type == DSU_TYPE_SIGNED)
		value->integer = (int64_t)(value->bits << unused) >> unused;
	if (value->type == DSU_TYPE_FLOAT && size == sizeof(single))
		value->real = *(float *)memcpy(&single, at, sizeof(single));
	return at + size;
}

/* This appends the lines of one event to @out, and gives the end of its bytes. */
static const uint8_t *unpack_lines(struct dsu_output *out, const char *const *texts,
				   const uint8_t *at)
{
	uint32_t layout = 0;

	for (unsigned int shift = 0; !shift || at[-1] & 0x80; shift += 7)
		layout |= (uint32_t)(*at++ & 0x7f) << shift;
	if (layout == AS_LINES) {
		dsu_put(out, (const char *)at);
		return at + strlen((const char *)at) + 1;
	}
	for (const char *line = texts[layout - FIRST_LAYOUT], *end; *line; line = end + 1) {
		struct dsu_value value = { .type = line[0] - '0', .last = true, .span = 1 };

		end = strchr(line, '\n');
		at = read_value(&value, line[1] - '0', at);
		dsu_put_char(out, value.type == DSU_TYPE_UNSIGNED && value.bits > INT64_MAX ?
					  MARK_LARGE :
					  MARK_FIELD);
		dsu_put_bytes(out, line + 2, end - line - 2);
		dsu_put_json_members(out, &value);
		dsu_put_char(out, '\n');
	}
	return at;
}

static enum dsu_cell cell_of(const char *line)
{
	return *line == MARK_LABEL   ? DSU_CELL_LABELS :
	       *line == MARK_CONTEXT ? DSU_CELL_CONTEXT :
	       *line == MARK_CUT     ? DSU_CELL_CUT :
				       DSU_CELL_FIELDS;
}

/* This counts both quotes. */
static size_t key_size(const char *member)
{
	size_t size = 1;

	while (member[size] != '"')
		size += member[size] == '\\' ? 2 : 1;
	return size + 1;
}

static const char *find_namesake(const char *line, const char *other, const char *end)
{
	for (; other < end; other = strchr(other, '\n') + 1) {
		if (cell_of(other) == cell_of(line) &&
		    !strncmp(other + 1, line + 1, key_size(line + 1)))
			return other;
	}
	return NULL;
}

static void note_large(struct dsu_field_unpacker *unpacker, const char *member)
{
	size_t size = key_size(member);

	for (char **key = unpacker->large; key < unpacker->large + DSU_ROUNDED_KEYS_MAX; key++) {
		*key = *key ?: strndup(member, size);
		if (!*key || !strncmp(*key, member, size))
			return;
	}
}

bool dsu_unpack_fields(struct dsu_field_unpacker *unpacker, enum dsu_cell cell,
		       const char *const *texts, const uint8_t *bytes, size_t size)
{
	struct dsu_output *lines = &unpacker->lines, *out = &unpacker->json;
	const uint8_t *second;
	const char *of_second;
	size_t first_size;

	lines->at = lines->start;
	out->at = out->start;
	second = size ? unpack_lines(lines, texts, bytes) : NULL;
	first_size = lines->at - lines->start;
	if (size && second < bytes + size)
		unpack_lines(lines, texts, second);
	dsu_put_char(lines, '\0');
	if (lines->errnum)
		return false;
	of_second = lines->start + first_size;
	dsu_put_char(out, '{');
	for (const char *line = lines->start, *end; *line; line = end + 1) {
		const char *namesake =
			line >= of_second ? find_namesake(line, lines->start, of_second) : NULL;
		const char *rest = line + 1;

		end = strchr(line, '\n');
		if (cell_of(line) != cell || (namesake && !strncmp(namesake, line, end + 1 - line)))
			continue;
		if (unlikely(*line == MARK_LARGE))
			note_large(unpacker, rest);
		if (out->at > out->start + 1)
			dsu_put_char(out, ',');
		if (namesake) {
			rest += key_size(rest) - 1;
			dsu_put_bytes(out, line + 1, rest - line - 1);
			dsu_put(out, "_end");
		}
		dsu_put_bytes(out, rest, end - rest);
	}
	dsu_put_char(out, '}');
	return !out->errnum;
}

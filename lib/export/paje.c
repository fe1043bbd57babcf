// SPDX-License-Identifier: MIT
/*
 * The Paje format. Its types form a tree as its containers do, so each depth of track
 * has a type of container, with its own types of state, event and variable.
 */
#include "export/sorted.h"

#include <errno.h>
#include <math.h>

enum line {
	CONTAINER_TYPE,
	STATE_TYPE,
	EVENT_TYPE,
	VARIABLE_TYPE,
	LINK_TYPE,
	ENTITY_VALUE,
	CREATE,
	DESTROY,
	PUSH,
	POP,
	EVENT,
	SET,
	START_LINK,
	END_LINK,
	LINES
};

#define TYPE_FIELDS "Alias string", "Type string", "Name string"
#define PLACE_FIELDS "Time date", "Type string", "Container string"

/* Each ends with a NULL. */
static const char *const definitions[LINES][10] = {
	[CONTAINER_TYPE] = { "DefineContainerType", TYPE_FIELDS },
	[STATE_TYPE] = { "DefineStateType", TYPE_FIELDS },
	[EVENT_TYPE] = { "DefineEventType", TYPE_FIELDS },
	[VARIABLE_TYPE] = { "DefineVariableType", TYPE_FIELDS, "Color color" },
	[LINK_TYPE] = { "DefineLinkType", TYPE_FIELDS, "StartContainerType string",
			"EndContainerType string" },
	[ENTITY_VALUE] = { "DefineEntityValue", TYPE_FIELDS, "Color color" },
	[CREATE] = { "CreateContainer", PLACE_FIELDS, "Alias string", "Name string",
		     "Path string" },
	[DESTROY] = { "DestroyContainer", "Time date", "Type string", "Name string" },
	[PUSH] = { "PushState", PLACE_FIELDS, "Value string", "Fields string" },
	[POP] = { "PopState", PLACE_FIELDS, "Results string" },
	[EVENT] = { "NewEvent", PLACE_FIELDS, "Value string", "Fields string" },
	[SET] = { "SetVariable", PLACE_FIELDS, "Value double" },
	[START_LINK] = { "StartLink", PLACE_FIELDS, "StartContainer string", "Value string",
			 "Key string", "Size string", "From string" },
	[END_LINK] = { "EndLink", PLACE_FIELDS, "EndContainer string", "Value string", "Key string",
		       "To string" },
};

/* An alias is one of these letters and a number. */
enum alias {
	LEVEL = 'T', /* a type of container; 0 is that of the root */
	SPANS = 'S',
	INSTANTS = 'E',
	COUNTER = 'V',
	MESSAGES = 'L',
	CONTAINER = 'c', /* one more than the track's id; 0 is the root */
	VALUE = 'v',
};

struct paje {
	struct dsu_sorted_export *export;
	struct dsu_output *out, text;
	/* The numbers of the types and values that have been declared. */
	struct dsu_table declared;
};

/* The root and its type exist by themselves, as a bare 0. */
static void put_alias(struct dsu_output *out, enum alias alias, uint64_t number)
{
	dsu_put_bytes(out, (char[]){ ' ', (char)alias }, number ? 2 : 1);
	dsu_put_unsigned(out, number);
}

static void start_line(struct dsu_output *out, enum line line, int64_t ts)
{
	dsu_put_char(out, '\n');
	dsu_put_unsigned(out, line);
	if (line < CREATE)
		return;
	dsu_put_char(out, ' ');
	dsu_put_unsigned(out, ts / NSEC_PER_SEC);
	dsu_put_char(out, '.');
	out->at = dsu_write_nine_digits(dsu_reserve(out, DSU_NUMBER_MAX), ts % NSEC_PER_SEC);
}

/* What is in paje->text, as one field. The format has no way to quote a quote, and no empty string. */
static void put_text(struct paje *paje)
{
	dsu_put(paje->out, paje->text.at == paje->text.start ? " \" " : " \"");
	for (const char *at = paje->text.start; at < paje->text.at; at++) {
		if (*at == '"')
			dsu_put(paje->out, "x22");
		else
			dsu_put_char(paje->out, *at);
	}
	dsu_put_char(paje->out, '"');
	paje->text.at = paje->text.start;
}

static void put_name(struct paje *paje, const char *name)
{
	dsu_put_escaped(&paje->text, name, DSU_ESCAPE_TEXT);
	put_text(paje);
}

static void put_number(struct dsu_output *out, const struct dsu_value *value)
{
	if (value->type == DSU_TYPE_FLOAT)
		dsu_put_real(out, value->real, false);
	else if (value->type == DSU_TYPE_SIGNED)
		dsu_put_signed(out, value->integer);
	else
		dsu_put_unsigned(out, value->bits);
}

/* An apostrophe would end the value that it is in. */
static void put_string(struct dsu_output *text, const char *string)
{
	__autofree char *copy = strdup(string);

	if (!copy)
		text->errnum = ENOMEM;
	dsu_put_char(text, '\'');
	for (char *rest = copy; rest;) {
		dsu_put_escaped(text, strsep(&rest, "'"), DSU_ESCAPE_TEXT);
		dsu_put(text, rest ? "\\x27" : "'");
	}
}

static void put_arguments(struct paje *paje, const struct dsu_export_record *record)
{
	struct dsu_output *text = &paje->text;

	for (struct dsu_value value = { 0 }; dsu_export_record_next_argument(record, &value);) {
		dsu_put(text, text->at == text->start ? "" : " ");
		dsu_put_escaped(text, value.name, DSU_ESCAPE_TEXT);
		dsu_put_char(text, '=');
		if (value.string)
			put_string(text, value.string);
		else
			put_number(text, &value);
	}
	put_text(paje);
}

/* The same for a name in every file. */
static void put_colour(struct dsu_output *out, const char *name)
{
	uint64_t hash = dsu_key_of(name, strlen(name)).low;

	dsu_put_format(out, " \"0.%u 0.%u 0.%u\"", (unsigned int)(25 + hash % 70),
		       (unsigned int)(25 + hash / 70 % 70), (unsigned int)(25 + hash / 4900 % 70));
}

/* Gives the number of what @key stands for. If *@is_new, the caller completes its declaration. */
static uint64_t declare(struct paje *paje, enum line line, enum alias alias, struct dsu_key key,
			bool *is_new)
{
	uintptr_t number = (uintptr_t)dsu_table_get(&paje->declared, key);

	*is_new = !number;
	if (number)
		return number;
	number = paje->declared.count + 1;
	if (!dsu_table_put(&paje->declared, key, (void *)number))
		paje->out->errnum = ENOMEM;
	start_line(paje->out, line, 0);
	put_alias(paje->out, alias, number);
	return number;
}

/* Only the values of states are declared, for their colours. ViTE complains of any other. */
static uint64_t state_value(struct paje *paje, uint64_t level, uint32_t name)
{
	const char *text = paje->export->names.items[name];
	bool is_new;
	uint64_t number = declare(paje, ENTITY_VALUE, VALUE,
				  (struct dsu_key){ SPANS, level << 32 | name }, &is_new);

	if (is_new) {
		put_alias(paje->out, SPANS, level);
		put_name(paje, text);
		put_colour(paje->out, text);
	}
	return number;
}

static uint64_t level_of(const struct paje *paje, uint32_t track)
{
	return paje->export->tracks.items[track].depth + 1;
}

static void start_record(struct paje *paje, enum line line, const struct dsu_export_record *record,
			 enum alias type, uint64_t type_number)
{
	start_line(paje->out, line, record->sorted.ts);
	put_alias(paje->out, type, type_number);
	if (type == MESSAGES)
		put_alias(paje->out, CONTAINER, 0);
	put_alias(paje->out, CONTAINER, record->track + 1);
}

static void put_begin(struct paje *paje, const struct dsu_export_record *record)
{
	uint64_t level = level_of(paje, record->track),
		 value = state_value(paje, level, record->name);

	start_record(paje, PUSH, record, SPANS, level);
	put_alias(paje->out, VALUE, value);
	put_arguments(paje, record);
}

static void put_instant(struct paje *paje, const struct dsu_export_record *record)
{
	start_record(paje, EVENT, record, INSTANTS, level_of(paje, record->track));
	put_name(paje, paje->export->names.items[record->name]);
	put_arguments(paje, record);
}

static void put_counter(struct paje *paje, const struct dsu_export_record *record)
{
	const char *name = paje->export->tracks.items[record->peer].path;
	uint64_t level = level_of(paje, record->track), type;
	struct dsu_key key = dsu_key_of(name, strlen(name));
	struct dsu_value value = { 0 };
	bool is_new;

	dsu_export_record_next_argument(record, &value);
	if (value.type == DSU_TYPE_FLOAT && !isfinite(value.real))
		return;
	key.low += level;
	type = declare(paje, VARIABLE_TYPE, COUNTER, key, &is_new);
	if (is_new) {
		put_alias(paje->out, LEVEL, level);
		put_name(paje, name);
		put_colour(paje->out, name);
	}
	start_record(paje, SET, record, COUNTER, type);
	dsu_put_char(paje->out, ' ');
	put_number(paje->out, &value);
}

static void put_message(struct paje *paje, const struct dsu_export_record *record)
{
	bool sends = record->kind == DSU_RECORD_SEND, is_new;
	uint64_t from = level_of(paje, sends ? record->track : record->peer);
	uint64_t to = level_of(paje, sends ? record->peer : record->track);
	uint64_t type =
		declare(paje, LINK_TYPE, MESSAGES, (struct dsu_key){ 0, from << 32 | to }, &is_new);

	if (is_new) {
		put_alias(paje->out, LEVEL, 0);
		put_name(paje, "Message");
		put_alias(paje->out, LEVEL, from);
		put_alias(paje->out, LEVEL, to);
	}
	start_record(paje, sends ? START_LINK : END_LINK, record, MESSAGES, type);
	put_name(paje, paje->export->names.items[record->name]);
	dsu_put_char(paje->out, ' ');
	dsu_put_unsigned(paje->out, record->number);
	if (sends) {
		dsu_put_char(paje->out, ' ');
		dsu_put_unsigned(paje->out, record->bytes);
	}
	put_name(paje, paje->export->tracks.items[record->track].path);
}

static bool put_record(const struct dsu_sorted *sorted, void *context)
{
	const struct dsu_export_record *record =
		container_of(sorted, struct dsu_export_record, sorted);
	struct paje *paje = context;

	switch (record->kind) {
	case DSU_RECORD_BEGIN:
		put_begin(paje, record);
		break;
	case DSU_RECORD_END:
		start_record(paje, POP, record, SPANS, level_of(paje, record->track));
		put_arguments(paje, record);
		break;
	case DSU_RECORD_INSTANT:
		put_instant(paje, record);
		break;
	case DSU_RECORD_VALUE:
		put_counter(paje, record);
		break;
	default:
		put_message(paje, record);
	}
	return !paje->out->errnum;
}

static void put_definitions(const struct dsu_sorted_export *export, struct dsu_output *out)
{
	unsigned int levels = 0;

	for (int line = 0; line < LINES; line++) {
		dsu_put_format(out, "%s%%EventDef Paje%s %d\n", line ? "\n" : "",
			       definitions[line][0], line);
		for (const char *const *field = definitions[line] + 1; *field; field++)
			dsu_put_format(out, "%% %s\n", *field);
		dsu_put(out, "%EndEventDef");
	}
	dsu_vector_for_each(entry, &export->tracks)
		levels = MAX(levels, entry->depth + !entry->is_counter);
	for (unsigned int level = 1; level <= levels; level++) {
		start_line(out, CONTAINER_TYPE, 0);
		put_alias(out, LEVEL, level);
		put_alias(out, LEVEL, level - 1);
		dsu_put_format(out, " \"Level %u\"", level);
		dsu_put_format(out, "\n%d %c%u %c%u Span", STATE_TYPE, SPANS, level, LEVEL, level);
		dsu_put_format(out, "\n%d %c%u %c%u Event", EVENT_TYPE, INSTANTS, level, LEVEL,
			       level);
	}
}

static void create_containers(struct paje *paje)
{
	dsu_vector_for_each(entry, &paje->export->tracks) {
		if (entry->is_counter)
			continue;
		start_line(paje->out, CREATE, 0);
		put_alias(paje->out, LEVEL, entry->depth + 1);
		put_alias(paje->out, CONTAINER, entry->depth ? entry->parent + 1 : 0);
		put_alias(paje->out, CONTAINER, entry - paje->export->tracks.items + 1);
		/* ViTE draws a container beside its parent, and has room for a few letters only. */
		put_name(paje, entry->label);
		put_name(paje, entry->path);
	}
}

/* Children first. */
static void destroy_containers(struct paje *paje)
{
	for (size_t id = paje->export->tracks.count; id; id--) {
		if (paje->export->tracks.items[id - 1].is_counter)
			continue;
		start_line(paje->out, DESTROY, paje->export->length);
		put_alias(paje->out, LEVEL, level_of(paje, id - 1));
		put_alias(paje->out, CONTAINER, id);
	}
	dsu_put_char(paje->out, '\n');
}

struct dsu_error *dsu_write_paje(struct dsu_sorted_export *export, struct dsu_output *out)
{
	struct paje paje = { .export = export, .out = out };
	struct dsu_error *err;

	DSU_TRY(dsu_output_init(&paje.text, -1, "memory"));
	put_definitions(export, out);
	create_containers(&paje);
	err = dsu_sorted_export_drain(export, put_record, &paje);
	destroy_containers(&paje);
	dsu_table_free(&paje.declared, false);
	return dsu_first_error(err, dsu_output_close(&paje.text));
}

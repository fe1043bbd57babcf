// SPDX-License-Identifier: MIT
#include "input/ctf/fragments.h"

#include <json-c/json.h>
#include <limits.h>
#include <uuid/uuid.h>
#include "base/file.h"
#include "base/units.h"
#include "input/ctf/ctf.h"

#define BITS_MAX ((uint64_t)DSU_CTF_HEAD_MAX * CHAR_BIT)
#define JSON_DEPTH_MAX 1024
/* Aliases can make a short text stand for a huge type, so only so many parts are looked at. */
#define PARTS_MAX 4096
#define DEPTH_MAX 8

static json_object *member(json_object *object, const char *name)
{
	return json_object_object_get_ex(object, name, &object) ? object : NULL;
}

static const char *text_of(json_object *object, const char *name)
{
	return json_object_get_string(member(object, name)) ?: "";
}

static bool has(json_object *object, const char *name, const char *text)
{
	return !strcmp(text_of(object, name), text);
}

static uint64_t number_of(json_object *object, const char *name)
{
	return json_object_get_uint64(member(object, name));
}

static size_t length_of(json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

/* This gives the fragments as an array, or NULL if one is no JSON object or memory is short. */
static json_object *parse(const char *metadata)
{
	json_tokener *tokener = json_tokener_new_ex(JSON_DEPTH_MAX);
	json_object *all = tokener ? json_object_new_array() : NULL;

	for (const char *at = metadata, *end; all && *at; at = end) {
		json_object *fragment;

		end = strchrnul(++at, DSU_CTF_FRAGMENT_MARK);
		if (at + strspn(at, " \t\r\n") == end)
			continue;
		json_tokener_reset(tokener);
		fragment = json_tokener_parse_ex(tokener, at, (int)(end - at));
		if (!json_object_is_type(fragment, json_type_object) ||
		    json_object_array_add(all, fragment)) {
			json_object_put(fragment);
			json_object_put(all);
			all = NULL;
		}
	}
	if (tokener)
		json_tokener_free(tokener);
	return all;
}

/* This gives the first fragment of a @type that has the @name, or any name if that is NULL. */
static json_object *find(json_object *all, const char *type, const char *name)
{
	for (size_t i = 0; i < length_of(all); i++) {
		json_object *fragment = json_object_array_get_idx(all, i);

		if (has(fragment, "type", type) && (!name || has(fragment, "name", name)))
			return fragment;
	}
	return NULL;
}

static const char *const roles[DSU_CTF_FIELDS] = {
	[DSU_CTF_PACKET_BITS] = "packet-total-length",
	[DSU_CTF_CONTENT_BITS] = "packet-content-length",
	[DSU_CTF_BEGIN] = "default-clock-timestamp",
	[DSU_CTF_END] = "packet-end-default-clock-timestamp",
	[DSU_CTF_DISCARDED] = "discarded-event-record-counter-snapshot",
	[DSU_CTF_STREAM_CLASS] = "data-stream-class-id",
	[DSU_CTF_STREAM_INSTANCE] = "data-stream-id",
	[DSU_CTF_SEQUENCE] = "packet-sequence-number",
	[DSU_CTF_MAGIC_FIELD] = "packet-magic-number",
};

/* This goes through the fields at the start of a packet. */
struct walk {
	json_object *all;
	struct dsu_ctf_head head;
	struct dsu_ctf_widths widths;
	uint64_t bits;
	size_t parts;
	/* A field's size varies or is not understood, so the places of later ones are not known. */
	bool is_adrift;
	/* A field that is needed to find the packets has no place that can be used. */
	bool is_unusual;
};

static json_object *resolve(const struct walk *walk, json_object *class)
{
	for (int i = 0; i < DEPTH_MAX && json_object_is_type(class, json_type_string); i++)
		class = member(find(walk->all, "field-class-alias", json_object_get_string(class)),
			       "field-class");
	return class;
}

static json_object *part_of(const struct walk *walk, json_object *structure, size_t index)
{
	return resolve(walk,
		       member(json_object_array_get_idx(member(structure, "member-classes"), index),
			      "field-class"));
}

static bool is_fixed(json_object *class)
{
	return !strncmp(text_of(class, "type"), "fixed-length-", strlen("fixed-length-"));
}

static uint64_t alignment_of(struct walk *walk, json_object *class, int depth)
{
	uint64_t bits =
		MAX(number_of(class, is_fixed(class) ? "alignment" : "minimum-alignment"), 1);
	json_object *element = resolve(walk, member(class, "element-field-class"));

	if (depth == DEPTH_MAX || ++walk->parts > PARTS_MAX)
		return UINT64_MAX;
	if (element)
		return MAX(alignment_of(walk, element, depth + 1), bits);
	if (!has(class, "type", "structure"))
		return is_fixed(class) || member(class, "selector-field-location") ? bits :
										     CHAR_BIT;
	for (size_t i = 0; i < length_of(member(class, "member-classes")); i++) {
		uint64_t own = alignment_of(walk, part_of(walk, class, i), depth + 1);

		bits = MAX(bits, own);
	}
	return bits;
}

static void note_role(struct walk *walk, json_object *class, const char *role)
{
	uint64_t size = number_of(class, "length");
	bool is_usable = !walk->is_adrift && is_fixed(class) && !member(class, "bit-order");

	for (size_t i = 0; role && i < DSU_CTF_FIELDS; i++) {
		if (!roles[i] || strcmp(role, roles[i]) != 0)
			continue;
		walk->widths.bits[i] = MIN(size, 64);
		if (is_usable && dsu_ctf_place_field(&walk->head, i, walk->bits, size,
						     has(class, "byte-order", "big-endian")))
			continue;
		/* The packets can be found without their times and counters. */
		if (i != DSU_CTF_BEGIN && i != DSU_CTF_END && i != DSU_CTF_DISCARDED &&
		    i != DSU_CTF_SEQUENCE)
			walk->is_unusual = true;
	}
}

static void measure(struct walk *walk, json_object *class, int depth)
{
	uint64_t alignment = class ? alignment_of(walk, class, depth) : 1;
	uint64_t length = MIN(number_of(class, "length"), BITS_MAX + 1);
	json_object *its_roles = member(class, "roles");

	if (alignment > BITS_MAX) {
		walk->is_adrift = walk->is_unusual = true;
		return;
	}
	if (!walk->is_adrift)
		walk->bits = roundup(walk->bits, alignment);
	for (size_t i = 0; i < length_of(its_roles); i++)
		note_role(walk, class,
			  json_object_get_string(json_object_array_get_idx(its_roles, i)));
	if (has(class, "type", "structure")) {
		for (size_t i = 0; i < length_of(member(class, "member-classes")); i++)
			measure(walk, part_of(walk, class, i), depth + 1);
	} else if (has(class, "type", "static-length-array")) {
		for (uint64_t i = 0; i < length && !walk->is_adrift; i++)
			measure(walk, resolve(walk, member(class, "element-field-class")),
				depth + 1);
	} else if (class) {
		bool in_bytes = has(class, "type", "static-length-blob") ||
				has(class, "type", "static-length-string");

		length *= in_bytes ? CHAR_BIT : 1;
		walk->is_adrift |= (!in_bytes && !is_fixed(class)) ||
				   walk->bits + length > BITS_MAX;
		walk->bits += walk->is_adrift ? 0 : length;
	}
}

/* False says that the packets of this class of streams cannot be found. */
static bool add_stream(json_object *all, json_object *trace, json_object *stream,
		       struct dsu_ctf_layout *layout)
{
	struct walk walk = { .all = all }, event = { .all = all };

	measure(&walk, resolve(&walk, member(trace, "packet-header-field-class")), 0);
	measure(&walk, resolve(&walk, member(stream, "packet-context-field-class")), 0);
	measure(&event, resolve(&event, member(stream, "event-record-header-field-class")), 0);
	walk.widths.bits[DSU_CTF_EVENT_TIME] = event.widths.bits[DSU_CTF_BEGIN];
	walk.head.class = walk.widths.class = number_of(stream, "id");
	walk.head.size = howmany(walk.bits, CHAR_BIT);
	return dsu_vector_push(&layout->widths, walk.widths) && !walk.is_unusual &&
	       walk.head.size <= DSU_CTF_HEAD_MAX && walk.head.fields[DSU_CTF_PACKET_BITS].size &&
	       dsu_vector_push(&layout->heads, walk.head);
}

void dsu_ctf_find_layout_in_fragments(const char *metadata, struct dsu_ctf_layout *layout)
{
	json_object *all = parse(metadata), *trace = find(all, "trace-class", NULL);
	const char *tracer = text_of(member(trace, "environment"), "tracer_name");
	bool understood = true;

	*layout = (struct dsu_ctf_layout){ .has_exact_ends =
						   !strncmp(tracer, "lttng", strlen("lttng")) };
	for (size_t i = 0; i < length_of(all); i++) {
		json_object *fragment = json_object_array_get_idx(all, i);

		if (has(fragment, "type", "data-stream-class"))
			understood &= add_stream(all, trace, fragment, layout);
	}
	if (!understood)
		layout->heads.count = 0;
	json_object_put(all);
}

bool dsu_ctf_has_whole_fragments(const char *folder)
{
	__autofree char *metadata = dsu_ctf_metadata(folder);
	json_object *all = metadata ? parse(metadata) : NULL;
	bool is_whole = find(all, "data-stream-class", NULL);

	json_object_put(all);
	return is_whole;
}

/* This takes over @value. */
static bool set(json_object *object, const char *name, json_object *value)
{
	if (value && !json_object_object_add(object, name, value))
		return true;
	json_object_put(value);
	return false;
}

static bool replace_clock(json_object *clock, const uint8_t *identity)
{
	char uid[UUID_STR_LEN];

	uuid_unparse_lower(identity, uid);
	/* These are in cycles of the old clock. */
	json_object_object_del(clock, "precision");
	json_object_object_del(clock, "accuracy");
	return set(clock, "uid", json_object_new_string(uid)) &&
	       set(clock, "frequency", json_object_new_int64(NSEC_PER_SEC)) &&
	       set(clock, "origin", json_object_new_string("unix-epoch"));
}

static bool move_clock(json_object *clock, int64_t offset_ns)
{
	int64_t seconds = offset_ns / NSEC_PER_SEC - (offset_ns % NSEC_PER_SEC < 0);
	uint64_t cycles = ((__int128)offset_ns - (__int128)seconds * NSEC_PER_SEC) *
			  number_of(clock, "frequency") / NSEC_PER_SEC;
	json_object *offset = json_object_new_object();

	return set(clock, "offset-from-origin", offset) &&
	       set(offset, "seconds", json_object_new_int64(seconds)) &&
	       set(offset, "cycles", json_object_new_uint64(cycles));
}

static bool add_settings(json_object *trace, const struct dsu_ctf_setting *setting)
{
	bool done = json_object_is_type(member(trace, "environment"), json_type_object) ||
		    set(trace, "environment", json_object_new_object());

	for (; done && setting->name; setting++)
		done = set(member(trace, "environment"), setting->name,
			   json_object_new_int64(setting->value));
	return done;
}

static bool put_changed(dsu_bytes *text, json_object *fragment,
			const struct dsu_ctf_changes *changes)
{
	bool is_clock = has(fragment, "type", "clock-class");
	const char *json;

	if ((is_clock && changes->identity && !replace_clock(fragment, changes->identity)) ||
	    (is_clock && changes->offset_ns && !move_clock(fragment, *changes->offset_ns)) ||
	    (has(fragment, "type", "trace-class") && !add_settings(fragment, changes->environment)))
		return false;
	json = json_object_to_json_string_ext(fragment, JSON_C_TO_STRING_PRETTY |
								JSON_C_TO_STRING_NOSLASHESCAPE);
	return json && dsu_vector_push(text, DSU_CTF_FRAGMENT_MARK) &&
	       dsu_bytes_append(text, json, strlen(json)) && dsu_vector_push(text, '\n');
}

/* The environment is in the trace's class, which may be absent. Its place is after the preamble. */
static bool put_all_changed(dsu_bytes *text, json_object *all,
			    const struct dsu_ctf_changes *changes)
{
	json_object *trace = json_object_new_object();
	bool done = trace && set(trace, "type", json_object_new_string("trace-class"));

	for (size_t i = 0; done && i < length_of(all); i++)
		done = put_changed(text, json_object_array_get_idx(all, i), changes) &&
		       (i || find(all, "trace-class", NULL) || put_changed(text, trace, changes));
	json_object_put(trace);
	return done;
}

struct dsu_error *dsu_ctf_change_fragments(const char *folder,
					   const struct dsu_ctf_changes *changes)
{
	__autofree char *metadata = dsu_ctf_metadata(folder);
	__autofree char *path = dsu_format("%s/metadata", folder);
	json_object *all = metadata ? parse(metadata) : NULL;
	dsu_bytes text = { 0 };
	struct dsu_error *err;

	if (!all)
		return dsu_fail(DSU_ERROR_FORMAT, "%s: cannot read back its metadata", folder);
	err = path && put_all_changed(&text, all, changes) ?
		      dsu_replace_file(path, text.items, text.count) :
		      dsu_no_memory();
	json_object_put(all);
	free(text.items);
	return err;
}

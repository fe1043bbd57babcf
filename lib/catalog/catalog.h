/* SPDX-License-Identifier: MIT */
/* An image's tracepoints and their sites. The same bytes serve in ELF, on the card and in captures. */
#ifndef DSU_CATALOG_CATALOG_H
#define DSU_CATALOG_CATALOG_H

#include <dsutrace/dsutrace.h>
#include <dsutrace/tracepoint/catalog.h>
#include "base/error.h"
#include "base/vector.h"
#include "uapi/dsu_card.h"

#define DSU_FIELDS_MAX 10
#define DSU_NAME_MAX 255
#define DSU_SOFT_SAMPLE "os:sample"
#define DSU_IDENTIFIER "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* One name of an enumeration. A negative value is sign-extended. */
struct dsu_enumerator {
	uint64_t value;
	const char *name;
};

struct dsu_field {
	const char *name;
	enum dsu_format format;
	uint8_t size; /* 0 for a string or an array */
	bool is_signed;
	/* This is 0 unless the field is an array. The format and the sign are then its elements'. */
	uint8_t element_size;
	/* An enumeration has these, sorted by value, and one for each value. */
	uint32_t label_count;
	const struct dsu_enumerator *labels;
};

struct dsu_site {
	uint64_t address;
	const char *file;
	uint32_t line;
	uint32_t id;
	uint8_t off, on;
	bool enabled;
};

/* Several may have one name: each dsu_log() is one, and so is each type of a dsu_counter(). */
struct dsu_tracepoint {
	const char *name;
	uint32_t id;
	/* Of a record's payload; -1 if there are strings or arrays, or if it is opaque. */
	int32_t size;
	unsigned int field_count;
	struct dsu_field fields[DSU_FIELDS_MAX];
	struct dsu_site *sites;
	size_t site_count;
	bool is_probe;
	/* A later release has declared what this one cannot decode, so it is read without fields. */
	bool is_opaque;
	/* It is a dsu_counter(), whose one field is drawn as a curve. */
	bool is_counter;
	/* This is NULL unless it is a dsu_log(). Nothing has checked it: never give it to printf. */
	const char *log_format;
};

/* In these two, what comes before the text is as in the entries. */
struct dsu_function {
	uint64_t address, size;
	const char *name;
};

/* It holds up to the next. */
struct dsu_line {
	uint64_t address;
	uint32_t number;
	const char *file;
};

typedef DSU_VECTOR(struct dsu_function) dsu_functions;

/* See DSU_DECLARE_DEPENDENCY(). The names are those of spans. */
struct dsu_dependency {
	const char *before, *after;
	uint32_t lag;
};

/* See DSU_DECLARE_MEANING(). Nothing has checked the text, nor that the event exists. */
struct dsu_declared_meaning {
	const char *event, *text;
};

struct dsu_catalog {
	dsu_bytes entries; /* all strings but the formats point into these */
	char *formats;
	DSU_VECTOR(struct dsu_enumerator) labels;
	const char *path; /* of the image, where it was loaded from */
	uint64_t identity;
	DSU_VECTOR(struct dsu_tracepoint) tracepoints; /* those with a site, by name */
	DSU_VECTOR(struct dsu_site) sites;
	const struct dsu_tracepoint **by_id;
	uint32_t id_count;
	DSU_VECTOR(struct dsu_dependency) dependencies;
	DSU_VECTOR(struct dsu_declared_meaning) meanings; /* by event and text, each once */
	/* By address, and only in the capture of a profile. With none, the image was stripped. */
	bool has_symbols;
	dsu_functions functions;
	DSU_VECTOR(struct dsu_line) lines;
	/* This is all zeroes unless the image has the soft DSU. */
	struct dsu_kit {
		uint64_t origin;
		uint8_t version, cores;
	} kit;
	/* These are the addresses of its struct dsu__soft_marker. */
	DSU_VECTOR(uint64_t) markers;
};

/* Parse a copy of @entries. Every site starts as off. @where is for messages. */
struct dsu_error *dsu_catalog_parse(const void *entries, size_t size, const char *where,
				    struct dsu_catalog **out);

/* For writing entries. Each gives false if memory is short. */
bool dsu_entry_begin(dsu_bytes *entries, uint16_t kind);
/* With its NUL; at most PATH_MAX bytes of it. */
bool dsu_entry_add_text(dsu_bytes *entries, const char *text);
/* @start is where it began. */
bool dsu_entry_end(dsu_bytes *entries, size_t start);
bool dsu_catalog_add_image(dsu_bytes *entries, const char *path, uint64_t identity);
bool dsu_catalog_add_meaning(dsu_bytes *entries, const char *event, const char *text);

static inline const struct dsu_tracepoint *dsu_catalog_find(const struct dsu_catalog *catalog,
							    uint32_t id)
{
	return id < catalog->id_count ? catalog->by_id[id] : NULL;
}

/* Gives NULL if there is none of that name. */
const struct dsu_tracepoint *dsu_catalog_find_name(const struct dsu_catalog *catalog,
						   const char *name);

/* Gives the bytes that @field takes in a payload at @at, or more than @left if it does not fit. */
static inline size_t dsu_field_extent(const struct dsu_field *field, const uint8_t *at, size_t left)
{
	if (field->size)
		return field->size;
	if (!field->element_size)
		return strnlen((const char *)at, left) + 1;
	if (left < DSU__ARRAY_HEAD)
		return DSU__ARRAY_HEAD;
	return DSU__ARRAY_HEAD +
	       (size_t)((at[0] | at[1] << 8) & ~DSU__ARRAY_CUT) * field->element_size;
}

/* Gives NULL if no label has that value. */
const char *dsu_field_label(const struct dsu_field *field, uint64_t value);

/* Append every tracepoint's name. Gives false if memory is short. */
bool dsu_catalog_names(const struct dsu_catalog *catalog, dsu_strings *names);
struct dsu_error *dsu_catalog_require(const struct dsu_catalog *catalog, const char *glob,
				      const char *where);
bool dsu_catalog_any_enabled(const struct dsu_catalog *catalog);
/* What switches the tracepoints that match. @changes has room for all sites. Gives how many. */
size_t dsu_catalog_changes(const struct dsu_catalog *catalog, const dsu_strings *globs, bool on,
			   struct dsu_site_change *changes);

#endif

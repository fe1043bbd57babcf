/* SPDX-License-Identifier: MIT */
/* Private to lib/catalog: reading one entry, and the entries that add to a declaration. */
#ifndef DSU_CATALOG_ENTRY_H
#define DSU_CATALOG_ENTRY_H

#include "catalog/catalog.h"

/* Reading past the end gives zeroes and sets @overrun, so that one check serves a whole entry. */
struct dsu_entry {
	const uint8_t *at, *end;
	bool overrun;
};

static inline const uint8_t *dsu_take_bytes(struct dsu_entry *entry, size_t size)
{
	if (size > (size_t)(entry->end - entry->at)) {
		entry->overrun = true;
		return NULL;
	}
	entry->at += size;
	return entry->at - size;
}

static inline uint64_t dsu_take_number(struct dsu_entry *entry, size_t size)
{
	const uint8_t *bytes = dsu_take_bytes(entry, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline const char *dsu_take_string(struct dsu_entry *entry)
{
	size_t size = strnlen((const char *)entry->at, entry->end - entry->at) + 1;

	return (const char *)dsu_take_bytes(entry, size) ?: "";
}

/* Names go into JSON and CTF metadata as they are, so only identifiers pass. */
static inline bool dsu_is_identifier_until(const char *name, char end)
{
	size_t length = strspn(name, DSU_IDENTIFIER);

	return length && length <= DSU_NAME_MAX && name[length] == end;
}

/* The macros' code for the type tells enumerations of one name apart. */
struct dsu_enum_key {
	const char *name;
	uint32_t code;
};

struct dsu_label_entry {
	struct dsu_enum_key key;
	struct dsu_enumerator label;
};

struct dsu_format_entry {
	uint64_t key;
	uint8_t piece;
	const uint8_t *bytes;
};

/* These two name a tracepoint by its place in the catalogue, before that is sorted. */
struct dsu_enum_use {
	size_t tracepoint;
	unsigned int field;
	struct dsu_enum_key key;
};

struct dsu_format_use {
	size_t tracepoint;
	uint64_t key;
};

/* Labels and formats have entries of their own, in any order and with copies. */
struct dsu_texts {
	DSU_VECTOR(struct dsu_label_entry) labels;
	DSU_VECTOR(struct dsu_format_entry) formats;
	DSU_VECTOR(struct dsu_enum_use) enum_uses;
	DSU_VECTOR(struct dsu_format_use) format_uses;
};

struct dsu_enum_key dsu_take_enum_key(struct dsu_entry *entry);

/* These three give false if memory is short. */
bool dsu_texts_add_label(struct dsu_texts *texts, struct dsu_entry *entry);
bool dsu_texts_add_format(struct dsu_texts *texts, struct dsu_entry *entry);
/* A field whose labels are missing has none. A log whose format is missing is a plain tracepoint. */
bool dsu_texts_attach(struct dsu_texts *texts, struct dsu_catalog *catalog);
/* After that, this says whether two formats have one key. */
bool dsu_texts_conflict(const struct dsu_texts *texts);
void dsu_texts_free(struct dsu_texts *texts);

#endif

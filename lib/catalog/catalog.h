/* SPDX-License-Identifier: MIT */
/* An image's tracepoints and their sites. The same bytes serve in ELF, on the card and in captures. */
#ifndef DSU_CATALOG_CATALOG_H
#define DSU_CATALOG_CATALOG_H

#include <dsutrace/dsutrace.h>
#include "base/error.h"
#include "base/vector.h"

#define DSU_FIELDS_MAX 10
#define DSU_NAME_MAX 255

struct dsu_field {
	const char *name;
	enum dsu_format format;
	uint8_t size; /* 0 for a string */
	bool is_signed;
};

struct dsu_site {
	uint64_t address;
	const char *file;
	uint32_t line;
	uint32_t id;
	uint8_t off, on;
	bool enabled;
};

struct dsu_tracepoint {
	const char *name;
	uint32_t id;
	/* Of a record's payload; -1 if there are strings. */
	int32_t size;
	unsigned int field_count;
	struct dsu_field fields[DSU_FIELDS_MAX];
	struct dsu_site *sites;
	size_t site_count;
	bool is_probe;
};

struct dsu_catalog {
	dsu_bytes entries; /* all strings point into these */
	const char *path; /* of the image, where it was loaded from */
	uint64_t identity;
	DSU_VECTOR(struct dsu_tracepoint) tracepoints; /* those with a site, by name */
	DSU_VECTOR(struct dsu_site) sites;
	const struct dsu_tracepoint **by_id;
	uint32_t id_count;
};

/* Parse a copy of @entries. Every site starts as off. @where is for messages. */
struct dsu_error *dsu_catalog_parse(const void *entries, size_t size, const char *where,
				    struct dsu_catalog **out);

/* Append the entry that names an image. Gives false if memory is short. */
bool dsu_catalog_add_image(dsu_bytes *entries, const char *path, uint64_t identity);

static inline const struct dsu_tracepoint *dsu_catalog_find(const struct dsu_catalog *catalog,
							    uint32_t id)
{
	return id < catalog->id_count ? catalog->by_id[id] : NULL;
}

/* Append every tracepoint's name. Gives false if memory is short. */
bool dsu_catalog_names(const struct dsu_catalog *catalog, dsu_strings *names);
struct dsu_error *dsu_catalog_require(const struct dsu_catalog *catalog, const char *glob,
				      const char *where);
bool dsu_catalog_any_enabled(const struct dsu_catalog *catalog);

#endif

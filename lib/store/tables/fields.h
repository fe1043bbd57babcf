/* SPDX-License-Identifier: MIT */
/*
 * An event's fields as the bytes of a row. Most rows are never asked for theirs, so a payload of
 * numbers and strings is copied as it is, and becomes JSON only then. A span has the bytes of its
 * begin, and then those of its end.
 */
#ifndef DSU_STORE_TABLES_FIELDS_H
#define DSU_STORE_TABLES_FIELDS_H

#include "store/tables/schema.h"
#include "store/tables/texts.h"
#include "timeline/timeline.h"

#define DSU_ROUNDED_KEYS_MAX 16

struct dsu_field_packer {
	struct dsu_text_list *texts;
	/* By class, this is 0 until that is met, and then says how its events are packed. */
	uint32_t *layouts;
	struct dsu_output json;
	bool out_of_memory;
};

/* The caller frees @packer, also after a failure. */
struct dsu_error *dsu_field_packer_init(struct dsu_field_packer *packer,
					struct dsu_text_list *texts,
					const struct dsu_timeline *timeline);
void dsu_field_packer_free(struct dsu_field_packer *packer);
/* This appends to @bytes. */
void dsu_pack_fields(struct dsu_field_packer *packer, dsu_bytes *bytes,
		     const struct dsu_event *event, bool with_context);

/* A row of counters has these bytes instead. */
struct __attribute__((packed)) dsu_packed_number {
	uint8_t type; /* enum dsu_type */
	uint64_t bits;
};

struct dsu_field_unpacker {
	/* The first has a line for each field. The second is the result. */
	struct dsu_output lines, json;
	/* These fields, each in quotes, have held an integer that a signed one of 64 bits cannot. */
	char *large[DSU_ROUNDED_KEYS_MAX];
};

/* The caller frees @unpacker, also after a failure. */
struct dsu_error *dsu_field_unpacker_init(struct dsu_field_unpacker *unpacker);
void dsu_field_unpacker_free(struct dsu_field_unpacker *unpacker);
void dsu_forget_large_fields(struct dsu_field_unpacker *unpacker);
/*
 * This leaves an object in unpacker->json, or gives false if memory is short. @texts are those of
 * the tables. If a span's end has another value for a field of its begin, that is named NAME_end.
 */
bool dsu_unpack_fields(struct dsu_field_unpacker *unpacker, enum dsu_cell cell,
		       const char *const *texts, const uint8_t *bytes, size_t size);

#endif

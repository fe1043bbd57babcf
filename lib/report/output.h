/* SPDX-License-Identifier: MIT */
/*
 * Buffered output, with formatting of our own: printf() would take most of a reader's time.
 * A failure is kept, and comes out at the next flush.
 */
#ifndef DSU_REPORT_OUTPUT_H
#define DSU_REPORT_OUTPUT_H

#include "timeline/event.h"

/* The most that may be reserved at once. */
#define DSU_OUTPUT_STEP 4096
#define DSU_NUMBER_MAX 32

struct dsu_output {
	char *at, *end, *start;
	/* -1 keeps everything in memory, from start to at. */
	int fd;
	const char *path;
	int errnum;
};

struct dsu_error *dsu_output_init(struct dsu_output *out, int fd, const char *path);
/* Creates or empties the file. dsu_output_close() closes it. */
struct dsu_error *dsu_output_create(struct dsu_output *out, const char *path);
struct dsu_error *dsu_output_flush(struct dsu_output *out);
/* Flushes. It may be called on all zeroes. */
struct dsu_error *dsu_output_close(struct dsu_output *out);

void dsu_output_make_room(struct dsu_output *out);

/* Room for @size bytes at out->at. */
static inline char *dsu_reserve(struct dsu_output *out, size_t size)
{
	if (unlikely((size_t)(out->end - out->at) < size))
		dsu_output_make_room(out);
	return out->at;
}

void dsu_put_long(struct dsu_output *out, const void *bytes, size_t size);

static inline void dsu_put_bytes(struct dsu_output *out, const void *bytes, size_t size)
{
	if (unlikely((size_t)(out->end - out->at) < size))
		dsu_put_long(out, bytes, size);
	else
		out->at = mempcpy(out->at, bytes, size);
}

static inline void dsu_put(struct dsu_output *out, const char *text)
{
	dsu_put_bytes(out, text, strlen(text));
}

static inline void dsu_put_char(struct dsu_output *out, char character)
{
	*dsu_reserve(out, 1) = character;
	out->at++;
}

__printf(2, 3) void dsu_put_format(struct dsu_output *out, const char *format, ...);

/* These write at @at, may touch DSU_NUMBER_MAX bytes, and give the end. */
char *dsu_write_unsigned(char *at, uint64_t number);
char *dsu_write_signed(char *at, int64_t number);
char *dsu_write_hex(char *at, uint64_t number);
char *dsu_write_nine_digits(char *at, uint32_t number);

static inline void dsu_put_unsigned(struct dsu_output *out, uint64_t number)
{
	out->at = dsu_write_unsigned(dsu_reserve(out, DSU_NUMBER_MAX), number);
}

static inline void dsu_put_signed(struct dsu_output *out, int64_t number)
{
	out->at = dsu_write_signed(dsu_reserve(out, DSU_NUMBER_MAX), number);
}

/* With as few digits as give the same value back, as a float if @single. */
void dsu_put_real(struct dsu_output *out, double number, bool single);

enum dsu_escaping {
	/* As in C; bytes that are not UTF-8, and all that could steer a terminal, as \xNN. */
	DSU_ESCAPE_TEXT,
	/* In these two, bytes that are not UTF-8 become U+FFFD. */
	DSU_ESCAPE_JSON,
	DSU_ESCAPE_NOTHING,
};

/* Without quotes around it. It needs a UTF-8 locale. */
void dsu_put_escaped(struct dsu_output *out, const char *text, enum dsu_escaping escaping);
void dsu_put_quoted(struct dsu_output *out, const char *text, enum dsu_escaping escaping);

/* A list of fields as a JSON object's members, without the braces. */
void dsu_put_json_members(struct dsu_output *out, const struct dsu_value *first);

#endif

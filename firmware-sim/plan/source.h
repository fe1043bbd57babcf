/* SPDX-License-Identifier: MIT */
/* A file that a user wrote, and the C header that is made of it. */
#ifndef DSU_PLAN_SOURCE_H
#define DSU_PLAN_SOURCE_H

#include <stdio.h>
#include "base/error.h"

#define PLAN_SOURCE_MAX (64 * 1024)
#define PLAN_NAME_MAX 63

struct plan_source {
	const char *path;
	/* It has no byte-order mark and no no-break spaces, and each line ends with '\n' alone. */
	char text[PLAN_SOURCE_MAX + 1];
	size_t size;
};

struct plan_name {
	char text[PLAN_NAME_MAX + 1];
};

struct dsu_error *plan_source_read(struct plan_source *source, const char *path);
unsigned int plan_line_at(const struct plan_source *source, size_t offset);
/* "PATH:LINE: message". */
__new_error __printf(3, 4) struct dsu_error *plan_fail(const struct plan_source *source,
						       unsigned int line, const char *format, ...);

/* Names become C identifiers, and are the only text of the user's that a header holds. */
struct dsu_error *plan_take_name(const struct plan_source *source, unsigned int line,
				 const char *what, const char *text, struct plan_name *name);
struct plan_name plan_upper_case(const struct plan_name *name);

/* Create the header, up to its includes. @command is the subcommand that writes it. */
struct dsu_error *plan_header_begin(const char *path, const char *command, const char *guard,
				    FILE **out);
struct dsu_error *plan_header_end(const char *path, FILE *file);

#endif

/* SPDX-License-Identifier: MIT */
/* A DOT file as cgraph reads it, and the lines that its parts are on, which cgraph does not keep. */
#ifndef DSU_PLAN_DOT_H
#define DSU_PLAN_DOT_H

#include <cgraph.h>
#include <setjmp.h>
#include "base/vector.h"
#include "plan/source.h"

struct plan_dot_place {
	const void *object;
	const char *attribute; /* NULL for the object itself */
	size_t offset;
};

struct plan_dot {
	Agraph_t *graph;
	const struct plan_source *source;

	/* The text with its comments blanked, and how much of it cgraph has had. */
	char *code;
	size_t fed;
	DSU_VECTOR(struct plan_dot_place) places;
	/* The last search of that text. */
	const char *last_word;
	size_t last_fed, last_offset;
	/* The way out of cgraph's parser, past a limit. */
	jmp_buf abandon;
	struct dsu_error *excess;
	Agdisc_t discipline;
	Agiddisc_t ids;
	Agiodisc_t io;
};

/*
 * The caller closes @dot, also after a failure. cgraph has one parser for the process, and a graph
 * that exceeds a limit leaves it unfit for another.
 */
struct dsu_error *plan_dot_read(struct plan_dot *dot, const struct plan_source *source);
void plan_dot_close(struct plan_dot *dot);

/* Where a graph, node or edge got @attribute or, if that is NULL, where it first appears. */
unsigned int plan_dot_line(const struct plan_dot *dot, void *object, const char *attribute);

#endif

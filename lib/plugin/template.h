/* SPDX-License-Identifier: MIT */
/* A module's description, in EZTrace's template language. */
#ifndef DSU_PLUGIN_TEMPLATE_H
#define DSU_PLUGIN_TEMPLATE_H

#include "plugin/prototype.h"

enum dsu_statement_kind {
	DSU_CALL_FUNC,
	DSU_POP_STATE,
	/* These have a name. */
	DSU_RECORD_STATE,
	DSU_PUSH_STATE,
	DSU_EVENT,
	/* And these an expression too. */
	DSU_SET_VAR,
	DSU_ADD_VAR,
	DSU_SUB_VAR,
};

struct dsu_statement {
	enum dsu_statement_kind kind;
	unsigned int line;
	/* The name is a C string, with its quotes. */
	const char *name, *expression;
};

struct dsu_wrapper {
	unsigned int line;
	struct dsu_prototype prototype;
	DSU_VECTOR(struct dsu_statement) statements;
	/* Whether a statement says when the function is called. */
	bool calls;
};

/* C, to be copied as it is. */
struct dsu_code {
	unsigned int line;
	const char *text;
	/* If it defines a sampling function; the interval is a C expression, in microseconds. */
	const char *sampler, *interval;
};

struct dsu_template {
	const char *path, *name;
	/* A C string, with its quotes. */
	const char *description;
	/* Whether the end of a call has the field "error". */
	bool records_errno;
	DSU_VECTOR(struct dsu_code) code;
	/* Lines for the shell. */
	dsu_strings cflags, ldflags;
	DSU_VECTOR(struct dsu_wrapper) wrappers;
	/* The strings lie in it. */
	char *text;
};

/* An error names the line. The caller frees @template, also after a failure. */
struct dsu_error *dsu_template_read(struct dsu_template *template, const char *path);
void dsu_template_free(struct dsu_template *template);

#endif

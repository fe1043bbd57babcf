/* SPDX-License-Identifier: MIT */
/*
 * The vocabulary's table. A list of names is separated by spaces, and each name is an extended glob.
 * The text of a row is a role, followed by a word "slot=field" for each slot whose field has
 * another name; "a|b" stands for the first of those fields that exists.
 */
#ifndef DSU_MODEL_TERMS_H
#define DSU_MODEL_TERMS_H

#include "model/vocabulary.h"

struct dsu_role_term {
	const char *name;
	/* These are lists of slots. */
	const char *required, *optional;
	/* The span that such an event is an edge of has these traits. */
	unsigned int traits;
};

/* Of these the first that fits an event counts. Each list ends with a row that has no names. */
struct dsu_event_term {
	const char *names, *text;
	unsigned int detail;
	const char *label;
	/*
	 * The name may be used for something else. So the row needs each field that it mentions, and
	 * is passed over in silence if one is missing.
	 */
	bool by_fields;
};

/* A star stands for the same text in all three. */
struct dsu_edge_term {
	const char *begin, *end, *span;
	unsigned int traits;
	/* It holds only for names without a provider, which none of our tracepoints has. */
	bool bare;
};

/* Each of these that fits counts. */
struct dsu_span_term {
	const char *names;
	unsigned int traits;
};

extern const struct dsu_role_term dsu_role_terms[DSU_ROLES];
extern const struct dsu_event_term dsu_event_terms[];
extern const struct dsu_edge_term dsu_edge_terms[];
extern const struct dsu_span_term dsu_span_terms[];

#endif

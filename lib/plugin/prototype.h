/* SPDX-License-Identifier: MIT */
/* As much of a C prototype as a wrapper needs. The types are left to the compiler. */
#ifndef DSU_PLUGIN_PROTOTYPE_H
#define DSU_PLUGIN_PROTOTYPE_H

#include "base/error.h"
#include "base/vector.h"

#define DSU_WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

struct dsu_prototype {
	char *name;
	/* The declaration, around the name. In it each parameter has a name. */
	char *before, *after;
	DSU_VECTOR(char *) parameters;
	bool returns, is_variadic;
};

/* The brackets in @text must pair up. The caller frees @prototype, also after a failure. */
struct dsu_error *dsu_prototype_parse(struct dsu_prototype *prototype, const char *text);
void dsu_prototype_free(struct dsu_prototype *prototype);

#endif

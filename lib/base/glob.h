/* SPDX-License-Identifier: MIT */
/* Patterns that users type, and what to tell them when one matches nothing. */
#ifndef DSU_BASE_GLOB_H
#define DSU_BASE_GLOB_H

#include "base/error.h"
#include "base/vector.h"

bool dsu_glob_match(const char *glob, const char *name);
bool dsu_glob_match_any(const dsu_strings *globs, const char *name);

/* This gives the edit distance, ignoring case, where '*' stands for any text at no cost. */
unsigned int dsu_glob_distance(const char *glob, const char *name);

/*
 * An error if @glob matches none of @names, which are @what ("tracepoint") of @where. It gives
 * the nearest names.
 */
struct dsu_error *dsu_glob_require(const char *glob, const dsu_strings *names, const char *what,
				   const char *where);

#endif

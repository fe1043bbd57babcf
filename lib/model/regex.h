/* SPDX-License-Identifier: MIT */
/* The regular expressions that users type: POSIX's extended ones, run by PCRE2 within limits. */
#ifndef DSU_MODEL_REGEX_H
#define DSU_MODEL_REGEX_H

#include "base/error.h"

/* A match may take so many of PCRE2's steps from each place in a text, and so much memory. */
#define DSU_REGEX_STEPS_MAX 1000000
#define DSU_REGEX_MEMORY_MAX (16 << 20)

/* It is for one thread at a time. */
struct dsu_regex;

/* @where names the option in messages. */
struct dsu_error *dsu_regex_compile(const char *expression, bool ignores_case, const char *where,
				    struct dsu_regex **out);
void dsu_regex_free(struct dsu_regex *regex);

/* Once a limit has been reached this gives false, so the caller must ask dsu_regex_failure(). */
bool dsu_regex_matches(struct dsu_regex *regex, const char *text);
/* Gives the message that says which limit a match has reached, or NULL. It lasts as long as @regex. */
const char *dsu_regex_failure(const struct dsu_regex *regex);

#endif

/* SPDX-License-Identifier: MIT */
/* Taking SQL from standard input, and showing where it is wrong. */
#ifndef DSU_TOOLS_PROMPT_H
#define DSU_TOOLS_PROMPT_H

#include "sql/engine.h"

/* This is dsu_conclude() for an error of @text, which begins on the line with that @number. */
int dsu_conclude_sql(const struct dsu_sql *sql, struct dsu_error *err, const char *text,
		     size_t number);
/* This runs statements until the input ends. It gives the status of the last that has failed, or 0. */
int dsu_prompt(struct dsu_sql *sql, struct dsu_results *results);

#endif

/* SPDX-License-Identifier: MIT */
/* A template's text, line by line. */
#ifndef DSU_PLUGIN_LINES_H
#define DSU_PLUGIN_LINES_H

#include "base/error.h"

/* The lines that it gives lie in its text, and may be changed. */
struct dsu_template_lines {
	const char *path;
	char *text, *rest;
	/* Of the line last taken. */
	unsigned int number;
	bool in_comment;
};

/* The caller frees @lines->text, also after a failure. */
struct dsu_error *dsu_template_lines_open(struct dsu_template_lines *lines, const char *path);
/* The next line that says anything, without comments and the spaces around it; NULL at the end. */
char *dsu_template_line(struct dsu_template_lines *lines);
/* The lines before the one that begins with @keyword, as they are; NULL if there is none such. */
char *dsu_template_lines_until(struct dsu_template_lines *lines, const char *keyword);

/* What follows the word @keyword, if @line begins with it; else NULL. */
char *dsu_after_keyword(char *line, const char *keyword);
/* Past the C string or character at @quote; NULL if it does not end. */
char *dsu_skip_quoted(char *quote);
char *dsu_trim(char *text);

#endif

/* SPDX-License-Identifier: MIT */
/* Events as lines of text or of JSON. */
#ifndef DSU_REPORT_LINES_H
#define DSU_REPORT_LINES_H

#include "report/output.h"
#include "timeline/timeline.h"

enum dsu_line_style {
	DSU_LINES_RELATIVE, /* text, with seconds since the origin */
	DSU_LINES_WALL, /* text, with the local date and time */
	DSU_LINES_JSON,
};

struct dsu_lines {
	struct dsu_output *out;
	enum dsu_line_style style;
	int64_t origin;
	/* What is the same in every line of a source, a class or a field, ready to be copied. */
	struct dsu_output fragments;
	struct dsu_fragment {
		size_t offset, size;
	} * sources, *classes, *fields;
	/* These are the texts of recent contexts, each in the place that its thread's id picks. */
	struct dsu_context_text {
		const char *procname;
		uint32_t thread, size;
		char text[64];
	} contexts[64];
	/* The text of the second that the last event lay in. */
	int64_t second;
	char second_text[32];
	size_t second_size;
	/* These are the digits of each number below a thousand, with its leading zeroes. */
	char triples[1000][4];
};

/* The caller frees @lines, also after a failure. */
struct dsu_error *dsu_lines_init(struct dsu_lines *lines, const struct dsu_timeline *timeline,
				 enum dsu_line_style style, struct dsu_output *out);
void dsu_lines_free(struct dsu_lines *lines);
/* @thread_name may be NULL. */
void dsu_lines_put(struct dsu_lines *lines, const struct dsu_event *event, const char *thread_name);
void dsu_put_text_value(struct dsu_output *out, const struct dsu_value *value);
/* As name=value. @spaced: also the first has a space before it. */
void dsu_put_text_members(struct dsu_output *out, const struct dsu_value *first, bool spaced);

#endif

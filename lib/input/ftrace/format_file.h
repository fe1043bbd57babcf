/* SPDX-License-Identifier: MIT */
/* The lines of an event's format file. libtraceevent's parser crashes on some garbled ones. */
#ifndef DSU_INPUT_FTRACE_FORMAT_FILE_H
#define DSU_INPUT_FTRACE_FORMAT_FILE_H

#include <fnmatch.h>
#include "base/base.h"

struct dsu_ftrace_declaration {
	/* This has no brackets of an array, and nothing that says where the array lies. */
	const char *type;
	const char *name;
	/* The last two have a word that leads to the array. */
	enum dsu_ftrace_place {
		DSU_FTRACE_IN_PLACE,
		DSU_FTRACE_TO_THE_END,
		DSU_FTRACE_FROM_EVENT,
		DSU_FTRACE_FROM_FIELD,
	} place;
	uint32_t offset, size;
	/* This is the size of an integer. For what is no array, it is that of the field. */
	uint32_t element_size;
	bool is_array, is_signed;
};

static inline bool dsu_ftrace_matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH);
}

/* This takes @line apart, and *@out points into it. It gives false unless that is a sound field. */
bool dsu_ftrace_parse_field(char *line, unsigned int long_size, struct dsu_ftrace_declaration *out);

#endif

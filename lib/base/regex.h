/* SPDX-License-Identifier: MIT */
/* Regular expressions that users type. */
#ifndef DSU_BASE_REGEX_H
#define DSU_BASE_REGEX_H

#include <regex.h>
#include "base/error.h"

/* Characters, sets and operators, with every repetition written out. */
#define DSU_REGEX_SIZE_MAX 1024
#define DSU_REGEX_DEPTH_MAX 32
/* That one match can pass. */
#define DSU_REGEX_ANCHORS_MAX 6

/* POSIX extended, with more @flags for regcomp(). @where is for messages. The caller calls regfree(). */
struct dsu_error *dsu_regex_compile(regex_t *regex, const char *text, int flags, const char *where);

#endif

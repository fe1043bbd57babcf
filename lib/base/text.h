/* SPDX-License-Identifier: MIT */
/* Keeping what could steer a terminal away from it. */
#ifndef DSU_BASE_TEXT_H
#define DSU_BASE_TEXT_H

#include "base/base.h"

/* The size of the UTF-8 character at @text; 0 if it is a control character, or is not UTF-8. */
size_t dsu_printable_size(const char *text, size_t size);

/*
 * A new string, with \xNN for each byte that is not part of a printable character; NULL if memory
 * is short. Escaping it once more changes nothing.
 */
char *dsu_escape_controls(const char *text);

/* From now on stderr escapes such bytes but for the ends of lines, whichever library writes them. */
void dsu_escape_stderr(void);

#endif

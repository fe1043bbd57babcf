/* SPDX-License-Identifier: MIT */
/* The commands' lines on standard error. Control characters in them are escaped, line feeds too. */
#ifndef DSU_RECORD_SAY_H
#define DSU_RECORD_SAY_H

#include "base/error.h"

#define DSU_PROGRESS_PERIOD_MS 250

/* A line for the user, over the progress line if there is one. */
__printf(1, 2) void dsu_say(const char *format, ...);
/* Says the message, and frees @err, which may be NULL. */
void dsu_say_error(struct dsu_error *err);
/* The same, as a warning about a pattern that had matched nothing when a recording was cut short. */
void dsu_say_unmatched_so_far(struct dsu_error *err);
__printf(1, 2) void dsu_show_progress(const char *format, ...);
void dsu_hide_progress(void);

#endif

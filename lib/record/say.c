// SPDX-License-Identifier: MIT
#include "record/say.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>

#define ERASE_LINE "\r\033[K"

static bool progress_shown;

void dsu_hide_progress(void)
{
	if (progress_shown)
		fputs(ERASE_LINE, stderr);
	progress_shown = false;
}

void dsu_say(const char *format, ...)
{
	va_list args;

	dsu_hide_progress();
	va_start(args, format);
	vwarnx(format, args);
	va_end(args);
}

void dsu_say_error(struct dsu_error *err)
{
	if (err)
		dsu_say("%s", dsu_error_message(err));
	dsu_error_free(err);
}

void dsu_show_progress(const char *format, ...)
{
	va_list args;

	progress_shown = true;
	fputs(ERASE_LINE, stderr);
	va_start(args, format);
	vfprintf(stderr, format, args);
	va_end(args);
}

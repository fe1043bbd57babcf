// SPDX-License-Identifier: MIT
#include "record/say.h"

#include <err.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool progress_shown;

/* The stream stderr would escape these bytes. */
static void erase_line(void)
{
	dsu_write_all(STDERR_FILENO, ERASE_LINE, strlen(ERASE_LINE));
}

/* A new string that is safe on a terminal; NULL if memory is short. */
__printf(1, 0) static char *format_line(const char *format, va_list args)
{
	char *text, *line;

	if (vasprintf(&text, format, args) < 0)
		return NULL;
	line = dsu_escape_controls(text);
	free(text);
	return line;
}

void dsu_hide_progress(void)
{
	if (progress_shown)
		erase_line();
	progress_shown = false;
}

void dsu_say(const char *format, ...)
{
	__autofree char *line = NULL;
	va_list args;

	va_start(args, format);
	line = format_line(format, args);
	va_end(args);
	dsu_hide_progress();
	warnx("%s", line ?: "out of memory");
}

void dsu_say_error(struct dsu_error *err)
{
	if (err)
		dsu_say("%s", dsu_error_message(err));
	dsu_error_free(err);
}

void dsu_say_unmatched_so_far(struct dsu_error *err)
{
	dsu_say("warning: by the end of the recording: %s", dsu_error_message(err));
	dsu_error_free(err);
}

void dsu_show_progress(const char *format, ...)
{
	__autofree char *line = NULL;
	va_list args;

	va_start(args, format);
	line = format_line(format, args);
	va_end(args);
	progress_shown = true;
	erase_line();
	fputs(line ?: "", stderr);
	fflush(stderr);
}

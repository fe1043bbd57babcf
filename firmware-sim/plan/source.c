// SPDX-License-Identifier: MIT
#include "plan/source.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <unistd.h>
#include "base/file.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static void normalise(struct plan_source *source)
{
	const char *from = source->text;
	char *to = source->text;

	if (!strncmp(from, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		from += strlen(BYTE_ORDER_MARK);
	for (; *from; from++) {
		/* Text that is copied from a web page has these. */
		if (!strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE))) {
			*to++ = ' ';
			from++;
		} else if (*from != '\r' || from[1] != '\n') {
			*to++ = *from == '\r' ? '\n' : *from;
		}
	}
	*to = '\0';
	source->size = to - source->text;
}

struct dsu_error *plan_source_read(struct plan_source *source, const char *path)
{
	uint64_t size;
	ssize_t got;
	int fd, errnum;

	source->path = path;
	DSU_TRY(dsu_open_regular(path, &fd, &size));
	got = dsu_read_at(fd, source->text, sizeof(source->text), 0);
	errnum = errno;
	close(fd);
	if (got < 0)
		return dsu_fail_errno(errnum, "%s", path);
	if (got > PLAN_SOURCE_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE, "%s: is larger than %d KiB; shorten it", path,
				PLAN_SOURCE_MAX / 1024);
	source->text[got] = '\0';
	if (strlen(source->text) < (size_t)got)
		return plan_fail(source, plan_line_at(source, strlen(source->text)),
				 "has a NUL byte, as UTF-16 does; save it as UTF-8 text");
	normalise(source);
	return NULL;
}

unsigned int plan_line_at(const struct plan_source *source, size_t offset)
{
	unsigned int line = 1;

	for (size_t i = 0; i < offset && source->text[i]; i++)
		line += source->text[i] == '\n';
	return line;
}

struct dsu_error *plan_fail(const struct plan_source *source, unsigned int line, const char *format,
			    ...)
{
	char message[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	/* It quotes the file, and goes to a terminal. */
	for (char *at = message; *at; at++)
		*at = iscntrl((unsigned char)*at) ? '?' : *at;
	return dsu_fail(DSU_ERROR_FORMAT, "%s:%u: %s", source->path, line, message);
}

struct dsu_error *plan_take_name(const struct plan_source *source, unsigned int line,
				 const char *what, const char *text, struct plan_name *name)
{
	size_t length = strspn(text, LETTERS "0123456789_");

	if (!strspn(text, LETTERS) || text[length] || length > PLAN_NAME_MAX)
		return plan_fail(
			source, line,
			"'%.80s' cannot name a %s; begin with a letter, and use at most %d ASCII letters, digits and '_'",
			text, what, PLAN_NAME_MAX);
	memcpy(name->text, text, length + 1);
	return NULL;
}

struct plan_name plan_upper_case(const struct plan_name *name)
{
	struct plan_name upper = *name;

	for (char *at = upper.text; *at; at++)
		*at = toupper(*at);
	return upper;
}

struct dsu_error *plan_header_begin(const char *path, const char *command, const char *guard,
				    FILE **out)
{
	*out = fopen(path, "we");
	if (!*out)
		return dsu_fail_errno(errno, "%s", path);
	fprintf(*out,
		"/* Written by dsutrace %s. Change its input, not this file. */\n"
		"#ifndef %s\n#define %s\n\n#include <dsu/flat.h>\n\n",
		command, guard, guard);
	return NULL;
}

struct dsu_error *plan_header_end(const char *path, FILE *file)
{
	bool failed = fputs("\n#endif\n", file) == EOF || ferror(file);

	return fclose(file) || failed ? dsu_fail_errno(errno, "%s", path) : NULL;
}

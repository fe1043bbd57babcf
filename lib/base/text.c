// SPDX-License-Identifier: MIT
#include "base/text.h"

#include <stdio.h>
#include <unistd.h>
#include <wchar.h>
#include <wctype.h>
#include "base/file.h"

#define ESCAPE_SIZE 4
#define UNICODE_MAX 0x10ffff

size_t dsu_printable_size(const char *text, size_t size)
{
	wchar_t character;
	ssize_t length = (ssize_t)mbrtowc(&character, text, size, &(mbstate_t){ 0 });

	return length > 0 && character <= UNICODE_MAX && !iswcntrl(character) ? length : 0;
}

/* Writes at most ESCAPE_SIZE bytes and a NUL for the next character, and gives their end. */
static char *escape_next(char *at, const char **text, const char *end)
{
	size_t length = dsu_printable_size(*text, end - *text);

	if (!length)
		return at + sprintf(at, "\\x%02x", (unsigned char)*(*text)++);
	*text += length;
	return mempcpy(at, *text - length, length);
}

char *dsu_escape_controls(const char *text)
{
	const char *end = text + strlen(text);
	char *escaped = malloc(ESCAPE_SIZE * (end - text) + 1), *at = escaped;

	if (!escaped)
		return NULL;
	while (text < end)
		at = escape_next(at, &text, end);
	*at = '\0';
	return escaped;
}

/* It takes no memory, since the message may be that there is none. */
static ssize_t write_escaped(void *unused, const char *text, size_t size)
{
	char line[BUFSIZ], *at = line;

	(void)unused;
	for (const char *end = text + size; text < end;) {
		if (*text == '\n')
			*at++ = *text++;
		else
			at = escape_next(at, &text, end);
		if (text < end && at + ESCAPE_SIZE < line + sizeof(line))
			continue;
		if (dsu_write_all(STDERR_FILENO, line, at - line))
			return 0;
		at = line;
	}
	return (ssize_t)size;
}

void dsu_escape_stderr(void)
{
	static char buffer[BUFSIZ];
	FILE *escaping = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_escaped });

	if (!escaping)
		return;
	setvbuf(escaping, buffer, _IOLBF, sizeof(buffer));
	stderr = escaping;
}

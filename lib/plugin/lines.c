// SPDX-License-Identifier: MIT
#include "plugin/lines.h"

#include <errno.h>
#include <unistd.h>
#include "base/file.h"
#include "plugin/prototype.h"

#define TEMPLATE_MAX (4 << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define SPACES " \t\f\v"

static void unify_line_ends(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (*from != '\r' || from[1] != '\n')
			*to++ = *from == '\r' ? '\n' : *from;
	}
	*to = '\0';
}

struct dsu_error *dsu_template_lines_open(struct dsu_template_lines *lines, const char *path)
{
	uint64_t size;
	ssize_t got;
	int fd;

	*lines = (struct dsu_template_lines){ .path = path };
	DSU_TRY(dsu_open_regular(path, &fd, &size));
	lines->text = calloc(MIN(size, TEMPLATE_MAX) + 1, 1);
	got = lines->text ? dsu_read_at(fd, lines->text, MIN(size, TEMPLATE_MAX), 0) : -1;
	close(fd);
	if (got < 0)
		return dsu_fail_errno(errno, "%s", path);
	if (strlen(lines->text) < (size_t)got)
		return dsu_fail(DSU_ERROR_FORMAT, "%s: is binary or UTF-16; save it as UTF-8 text",
				path);
	if (size > TEMPLATE_MAX)
		return dsu_fail(DSU_ERROR_TOO_LARGE, "%s: a template has at most %d MiB; split it",
				path, TEMPLATE_MAX >> 20);
	unify_line_ends(lines->text);
	lines->rest = lines->text;
	if (!strncmp(lines->rest, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		lines->rest += strlen(BYTE_ORDER_MARK);
	return NULL;
}

char *dsu_trim(char *text)
{
	size_t length = strlen(text);

	while (length && strchr(SPACES, text[length - 1]))
		text[--length] = '\0';
	return text + strspn(text, SPACES);
}

char *dsu_after_keyword(char *line, const char *keyword)
{
	size_t length = strspn(line, DSU_WORD_CHARACTERS);

	if (length != strlen(keyword) || strncasecmp(line, keyword, length) != 0)
		return NULL;
	return line + length + strspn(line + length, SPACES);
}

char *dsu_skip_quoted(char *quote)
{
	for (char *at = quote + 1; *at; at++) {
		if (*at == *quote)
			return at + 1;
		at += *at == '\\' && at[1];
	}
	return NULL;
}

/* Prototypes are pasted from headers, so C's comments count too. */
static void blank_comments(struct dsu_template_lines *lines, char *at)
{
	while (*at) {
		if (!strncmp(at, lines->in_comment ? "*/" : "/*", 2)) {
			lines->in_comment = !lines->in_comment;
			at = mempcpy(at, "  ", 2);
		} else if (lines->in_comment) {
			*at++ = ' ';
		} else if (*at == '#' || !strncmp(at, "//", 2)) {
			*at = '\0';
		} else {
			at = (strchr("\"'", *at) ? dsu_skip_quoted(at) : NULL) ?: at + 1;
		}
	}
}

char *dsu_template_line(struct dsu_template_lines *lines)
{
	while (lines->rest && *lines->rest) {
		char *line = strsep(&lines->rest, "\n");

		lines->number++;
		blank_comments(lines, line);
		line = dsu_trim(line);
		if (*line)
			return line;
	}
	return NULL;
}

char *dsu_template_lines_until(struct dsu_template_lines *lines, const char *keyword)
{
	char *start = lines->rest;

	for (char *line = start; line; line = lines->rest) {
		lines->number++;
		lines->rest = strchr(line, '\n');
		if (lines->rest)
			lines->rest++;
		if (dsu_after_keyword(line + strspn(line, SPACES), keyword)) {
			*line = '\0';
			return start;
		}
	}
	return NULL;
}

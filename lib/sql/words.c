// SPDX-License-Identifier: MIT
#include "sql/words.h"

#include <ctype.h>

static bool is_in_word(unsigned char byte)
{
	return byte >= 0x80 || isalnum(byte) || byte == '_';
}

static const char *behind(const char *text, const char *closing)
{
	const char *found = strstr(text, closing);

	return found ? found + strlen(closing) : text + strlen(text);
}

static const char *skip_blanks(const char *at)
{
	for (;;) {
		at += strspn(at, " \t\n\f\r");
		if (!strncmp(at, "--", 2))
			at = behind(at, "\n");
		else if (!strncmp(at, "/*", 2))
			at = behind(at + 2, "*/");
		else
			return at;
	}
}

/* A token is a word, something in quotes, or any other character. */
static const char *token_end(const char *at)
{
	if (strchr("'\"`[", *at))
		return behind(at + 1, (char[]){ (char)(*at == '[' ? ']' : *at), '\0' });
	if (!is_in_word(*at))
		return at + 1;
	while (is_in_word(*at))
		at++;
	return at;
}

#define for_each_token(at, text) \
	for (const char *at = skip_blanks(text); *at && *at != ';'; at = skip_blanks(token_end(at)))

const char *dsu_sql_statement_start(const char *text)
{
	for (text = skip_blanks(text); *text == ';';)
		text = skip_blanks(text + 1);
	return text;
}

static const char *last_token_end(const char *text)
{
	const char *end = text;

	for_each_token(at, text) end = token_end(at);
	return end;
}

const char *dsu_sql_statement_end(const char *text)
{
	const char *end = skip_blanks(last_token_end(text));

	return *end ? end + 1 : NULL;
}

const char *dsu_sql_find_fault(const char *statement, const char *message)
{
	const char *name = strstr(message, ": ");

	if (!strcmp(message, "incomplete input"))
		return last_token_end(statement);
	if (!name)
		return statement;
	name += strlen(": ");
	if (!strncmp(name, "main.", strlen("main.")))
		name += strlen("main.");
	for_each_token(at, statement)
	{
		const char *word = at + !!strchr("\"`[", *at);

		if (!strncasecmp(word, name, strlen(name)) && !is_in_word(word[strlen(name)]))
			return at;
	}
	return statement;
}

const char *dsu_sql_find_parameter(const char *statement)
{
	for_each_token(at, statement)
	{
		if (strchr("?:@$#", *at))
			return at;
	}
	return statement;
}

static bool begins_with_key(const char *path, const char *key)
{
	path += strspn(path, "'$.\"");
	return !strncmp(path, key, strlen(key)) && !is_in_word(path[strlen(key)]);
}

bool dsu_sql_extracts(const char *statement, const char *key)
{
	bool awaits_path = false;

	for_each_token(at, statement)
	{
		if (!strncasecmp(at, "json_each", strlen("json_each")) ||
		    !strncasecmp(at, "json_tree", strlen("json_tree")))
			return true;
		awaits_path |= !strncmp(at, "->>", strlen("->>")) ||
			       !strncasecmp(at, "json_extract", strlen("json_extract"));
		if (*at != '\'')
			continue;
		if (awaits_path && begins_with_key(at, key))
			return true;
		awaits_path = false;
	}
	return false;
}

// SPDX-License-Identifier: MIT
#include "plugin/prototype.h"

#include <ctype.h>
#include <stdio.h>
#include "base/file.h"

#define SPACES " \t\n"
/* Each list has a space on both sides of each word. */
#define TAGS " struct union enum "
#define TYPES                                                                            \
	" void char short int long float double signed unsigned _Bool _Complex complex " \
	"__complex__ __signed__ __int128 "
#define QUALIFIERS \
	" const volatile restrict register _Atomic __const __restrict __restrict__ __volatile__ "
#define TYPE_OPERATORS " typeof __typeof __typeof__ _Atomic "
/* A wrapper that the compiler took for const, nonnull or noreturn would lose events. */
#define DROPPED_WITH_OPERAND " __attribute__ __attribute __nonnull "
#define DROPPED " extern _Noreturn __extension__ __THROW __THROWNL __wur "

/* The last is "". */
typedef DSU_VECTOR(char *) tokens;

static bool is(const char *token, const char *text)
{
	return !strcmp(token, text);
}

static bool is_word(const char *token)
{
	return isalpha((unsigned char)*token) || *token == '_';
}

static bool is_among(const char *token, const char *list)
{
	for (const char *at = list; is_word(token) && (at = strstr(at + 1, token));) {
		if (at[-1] == ' ' && at[strlen(token)] == ' ')
			return true;
	}
	return false;
}

static size_t token_length(const char *text)
{
	size_t length = strspn(text, DSU_WORD_CHARACTERS);

	return length ?: strncmp(text, "...", 3) ? strspn(text, "<>=&|") ?: !!*text : 3;
}

/* Past the bracket that opens at @text. */
static const char *skip_operand(const char *text)
{
	int depth = 0;

	text += strspn(text, SPACES);
	while (*text && (depth || *text == '(')) {
		depth += (*text == '(') - (*text == ')');
		text++;
		if (!depth)
			break;
	}
	return text;
}

static bool split(const char *text, tokens *all)
{
	for (size_t length = 1; length;) {
		char *token;

		text += strspn(text, SPACES);
		length = token_length(text);
		token = strndup(text, length);
		text += length;
		if (token && is_among(token, DROPPED_WITH_OPERAND))
			text = skip_operand(text);
		if (token && (is_among(token, DROPPED_WITH_OPERAND) || is_among(token, DROPPED))) {
			free(token);
		} else if (!token || !dsu_vector_push(all, token)) {
			free(token);
			return false;
		}
	}
	return true;
}

/* The next token that is not within a bracket that opens at @at. */
static char **step_over(char **at)
{
	int depth = 0;

	do
		depth += is(*at, "(") + is(*at, "[") - is(*at, ")") - is(*at, "]");
	while (**at && **++at && depth > 0);
	return at;
}

/* Past the type that a declaration begins with; NULL if it has none. */
static char **skip_type(char **at)
{
	bool has_type = false;

	for (; is_word(*at); at++) {
		if (is_among(*at, TYPE_OPERATORS) && is(at[1], "("))
			at = step_over(at + 1) - 1;
		else if (is_among(*at, QUALIFIERS))
			continue;
		else if (is_among(*at, TAGS) && is_word(at[1]))
			at++;
		else if (has_type && !is_among(*at, TYPES))
			break;
		has_type = true;
	}
	return has_type ? at : NULL;
}

/* Where a declaration has its name, or would have it; NULL if it is none. */
static char **find_name(char **at)
{
	at = skip_type(at);
	while (at &&
	       (is(*at, "*") || is_among(*at, QUALIFIERS) || (is(*at, "(") && is(at[1], "*"))))
		at++;
	return at;
}

static void put_tokens(FILE *out, char **from, char **to)
{
	for (; from < to; from++)
		fprintf(out, " %s", *from);
}

static struct dsu_error *take_parameter(struct dsu_prototype *prototype, char **from, char **to,
					FILE *out)
{
	size_t number = prototype->parameters.count + 1;
	char **place = find_name(from), **rest, *name;

	if (!place)
		return dsu_fail(DSU_ERROR_FORMAT, "parameter %zu of %s has no type", number,
				prototype->name);
	rest = place + is_word(*place);
	if (rest < to && !strchr("()[", **rest))
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"parameter %zu of %s is no C declaration, at '%s'; is a comma missing?",
			number, prototype->name, *rest);
	name = rest > place ? strdup(*place) : dsu_format("arg%zu", number);
	if (!name || !dsu_vector_push(&prototype->parameters, name)) {
		free(name);
		return dsu_no_memory();
	}
	put_tokens(out, from, place);
	fprintf(out, " %s", name);
	put_tokens(out, rest, to);
	return NULL;
}

/* @at is the bracket after the function's name. */
static struct dsu_error *take_parameters(struct dsu_prototype *prototype, char **at, FILE *out)
{
	char **close = step_over(at) - 1;

	if (close == at + 1 || (close == at + 2 && is(at[1], "void"))) {
		fputs("(void", out);
		at = close;
	}
	while (at < close) {
		char **from = at + 1;

		fputs(*at, out);
		for (at = from; at < close && !is(*at, ",");)
			at = step_over(at);
		prototype->is_variadic = is(*from, "...") && from + 1 == close &&
					 prototype->parameters.count;
		if (prototype->is_variadic)
			fputs(" ...", out);
		else
			DSU_TRY(take_parameter(prototype, from, at, out));
	}
	for (; **at; at++) {
		if (!is(*at, ";") || *at[1])
			fprintf(out, " %s", *at);
	}
	return NULL;
}

static struct dsu_error *check_end(const struct dsu_prototype *prototype, char **at)
{
	while (**at && strchr("()[", **at))
		at = is(*at, ")") ? at + 1 : step_over(at);
	at += is(*at, ";");
	if (**at)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"'%s' follows the prototype of %s; give each its own line, without a body",
			*at, prototype->name);
	return NULL;
}

static struct dsu_error *take_tokens(struct dsu_prototype *prototype, char **first, FILE *before,
				     FILE *after)
{
	char **name = find_name(first);

	if (is_among(*first, " static inline typedef "))
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"'%s' declares nothing that a library exports; C goes between "
			"BEGIN_INCLUDE and END_INCLUDE, and record -f traces static functions",
			*first);
	if (!name || !is_word(*name) || !is(name[1], "("))
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"this is no keyword here, and no C prototype such as 'int f(int n)'");
	prototype->name = strdup(*name);
	if (!prototype->name)
		return dsu_no_memory();
	prototype->returns = name != first + 1 || !is(*first, "void");
	put_tokens(before, first, name);
	return check_end(prototype, name + 1) ?: take_parameters(prototype, name + 1, after);
}

struct dsu_error *dsu_prototype_parse(struct dsu_prototype *prototype, const char *text)
{
	struct dsu_error *err;
	FILE *before, *after;
	tokens all = { 0 };
	size_t size;

	*prototype = (struct dsu_prototype){ 0 };
	before = open_memstream(&prototype->before, &size);
	after = open_memstream(&prototype->after, &size);
	err = before && after && split(text, &all) && all.items ?
		      take_tokens(prototype, all.items, before, after) :
		      dsu_no_memory();
	if (before && fclose(before))
		err = err ?: dsu_no_memory();
	if (after && fclose(after))
		err = err ?: dsu_no_memory();
	dsu_vector_for_each(token, &all)
		free(*token);
	free(all.items);
	return err;
}

void dsu_prototype_free(struct dsu_prototype *prototype)
{
	dsu_vector_for_each(name, &prototype->parameters)
		free(*name);
	free(prototype->parameters.items);
	free(prototype->name);
	free(prototype->before);
	free(prototype->after);
}

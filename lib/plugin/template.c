// SPDX-License-Identifier: MIT
#include "plugin/template.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include "base/file.h"
#include "plugin/lines.h"

/* With its suffix, an event's name must fit a catalogue. */
#define NAME_LENGTH_MAX 200
#define PROTOTYPE_LENGTH_MAX 8192
#define PROTOTYPES_MAX 4096
#define STATEMENTS_MAX 16384

static const char *const statement_names[] = {
	[DSU_CALL_FUNC] = "CALL_FUNC",
	[DSU_POP_STATE] = "POP_STATE",
	[DSU_RECORD_STATE] = "RECORD_STATE",
	[DSU_PUSH_STATE] = "PUSH_STATE",
	[DSU_EVENT] = "EVENT",
	[DSU_SET_VAR] = "SET_VAR",
	[DSU_ADD_VAR] = "ADD_VAR",
	[DSU_SUB_VAR] = "SUB_VAR",
};

struct parser {
	struct dsu_template *template;
	struct dsu_template_lines lines;
	/* Of what is being read, which may take several. */
	unsigned int line;
	unsigned int statements;
	/* The prototype that a BEGIN would belong to. */
	struct dsu_wrapper *bare;
};

static __printf(2, 3) struct dsu_error *mistake(const struct parser *parser, const char *format,
						...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return dsu_fail(DSU_ERROR_FORMAT, "%s:%u: %s", parser->template->path, parser->line, text);
}

static char *next_line(struct parser *parser)
{
	char *line = dsu_template_line(&parser->lines);

	if (line)
		parser->line = parser->lines.number;
	return line;
}

static bool is_identifier(const char *text)
{
	return *text && !isdigit((unsigned char)*text) && !text[strspn(text, DSU_WORD_CHARACTERS)];
}

/* What lies between the brackets of "(...)" or "(...);", or NULL. */
static char *operands_of(char *text)
{
	size_t length = strlen(text);

	while (length && strchr("; \t", text[length - 1]))
		length--;
	if (*text != '(' || text[length - 1] != ')')
		return NULL;
	text[length - 1] = '\0';
	return dsu_trim(text + 1);
}

static bool take_operands(struct dsu_statement *statement, char *text)
{
	char *operands, *rest;
	bool has_more;

	if (statement->kind < DSU_RECORD_STATE)
		return !text[strspn(text, "(); \t")];
	operands = operands_of(text);
	rest = operands && *operands == '"' ? dsu_skip_quoted(operands) : NULL;
	if (!rest || rest == operands + strlen("\"\""))
		return false;
	has_more = *rest;
	statement->name = operands;
	statement->expression = rest + strspn(rest, " \t");
	if (statement->kind >= DSU_SET_VAR &&
	    (*statement->expression++ != ',' || !*statement->expression))
		return false;
	*rest = '\0';
	return has_more == (statement->kind >= DSU_SET_VAR);
}

static struct dsu_error *take_statement(struct parser *parser, struct dsu_wrapper *wrapper,
					char *line)
{
	struct dsu_statement statement = { .line = parser->line };
	char *rest;
	bool calls;

	if (++parser->statements > STATEMENTS_MAX)
		return mistake(parser, "a module has at most %d statements; split it",
			       STATEMENTS_MAX);
	while (!(rest = dsu_after_keyword(line, statement_names[statement.kind]))) {
		if (++statement.kind == ARRAY_SIZE(statement_names))
			return mistake(
				parser,
				"'%.40s' is none of RECORD_STATE, PUSH_STATE, POP_STATE, EVENT, "
				"CALL_FUNC, SET_VAR, ADD_VAR, SUB_VAR and END",
				line);
	}
	if (!take_operands(&statement, rest))
		return mistake(parser, "write it as %s%s", statement_names[statement.kind],
			       statement.kind >= DSU_SET_VAR	  ? "(\"name\", expression)" :
			       statement.kind >= DSU_RECORD_STATE ? "(\"name\")" :
								    ", with nothing after it");
	if (statement.name && strlen(statement.name) > NAME_LENGTH_MAX + strlen("\"\""))
		return mistake(parser, "a name has at most %d bytes", NAME_LENGTH_MAX);
	calls = statement.kind == DSU_CALL_FUNC || statement.kind == DSU_RECORD_STATE;
	if (calls && wrapper->calls)
		return mistake(parser,
			       "%s would be called twice; keep one CALL_FUNC or RECORD_STATE",
			       wrapper->prototype.name);
	wrapper->calls |= calls;
	return dsu_vector_push(&wrapper->statements, statement) ? NULL : dsu_no_memory();
}

static struct dsu_error *take_body(struct parser *parser, struct dsu_wrapper *wrapper)
{
	unsigned int begin = parser->line;

	if (!wrapper)
		return mistake(parser, "BEGIN must follow a prototype");
	for (char *line; (line = next_line(parser)) && strcasecmp(line, "END_MODULE") != 0;) {
		if (!strcasecmp(line, "END"))
			return NULL;
		DSU_TRY(take_statement(parser, wrapper, line));
	}
	parser->line = begin;
	return mistake(parser, "this BEGIN has no END");
}

static bool is_whole_prototype(const char *text)
{
	int depth = 0;

	for (const char *at = text; *at; at++)
		depth += (*at == '(') - (*at == ')');
	return depth <= 0 && strpbrk(text, "();");
}

static struct dsu_error *take_prototype(struct parser *parser, const char *line)
{
	struct dsu_template *template = parser->template;
	struct dsu_wrapper *wrapper = dsu_vector_extend(&template->wrappers, 1);
	__autofree char *text = strdup(line);
	struct dsu_error *err, *placed;

	if (wrapper)
		*wrapper = (struct dsu_wrapper){ .line = parser->line };
	if (template->wrappers.count > PROTOTYPES_MAX)
		return mistake(parser, "a module has at most %d prototypes; split it",
			       PROTOTYPES_MAX);
	while (text && strlen(text) <= PROTOTYPE_LENGTH_MAX && !is_whole_prototype(text)) {
		const char *more = dsu_template_line(&parser->lines);
		char *begun = text;

		if (!more || !strcasecmp(more, "BEGIN") || !strcasecmp(more, "END_MODULE") ||
		    (!strchr(text, '(') && strpbrk(text, "\"=")))
			return mistake(parser,
				       strchr(text, '(') ?
					       "the '(' in '%.40s' is never closed" :
					       "'%.40s' is no keyword here, and no C prototype",
				       line);
		text = dsu_format("%s %s", begun, more);
		free(begun);
	}
	if (!text || !wrapper)
		return dsu_no_memory();
	if (strlen(text) > PROTOTYPE_LENGTH_MAX)
		return mistake(parser, "a prototype has at most %d bytes; is a ')' missing?",
			       PROTOTYPE_LENGTH_MAX);
	err = dsu_prototype_parse(&wrapper->prototype, text);
	if (err) {
		placed = mistake(parser, "'%.40s': %s", line, dsu_error_message(err));
		dsu_error_free(err);
		return placed;
	}
	if (strlen(wrapper->prototype.name) > NAME_LENGTH_MAX)
		return mistake(parser, "a name has at most %d bytes", NAME_LENGTH_MAX);
	for (const struct dsu_wrapper *other = template->wrappers.items; other < wrapper; other++) {
		if (!strcmp(other->prototype.name, wrapper->prototype.name))
			return mistake(parser, "%s is on line %u already; remove one",
				       other->prototype.name, other->line);
	}
	parser->bare = wrapper;
	return NULL;
}

static struct dsu_error *take_name(struct parser *parser, char *name)
{
	if (parser->template->name)
		return mistake(parser, "the module has a NAME already");
	if (!is_identifier(name) || strlen(name) > NAME_LENGTH_MAX)
		return mistake(parser,
			       "NAME takes a C identifier of at most %d characters, not '%.40s'",
			       NAME_LENGTH_MAX, name);
	if (!strcmp(name, "dsu") || !strcmp(name, "func"))
		return mistake(parser, "the name '%s' is dsutrace's own; choose another", name);
	parser->template->name = name;
	return NULL;
}

static struct dsu_error *take_description(struct parser *parser, char *text)
{
	const char *end = *text == '"' ? dsu_skip_quoted(text) : NULL;

	if (!end || *end)
		return mistake(parser, "write it as DESC \"text\"");
	parser->template->description = text;
	return NULL;
}

static struct dsu_error *take_language(struct parser *parser, char *text)
{
	if (strcasecmp(text, "C") != 0 && strcasecmp(text, "Fortran") != 0)
		return mistake(parser,
			       "LANGUAGE is C or Fortran, not '%.40s'; record -f traces C++", text);
	return NULL;
}

/* EZTrace numbers its modules' events with it. */
static struct dsu_error *take_id(struct parser *parser, char *text)
{
	if (!*text || text[strspn(text, "0123456789abcdefABCDEFx")])
		return mistake(parser, "ID takes a number, not '%.40s'", text);
	return NULL;
}

static struct dsu_error *take_type(struct parser *parser, char *text)
{
	if (!is_identifier(text))
		return mistake(parser, "TYPE takes a word such as LIBRARY, not '%.40s'", text);
	return NULL;
}

static struct dsu_error *take_errno(struct parser *parser, char *rest)
{
	parser->template->records_errno = true;
	return *rest ? mistake(parser, "write it as RECORD_ERRNO, with nothing after it") : NULL;
}

static struct dsu_error *take_block(struct parser *parser, const char *rest, const char *end,
				    char **text)
{
	if (*rest)
		return mistake(parser, "put '%.40s' on the next line", rest);
	*text = dsu_template_lines_until(&parser->lines, end);
	return *text ? NULL : mistake(parser, "this has no %s", end);
}

static struct dsu_error *take_code(struct parser *parser, const char *rest, const char *end,
				   struct dsu_code code)
{
	char *text = NULL;

	DSU_TRY(take_block(parser, rest, end, &text));
	code.line = parser->line + 1;
	code.text = text;
	return dsu_vector_push(&parser->template->code, code) ? NULL : dsu_no_memory();
}

static struct dsu_error *take_include(struct parser *parser, char *rest)
{
	return take_code(parser, rest, "END_INCLUDE", (struct dsu_code){ 0 });
}

static struct dsu_error *take_sampler(struct parser *parser, char *rest)
{
	char *interval = operands_of(rest), *name = strsep(&interval, ",");

	if (!interval || !*dsu_trim(interval) || !is_identifier(dsu_trim(name)))
		return mistake(parser,
			       "write it as DEFINE_SAMPLING_FUNCTION(function, microseconds)");
	return take_code(parser, "", "END_DEFINE",
			 (struct dsu_code){ .sampler = name, .interval = interval });
}

static struct dsu_error *take_flags(struct parser *parser, const char *rest, const char *end,
				    dsu_strings *flags)
{
	char *text = NULL;

	DSU_TRY(take_block(parser, rest, end, &text));
	for (char *line; (line = strsep(&text, "\n"));) {
		line = dsu_trim(line);
		if (*line && *line != '#' && !dsu_vector_push(flags, line))
			return dsu_no_memory();
	}
	return NULL;
}

static struct dsu_error *take_cflags(struct parser *parser, char *rest)
{
	return take_flags(parser, rest, "END_CFLAGS", &parser->template->cflags);
}

static struct dsu_error *take_ldflags(struct parser *parser, char *rest)
{
	return take_flags(parser, rest, "END_LDFLAGS", &parser->template->ldflags);
}

static const struct {
	const char *name;
	struct dsu_error *(*take)(struct parser *parser, char *rest);
} keywords[] = {
	{ "NAME", take_name },
	{ "DESC", take_description },
	{ "LANGUAGE", take_language },
	{ "ID", take_id },
	{ "TYPE", take_type },
	{ "RECORD_ERRNO", take_errno },
	{ "BEGIN_INCLUDE", take_include },
	{ "BEGIN_CFLAGS", take_cflags },
	{ "BEGIN_LDFLAGS", take_ldflags },
	{ "DEFINE_SAMPLING_FUNCTION", take_sampler },
};

/* The type of its result may be spelt like a keyword: "event *next(void)". */
static bool begins_prototype(const char *line)
{
	const char *rest = line + strspn(line, DSU_WORD_CHARACTERS);
	size_t declarator = strspn(rest, DSU_WORD_CHARACTERS "* \t");

	return rest[declarator] == '(' &&
	       (declarator > strspn(rest, " \t") || rest[declarator + 1] == '*');
}

static struct dsu_error *take_line(struct parser *parser, char *line)
{
	struct dsu_wrapper *bare = parser->bare;

	parser->bare = NULL;
	if (begins_prototype(line))
		return take_prototype(parser, line);
	if (!strcasecmp(line, "BEGIN"))
		return take_body(parser, bare);
	for (size_t i = 0; i < ARRAY_SIZE(keywords); i++) {
		char *rest = dsu_after_keyword(line, keywords[i].name);

		if (rest)
			return keywords[i].take(parser, rest);
	}
	for (size_t i = 0; i < ARRAY_SIZE(statement_names); i++) {
		if (dsu_after_keyword(line, statement_names[i]))
			return mistake(parser, "%s belongs between a prototype's BEGIN and END",
				       statement_names[i]);
	}
	if (dsu_after_keyword(line, "BEGIN") || dsu_after_keyword(line, "END") ||
	    !strncmp(line, "BEGIN_", strlen("BEGIN_")) || !strncmp(line, "END_", strlen("END_")))
		return mistake(parser, "'%.40s' begins or ends nothing here", line);
	return take_prototype(parser, line);
}

static struct dsu_error *take_module(struct parser *parser)
{
	char *line = next_line(parser);
	unsigned int begin = parser->line;

	if (!line || strcasecmp(line, "BEGIN_MODULE") != 0)
		return mistake(parser, "a template begins with BEGIN_MODULE");
	while ((line = next_line(parser)) && strcasecmp(line, "END_MODULE") != 0)
		DSU_TRY(take_line(parser, line));
	if (line && next_line(parser))
		return mistake(parser, "this follows END_MODULE; a file holds one module");
	parser->line = begin;
	if (!line)
		return mistake(parser, "this BEGIN_MODULE has no END_MODULE");
	if (!parser->template->name)
		return mistake(parser, "the module has no NAME");
	return parser->template->wrappers.count ? NULL :
						  mistake(parser, "the module has no prototype");
}

struct dsu_error *dsu_template_read(struct dsu_template *template, const char *path)
{
	struct parser parser = { .template = template, .line = 1 };
	struct dsu_error *err = dsu_template_lines_open(&parser.lines, path);

	*template = (struct dsu_template){ .path = path,
					   .description = "\"\"",
					   .text = parser.lines.text };
	return err ?: take_module(&parser);
}

void dsu_template_free(struct dsu_template *template)
{
	dsu_vector_for_each(wrapper, &template->wrappers) {
		dsu_prototype_free(&wrapper->prototype);
		free(wrapper->statements.items);
	}
	free(template->wrappers.items);
	free(template->code.items);
	free(template->cflags.items);
	free(template->ldflags.items);
	free(template->text);
}

// SPDX-License-Identifier: MIT
#include "prompt.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "base/text.h"
#include "command.h"
#include "record/say.h"
#include "sql/words.h"

/* So many bytes of a line are shown on each side of a fault. */
#define SHOWN_AROUND 60

static const char help[] =
	"End a statement with a semicolon. Ctrl-C stops it.\n"
	"  .tables   List the tables and their columns; so does .schema\n"
	"  .quit     Leave; so does Ctrl-D\n"
	"Example: SELECT name, count(*), sum(dur) FROM span WHERE complete GROUP BY name;\n";

static const char list_of_tables[] =
	"SELECT t.name AS 'table', (SELECT group_concat(name, ', ') FROM pragma_table_info(t.name)) "
	"AS columns FROM sqlite_schema t";

struct prompt {
	struct dsu_sql *sql;
	struct dsu_results *results;
	bool is_interactive, has_ended;
	int status;
	/* This has been read and not yet run, from the start of its line on. It ends with a zero. */
	DSU_VECTOR(char) text;
	/* The next statement begins at this offset, and the text on the line with this number. */
	size_t start, line;
};

static struct dsu_sql *interruptible;

static size_t count_characters(const char *text, const char *end)
{
	size_t count = 0;

	for (; text < end; text++)
		count += (*text & 0xc0) != 0x80;
	return count;
}

/* This gives a new string, or NULL. */
static char *shown_part(const char *text, const char *end)
{
	__autofree char *part = strndup(text, end - text);

	for (char *tab = part; tab && (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return part ? dsu_escape_controls(part) : NULL;
}

static void point_at(const char *line, const char *fault)
{
	const char *begin = fault - MIN(fault - line, SHOWN_AROUND), *end = fault;
	__autofree char *before = NULL, *after = NULL;

	while (begin < fault && (*begin & 0xc0) == 0x80)
		begin++;
	while (!strchr("\r\n", *end) && (end < fault + SHOWN_AROUND || (*end & 0xc0) == 0x80))
		end++;
	before = shown_part(begin, fault);
	after = shown_part(fault, end);
	if (before && after)
		fprintf(stderr, "  %s%s\n  %*s^\n", before, after,
			(int)count_characters(before, before + strlen(before)), "");
}

int dsu_conclude_sql(const struct dsu_sql *sql, struct dsu_error *err, const char *text,
		     size_t number)
{
	const char *line = text;
	int status;

	if (!err || !sql->fault)
		return dsu_conclude(err, EXIT_SUCCESS);
	for (; text < sql->fault; text++) {
		number += *text == '\n';
		line = *text == '\n' ? text + 1 : line;
	}
	status = dsu_conclude(dsu_fail(dsu_error_code(err), "line %zu, column %zu: %s", number,
				       count_characters(line, sql->fault) + 1,
				       dsu_error_message(err)),
			      EXIT_SUCCESS);
	dsu_error_free(err);
	point_at(line, sql->fault);
	return status;
}

/* This drops the lines that are done with. People count lines from their statement's first. */
static void drop_old_lines(struct prompt *prompt)
{
	char *text = prompt->text.items;
	const char *last = memrchr(text, '\n', prompt->start);
	size_t size = last ? last + 1 - text : 0;

	for (size_t i = 0; i < size && !prompt->is_interactive; i++)
		prompt->line += text[i] == '\n';
	memmove(text, text + size, prompt->text.count - size);
	prompt->text.count -= size;
	prompt->start -= size;
}

static void run_up_to(struct prompt *prompt, size_t end)
{
	char *text = prompt->text.items, next = text[end];
	struct dsu_error *err;

	text[end] = '\0';
	err = dsu_sql_run(prompt->sql, text + prompt->start, prompt->results);
	/* What was typed ahead of a Ctrl-C goes with it. */
	if (err && dsu_error_code(err) == DSU_ERROR_INTERRUPTED) {
		end = prompt->text.count - 1;
		next = '\0';
		fputc('\n', stderr);
	}
	prompt->status = dsu_conclude_sql(prompt->sql, err, text, prompt->line) ?: prompt->status;
	prompt->has_ended |= prompt->results->out->errnum != 0;
	dsu_sql_stop(prompt->sql, false);
	text[end] = next;
	prompt->start = end;
}

static void run_command(struct prompt *prompt, const char *line)
{
	__autofree char *word = strndup(line, strcspn(line, " \t\r\n;"));
	struct dsu_error *err = NULL;

	if (!word)
		err = dsu_no_memory();
	else if (!strcmp(word, ".quit") || !strcmp(word, ".exit") || !strcmp(word, ".q"))
		prompt->has_ended = true;
	else if (!strcmp(word, ".help"))
		fputs(help, stderr);
	else if (!strcmp(word, ".tables") || !strcmp(word, ".schema"))
		err = dsu_sql_run(prompt->sql, list_of_tables, prompt->results);
	else
		err = dsu_fail(DSU_ERROR_USAGE, "%s is none of .help, .tables, .schema and .quit",
			       word);
	prompt->status = dsu_conclude(err, prompt->status);
}

static bool is_between_statements(const struct prompt *prompt)
{
	/* A word behind the text shows whether a comment is still open. */
	__autofree char *text = dsu_format("%s x", prompt->text.items + prompt->start);

	return text && !strcmp(dsu_sql_statement_start(text), "x");
}

static void take_line(struct prompt *prompt, const char *line, size_t size)
{
	const char *end;

	if (line[strspn(line, " \t")] == '.' && is_between_statements(prompt)) {
		run_command(prompt, line + strspn(line, " \t"));
		line = "\n";
		size = 1;
	}
	if (strlen(line) < size || !dsu_vector_extend(&prompt->text, size)) {
		prompt->status = dsu_conclude(
			strlen(line) < size ?
				dsu_fail(DSU_ERROR_USAGE,
					 "standard input has a zero byte, so it is no SQL") :
				dsu_no_memory(),
			0);
		prompt->has_ended = true;
		return;
	}
	memcpy(prompt->text.items + prompt->text.count - size - 1, line, size + 1);
	while (strchr(line, ';') && !prompt->has_ended &&
	       (end = dsu_sql_statement_end(prompt->text.items + prompt->start)))
		run_up_to(prompt, end - prompt->text.items);
	if (strchr(line, ';') || prompt->is_interactive) {
		if (is_between_statements(prompt))
			prompt->start = prompt->text.count - 1;
		drop_old_lines(prompt);
	}
}

static void on_interrupt(int number)
{
	(void)number;
	dsu_sql_stop(interruptible, true);
}

/* This gives false if Ctrl-C comes before a line does. A terminal gives one line at a time. */
static bool await_line(struct prompt *prompt)
{
	sigset_t mask = dsu_hold_signals();
	bool has_line;

	dsu_sql_stop(prompt->sql, false);
	fputs(is_between_statements(prompt) ? "sql> " : "...> ", stderr);
	fflush(stderr);
	has_line = ppoll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, NULL, &mask) >= 0 ||
		   errno != EINTR;
	dsu_restore_signals(&mask);
	return has_line;
}

static void read_lines(struct prompt *prompt)
{
	__autofree char *line = NULL;
	size_t capacity = 0;
	ssize_t size;

	while (!prompt->has_ended) {
		if (prompt->is_interactive && !await_line(prompt)) {
			fputc('\n', stderr);
			prompt->start = 0;
			prompt->text.count = 1;
			*prompt->text.items = '\0';
			continue;
		}
		size = getline(&line, &capacity, stdin);
		if (size < 0)
			break;
		take_line(prompt, line, size);
	}
	if (prompt->has_ended)
		return;
	if (prompt->is_interactive)
		fputc('\n', stderr);
	if (feof(stdin))
		run_up_to(prompt, prompt->text.count - 1);
	else
		prompt->status = dsu_conclude(dsu_fail_errno(errno, "standard input"), 0);
}

int dsu_prompt(struct dsu_sql *sql, struct dsu_results *results)
{
	struct prompt prompt = {
		.sql = sql, .results = results, .is_interactive = isatty(STDIN_FILENO), .line = 1
	};
	struct sigaction action = { .sa_handler = on_interrupt, .sa_flags = SA_RESTART }, old;

	if (!dsu_vector_push(&prompt.text, '\0'))
		return dsu_conclude(dsu_no_memory(), 0);
	interruptible = sql;
	sigaction(SIGINT, prompt.is_interactive ? &action : NULL, &old);
	if (prompt.is_interactive) {
		setvbuf(stdin, NULL, _IONBF, 0);
		fputs("Type SQL and a semicolon, or .help\n", stderr);
	}
	read_lines(&prompt);
	sigaction(SIGINT, &old, NULL);
	free(prompt.text.items);
	return prompt.status;
}

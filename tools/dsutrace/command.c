// SPDX-License-Identifier: MIT
#include "command.h"

#include <sysexits.h>
#include "record/say.h"

int dsu_conclude(struct dsu_error *err, int status)
{
	if (!err)
		return status;
	dsu_say("%s", dsu_error_message(err));
	status = dsu_error_code(err) == DSU_ERROR_USAGE ? EX_USAGE : EXIT_FAILURE;
	dsu_error_free(err);
	return status;
}

void dsu_add_argument(struct argp_state *state, dsu_strings *list, const char *text)
{
	if (!dsu_vector_push(list, text))
		argp_failure(state, EXIT_FAILURE, ENOMEM, "%s", text);
}

void dsu_add_globs(struct argp_state *state, dsu_strings *list, char *text)
{
	size_t before = list->count;

	for (const char *glob; (glob = strsep(&text, ", \t\r\n"));) {
		if (*glob)
			dsu_add_argument(state, list, glob);
	}
	if (list->count == before)
		argp_error(state, "a pattern is empty; write it like 'app:*'");
}

double dsu_number_argument(struct argp_state *state, const char *option, const char *text,
			   double least, double most)
{
	char *end;
	double number = strtod(text, &end);

	if (end == text || *end || !(number >= least && number <= most))
		argp_error(state, "%s: '%s' is no number from %g to %g", option, text, least, most);
	return number;
}

const char *dsu_column_key(struct argp_state *state, const char *option,
			   const struct dsu_column *columns, const char *text)
{
	size_t length = strlen(text), used = 0;
	char known[DSU_COLUMNS_MAX * 32] = "";

	for (; columns->key; columns++) {
		const char *key = columns->key;

		if ((!strncasecmp(key, text, length) &&
		     (!key[length] || !strcmp(key + length, "_ns"))) ||
		    (columns->title && !strcasecmp(columns->title, text)))
			return key;
		used += snprintf(known + used, sizeof(known) - used, " %s", key);
	}
	argp_error(state, "%s: '%s' is none of%s", option, text, known);
	return NULL;
}

const char *dsu_printable(const char *text)
{
	static struct dsu_output out;

	if (!out.start && dsu_conclude(dsu_output_init(&out, -1, "memory"), 0))
		exit(EXIT_FAILURE);
	out.at = out.start;
	dsu_put_escaped(&out, text, DSU_ESCAPE_TEXT);
	dsu_put_char(&out, '\0');
	return out.start;
}

void dsu_print_json(json_object *value)
{
	puts(dsu_json_string(value));
	json_object_put(value);
}

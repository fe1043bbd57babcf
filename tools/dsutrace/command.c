// SPDX-License-Identifier: MIT
#include "command.h"

#include <err.h>
#include <sysexits.h>
#include "export/output.h"

int dsu_conclude(struct dsu_error *err, int status)
{
	if (!err)
		return status;
	warnx("%s", dsu_error_message(err));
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

static const char *escaped(const char *text, enum dsu_escaping escaping)
{
	static struct dsu_output out;

	if (!out.start && dsu_conclude(dsu_output_init(&out, -1, "memory"), 0))
		exit(EXIT_FAILURE);
	out.at = out.start;
	dsu_put_escaped(&out, text, escaping);
	dsu_put_char(&out, '\0');
	return out.start;
}

const char *dsu_printable(const char *text)
{
	return escaped(text, DSU_ESCAPE_TEXT);
}

json_object *dsu_json_text(const char *text)
{
	return json_object_new_string(escaped(text, DSU_ESCAPE_NOTHING));
}

void dsu_print_json(json_object *value)
{
	puts(json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
							   JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(value);
}

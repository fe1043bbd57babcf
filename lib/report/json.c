// SPDX-License-Identifier: MIT
#include "report/json.h"

#include "base/file.h"
#include "report/output.h"

/* json-c would leave DEL and the controls beyond ASCII as they are, and terminals obey those. */
static int serialise_text(json_object *value, struct printbuf *buffer, int level, int flags)
{
	struct dsu_output out = { 0 };
	int written = -1;

	(void)level, (void)flags;
	dsu_error_free(dsu_output_init(&out, -1, "memory"));
	if (out.start)
		dsu_put_quoted(&out, json_object_get_string(value), DSU_ESCAPE_JSON);
	if (out.start && !out.errnum)
		written = printbuf_memappend(buffer, out.start, (int)(out.at - out.start));
	dsu_error_free(dsu_output_close(&out));
	return written;
}

json_object *dsu_json_text(const char *text)
{
	struct dsu_output out = { 0 };
	json_object *value = NULL;

	if (!text)
		return NULL;
	dsu_error_free(dsu_output_init(&out, -1, "memory"));
	if (out.start) {
		dsu_put_escaped(&out, text, DSU_ESCAPE_NOTHING);
		value = json_object_new_string_len(out.start, (int)(out.at - out.start));
	}
	if (value && strpbrk(text, "\x7f\xc2"))
		json_object_set_serializer(value, serialise_text, NULL, NULL);
	dsu_error_free(dsu_output_close(&out));
	return value;
}

const char *dsu_json_string(json_object *value)
{
	return json_object_to_json_string_ext(value, JSON_C_TO_STRING_PLAIN |
							     JSON_C_TO_STRING_NOSLASHESCAPE);
}

json_object *dsu_json_decimal(double number, int digits)
{
	__autofree char *text = dsu_format("%.*f", digits, number);

	return text ? json_object_new_double_s(number, text) : NULL;
}

json_object *dsu_json_share(int64_t part, int64_t whole)
{
	return dsu_json_decimal(whole ? (double)part / (double)whole : 0, 5);
}

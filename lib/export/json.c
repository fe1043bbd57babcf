// SPDX-License-Identifier: MIT
#include "export/json.h"

#include "base/file.h"
#include "export/output.h"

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

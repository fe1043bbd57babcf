// SPDX-License-Identifier: MIT
/* A log. The first line is its format, and each other a letter for an argument's type, and its bytes. */
#include "fuzz.h"
#include "timeline/message.h"

static struct dsu_value argument_of(const char *line)
{
	struct dsu_value value = { .type = DSU_TYPE_UNSIGNED, .size = 1 << (*line & 3), .span = 1 };

	memcpy(&value.bits, line + 1, strnlen(line + 1, sizeof(value.bits)));
	if (*line == 's')
		return (struct dsu_value){ .type = DSU_TYPE_STRING, .span = 1, .string = line + 1 };
	if (*line == 'f')
		value.type = DSU_TYPE_FLOAT;
	else if (*line & 4)
		value.type = DSU_TYPE_SIGNED;
	value.hex = *line == 'p';
	return value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	__autofree char *text = fuzz_text(data, size), *message = malloc(DSU_LOG_TEXT_MAX + 1);
	char *rest = text, *line;
	/* A copy of its own lets the sanitizer see a step beyond its end. */
	__autofree char *format = strdup(strsep(&rest, "\n"));
	struct dsu_value values[DSU_FIELDS_MAX + 2];
	size_t count = 0, length;

	fuzz_require(message && format);
	while (count < ARRAY_SIZE(values) && (line = strsep(&rest, "\n")) && *line)
		values[count++] = argument_of(line);
	if (count)
		values[count - 1].last = true;
	length = dsu_format_message(message, format, count ? values : NULL);
	fuzz_require(length <= DSU_LOG_TEXT_MAX && length == strlen(message));
	return 0;
}

// SPDX-License-Identifier: MIT
#include "input/ftrace/format_file.h"

#include <ctype.h>
#include <stdio.h>
#include "capture/ftrace_format.h"

#define DECLARATION_MAX 256

static bool is_size_of_integer(unsigned int size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

/* Elements of any other type are shown as bytes. */
static unsigned int size_of_type(const char *type, unsigned int long_size)
{
	if (dsu_ftrace_matches("*@(64?(_t)|long long)", type))
		return 8;
	if (dsu_ftrace_matches("*@(long|[*]|size_t|cpumask_t)", type))
		return long_size;
	if (dsu_ftrace_matches("*@(32?(_t)|int|unsigned)", type))
		return 4;
	return dsu_ftrace_matches("*@(16?(_t)|short)", type) ? 2 : 1;
}

static bool take_prefix(char **text, const char *prefix)
{
	bool has_it = !strncmp(*text, prefix, strlen(prefix));

	*text += has_it ? strlen(prefix) : 0;
	return has_it;
}

/* @text is like "u8 address[6]" or "__data_loc char[] name". This gives the array's length, or 0. */
static unsigned long take_declaration(char *text, struct dsu_ftrace_declaration *out)
{
	char *end = strchr(text, 0), *name;
	unsigned long length = 0;

	if (take_prefix(&text, "__data_loc "))
		out->place = DSU_FTRACE_FROM_EVENT;
	else if (take_prefix(&text, "__rel_loc "))
		out->place = DSU_FTRACE_FROM_FIELD;
	if (!out->place && strchr(text, '[')) {
		end = strchr(text, '[');
		length = dsu_ftrace_matches("+([0-9])[]]", end + 1) ? strtoul(end + 1, NULL, 10) :
								      0;
		out->is_array = true;
	}
	for (name = end; name > text && (isalnum((unsigned char)name[-1]) || name[-1] == '_');)
		name--;
	/* The name moves over the bracket or the semicolon, to make room for the type's end. */
	out->name = memmove(name + 1, name, end - name);
	end[1] = *name = 0;
	text[strcspn(text, "[")] = 0;
	for (end = strchr(text, 0); end > text && end[-1] == ' ';)
		*--end = 0;
	out->type = text;
	return length;
}

bool dsu_ftrace_parse_field(char *line, unsigned int long_size, struct dsu_ftrace_declaration *out)
{
	char *text = strstr(line, "field:"), *numbers = text ? strchr(text, ';') : NULL;
	unsigned int is_signed = 0;
	unsigned long length;

	*out = (struct dsu_ftrace_declaration){ 0 };
	if (!numbers || numbers - text > DECLARATION_MAX ||
	    /* NOLINTNEXTLINE(cert-err34-c): numbers of eight digits cannot overflow. */
	    sscanf(numbers, "; offset:%8u; size:%8u; signed:%1u", &out->offset, &out->size,
		   &is_signed) < 2)
		return false;
	*numbers = 0;
	length = take_declaration(text + strlen("field:"), out);
	if (out->place && out->size != sizeof(uint32_t))
		return false;
	if (!out->size)
		out->place = DSU_FTRACE_TO_THE_END;
	out->is_signed = is_signed;
	out->is_array |= out->place || !is_size_of_integer(out->size);
	out->element_size = out->is_array ? size_of_type(out->type, long_size) : out->size;
	if (length && out->size % length == 0 && is_size_of_integer(out->size / length))
		out->element_size = out->size / length;
	return *out->name && out->offset <= DSU_FTRACE_PAYLOAD_MAX &&
	       out->size <= DSU_FTRACE_PAYLOAD_MAX;
}

// SPDX-License-Identifier: MIT
#include "functions/names.h"

#include "base/base.h"
#include "base/demangle.h"

#define OPERATOR "operator"

/* With whatever follows them, such as "const" or "[clone .isra.0]". */
static void cut_parameters(char *name)
{
	int depth = 0;

	for (char *at = strrchr(name, ')'); at && at > name; at--) {
		depth += (*at == ')') - (*at == '(');
		if (!depth) {
			*at = '\0';
			return;
		}
	}
}

/* Only a template's name is preceded by its result. */
static const char *skip_result(const char *name)
{
	const char *start = name;
	int depth = 0;

	if (!*name || name[strlen(name) - 1] != '>')
		return name;
	for (const char *at = name; *at; at++) {
		/* Its own name may have spaces and lone brackets. */
		if (!depth && (at == start || at[-1] == ':') &&
		    !strncmp(at, OPERATOR, strlen(OPERATOR)))
			break;
		depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
		if (!depth && *at == ' ' && at[-1] != ')')
			start = at + 1;
	}
	return start;
}

char *dsu_cxx_name(const char *symbol)
{
	__autofree char *name = dsu_demangle(symbol);

	if (!name || !strcmp(name, symbol))
		return NULL;
	cut_parameters(name);
	return strdup(skip_result(name));
}

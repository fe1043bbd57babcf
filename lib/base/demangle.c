// SPDX-License-Identifier: MIT
#include "base/demangle.h"

#include "base/base.h"

/* libstdc++ declares it only for C++. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

char *dsu_demangle(const char *symbol)
{
	/* It would also take "f" for the name of a type. */
	char *name = strncmp(symbol, "_Z", 2) ? NULL : __cxa_demangle(symbol, NULL, NULL, NULL);

	return name ?: strdup(symbol);
}

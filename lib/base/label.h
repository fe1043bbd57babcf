/* SPDX-License-Identifier: MIT */
/* What is shown of the enumerator that a DSU_DECLARE_ENUM() names. */
#ifndef DSU_BASE_LABEL_H
#define DSU_BASE_LABEL_H

#include "base/base.h"

/* It leaves out the scope of an enum class, and the "dsu__ENUM__" of the hooks' own labels. */
static inline const char *dsu_label_of(const char *enumerator)
{
	const char *colon = strrchr(enumerator, ':'), *end;

	if (colon)
		return colon + 1 + strspn(colon + 1, " ");
	end = strncmp(enumerator, "dsu__", 5) == 0 ? strstr(enumerator + 5, "__") : NULL;
	return end ? end + 2 : enumerator;
}

#endif

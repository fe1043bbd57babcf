/* SPDX-License-Identifier: MIT */
#ifndef TESTS_MUST_H
#define TESTS_MUST_H

#include <dsutrace/error.h>
#include <err.h>
#include <stdlib.h>

#define must(call) must_at(__LINE__, call)

static inline void must_at(int line, struct dsu_error *failure)
{
	if (!failure)
		return;
	warnx("line %d: %s", line, dsu_error_message(failure));
	dsu_error_free(failure);
	exit(1);
}

#define require(condition)                                                          \
	do {                                                                        \
		if (!(condition))                                                   \
			err(1, "line %d: not so: %s; errno", __LINE__, #condition); \
	} while (0)

/* Frees @error, and gives 0 for none. */
static inline int code_of(struct dsu_error *error)
{
	int code = error ? (int)dsu_error_code(error) : 0;

	dsu_error_free(error);
	return code;
}

#endif

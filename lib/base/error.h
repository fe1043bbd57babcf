/* SPDX-License-Identifier: MIT */
#ifndef DSU_BASE_ERROR_H
#define DSU_BASE_ERROR_H

#include <dsutrace/error.h>
#include "base/base.h"

/* Among the tools only: the command line is wrong, in a way that shows only later. */
#define DSU_ERROR_USAGE ((enum dsu_error_code)64)
/* Among the tools only: the work was given up because its caller asked for that. */
#define DSU_ERROR_STOPPED ((enum dsu_error_code)65)

/* The exit status for work that is done, but on something damaged or unfinished. */
#define DSU_EXIT_DAMAGED 3

#define __new_error __attribute__((returns_nonnull, warn_unused_result))

__new_error __printf(2, 3) struct dsu_error *dsu_fail(enum dsu_error_code code, const char *format,
						      ...);
/* The message is followed by the text of @errnum, and the code is derived from it. */
__new_error __printf(2, 3) struct dsu_error *dsu_fail_errno(int errnum, const char *format, ...);
__new_error struct dsu_error *dsu_no_memory(void);
/* Gives the errno that @err was made of, or 0. */
int dsu_error_errno(const struct dsu_error *err);

/* The analyzer does not heed returns_nonnull. */
#if defined(__clang_analyzer__) && !defined(DSU_DEFINING_ERRORS)
#define DSU_NEVER_NULL(call) (call ?: (__builtin_unreachable(), (struct dsu_error *)NULL))
#define dsu_fail(...) DSU_NEVER_NULL(dsu_fail(__VA_ARGS__))
#define dsu_fail_errno(...) DSU_NEVER_NULL(dsu_fail_errno(__VA_ARGS__))
#define dsu_no_memory() DSU_NEVER_NULL(dsu_no_memory())
#endif

/* Return from the calling function if @call fails. */
#define DSU_TRY(call)                               \
	do {                                        \
		struct dsu_error *try_err = (call); \
                                                    \
		if (try_err)                        \
			return try_err;             \
	} while (0)

/* Keep the first of two errors, either of which may be NULL. */
static inline struct dsu_error *dsu_first_error(struct dsu_error *first, struct dsu_error *second)
{
	if (!first)
		return second;
	dsu_error_free(second);
	return first;
}

#endif

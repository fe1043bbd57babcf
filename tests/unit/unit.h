/* SPDX-License-Identifier: MIT */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <cmocka.h>
#include "base/error.h"

/* For a row of a table, which a failure names. */
#define expect(row, condition)                               \
	do {                                                 \
		if (!(condition))                            \
			fail_msg("%s: %s", row, #condition); \
	} while (0)

/* Frees @err. */
static inline bool failed(struct dsu_error *err)
{
	bool is_error = err;

	dsu_error_free(err);
	return is_error;
}

#endif

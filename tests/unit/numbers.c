// SPDX-License-Identifier: MIT
/* Our quick ways to write a number, beside printf(). */
#include <inttypes.h>
#include <stdio.h>
#include "report/output.h"
#include "unit.h"

#define assert_written(write, format, number)                        \
	do {                                                         \
		char ours[DSU_NUMBER_MAX + 1], theirs[sizeof(ours)]; \
                                                                     \
		*write(ours, number) = 0;                            \
		snprintf(theirs, sizeof(theirs), format, number);    \
		assert_string_equal(ours, theirs);                   \
	} while (0)

static void numbers_of_every_length(void **state)
{
	(void)state;
	srand48(1);
	for (int turn = 0; turn < 20000; turn++) {
		uint64_t number = ((uint64_t)mrand48() << 32 ^ (uint32_t)mrand48()) >> turn % 64;

		assert_written(dsu_write_hex, "0x%" PRIx64, number);
		assert_written(dsu_write_unsigned, "%" PRIu64, number);
		assert_written(dsu_write_signed, "%" PRId64, (int64_t)~number);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_of_every_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/* Quantiles, against sorting. */
#include "analysis/histogram.h"

#include "base/vector.h"
#include "unit.h"

#define VALUES_MAX 300

static int compare(const void *a, const void *b)
{
	return DSU_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void quantiles_of_merged_halves_are_within_one_percent(void **state)
{
	unsigned short seed[3] = { 7 };

	(void)state;
	for (int round = 0; round < 2000; round++) {
		struct dsu_histogram halves[2] = { 0 };
		size_t count = 1 + nrand48(seed) % VALUES_MAX;
		int64_t values[VALUES_MAX];

		for (size_t i = 0; i < count; i++) {
			values[i] = (nrand48(seed) << 32 | nrand48(seed)) >>
				    (round + nrand48(seed) % 8) % 63;
			assert_true(dsu_histogram_add(&halves[i % 3 == 1], values[i]));
		}
		assert_true(dsu_histogram_merge(&halves[0], &halves[1]));
		qsort(values, count, sizeof(*values), compare);
		assert_true(halves->min == values[0] && halves->max == values[count - 1]);
		for (unsigned int percent = 1; percent <= 100; percent += 7) {
			int64_t exact = values[(count * percent + 99) / 100 - 1];

			assert_true(llabs(dsu_histogram_quantile(halves, percent) - exact) <=
				    (count <= DSU_HISTOGRAM_EXACT ? 0 : exact / 100));
		}
		dsu_histogram_free(&halves[0]);
		dsu_histogram_free(&halves[1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		quantiles_of_merged_halves_are_within_one_percent) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}

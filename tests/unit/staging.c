// SPDX-License-Identifier: MIT
/* The DSU's stacks of open records. */
#include "machine/staging.h"

#include "unit.h"

static void begin(struct sim_staging *stack, uint32_t id)
{
	sim_staging_begin(stack, id);
	sim_staging_add(stack, id, 4);
}

static void assert_ends(struct sim_staging *stack, uint32_t id)
{
	struct dsu_content record;

	sim_staging_add(stack, 0xab, 1);
	assert_true(sim_staging_end(stack, &record));
	assert_int_equal(record.id, id);
	assert_int_equal(record.size, 5);
	assert_int_equal(dsu_load32(record.payload), id);
}

static void nesting_past_the_limit_loses_only_the_excess(void **state)
{
	static struct sim_staging stack;
	struct dsu_content record;

	(void)state;
	for (uint32_t id = 0; id <= SIM_STAGING_DEPTH; id++)
		begin(&stack, id);
	assert_false(sim_staging_end(&stack, &record));
	for (uint32_t id = SIM_STAGING_DEPTH; id--;)
		assert_ends(&stack, id);
	assert_false(sim_staging_end(&stack, &record));
}

static void a_record_that_is_too_long_is_lost_whole(void **state)
{
	static struct sim_staging stack;
	struct dsu_content record;

	(void)state;
	begin(&stack, 1);
	begin(&stack, 2);
	for (int i = 0; i < SIM_STAGING_BYTES; i++)
		sim_staging_add(&stack, 0, 1);
	assert_false(sim_staging_end(&stack, &record));
	assert_ends(&stack, 1);
}

static void only_a_thread_past_the_limit_loses_its_record_in_a_switch(void **state)
{
	static struct sim_parking parking;
	struct sim_staging *stack = calloc(1, sizeof(*stack));
	struct dsu_content record;

	(void)state;
	assert_non_null(stack);
	for (uint32_t thread = 0; thread <= SIM_STAGING_PARKED; thread++) {
		begin(stack, thread);
		sim_staging_switch(&parking, &stack, thread, thread + 1);
	}
	for (uint32_t thread = 0; thread < SIM_STAGING_PARKED; thread++) {
		sim_staging_switch(&parking, &stack, thread - 1, thread);
		assert_ends(stack, thread);
	}
	sim_staging_switch(&parking, &stack, SIM_STAGING_PARKED - 1, SIM_STAGING_PARKED);
	assert_false(sim_staging_end(stack, &record));
	free(stack);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(nesting_past_the_limit_loses_only_the_excess),
		cmocka_unit_test(a_record_that_is_too_long_is_lost_whole),
		cmocka_unit_test(only_a_thread_past_the_limit_loses_its_record_in_a_switch),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

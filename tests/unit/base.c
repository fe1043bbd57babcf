// SPDX-License-Identifier: MIT
/* What users type, and the containers. */
#include "base/glob.h"
#include "base/table.h"
#include "base/topology.h"
#include "unit.h"

#define REFUSED UINT64_MAX

struct typed {
	const char *text;
	uint64_t value;
};

static void sizes(void **state)
{
	static const struct typed rows[] = {
		{ "4096", 4096 },   { "64k", 65536 }, { "1.5M", 3 << 19 }, { "2GiB", 1ULL << 31 },
		{ "4mb", 4 << 20 }, { "", REFUSED },  { "-1", REFUSED },   { "4x", REFUSED },
		{ "nan", REFUSED }, { "k", REFUSED }, { "1e30", REFUSED },
	};
	uint64_t value;

	(void)state;
	for (const struct typed *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		expect(row->text,
		       (dsu_parse_size(row->text, &value) ? value : REFUSED) == row->value);
}

static void durations(void **state)
{
	static const struct typed rows[] = {
		{ "2", 2000000000 }, { "1.5ms", 1500000 }, { "10US", 10000 },	{ "500ns", 500 },
		{ "3m", 180e9 },     { "1h", 3600e9 },	   { "soon", REFUSED }, { "inf", REFUSED },
	};
	int64_t ns;

	(void)state;
	for (const struct typed *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		expect(row->text,
		       (dsu_parse_duration(row->text, &ns) ? (uint64_t)ns : REFUSED) == row->value);
}

static const struct dsu_card_info card = { .clusters = 16, .io_clusters = 4 };

static void clusters(void **state)
{
	static const struct typed rows[] = {
		{ "3", 8 },
		{ "0-15", 0xffff },
		{ "0,2,io0", 0x10005 },
		{ "IO0-io3", 0xf0000 },
		{ "all", 0xfffff },
		{ "io4", REFUSED },
		{ "20", REFUSED },
		{ "5-3", REFUSED },
		{ "", REFUSED },
		{ "1-", REFUSED },
		{ "4294967296", REFUSED },
	};
	uint64_t mask;

	(void)state;
	for (const struct typed *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		expect(row->text,
		       (failed(dsu_parse_clusters(&card, row->text, &mask)) ? REFUSED : mask) ==
			       row->value);
}

static void cluster_labels_read_back(void **state)
{
	(void)state;
	srand48(1);
	for (int i = 0; i < 1000; i++) {
		uint64_t mask = 1 + lrand48() % 0xfffff, read;

		assert_null(dsu_parse_clusters(&card, dsu_clusters_label(&card, mask).text, &read));
		assert_int_equal(read, mask);
	}
}

static void a_glob_without_a_match_gives_the_nearest(void **state)
{
	const char *names[] = { "app:work__in", "os:unlock", "noc:send__in" };
	const dsu_strings list = { names, ARRAY_SIZE(names), 0 };
	struct dsu_error *err = dsu_glob_require("app:wrok*", &list, "tracepoint", "image");

	(void)state;
	assert_non_null(strstr(dsu_error_message(err), "nearest: app:work__in"));
	dsu_error_free(err);
	assert_null(dsu_glob_require("*:[su]*", &list, "tracepoint", "image"));
}

static void the_table_agrees_with_an_array(void **state)
{
	static void *model[512];
	struct dsu_table table = { 0 };

	(void)state;
	srand48(2);
	for (uintptr_t i = 1; i < 100000; i++) {
		uint64_t slot = lrand48() % ARRAY_SIZE(model);
		struct dsu_key key = { slot % 7, slot / 7 };

		assert_ptr_equal(dsu_table_get(&table, key), model[slot]);
		model[slot] = lrand48() % 2 ? (void *)i : NULL;
		if (model[slot])
			assert_true(dsu_table_put(&table, key, model[slot]));
		else
			dsu_table_remove(&table, key);
	}
	dsu_table_free(&table, false);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sizes),
		cmocka_unit_test(durations),
		cmocka_unit_test(clusters),
		cmocka_unit_test(cluster_labels_read_back),
		cmocka_unit_test(a_glob_without_a_match_gives_the_nearest),
		cmocka_unit_test(the_table_agrees_with_an_array),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

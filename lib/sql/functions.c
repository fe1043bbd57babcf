// SPDX-License-Identifier: MIT
#include "sql/functions.h"

#include <errno.h>
#include "base/units.h"

/* Otherwise the result is NULL, or an error if one of them is a text. */
static bool are_numbers(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	while (argc--) {
		int type = sqlite3_value_numeric_type(argv[argc]);

		if (type == SQLITE_TEXT || type == SQLITE_BLOB)
			sqlite3_result_error(context,
					     "overlap() and duration() take numbers of nanoseconds",
					     -1);
		if (type != SQLITE_INTEGER && type != SQLITE_FLOAT)
			return false;
	}
	return true;
}

/* The arguments are the begin and the length of one interval, and then of the other. */
static void overlap(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	int64_t first = sqlite3_value_int64(argv[0]), second = sqlite3_value_int64(argv[2]);
	int64_t begin = MAX(first, second);
	int64_t end = MIN(dsu_sum_ns(first, sqlite3_value_int64(argv[1])),
			  dsu_sum_ns(second, sqlite3_value_int64(argv[3])));

	if (are_numbers(context, argc, argv))
		sqlite3_result_int64(context, begin < end ? end - begin : 0);
}

static void duration(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	if (are_numbers(context, argc, argv))
		sqlite3_result_text(
			context,
			dsu_duration_label(MAX(sqlite3_value_int64(*argv), -INT64_MAX)).text, -1,
			SQLITE_TRANSIENT);
}

/* This takes the digits that "->" gives, since "->>" has rounded a number above INT64_MAX. */
static void bits(sqlite3_context *context, int argc, sqlite3_value **argv)
{
	const char *text = (const char *)sqlite3_value_text(*argv);
	uint64_t number;
	char *end;

	(void)argc;
	if (!text)
		return;
	errno = 0;
	number = strtoull(text, &end, 10);
	if (errno || end == text || *end)
		sqlite3_result_error(
			context, "bits() takes an integer, as in bits(fields -> 'address')", -1);
	else
		sqlite3_result_int64(context, (int64_t)number);
}

int dsu_sql_add_functions(sqlite3 *db)
{
	static const struct {
		const char *name;
		int arguments;
		void (*call)(sqlite3_context *context, int argc, sqlite3_value **argv);
	} functions[] = { { "overlap", 4, overlap },
			  { "duration", 1, duration },
			  { "bits", 1, bits } };
	int code = dsu_sql_add_percentiles(db);

	for (size_t i = 0; !code && i < ARRAY_SIZE(functions); i++)
		code = sqlite3_create_function(db, functions[i].name, functions[i].arguments,
					       DSU_SQL_PURE, NULL, functions[i].call, NULL, NULL);
	return code;
}

// SPDX-License-Identifier: MIT
/* What users type as SQL. The first byte chooses the output. */
#include "fuzz.h"
#include "sql/engine.h"
#include "sql/words.h"

/* A statement may be endless, or ask for any amount of memory. */
#define STEPS_MAX 200000
#define LENGTH_MAX 100000

static int is_too_long(void *steps)
{
	return ++*(int *)steps > STEPS_MAX / 100;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *paths[] = { FUZZ_SEEDS "/capture/threads.dsu",
				       FUZZ_SEEDS "/capture/kinds.dsu" };
	static const struct dsu_query query = { .paths = { paths, ARRAY_SIZE(paths), 0 } };
	static const dsu_strings counters;
	static struct dsu_sql sql;
	__autofree char *text = fuzz_text(data, size);
	struct dsu_output out;
	struct dsu_results results = { .out = &out, .style = (uint8_t)*text % 3 };
	const char *start = text + !!*text, *end = start + strlen(start);
	int steps = 0;

	if (!sql.db) {
		fuzz_must(dsu_sql_open(&sql));
		fuzz_must(dsu_sql_load(&sql, &query, &counters));
		sqlite3_limit(sql.db, SQLITE_LIMIT_LENGTH, LENGTH_MAX);
	}
	sqlite3_progress_handler(sql.db, 100, is_too_long, &steps);
	fuzz_must(dsu_output_init(&out, -1, "memory"));
	fuzz_ok(dsu_sql_check(&sql, start) ?: dsu_sql_run(&sql, start, &results));
	fuzz_require(!sql.fault || (start <= sql.fault && sql.fault <= end));
	fuzz_require((dsu_sql_statement_end(start) ?: end) <= end);
	fuzz_require(!sqlite3_total_changes(sql.db) && sqlite3_get_autocommit(sql.db));
	for (const char *at = out.start; at < out.at; at++)
		fuzz_require(*at == '\n' || ((uint8_t)*at >= ' ' && *at != 0x7f));
	fuzz_must(dsu_output_close(&out));
	return 0;
}

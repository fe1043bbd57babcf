// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "prompt.h"
#include "reader.h"

enum {
	KEY_CSV = 256,
	KEY_COUNTER
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	bool csv;
	const char *sql;
	dsu_strings counters;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "An array of objects, by column name", 1 },
	{ "csv", KEY_CSV, NULL, 0, "Comma-separated values", 1 },
	{ "counter", KEY_COUNTER, "EVENT.FIELD", 0, "Put this field into the table counter too",
	  1 },
	{ 0 },
};

/* What names no file is SQL, unless it is one word and nothing follows it. */
static bool is_sql(const struct argp_state *state, const char *arg)
{
	return access(arg, F_OK) && (state->next < state->argc || strpbrk(arg, " \t\n"));
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case KEY_CSV:
		args->csv = true;
		return 0;
	case KEY_COUNTER:
		dsu_add_argument(state, &args->counters, arg);
		return 0;
	case ARGP_KEY_ARG:
		if (!args->sql && args->reader.query.paths.count && access(arg, F_OK) &&
		    !strncasecmp(arg, "select ", strlen("select ")))
			argp_error(state, "put the SQL before the paths");
		if (args->sql || args->reader.query.paths.count || !is_sql(state, arg))
			return ARGP_ERR_UNKNOWN;
		args->sql = arg;
		return 0;
	case ARGP_KEY_END:
		if (args->csv && args->reader.json)
			argp_error(state, "give --json or --csv, not both");
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

/* Someone at a prompt hears of doubts before he asks, and anyone else behind the answer. */
static int answer(struct arguments *args, struct dsu_sql *sql, struct dsu_results *results)
{
	struct dsu_error *err;
	bool is_damaged = false;
	int status = dsu_conclude_sql(sql, args->sql ? dsu_sql_check(sql, args->sql) : NULL,
				      args->sql, 1);

	if (status)
		return status;
	dsu_reader_prepare(&args->reader);
	err = dsu_sql_load(sql, &args->reader.query, &args->counters);
	dsu_hide_progress();
	if (err)
		return dsu_conclude(err, 0);
	if (args->sql)
		status = dsu_conclude_sql(sql, dsu_sql_run(sql, args->sql, results), args->sql, 1);
	err = dsu_tables_doubts(&sql->tables.stored, dsu_warn, NULL, &is_damaged);
	if (!err && !args->sql)
		status = dsu_prompt(sql, results);
	return dsu_conclude(err, status ?: is_damaged ? DSU_EXIT_DAMAGED : EXIT_SUCCESS);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.args_doc = "[SQL]",
		.doc = "Answer a question in SQLite's SQL, from the tables event, span, thread, state, "
		       "span_state, flow, counter and loss. Without SQL, take statements from a prompt "
		       "or a pipe."
		       "\vTimes are in nanoseconds, and ts counts from the first event. At the prompt, "
		       ".tables lists the columns.\n\n"
		       "Examples:\n  dsutrace query 'SELECT name, max(dur) FROM span GROUP BY name' recording\n"
		       "  echo .tables | dsutrace query recording",
	};
	static struct arguments args;
	static struct dsu_sql sql;
	struct dsu_output out = { 0 };
	struct dsu_results results = { .out = &out };
	struct dsu_error *err;
	int status;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	results.style = args.reader.json ? DSU_RESULTS_JSON :
			args.csv	 ? DSU_RESULTS_CSV :
					   DSU_RESULTS_TABLE;
	err = dsu_sql_open(&sql) ?: dsu_output_init(&out, STDOUT_FILENO, "standard output");
	sql.warn = dsu_warn;
	status = err ? dsu_conclude(err, 0) : answer(&args, &sql, &results);
	dsu_sql_close(&sql);
	/* Each result has been flushed, and a failure of that has been told. */
	dsu_error_free(dsu_output_close(&out));
	return status;
}

const struct dsu_subcommand dsu_cmd_query = { "query", "Ask questions in SQL", run };

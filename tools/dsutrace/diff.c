// SPDX-License-Identifier: MIT
#include <math.h>
#include <unistd.h>
#include "base/units.h"
#include "report/stats_rows.h"
#include "reader.h"

/* A few cycles: the mapping to the host's clock rounds each edge. */
#define DEFAULT_FLOOR_NS 10

enum {
	KEY_METRIC = 256,
	KEY_FLOOR
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	const char *metric;
	double threshold;
	int64_t floor_ns;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object", 1 },
	{ "threshold", 't', "PERCENT", 0, "Fail if a span is slower by more than this (10)", 1 },
	{ "metric", KEY_METRIC, "COLUMN", 0,
	  "mean (the default), median, p99, min, max, total or self", 1 },
	{ "floor", KEY_FLOOR, "TIME", 0, "A change up to this is none (10ns)", 1 },
	{ 0 },
};

static const struct dsu_column metrics[] = {
	{ .key = "mean_ns" }, { .key = "median_ns" }, { .key = "p99_ns" },  { .key = "min_ns" },
	{ .key = "max_ns" },  { .key = "total_ns" },  { .key = "self_ns" }, { 0 },
};

static const struct dsu_column columns[] = {
	{ "name", "span", DSU_COLUMN_TEXT, false },
	{ "before_calls", "calls before", DSU_COLUMN_COUNT, false },
	{ "after_calls", "after", DSU_COLUMN_COUNT, false },
	{ "before_ns", "time before", DSU_COLUMN_TIME, false },
	{ "after_ns", "after", DSU_COLUMN_TIME, false },
	{ "change_percent", "change", DSU_COLUMN_PERCENT, false },
	{ "before_sim_lag_ns", "sim lag before", DSU_COLUMN_TIME, true },
	{ "after_sim_lag_ns", "sim lag after", DSU_COLUMN_TIME, true },
	{ "verdict", "verdict", DSU_COLUMN_TEXT, false },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 't':
		if (*arg && arg[strlen(arg) - 1] == '%')
			arg[strlen(arg) - 1] = '\0';
		args->threshold = dsu_number_argument(state, "--threshold", arg, 0, 1e9);
		return 0;
	case KEY_METRIC:
		args->metric = dsu_column_key(state, "--metric", metrics, arg);
		return 0;
	case KEY_FLOOR:
		if (!dsu_parse_duration(arg, &args->floor_ns))
			argp_error(state, "--floor: '%s' is no time such as 50ns", arg);
		return 0;
	case ARGP_KEY_END:
		if (args->reader.query.paths.count != 2)
			argp_error(state, "name two recordings: the one before, and the one after");
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

/* Gives the exit status so far, and the rows unless that is a failure. */
static int read_side(const struct dsu_reader *both, size_t side, json_object **rows)
{
	struct dsu_reader reader = *both;
	struct dsu_stats stats = { 0 };
	struct dsu_error *err;

	reader.query.paths = (dsu_strings){ both->query.paths.items + side, 1, 0 };
	err = dsu_reader_open(&reader) ?: dsu_stats_init(&stats, &reader.reading, NULL);
	stats.without_lag = true;
	err = err ?: dsu_stats_run(&stats);
	*rows = err ? NULL : dsu_span_rows(&stats, false);
	dsu_stats_free(&stats);
	return dsu_reader_conclude(&reader, err);
}

/* NULL unless it has a complete call. */
static json_object *row_named(const json_object *rows, const char *name)
{
	dsu_json_for_each(row, rows) {
		if (!strcmp(dsu_json_text_at(row.at, "name"), name) &&
		    dsu_json_number_at(row.at, "calls"))
			return row.at;
	}
	return NULL;
}

/* Either side may be NULL. Gives whether the span has become too slow. */
static bool compare(json_object *rows, const struct arguments *args, json_object *before,
		    json_object *after)
{
	int64_t old = dsu_json_number_at(before, args->metric),
		change = dsu_json_number_at(after, args->metric) - old;
	double percent = 100.0 * (double)change / (double)MAX(old, 1);
	bool differs = before && after && llabs(change) > args->floor_ns &&
		       fabs(percent) > args->threshold;
	json_object *row = dsu_json_append(rows);

	dsu_json_set_text(row, "name", dsu_json_text_at(before ?: after, "name"));
	dsu_json_set_number(row, "before_calls", dsu_json_number_at(before, "calls"));
	dsu_json_set_number(row, "after_calls", dsu_json_number_at(after, "calls"));
	dsu_json_set(row, "before_ns",
		     json_object_get(json_object_object_get(before, args->metric)));
	dsu_json_set(row, "after_ns", json_object_get(json_object_object_get(after, args->metric)));
	dsu_json_set(row, "change_percent",
		     before && after ? json_object_new_double(percent) : NULL);
	dsu_json_set_number(row, "before_sim_lag_ns", dsu_json_number_at(before, "sim_lag_ns"));
	dsu_json_set_number(row, "after_sim_lag_ns", dsu_json_number_at(after, "sim_lag_ns"));
	dsu_json_set_text(row, "verdict",
			  !before    ? "new" :
			  !after     ? "gone" :
			  !differs   ? "same" :
			  change > 0 ? "slower" :
				       "faster");
	return differs && change > 0;
}

static struct dsu_error *put_verdict(const struct arguments *args, json_object *rows,
				     unsigned int compared, unsigned int slower)
{
	struct dsu_output out;
	json_object *object;

	DSU_TRY(dsu_output_init(&out, STDOUT_FILENO, "standard output"));
	if (!args->reader.json) {
		dsu_put_table(&out, columns, rows);
		dsu_put_format(&out,
			       "%s: %u of %u spans are slower by more than %g%% in their %.*s\n",
			       slower ? "FAILED" : "ok", slower, compared, args->threshold,
			       (int)strcspn(args->metric, "_"), args->metric);
		return dsu_output_close(&out);
	}
	object = json_object_new_object();
	dsu_json_set(object, "ok", json_object_new_boolean(!slower));
	dsu_json_set_text(object, "metric", args->metric);
	dsu_json_set(object, "spans", json_object_get(rows));
	dsu_print_json(object);
	return dsu_output_close(&out);
}

static int judge(const struct arguments *args, const json_object *before, const json_object *after,
		 int status)
{
	const char *const *paths = args->reader.query.paths.items;
	json_object *rows = json_object_new_array();
	unsigned int compared = 0, slower = 0;
	struct dsu_error *err;

	dsu_json_for_each(old, before) {
		json_object *new = row_named(after, dsu_json_text_at(old.at, "name"));

		if (!dsu_json_number_at(old.at, "calls"))
			continue;
		compared += new != NULL;
		slower += compare(rows, args, old.at, new);
	}
	dsu_json_for_each(new, after) {
		if (dsu_json_number_at(new.at, "calls") &&
		    !row_named(before, dsu_json_text_at(new.at, "name")))
			compare(rows, args, NULL, new.at);
	}
	dsu_sort_rows(rows, "change_percent");
	err = compared ?
		      put_verdict(args, rows, compared, slower) :
		      dsu_fail(
			      DSU_ERROR_NOT_FOUND,
			      "%s and %s have no complete span in common; 'dsutrace stats' lists them",
			      paths[0], paths[1]);
	json_object_put(rows);
	return dsu_conclude(err, slower ? EXIT_FAILURE : status);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Compare two recordings, the one before and the one after, span by span."
		       "\vThe exit status is 1 if a span has become too slow. The simulator's lag is left out.\n\n"
		       "Example:\n  dsutrace diff --threshold 5 --metric p99 -e 'app:*' baseline run",
	};
	static struct arguments args = { .metric = "mean_ns",
					 .threshold = 10,
					 .floor_ns = DEFAULT_FLOOR_NS };
	json_object *before = NULL, *after = NULL;
	int status, second;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	status = read_side(&args.reader, 0, &before);
	second = before ? read_side(&args.reader, 1, &after) : status;
	status = after ? judge(&args, before, after, status ?: second) : second;
	json_object_put(before);
	json_object_put(after);
	return status;
}

const struct dsu_subcommand dsu_cmd_diff = { "diff", "Compare two recordings, span by span", run };

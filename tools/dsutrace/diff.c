// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "base/units.h"
#include "report/diff_rows.h"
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
		args->metric = dsu_column_key(state, "--metric", dsu_diff_metrics, arg);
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
	err = dsu_reader_open(&reader) ?: dsu_stats_init(&stats, &reader.reading);
	err = err ?: dsu_stats_run(&stats);
	*rows = err ? NULL : dsu_span_rows(&stats, false);
	dsu_stats_free(&stats);
	return dsu_reader_conclude(&reader, err);
}

static struct dsu_error *print_diff(const struct arguments *args, const struct dsu_diff *diff)
{
	const char *const *paths = args->reader.query.paths.items;
	struct dsu_output out;

	if (!diff->compared)
		return dsu_fail(
			DSU_ERROR_NOT_FOUND,
			"%s and %s have no complete span in common; 'dsutrace stats' lists them",
			paths[0], paths[1]);
	if (args->reader.json) {
		dsu_print_json(dsu_diff_json(diff, args->metric));
		return NULL;
	}
	DSU_TRY(dsu_output_init(&out, STDOUT_FILENO, "standard output"));
	dsu_put_diff(&out, diff, args->metric);
	return dsu_output_close(&out);
}

/* Gives the exit status, which is @status if no span has become too slow. */
static int compare(const struct arguments *args, const json_object *before,
		   const json_object *after, int status)
{
	struct dsu_diff diff = { .threshold_percent = args->threshold, .floor_ns = args->floor_ns };
	struct dsu_error *err = dsu_diff_figures_of(before, args->metric, &diff.before);

	err = err ?: dsu_diff_figures_of(after, args->metric, &diff.after);
	err = err ?: dsu_diff_run(&diff);
	err = err ?: print_diff(args, &diff);
	dsu_diff_free(&diff);
	return dsu_conclude(err, diff.slower ? EXIT_FAILURE : status);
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
	status = after ? compare(&args, before, after, status ?: second) : second;
	json_object_put(before);
	json_object_put(after);
	return status;
}

const struct dsu_subcommand dsu_cmd_diff = { "diff", "Compare two recordings, span by span", run };

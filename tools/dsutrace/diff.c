// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <unistd.h>
#include "base/units.h"
#include "report/diff_rows.h"
#include "reader.h"
#include "streams.h"

/* A few cycles: the mapping to the host's clock rounds each edge. */
#define DEFAULT_FLOOR_NS 10

enum {
	KEY_METRIC = 256,
	KEY_FLOOR,
	KEY_WAITS,
	KEY_STRICT
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	dsu_strings baselines;
	struct dsu_diff diff;
	bool is_strict;
};

static const struct argp_option options[] = {
	{ "baseline", 'b', "PATH", 0, "A run from before the change; repeat it for each", 1 },
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object", 1 },
	{ "threshold", 't', "PERCENT", 0, "Fail if a span is slower by more than this (10)", 1 },
	{ "metric", KEY_METRIC, "COLUMN", 0,
	  "mean, median, p99, min, max, total or self (the mean, and the median where that cannot tell)",
	  1 },
	{ "floor", KEY_FLOOR, "TIME", 0, "A change up to this is none (10ns)", 1 },
	{ "waits", KEY_WAITS, NULL, 0, "Also judge the spans that only wait", 1 },
	{ "strict", KEY_STRICT, NULL, 0, "Also fail if the runs are too few to tell", 1 },
	{ 0 },
};

static void choose_metric(struct dsu_diff *diff, const char *key)
{
	diff->falls_back_on_median = false;
	for (diff->metric = 0; strcmp(dsu_diff_metrics[diff->metric].key, key) != 0;)
		diff->metric++;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'b':
		dsu_add_argument(state, &args->baselines, arg);
		return 0;
	case 't':
		if (*arg && arg[strlen(arg) - 1] == '%')
			arg[strlen(arg) - 1] = '\0';
		args->diff.threshold_percent =
			dsu_number_argument(state, "--threshold", arg, 0, 1e9);
		return 0;
	case KEY_METRIC:
		choose_metric(&args->diff,
			      dsu_column_key(state, "--metric", dsu_diff_metrics, arg));
		return 0;
	case KEY_FLOOR:
		if (!dsu_parse_duration(arg, &args->diff.floor_ns))
			argp_error(state, "--floor: '%s' is no time such as 50ns", arg);
		/* As seconds, a bare number would let every slowdown pass. */
		if (args->diff.floor_ns && !isalpha((unsigned char)arg[strlen(arg) - 1]))
			argp_error(state, "--floor: '%s' has no unit; write, say, %sns", arg, arg);
		return 0;
	case KEY_WAITS:
		args->diff.judges_waits = true;
		return 0;
	case KEY_STRICT:
		args->is_strict = true;
		return 0;
	case ARGP_KEY_END:
		dsu_require_harmless_streams(&args->baselines);
		if (!args->baselines.count && args->reader.query.paths.count != 2)
			argp_error(state,
				   "name two recordings: the one before, and the one after; "
				   "or put --baseline before each run from before the change");
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

/* This gives the exit status after a failure, which it has reported, and else 0. */
static int read_run(struct arguments *args, int side, const char **path)
{
	struct dsu_reader reader = args->reader;
	struct dsu_diff_run *run = dsu_vector_extend(&args->diff.sides[side], 1);
	struct dsu_error *err;
	int status;

	if (!run)
		return dsu_conclude(dsu_no_memory(), EXIT_FAILURE);
	*run = (struct dsu_diff_run){ .path = *path };
	reader.query.paths = (dsu_strings){ path, 1, 0 };
	err = dsu_reader_open(&reader) ?: dsu_diff_measure(run, &reader.reading, args->diff.metric);
	status = dsu_reader_conclude(&reader, err);
	return err ? status : EXIT_SUCCESS;
}

static int status_of(const struct arguments *args)
{
	const struct dsu_diff *diff = &args->diff;

	if (diff->verdicts[DSU_DIFF_SLOWER] || diff->has_faults[DSU_AFTER])
		return EXIT_FAILURE;
	if (diff->is_damaged || diff->verdicts[DSU_DIFF_LOST])
		return DSU_EXIT_DAMAGED;
	return args->is_strict && !dsu_diff_is_conclusive(diff) ? EXIT_FAILURE : EXIT_SUCCESS;
}

static struct dsu_error *print_diff(const struct arguments *args)
{
	struct dsu_output out;

	if (args->reader.json) {
		dsu_print_json(dsu_diff_json(&args->diff, !status_of(args)));
		return NULL;
	}
	DSU_TRY(dsu_output_init(&out, STDOUT_FILENO, "standard output"));
	dsu_put_diff(&out, &args->diff, !status_of(args));
	return dsu_output_close(&out);
}

static int compare(struct arguments *args)
{
	const dsu_strings *paths = &args->reader.query.paths;
	struct dsu_error *err;

	for (size_t i = 0; i < args->baselines.count + paths->count; i++) {
		bool is_named = i < args->baselines.count;
		int status = read_run(args, is_named || !i ? DSU_BEFORE : DSU_AFTER,
				      is_named ? &args->baselines.items[i] :
						 &paths->items[i - args->baselines.count]);

		if (status)
			return status;
	}
	err = dsu_diff_compare(&args->diff) ?: print_diff(args);
	return dsu_conclude(err, status_of(args));
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Compare the runs before and after a change, span by span. Without --baseline, the "
		       "first of two paths is the run before."
		       "\vThe exit status is 1 if a span has become too slow, beyond the noise. Give three runs "
		       "a side to tell small changes on the host. Spans that only wait do not fail, and the "
		       "simulator's lag is left out.\n\n"
		       "Examples:\n  dsutrace diff --threshold 5 --metric p99 -e 'app:*' baseline run\n"
		       "  dsutrace diff -b old1 -b old2 -b old3 new1 new2 new3",
	};
	static struct arguments args = { .diff = { .threshold_percent = 10,
						   .floor_ns = DEFAULT_FLOOR_NS,
						   .falls_back_on_median = true } };
	int status;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	status = compare(&args);
	dsu_diff_free(&args.diff);
	return status;
}

const struct dsu_subcommand dsu_cmd_diff = { "diff", "Compare runs, span by span", run };

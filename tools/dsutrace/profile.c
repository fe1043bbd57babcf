// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <math.h>
#include <unistd.h>
#include "base/units.h"
#include "report/profile_rows.h"
#include "reader.h"

#define PERIODS_IN_TEXT 12
#define BAR_WIDTH 40

enum {
	KEY_FOLDED = 256,
	KEY_WITHIN,
	KEY_BY_SOURCE
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	bool folded, by_source;
	const char *within;
	size_t top;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object, with every row", 1 },
	{ "folded", KEY_FOLDED, NULL, 0, "As folded stacks, for a flame graph", 1 },
	{ "within", KEY_WITHIN, "GLOB", 0, "Only the functions and lines of these tasks or threads",
	  1 },
	{ "by-source", KEY_BY_SOURCE, NULL, 0, "Show each core's utilisation too", 1 },
	{ "top", 'n', "N", 0, "So many rows of each table (15)", 1 },
	{ 0 },
};

/* clang-format off */
#define USAGE_COLUMNS						\
	{ "running", "running", DSU_COLUMN_SHARE, false },	\
	{ "idle", "idle", DSU_COLUMN_SHARE, false },		\
	{ "asleep", "asleep", DSU_COLUMN_SHARE, false },	\
	{ "stalled", "stalled", DSU_COLUMN_SHARE, true },	\
	{ "unknown", "unknown", DSU_COLUMN_SHARE, true }
#define TIME_COLUMNS { "share", "share", DSU_COLUMN_SHARE, false }, { "ns", "time", DSU_COLUMN_TIME, false }

static const struct dsu_column
	period_columns[] = { { "rel_ns", "from", DSU_COLUMN_TIME, false }, USAGE_COLUMNS,
			     { "bar", "", DSU_COLUMN_TEXT, false }, { 0 } },
	source_columns[] = { { "source", "core", DSU_COLUMN_TEXT, false }, USAGE_COLUMNS, { 0 } },
	owner_columns[] = { TIME_COLUMNS, { "name", "task or thread", DSU_COLUMN_TEXT, false }, { 0 } },
	function_columns[] = { TIME_COLUMNS, { "name", "function", DSU_COLUMN_TEXT, false },
			       { "image", "image", DSU_COLUMN_TEXT, true }, { 0 } },
	line_columns[] = { TIME_COLUMNS, { "name", "line", DSU_COLUMN_TEXT, false },
			   { "function", "in", DSU_COLUMN_TEXT, false }, { 0 } };
/* clang-format on */

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case KEY_FOLDED:
		args->folded = true;
		return 0;
	case KEY_WITHIN:
		args->within = arg;
		return 0;
	case KEY_BY_SOURCE:
		args->by_source = true;
		return 0;
	case 'n':
		args->top = (size_t)dsu_number_argument(state, "--top", arg, 1, 1e9);
		return 0;
	case ARGP_KEY_END:
		if (args->folded && args->reader.json)
			argp_error(state, "choose one of --json and --folded");
		if (args->reader.query.selection.events.count ||
		    args->reader.query.selection.conditions.count)
			argp_error(state, "a profile is of cores and times, not of events; "
					  "choose with --within, --source, --begin and --end");
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static double share_at(const json_object *object, const char *key)
{
	return json_object_get_double(json_object_object_get(object, key));
}

static void add_bars(json_object *periods)
{
	dsu_json_for_each(period, periods) {
		char bar[BAR_WIDTH + 1] = { 0 };

		memset(bar, '#', lround(BAR_WIDTH * share_at(period.at, "running")));
		dsu_json_set_text(period.at, "bar", bar);
	}
}

/* With one image its name would only fill a column. */
static void drop_sole_image(json_object *functions)
{
	const char *first = "";

	dsu_json_for_each(row, functions) {
		const char *image = dsu_json_text_at(row.at, "image");

		if (*first && *image && strcmp(image, first) != 0)
			return;
		first = *image ? image : first;
	}
	dsu_json_for_each(row, functions)
		json_object_object_del(row.at, "image");
}

static void put_top(struct dsu_output *out, const struct dsu_column *columns, json_object *rows,
		    size_t top)
{
	size_t count = json_object_array_length(rows);

	if (!count)
		return;
	if (count > top)
		json_object_array_del_idx(rows, top, count - top);
	dsu_put_char(out, '\n');
	dsu_put_table(out, columns, rows);
	if (count > top)
		dsu_put_format(out, "and %zu more; see --top\n", count - top);
}

static void put_text(struct dsu_output *out, json_object *answer, const struct arguments *args)
{
	const json_object *overall = json_object_object_get(answer, "utilisation");
	json_object *sources = json_object_object_get(answer, "sources"),
		    *periods = json_object_object_get(answer, "over_time"),
		    *functions = json_object_object_get(answer, "functions");

	dsu_put_format(out, "%zu cores over %s:", json_object_array_length(sources),
		       dsu_duration_label(dsu_json_number_at(answer, "duration_ns")).text);
	for (int state = 0; state < DSU_CORE_STATES; state++) {
		double share = share_at(overall, dsu_core_state_names[state]);

		if (share || state <= DSU_CORE_ASLEEP)
			dsu_put_format(out, "%s %.1f%% %s", state ? "," : "", 100 * share,
				       dsu_core_state_names[state]);
	}
	dsu_put_format(out, "; %" PRId64 " samples of running cores%s\n",
		       dsu_json_number_at(answer, "samples"),
		       json_object_get_boolean(json_object_object_get(answer, "from_switches")) ?
			       ", and times from context switches" :
			       "");
	add_bars(periods);
	drop_sole_image(functions);
	put_top(out, period_columns, periods, SIZE_MAX);
	if (args->by_source)
		put_top(out, source_columns, sources, SIZE_MAX);
	put_top(out, owner_columns, json_object_object_get(answer, "owners"), args->top);
	if (args->within)
		dsu_put_format(out, "\nwithin %s:", dsu_printable(args->within));
	put_top(out, function_columns, functions, args->top);
	put_top(out, line_columns, json_object_object_get(answer, "lines"), args->top);
}

static void put_profile(struct dsu_output *out, const struct dsu_profile *profile,
			const struct arguments *args)
{
	const char *within = args->within ?: "*";
	json_object *answer;

	if (args->folded) {
		dsu_put_folded(out, profile, within);
		return;
	}
	answer = dsu_profile_object(profile, within,
				    args->reader.json ? DSU_PROFILE_BUCKETS : PERIODS_IN_TEXT);
	if (args->reader.json)
		dsu_put_format(out, "%s\n", dsu_json_string(answer));
	else
		put_text(out, answer, args);
	json_object_put(answer);
}

static struct dsu_error *report(struct arguments *args)
{
	struct dsu_output out = { 0 };
	struct dsu_profile profile;
	struct dsu_error *err = dsu_profile_run(&profile, &args->reader.reading);

	dsu_hide_progress();
	if (args->within)
		err = err ?: dsu_profile_require_owner(&profile, args->within);
	err = err ?: dsu_output_init(&out, STDOUT_FILENO, "standard output");
	if (!err)
		put_profile(&out, &profile, args);
	dsu_profile_free(&profile);
	return dsu_first_error(err, dsu_output_close(&out));
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Say how busy the cores were, and in which tasks, functions and lines."
		       "\vRecord with --profile, and with -e 'os:*' for exact times of tasks.\n\n"
		       "Example:\n  dsutrace profile --within task:blur recording",
	};
	static struct arguments args = { .top = 15 };

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_reader_conclude(&args.reader, dsu_reader_open(&args.reader) ?: report(&args));
}

const struct dsu_subcommand dsu_cmd_profile = { "profile", "Say where the cores' time goes", run };

// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "model/names.h"
#include "report/event_csv.h"
#include "report/lines.h"
#include "reader.h"

enum {
	KEY_WALL = 256,
	KEY_CSV,
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	enum dsu_line_style style;
	bool csv;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "An object on each line", 1 },
	{ "csv", KEY_CSV, NULL, 0, "A header and a row for each event, with its fields as JSON",
	  1 },
	{ "wall", KEY_WALL, NULL, 0, "Show the date and time, not seconds since the first event",
	  1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case KEY_WALL:
		args->style = DSU_LINES_WALL;
		return 0;
	case KEY_CSV:
		args->csv = true;
		return 0;
	case ARGP_KEY_END:
		if (args->csv && args->reader.json)
			argp_error(state, "choose one of --json and --csv");
		if (args->csv && args->style == DSU_LINES_WALL)
			argp_error(state,
				   "--wall is for text; the column ts counts from the epoch");
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

/* This gives the next selected event, or NULL. */
static __always_inline const struct dsu_event *next_event(struct dsu_reading *reading,
							  struct dsu_thread_names *names)
{
	const struct dsu_event *event;

	while ((event = dsu_step_within(reading))) {
		dsu_thread_names_feed(names, event);
		if (dsu_tally_count(&reading->tally, &reading->selection, event))
			break;
	}
	return event;
}

static struct dsu_error *print_lines(struct dsu_reading *reading, struct dsu_thread_names *names,
				     enum dsu_line_style style, struct dsu_output *out)
{
	struct dsu_lines lines;
	struct dsu_error *err = dsu_lines_init(&lines, reading->timeline, style, out);
	const struct dsu_event *event;

	while (!err && !out->errnum && (event = next_event(reading, names)))
		dsu_lines_put(&lines, event, dsu_thread_name_at(names, event));
	dsu_lines_free(&lines);
	return err;
}

static struct dsu_error *print_csv(struct dsu_reading *reading, struct dsu_thread_names *names,
				   struct dsu_output *out)
{
	struct dsu_event_csv csv;
	struct dsu_error *err = dsu_event_csv_init(&csv, reading->timeline, out);
	const struct dsu_event *event;

	while (!err && !out->errnum && (event = next_event(reading, names)))
		dsu_event_csv_put(&csv, event, dsu_thread_name_at(names, event));
	dsu_event_csv_free(&csv);
	return err;
}

static struct dsu_error *print(struct arguments *args)
{
	enum dsu_line_style style = args->reader.json ? DSU_LINES_JSON : args->style;
	struct dsu_reading *reading = &args->reader.reading;
	struct dsu_output out = { 0 };
	struct dsu_thread_names names = { 0 };
	struct dsu_error *err = dsu_output_init(&out, STDOUT_FILENO, "standard output");

	err = err ?: dsu_thread_names_init(&names, reading);
	dsu_timeline_approach(reading->timeline, reading->selection.begin);
	if (!err)
		err = args->csv ? print_csv(reading, &names, &out) :
				  print_lines(reading, &names, style, &out);
	err = dsu_first_error(err, dsu_thread_names_free(&names));
	return dsu_first_error(err, dsu_output_close(&out)) ?:
							      dsu_timeline_failure(reading->timeline);
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Print events in time order."
		       "\vExample:\n  dsutrace print -s card0/node3 -e 'app:*' -w 'item > 5' recording",
	};
	static struct arguments args;
	struct dsu_error *err;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	args.reader.streams = true;
	err = dsu_reader_open(&args.reader);
	err = err ?: print(&args);
	return dsu_reader_conclude(&args.reader, err);
}

const struct dsu_subcommand dsu_cmd_print = { "print", "Print events, as text, JSON or CSV", run };

// SPDX-License-Identifier: MIT
#include <unistd.h>
#include "model/names.h"
#include "report/lines.h"
#include "reader.h"

enum {
	KEY_WALL = 256
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	enum dsu_line_style style;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "An object on each line", 1 },
	{ "wall", KEY_WALL, NULL, 0, "Show the date and time, not seconds since the first event",
	  1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	if (key != KEY_WALL)
		return dsu_reader_parse_json(key, arg, state);
	args->style = DSU_LINES_WALL;
	return 0;
}

static struct dsu_error *print(struct dsu_reader *reader, enum dsu_line_style style)
{
	struct dsu_output out = { 0 };
	struct dsu_lines lines = { 0 };
	struct dsu_thread_names names = { 0 };
	struct dsu_error *err = dsu_output_init(&out, STDOUT_FILENO, "standard output");
	const struct dsu_event *event;

	err = err ?: dsu_lines_init(&lines, reader->reading.timeline, style, &out);
	err = err ?: dsu_thread_names_init(&names, &reader->reading);
	dsu_timeline_seek(reader->reading.timeline, reader->reading.selection.begin);
	while (!err && !out.errnum &&
	       (event = dsu_step_within(reader->reading.timeline, &reader->reading.selection))) {
		dsu_thread_names_feed(&names, event);
		if (dsu_tally_count(&reader->reading.tally, &reader->reading.selection, event))
			dsu_lines_put(&lines, event, dsu_thread_name_at(&names, event));
	}
	dsu_lines_free(&lines);
	err = dsu_first_error(err, dsu_thread_names_free(&names));
	return dsu_first_error(err, dsu_output_close(&out)) ?:
		       dsu_timeline_failure(reader->reading.timeline);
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
	err = err ?: print(&args.reader, args.reader.json ? DSU_LINES_JSON : args.style);
	return dsu_reader_conclude(&args.reader, err);
}

const struct dsu_subcommand dsu_cmd_print = { "print", "Print events, as text or JSON", run };

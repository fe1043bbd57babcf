// SPDX-License-Identifier: MIT
#include "reader.h"
#include "viewer.h"

enum {
	KEY_COUNTER = 256,
	KEY_NO_BROWSER,
	KEY_RECORDER,
	KEY_CARD,
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	dsu_strings counters;
	struct dsu_viewer viewer;
	/* Only record --view gives these: its socket, and its cards. */
	int recorder;
	dsu_strings cards;
};

static const struct argp_option options[] = {
	{ "port", 'p', "PORT", 0, "Listen on this port of 127.0.0.1, not on any that is free", 1 },
	{ "no-browser", KEY_NO_BROWSER, NULL, 0, "Only print the address", 1 },
	{ "counter", KEY_COUNTER, "EVENT.FIELD", 0, "Draw this field as a counter too", 1 },
	{ "live-recorder", KEY_RECORDER, "FD", OPTION_HIDDEN, NULL, 1 },
	{ "live-card", KEY_CARD, "NAME=DEVICE", OPTION_HIDDEN, NULL, 1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'p':
		args->viewer.port =
			(uint16_t)dsu_number_argument(state, "--port", arg, 0, UINT16_MAX);
		return 0;
	case KEY_NO_BROWSER:
		args->viewer.no_browser = true;
		return 0;
	case KEY_COUNTER:
		dsu_add_argument(state, &args->counters, arg);
		return 0;
	case KEY_RECORDER:
		args->recorder =
			(int)dsu_number_argument(state, "--live-recorder", arg, 0, INT_MAX);
		return 0;
	case KEY_CARD:
		dsu_add_argument(state, &args->cards, arg);
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Show the timeline in a browser."
		       "\vThe first line of the output is the page's address. The first opening writes an "
		       "index into ~/.cache/dsutrace; the page shows a large trace meanwhile.\n\n"
		       "Example:\n  dsutrace view --port 8000 recording",
	};
	static struct arguments args = { .recorder = -1 };
	static struct dsu_alignment alignment = { .lock = PTHREAD_MUTEX_INITIALIZER };
	int status;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	args.reader.query.alignment = &alignment;
	args.viewer.server.query = &args.reader.query;
	args.viewer.server.counters = &args.counters;
	dsu_viewer_init(&args.viewer);
	if (args.recorder >= 0) {
		status = dsu_viewer_follow(&args.viewer, args.recorder, &args.cards);
	} else {
		dsu_reader_prepare(&args.reader);
		status = dsu_viewer_conclude(&args.viewer,
					     dsu_viewer_index(&args.viewer, &args.reader.query));
	}
	dsu_alignment_free(&alignment);
	return status;
}

const struct dsu_subcommand dsu_cmd_view = { "view", "Show the timeline in a browser", run };

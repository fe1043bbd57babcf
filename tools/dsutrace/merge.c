// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include "base/file.h"
#include "export/merge.h"
#include "reader.h"

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	const char *folder;
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "A new or empty folder", 1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	if (key == ARGP_KEY_END && (!args->folder || !*args->folder))
		argp_error(state, "name the folder to write, with -o DIR");
	if (key != 'o')
		return dsu_reader_parse_json(key, arg, state);
	args->folder = arg;
	return 0;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Write CTF traces that Babeltrace and Trace Compass show on one timeline."
		       "\vExample:\n  dsutrace merge -o merged recording ~/lttng-traces/my-session",
	};
	static struct arguments args;
	struct dsu_reader *reader = &args.reader;
	__autofree char *word = NULL;
	struct dsu_error *err;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	err = dsu_reader_open(reader);
	err = err ?: dsu_merge(&reader->reading, args.folder);
	word = err ? NULL : dsu_shell_word(args.folder);
	if (word)
		dsu_say("%" PRIu64 " events merged; next: babeltrace2 %s",
			reader->reading.tally.events, word);
	return dsu_reader_conclude(reader, err);
}

const struct dsu_subcommand dsu_cmd_merge = { "merge",
					      "Write CTF, with the card among LTTng's events",
					      run };

// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <unistd.h>
#include "base/units.h"
#include "report/awaited.h"
#include "report/explanation.h"
#include "report/explanation_text.h"
#include "reader.h"

enum {
	KEY_OF = 256,
	KEY_PATH,
	KEY_FRAMES,
	KEY_FRAME,
	KEY_FIRING
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	struct dsu_request_choice choice;
	struct dsu_firing_choice firing;
	/* Plus 1. */
	uint64_t frame;
	bool path;
};

static const struct argp_option options[] = {
	{ "json", DSU_KEY_JSON, NULL, 0, "As one object, with the paths", 1 },
	{ "slowest", 'n', "N", 0, "Explain so many of the slowest, or so many roots (3)", 1 },
	{ "request", 'r', "NUMBER", 0, "Explain this one, counted from 1", 1 },
	{ "of", KEY_OF, "GLOB", 0, "Take these spans as the requests, such as host:job", 1 },
	{ "path", KEY_PATH, NULL, 0, "Also list every step, in order", 1 },
	{ .doc = "For tasks and agents:", .group = 2 },
	{ "frames", KEY_FRAMES, NULL, 0, "Take their frames as the requests", 2 },
	{ "frame", KEY_FRAME, "NUMBER", 0, "Explain this frame", 2 },
	{ "firing", KEY_FIRING, "TASK,FRAME[,INSTANCE]", 0,
	  "List the firings that this one waited for", 2 },
	{ 0 },
};

static const struct dsu_column awaited_columns[] = {
	{ "name", "waited for", DSU_COLUMN_TEXT, false },
	{ "frame", "frame", DSU_COLUMN_COUNT, false },
	{ "firings", "firings", DSU_COLUMN_COUNT, false },
	{ "instance", "last instance", DSU_COLUMN_COUNT, true },
	{ "source", "on", DSU_COLUMN_TEXT, false },
	{ "ready_rel_ns", "ready at (ns)", DSU_COLUMN_COUNT, false },
	{ "slack_ns", "before the last", DSU_COLUMN_TIME, false },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'n':
		args->choice.slowest = (unsigned int)dsu_number_argument(state, "--slowest", arg, 1,
									 DSU_SLOWEST_MAX);
		return 0;
	case 'r':
		args->choice.number =
			(uint64_t)dsu_number_argument(state, "--request", arg, 1, 1e15);
		return 0;
	case KEY_OF:
		args->choice.span = arg;
		return 0;
	case KEY_PATH:
		args->path = true;
		return 0;
	case KEY_FRAMES:
		args->choice.frames = true;
		return 0;
	case KEY_FRAME:
		args->choice.frames = true;
		args->frame =
			(uint64_t)dsu_number_argument(state, "--frame", arg, 0, UINT32_MAX) + 1;
		return 0;
	case KEY_FIRING:
		if (!dsu_parse_firing(arg, &args->firing))
			argp_error(state, "--firing: give a task and a frame, such as blur,7");
		return 0;
	case ARGP_KEY_END:
		if (args->choice.frames + !!args->firing.task +
			    (args->choice.span || args->choice.number) >
		    1)
			argp_error(state, "choose one of requests, frames and a firing");
		args->choice.number += args->frame;
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static void put_firing(struct dsu_output *out, const json_object *firing)
{
	const json_object *awaited = json_object_object_get(firing, "waited_for");
	const json_object *last = json_object_array_get_idx(awaited, 0);
	int64_t begin = dsu_json_number_at(firing, "rel_ns");

	dsu_put_escaped(out, dsu_json_text_at(firing, "name"), DSU_ESCAPE_TEXT);
	dsu_put_format(out,
		       ", frame %" PRId64 ", instance %" PRId64
		       ", began on %s at %.9f s and took %s\n",
		       dsu_json_number_at(firing, "frame"), dsu_json_number_at(firing, "instance"),
		       dsu_printable(dsu_json_text_at(firing, "source")),
		       (double)begin / NSEC_PER_SEC,
		       dsu_duration_label(dsu_json_number_at(firing, "ns")).text);
	if (!last) {
		dsu_put(out, "it waited for no firing that the trace has\n");
		return;
	}
	begin -= dsu_json_number_at(last, "ready_rel_ns");
	dsu_put_format(out, "last was %s, %s %s it began\n",
		       dsu_printable(dsu_json_text_at(last, "name")),
		       dsu_duration_label(llabs(begin)).text, begin < 0 ? "after" : "before");
	dsu_put_table(out, awaited_columns, awaited);
}

static struct dsu_error *report(struct arguments *args)
{
	struct dsu_output out = { 0 };
	json_object *answer = NULL;
	struct dsu_error *err =
		args->firing.task ?
			dsu_explain_firing(&args->reader.reading, &args->firing, &answer) :
			dsu_explain(&args->reader.reading, &args->choice, &answer);

	dsu_hide_progress();
	err = err ?: dsu_output_init(&out, STDOUT_FILENO, "standard output");
	if (!err && args->reader.json)
		dsu_put_format(&out, "%s\n", dsu_json_string(answer));
	else if (!err && args->firing.task)
		put_firing(&out, answer);
	else if (!err)
		dsu_put_explanation(&out, answer, &args->choice, args->path);
	json_object_put(answer);
	return dsu_first_error(err, dsu_output_close(&out));
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Say what has held up the slowest requests, and where their time went."
		       "\vA request lasts from the host's push to its pop of the answer, unless --of or "
		       "--span names another.\n\n"
		       "Example:\n  dsutrace why --of host:job --path recording",
	};
	static struct arguments args = { .choice.slowest = 3 };

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_reader_conclude(&args.reader, dsu_reader_open(&args.reader) ?: report(&args));
}

const struct dsu_subcommand dsu_cmd_why = { "why", "Say why the slowest requests were slow", run };

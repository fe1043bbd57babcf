// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <unistd.h>
#include "base/units.h"
#include "report/awaited.h"
#include "report/explanation.h"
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
	{ "slowest", 'n', "N", 0, "Explain so many of the slowest (3)", 1 },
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

static const struct dsu_column part_columns[] = {
	{ "ns", "this", DSU_COLUMN_TIME, false },
	{ "typical_ns", "typical", DSU_COLUMN_TIME, false },
	{ "label", "part", DSU_COLUMN_TEXT, false },
	{ "name", "in", DSU_COLUMN_TEXT, true },
	{ "thread_name", "thread", DSU_COLUMN_TEXT, true },
	{ "source", "longest on", DSU_COLUMN_TEXT, false },
	{ "holder", "holder", DSU_COLUMN_TEXT, true },
	{ "behind", "behind", DSU_COLUMN_TEXT, true },
	{ 0 },
};

static const struct dsu_column step_columns[] = {
	{ "rel_ns", "at (ns)", DSU_COLUMN_COUNT, false },
	{ "ns", "for", DSU_COLUMN_TIME, false },
	{ "label", "step", DSU_COLUMN_TEXT, false },
	{ "name", "in", DSU_COLUMN_TEXT, true },
	{ "thread_name", "thread", DSU_COLUMN_TEXT, true },
	{ "source", "on", DSU_COLUMN_TEXT, false },
	{ "holder", "holder", DSU_COLUMN_TEXT, true },
	{ "behind", "behind", DSU_COLUMN_TEXT, true },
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

static struct dsu_label duration_at(const json_object *object, const char *key)
{
	return dsu_duration_label(dsu_json_number_at(object, key));
}

static void put_if_any(struct dsu_output *out, const char *before, const json_object *part,
		       const char *key)
{
	if (*dsu_json_text_at(part, key))
		dsu_put_format(out, "%s%s", before, dsu_printable(dsu_json_text_at(part, key)));
}

static const char *noun(const struct arguments *args)
{
	return args->choice.frames ? "frame" : "request";
}

static void put_inversions(struct dsu_output *out, const json_object *parts)
{
	dsu_json_for_each(part, parts) {
		if (strcmp(dsu_json_text_at(part.at, "kind"), "inversion") != 0 ||
		    !dsu_json_number_at(part.at, "ns"))
			continue;
		dsu_put(out, "priority inversion: ");
		dsu_put_escaped(out,
				*dsu_json_text_at(part.at, "thread_name") ?
					dsu_json_text_at(part.at, "thread_name") :
					"the thread",
				DSU_ESCAPE_TEXT);
		put_if_any(out, " waited for ", part.at, "name");
		put_if_any(out, "; its holder ", part.at, "holder");
		dsu_put_format(out, " was kept from running for %s",
			       duration_at(part.at, "ns").text);
		put_if_any(out, " by ", part.at, "behind");
		dsu_put_char(out, '\n');
	}
}

static void put_request(struct dsu_output *out, const json_object *request,
			const struct arguments *args)
{
	const json_object *cause = json_object_object_get(request, "cause");
	const json_object *path = json_object_object_get(request, "path");

	dsu_put_format(out, "\n%s %" PRId64 ", at %.9f s, took %s", noun(args),
		       dsu_json_number_at(request, "number"),
		       (double)dsu_json_number_at(request, "rel_ns") / NSEC_PER_SEC,
		       duration_at(request, "duration_ns").text);
	if (dsu_json_number_at(request, "sim_lag_ns"))
		dsu_put_format(out, ", of which %s was the simulator's lag",
			       duration_at(request, "sim_lag_ns").text);
	dsu_put_char(out, '\n');
	if (cause) {
		dsu_put_format(out, "mostly: %s more than typical in ",
			       dsu_duration_label(dsu_json_number_at(cause, "ns") -
						  dsu_json_number_at(cause, "typical_ns"))
				       .text);
		put_if_any(out, "\"", cause, "label");
		dsu_put_char(out, '"');
		put_if_any(out, ", ", cause, "name");
		put_if_any(out, ", thread ", cause, "thread_name");
		put_if_any(out, ", on ", cause, "source");
		put_if_any(out, ", behind ", cause, "behind");
		dsu_put_char(out, '\n');
	}
	put_inversions(out, json_object_object_get(request, "parts"));
	dsu_put_table(out, part_columns, json_object_object_get(request, "parts"));
	if (!args->path)
		return;
	dsu_put_char(out, '\n');
	if (path)
		dsu_put_table(out, step_columns, path);
	else
		dsu_put(out, "its path is too long to list; take fewer requests with --request, or "
			     "shorter ones with --of\n");
}

/* The clock's error moves time only where a path goes from one clock to another. */
static bool changes_clock(const json_object *answer)
{
	dsu_json_for_each(request, json_object_object_get(answer, "requests")) {
		if (json_object_get_boolean(json_object_object_get(request.at, "changes_clock")))
			return true;
	}
	return false;
}

static void put_text(struct dsu_output *out, const json_object *answer,
		     const struct arguments *args)
{
	const json_object *typical = json_object_object_get(answer, "typical");

	dsu_put_format(
		out,
		"%" PRId64 " %ss; a typical one, number %" PRId64 ", took %s; clock bound %s\n",
		dsu_json_number_at(answer, "count"), noun(args),
		dsu_json_number_at(typical, "number"), duration_at(typical, "duration_ns").text,
		json_object_object_get(answer, "bound_ns") ? duration_at(answer, "bound_ns").text :
							     "unknown");
	dsu_json_for_each(request, json_object_object_get(answer, "requests"))
		put_request(out, request.at, args);
	if (args->choice.frames || !changes_clock(answer))
		return;
	if (!json_object_object_get(answer, "bound_ns") ||
	    dsu_json_number_at(answer, "bound_ns") >
		    dsu_json_number_at(typical, "duration_ns") / 10)
		dsu_put(out,
			"\nthe clock's bound is wide for these requests, so time may have gone to the "
			"wrong side of the bus; record on a quieter host, or with --bound\n");
	if (!args->choice.span &&
	    !json_object_get_boolean(json_object_object_get(answer, "knows_scheduling")))
		dsu_put(out, "\n\"bus\" includes the host's share; to split it, record with "
			     "-k 'sched_switch,sched_waking,irq_handler_*,dsu_pcie_*'\n");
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
		       (double)begin / NSEC_PER_SEC, duration_at(firing, "ns").text);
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
		put_text(&out, answer, args);
	json_object_put(answer);
	return dsu_first_error(err, dsu_output_close(&out));
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Say where the time of the slowest requests went, beside a typical one's."
		       "\vA request lasts from the host's push to its pop of the answer, unless --of or "
		       "--span names another.\n\n"
		       "Example:\n  dsutrace why --of host:job --path recording",
	};
	static struct arguments args = { .choice.slowest = 3 };

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	return dsu_reader_conclude(&args.reader, dsu_reader_open(&args.reader) ?: report(&args));
}

const struct dsu_subcommand dsu_cmd_why = { "why", "Say why the slowest requests were slow", run };

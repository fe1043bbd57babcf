// SPDX-License-Identifier: MIT
#include "reader.h"

#include <unistd.h>
#include "base/units.h"
#include "streams.h"

enum {
	KEY_BEGIN = 512,
	KEY_END,
	KEY_FLOW,
	KEY_SPAN
};

static const struct argp_option options[] = {
	{ .doc = "Selection:", .group = 5 },
	{ "begin", KEY_BEGIN, "TIME", 0, "From this time: 1.5ms after the first event, or @NS", 5 },
	{ "end", KEY_END, "TIME", 0, "Until this time", 5 },
	{ "source", 's', "GLOB", 0, "Only these sources, such as card0/node3 or kernel", 5 },
	{ "event", 'e', "GLOB", 0, "Only these events", 5 },
	{ "where", 'w', "CONDITION", 0, "Only if, say, \"size >= 4096 && name ~ '^eth'\"", 5 },
	{ .doc = "Your own messages and spans, as EVENT.FIELD=EVENT.FIELD[ as NAME]:", .group = 6 },
	{ "flow", KEY_FLOW, "RULE", 0, "The first event causes the second with the same value", 6 },
	{ "span", KEY_SPAN, "RULE", 0, "A span from the first to the second, across threads", 6 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct dsu_reader *reader = state->input;

	switch (key) {
	case KEY_BEGIN:
		reader->query.selection.begin = arg;
		return 0;
	case KEY_END:
		reader->query.selection.end = arg;
		return 0;
	case 's':
		dsu_add_globs(state, &reader->query.selection.sources, arg);
		return 0;
	case 'e':
		dsu_add_globs(state, &reader->query.selection.events, arg);
		return 0;
	case 'w':
		dsu_add_argument(state, &reader->query.selection.conditions, arg);
		return 0;
	case KEY_FLOW:
		dsu_add_argument(state, &reader->query.declared.flows, arg);
		return 0;
	case KEY_SPAN:
		dsu_add_argument(state, &reader->query.declared.spans, arg);
		return 0;
	case ARGP_KEY_ARG:
		dsu_add_argument(state, &reader->query.paths, arg);
		return 0;
	case ARGP_KEY_END:
		dsu_require_harmless_streams(&reader->query.paths);
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name a recording, a .dsu file or a folder of CTF");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = { .options = options, .parser = parse, .args_doc = "PATH..." };

const struct argp_child dsu_reader_children[] = { { .argp = &argp }, { 0 } };

error_t dsu_reader_parse_json(int key, char *arg, struct argp_state *state)
{
	struct dsu_reader *reader = state->input;

	(void)arg;
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = reader;
	else if (key == DSU_KEY_JSON)
		reader->json = true;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static int64_t progress_due;

static bool show_progress(const struct dsu_timeline *timeline, int64_t ts)
{
	int64_t done = ts - timeline->first_ts, last;

	if (dsu_now_ns() < progress_due)
		return true;
	progress_due = dsu_deadline(DSU_PROGRESS_PERIOD_MS);
	/* Where a CTF trace ends is known only once it has been read. */
	last = dsu_timeline_last_card_ts(timeline);
	if (ts < last)
		dsu_show_progress("reading: %.0f%%, at %s ",
				  100.0 * (double)done / (double)(last - timeline->first_ts),
				  dsu_duration_label(done).text);
	else
		dsu_show_progress("reading: at %s ", dsu_duration_label(done).text);
	return true;
}

/* What goes into a pipe may well end on the terminal too. */
static bool has_room_for_progress(const struct dsu_reader *reader)
{
	return isatty(STDERR_FILENO) &&
	       (!reader->streams ||
		(!isatty(STDOUT_FILENO) && lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0));
}

void dsu_reader_prepare(struct dsu_reader *reader)
{
	progress_due = dsu_deadline(DSU_PROGRESS_PERIOD_MS);
	reader->query.on_progress = has_room_for_progress(reader) ? show_progress : NULL;
}

struct dsu_error *dsu_reader_open(struct dsu_reader *reader)
{
	dsu_reader_prepare(reader);
	return dsu_reading_open(&reader->reading, &reader->query);
}

void dsu_warn(const char *doubt, void *unused)
{
	(void)unused;
	dsu_say("warning: %s", doubt);
}

int dsu_reader_conclude(struct dsu_reader *reader, struct dsu_error *err)
{
	int status = !err && reader->reading.timeline->damage.places ? DSU_EXIT_DAMAGED :
								       EXIT_SUCCESS;

	dsu_hide_progress();
	fflush(stdout);
	if (!err)
		dsu_reading_doubts(&reader->reading, dsu_warn, NULL);
	dsu_reading_close(&reader->reading);
	return dsu_conclude(err, status);
}

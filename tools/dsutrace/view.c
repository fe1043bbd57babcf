// SPDX-License-Identifier: MIT
#include <signal.h>
#include <unistd.h>
#include "reader.h"
#include "base/child.h"
#include "base/file.h"
#include "report/destination.h"
#include "view/server.h"

enum {
	KEY_COUNTER = 256,
	KEY_NO_BROWSER
};

struct arguments {
	struct dsu_reader reader; /* first, for dsu_reader_parse_json() */
	dsu_strings counters;
	uint16_t port;
	bool no_browser;
};

static const struct argp_option options[] = {
	{ "port", 'p', "PORT", 0, "Listen on this port of 127.0.0.1, not on any that is free", 1 },
	{ "no-browser", KEY_NO_BROWSER, NULL, 0, "Only print the address", 1 },
	{ "counter", KEY_COUNTER, "EVENT.FIELD", 0, "Draw this field as a counter too", 1 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'p':
		args->port = (uint16_t)dsu_number_argument(state, "--port", arg, 0, UINT16_MAX);
		return 0;
	case KEY_NO_BROWSER:
		args->no_browser = true;
		return 0;
	case KEY_COUNTER:
		dsu_add_argument(state, &args->counters, arg);
		return 0;
	default:
		return dsu_reader_parse_json(key, arg, state);
	}
}

static void warn_of_doubts(const struct dsu_index *index)
{
	__autofree char *text = dsu_index_text(index, DSU_INDEX_DOUBTS);
	json_object *doubts = text ? json_tokener_parse(text) : NULL;

	if (!doubts)
		return;
	dsu_json_for_each(doubt, doubts)
		dsu_say("warning: %s", json_object_get_string(doubt.at));
	json_object_put(doubts);
}

/*
 * Every user can read a command line, so the browser is given a private file that leads to @url.
 * The caller removes the folder *@scratch, which may stay NULL.
 */
static struct dsu_error *start_browser(const char *url, char **scratch)
{
	__autofree char *path = NULL, *page = NULL;
	pid_t browser;

	DSU_TRY(dsu_make_scratch(scratch));
	path = dsu_format("%s/open.html", *scratch);
	page = dsu_format("<!DOCTYPE html>\n<meta http-equiv=\"refresh\" content=\"0; url=%s\">\n"
			  "<title>dsutrace</title>\n<a href=\"%s\">Open the viewer</a>\n",
			  url, url);
	DSU_TRY(path && page ? dsu_save_private_file(path, page) : dsu_no_memory());
	return dsu_child_start((char *[]){ "xdg-open", path, NULL }, DSU_CHILD_DAEMON, &browser);
}

static struct dsu_error *serve(const struct arguments *args, const struct dsu_index *index)
{
	struct dsu_server server;
	__autofree char *scratch = NULL;
	sigset_t endings;

	sigemptyset(&endings);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigaddset(&endings, SIGHUP);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	warn_of_doubts(index);
	DSU_TRY(dsu_server_start(&server, &args->reader.query, index, args->port));
	puts(server.address.url);
	fflush(stdout);
	if (*server.address.note)
		dsu_say("%s", server.address.note);
	dsu_say("open that address in a browser; Ctrl-C ends the viewer");
	if (!args->no_browser && isatty(STDOUT_FILENO) &&
	    (getenv("DISPLAY") || getenv("WAYLAND_DISPLAY")))
		dsu_say_error(start_browser(server.address.url, &scratch));
	sigwait(&endings, &(int){ 0 });
	dsu_server_stop(&server);
	if (scratch)
		dsu_remove_tree(scratch);
	return NULL;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.children = dsu_reader_children,
		.doc = "Show the timeline in a browser."
		       "\vThe first line of the output is the page's address. The first opening writes an "
		       "index into ~/.cache/dsutrace.\n\n"
		       "Example:\n  dsutrace view --port 8000 recording",
	};
	static struct arguments args;
	static struct dsu_alignment alignment = { .lock = PTHREAD_MUTEX_INITIALIZER };
	struct dsu_index index;
	struct dsu_error *err;
	int status;

	dsu_parse_arguments(&argp, argc, argv, 0, &args);
	dsu_reader_prepare(&args.reader);
	args.reader.query.alignment = &alignment;
	err = dsu_index_open(&index, &args.reader.query, &args.counters);
	dsu_hide_progress();
	err = err ?: serve(&args, &index);
	status = index.header.is_damaged ? DSU_EXIT_DAMAGED : EXIT_SUCCESS;
	dsu_index_close(&index);
	dsu_alignment_free(&alignment);
	return dsu_conclude(err, status);
}

const struct dsu_subcommand dsu_cmd_view = { "view", "Show the timeline in a browser", run };

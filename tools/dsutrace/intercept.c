// SPDX-License-Identifier: MIT
#include "intercept.h"

#include <unistd.h>
#include "base/units.h"
#include "command.h"
#include "record/plan.h"

#define THREAD_RING_MIN (16 * 1024)
#define THREAD_RING_MAX (256 * 1024 * 1024)

enum {
	KEY_THREAD_BUFFER = 512,
};

static const struct argp_option options[] = {
	{ "trace", 't', "MODULE,...", 0,
	  "Calls into shared libraries; 'dsutrace plugin --list' shows the modules", 0 },
	{ "function", 'f', "GLOB[@FILE]", 0, "Functions of the program and its libraries", 0 },
	{ "thread-buffer-size", KEY_THREAD_BUFFER, "SIZE", 0, "The ring of each thread (4M)", 0 },
	{ 0 },
};

/* The commas of a C++ template's arguments separate nothing. */
static void add_functions(struct argp_state *state, dsu_strings *list, char *text)
{
	if (strpbrk(text, "<(") || strstr(text, "operator"))
		dsu_add_argument(state, list, text);
	else
		dsu_add_globs(state, list, text);
}

/* Nor do the spaces and commas in a file's path. */
static void add_modules(struct argp_state *state, dsu_strings *list, char *text)
{
	if (strchr(text, '/') && !access(text, F_OK))
		dsu_add_argument(state, list, text);
	else
		dsu_add_globs(state, list, text);
}

static void finish(struct argp_state *state, struct dsu_record_plan *plan)
{
	const char *inherited = getenv("EZTRACE_TRACE") ?: "";
	static char *names;

	if (plan->command && !plan->modules.count && inherited[strspn(inherited, ", \t\r\n")]) {
		names = strdup(inherited);
		dsu_add_globs(state, &plan->modules, names);
	}
	if (!dsu_plan_intercepts(plan))
		return;
	if (!plan->command)
		argp_error(state, "-t and -f trace a command; name it after --");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct dsu_record_plan *plan = state->input;
	uint64_t *size = &plan->thread_ring_size;

	switch (key) {
	case ARGP_KEY_INIT:
		*size = DSU_DEFAULT_THREAD_RING_SIZE;
		return 0;
	case 't':
		add_modules(state, &plan->modules, arg);
		return 0;
	case 'f':
		add_functions(state, &plan->functions, arg);
		return 0;
	case KEY_THREAD_BUFFER:
		if (!dsu_parse_size(arg, size) || *size < THREAD_RING_MIN ||
		    *size > THREAD_RING_MAX)
			argp_error(state, "--thread-buffer-size: '%s' is no size from 16K to 256M",
				   arg);
		*size = BIT_ULL(64 - __builtin_clzll(*size - 1));
		return 0;
	case ARGP_KEY_END:
		finish(state, plan);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp_child dsu_intercept_options[] = {
	{ &(const struct argp){ .options = options, .parser = parse }, 0,
	  "The command's functions, without recompiling it:", 4 },
	{ 0 },
};

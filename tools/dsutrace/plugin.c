// SPDX-License-Identifier: MIT
#include <stdio.h>
#include "base/file.h"
#include "command.h"
#include "report/destination.h"
#include "plugin/build.h"
#include "plugin/generate.h"
#include "plugin/modules.h"
#include "record/say.h"

enum {
	KEY_LIST = 256,
	KEY_SOURCE,
};

struct arguments {
	const char *path, *folder;
	dsu_strings compiler_arguments;
	bool list, source, quiet;
};

static const struct argp_option options[] = {
	{ "output", 'o', "DIR", 0, "Put the module there, and not into the current folder", 0 },
	{ "quiet", 'q', NULL, 0, "Do not say how to use it", 0 },
	{ "source", KEY_SOURCE, NULL, 0, "Print the module's C, and build nothing", 0 },
	{ "list", KEY_LIST, NULL, 0, "List the modules that record -t finds", 0 },
	{ 0 },
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct arguments *args = state->input;

	switch (key) {
	case 'o':
		args->folder = arg;
		return 0;
	case 'q':
		args->quiet = true;
		return 0;
	case KEY_SOURCE:
		args->source = true;
		return 0;
	case KEY_LIST:
		args->list = true;
		return 0;
	case ARGP_KEY_ARG:
		if (!args->path)
			args->path = arg;
		else if (state->quoted)
			dsu_add_argument(state, &args->compiler_arguments, arg);
		else
			argp_error(state, "name one template; the compiler's arguments follow --");
		return 0;
	case ARGP_KEY_END:
		if (!args->path == !args->list)
			argp_error(state, "name a template, or give --list");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct dsu_error *list_modules(void)
{
	dsu_found_modules modules;
	struct dsu_error *err = dsu_list_modules(&modules);

	dsu_vector_for_each(module, &modules) {
		printf("%-11s %s", dsu_printable(module->name),
		       module->is_absent ? "(left out of this build) " : "");
		puts(dsu_printable(module->description ?: "(no module; build it again)"));
	}
	dsu_free_modules(&modules);
	return err;
}

static struct dsu_error *build(const struct arguments *args, const struct dsu_template *template)
{
	__autofree char *path = NULL, *word = NULL, *staged = NULL;
	struct dsu_destination destination;
	struct dsu_error *err;
	const char *input = args->path;

	if (args->source) {
		dsu_generate_module(template, stdout);
		return NULL;
	}
	path = dsu_format("%s/" DSU_MODULE_PREFIX "%s.so", args->folder, template->name);
	if (!path)
		return dsu_no_memory();
	err = dsu_destination_open(&destination, path, DSU_TO_FILES,
				   &(dsu_strings){ &input, 1, 1 });
	if (!err && !destination.staging)
		err = dsu_fail(DSU_ERROR_INVALID, "%s: is no regular file; remove it", path);
	err = err   ?:
		      dsu_build_module(template, destination.staging, &args->compiler_arguments,
				       &staged);
	DSU_TRY(dsu_destination_close(&destination, err));
	word = dsu_shell_word(path);
	if (word && !args->quiet)
		dsu_say("next: dsutrace record -t %s -o DIR -- COMMAND (or -t %s, with its folder in "
			"DSU_MODULE_PATH)",
			word, template->name);
	return NULL;
}

static int run(int argc, char **argv)
{
	static const struct argp argp = {
		.options = options,
		.parser = parse,
		.args_doc = "FILE.tpl [-- COMPILER-ARGUMENT...]\n--list",
		.doc = "Build a module for record -t from a template in EZTrace's language."
		       "\vThe compiler is $CC, or cc. Modules are found through DSU_MODULE_PATH and "
		       "EZTRACE_LIBRARY_PATH.\n\nExample:\n"
		       "  dsutrace plugin -o modules solver.tpl\n"
		       "  DSU_MODULE_PATH=modules dsutrace record -t solver -o run -- ./app",
	};
	static struct arguments args = { .folder = "." };
	struct dsu_template template;
	struct dsu_error *err;

	dsu_parse_arguments(&argp, argc, argv, ARGP_IN_ORDER, &args);
	if (args.list)
		return dsu_conclude(list_modules(), EXIT_SUCCESS);
	err = dsu_template_read(&template, args.path) ?: build(&args, &template);
	dsu_template_free(&template);
	return dsu_conclude(err, EXIT_SUCCESS);
}

const struct dsu_subcommand dsu_cmd_plugin = { "plugin",
					       "Build a module for record -t, or list them", run };

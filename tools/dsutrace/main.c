// SPDX-License-Identifier: MIT
/* dsutrace: finding the subcommand. */
#include <locale.h>
#include <stdio.h>
#include "base/file.h"
#include "base/glob.h"
#include "base/text.h"
#include "command.h"
#include "streams.h"

const char *argp_program_version = "dsutrace " DSU_VERSION;

static const struct dsu_subcommand *const commands[] = {
	&dsu_cmd_record, &dsu_cmd_list,	     &dsu_cmd_enable,	 &dsu_cmd_disable, &dsu_cmd_devices,
#ifndef DSU_RECORDER_ONLY
	&dsu_cmd_print,	 &dsu_cmd_info,	     &dsu_cmd_check,	 &dsu_cmd_stats,   &dsu_cmd_why,
	&dsu_cmd_diff,	 &dsu_cmd_profile,   &dsu_cmd_view,	 &dsu_cmd_merge,   &dsu_cmd_export,
	&dsu_cmd_doctor, &dsu_cmd_taskgraph, &dsu_cmd_bandwidth, &dsu_cmd_plugin,
#endif
};

struct choice {
	const struct dsu_subcommand *command;
	int index;
	bool wants_help;
};

static const struct dsu_subcommand *find(struct argp_state *state, const char *name)
{
	const char *names[ARRAY_SIZE(commands)];
	struct dsu_error *err;

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!strcmp(name, commands[i]->name))
			return commands[i];
		names[i] = commands[i]->name;
	}
	err = dsu_glob_require(name, &(dsu_strings){ names, ARRAY_SIZE(names), 0 }, "command",
			       name);
	argp_error(state, "%s", err ? dsu_error_message(err) : "name one command");
	return NULL;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct choice *choice = state->input;

	if (key == ARGP_KEY_NO_ARGS)
		argp_state_help(state, stderr,
				ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_EXIT_ERR);
	if (key == ARGP_KEY_END && !choice->command)
		argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	if (key != ARGP_KEY_ARG)
		return ARGP_ERR_UNKNOWN;
	if (!strcmp(arg, "help") && !choice->wants_help) {
		choice->wants_help = true;
		return 0;
	}
	choice->command = strcmp(arg, "help") != 0 ? find(state, arg) : NULL;
	choice->index = state->next - 1;
	state->next = state->argc;
	return 0;
}

int main(int argc, char **argv)
{
	struct argp_option options[ARRAY_SIZE(commands) + 2] = { { .doc = "Commands:",
								   .group = 1 } };
	const struct argp argp = {
		.options = options,
		.parser = parse,
		.args_doc = "COMMAND [ARGUMENT]...\nhelp [COMMAND]",
		.doc = "Trace many-core accelerator cards, on one timeline with their host."
		       "\v'dsutrace help COMMAND' says more.\n\n"
		       "Example:\n  dsutrace record --sim -o run firmware.elf && dsutrace print run",
	};
	static char name[32];
	struct choice choice = { 0 };
	int status;

	/* What we write is UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	dsu_escape_stderr();
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		options[i + 1] = (struct argp_option){ .name = commands[i]->name,
						       .flags = OPTION_DOC | OPTION_NO_USAGE,
						       .doc = commands[i]->summary,
						       .group = 1 };
	dsu_parse_arguments(&argp, argc, argv, ARGP_IN_ORDER, &choice);
	snprintf(name, sizeof(name), "dsutrace %s", choice.command->name);
	argv[choice.index] = name;
#ifndef DSU_RECORDER_ONLY
	/* The recorder's streams are its command's. */
	if (choice.command != &dsu_cmd_record)
		dsu_require_harmless_streams(&(dsu_strings){ 0 });
#endif
	if (choice.wants_help)
		return choice.command->run(2, (char *[]){ name, "--help", NULL });
	/* The recorder sees to these itself, since its command must not inherit them. */
	if (choice.command != &dsu_cmd_record) {
		dsu_allow_many_files();
		dsu_clean_up_on_signals();
	}
	status = choice.command->run(argc - choice.index, argv + choice.index);
	if (fflush(stdout) || ferror(stdout))
		return dsu_conclude(dsu_fail_errno(errno, "standard output"), status);
	return status;
}

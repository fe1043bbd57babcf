// SPDX-License-Identifier: MIT
/* dsutrace: finding the subcommand. */
#include <locale.h>
#include <stdio.h>
#include "base/file.h"
#include "base/glob.h"
#include "base/text.h"
#include "contents.h"
#include "streams.h"

const char *argp_program_version = "dsutrace " DSU_VERSION;

struct choice {
	const struct dsu_subcommand *command;
	int index;
	bool wants_help;
};

static const struct dsu_subcommand *find(struct argp_state *state, const char *name)
{
	const char *names[DSU_COMMANDS_MAX];
	struct dsu_error *err;

	for (size_t i = 0; i < dsu_command_count; i++) {
		if (!strcmp(name, dsu_commands[i]->name))
			return dsu_commands[i];
		names[i] = dsu_commands[i]->name;
	}
	err = dsu_glob_require(name, &(dsu_strings){ names, dsu_command_count, 0 }, "command",
			       name);
	argp_error(state, "%s", err ? dsu_error_message(err) : "name one command");
	dsu_error_free(err);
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
	struct argp_option options[DSU_COMMANDS_MAX + 2] = { { .doc = "Commands:", .group = 1 } };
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
	for (size_t i = 0; i < dsu_command_count; i++)
		options[i + 1] = (struct argp_option){ .name = dsu_commands[i]->name,
						       .flags = OPTION_DOC | OPTION_NO_USAGE,
						       .doc = dsu_commands[i]->summary,
						       .group = 1 };
	dsu_parse_arguments(&argp, argc, argv, ARGP_IN_ORDER, &choice);
	snprintf(name, sizeof(name), "dsutrace %s", choice.command->name);
	argv[choice.index] = name;
	/* The recorder's streams are its command's. */
	if (choice.command != &dsu_cmd_record)
		dsu_require_harmless_streams(&(dsu_strings){ 0 });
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

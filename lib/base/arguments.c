// SPDX-License-Identifier: MIT
#include "base/arguments.h"

#include <stdlib.h>

static error_t parse_help(int key, char *arg, struct argp_state *state)
{
	(void)arg;
	if (key != 'h')
		return ARGP_ERR_UNKNOWN;
	argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
	return 0;
}

void dsu_parse_arguments(const struct argp *argp, int argc, char **argv, unsigned int flags,
			 void *input)
{
	static const struct argp_option options[] = {
		{ NULL, 'h', NULL, 0, "The same as --help", -1 },
		{ 0 },
	};
	static const struct argp help = { .options = options, .parser = parse_help };
	/* A parent without a parser gives its input to the first child. */
	const struct argp_child children[] = { { .argp = argp }, { .argp = &help }, { 0 } };
	int errnum =
		argp_parse(&(struct argp){ .children = children }, argc, argv, flags, NULL, input);

	if (errnum)
		argp_failure(NULL, EXIT_FAILURE, errnum, "cannot parse the arguments");
}

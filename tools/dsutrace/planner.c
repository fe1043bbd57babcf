// SPDX-License-Identifier: MIT
#include "planner.h"

#include "streams.h"

struct dsu_error *dsu_planner_open_header(const struct dsu_planner_arguments *args,
					  struct dsu_destination *header)
{
	const char *input = args->input;

	return dsu_destination_open(header, args->header, DSU_TO_FILE,
				    &(dsu_strings){ &input, 1, 1 });
}

error_t dsu_planner_parse(int key, char *arg, struct argp_state *state)
{
	struct dsu_planner_arguments *args = state->input;

	switch (key) {
	case 'o':
		args->header = arg;
		return 0;
	case DSU_PLANNER_KEY_JSON:
		args->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (args->input)
			argp_error(state, "name one file; the header to write goes after -o");
		args->input = arg;
		dsu_require_harmless_streams(&(dsu_strings){ &args->input, 1, 1 });
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_error(state, "name the file to read");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

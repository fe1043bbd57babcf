/* SPDX-License-Identifier: MIT */
/* The command line of the subcommands that make a header of one file. */
#ifndef DSU_TOOLS_PLANNER_H
#define DSU_TOOLS_PLANNER_H

#include "command.h"
#include "report/destination.h"

#define DSU_PLANNER_KEY_JSON 256

struct dsu_planner_arguments {
	const char *input, *header;
	bool json;
};

/* Takes the file, -o and DSU_PLANNER_KEY_JSON. */
error_t dsu_planner_parse(int key, char *arg, struct argp_state *state);
/* As dsu_destination_open(), for the header that @args name. */
struct dsu_error *dsu_planner_open_header(const struct dsu_planner_arguments *args,
					  struct dsu_destination *header);

#endif

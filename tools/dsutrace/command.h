/* SPDX-License-Identifier: MIT */
/* What the subcommands of dsutrace share. */
#ifndef DSU_TOOLS_COMMAND_H
#define DSU_TOOLS_COMMAND_H

#include "base/arguments.h"
#include "base/error.h"
#include "base/vector.h"
#include "report/table.h"

struct dsu_subcommand {
	const char *name, *summary;
	/* argv[0] is "dsutrace NAME". Gives the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct dsu_subcommand dsu_cmd_plugin;
extern const struct dsu_subcommand dsu_cmd_record, dsu_cmd_list, dsu_cmd_enable, dsu_cmd_disable,
	dsu_cmd_print, dsu_cmd_info, dsu_cmd_check, dsu_cmd_merge, dsu_cmd_export, dsu_cmd_devices,
	dsu_cmd_doctor, dsu_cmd_stats, dsu_cmd_why, dsu_cmd_diff, dsu_cmd_profile, dsu_cmd_view,
	dsu_cmd_taskgraph, dsu_cmd_bandwidth, dsu_cmd_query;

/* Say @err, which may be NULL, and free it. Gives the exit status for it, or else @status. */
int dsu_conclude(struct dsu_error *err, int status);

void dsu_add_argument(struct argp_state *state, dsu_strings *list, const char *text);
/* Several may be given at once, with commas between them. */
void dsu_add_globs(struct argp_state *state, dsu_strings *list, char *text);

double dsu_number_argument(struct argp_state *state, const char *option, const char *text,
			   double least, double most);
/* The key of the column that @text names, by its key, with or without "_ns", or by its title. */
const char *dsu_column_key(struct argp_state *state, const char *option,
			   const struct dsu_column *columns, const char *text);

/* On standard output. Takes @value over. */
void dsu_print_json(json_object *value);
/* For a terminal, without quotes. The result lasts until the next call. */
const char *dsu_printable(const char *text);

#endif

/* SPDX-License-Identifier: MIT */
/* What the commands that read a timeline share: their arguments, and their warnings. */
#ifndef DSU_TOOLS_READER_H
#define DSU_TOOLS_READER_H

#include "analysis/flows.h"
#include "analysis/tally.h"
#include "command.h"
#include "record/say.h"

struct dsu_reader {
	dsu_strings paths;
	struct dsu_selection_args selection_args;
	struct dsu_flow_args declared;
	bool json;
	/* It writes to standard output as it reads. */
	bool streams;

	struct dsu_timeline *timeline;
	struct dsu_selection selection;
	struct dsu_tally tally;
};

/* For PATH..., the selection and the declarations. The input is a struct dsu_reader. */
extern const struct argp_child dsu_reader_children[];

#define DSU_KEY_JSON 'j'

/* For a command whose only option of its own is --json. The input is a struct dsu_reader. */
error_t dsu_reader_parse_json(int key, char *arg, struct argp_state *state);

struct dsu_error *dsu_reader_open(struct dsu_reader *reader);
/* Warn of damage, losses and clocks, and close the timeline. Gives the exit status. */
int dsu_reader_conclude(struct dsu_reader *reader, struct dsu_error *err);
void dsu_reader_close(struct dsu_reader *reader);

#endif

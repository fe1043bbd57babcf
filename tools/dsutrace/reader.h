/* SPDX-License-Identifier: MIT */
/* What the commands that read a timeline share: their arguments, and their warnings. */
#ifndef DSU_TOOLS_READER_H
#define DSU_TOOLS_READER_H

#include "model/query.h"
#include "command.h"
#include "record/say.h"

struct dsu_reader {
	struct dsu_query query;
	bool json;
	/* It writes to standard output as it reads. */
	bool streams;
	struct dsu_reading reading;
};

/* For PATH..., the selection and the declarations. The input is a struct dsu_reader. */
extern const struct argp_child dsu_reader_children[];

#define DSU_KEY_JSON 'j'

/* For a command whose only option of its own is --json. The input is a struct dsu_reader. */
error_t dsu_reader_parse_json(int key, char *arg, struct argp_state *state);

struct dsu_error *dsu_reader_open(struct dsu_reader *reader);
/* Let the query show progress, as dsu_reader_open() does. */
void dsu_reader_prepare(struct dsu_reader *reader);
/* This prints one reason for doubt. */
void dsu_warn(const char *doubt, void *unused);
/* Warn of damage, losses and clocks, and close the timeline. Gives the exit status. */
int dsu_reader_conclude(struct dsu_reader *reader, struct dsu_error *err);

#endif

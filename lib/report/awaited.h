/* SPDX-License-Identifier: MIT */
/* For one firing, the firings that it has waited for, as JSON. */
#ifndef DSU_REPORT_AWAITED_H
#define DSU_REPORT_AWAITED_H

#include "model/query.h"
#include "report/json.h"

/* The first selected firing that fits is taken. */
struct dsu_firing_choice {
	/* With or without "task:"; NULL for any. */
	const char *task;
	/* Negative for any. */
	int64_t frame, instance;
	/* A time within it, since the first event; negative for any. */
	int64_t at;
	/* NULL for any. */
	const char *source;
};

/* "TASK,FRAME" or "TASK,FRAME,INSTANCE", which is cut up in place. */
bool dsu_parse_firing(char *text, struct dsu_firing_choice *choice);

/* @reading is at its start. The caller puts *@out. */
struct dsu_error *dsu_explain_firing(struct dsu_reading *reading,
				     const struct dsu_firing_choice *choice, json_object **out);

#endif

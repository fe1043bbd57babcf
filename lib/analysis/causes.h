/* SPDX-License-Identifier: MIT */
/* Examining the slow requests, and gathering those that have one root. */
#ifndef DSU_ANALYSIS_CAUSES_H
#define DSU_ANALYSIS_CAUSES_H

#include "analysis/roots.h"

struct dsu_examined {
	struct dsu_request request;
	struct dsu_root root;
	/* The root's work was done for it. Otherwise it has only waited behind that. */
	bool is_culprit;
	/* This is the next of its cause, or NULL. */
	struct dsu_examined *next;
};

struct dsu_cause {
	/* Its requests are listed from this one on, the slowest first. */
	struct dsu_examined *slowest, *last;
	/* This is the slowest of the culprits, or NULL. */
	const struct dsu_examined *culprit;
	size_t culprits, victims;
	/* The work lies on the own path of a victim too, and so may have been for that one. */
	bool is_shared;
};

struct dsu_causes {
	struct dsu_requests requests;
	struct dsu_request_history history;
	struct dsu_reading reading;
	dsu_path typical_path;
	struct dsu_baseline baseline;
	struct dsu_examined typical;
	/* The first of these are the chosen. Both those and the others have the slowest first. */
	DSU_VECTOR(struct dsu_examined) examined;
	/* These are in the order of their first requests. */
	DSU_VECTOR(struct dsu_cause) list;
	/* Some slow requests have not been examined, so there may be more victims. */
	bool is_partial;
};

/* This reads all of @reading to find the requests, and then its inputs again to follow them. */
struct dsu_error *dsu_causes_find(struct dsu_causes **out, struct dsu_reading *reading,
				  const struct dsu_request_choice *choice);
/* @causes may be NULL. */
void dsu_causes_free(struct dsu_causes *causes);

#endif

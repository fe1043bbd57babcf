/* SPDX-License-Identifier: MIT */
/* Turns what a check has counted into findings, and those into the verdict on a trace. */
#ifndef DSU_ANALYSIS_FINDINGS_H
#define DSU_ANALYSIS_FINDINGS_H

#include "analysis/check.h"

struct dsu_finding {
	/* This is one of the words that the manual lists, such as "loss". */
	const char *kind;
	/* A fault fails the check. Any other finding is a note. */
	bool is_fault;
	uint64_t count;
	char *text;
};

struct dsu_findings {
	DSU_VECTOR(struct dsu_finding) list;
	/* The trace can be trusted if this is 0. */
	unsigned int faults;
	/* These say how much was checked. */
	uint64_t events, spans, messages;
	int64_t bound_ns;
};

/* Judges a @check that has read @timeline. The caller frees @findings, also after a failure. */
struct dsu_error *dsu_findings_collect(struct dsu_findings *findings, const struct dsu_check *check,
				       const struct dsu_timeline *timeline);
void dsu_findings_free(struct dsu_findings *findings);

#endif

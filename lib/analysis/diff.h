/* SPDX-License-Identifier: MIT */
/* Compares the spans of two recordings by name. */
#ifndef DSU_ANALYSIS_DIFF_H
#define DSU_ANALYSIS_DIFF_H

#include "base/error.h"
#include "base/vector.h"

/* This is what one recording measured for the complete spans of one name. */
struct dsu_diff_figure {
	const char *name;
	int64_t calls, ns, sim_lag_ns;
};

typedef DSU_VECTOR(struct dsu_diff_figure) dsu_diff_figures;

enum dsu_diff_verdict {
	DSU_DIFF_SAME,
	DSU_DIFF_SLOWER,
	DSU_DIFF_FASTER,
	DSU_DIFF_NEW,
	DSU_DIFF_GONE
};

struct dsu_diff_change {
	/* A span that is new or gone lacks one of these, and has no percentage. */
	const struct dsu_diff_figure *before, *after;
	double percent;
	enum dsu_diff_verdict verdict;
};

struct dsu_diff {
	/* The caller sets these. A change counts only if it exceeds both limits. */
	double threshold_percent;
	int64_t floor_ns;
	dsu_diff_figures before, after;

	DSU_VECTOR(struct dsu_diff_change) changes;
	/* These count the spans that both sides have, and those of them that are too slow. */
	unsigned int compared, slower;
};

struct dsu_error *dsu_diff_run(struct dsu_diff *diff);
/* It also frees the two lists of figures, but not their names. */
void dsu_diff_free(struct dsu_diff *diff);

#endif

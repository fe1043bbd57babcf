/* SPDX-License-Identifier: MIT */
/* Compares the spans of two sets of runs by name. */
#ifndef DSU_ANALYSIS_DIFF_H
#define DSU_ANALYSIS_DIFF_H

#include "analysis/diff_interval.h"

/* All the intervals of one comparison hold together with this probability. */
#define DSU_DIFF_CONFIDENCE 0.95

enum dsu_diff_verdict {
	/* It is not slower by more than the threshold, nor surely faster by more. */
	DSU_DIFF_SAME,
	DSU_DIFF_SLOWER,
	DSU_DIFF_FASTER,
	DSU_DIFF_NEW,
	DSU_DIFF_GONE,
	DSU_DIFF_TOO_FEW,
	DSU_DIFF_WAITS,
	/* The calls that are missing could change the verdict. */
	DSU_DIFF_LOST,
	DSU_DIFF_VERDICTS,
};

struct dsu_diff_change {
	const char *name;
	dsu_diff_samples sides[DSU_SIDES];
	/* Some call of it has begun after the change, and has not ended. */
	bool is_unfinished;
	/* This is the longest call before, be it complete or open; and the longest open one after. */
	int64_t longest_before_ns, open_ns;
	/* That open call makes it slower. */
	bool hangs;
	/* Losses may have distorted its figure. */
	bool is_distorted;
	bool only_waits;
	/* If a side has no sample, then only the other's ns is set. */
	struct dsu_diff_interval interval;
	/* The mean could not tell, and the median has shown that it is slower. */
	bool is_by_median;
	struct dsu_diff_interval median;
	enum dsu_diff_verdict verdict;
};

struct dsu_diff {
	/* The caller sets these. A change counts only if it exceeds both limits. */
	double threshold_percent;
	int64_t floor_ns;
	enum dsu_diff_metric metric;
	bool falls_back_on_median, judges_waits;
	DSU_VECTOR(struct dsu_diff_run) sides[DSU_SIDES];

	DSU_VECTOR(struct dsu_diff_change) changes;
	/* These count the spans of which both sides have complete calls, and all spans by verdict. */
	unsigned int compared, verdicts[DSU_DIFF_VERDICTS];
	bool is_damaged;
	/* Firmware has had a fault in some run of that side. */
	bool has_faults[DSU_SIDES];
	/* Each side has one run, and it is the same. */
	bool is_with_itself;
};

/* It fails if there is nothing to compare, or if a run would count twice. */
struct dsu_error *dsu_diff_compare(struct dsu_diff *diff);
/* These say whether some span has been judged, and whether besides nothing is left in doubt. */
bool dsu_diff_has_judged(const struct dsu_diff *diff);
bool dsu_diff_is_conclusive(const struct dsu_diff *diff);
/* It also frees the runs. */
void dsu_diff_free(struct dsu_diff *diff);

#endif

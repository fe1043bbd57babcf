/* SPDX-License-Identifier: MIT */
/* How much a span has changed, and how sure that is. docs/diff.md has the reasoning. */
#ifndef DSU_ANALYSIS_DIFF_INTERVAL_H
#define DSU_ANALYSIS_DIFF_INTERVAL_H

#include "analysis/diff_figures.h"

enum {
	DSU_BEFORE,
	DSU_AFTER,
	DSU_SIDES,
};

/* These are one span's figures in those runs of a side that have a complete call of it. */
typedef DSU_VECTOR(const struct dsu_diff_figure *) dsu_diff_samples;

struct dsu_diff_interval {
	/* Each is the geometric mean of a side's runs. */
	int64_t ns[DSU_SIDES];
	/* These are in per cent. If nothing is known of the noise, they are -100 and INFINITY. */
	double change, low, high;
	/* This is the high end if all rounding went the other way. No number of runs removes that. */
	double least_high;
};

/* This gives the t that Student's distribution exceeds with the probability @tail, below 0.5. */
double dsu_student_quantile(double tail, unsigned int freedom);

/* This gives 0 if there are no samples. */
int64_t dsu_diff_center(const dsu_diff_samples *samples, enum dsu_diff_metric metric);
enum dsu_diff_noise dsu_diff_noise_of(const dsu_diff_samples sides[DSU_SIDES]);
/* Each side needs a sample. The true change lies beyond each end with the probability @tail. */
struct dsu_diff_interval dsu_diff_estimate(const dsu_diff_samples sides[DSU_SIDES],
					   enum dsu_diff_metric metric, double tail);

#endif

/* SPDX-License-Identifier: MIT */
/* What one run has measured of each span, and how much its calls varied. */
#ifndef DSU_ANALYSIS_DIFF_FIGURES_H
#define DSU_ANALYSIS_DIFF_FIGURES_H

#include "analysis/histogram.h"
#include "model/query.h"

enum dsu_diff_metric {
	DSU_DIFF_MEAN,
	DSU_DIFF_MEDIAN,
	DSU_DIFF_P99,
	DSU_DIFF_MIN,
	DSU_DIFF_MAX,
	DSU_DIFF_TOTAL,
	DSU_DIFF_SELF,
	DSU_DIFF_METRICS,
};

/* This says what can make a span's calls differ between runs of the same code, least first. */
enum dsu_diff_noise {
	/* Nothing can: the simulator ran them, and no host had given it any input. */
	DSU_NOISE_NONE,
	/* The simulator ran them without a wait for the host, but the host may have chosen the work. */
	DSU_NOISE_WORK,
	/* The simulator ran them, and they may have waited for the host. */
	DSU_NOISE_WAITS,
	DSU_NOISE_HARDWARE,
	DSU_NOISE_HOST,
};

/* These are sums over consecutive calls. The lengths are self times if that is the metric. */
struct dsu_diff_batch {
	double ns, log_ns;
};

struct dsu_diff_figure {
	/* The name belongs to the figure. */
	char *name;
	/* The calls are the complete ones, and there may be none. A loss has cut the disturbed ones. */
	int64_t calls, disturbed, unfinished;
	/* None of these has the simulator's lag, or stalls for the trace FIFO. */
	int64_t ns[DSU_DIFF_METRICS];
	/* The longest call that has not ended was open for so long. */
	int64_t open_ns;
	/* This is of the complete calls, while the run is being read. */
	struct dsu_histogram durations;
	/* If other calls had been drawn, the logarithm of a rank's length might be off by this. */
	double rank_error[DSU_DIFF_METRICS];
	/* The median and p99 are the middles of their buckets. */
	bool is_rounded;
	int64_t sim_lag_ns;
	/* The calls took so long, and their threads waited for so much of that. */
	int64_t elapsed_ns, waited_ns;
	/* The vocabulary says that it is a wait. */
	bool is_wait;
	enum dsu_diff_noise noise;
	/* All batches but the last have batch_calls calls. */
	DSU_VECTOR(struct dsu_diff_batch) batches;
	int64_t batch_calls;
};

struct dsu_diff_run {
	const char *path;
	DSU_VECTOR(struct dsu_diff_figure) figures;
	/* Copies and merges of a recording have the same. */
	struct dsu_key identity;
	bool is_damaged, has_losses, has_faults;
	/* This is the share of its events that it is known to have lost. */
	double lost_share;
};

/* This reads @reading's window. The caller frees @run, also after a failure. */
struct dsu_error *dsu_diff_measure(struct dsu_diff_run *run, struct dsu_reading *reading,
				   enum dsu_diff_metric metric);
/* This counts a complete call, and adds it to the batches. It gives false if memory is short. */
bool dsu_diff_add_call(struct dsu_diff_figure *figure, int64_t ns);
void dsu_diff_run_free(struct dsu_diff_run *run);

#endif

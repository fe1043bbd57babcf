/* SPDX-License-Identifier: MIT */
/* Whether a timeline can be trusted. */
#ifndef DSU_ANALYSIS_CHECK_H
#define DSU_ANALYSIS_CHECK_H

#include "analysis/firings.h"
#include "analysis/inversions.h"

struct dsu_flow_verdict {
	uint64_t matched;
	/* Of those: an end has no bound, so that nothing can be said. */
	uint64_t unchecked;
	/* Of those: the effect precedes the cause by more than their bounds. */
	uint64_t reversed;
	uint64_t unmatched[2]; /* by the side that is there */
	/* This is the one that is reversed by the most. Its threads may be gone. */
	struct dsu_flow_end worst[2];
	int64_t shortest_ns;
};

struct dsu_span_verdict {
	uint64_t outcomes[DSU_SPAN_OUTCOMES];
	/* The first that is unbalanced. */
	int64_t example_ts;
	const struct dsu_source *example_source;
	bool example_has_begin;
};

struct dsu_check {
	struct dsu_model model;
	struct dsu_sink sink;
	struct dsu_firings firings;
	struct dsu_inversions inversions;
	/* By the span's name, by rule, and by source. */
	DSU_VECTOR(struct dsu_span_verdict) span_verdicts;
	struct dsu_flow_verdict *flow_verdicts;
	uint64_t *lost;
	/* This says which process was the first to run untraced, and why; or it is NULL. */
	char *first_untraced;
	/* Here the first loss of an unknown size was noted, if the source is not NULL. */
	const struct dsu_source *uncounted_source;
	int64_t uncounted_ts;
	/* Here a table of names or priorities was first noted to be full, unless this is NULL. */
	const struct dsu_source *full_table;
};

/* Reads the whole timeline. The caller frees @check, also after a failure. */
struct dsu_error *dsu_check_run(struct dsu_check *check, struct dsu_reading *reading);
void dsu_check_free(struct dsu_check *check);

#endif

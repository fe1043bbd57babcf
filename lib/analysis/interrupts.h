/* SPDX-License-Identifier: MIT */
/* How often each interrupt has come, and how long its handler has run. */
#ifndef DSU_ANALYSIS_INTERRUPTS_H
#define DSU_ANALYSIS_INTERRUPTS_H

#include "analysis/histogram.h"
#include "model/model.h"

/* Those beyond are summed up with the ones that have no number. */
#define DSU_INTERRUPTS_MAX 65536

struct dsu_interrupt_stats {
	const struct dsu_source *source;
	uint32_t span;
	/* This is -1 if its events have none. */
	int64_t number;
	/* Linux's events name the handler. This is NULL for the others. */
	const char *handler;
	/* These are of the complete calls, without the interrupts that came in their midst. */
	struct dsu_histogram durations;
	int64_t slowest_begin;
	/* The time also has the window's part of the calls that cross its edge. */
	int64_t total;
	uint64_t incomplete;
};

struct dsu_interrupts {
	struct dsu_sink sink;
	/* This has one for each source, span and number. */
	struct dsu_table all;
};

void dsu_interrupts_init(struct dsu_interrupts *interrupts, struct dsu_model *model);
/* This gives the name that the tables have for the interrupt of @span, or NULL. */
const char *dsu_handler_of(struct dsu_interrupts *interrupts, const struct dsu_span *span);
void dsu_interrupts_free(struct dsu_interrupts *interrupts);

#endif

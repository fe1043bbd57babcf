/* SPDX-License-Identifier: MIT */
/* What the cores' performance counters have counted, by span and by thread. */
#ifndef DSU_ANALYSIS_COUNTS_H
#define DSU_ANALYSIS_COUNTS_H

#include "model/model.h"
#include "model/place.h"

/* By enum dsu__pmu_event. */
extern const char *const dsu_pmu_event_names[DSU__PMU_EVENT_COUNT];

struct dsu_counted {
	uint64_t counts[DSU__PMU_EVENT_COUNT];
	/* A bit for each event that a counter had. */
	uint32_t events;
};

struct dsu_count_row {
	const struct dsu_source *source;
	enum dsu_count_owner {
		DSU_COUNTED_SPAN,
		DSU_COUNTED_IN_THREAD,
		DSU_COUNTED_IN_INTERRUPTS,
		/* Over a loss, which may hide a context switch. */
		DSU_COUNTED_UNASSIGNED,
	} kind;
	/* By its kind. */
	uint32_t span;
	struct dsu_thread *thread;
	uint64_t calls;
	struct dsu_counted counted;
	/* This is the call, or the note, with the most cycles. */
	struct dsu_place heaviest;
	uint64_t most_cycles;
};

struct dsu_counts {
	struct dsu_sink sink;
	DSU_VECTOR(struct dsu_count_row *) rows;
	struct dsu_table by_owner;
};

/* It keeps what open spans have counted in their memos. */
void dsu_counts_init(struct dsu_counts *counts, struct dsu_model *model);
/* This is for each span that closes with a memo. */
void dsu_counts_add_span(struct dsu_counts *counts, const struct dsu_span *span);
void dsu_counts_free(struct dsu_counts *counts);

/* What is drawn for a dsu:counts: instructions per cycle, and the others per 1000 cycles. */
struct dsu_rates {
	/* They hold from then until the note. */
	int64_t since;
	unsigned int count;
	struct dsu_rate {
		/* The same pointer each time. */
		const char *name;
		double value;
	} items[DSU__PMU_EVENT_COUNT];
};

/* The caller keeps *@previous for the note's core, at first 0. */
struct dsu_rates dsu_rates_of(const struct dsu_event *note, int64_t *previous);

#endif

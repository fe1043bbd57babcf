/* SPDX-License-Identifier: MIT */
/* The calls of one span: a histogram of them all, and one page of a sorted list, in bounded memory. */
#ifndef DSU_ANALYSIS_CALLS_H
#define DSU_ANALYSIS_CALLS_H

#include "analysis/histogram.h"
#include "model/model.h"
#include "model/place.h"

enum dsu_call_key {
	/* This is without the simulator's lag, as the durations of stats are. */
	DSU_CALL_KEY_DURATION,
	DSU_CALL_KEY_BEGIN,
	DSU_CALL_KEY_SOURCE,
	DSU_CALL_KEY_THREAD,
	/* From here on there is one for each enum dsu_spent. */
	DSU_CALL_KEY_SPENT,
	DSU_CALL_KEYS = DSU_CALL_KEY_SPENT + DSU_SPENT_KINDS,
};

/* The list is in the order of these. Each reading of one window gives a call the same. */
struct dsu_call_rank {
	int64_t key;
	/* The span's calls are numbered from 1 as they end. */
	int64_t number;
};

struct dsu_listed_call {
	struct dsu_call_rank rank;
	struct dsu_place place;
	/* The list holds it. */
	struct dsu_thread *thread;
	int64_t ns, spent[DSU_SPENT_KINDS];
	enum dsu_span_outcome outcome;
	bool is_clipped;
};

struct dsu_call_choice {
	const char *name;
	/* The list has the incomplete calls, or else the complete ones with such a duration. */
	bool lists_incomplete;
	int64_t least, most;
	enum dsu_call_key key;
	bool descends;
	/* The page begins behind this call, unless its number is 0, and has at most so many. */
	struct dsu_call_rank after;
	size_t limit;
};

struct dsu_calls {
	struct dsu_sink sink;
	struct dsu_call_choice choice;
	/* This has all complete calls, whatever the choice lists. */
	struct dsu_histogram durations;
	/* Those that cross the window's edge are among the incomplete. All pages have the listed. */
	uint64_t incomplete, clipped, listed;
	/* This is a heap until the reading is over, and then in order. */
	DSU_VECTOR(struct dsu_listed_call) page;
	/* This has an element for each span of the model, up to the last that has had a call. */
	DSU_VECTOR(struct dsu_called_span {
		uint64_t calls;
		bool is_chosen;
	})
	spans;
};

/* The model may then resume from a checkpoint. The caller frees @calls before the model. */
void dsu_calls_init(struct dsu_calls *calls, struct dsu_model *model,
		    const struct dsu_call_choice *choice);
/* It may be called on all zeroes. */
void dsu_calls_free(struct dsu_calls *calls);

#endif

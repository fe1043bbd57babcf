/* SPDX-License-Identifier: MIT */
/* Finding what a merge must carry over from the events that it leaves out; see input/carried.h. */
#ifndef DSU_EXPORT_MERGED_STATE_H
#define DSU_EXPORT_MERGED_STATE_H

#include "model/model.h"

struct dsu_merged_state {
	struct dsu_model model;
	struct dsu_sink sink;
	/* The selection cuts a window, and never parts a span's edges otherwise. */
	bool keeps_spans;
	/* It also keeps every event of the schedulers, and those of their cores' sleep. */
	bool keeps_scheduling, keeps_sleeps;
	/* It also keeps every call on a queue or a semaphore. */
	bool keeps_depths;
	/* The events that name and end threads may be left out within the window too. */
	bool keeps_lifetimes;
	bool has_begin, is_in_window;
	/* The kernel's input gives its events their threads. */
	bool kernel_has_threads;
	/* This counts the events that have been copied or written, and so keeps their order. */
	uint64_t order;
	/* These lead from a time base to its records, and from the others to their copies. */
	struct dsu_table records, threads, locks, messages;
	/* This is the id of the latest message, and the time of the earliest that is carried over. */
	uint64_t last_flow;
	int64_t first_message;
	/* By source. */
	struct dsu_carried_source {
		dsu_bytes communicator, mpi_call, sleep;
		int64_t unsure_until;
		/* This runs where the window begins, until that time if it is not 0. */
		uint32_t first_thread;
		int64_t first_switch;
		/* In a scope, this first report of readiness has no values. Its thread is the ready one. */
		struct dsu_event first_ready;
	} * sources;
	/* By span, this is a source where it lacks an edge, or NULL. */
	const struct dsu_source **incomplete;
	size_t span_count, lasting_count;
};

/* This says whether anything is to be carried over. If not, the state need not be followed. */
bool dsu_merge_has_state(const struct dsu_reading *reading);

/*
 * The caller frees @state, also after a failure. With keeps_spans it then has the model read the
 * window; otherwise it passes each event up to the window's end to dsu_merged_state_follow().
 */
struct dsu_error *dsu_merged_state_init(struct dsu_merged_state *state,
					struct dsu_reading *reading);
void dsu_merged_state_free(struct dsu_merged_state *state);

/* This carries over what holds where the window begins. */
void dsu_merged_state_enter_window(struct dsu_merged_state *state);

static inline void dsu_merged_state_follow(struct dsu_merged_state *state,
					   const struct dsu_event *event, bool selected)
{
	if (unlikely(!state->is_in_window) && event->ts >= state->model.reading->selection.begin)
		dsu_merged_state_enter_window(state);
	dsu_model_follow_names(&state->model, event, selected);
}

/* This writes the file for the input with this time base, unless there is nothing to say. */
struct dsu_error *dsu_merged_state_save(const struct dsu_merged_state *state,
					const struct dsu_time_base *base, const char *folder);

#endif

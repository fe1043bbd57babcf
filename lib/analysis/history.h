/* SPDX-License-Identifier: MIT */
/* All that threads did, and did to each other, during a few requests. */
#ifndef DSU_ANALYSIS_HISTORY_H
#define DSU_ANALYSIS_HISTORY_H

#include "analysis/firings.h"
#include "analysis/requests.h"
#include "analysis/rtos_history.h"
#include "analysis/traffic.h"

/* Entries and arrivals together. */
#define DSU_HISTORY_MAX (8 * 1024 * 1024)

/* What a thread does from now until its next entry. */
struct dsu_entry {
	int64_t ts;
	const struct dsu_source *source;
	/* Who had the CPU or the lock that it waits for, and in which span the lock was let go. */
	const struct dsu_thread *rival;
	int32_t rival_span;
	/* The latest open span, or -1. */
	int32_t span;
	uint8_t state; /* enum dsu_thread_state */
	/* A span's edge made it, and not the scheduler. */
	bool at_edge;
	/* Runnable since a wake-up, and then given a CPU that was idle. */
	bool waking;
	/* It waits for a lock that the rival has. */
	bool is_locked_out;
};

/* A message, a wake-up or a task's turn. The times are named in their usual order. */
struct dsu_arrival {
	int64_t send_began, send_ended;
	/* INT64_MIN where no span says when the receiver began to wait. */
	int64_t wait_began;
	int64_t ts;
	const struct dsu_thread *from, *to;
	const struct dsu_source *place;
	/* The task that can now begin or go on, or NULL. With no sender it has waited for none. */
	const char *task;
	/* It came through this object of an RTOS's, or by a notification; or this is NULL. */
	const char *object;
	/* The scheduler has said that the receiver waited for it. */
	bool has_blocked;
	/* Firmware's signal was given in an interrupt that had begun then. */
	int64_t interrupt_began;
	bool is_message;
	enum dsu_route route;
	struct dsu_key channel;
	uint32_t sequence;
};

struct dsu_card_jump {
	const struct dsu_source *card;
	int64_t begin, end;
};

struct dsu_thread_history {
	DSU_VECTOR(struct dsu_entry) entries;
	/* The last of those has ended then. */
	int64_t last_end;
	/* Kept up also outside the requests. */
	struct dsu_entry now;
};

#define DSU_TURNS_KEPT 64

/* The threads that have had a CPU lately. */
struct dsu_turns {
	struct dsu_turn {
		int64_t begin;
		const struct dsu_thread *thread;
	} items[DSU_TURNS_KEPT];
	size_t count;
};

struct dsu_request_history {
	struct dsu_model model;
	struct dsu_sink sink;
	struct dsu_traffic traffic;
	struct dsu_firings firings;
	struct dsu_rtos_history rtos;
	/* In the order of their beginnings. */
	struct dsu_window {
		int64_t begin, end;
	} windows[DSU_SLOWEST_MAX + 1];
	size_t window_count, window;
	/* These are the requests' begins and ends in the order of time, and their threads. */
	struct dsu_found_moment {
		struct dsu_moment moment;
		const struct dsu_thread *thread;
	} moments[2 * (DSU_SLOWEST_MAX + 1)];
	size_t moment_count, moments_found;

	/* By thread. */
	DSU_VECTOR(struct dsu_thread_history) threads;
	/* In the order of time, once all is read. */
	DSU_VECTOR(struct dsu_arrival) arrivals;
	DSU_VECTOR(struct dsu_card_jump) jumps;
	size_t size;

	/* By source. */
	struct dsu_turns *turns;
	/* Without it a host thread seems to run while it sleeps. */
	bool knows_scheduling;
};

/* @reading is at its start. The caller frees @history, also after a failure. */
struct dsu_error *dsu_history_read(struct dsu_request_history *history, struct dsu_reading *reading,
				   const struct dsu_requests *requests);
/* This gives the thread in which one of the requests begins or ends, or NULL. */
const struct dsu_thread *dsu_history_thread(const struct dsu_request_history *history,
					    const struct dsu_moment *moment);
void dsu_history_free(struct dsu_request_history *history);

/* This says what the thread did just before @ts, and raises *@since to the time from which it did. */
const struct dsu_entry *dsu_entry_before(const struct dsu_request_history *history,
					 const struct dsu_thread *thread, int64_t ts,
					 int64_t *since);

/* These two are for the parts of a history, while it is read. */
void dsu_history_arrive(struct dsu_request_history *history, const struct dsu_arrival *arrival);
/* This says whether what has held from @begin until now, which is @ts, is to be kept; and counts it. */
bool dsu_history_keeps(struct dsu_request_history *history, int64_t begin, int64_t ts);

#endif

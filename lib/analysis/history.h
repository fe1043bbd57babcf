/* SPDX-License-Identifier: MIT */
/* All that threads did, and did to each other, during some requests. */
#ifndef DSU_ANALYSIS_HISTORY_H
#define DSU_ANALYSIS_HISTORY_H

#include "analysis/firings.h"
#include "analysis/host_calls.h"
#include "analysis/host_waits.h"
#include "analysis/host_wakes.h"
#include "analysis/request_ids.h"
#include "analysis/requests.h"
#include "analysis/rtos_history.h"
#include "analysis/traffic.h"

/* Entries and arrivals together. */
#define DSU_HISTORY_MAX (8 * 1024 * 1024)
/* A thread that goes on within this last share of its silence has waited for what came then. */
#define DSU_PROMPT_PARTS 10
/* So many timeouts in a row are taken for a loop that waits. */
#define DSU_LOOP_TIMEOUTS 2

/* What a thread does from now until its next entry. */
struct dsu_entry {
	int64_t ts;
	const struct dsu_source *source;
	/* Who had the CPU or the lock that it waits for, and in which span the lock was let go. */
	const struct dsu_thread *rival;
	/* A program's call needs this lock in order to return, or it is NULL. */
	const struct dsu_host_object *lock;
	int32_t rival_span;
	/* These are the latest open span and the one around it, or -1. */
	int32_t span, outer_span;
	uint8_t state; /* enum dsu_thread_state */
	/* A program's call waits for this. */
	uint8_t awaits; /* enum dsu_await */
	/* An event of the thread's own made it, and not the scheduler or an interrupt. */
	bool at_edge : 1;
	/* Runnable since a wake-up, and then given a CPU that was idle. */
	bool waking : 1;
	/* It waits for a lock that the rival has. */
	bool is_locked_out : 1;
	/* That wait ends without a signal, or its pop without a message. */
	bool times_out : 1;
	/* It is in a call that signals a condition or a semaphore. */
	bool signals : 1;
	/* The trace does not show for sure what this sleep was for. */
	bool has_unsure_waker : 1;
	/* Nothing shows who has ended this sleep. */
	bool has_no_waker : 1;
	/* A timer has ended this sleep. A rival is then the thread that it may have been for. */
	bool ends_by_timer : 1;
	/* In the same span, another thread has answered this one before. */
	bool expects_answer : 1;
};

/* A message, a wake-up or a task's turn. The times are named in their usual order. */
struct dsu_arrival {
	int64_t ts;
	int64_t send_began, send_ended;
	/* INT64_MIN where no span says when the receiver began to wait. */
	int64_t wait_began;
	const struct dsu_thread *from, *to;
	const struct dsu_source *place;
	/* The task that can now begin or go on, or NULL. With no sender it has waited for none. */
	const char *task;
	/* It came through this object of an RTOS's or a program's, or by a notification; or NULL. */
	const char *object;
	/* Firmware's signal was given in an interrupt that had begun then. */
	int64_t interrupt_began;
	/* A message serves this one to the card, or is it; 0 if that is not known. */
	uint64_t origin;
	/* It is an answer, to what this thread has pushed; or this is NULL. */
	const struct dsu_thread *asker;
	/* Its push found the queue full, and there was room from then on; or this is INT64_MIN. */
	int64_t full_until;
	/* A simulator's lag has kept it from the host until then; or this is INT64_MIN. */
	int64_t hidden_until;
	/* The receiver has waited from then on before its call, as in poll(); or this is 0. */
	int64_t polled_since;
	/* The kernel's wake-up ends the sleeps that have begun then, as in struct dsu_sleeps; or this is 0. */
	int64_t slept_since;
	struct dsu_key channel;
	uint32_t sequence;
	enum dsu_route route;
	/* So many of those sleeps have timed out, up to DSU_LOOP_TIMEOUTS. */
	uint8_t timeouts;
	bool is_message : 1;
	/* The receiver's message before it had the same origin. */
	bool follows_own : 1;
	/* The receiver is known to have waited for it. */
	bool has_blocked : 1;
	/* One of the host's threads has signalled another. */
	bool is_hosts : 1;
	/* This is as in struct dsu_host_wait. */
	bool is_repeat : 1;
	/* A pop has made room for the receiver's push. */
	bool is_room : 1;
	/* No event shows the signal. The receiver went on just after its answer had been popped. */
	bool is_assumed : 1;
	/* It may have been an interrupt's, which struck while the sender had the CPU; or in vain. */
	bool is_unsure : 1;
	/* The kernel's wake-up answers a call, or stands for an answer that is overdue. */
	bool is_answer : 1;
};

struct dsu_interval {
	int64_t begin, end;
};

typedef DSU_VECTOR(struct dsu_interval) dsu_intervals;

struct dsu_thread_history {
	DSU_VECTOR(struct dsu_entry) entries;
	/* These are the times of the entries that are at an edge. */
	DSU_VECTOR(int64_t) edge_times;
	/* The last entry has ended then. */
	int64_t last_end;
	/* The rest is kept up also outside the requests. */
	struct dsu_entry now;
	/* It has had so many events of its own, and these are the times of the last two. */
	uint64_t edges;
	int64_t previous_edge, last_edge;
	/* The trace first mentions it then. */
	int64_t first_ts;
	struct dsu_host_wait wait;
	struct dsu_sleeps sleeps;
	struct dsu_host_calls calls;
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
	struct dsu_sink sink, scheduling;
	struct dsu_traffic traffic;
	struct dsu_firings firings;
	struct dsu_round_trips trips;
	struct dsu_request_ids ids;
	struct dsu_rtos_history rtos;
	struct dsu_host_waits host;
	struct dsu_host_wakes wakes;
	/* These are watched. They are in order, and none overlaps another. */
	dsu_intervals windows;
	/* The card's part of a request may seem to lie outside it by this much. */
	int64_t margin;
	/* These are the requests' begins and ends in the order of time, and their threads. */
	DSU_VECTOR(struct dsu_found_moment {
		struct dsu_moment moment;
		const struct dsu_thread *thread;
	})
	moments;
	size_t moments_found;

	/* By thread. */
	DSU_VECTOR(struct dsu_thread_history) threads;
	/* In the order of time, once all is read. */
	DSU_VECTOR(struct dsu_arrival) arrivals;
	/* This leads from the origin of an answer to the thread that has asked. */
	struct dsu_table askers;
	/* Events may be missing during these. */
	dsu_intervals gaps;
	size_t size;
	/* These are for the walks along paths: by thread, when the latest has reached it; and their work. */
	struct dsu_reach {
		uint64_t walk;
		int64_t ts;
	} * reaches;
	uint64_t walks, effort;

	/* These two are by source. Only a card has jumps, which are its simulator's. */
	struct dsu_turns *turns;
	dsu_intervals *jumps;
	/* Some message between host and card, and some between clusters, has both its ends in the trace. */
	bool knows_messages, knows_transfers;
	/* Without it a host thread seems to run while it sleeps. */
	bool knows_scheduling;
	/* The kernel says when it wakes a thread. */
	bool knows_wakers;
};

/*
 * This reads what happened during the first @count of the requests, and during the typical one.
 * @reading is at its start. The caller frees @history, also after a failure.
 */
struct dsu_error *dsu_history_read(struct dsu_request_history *history, struct dsu_reading *reading,
				   const struct dsu_requests *requests, size_t count);
/* This gives the thread in which one of the requests begins or ends, or NULL. */
const struct dsu_thread *dsu_history_thread(const struct dsu_request_history *history,
					    const struct dsu_moment *moment);
void dsu_history_free(struct dsu_request_history *history);

/* This says what the thread did just before @ts, and raises *@since to the time from which it did. */
const struct dsu_entry *dsu_entry_before(const struct dsu_request_history *history,
					 const struct dsu_thread *thread, int64_t ts,
					 int64_t *since);
/* This gives the thread's last event before @ts and its next. One that is not known is the extreme. */
struct dsu_interval dsu_silence_around(const struct dsu_request_history *history,
				       const struct dsu_thread *thread, int64_t ts);
/* This counts the arrivals up to @ts, which is included. */
size_t dsu_arrivals_until(const struct dsu_request_history *history, int64_t ts);

static inline unsigned int dsu_traits_of(const struct dsu_request_history *history, int32_t span)
{
	return span < 0 ? 0 : history->model.vocabulary->span_traits.items[span];
}

static inline const char *dsu_name_of(const struct dsu_request_history *history, int32_t span)
{
	return span < 0 ? "" : dsu_span_name(&history->model, span);
}

/* The rest is for the parts of a history, while it is read. */
struct dsu_thread_history *dsu_history_of_thread(struct dsu_request_history *history,
						 const struct dsu_thread *thread);
void dsu_history_write(struct dsu_request_history *history, const struct dsu_thread *thread,
		       struct dsu_entry entry);
void dsu_history_arrive(struct dsu_request_history *history, const struct dsu_arrival *arrival);
bool dsu_history_watches(const struct dsu_request_history *history, int64_t begin, int64_t end);
/* This says whether what has held from @begin until now, which is @ts, is to be kept; and counts it. */
bool dsu_history_keeps(struct dsu_request_history *history, int64_t begin, int64_t ts);
/* This subscribes to what the schedulers say. */
void dsu_history_follow_scheduling(struct dsu_request_history *history);
/* This sorts the arrivals once all is read, and adds those that only hindsight shows. */
void dsu_history_complete(struct dsu_request_history *history);

static inline void dsu_mark_timed_out(struct dsu_thread_history *own, int64_t began)
{
	for (size_t i = own->entries.count; i-- && own->entries.items[i].ts >= began;)
		own->entries.items[i].times_out = true;
}

static inline void dsu_entry_take_wait(struct dsu_entry *entry, const struct dsu_host_wait *wait)
{
	entry->lock = wait->lock;
	entry->awaits = wait->kind;
}

#endif

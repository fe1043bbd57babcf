/* SPDX-License-Identifier: MIT */
/* A thread is a lifetime, not a number: an id that is used again stands for another thread. */
#ifndef DSU_MODEL_THREADS_H
#define DSU_MODEL_THREADS_H

#include <sys/queue.h>
#include "timeline/timeline.h"

/* So many threads that have ended are still found, since a last event may follow the end. */
#define DSU_THREADS_LINGERING 256
/* A host thread has an id in the kernel, in its pid namespace, in LTTng-UST and in a capture. */
#define DSU_THREAD_KEYS 4

struct dsu_lock;
struct dsu_model;
struct dsu_span;

enum dsu_thread_state {
	DSU_RUNNING,
	/* Only a host's thread has this state. In firmware an interrupt is no more than a span. */
	DSU_INTERRUPTED,
	/* The scheduler has not said why. */
	DSU_SWITCHED_OUT,
	DSU_ASLEEP,
	DSU_RUNNABLE,
	/* A stall is known only once it is over, so no thread is ever found in this state. */
	DSU_STALLED,
	DSU_STATES,
};

/* A name replaces another only if its origin comes no earlier in this list. */
enum dsu_name_origin {
	DSU_NAMED_BY_NOTHING,
	DSU_NAMED_BY_PROCESS,
	DSU_NAMED_BY_CONTEXT,
	DSU_NAMED_BY_EVENT,
};

enum dsu_thread_life {
	DSU_ALIVE,
	/* It has said that it ends, and runs on until it is switched out. */
	DSU_EXITING,
	DSU_ENDED,
};

/*
 * With the id 0 it stands for whatever runs on one source outside any known thread. Each member
 * that is a pointer needs its line in dsu_thread_checkpoint().
 */
struct dsu_thread {
	/* What every edge of a span touches lies in the first cache line. */
	_Alignas(64) uint32_t id;
	/* Threads are numbered from 0 as they are met. No number is given twice. */
	uint32_t index;
	/* On a card, it is a thread of this image. */
	uint32_t generation;
	enum dsu_thread_life life;
	/* It was last seen here. */
	const struct dsu_source *source;
	/* The first of these are open. The slots behind them are kept for their memos. */
	DSU_VECTOR(struct dsu_span) stack;
	unsigned int open, open_interrupts;
	/* It has had a span that is no interrupt, and one that is not the kernel's. */
	bool has_called, has_own_spans;
	enum dsu_thread_state state;

	int64_t accounted_until, excluded_accounted;
	/* This is the time of its last edge of a span. */
	int64_t last_edge;
	/* This is "" until there is one. A new name frees the old. */
	const char *name;
	enum dsu_name_origin named_by;
	/* This is 0 on a card, and until the trace has said. */
	uint32_t pid;
	/* Its program counts ids in this namespace. The host's first is 0. */
	uint32_t pid_namespace;
	/* This is the capture of its process, or NULL. */
	const struct dsu_source *process;
	/* An event has said that it starts. */
	bool has_started;
	/* It has ended, and not even a stray event will be of it. */
	bool is_past;
	/* Once it is not alive, this says since when. */
	int64_t exited;

	/* These spans were given up at a loss, and their ends may yet come. */
	DSU_VECTOR(uint32_t) given_up;

	/* This is 0 until the scheduler's events have said what the state is. */
	int64_t state_since;
	/* It has asked for this lock, or lent it to a condition, at that time. */
	struct dsu_lock *lock;
	int64_t lock_since;
	/* The selection wants its request, which is a reader's or not. */
	bool awaits_lock, awaits_shared;

	/* Its scheduler has said that it waits, and has not yet said that it is ready. */
	bool is_waiting;
	/* The priority that is in force, as its scheduler numbers them. */
	bool has_priority, lower_runs_first;
	int32_t priority, base_priority;

	/* The rest is private to threads.c. */
	unsigned int holds, key_count;
	struct dsu_key keys[DSU_THREAD_KEYS];
	TAILQ_ENTRY(dsu_thread) known;
	LIST_ENTRY(dsu_thread) on_source;
};

struct dsu_threads {
	struct dsu_table by_key;
	/* These are all that can still be found, in the order of their indices. */
	TAILQ_HEAD(, dsu_thread) known;
	uint32_t count;
	/* If a sink keeps threads, this has all that were met: by index, unless the model was restored. */
	DSU_VECTOR(struct dsu_thread *) kept;
	bool keeps;
	struct dsu_thread *lingering[DSU_THREADS_LINGERING];
	size_t ended;
	/* By source. */
	struct dsu_source_threads {
		/* Ids mean the same on all sources with this number. */
		uint32_t scope;
		/* The last that an event has named here, the one with id 0, and the one that runs. */
		struct dsu_thread *latest, *unknown, *running;
		/* These were last seen here. */
		LIST_HEAD(, dsu_thread) seen;
	} * sources;
};

bool dsu_threads_init(struct dsu_threads *threads, const struct dsu_timeline *timeline);
void dsu_threads_free(struct dsu_threads *threads, const struct dsu_timeline *timeline);

/*
 * Each of these gives NULL only if memory is short, which the timeline then knows. A thread that
 * has just ended is given as it is, unless @is_alive says that the event shows a living one.
 */
struct dsu_thread *dsu_find_event_thread(struct dsu_model *model, const struct dsu_event *event,
					 bool is_alive);
/* This gives the thread that one of @event's fields calls @id. */
struct dsu_thread *dsu_thread_by_id(struct dsu_model *model, const struct dsu_event *event,
				    uint32_t id, bool is_alive);
/* These make no thread, and give NULL if there is none. */
struct dsu_thread *dsu_known_thread(struct dsu_model *model, const struct dsu_source *source,
				    uint32_t id);
const struct dsu_thread *dsu_thread_leader(struct dsu_model *model,
					   const struct dsu_thread *thread);

/* With this key, another reading of the same inputs finds the thread at the same moment. */
static inline struct dsu_key dsu_thread_key(const struct dsu_thread *thread)
{
	return thread->keys[thread->key_count - 1];
}

/* Of two threads that have priorities, the one with the greater urgency runs first. */
static inline int64_t dsu_urgency(const struct dsu_thread *thread, int32_t priority)
{
	return thread->lower_runs_first ? -(int64_t)priority : priority;
}

static inline int64_t dsu_thread_urgency(const struct dsu_thread *thread)
{
	return dsu_urgency(thread, thread->priority);
}

/* A thread that is held outlives its end. */
static inline struct dsu_thread *dsu_thread_hold(struct dsu_thread *thread)
{
	if (thread)
		thread->holds++;
	return thread;
}

/* @thread may be NULL. */
void dsu_thread_release(struct dsu_thread *thread);

/* This makes *@place hold @thread instead of the one that it held. Either may be NULL. */
static inline void dsu_thread_assign(struct dsu_thread **place, struct dsu_thread *thread)
{
	struct dsu_thread *old = *place;

	*place = dsu_thread_hold(thread);
	dsu_thread_release(old);
}

/* Sums of threads go by this: the name, else "main" for a core's first thread, else the id. */
const char *dsu_thread_label(const struct dsu_thread *thread, char (*storage)[24]);
#define DSU_THREAD_LABEL(thread) dsu_thread_label(thread, &(char[24]){ 0 })

/* The rest is for the model's own files. */
void dsu_thread_move(struct dsu_model *model, struct dsu_thread *thread,
		     const struct dsu_source *source);
void dsu_thread_set_name(struct dsu_model *model, struct dsu_thread *thread, const char *name,
			 enum dsu_name_origin origin);
/* In the pid namespace @namespace, events call the thread @id. */
void dsu_thread_alias(struct dsu_model *model, struct dsu_thread *thread, uint64_t namespace,
		      uint32_t id);
void dsu_thread_end(struct dsu_model *model, struct dsu_thread *thread, int64_t ts);

#endif

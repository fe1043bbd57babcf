/* SPDX-License-Identifier: MIT */
/* The copies that a merge keeps of events before its window, and their way into the records. */
#ifndef DSU_EXPORT_MERGED_KEPT_H
#define DSU_EXPORT_MERGED_KEPT_H

#include "export/carried_writer.h"
#include "export/merged_state.h"

struct dsu_kept_thread {
	/* On a host, these copies also say which process and which namespace the thread is of. */
	dsu_bytes start, description;
	/* It has asked for this lock, with that event. */
	const struct dsu_lock *lock;
	dsu_bytes request;
	/* With this it has last let go of a lock. */
	dsu_bytes release;
	/* The scheduler's latest word of it came from here. */
	const struct dsu_source *place;
};

/* These are a lock's request and acquisition, or the begin and the end of a message's call. */
struct dsu_kept_pair {
	dsu_bytes first, second;
};

/* This gives what @table has for @owner, all zeroes at first; or NULL if memory is short. */
void *dsu_kept_entry(struct dsu_merged_state *state, struct dsu_table *table, uint64_t owner,
		     size_t size);

struct dsu_kept_thread *dsu_kept_thread_of(struct dsu_merged_state *state,
					   const struct dsu_thread *thread);

void dsu_keep_event(struct dsu_merged_state *state, dsu_bytes *to, const struct dsu_event *event);

void dsu_carry_kept(struct dsu_merged_state *state, const dsu_bytes *copy,
		    enum dsu_carried_kind kind);

/* @event gives the time, the source and the generation. */
void dsu_carry_made(struct dsu_merged_state *state, const struct dsu_event *event, const char *name,
		    const struct dsu_value *fields, enum dsu_carried_kind kind);

/* What is said of @thread has its id, and then @more unless that is NULL. */
void dsu_carry_about(struct dsu_merged_state *state, const struct dsu_thread *thread,
		     struct dsu_event event, const char *name, const struct dsu_value *more,
		     enum dsu_carried_kind kind);

/* The id of a thread that the kernel has described is the kernel's, and not that of its container. */
const struct dsu_source *dsu_kept_home(const struct dsu_merged_state *state,
				       const struct dsu_thread *thread);

void dsu_carry_name(struct dsu_merged_state *state, const struct dsu_thread *thread, int64_t ts);

struct dsu_carried_source *dsu_kept_scope(const struct dsu_merged_state *state,
					  const struct dsu_source *source);

#endif

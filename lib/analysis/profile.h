/* SPDX-License-Identifier: MIT */
/* Where the cores' time goes, from their context switches and the samples of their program counters. */
#ifndef DSU_ANALYSIS_PROFILE_H
#define DSU_ANALYSIS_PROFILE_H

#include "model/model.h"
#include "model/place.h"
#include "uapi/dsu_wire.h"

#define DSU_CORE_STATES (DSU_CORE_UNKNOWN + 1)
#define DSU_PROFILE_BUCKETS 512

/* By enum dsu_core_state. */
struct dsu_usage {
	int64_t ns[DSU_CORE_STATES];
};

static inline void dsu_usage_add(struct dsu_usage *sum, const struct dsu_usage *part)
{
	for (int state = 0; state < DSU_CORE_STATES; state++)
		dsu_add_ns(&sum->ns[state], part->ns[state]);
}

/* At the root a task or a thread; below it, the spans that were open in that. */
struct dsu_frame {
	const struct dsu_frame *outer;
	const char *name;
};

/* This is a task or a thread, on the cores that have context switches. */
struct dsu_owner {
	/* Both are NULL for the idle threads of a host. */
	const struct dsu_frame *frame;
	const struct dsu_thread *thread;
	bool is_task;
	/* It has had a core for so long, and its samples stand for that much time in each state. */
	int64_t ns;
	struct dsu_usage sampled;
	enum dsu_core_state last_state;
	struct dsu_place longest_turn;
};

/* The time that cores ran at one address, in one frame. */
struct dsu_hit {
	const struct dsu_frame *frame;
	/* NULL in a merged trace. */
	const struct dsu_catalog *catalog;
	uint64_t pc;
	/* The time is this one's share of what switches have measured, unless it is NULL. */
	const struct dsu_owner *owner;

	/* The members from here on are no part of its identity. */
	int64_t ns;
	/* This is its first sample or, without one, its owner's longest turn. */
	struct dsu_place example;
};

/* No sample says where such a hit's owner has run. */
static inline bool dsu_hit_is_unsampled(const struct dsu_hit *hit)
{
	return hit->owner && !hit->owner->sampled.ns[DSU_CORE_RUNNING];
}

struct dsu_profile {
	struct dsu_model model;
	struct dsu_sink sink, turns_sink;
	/* By source. */
	struct dsu_sampled_core {
		struct dsu_usage usage;
		/* When its timer last sampled it; 0 if it has not since a gap. */
		int64_t last_tick;
		bool has_dsu;
		/* The usage has the time until then. */
		int64_t used_until;

		/* Switches say that this has the core, or it is NULL. It has been given the time until then. */
		struct dsu_owner *owner;
		int64_t owned_until;
		bool has_switched, sleeps, reports_sleep;
		/* The first counts from the latest gap. The last is kept with a scope's number. */
		int64_t first_ts, last_ts, scope_last_ts;
	} * cores;
	/* The buckets widen as the trace turns out longer. */
	struct dsu_usage over_time[DSU_PROFILE_BUCKETS];
	int64_t begin, end, bucket_ns;
	/* Of running cores, as are the hits. */
	uint64_t samples;
	DSU_VECTOR(struct dsu_hit *) hits;

	/* Some core's times come from switches; and those of the host's CPUs count. */
	bool has_switches, has_host;
	/* With this, the rows of owners, functions and lines say where an example is. */
	bool reports_places;

	DSU_VECTOR(struct dsu_owner *) owners;
	struct dsu_table frames, hits_by_place, owners_by_frame;
};

/* Reads the whole timeline. The caller frees @profile, also after a failure. */
struct dsu_error *dsu_profile_run(struct dsu_profile *profile, struct dsu_reading *reading);
void dsu_profile_free(struct dsu_profile *profile);

static inline const char *dsu_frame_owner(const struct dsu_frame *frame)
{
	return frame->outer ? dsu_frame_owner(frame->outer) : frame->name;
}

/* The rest is for the profile's own two files. */
void dsu_profile_follow_turns(struct dsu_profile *profile);
/* This gives the core's time up to @ts to whoever has it. */
void dsu_profile_advance(struct dsu_profile *profile, const struct dsu_source *source, int64_t ts);
/* This gives the frame of the thread's innermost task, or else its own; NULL if memory is short. */
const struct dsu_frame *dsu_profile_root(struct dsu_profile *profile,
					 const struct dsu_thread *thread);
void dsu_profile_use(struct dsu_profile *profile, const struct dsu_source *source, int64_t begin,
		     int64_t end, enum dsu_core_state state);
void dsu_profile_hit(struct dsu_profile *profile, const struct dsu_hit *place, int64_t ns);

#endif

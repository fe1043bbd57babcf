/* SPDX-License-Identifier: MIT */
/* Where the cores' time goes, from the samples of their program counters. */
#ifndef DSU_ANALYSIS_PROFILE_H
#define DSU_ANALYSIS_PROFILE_H

#include "model/model.h"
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

/* The time that cores ran at one address, in one frame. */
struct dsu_hit {
	const struct dsu_frame *frame;
	/* NULL in a merged trace. */
	const struct dsu_catalog *catalog;
	uint64_t pc;
	int64_t ns;
};

struct dsu_profile {
	struct dsu_model model;
	struct dsu_sink sink;
	/* By source. */
	struct dsu_sampled_core {
		struct dsu_usage usage;
		/* When its timer last sampled it; 0 if it has not since a gap. */
		int64_t last_tick;
		bool has_dsu;
	} * cores;
	/* The buckets widen as the trace turns out longer. */
	struct dsu_usage over_time[DSU_PROFILE_BUCKETS];
	int64_t begin, end, bucket_ns;
	/* Of running cores, as are the hits. */
	uint64_t samples;
	DSU_VECTOR(struct dsu_hit *) hits;

	struct dsu_table frames, hits_by_place;
};

/* Reads the whole timeline. The caller frees @profile, also after a failure. */
struct dsu_error *dsu_profile_run(struct dsu_profile *profile, struct dsu_reading *reading);
void dsu_profile_free(struct dsu_profile *profile);

static inline const char *dsu_frame_owner(const struct dsu_frame *frame)
{
	return frame->outer ? dsu_frame_owner(frame->outer) : frame->name;
}

#endif

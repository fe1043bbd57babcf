/* SPDX-License-Identifier: MIT */
/* The viewer's index: a file in the user's cache, made anew whenever the inputs have changed. */
#ifndef DSU_STORE_INDEX_H
#define DSU_STORE_INDEX_H

#include "model/query.h"
#include "store/lanes.h"

/* Each index of a recording that is followed has a range of lanes' numbers of its own, of this size. */
#define DSU_EDITION_LANES BIT_ULL(32)

/* These lie behind the last group of items, one after the other. All but the first and the last are JSON. */
enum dsu_index_part {
	DSU_INDEX_ROOTS,
	DSU_INDEX_DESCRIPTION,
	DSU_INDEX_STATISTICS,
	DSU_INDEX_DOUBTS,
	DSU_INDEX_CHECKPOINTS,
	DSU_INDEX_PARTS,
};

struct dsu_index {
	/* The first has the groups. A snapshot has its parts and its lanes' tails in the other two. */
	int fd, parts_fd, tails_fd;
	/* It is a snapshot, which has no statistics, and all events up to @end since the origin. */
	bool is_partial;
	int64_t end;
	/* A snapshot has this share of the trace; it is negative if that is unknown. */
	double share;
	/* The page knows a lane by its number plus this. */
	uint64_t first_lane;
	/* It lies in the place of the first group. */
	struct dsu_index_header {
		struct dsu_key stamp, parts_sum;
		int64_t origin;
		/* The last is where the last part ends. */
		uint64_t starts[DSU_INDEX_PARTS + 1];
		uint32_t classes;
		uint16_t has_ctf, is_damaged;
	} header;
};

#define DSU_NO_INDEX ((struct dsu_index){ .fd = -1, .parts_fd = -1, .tails_fd = -1 })

/* Its owner keeps this within a struct of its own, to see the index while it is being written. */
struct dsu_index_watcher {
	/* This is called every few thousand events, with the arguments of struct dsu_progress. */
	enum dsu_index_wish {
		DSU_INDEX_GO_ON,
		DSU_INDEX_SNAPSHOT,
		/* The indexing then fails with DSU_ERROR_STOPPED. */
		DSU_INDEX_STOP,
	} (*ask)(struct dsu_index_watcher *watcher, int64_t ts, bool is_idle);
	/* This takes @snapshot over. A failure ends the indexing. */
	struct dsu_error *(*take)(struct dsu_index_watcher *watcher, struct dsu_index *snapshot);
};

struct dsu_index_job {
	const struct dsu_query *query;
	/* These are "EVENT.FIELD". */
	const dsu_strings *counters;
	/* It may be NULL, unless a recording is followed. */
	struct dsu_index_watcher *watcher;
	/* This is 0 but for a recording that is followed. */
	uint64_t first_lane;
};

/* This finds the index in the cache, or writes it. The caller closes @index, also after a failure. */
struct dsu_error *dsu_index_open(struct dsu_index *index, const struct dsu_index_job *job);
/*
 * This indexes a recording that grows, in a file without a name, and only the watcher sees anything
 * of it. It returns without a failure when that is to be done anew; see dsu_timeline_follow().
 */
struct dsu_error *dsu_index_follow(const struct dsu_index_job *job);
/* This gives the size of the files that @query reads. */
uint64_t dsu_input_size(const struct dsu_query *query);
void dsu_index_close(struct dsu_index *index);

static inline uint64_t dsu_index_size(const struct dsu_index *index, enum dsu_index_part part)
{
	return index->header.starts[part + 1] - index->header.starts[part];
}

static inline uint64_t dsu_index_lanes(const struct dsu_index *index)
{
	return dsu_index_size(index, DSU_INDEX_ROOTS) / sizeof(struct dsu_lane_root);
}

/* A page may still ask for the lanes of an earlier index of a recording that is followed. */
static inline bool dsu_index_lacks_lane(const struct dsu_index *index, uint64_t lane)
{
	return lane / DSU_EDITION_LANES == index->first_lane / DSU_EDITION_LANES &&
	       lane - index->first_lane >= dsu_index_lanes(index);
}

/* This is dsu_lane_put(). A lane of another index has no items. */
void dsu_index_put_lane(struct dsu_output *out, const struct dsu_index *index, uint64_t lane,
			const struct dsu_viewport *viewport);
/* This gives a part as a new string, or NULL if it cannot be read. */
char *dsu_index_text(const struct dsu_index *index, enum dsu_index_part part);

#endif

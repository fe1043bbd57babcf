/* SPDX-License-Identifier: MIT */
/* The viewer's index: a file in the user's cache, made anew whenever the inputs have changed. */
#ifndef DSU_STORE_INDEX_H
#define DSU_STORE_INDEX_H

#include "model/query.h"
#include "store/lanes.h"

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
	int fd;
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

/* @counters are "EVENT.FIELD". The caller closes @index, also after a failure. */
struct dsu_error *dsu_index_open(struct dsu_index *index, const struct dsu_query *query,
				 const dsu_strings *counters);
void dsu_index_close(struct dsu_index *index);

static inline uint64_t dsu_index_size(const struct dsu_index *index, enum dsu_index_part part)
{
	return index->header.starts[part + 1] - index->header.starts[part];
}

static inline uint64_t dsu_index_lanes(const struct dsu_index *index)
{
	return dsu_index_size(index, DSU_INDEX_ROOTS) / sizeof(struct dsu_lane_root);
}

/* This is dsu_lane_put() for one of the index's lanes. */
void dsu_index_put_lane(struct dsu_output *out, const struct dsu_index *index, uint64_t lane,
			const struct dsu_viewport *viewport);
/* This gives a part as a new string, or NULL if it cannot be read. */
char *dsu_index_text(const struct dsu_index *index, enum dsu_index_part part);

#endif

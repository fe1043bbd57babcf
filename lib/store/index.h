/* SPDX-License-Identifier: MIT */
/* The viewer's index: a file in the user's cache, made anew whenever the inputs have changed. */
#ifndef DSU_STORE_INDEX_H
#define DSU_STORE_INDEX_H

#include "model/query.h"
#include "store/lanes.h"

struct dsu_index {
	int fd;
	/* It lies in the place of the first group, and the rest behind the last. */
	struct dsu_index_header {
		struct dsu_key stamp, rest_sum;
		int64_t origin;
		uint64_t rest_offset, lanes, description_size, statistics_size;
		uint32_t has_ctf, is_damaged;
	} header;
	const struct dsu_lane_root *roots;
	/* JSON. */
	const char *description, *statistics;
};

/* @counters are "EVENT.FIELD". The caller closes @index, also after a failure. */
struct dsu_error *dsu_index_open(struct dsu_index *index, const struct dsu_query *query,
				 const dsu_strings *counters);
void dsu_index_close(struct dsu_index *index);

/* Our folder under $@variable, or else under @in_home; it is created. The caller frees *@path. */
struct dsu_error *dsu_user_folder(const char *variable, const char *in_home, char **path);

#endif

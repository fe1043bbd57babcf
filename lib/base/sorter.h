/* SPDX-License-Identifier: MIT */
/* Sorting more records than memory holds, through files in $TMPDIR. All zeroes is an empty sorter. */
#ifndef DSU_BASE_SORTER_H
#define DSU_BASE_SORTER_H

#include "base/error.h"
#include "base/vector.h"

/* What each record begins with. They are sorted by group, then by time, then by order. */
struct dsu_sorted {
	uint32_t size; /* of the whole record */
	uint32_t group;
	int64_t ts;
	uint64_t order;
};

struct dsu_sorter {
	dsu_bytes records;
	DSU_VECTOR(size_t) offsets;
	DSU_VECTOR(struct dsu_sorted_run) runs;
	/* The first failure. Nothing is taken after it. */
	int errnum;
};

/* Room for a record of @size bytes, to be filled before the next call; NULL after a failure. */
void *dsu_sorter_add(struct dsu_sorter *sorter, size_t size);
/* Hands each record to @take, in order, for as long as that gives true. The records stay. */
struct dsu_error *dsu_sorter_drain(struct dsu_sorter *sorter,
				   bool (*take)(const struct dsu_sorted *record, void *context),
				   void *context);
void dsu_sorter_free(struct dsu_sorter *sorter);

#endif

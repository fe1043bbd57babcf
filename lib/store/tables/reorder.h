/* SPDX-License-Identifier: MIT */
/*
 * A span or a flow gets its id when it begins, and its row is known when it ends. Rows wait here
 * until those before them have come. One that takes too long is passed over, and put in at the end.
 */
#ifndef DSU_STORE_TABLES_REORDER_H
#define DSU_STORE_TABLES_REORDER_H

#include "base/sorter.h"
#include "store/tables/blocks.h"

struct dsu_reorder {
	struct dsu_block_writer *writer;
	struct dsu_waiting_row *ring;
	/* All lower ids have been written or passed over. */
	int64_t next_id;
	/* The waiting rows hold so many bytes outside the ring. */
	size_t held;
	struct dsu_sorter late;
};

/* The first id is 1. This gives false if memory is short. The caller frees @reorder in any case. */
bool dsu_reorder_init(struct dsu_reorder *reorder, struct dsu_block_writer *writer);
void dsu_reorder_free(struct dsu_reorder *reorder);

/* A @row of NULL says that there will be none with this id. */
void dsu_reorder_put(struct dsu_reorder *reorder, int64_t id, const int64_t *row,
		     const uint8_t *bytes, size_t size);
/* This writes all that is left, and closes the last block. */
struct dsu_error *dsu_reorder_finish(struct dsu_reorder *reorder);

#endif

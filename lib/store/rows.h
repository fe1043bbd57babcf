/* SPDX-License-Identifier: MIT */
/* The chart's tree of rows, with their lanes. Each is made when it first has something to show. */
#ifndef DSU_STORE_ROWS_H
#define DSU_STORE_ROWS_H

#include "analysis/firings.h"
#include "report/json.h"
#include "store/lanes.h"

/* Spans that lie deeper are not drawn. */
#define DSU_ROW_DEPTH_MAX 32

struct dsu_row {
	uint32_t index;
	struct dsu_row *parent;
	const char *kind, *name;
	/* Its place among its siblings. */
	int64_t rank;
	const struct dsu_source *source;
	const struct dsu_thread *thread;
	/* By depth, and by kind for the others. */
	struct dsu_lane *spans[DSU_ROW_DEPTH_MAX], *others[DSU_LANE_KINDS];
	/* The item that is not over yet: a counter's value, or the thread that runs. */
	bool has_open;
	struct dsu_item open;
	/* For spans that may overlap. */
	int64_t taken_until[DSU_ROW_DEPTH_MAX];
};

struct dsu_rows {
	struct dsu_timeline *timeline;
	struct dsu_lane_file *file;
	DSU_VECTOR(struct dsu_row *) all;
	struct dsu_row **by_source;
	struct dsu_table by_purpose;
	/* Stands in for any other once memory is short. */
	struct dsu_row spare;
};

/* False if memory is short. The caller finishes @rows in any case. */
bool dsu_rows_init(struct dsu_rows *rows, struct dsu_timeline *timeline,
		   struct dsu_lane_file *file);

struct dsu_row *dsu_source_row(struct dsu_rows *rows, const struct dsu_source *source);
/* A firmware thread has a row under each core that it runs on. @thread may be NULL. */
struct dsu_row *dsu_thread_row(struct dsu_rows *rows, const struct dsu_source *source,
			       const struct dsu_thread *thread);
/* The DMA engine of the source's cluster, or the host's. */
struct dsu_row *dsu_engine_row(struct dsu_rows *rows, const struct dsu_source *source);
/* For these two @name must last. */
struct dsu_row *dsu_counter_row(struct dsu_rows *rows, const struct dsu_source *source,
				const char *name);
struct dsu_row *dsu_declared_row(struct dsu_rows *rows, const char *name);
/* Under the row of @task, whose name must last: its firings in the thread and on the core of @firing. */
struct dsu_row *dsu_firing_row(struct dsu_rows *rows, const char *task,
			       const struct dsu_firing *firing);

/* @depth counts only for spans. */
void dsu_row_add(struct dsu_rows *rows, struct dsu_row *row, enum dsu_lane_kind kind,
		 uint32_t depth, const struct dsu_item *item);
/* A span, in the first lane that is free. */
void dsu_row_add_anywhere(struct dsu_rows *rows, struct dsu_row *row, const struct dsu_item *item);

typedef DSU_VECTOR(struct dsu_lane_root) dsu_lane_roots;

/* Sets "rows" in @description, whose lanes are indices into @roots, and frees the rows. */
void dsu_rows_finish(struct dsu_rows *rows, json_object *description, dsu_lane_roots *roots);

#endif

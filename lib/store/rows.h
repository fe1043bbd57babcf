/* SPDX-License-Identifier: MIT */
/*
 * The chart has a row for each track, with its lanes. Once a track has ended, all that is left of it
 * is on disk.
 */
#ifndef DSU_STORE_ROWS_H
#define DSU_STORE_ROWS_H

#include "base/sorter.h"
#include "model/tracks.h"
#include "store/lanes.h"

/* Spans that lie deeper are not drawn. */
#define DSU_ROW_DEPTH_MAX 32

struct dsu_rows {
	struct dsu_tracks tracks;
	struct dsu_lane_file *file;
	/* It has the roots of the finished lanes, the rows and the items' names, each by its number. */
	struct dsu_sorter finished;
	uint32_t lanes, names;
	/* The page knows a lane by its number plus this. */
	uint64_t first_lane;
	/* While this is set, what is added has not ended yet, and is only for the next snapshot. */
	bool is_drafting;
	struct dsu_output text;
	/* These are the counters whose value is known. */
	LIST_HEAD(, row) valued;
};

/* The caller frees @rows, also after a failure. */
struct dsu_error *dsu_rows_init(struct dsu_rows *rows, struct dsu_model *model,
				struct dsu_lane_file *file);
void dsu_rows_free(struct dsu_rows *rows);

/* This gives an item's name a new number, which stands for @text. They count from 0. */
uint32_t dsu_rows_add_name(struct dsu_rows *rows, const char *text);
/* This gives the number that stands for the last name that the track will have. */
uint32_t dsu_row_name(struct dsu_rows *rows, struct dsu_track *track);

/* These do nothing if @track is NULL. @depth counts only for spans. */
void dsu_row_add(struct dsu_rows *rows, struct dsu_track *track, enum dsu_lane_kind kind,
		 uint32_t depth, const struct dsu_item *item);
/* This puts a span into the first lane that is free. */
void dsu_row_add_anywhere(struct dsu_rows *rows, struct dsu_track *track,
			  const struct dsu_item *item);
/* A counter has this value from @at, since the first event, until it gets another. */
void dsu_row_set_value(struct dsu_rows *rows, struct dsu_track *track, int64_t at,
		       const struct dsu_value *value, const struct dsu_source *source);
/* The counters that @source has ever set are unknown from @at, until they are set again. */
void dsu_rows_forget_values(struct dsu_rows *rows, const struct dsu_source *source, int64_t at);

/*
 * Once the tracks are finished, this writes a struct dsu_lane_root for each lane, and then the JSON
 * members "rows" and "names" of an object that it leaves open.
 */
struct dsu_error *dsu_rows_write(struct dsu_rows *rows, struct dsu_output *out);
/*
 * This writes the same of all that there is until @now, with the drafts, and the rows go on. The
 * groups that only this snapshot needs go to @tails.
 */
struct dsu_error *dsu_rows_snapshot(struct dsu_rows *rows, int64_t now, struct dsu_lane_file *tails,
				    struct dsu_output *out);

#endif

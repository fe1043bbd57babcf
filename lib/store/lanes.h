/* SPDX-License-Identifier: MIT */
/*
 * A lane is one line of the chart, kept on disk as a tree: each 16 items are summed up by one of
 * the level above. A picture descends only as far as its pixels can show.
 */
#ifndef DSU_STORE_LANES_H
#define DSU_STORE_LANES_H

#include "model/query.h"
#include "report/output.h"
#include "store/summary.h"

#define DSU_FAN_OUT 16
#define DSU_LEVELS 12
/* The file's room is handed out in groups of this many bytes. */
#define DSU_GROUP_SIZE ((size_t)320)
/* What only a snapshot needs lies in another file, whose first group has this number. */
#define DSU_FIRST_TAIL_GROUP BIT_ULL(39)
#define DSU_FIRST_TAIL_OFFSET (DSU_FIRST_TAIL_GROUP * DSU_GROUP_SIZE)

/* What it takes to read a lane. */
struct dsu_lane_root {
	struct dsu_summary all;
	uint64_t kind; /* enum dsu_lane_kind */
};

struct dsu_lane_file {
	int fd, errnum;
	/* The first group is left for the file's header. */
	uint64_t groups;
};

/* This writes other bytes among the groups, and gives their offset. A failure stays in @file. */
uint64_t dsu_lane_file_add(struct dsu_lane_file *file, const void *bytes, size_t size);

/* All zeroes but the kind is an empty one. */
struct dsu_lane {
	enum dsu_lane_kind kind;
	/*
	 * Each level collects a run of items or summaries, whose place in the file is taken beforehand.
	 * Its first run starts small and without a place, since most lanes of a short thread stay so.
	 */
	struct dsu_level {
		char *items;
		uint32_t count, written, capacity;
		uint64_t offset;
		struct dsu_level *above;
	} bottom;
};

/* A failure stays in @file. */
void dsu_lane_append(struct dsu_lane_file *file, struct dsu_lane *lane,
		     const struct dsu_item *item);
/*
 * This gives a root for the items so far and for @open, which may be NULL. The lane may go on, and
 * what the root leads to never changes. It takes new room only in @tails.
 */
struct dsu_lane_root dsu_lane_snapshot(struct dsu_lane_file *file, struct dsu_lane *lane,
				       struct dsu_lane_file *tails, const struct dsu_item *open);
/* This takes a last snapshot, and frees what @lane holds. */
struct dsu_lane_root dsu_lane_finish(struct dsu_lane_file *file, struct dsu_lane *lane);

enum dsu_picture_form {
	/*
	 * This is a JSON array with four numbers for each thing to draw: begin, end, name, and how much
	 * of its time a summary covers, of 255. For an item itself the last is 256, or 257 if it is flagged.
	 * A summary's name is the one that provably weighs the most, or else -1, as is a counter's.
	 * A counter's four are followed by [count, enum dsu_non_finite, "least", "greatest"], without
	 * the last two if no value is finite.
	 */
	DSU_PICTURE_PLAIN,
	/*
	 * Other summaries too are followed by an array: [count, total, slack, name, weight, ...]. That is
	 * as in struct dsu_weights, but the slack is only about the names that are listed.
	 */
	DSU_PICTURE_DETAILED,
	/*
	 * Hundreds of thin lines are drawn at once, so each is a JSON string of numbers. Each character
	 * has 5 bits, the lowest first, added to ']' or, if it is a number's last, to '0'. A thing has:
	 * the time since the last one's end, doubled, or if that is negative its complement doubled plus 1;
	 * its length; its name plus 1; and 257 less how busy it is. A summary then has the rarest name
	 * that is sought plus 1, or 0. A counter has no values in this form.
	 */
	DSU_PICTURE_PACKED,
	DSU_PICTURE_FORMS,
};

struct dsu_viewport {
	int64_t from, to;
	unsigned int pixels;
	enum dsu_picture_form form;
	/* A summary lists these names however rare they are. */
	struct dsu_name_set sought;
};

/* This writes the lane as far as the viewport can show it. */
void dsu_lane_put(struct dsu_output *out, int fd, int tails_fd, const struct dsu_lane_root *root,
		  const struct dsu_viewport *viewport);

#endif

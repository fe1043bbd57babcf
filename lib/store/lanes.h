/* SPDX-License-Identifier: MIT */
/*
 * A lane is one line of the chart, kept on disk as a tree: each 16 items are summed up by one of
 * the level above. A picture descends only as far as its pixels can show.
 */
#ifndef DSU_STORE_LANES_H
#define DSU_STORE_LANES_H

#include "model/query.h"
#include "report/output.h"

#define DSU_FAN_OUT 16
#define DSU_LEVELS 12
#define DSU_ITEM_NAME_MAX ((1U << 23) - 1)

enum dsu_lane_kind {
	DSU_LANE_SPANS,
	DSU_LANE_INSTANTS,
	/* The thread that has a CPU or a core. */
	DSU_LANE_RUNNING,
	DSU_LANE_STATE,
	DSU_LANE_STALLS,
	DSU_LANE_LOSSES,
	DSU_LANE_LAG,
	DSU_LANE_COUNTER,
	/* Of the row where they end. An item's name is the row where it begins. */
	DSU_LANE_ARROWS,
	DSU_LANE_KINDS,
};

struct dsu_item {
	/* Since the first event. In the padding of a group the end is before the beginning. */
	int64_t begin, end;
	/* The number in the file of the group that it sums up; 0 if it is the thing itself. */
	uint32_t children;
	union {
		struct {
			/* In a summary, the one that takes the most time. */
			uint32_t name : 23;
			/* An incomplete span; an arrow that points back in time. */
			uint32_t flagged : 1;
			/* In a summary: the share of its time that is covered, of 255. */
			uint32_t busy : 8;
		};
		/* Of a counter; in a summary, the largest. */
		float value;
	};
};

/* A counter has @value from @begin until @end. */
static inline struct dsu_item dsu_counter_item(int64_t begin, int64_t end,
					       const struct dsu_value *value)
{
	return (struct dsu_item){ .begin = begin,
				  .end = end,
				  .value = value->type == DSU_TYPE_FLOAT  ? (float)value->real :
					   value->type == DSU_TYPE_SIGNED ? (float)value->integer :
									    (float)value->bits };
}

#define DSU_GROUP_SIZE (DSU_FAN_OUT * sizeof(struct dsu_item))

/* What it takes to read a lane. */
struct dsu_lane_root {
	struct dsu_item all;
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
	 * Each level collects a run of groups, whose place in the file is taken beforehand. Its
	 * first group starts small and without a place, since most lanes of a short thread stay so.
	 */
	struct dsu_level {
		struct dsu_item *items;
		uint32_t count, capacity, first_group;
		struct dsu_level *above;
	} bottom;
};

/* A failure stays in @file. */
void dsu_lane_append(struct dsu_lane_file *file, struct dsu_lane *lane,
		     const struct dsu_item *item);
/* Writes the rest, and frees what @lane holds. */
struct dsu_lane_root dsu_lane_finish(struct dsu_lane_file *file, struct dsu_lane *lane);

/* Of at least one item. */
struct dsu_item dsu_items_summary(enum dsu_lane_kind kind, const struct dsu_item *items,
				  size_t count);

struct dsu_viewport {
	int64_t from, to;
	unsigned int pixels;
};

/*
 * A JSON array with four numbers for each thing to draw: begin, end, name or value, and how busy a
 * summary is; for the thing itself that is 256, or 257 if it is flagged.
 */
void dsu_lane_put(struct dsu_output *out, int fd, const struct dsu_lane_root *root,
		  const struct dsu_viewport *viewport);

#endif

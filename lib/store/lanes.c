// SPDX-License-Identifier: MIT
/* Writing lanes. */
#include "store/lanes.h"

#include <errno.h>
#include <unistd.h>

/* Runs double up to this many bytes, so that a short lane takes little room, and a long one few writes. */
#define RUN_SIZE_MAX (16 * 1024)

static void write_at(struct dsu_lane_file *file, const void *bytes, size_t size, uint64_t offset)
{
	ssize_t written = size && !file->errnum ? pwrite(file->fd, bytes, size,
							 (off_t)(offset % DSU_FIRST_TAIL_OFFSET)) :
						  (ssize_t)size;

	if (written != (ssize_t)size)
		file->errnum = written < 0 ? errno : ENOSPC;
}

static uint64_t reserve(struct dsu_lane_file *file, size_t size)
{
	uint64_t first = file->groups;

	file->groups += (size + DSU_GROUP_SIZE - 1) / DSU_GROUP_SIZE;
	return first * DSU_GROUP_SIZE;
}

uint64_t dsu_lane_file_add(struct dsu_lane_file *file, const void *bytes, size_t size)
{
	uint64_t offset = reserve(file, size);

	write_at(file, bytes, size, offset);
	return offset;
}

static size_t size_in(const struct dsu_lane *lane, const struct dsu_level *level)
{
	return level == &lane->bottom ? dsu_item_size(lane->kind) : sizeof(struct dsu_summary);
}

static void write_run(struct dsu_lane_file *file, struct dsu_level *level, size_t size)
{
	write_at(file, level->items + level->written * size, (level->count - level->written) * size,
		 level->offset + level->written * size);
	level->written = level->count;
}

static bool make_room(struct dsu_lane_file *file, struct dsu_level *level, size_t size)
{
	uint32_t capacity = MAX(2 * level->capacity, 1);

	if (level->capacity >= DSU_FAN_OUT) {
		write_run(file, level, size);
		level->count = level->written = 0;
	}
	if (capacity * size <= RUN_SIZE_MAX) {
		char *items = realloc(level->items, capacity * size);

		if (!items) {
			file->errnum = ENOMEM;
			return false;
		}
		level->items = items;
		level->capacity = capacity;
	}
	if (level->capacity >= DSU_FAN_OUT)
		level->offset = reserve(file, level->capacity * size);
	return true;
}

/* This gives the parts of its length that @longest takes, rounded up. */
static unsigned int parts_of(const struct dsu_summary *summary, double longest)
{
	double length = (double)summary->end - (double)summary->begin;

	return longest < length ? (unsigned int)(DSU_COARSENESS_MAX * longest / length) + 1 :
				  DSU_COARSENESS_MAX;
}

static double coarseness_of_items(enum dsu_lane_kind kind, const char *items, uint32_t count)
{
	int64_t longest = 0, widest_gap = 0, reached = dsu_stored_item(kind, items, 0).begin;

	for (uint32_t i = 0; i < count; i++) {
		int64_t times[2];

		memcpy(times, items + i * dsu_item_size(kind), sizeof(times));
		longest = MAX(longest, times[1] - times[0]);
		widest_gap = MAX(widest_gap, times[0] - reached);
		reached = MAX(reached, times[1]);
	}
	return MAX((double)longest, DSU_GRAIN_PIXELS * (double)widest_gap);
}

static double coarseness_of_summaries(const struct dsu_summary *summaries, uint32_t count)
{
	int64_t reached = summaries->begin;
	double longest = 0;

	for (const struct dsu_summary *child = summaries; child < summaries + count; child++) {
		/* Its own length caps that figure, which may then say too little of its gaps. */
		double own = dsu_coarseness(child) *
			     (child->coarseness == DSU_COARSENESS_MAX ? DSU_GRAIN_PIXELS : 1);

		longest = MAX(longest, own);
		longest = MAX(longest, DSU_GRAIN_PIXELS * (double)(child->begin - reached));
		reached = MAX(reached, child->end);
	}
	return longest;
}

static void bound_busy(struct dsu_summary *summary, const struct dsu_summary *children)
{
	unsigned int least = UINT8_MAX, most = 0;

	for (size_t i = 0; i < summary->children; i++) {
		least = MIN(least, (unsigned int)children[i].least_busy);
		most = MAX(most, (unsigned int)children[i].most_busy);
	}
	summary->least_busy = least;
	summary->most_busy = most;
}

/* This sums up the level's last @count, which lie at @offset in the file. */
static struct dsu_summary sum_up(const struct dsu_lane *lane, const struct dsu_level *level,
				 uint32_t count, uint64_t offset)
{
	const void *first = level->items + (level->count - count) * size_in(lane, level);
	struct dsu_summary summary;
	struct dsu_mix mix;
	double longest;

	dsu_mix_init(&mix, lane->kind, NULL);
	if (level == &lane->bottom) {
		dsu_mix_add_items(&mix, first, count);
		longest = coarseness_of_items(lane->kind, first, count);
	} else {
		for (uint32_t i = 0; i < count; i++)
			dsu_mix_add_summary(&mix, (const struct dsu_summary *)first + i);
		longest = coarseness_of_summaries(first, count);
	}
	summary = dsu_mix_summary(&mix);
	summary.offset = offset;
	summary.children = count;
	summary.children_are_items = level == &lane->bottom;
	summary.coarseness = parts_of(&summary, longest);
	if (summary.children_are_items)
		summary.least_busy = summary.most_busy = dsu_mix_busy(&mix);
	else
		bound_busy(&summary, first);
	return summary;
}

static void pass_up(struct dsu_lane_file *file, struct dsu_lane *lane, struct dsu_level *level);

static inline void append(struct dsu_lane_file *file, struct dsu_lane *lane,
			  struct dsu_level *level, const void *bytes, size_t size)
{
	if (unlikely(level->count == level->capacity) && !make_room(file, level, size))
		return;
	memcpy(level->items + level->count++ * size, bytes, size);
	if (level->count % DSU_FAN_OUT == 0)
		pass_up(file, lane, level);
}

static void pass_up(struct dsu_lane_file *file, struct dsu_lane *lane, struct dsu_level *level)
{
	struct dsu_summary summary =
		sum_up(lane, level, DSU_FAN_OUT,
		       level->offset + (level->count - DSU_FAN_OUT) * size_in(lane, level));

	level->above = level->above ?: calloc(1, sizeof(*level));
	if (level->above)
		append(file, lane, level->above, &summary, sizeof(summary));
	else
		file->errnum = ENOMEM;
}

void dsu_lane_append(struct dsu_lane_file *file, struct dsu_lane *lane, const struct dsu_item *item)
{
	/* Each branch copies a constant size, which needs no call. */
	if (lane->kind == DSU_LANE_COUNTER)
		append(file, lane, &lane->bottom, item, dsu_item_size(DSU_LANE_COUNTER));
	else
		append(file, lane, &lane->bottom, item, dsu_item_size(DSU_LANE_SPANS));
}

/* This gives what stands for the level's last @count, and writes them if they have no place yet. */
static struct dsu_summary sum_up_rest(struct dsu_lane_file *tails, const struct dsu_lane *lane,
				      const struct dsu_level *level, uint32_t count)
{
	size_t size = size_in(lane, level);

	/* A lone one needs no parent, and a summary of one item holds that itself. */
	if (count == 1)
		return level == &lane->bottom ?
			       sum_up(lane, level, 1, 0) :
			       ((const struct dsu_summary *)level->items)[level->count - 1];
	return sum_up(lane, level, count,
		      level->capacity < DSU_FAN_OUT ?
			      dsu_lane_file_add(tails, level->items, count * size) :
			      level->offset + (level->count - count) * size);
}

struct dsu_lane_root dsu_lane_snapshot(struct dsu_lane_file *file, struct dsu_lane *lane,
				       struct dsu_lane_file *tails, const struct dsu_item *open)
{
	/* What has no parent yet is summed up level by level. The higher it is, the earlier. */
	struct dsu_summary rests[DSU_FAN_OUT], *end = rests + DSU_FAN_OUT, *first = end;
	struct dsu_lane_root root = { .kind = lane->kind };

	if (open) {
		struct dsu_mix mix;

		dsu_mix_init(&mix, lane->kind, NULL);
		dsu_mix_add_item(&mix, open);
		*--first = dsu_mix_summary(&mix);
	}
	for (struct dsu_level *level = &lane->bottom; level; level = level->above) {
		if (level->capacity >= DSU_FAN_OUT)
			write_run(file, level, size_in(lane, level));
		if (level->count % DSU_FAN_OUT)
			*--first = sum_up_rest(tails, lane, level, level->count % DSU_FAN_OUT);
	}
	if (first < end)
		root.all = sum_up_rest(tails, lane,
				       &(struct dsu_level){ .items = (char *)first,
							    .count = end - first },
				       end - first);
	return root;
}

struct dsu_lane_root dsu_lane_finish(struct dsu_lane_file *file, struct dsu_lane *lane)
{
	struct dsu_lane_root root = dsu_lane_snapshot(file, lane, file, NULL);

	for (struct dsu_level *level = &lane->bottom, *above; level; level = above) {
		above = level->above;
		free(level->items);
		if (level != &lane->bottom)
			free(level);
	}
	return root;
}

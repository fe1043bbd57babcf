// SPDX-License-Identifier: MIT
/* Writing lanes. */
#include "store/lanes.h"

#include <errno.h>
#include <unistd.h>

/* Runs double up to this many groups, so that a short lane takes little room, and a long one few writes. */
#define RUN_GROUPS_MAX 32

static double covered(const struct dsu_item *item)
{
	return (double)(item->end - item->begin) * (item->children ? item->busy : 255);
}

struct dsu_item dsu_items_summary(enum dsu_lane_kind kind, const struct dsu_item *items,
				  size_t count)
{
	struct dsu_item all = items[0];
	double total = 0, lead = 0;

	for (const struct dsu_item *item = items; item < items + count; item++) {
		all.begin = MIN(all.begin, item->begin);
		all.end = MAX(all.end, item->end);
		if (kind == DSU_LANE_COUNTER) {
			all.value = MAX(all.value, item->value);
			continue;
		}

		/* A majority vote, in which an instant counts too. */
		double weight = covered(item) + 1;

		total += weight - 1;
		lead += item->name == all.name ? weight : -weight;
		if (lead < 0) {
			all.name = item->name;
			lead = -lead;
		}
	}
	if (kind != DSU_LANE_COUNTER)
		all.busy = (uint32_t)MIN(total / (double)(all.end - all.begin + 1), 255);
	return all;
}

static void write_at(struct dsu_lane_file *file, const void *bytes, size_t size, uint64_t group)
{
	ssize_t written = size && !file->errnum ?
				  pwrite(file->fd, bytes, size, (off_t)(group * DSU_GROUP_SIZE)) :
				  (ssize_t)size;

	if (written != (ssize_t)size)
		file->errnum = written < 0 ? errno : ENOSPC;
}

static void write_run(struct dsu_lane_file *file, const struct dsu_level *level)
{
	write_at(file, level->items, level->count * sizeof(*level->items), level->first_group);
}

uint64_t dsu_lane_file_add(struct dsu_lane_file *file, const void *bytes, size_t size)
{
	uint64_t first = file->groups;

	file->groups += (size + DSU_GROUP_SIZE - 1) / DSU_GROUP_SIZE;
	write_at(file, bytes, size, first);
	return first * DSU_GROUP_SIZE;
}

static bool resize(struct dsu_lane_file *file, struct dsu_level *level, uint32_t capacity)
{
	struct dsu_item *items = realloc(level->items, capacity * sizeof(*items));

	if (!items) {
		file->errnum = ENOMEM;
		return false;
	}
	level->items = items;
	level->capacity = capacity;
	if (capacity < DSU_FAN_OUT)
		return true;
	level->first_group = file->groups;
	file->groups += capacity / DSU_FAN_OUT;
	if (file->groups > UINT32_MAX)
		file->errnum = EFBIG;
	return true;
}

static bool make_room(struct dsu_lane_file *file, struct dsu_level *level)
{
	if (level->capacity >= DSU_FAN_OUT) {
		write_run(file, level);
		level->count = 0;
	}
	return resize(file, level, MIN(MAX(2 * level->capacity, 1), RUN_GROUPS_MAX * DSU_FAN_OUT));
}

static struct dsu_item last_group(const struct dsu_lane *lane, const struct dsu_level *level)
{
	uint32_t group = (level->count - 1) / DSU_FAN_OUT, first = group * DSU_FAN_OUT;
	struct dsu_item summary =
		dsu_items_summary(lane->kind, level->items + first, level->count - first);

	summary.children = level->first_group + group;
	return summary;
}

static void append(struct dsu_lane_file *file, struct dsu_lane *lane, struct dsu_level *level,
		   const struct dsu_item *item)
{
	struct dsu_item summary;

	if (unlikely(level->count == level->capacity) && !make_room(file, level))
		return;
	level->items[level->count++] = *item;
	if (level->count % DSU_FAN_OUT)
		return;
	summary = last_group(lane, level);
	level->above = level->above ?: calloc(1, sizeof(*level));
	if (level->above)
		append(file, lane, level->above, &summary);
	else
		file->errnum = ENOMEM;
}

void dsu_lane_append(struct dsu_lane_file *file, struct dsu_lane *lane, const struct dsu_item *item)
{
	append(file, lane, &lane->bottom, item);
}

static const struct dsu_item padding = { .begin = INT64_MAX, .end = INT64_MIN };

/* Leaves in *@all what stands for the level's last group, if that is incomplete. */
static void finish_level(struct dsu_lane_file *file, struct dsu_lane *lane, struct dsu_level *level,
			 struct dsu_item *all)
{
	/* A lone item needs no group. */
	if (level->capacity == 1) {
		*all = level->items[0];
		return;
	}
	if (!level->count || (level->capacity < DSU_FAN_OUT && !resize(file, level, DSU_FAN_OUT)))
		return;
	if (level->count % DSU_FAN_OUT) {
		*all = last_group(lane, level);
		if (level->above)
			append(file, lane, level->above, all);
	}
	while (level->count % DSU_FAN_OUT)
		level->items[level->count++] = padding;
	write_run(file, level);
}

struct dsu_lane_root dsu_lane_finish(struct dsu_lane_file *file, struct dsu_lane *lane)
{
	struct dsu_lane_root root = { padding, lane->kind };

	for (struct dsu_level *level = &lane->bottom, *above; level; level = above) {
		finish_level(file, lane, level, &root.all);
		above = level->above;
		free(level->items);
		if (level != &lane->bottom)
			free(level);
	}
	return root;
}

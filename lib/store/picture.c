// SPDX-License-Identifier: MIT
/* Reading a lane at the screen's resolution. */
#include "store/lanes.h"

#include <math.h>
#include "base/file.h"

/* What is narrower is not told apart. */
#define GRAIN_PIXELS 3
#define ARROW_SPACING 4
#define READ_AHEAD_GROUPS 16
/* Lanes whose items overlap, and damaged files, could make a descent endless. */
#define GROUPS_PER_PIXEL 16
/* Summaries of one name that differ by no more in how busy they are look the same. */
#define BUSY_TOLERANCE 48
#define THE_THING_ITSELF 256

struct picture {
	struct dsu_output *out;
	int fd;
	enum dsu_lane_kind kind;
	const struct dsu_viewport *viewport;
	int64_t grain;
	size_t groups_left;
	bool has_put, has_pending, has_stretch;
	/* The first may yet grow to a grain's width, and the second by grains that look like it. */
	struct dsu_item pending, stretch;
	struct run {
		uint32_t first_group, groups;
		struct dsu_item items[READ_AHEAD_GROUPS * DSU_FAN_OUT];
	} runs[DSU_LEVELS];
};

static void put_item(struct picture *picture, const struct dsu_item *item)
{
	struct dsu_output *out = picture->out;

	if (picture->has_put)
		dsu_put_char(out, ',');
	picture->has_put = true;
	dsu_put_signed(out, item->begin);
	dsu_put_char(out, ',');
	dsu_put_signed(out, item->end);
	dsu_put_char(out, ',');
	if (picture->kind == DSU_LANE_COUNTER) {
		dsu_put_real(out, isfinite(item->value) ? item->value : 0, true);
		dsu_put(out, item->children ? ",255" : ",256");
		return;
	}
	dsu_put_unsigned(out, item->name);
	dsu_put_char(out, ',');
	dsu_put_unsigned(out, item->children ? item->busy : THE_THING_ITSELF + item->flagged);
}

static bool continues(const struct picture *picture, const struct dsu_item *stretch,
		      const struct dsu_item *item)
{
	return picture->kind != DSU_LANE_COUNTER && stretch->children && item->children &&
	       item->name == stretch->name &&
	       abs((int)item->busy - (int)stretch->busy) <= BUSY_TOLERANCE &&
	       item->begin >= stretch->begin &&
	       item->begin - stretch->end <= picture->grain / GRAIN_PIXELS;
}

static void pass_on_pending(struct picture *picture)
{
	if (!picture->has_pending)
		return;
	if (picture->has_stretch && continues(picture, &picture->stretch, &picture->pending)) {
		picture->stretch.end = MAX(picture->stretch.end, picture->pending.end);
		return;
	}
	if (picture->has_stretch)
		put_item(picture, &picture->stretch);
	picture->stretch = picture->pending;
	picture->has_stretch = true;
}

static void draw(struct picture *picture, const struct dsu_item *item)
{
	struct dsu_item *pending = &picture->pending;

	if (picture->has_pending && picture->kind == DSU_LANE_ARROWS) {
		if (item->name == pending->name && llabs(item->end - pending->end) < picture->grain)
			return;
	} else if (picture->has_pending &&
		   MAX(item->end, pending->end) - MIN(item->begin, pending->begin) <=
			   picture->grain) {
		*pending =
			dsu_items_summary(picture->kind, (struct dsu_item[]){ *pending, *item }, 2);
		pending->children = 1;
		return;
	}
	pass_on_pending(picture);
	*pending = *item;
	picture->has_pending = true;
}

/* NULL if it cannot be read. */
static const struct dsu_item *read_group(struct picture *picture, struct run *run, uint32_t group)
{
	if (group - run->first_group >= run->groups) {
		ssize_t got = dsu_read_at(picture->fd, run->items, sizeof(run->items),
					  (uint64_t)group * DSU_GROUP_SIZE);

		run->first_group = group;
		run->groups = MAX(got, 0) / DSU_GROUP_SIZE;
	}
	return run->groups ? run->items + (group - run->first_group) * DSU_FAN_OUT : NULL;
}

static bool is_in_view(const struct dsu_item *item, const struct dsu_viewport *viewport)
{
	return item->begin >= 0 && item->begin <= item->end && item->end >= viewport->from &&
	       item->begin <= viewport->to;
}

static void descend(struct picture *picture, const struct dsu_item *item, unsigned int depth)
{
	bool is_narrow = item->end - item->begin <= picture->grain;
	const struct dsu_item *children;

	if (!item->children || (is_narrow && picture->kind != DSU_LANE_ARROWS)) {
		draw(picture, item);
		return;
	}
	if (depth == DSU_LEVELS || !picture->groups_left)
		return;
	picture->groups_left--;
	children = read_group(picture, &picture->runs[depth], item->children);
	/* Arrows cannot be summed up, so one stands for those that are close together. */
	for (int i = 0; children && i < (is_narrow ? 1 : DSU_FAN_OUT); i++) {
		if (is_in_view(&children[i], picture->viewport))
			descend(picture, &children[i], depth + 1);
	}
}

void dsu_lane_put(struct dsu_output *out, int fd, const struct dsu_lane_root *root,
		  const struct dsu_viewport *viewport)
{
	struct picture picture = {
		.out = out,
		.fd = fd,
		.kind = root->kind,
		.viewport = viewport,
		.grain = (viewport->to - viewport->from) / viewport->pixels * GRAIN_PIXELS *
			 (root->kind == DSU_LANE_ARROWS ? ARROW_SPACING : 1),
		.groups_left = (size_t)(viewport->pixels + DSU_LEVELS) * GROUPS_PER_PIXEL,
	};

	dsu_put_char(out, '[');
	if (is_in_view(&root->all, viewport))
		descend(&picture, &root->all, 0);
	pass_on_pending(&picture);
	if (picture.has_stretch)
		put_item(&picture, &picture.stretch);
	dsu_put_char(out, ']');
}

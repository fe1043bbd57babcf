// SPDX-License-Identifier: MIT
/* Reading a lane at the screen's resolution. */
#include "store/lanes.h"

#include "base/file.h"

/* A summary of one name, with no item or gap that would show, is drawn up to this many grains wide. */
#define EVEN_GRAINS_MAX 4
#define ARROW_SPACING 4
#define READ_SIZE_MAX (16 * 1024)
/* Lanes whose items overlap, and damaged files, could make a descent endless. */
#define GROUPS_PER_PIXEL 16
/* Within one grain, no more groups than this are read in search of names. */
#define SEARCHED_GROUPS_MAX 24
/* Summaries look the same if they differ by no more in how busy they are, and in each name's share. */
#define BUSY_TOLERANCE 48
#define SHARE_TOLERANCE 0.125
#define THE_THING_ITSELF 256
#define NO_NAME (-1)

/* Grains that look alike are joined. Each is compared with the first, so that they cannot drift. */
struct look {
	int leader, busy;
	/* This has the bits of the names that are sought and there. */
	uint64_t found;
};

struct picture {
	struct dsu_output *out;
	int fd, tails_fd;
	enum dsu_lane_kind kind;
	const struct dsu_viewport *viewport;
	int64_t grain;
	uint64_t sought_bits;
	size_t groups_left, searches_left;
	bool has_put;
	int64_t put_until;
	/* The first may yet grow to a grain's width, and the second by grains that look like the third. */
	struct dsu_mix pending, stretch, model;
	struct look look;
};

static void put_number(struct dsu_output *out, int64_t number)
{
	dsu_put_char(out, ',');
	dsu_put_signed(out, number);
}

static inline void put_packed(struct dsu_output *out, uint64_t number)
{
	char *at = dsu_reserve(out, DSU_NUMBER_MAX);

	for (; number >= 32; number /= 32)
		*at++ = (char)(']' + number % 32);
	*at++ = (char)('0' + number);
	out->at = at;
}

static void put_thing(struct picture *picture, int64_t begin, int64_t end, int name, int busy)
{
	if (picture->viewport->form == DSU_PICTURE_PACKED) {
		int64_t gap = begin - picture->put_until;

		put_packed(picture->out, gap < 0 ? 2 * ~(uint64_t)gap + 1 : 2 * (uint64_t)gap);
		put_packed(picture->out, end - begin);
		put_packed(picture->out, (uint64_t)name + 1);
		put_packed(picture->out, THE_THING_ITSELF + 1 - busy);
		picture->put_until = end;
		return;
	}
	if (picture->has_put)
		dsu_put_char(picture->out, ',');
	picture->has_put = true;
	dsu_put_signed(picture->out, begin);
	put_number(picture->out, end);
	put_number(picture->out, name);
	put_number(picture->out, busy);
}

static void put_item(struct picture *picture, const struct dsu_item *item)
{
	put_thing(picture, item->begin, item->end, item->name, THE_THING_ITSELF + item->flagged);
}

/* It is a string, since the page would round a number of 64 bits. */
static void put_value(struct dsu_output *out, const struct dsu_number *value)
{
	if (!value->type)
		return;
	dsu_put(out, ",\"");
	if (value->type == DSU_NUMBER_UNSIGNED)
		dsu_put_unsigned(out, value->bits);
	else if (value->type == DSU_NUMBER_SIGNED)
		dsu_put_signed(out, value->integer);
	else
		dsu_put_real(out, value->real, value->type == DSU_NUMBER_FLOAT);
	dsu_put_char(out, '"');
}

static void put_range(struct picture *picture, const struct dsu_mix *mix)
{
	struct dsu_output *out = picture->out;

	put_thing(picture, mix->begin, mix->end, NO_NAME,
		  mix->count == 1 ? THE_THING_ITSELF : THE_THING_ITSELF - 1);
	if (picture->viewport->form == DSU_PICTURE_PACKED) {
		if (mix->count > 1)
			put_packed(out, 0);
		return;
	}
	dsu_put(out, ",[");
	dsu_put_unsigned(out, mix->count);
	put_number(out, mix->range.non_finite);
	put_value(out, &mix->range.least);
	put_value(out, &mix->range.greatest);
	dsu_put_char(out, ']');
}

/* @mix is sorted. */
static int leader_of(const struct dsu_mix *mix)
{
	uint64_t rival = (mix->listed > 1 ? mix->shares[1].weight : 0) + mix->sums.slack;
	bool is_alone = mix->listed == 1 && !mix->sums.forgotten;

	return is_alone || (mix->listed && mix->shares[0].weight > rival) ?
		       (int)mix->shares[0].name :
		       NO_NAME;
}

static uint64_t found_in(const struct picture *picture, const struct dsu_mix *mix)
{
	uint64_t found = 0;

	for (size_t i = 0; picture->sought_bits && i < mix->listed; i++) {
		uint32_t name = mix->shares[i].name;

		if (picture->sought_bits & dsu_name_bit(name) &&
		    dsu_name_set_has(mix->sought, name))
			found |= dsu_name_bit(name);
	}
	return found;
}

static int rarest_sought(const struct dsu_mix *mix)
{
	const struct dsu_share *rarest = NULL;

	for (const struct dsu_share *share = mix->shares; share < mix->shares + mix->listed;
	     share++) {
		if ((!rarest || share->weight < rarest->weight) &&
		    dsu_name_set_has(mix->sought, share->name))
			rarest = share;
	}
	return rarest ? (int)rarest->name : NO_NAME;
}

static void put_stretch(struct picture *picture)
{
	struct dsu_mix *stretch = &picture->stretch;
	uint64_t slack = stretch->sums.slack;
	struct dsu_output *out = picture->out;

	if (!stretch->count)
		return;
	/* What leads in each grain leads in all. */
	put_thing(picture, stretch->begin, stretch->end, picture->look.leader,
		  dsu_mix_busy(stretch));
	if (picture->viewport->form == DSU_PICTURE_PACKED)
		put_packed(out, (uint64_t)rarest_sought(stretch) + 1);
	if (picture->viewport->form == DSU_PICTURE_DETAILED) {
		dsu_mix_trim(stretch, DSU_SUMMARY_NAMES);
		dsu_put(out, ",[");
		dsu_put_unsigned(out, stretch->count);
		put_number(out, (int64_t)stretch->sums.total);
		put_number(out, (int64_t)slack);
		for (size_t i = 0; i < stretch->listed; i++) {
			put_number(out, stretch->shares[i].name);
			put_number(out, (int64_t)stretch->shares[i].weight);
		}
		dsu_put_char(out, ']');
	}
	dsu_mix_init(stretch, picture->kind, stretch->sought);
}

static double share_of(const struct dsu_mix *mix, uint32_t name)
{
	for (size_t i = 0; mix->sums.total && i < mix->listed; i++) {
		if (mix->shares[i].name == name)
			return (double)mix->shares[i].weight / (double)mix->sums.total;
	}
	return 0;
}

/* This says whether none of the heaviest names of @one has a much smaller share of @other. */
static bool shares_hold(const struct dsu_mix *one, const struct dsu_mix *other)
{
	for (size_t i = 0; i < one->listed && i < DSU_SUMMARY_NAMES; i++) {
		uint32_t name = one->shares[i].name;

		if (share_of(one, name) - share_of(other, name) > SHARE_TOLERANCE)
			return false;
	}
	return true;
}

static bool continues(const struct picture *picture, const struct look *look)
{
	const struct dsu_mix *stretch = &picture->stretch, *grain = &picture->pending;

	if (!stretch->count || look->leader != picture->look.leader ||
	    look->found != picture->look.found ||
	    abs(look->busy - picture->look.busy) > BUSY_TOLERANCE ||
	    grain->begin < stretch->begin ||
	    grain->begin - stretch->end > picture->grain / DSU_GRAIN_PIXELS)
		return false;
	return picture->viewport->form != DSU_PICTURE_DETAILED ||
	       (shares_hold(grain, &picture->model) && shares_hold(&picture->model, grain));
}

static void join_grain(struct picture *picture)
{
	struct dsu_mix *grain = &picture->pending;
	struct look look;

	dsu_mix_sort(grain);
	look = (struct look){ leader_of(grain), dsu_mix_busy(grain), found_in(picture, grain) };
	if (!continues(picture, &look)) {
		put_stretch(picture);
		picture->look = look;
		dsu_mix_init(&picture->model, picture->kind, NULL);
		dsu_mix_add_mix(&picture->model, grain);
	}
	dsu_mix_add_mix(&picture->stretch, grain);
}

static void end_grain(struct picture *picture)
{
	struct dsu_mix *grain = &picture->pending;

	if (!grain->count)
		return;
	if (picture->kind == DSU_LANE_COUNTER) {
		put_range(picture, grain);
	} else if (grain->count == 1) {
		put_stretch(picture);
		put_item(picture, &grain->first);
	} else {
		join_grain(picture);
	}
	dsu_mix_init(grain, picture->kind, grain->sought);
	picture->searches_left = SEARCHED_GROUPS_MAX;
}

/* This ends the pending grain unless that stretch of time fits into it. */
static inline void make_room(struct picture *picture, int64_t begin, int64_t end)
{
	if (MAX(end, picture->pending.end) - MIN(begin, picture->pending.begin) > picture->grain)
		end_grain(picture);
}

static inline bool is_in_view(const struct picture *picture, int64_t begin, int64_t end)
{
	return begin >= 0 && begin <= end && end >= picture->viewport->from &&
	       begin <= picture->viewport->to;
}

static void draw_item(struct picture *picture, const struct dsu_item *item)
{
	const struct dsu_item *last = &picture->pending.first;

	if (picture->kind != DSU_LANE_ARROWS)
		make_room(picture, item->begin, item->end);
	else if (picture->pending.count && item->name == last->name &&
		 llabs(item->end - last->end) < picture->grain)
		return;
	else
		end_grain(picture);
	dsu_mix_add_item(&picture->pending, item);
}

static inline bool is_narrow(const struct picture *picture, const struct dsu_summary *summary)
{
	return summary->end - summary->begin <= picture->grain;
}

/* Its items are so short, and so evenly spread, that all of its grains would look alike. */
static inline bool is_steady(const struct picture *picture, const struct dsu_summary *summary)
{
	int64_t pace = (summary->end - summary->begin) / (int64_t)MAX((uint64_t)summary->count, 1);

	return summary->most_busy - summary->least_busy <= BUSY_TOLERANCE &&
	       pace <= picture->grain / (DSU_FAN_OUT / EVEN_GRAINS_MAX) &&
	       summary->begin >= picture->viewport->from && summary->end <= picture->viewport->to;
}

/* Its children would only be joined again. Counters and arrows are not joined. */
static inline bool is_even(const struct picture *picture, const struct dsu_summary *summary)
{
	return picture->kind != DSU_LANE_COUNTER && picture->kind != DSU_LANE_ARROWS &&
	       summary->listed == 1 && !summary->sums.forgotten &&
	       summary->coarseness < DSU_COARSENESS_MAX &&
	       dsu_coarseness(summary) <= (double)picture->grain &&
	       ((summary->end - summary->begin) / EVEN_GRAINS_MAX <= picture->grain ||
		is_steady(picture, summary));
}

/* This draws @summary if that does justice to its children, and says whether it has. */
static inline bool draw_summary(struct picture *picture, const struct dsu_summary *summary)
{
	uint64_t hidden;

	if (summary->count == 1) {
		if (is_in_view(picture, summary->item.begin, summary->item.end))
			draw_item(picture, &summary->item);
		return true;
	}
	if (is_narrow(picture, summary) ? picture->kind == DSU_LANE_ARROWS :
					  !is_even(picture, summary))
		return false;
	make_room(picture, summary->begin, summary->end);
	hidden = summary->sums.forgotten & picture->sought_bits;
	if (unlikely(hidden) && picture->searches_left &&
	    hidden & ~found_in(picture, &picture->pending)) {
		picture->searches_left--;
		return false;
	}
	dsu_mix_add_summary(&picture->pending, summary);
	return true;
}

static size_t size_of_children(const struct picture *picture, const struct dsu_summary *summary)
{
	return MIN((size_t)summary->children, DSU_FAN_OUT) *
	       (summary->children_are_items ? dsu_item_size(picture->kind) : sizeof(*summary));
}

/* One read fetches the children of those siblings too that follow in the file and will be needed. */
static size_t size_to_read(const struct picture *picture, const struct dsu_summary *first,
			   const struct dsu_summary *end)
{
	size_t size = size_of_children(picture, first);

	for (const struct dsu_summary *next = first + 1; next < end; next++) {
		uint64_t skip = (uint64_t)next->offset - first->offset;

		if (!is_in_view(picture, next->begin, next->end) || skip > READ_SIZE_MAX ||
		    skip + size_of_children(picture, next) > READ_SIZE_MAX)
			break;
		if (!is_narrow(picture, next) && !is_even(picture, next))
			size = MAX(size, skip + size_of_children(picture, next));
	}
	return size;
}

static void draw_items(struct picture *picture, const char *items, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct dsu_item item = dsu_stored_item(picture->kind, items, i);

		if (is_in_view(picture, item.begin, item.end))
			draw_item(picture, &item);
	}
}

static void descend(struct picture *picture, const struct dsu_summary *siblings, size_t count,
		    unsigned int depth)
{
	_Alignas(struct dsu_summary) char bytes[READ_SIZE_MAX];
	uint64_t from = 0, until = 0;

	for (const struct dsu_summary *summary = siblings; summary < siblings + count; summary++) {
		uint64_t offset = summary->offset;
		size_t children = MIN((size_t)summary->children, DSU_FAN_OUT);

		if (!summary->count || !is_in_view(picture, summary->begin, summary->end) ||
		    draw_summary(picture, summary) || depth > DSU_LEVELS || offset % 8)
			continue;
		if (!is_narrow(picture, summary) || picture->kind == DSU_LANE_ARROWS) {
			if (!picture->groups_left)
				return;
			picture->groups_left--;
		}
		if (offset < from || offset + size_of_children(picture, summary) > until) {
			ssize_t got = dsu_read_at(
				offset < DSU_FIRST_TAIL_OFFSET ? picture->fd : picture->tails_fd,
				bytes, size_to_read(picture, summary, siblings + count),
				offset % DSU_FIRST_TAIL_OFFSET);

			if (got < (ssize_t)size_of_children(picture, summary))
				return;
			from = offset;
			until = offset + got;
		}
		/* Arrows cannot be summed up, so one stands for those that are close together. */
		if (picture->kind == DSU_LANE_ARROWS && is_narrow(picture, summary))
			children = MIN(children, 1);
		if (summary->children_are_items)
			draw_items(picture, bytes + (offset - from), children);
		else
			descend(picture, (const struct dsu_summary *)(bytes + (offset - from)),
				children, depth + 1);
	}
}

void dsu_lane_put(struct dsu_output *out, int fd, int tails_fd, const struct dsu_lane_root *root,
		  const struct dsu_viewport *viewport)
{
	const struct dsu_name_set *sought = &viewport->sought;
	struct picture picture = {
		.out = out,
		.fd = fd,
		.tails_fd = tails_fd,
		.kind = root->kind,
		.viewport = viewport,
		.grain = (viewport->to - viewport->from) / viewport->pixels * DSU_GRAIN_PIXELS *
			 (root->kind == DSU_LANE_ARROWS ? ARROW_SPACING : 1),
		.groups_left = (size_t)(viewport->pixels + DSU_LEVELS) * GROUPS_PER_PIXEL,
		.searches_left = SEARCHED_GROUPS_MAX,
	};

	for (size_t i = 0; picture.kind != DSU_LANE_COUNTER && i < sought->count; i++)
		picture.sought_bits |= dsu_name_bit(sought->names[i]);
	dsu_mix_init(&picture.pending, picture.kind, sought);
	dsu_mix_init(&picture.stretch, picture.kind, sought);
	dsu_put_char(out, viewport->form == DSU_PICTURE_PACKED ? '"' : '[');
	descend(&picture, &root->all, 1, 0);
	end_grain(&picture);
	put_stretch(&picture);
	dsu_put_char(out, viewport->form == DSU_PICTURE_PACKED ? '"' : ']');
}

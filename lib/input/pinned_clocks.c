// SPDX-License-Identifier: MIT
/* The clocks of a recording that grows: a time that has been shown is not moved by a later fit. */
#include "input/follow.h"

/* A map is adrift if it lies from the fit by more than so many bounds and this. */
#define ADRIFT_BOUNDS 2
#define ADRIFT_NS 1000

static int64_t map(const dsu_clock_pieces *pieces, uint64_t cycles)
{
	return dsu_piece_map(&pieces->items[dsu_clock_search(pieces, cycles)], cycles);
}

/* This gives the first count whose time lies beyond @horizon. */
static uint64_t first_beyond(const dsu_clock_pieces *pieces, int64_t horizon)
{
	uint64_t low = pieces->items[0].cycles, high = low + MIN(BIT_ULL(60), UINT64_MAX - low);

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (map(pieces, middle) > horizon)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool append_from(dsu_clock_pieces *to, const dsu_clock_pieces *from, size_t first)
{
	struct dsu_clock_piece *room = dsu_vector_extend(to, from->count - first);

	if (room)
		memcpy(room, from->items + first, (from->count - first) * sizeof(*room));
	return room;
}

/* @pinned stays as it is up to @horizon, and leads from there to the next corner of @fitted. */
static bool extend(dsu_clock_pieces *pinned, const dsu_clock_pieces *fitted, int64_t horizon)
{
	struct dsu_clock_piece bridge;
	size_t next = 0;

	if (!pinned->count || pinned->items[0].ns > horizon) {
		pinned->count = 0;
		return append_from(pinned, fitted, 0);
	}
	bridge.cycles = first_beyond(pinned, horizon);
	bridge.ns = map(pinned, bridge.cycles);
	while (next < fitted->count &&
	       (fitted->items[next].cycles <= bridge.cycles || fitted->items[next].ns <= bridge.ns))
		next++;
	if (next == fitted->count)
		return true;
	bridge.slope = (double)(fitted->items[next].ns - bridge.ns) /
		       (double)(fitted->items[next].cycles - bridge.cycles);
	pinned->count = dsu_clock_search(pinned, bridge.cycles - 1) + 1;
	return dsu_vector_push(pinned, bridge) && append_from(pinned, fitted, next);
}

/* Both maps are straight between their corners, so they lie furthest apart at one of those. */
static int64_t distance(const dsu_clock_pieces *one, const dsu_clock_pieces *other)
{
	int64_t most = 0;

	dsu_vector_for_each(piece, one)
		most = MAX(most, llabs(piece->ns - map(other, piece->cycles)));
	dsu_vector_for_each(piece, other)
		most = MAX(most, llabs(piece->ns - map(one, piece->cycles)));
	return most;
}

static bool pin_segment(struct dsu_following *following, const struct dsu_card *card,
			struct dsu_clock_segment *segment, bool leads, int64_t *apart)
{
	struct dsu_key key = dsu_key_of(card->capture.path, strlen(card->capture.path));
	dsu_clock_pieces *pinned;

	key.high ^= segment->epoch;
	pinned = dsu_table_get(&following->clocks, key);
	if (!pinned && leads) {
		pinned = calloc(1, sizeof(*pinned));
		if (!pinned || !dsu_table_put(&following->clocks, key, pinned)) {
			free(pinned);
			return false;
		}
	}
	if (leads && !extend(pinned, &segment->pieces, following->horizon))
		return false;
	if (!pinned || !pinned->count)
		return true;
	*apart = MAX(*apart, distance(pinned, &segment->pieces));
	segment->pieces.count = 0;
	return append_from(&segment->pieces, pinned, 0);
}

struct dsu_error *dsu_pin_clocks(struct dsu_following *following, struct dsu_timeline *timeline,
				 bool leads)
{
	bool stored = true;

	pthread_mutex_lock(&following->lock);
	dsu_vector_for_each(card, &timeline->cards) {
		struct dsu_clock *clock = &(*card)->clock;
		int64_t apart = 0;

		dsu_vector_for_each(segment, &clock->segments)
			stored = stored && pin_segment(following, *card, segment, leads, &apart);
		if (leads && (apart - ADRIFT_NS) / ADRIFT_BOUNDS > clock->bound_ns)
			following->is_adrift = true;
		clock->bound_ns = dsu_add_bounds(clock->bound_ns, apart);
	}
	pthread_mutex_unlock(&following->lock);
	return stored ? NULL : dsu_no_memory();
}

void dsu_unpin_clocks(struct dsu_following *following)
{
	pthread_mutex_lock(&following->lock);
	for (size_t i = 0; i < following->clocks.capacity; i++) {
		dsu_clock_pieces *pinned = following->clocks.slots[i].value;

		if (pinned)
			free(pinned->items);
	}
	dsu_table_free(&following->clocks, true);
	following->clocks = (struct dsu_table){ 0 };
	following->is_adrift = false;
	pthread_mutex_unlock(&following->lock);
}

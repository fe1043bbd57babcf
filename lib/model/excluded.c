// SPDX-License-Identifier: MIT
#include "model/excluded.h"

#define EXCLUSIONS_KEPT 65536

bool dsu_excluded_init(struct dsu_excluded *excluded, const struct dsu_timeline *timeline)
{
	struct dsu_table by_card = { 0 };
	bool stored;

	excluded->by_source = calloc(timeline->sources.count + 1, sizeof(*excluded->by_source));
	stored = excluded->by_source;
	for (size_t i = 0; stored && i < timeline->sources.count; i++) {
		struct dsu_key key = { (uintptr_t)dsu_source_card(timeline->sources.items[i]), 0 };
		struct dsu_card_exclusions *card = dsu_table_get(&by_card, key);

		if (key.high && !card) {
			card = calloc(1, sizeof(*card));
			stored = card && dsu_vector_push(&excluded->cards, card);
			if (!stored)
				free(card);
			stored = stored && dsu_table_put(&by_card, key, card);
		}
		excluded->by_source[i] = stored ? card : NULL;
	}
	dsu_table_free(&by_card, false);
	return stored;
}

void dsu_excluded_free(struct dsu_excluded *excluded)
{
	dsu_vector_for_each(card, &excluded->cards) {
		free((*card)->list.items);
		free(*card);
	}
	free(excluded->cards.items);
	free(excluded->by_source);
}

const struct dsu_exclusion *dsu_exclude(struct dsu_excluded *excluded, const struct dsu_event *note)
{
	struct dsu_card_exclusions *card = excluded->by_source[note->source->index];
	struct dsu_exclusion added = { note->ts - dsu_note_duration(note), note->ts, 0 };

	if (!card)
		return NULL;
	added.total_before = card->total;
	if (card->list.count)
		added.begin = MAX(added.begin, card->list.items[card->list.count - 1].end);
	if (card->list.count == 2 * EXCLUSIONS_KEPT) {
		card->list.count = EXCLUSIONS_KEPT;
		memcpy(card->list.items, card->list.items + EXCLUSIONS_KEPT,
		       EXCLUSIONS_KEPT * sizeof(added));
	}
	card->total += added.end - added.begin;
	if (dsu_vector_push(&card->list, added))
		return &card->list.items[card->list.count - 1];
	note->class->timeline->out_of_memory = true;
	return NULL;
}

static int64_t total_until(const struct dsu_card_exclusions *card, int64_t ts)
{
	size_t low = 0, high = card->list.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (card->list.items[middle].end <= ts)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == card->list.count)
		return card->total;
	return card->list.items[low].total_before + MAX(ts - card->list.items[low].begin, 0);
}

static int64_t total_between(const struct dsu_card_exclusions *card, int64_t begin, int64_t end)
{
	return card && begin < end ? total_until(card, end) - total_until(card, begin) : 0;
}

int64_t dsu_excluded_between(const struct dsu_excluded *excluded, const struct dsu_source *source,
			     int64_t begin, int64_t end)
{
	return total_between(excluded->by_source[source->index], begin, end);
}

int64_t dsu_excluded_anywhere(const struct dsu_excluded *excluded, int64_t begin, int64_t end)
{
	int64_t most = 0;

	dsu_vector_for_each(card, &excluded->cards)
		most = MAX(most, total_between(*card, begin, end));
	return most;
}

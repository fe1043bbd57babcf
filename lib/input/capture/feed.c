// SPDX-License-Identifier: MIT
#include "input/capture/feed.h"

#include "base/topology.h"
#include "input/capture/decoder.h"

struct stream_feed {
	struct dsu_feed feed;
	struct dsu_decoder *decoder;
	const struct dsu_timeline *timeline;
	struct dsu_capture_input *input;
	unsigned int slot;
	/* It has yet to say until when it has nothing. */
	bool starts_late;
};

static void advance(struct dsu_feed *feed, int64_t not_before)
{
	struct stream_feed *self = container_of(feed, struct stream_feed, feed);
	const struct dsu_card *card = &self->input->card;

	if (unlikely(self->starts_late)) {
		uint64_t first = card->capture.streams.items[self->slot].first;

		self->starts_late = false;
		feed->event.ts = dsu_time_base_map(
			&card->base, dsu_clock_map(card->clock.segments.items, first));
		return;
	}
	if (unlikely(!self->decoder))
		self->decoder = dsu_decoder_new(feed, self->timeline, self->input, self->slot);
	if (unlikely(!self->decoder))
		self->timeline->batches.damage->errnum = ENOMEM;
	else if (likely(dsu_decoder_advance(self->decoder, not_before)))
		return;
	dsu_decoder_free(self->decoder);
	self->decoder = NULL;
	feed->event.ts = DSU_END_OF_TIME;
}

static void close_feed(struct dsu_feed *feed)
{
	struct stream_feed *self = container_of(feed, struct stream_feed, feed);

	dsu_decoder_free(self->decoder);
	free(self);
}

static bool add_feed(struct dsu_timeline *timeline, struct dsu_card *card, unsigned int slot)
{
	struct stream_feed *self = malloc(sizeof(*self));

	if (!self)
		return false;
	*self = (struct stream_feed){
		.feed = { .advance = advance, .close = close_feed },
		.timeline = timeline,
		.input = container_of(card, struct dsu_capture_input, card),
		.slot = slot,
		/* Processes come and go, while a card's streams all last from start to end. */
		.starts_late = dsu_is_process(&card->capture.header) &&
			       card->clock.segments.count == 1,
	};
	return dsu_timeline_add_feed(timeline, &self->feed);
}

/* A reader of a window looks beyond its end only as far as this says. */
static void note_last_gap(struct dsu_card *card, unsigned int slot)
{
	const struct dsu_block_mark *gap = &card->capture.streams.items[slot].last_gap;
	const struct dsu_clock_segment *segment = dsu_clock_segment(&card->clock, gap->epoch);
	unsigned int cluster =
		!slot || dsu_is_process(&card->capture.header) ?
			0 :
			(slot - 1) / dsu_streams_per_cluster(&card->capture.header.card);
	struct dsu_source *source = cluster < DSU_MAX_CLUSTERS ? card->sources[cluster] : NULL;

	if (!gap->offset || !segment || !source)
		return;
	/* A cluster follows its cores. */
	do {
		int64_t ns = dsu_clock_map(segment, gap->last);

		source->last_gap_ns = source->has_gaps ? MAX(source->last_gap_ns, ns) : ns;
		source->has_gaps = true;
	} while (source++->kind == DSU_SOURCE_CORE);
}

bool dsu_card_add_feeds(struct dsu_timeline *timeline, struct dsu_card *card)
{
	/* Of events at one time, the card's own come last. */
	for (size_t i = 1; i <= card->capture.streams.count; i++) {
		unsigned int slot = i % card->capture.streams.count;

		note_last_gap(card, slot);
		if (card->capture.streams.items[slot].end && !add_feed(timeline, card, slot))
			return false;
	}
	return true;
}

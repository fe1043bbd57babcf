// SPDX-License-Identifier: MIT
#include "analysis/frames.h"

static struct dsu_frames *frames_of(struct dsu_firings *firings)
{
	return container_of(firings, struct dsu_frames, firings);
}

static struct dsu_frame_extent *open_on(const struct dsu_frames *frames,
					const struct dsu_card *card)
{
	return frames->open[card ? card->index : frames->firings.spans->timeline->cards.count];
}

static void retire(struct dsu_frames *frames, struct dsu_frame_extent *frame)
{
	if (frame->last.source && !frame->is_cut)
		frames->on_frame(frames, frame);
	*frame = (struct dsu_frame_extent){ 0 };
}

static void began(struct dsu_firings *firings, const struct dsu_run *run)
{
	struct dsu_frames *frames = frames_of(firings);
	const struct dsu_firing *firing = &run->firing;
	struct dsu_frame_extent *open = open_on(frames, firing->source->card);
	struct dsu_frame_extent *frame = &open[firing->frame % DSU_FRAMES_OPEN_MAX];

	for (size_t i = 0; run->starts_anew && i < DSU_FRAMES_OPEN_MAX; i++) {
		if (open[i].first.source)
			retire(frames, &open[i]);
	}
	if (frame->first.source && frame->first.frame == firing->frame)
		return;
	retire(frames, frame);
	frame->first = *firing;
}

static void ended(struct dsu_firings *firings, const struct dsu_run *run,
		  const struct dsu_span *span)
{
	const struct dsu_firing *firing = &run->firing;
	struct dsu_frame_extent *frame = &open_on(
		frames_of(firings), firing->source->card)[firing->frame % DSU_FRAMES_OPEN_MAX];

	if (!frame->first.source || frame->first.frame != firing->frame || !span->marked)
		return;
	/* The firing that began it may not be among those selected. */
	if (!frame->last.source || firing->begin < frame->first.begin)
		frame->first = *firing;
	frame->is_cut |= span->outcome != DSU_SPAN_COMPLETE;
	frame->last = *firing;
	frame->end = span->end;
}

struct dsu_error *dsu_frames_init(struct dsu_frames *frames, struct dsu_spans *spans,
				  void (*on_frame)(struct dsu_frames *,
						   const struct dsu_frame_extent *))
{
	static const struct dsu_firing_listener listener = { .began = began, .ended = ended };

	*frames = (struct dsu_frames){
		.on_frame = on_frame,
		.open = calloc(spans->timeline->cards.count + 1, sizeof(*frames->open)),
	};
	return frames->open ? dsu_firings_init(&frames->firings, spans, &listener) :
			      dsu_no_memory();
}

void dsu_frames_finish(struct dsu_frames *frames)
{
	for (size_t card = 0; card <= frames->firings.spans->timeline->cards.count; card++) {
		for (size_t i = 0; i < DSU_FRAMES_OPEN_MAX; i++)
			retire(frames, &frames->open[card][i]);
	}
}

void dsu_frames_free(struct dsu_frames *frames)
{
	dsu_firings_free(&frames->firings);
	free(frames->open);
}

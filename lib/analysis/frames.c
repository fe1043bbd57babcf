// SPDX-License-Identifier: MIT
#include "analysis/frames.h"

static struct dsu_frames *frames_of(struct dsu_firings *firings)
{
	return container_of(firings, struct dsu_frames, firings);
}

static struct dsu_open_frames *open_on(const struct dsu_frames *frames,
				       const struct dsu_source *source)
{
	const struct dsu_source *card = dsu_source_card(source);

	return &frames->open[card ? card->index : frames->firings.model->timeline->sources.count];
}

/* NULL if memory is short. */
static struct dsu_frame_extent *slot_of(struct dsu_frames *frames, const struct dsu_firing *firing)
{
	struct dsu_open_frames *open = open_on(frames, firing->source);

	if (!open->slots)
		open->slots = calloc(frames->room, sizeof(*open->slots));
	frames->firings.model->timeline->out_of_memory |= !open->slots;
	return open->slots ? &open->slots[firing->frame % frames->room] : NULL;
}

static void retire(struct dsu_frames *frames, struct dsu_frame_extent *frame)
{
	if (frame->last.source && !frame->is_cut)
		frames->on_frame(frames, frame);
	*frame = (struct dsu_frame_extent){ 0 };
}

static void retire_all(struct dsu_frames *frames, struct dsu_open_frames *open)
{
	dsu_vector_for_each(frame, &open->used)
		retire(frames, *frame);
	open->used.count = 0;
}

static void began(struct dsu_firings *firings, const struct dsu_run *run)
{
	struct dsu_frames *frames = frames_of(firings);
	const struct dsu_firing *firing = &run->firing;
	struct dsu_open_frames *open = open_on(frames, firing->source);
	struct dsu_frame_extent *frame = slot_of(frames, firing);

	if (run->starts_anew)
		retire_all(frames, open);
	if (!frame || (frame->first.source && frame->first.frame == firing->frame))
		return;
	if (frame->first.source)
		frames->overflowed |= (int32_t)(frame->first.frame - firing->frame) > 0;
	else
		firings->model->timeline->out_of_memory |= !dsu_vector_push(&open->used, frame);
	retire(frames, frame);
	frame->first = *firing;
}

static void ended(struct dsu_firings *firings, const struct dsu_run *run,
		  const struct dsu_span *span)
{
	const struct dsu_firing *firing = &run->firing;
	struct dsu_frame_extent *frame = slot_of(frames_of(firings), firing);

	if (!frame || !frame->first.source || !span->marked)
		return;
	if (frame->first.frame != firing->frame) {
		frames_of(firings)->overflowed |= (int32_t)(frame->first.frame - firing->frame) > 0;
		return;
	}
	/* The firing that began it may not be among those selected. */
	if (!frame->last.source || firing->begin < frame->first.begin)
		frame->first = *firing;
	frame->is_cut |= span->outcome != DSU_SPAN_COMPLETE;
	frame->last = *firing;
	frame->end = span->end;
}

struct dsu_error *dsu_frames_init(struct dsu_frames *frames, struct dsu_model *model, uint32_t room,
				  void (*on_frame)(struct dsu_frames *,
						   const struct dsu_frame_extent *))
{
	static const struct dsu_firing_listener listener = { .began = began, .ended = ended };

	*frames = (struct dsu_frames){
		.on_frame = on_frame,
		.room = room,
		.open = calloc(model->timeline->sources.count + 1, sizeof(*frames->open)),
	};
	return frames->open ? dsu_firings_init(&frames->firings, model, &listener) :
			      dsu_no_memory();
}

void dsu_frames_finish(struct dsu_frames *frames)
{
	for (size_t card = 0; card <= frames->firings.model->timeline->sources.count; card++)
		retire_all(frames, &frames->open[card]);
}

void dsu_frames_free(struct dsu_frames *frames)
{
	for (size_t card = 0;
	     frames->open && card <= frames->firings.model->timeline->sources.count; card++) {
		free(frames->open[card].slots);
		free(frames->open[card].used.items);
	}
	dsu_firings_free(&frames->firings);
	free(frames->open);
}

// SPDX-License-Identifier: MIT
#include "input/follow.h"

#include <fcntl.h>
#include <unistd.h>

#define PERIOD_NS (150 * NSEC_PER_MSEC)
/* A card sends an open block within this time. The margin is for the way to the recorder. */
#define BLOCK_DELAY_NS (100 * NSEC_PER_MSEC)
#define MARGIN_NS (50 * NSEC_PER_MSEC)
/* Times are best between two samples, so the horizon waits this long for the next. */
#define SAMPLE_PATIENCE_NS (350 * NSEC_PER_MSEC)
/* So many events are read again in about half a second. */
#define FEW_EVENTS 1500000
/* Of more than that, they are read again if one in so many is missing. */
#define MISSING_SHARE 10
#define STEPS_PER_PROGRESS 16384

struct follower {
	struct dsu_follower follower;
	/* The reader has the first. The second is a later one of the same sources and classes, or NULL. */
	struct dsu_timeline *timeline, *latest;
	/* This is the first's run_end, which is kept from it so that each step comes here. */
	const struct dsu_event *run_end;
	struct dsu_following *following;
	struct dsu_alignment alignment;
	const char *folder;
	int64_t until, renewal_due;
	uint64_t given;
	struct dsu_event event;
};

void dsu_following_free(struct dsu_following *following)
{
	dsu_unpin_clocks(following);
	dsu_table_free(&following->offsets, false);
}

/* This looks at the blocks that are new. It gives the time of their latest record, or DSU_NEVER. */
static int64_t survey_blocks(struct dsu_following *following, const struct dsu_card *card)
{
	const struct dsu_capture *capture = &card->capture;
	struct dsu_key key = dsu_key_of(capture->path, strlen(capture->path));
	uint64_t start = (uintptr_t)dsu_table_get(&following->offsets, key), end = 0;
	int64_t latest = INT64_MIN;
	struct dsu_chunk_walk walk;
	int fd;

	dsu_vector_for_each(stream, &capture->streams)
		end = MAX(end, stream->end);
	fd = end > start ? open(capture->path, O_RDONLY | O_CLOEXEC) : -1;
	if (fd < 0)
		return DSU_NEVER;
	for (dsu_walk_init(&walk, fd, start, end); dsu_walk_next(&walk);) {
		const struct dsu_block *block = &walk.head.block;
		const struct dsu_clock_segment *segment;

		if (walk.head.chunk.kind != DSU_CHUNK_BLOCK || block->size <= sizeof(*block) ||
		    dsu_stream_slot(block->stream) >= capture->streams.count)
			continue;
		segment = dsu_clock_segment(
			&card->clock,
			dsu_block_epoch(&capture->streams.items[dsu_stream_slot(block->stream)],
					walk.offset, block));
		if (!segment)
			continue;
		if (dsu_clock_map(segment, block->first) <= following->horizon)
			following->late += MAX(block->events, 1);
		latest = MAX(latest, dsu_clock_map(segment, block->last));
	}
	close(fd);
	dsu_table_put(&following->offsets, key, (void *)(uintptr_t)end);
	return latest == INT64_MIN ? DSU_NEVER : latest;
}

static void advance_horizon(struct dsu_following *following, const struct dsu_timeline *timeline,
			    int64_t settled)
{
	int64_t horizon = settled - BLOCK_DELAY_NS - MARGIN_NS;

	dsu_vector_for_each(card, &timeline->cards) {
		const struct dsu_capture *capture = &(*card)->capture;
		int64_t latest = survey_blocks(following, *card), sampled;

		if (capture->has_end)
			continue;
		/* While blocks come, more may be queued behind them, as on a slow line. */
		horizon = MIN(horizon, latest - BLOCK_DELAY_NS);
		if (!capture->samples.count)
			continue;
		sampled = (int64_t)capture->samples.items[capture->samples.count - 1].before_ns;
		horizon = MIN(horizon, MAX(sampled, settled - SAMPLE_PATIENCE_NS));
	}
	following->horizon = MAX(following->horizon, horizon);
	following->offset = timeline->bases.count ? timeline->bases.items[0]->offset : 0;
}

static struct dsu_error *open_empty(struct dsu_timeline **out)
{
	struct dsu_timeline *timeline = dsu_timeline_new();
	struct dsu_error *err = timeline ? dsu_timeline_start(timeline) : dsu_no_memory();

	if (err)
		dsu_timeline_close(timeline);
	else
		*out = timeline;
	return err;
}

static struct dsu_error *open_so_far(struct follower *self, struct dsu_timeline **out)
{
	int64_t settled = self->following->settled, began = dsu_now_ns();
	int64_t spent = dsu_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	struct dsu_error *err =
		settled ? dsu_timeline_open_sharing(&self->folder, 1, &self->alignment, out) :
			  open_empty(out);

	/* No part of the recording has begun yet. */
	if (err && dsu_error_code(err) == DSU_ERROR_FORMAT) {
		dsu_error_free(err);
		err = open_empty(out);
	}
	DSU_TRY(err);
	advance_horizon(self->following, *out, settled);
	self->until = self->following->horizon + self->following->offset;
	spent = dsu_clock_ns(CLOCK_THREAD_CPUTIME_ID) - spent;
	self->renewal_due = began + MAX(PERIOD_NS, 2 * spent);
	return NULL;
}

/* Files only grow, so equal numbers of sources and of classes stand for the same ones. */
static bool fits(const struct dsu_timeline *first, const struct dsu_timeline *latest)
{
	if (first->first_ts != latest->first_ts || first->sources.count != latest->sources.count ||
	    first->classes.count != latest->classes.count ||
	    first->cards.count != latest->cards.count)
		return false;
	for (size_t i = 0; i < first->cards.count; i++) {
		if (!first->cards.items[i]->clock.segments.count !=
		    !latest->cards.items[i]->clock.segments.count)
			return false;
	}
	return true;
}

static bool is_worth_reading_again(const struct follower *self)
{
	const struct dsu_following *following = self->following;

	if (self->given < FEW_EVENTS)
		return following->late || following->is_adrift;
	return following->late > self->given / MISSING_SHARE;
}

static void take_failure(struct follower *self, struct dsu_error *err)
{
	if (err)
		self->timeline->reader_failure =
			dsu_timeline_own(self->timeline, strdup(dsu_error_message(err)));
	dsu_error_free(err);
}

/* This waits for more. It gives false if the timeline is to end. */
static bool renew(struct follower *self)
{
	struct dsu_timeline *timeline = self->timeline;
	int64_t from = self->until + 1;

	take_failure(self, self->latest ? dsu_timeline_failure(self->latest) : NULL);
	dsu_timeline_close(self->latest);
	self->latest = NULL;
	if (dsu_timeline_has_failed(timeline) || timeline->abandoned ||
	    !timeline->progress->report(
		    timeline->progress,
		    timeline->first_ts ? MAX(self->until, timeline->first_ts) : 0, true))
		return false;
	usleep(MAX(self->renewal_due - dsu_now_ns(), 0) / NSEC_PER_USEC);
	/* This lets the owner say how far the recorder has got meanwhile. */
	if (!timeline->progress->report(timeline->progress, self->until, false))
		return false;
	take_failure(self, open_so_far(self, &self->latest));
	if (!self->latest || !fits(timeline, self->latest) || is_worth_reading_again(self))
		return false;
	for (size_t i = 0; i < timeline->cards.count; i++) {
		const struct dsu_clock *clock = &self->latest->cards.items[i]->clock;

		timeline->cards.items[i]->clock.bound_ns = clock->bound_ns;
		timeline->cards.items[i]->clock.contradictions = clock->contradictions;
	}
	dsu_timeline_seek(self->latest, from);
	return true;
}

/* The first timeline's own feeds serve up to the first horizon. */
static const struct dsu_event *step_first(struct follower *self)
{
	struct dsu_timeline *timeline = self->timeline;
	const struct dsu_event *event;

	timeline->follower = NULL;
	timeline->run_end = self->run_end;
	event = dsu_timeline_step(timeline);
	self->run_end = timeline->run_end;
	timeline->run_end = timeline->next;
	timeline->follower = &self->follower;
	return event;
}

static const struct dsu_event *step_latest(struct follower *self)
{
	const struct dsu_event *event = dsu_timeline_step(self->latest);
	const struct dsu_clock *fit;

	if (!event)
		return NULL;
	self->event = *event;
	self->event.class = self->timeline->classes.items[event->class->index];
	self->event.source = self->timeline->sources.items[event->source->index];
	if (!event->segment)
		return &self->event;
	/* The model keeps the segment of a span's begin, which must outlive the latest timeline. */
	fit = self->event.source->clock->fit;
	self->event.segment =
		fit->segments.items +
		MIN((size_t)(event->segment - event->source->clock->fit->segments.items),
		    fit->segments.count - 1);
	return &self->event;
}

static const struct dsu_event *step(struct dsu_follower *follower)
{
	struct follower *self = container_of(follower, struct follower, follower);
	struct dsu_progress *progress = self->timeline->progress;

	do {
		const struct dsu_event *event = self->latest ? step_latest(self) : step_first(self);

		if (!event || event->ts > self->until)
			continue;
		if (likely(++self->given % STEPS_PER_PROGRESS) ||
		    progress->report(progress, event->ts, false))
			return event;
		break;
	} while (renew(self));
	self->timeline->abandoned = true;
	return NULL;
}

static void release(void *object)
{
	struct follower *self = object;

	dsu_timeline_close(self->latest);
	free(self);
}

struct dsu_error *dsu_timeline_follow(const char *folder, struct dsu_following *following,
				      struct dsu_timeline **out)
{
	struct follower *self = malloc(sizeof(*self));
	struct dsu_timeline *timeline = NULL;
	struct dsu_error *err;

	if (!self)
		return dsu_no_memory();
	*self = (struct follower){
		.follower.step = step,
		.following = following,
		.alignment = { PTHREAD_MUTEX_INITIALIZER, .following = following, .leads = true },
		.folder = folder,
	};
	if (following->is_adrift)
		dsu_unpin_clocks(following);
	err = open_so_far(self, &timeline);
	if (err) {
		free(self);
		return err;
	}
	if (!dsu_timeline_on_close(timeline, release, self)) {
		dsu_timeline_close(timeline);
		return dsu_no_memory();
	}
	following->late = 0;
	dsu_vector_for_each(base, &timeline->bases)
		(*base)->has_last = false;
	self->timeline = timeline;
	self->run_end = timeline->run_end;
	timeline->follower = &self->follower;
	*out = timeline;
	return NULL;
}

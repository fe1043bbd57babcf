/* SPDX-License-Identifier: MIT */
/* Looking at events as they come, to print them or to find a trigger. */
#ifndef DSU_RECORD_WATCH_H
#define DSU_RECORD_WATCH_H

#include "record/channel.h"

#define DSU_WATCH_BATCH_MAX (1024 * 1024)

struct dsu_trigger {
	/* This is NULL for a process's event. */
	const struct dsu_channel *channel;
	struct dsu_trigger_event event;
};

struct dsu_watcher {
	const struct dsu_record_plan *plan;
	/* This is when the cards' taps are to be decoded. */
	int64_t due;
	/* The threads that follow processes look too, and take turns through this lock. */
	pthread_mutex_t lock;
	struct dsu_look_origin origin;
	/* These triggers have been seen, and wait for their dump. */
	DSU_VECTOR(struct dsu_trigger) triggers;
	/* These are atomic. @errnum says why the live output has failed, if it has. */
	unsigned int triggers_left;
	int errnum;
};

static inline int dsu_watcher_failure(const struct dsu_watcher *watcher)
{
	return __atomic_load_n(&watcher->errnum, __ATOMIC_RELAXED);
}

void dsu_watcher_init(struct dsu_watcher *watcher, const struct dsu_record_plan *plan);
void dsu_watcher_free(struct dsu_watcher *watcher);
/* Whether there is still something to print or to look for. */
bool dsu_watcher_is_interested(const struct dsu_watcher *watcher);
/* Takes the oldest trigger that waits for its dump. False if there is none. */
bool dsu_watcher_next_trigger(struct dsu_watcher *watcher, struct dsu_trigger *trigger);

/* Decode what the channels' taps hold, if it is time to or if @now. */
struct dsu_error *dsu_watcher_look(struct dsu_watcher *watcher, struct dsu_channel *channels,
				   size_t count, bool now);

struct dsu_process_batch {
	struct dsu_capture_header header;
	const dsu_bytes *catalog, *blocks;
	/* One lies before the blocks, and one after them. */
	struct dsu_capture_sample samples[2];
};

/* If the batch has a trigger, *@trigger_time gets its ticks. */
struct dsu_error *dsu_watcher_look_at_process(struct dsu_watcher *watcher,
					      const struct dsu_process_batch *batch,
					      uint64_t *trigger_time);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * Events with a layout, decoded and put in order a batch at a time. A long reading gets a second
 * thread, which fills the same batches ahead.
 */
#ifndef DSU_TIMELINE_BATCHES_H
#define DSU_TIMELINE_BATCHES_H

#include <pthread.h>
#include <semaphore.h>
#include "capture/capture.h"
#include "timeline/tournament.h"

/* Large, because waking the other thread costs as much as a thousand events. */
#define DSU_BATCH_EVENTS 16384
#define DSU_BATCHES 4
#define DSU_PREFETCH_DISTANCE (16 * sizeof(struct dsu_event))
/* So much can be read at any payload, whatever its size: a copy of a fixed length takes no call. */
#define DSU_PAYLOAD_SLACK 32

struct dsu_batch {
	struct dsu_event events[DSU_BATCH_EVENTS];
	uint8_t payloads[DSU_BATCH_EVENTS * 24 + DSU_RECORD_PAYLOAD_MAX + DSU_PAYLOAD_SLACK];
	/* 0 at the end. */
	size_t count;
	/* Found after the last event. */
	struct dsu_damage damage;
} __attribute__((aligned(64)));

struct dsu_batches {
	/* The filler's: the worker while there is one. */
	struct dsu_tournament feeds;
	/* Where the feeds report. */
	struct dsu_damage *damage;
	size_t filled;

	struct dsu_batch *ring;
	/* The reader holds the last batch that it has taken. */
	size_t taken, taken_since_seek;
	bool has_worker, stop;
	pthread_t worker;
	sem_t free, full;
};

/* False if memory is short. */
bool dsu_batches_start(struct dsu_batches *batches, struct dsu_damage *damage);
/* Gives the previous batch up, and adds what was found after it to @damage. */
const struct dsu_batch *dsu_batches_next(struct dsu_batches *batches, struct dsu_damage *damage);
/* The batches that are filled already stay as they are. */
void dsu_batches_seek(struct dsu_batches *batches, int64_t ts, struct dsu_damage *damage);
void dsu_batches_close(struct dsu_batches *batches);

#endif

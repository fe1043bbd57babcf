// SPDX-License-Identifier: MIT
#include "timeline/batches.h"

#include <sched.h>
#include <signal.h>

/* A short reading is over before a thread has paid. */
#define BATCHES_ALONE 1

bool dsu_batches_start(struct dsu_batches *batches, struct dsu_damage *damage)
{
	batches->ring = aligned_alloc(64, DSU_BATCHES * sizeof(*batches->ring));
	for (size_t i = 0; batches->ring && i < DSU_BATCHES; i++)
		batches->ring[i].damage = (struct dsu_damage){ 0 };
	batches->damage = damage;
	if (!batches->ring || !dsu_tournament_start(&batches->feeds))
		return false;
	/* The time of the first event is wanted. */
	while (dsu_tournament_time(&batches->feeds) != DSU_END_OF_TIME &&
	       !dsu_tournament_winner(&batches->feeds)->class)
		dsu_tournament_replace_winner(&batches->feeds);
	return true;
}

/* It ends at damage, so that a reader that stops early hears of none that lies beyond. */
static size_t fill(struct dsu_batches *batches)
{
	struct dsu_batch *batch = &batches->ring[batches->filled++ % DSU_BATCHES];
	const uint8_t *last = batch->payloads + sizeof(batch->payloads) - DSU_RECORD_PAYLOAD_MAX -
			      DSU_PAYLOAD_SLACK;
	struct dsu_tournament feeds = batches->feeds;
	struct dsu_event *event = batch->events;
	uint8_t *payload = batch->payloads;

	batches->damage = &batch->damage;
	while (event < batch->events + DSU_BATCH_EVENTS && payload <= last &&
	       (!batch->damage.places || event == batch->events) &&
	       dsu_tournament_time(&feeds) != DSU_END_OF_TIME) {
		const struct dsu_event *winner = dsu_tournament_winner(&feeds);

		if (unlikely(!winner->class)) {
			dsu_tournament_replace_winner(&feeds);
			continue;
		}
		/* The reader's processor has these lines, and a store would wait for each. */
		__builtin_prefetch((char *)event + DSU_PREFETCH_DISTANCE, 1);
		__builtin_prefetch(payload + DSU_PREFETCH_DISTANCE / 4, 1);
		*event = *winner;
		event->payload = payload;
		if (likely(winner->size <= DSU_PAYLOAD_SLACK))
			memcpy(payload, winner->payload, DSU_PAYLOAD_SLACK);
		else
			memcpy(payload, winner->payload, winner->size);
		payload += winner->size;
		event++;
		dsu_tournament_replace_winner(&feeds);
	}
	return batch->count = event - batch->events;
}

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore))
		;
}

static void *work(void *context)
{
	struct dsu_batches *batches = context;

	for (;;) {
		wait_for(&batches->free);
		if (__atomic_load_n(&batches->stop, __ATOMIC_RELAXED))
			return NULL;
		fill(batches);
		sem_post(&batches->full);
	}
}

/* If there is to be none, the reader goes on filling for itself. */
static void start_worker(struct dsu_batches *batches)
{
	unsigned int ready = batches->filled - batches->taken;
	sigset_t all, before;
	cpu_set_t cpus;

	if (!sched_getaffinity(0, sizeof(cpus), &cpus) && CPU_COUNT(&cpus) < 2)
		return;
	sem_init(&batches->full, 0, ready);
	sem_init(&batches->free, 0, DSU_BATCHES - 1 - ready);
	batches->stop = false;
	/* Signals are the program's business. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	batches->has_worker = !pthread_create(&batches->worker, NULL, work, batches);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_worker(struct dsu_batches *batches)
{
	if (!batches->has_worker)
		return;
	__atomic_store_n(&batches->stop, true, __ATOMIC_RELAXED);
	sem_post(&batches->free);
	pthread_join(batches->worker, NULL);
	batches->has_worker = false;
}

const struct dsu_batch *dsu_batches_next(struct dsu_batches *batches, struct dsu_damage *damage)
{
	struct dsu_batch *batch;

	if (batches->taken)
		dsu_damage_move(damage, &batches->ring[(batches->taken - 1) % DSU_BATCHES].damage);
	if (batches->taken_since_seek++ == BATCHES_ALONE)
		start_worker(batches);
	if (batches->has_worker) {
		sem_post(&batches->free);
		wait_for(&batches->full);
	} else if (batches->filled == batches->taken) {
		fill(batches);
	}
	batch = &batches->ring[batches->taken++ % DSU_BATCHES];
	/* No call follows the one that finds the end. */
	if (!batch->count)
		dsu_damage_move(damage, &batch->damage);
	return batch;
}

void dsu_batches_seek(struct dsu_batches *batches, int64_t ts, struct dsu_damage *damage)
{
	stop_worker(batches);
	batches->taken_since_seek = 0;
	batches->damage = damage;
	if (dsu_tournament_time(&batches->feeds) < ts)
		dsu_tournament_seek(&batches->feeds, ts);
}

void dsu_batches_close(struct dsu_batches *batches)
{
	stop_worker(batches);
	dsu_tournament_close(&batches->feeds);
	for (size_t i = 0; batches->ring && i < DSU_BATCHES; i++)
		dsu_damage_free(&batches->ring[i].damage);
	free(batches->ring);
}

// SPDX-License-Identifier: MIT
#include "record/watch.h"

/* Longer than a card keeps a block, so that most events of one moment fall into one batch. */
#define BATCH_NS (30 * NSEC_PER_MSEC)

void dsu_watcher_init(struct dsu_watcher *watcher, const struct dsu_record_plan *plan)
{
	*watcher = (struct dsu_watcher){
		.plan = plan,
		.due = DSU_NEVER,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.triggers_left = plan->triggers.count ? plan->triggered_dumps_max : 0,
	};
}

void dsu_watcher_free(struct dsu_watcher *watcher)
{
	free(watcher->triggers.items);
}

static bool prints(const struct dsu_watcher *watcher)
{
	return watcher->plan->live && !dsu_watcher_failure(watcher);
}

bool dsu_watcher_is_interested(const struct dsu_watcher *watcher)
{
	return prints(watcher) || __atomic_load_n(&watcher->triggers_left, __ATOMIC_RELAXED);
}

bool dsu_watcher_next_trigger(struct dsu_watcher *watcher, struct dsu_trigger *trigger)
{
	bool found;

	if (!watcher->plan->triggers.count)
		return false;
	pthread_mutex_lock(&watcher->lock);
	found = watcher->triggers.count;
	if (found) {
		*trigger = watcher->triggers.items[0];
		memmove(watcher->triggers.items, watcher->triggers.items + 1,
			--watcher->triggers.count * sizeof(*trigger));
	}
	pthread_mutex_unlock(&watcher->lock);
	return found;
}

/* @channels is NULL for a process. */
static struct dsu_error *decode(struct dsu_watcher *watcher, const struct dsu_channel *channels,
				const char **paths, size_t count)
{
	const struct dsu_record_plan *plan = watcher->plan;
	struct dsu_look look = { .paths = paths,
				 .count = count,
				 .prints = prints(watcher),
				 .as_json = plan->live_json,
				 .triggers = watcher->triggers_left ? &plan->triggers : NULL,
				 .origin = &watcher->origin };
	struct dsu_error *err = plan->parts->reader->look(&look);
	struct dsu_trigger trigger = { channels ? &channels[look.trigger.capture] : NULL,
				       look.trigger };

	if (look.errnum)
		__atomic_store_n(&watcher->errnum, look.errnum, __ATOMIC_RELAXED);
	if (!look.has_trigger)
		return err;
	__atomic_fetch_sub(&watcher->triggers_left, 1, __ATOMIC_RELAXED);
	return dsu_vector_push(&watcher->triggers, trigger) ? err : err ?: dsu_no_memory();
}

struct dsu_error *dsu_watcher_look(struct dsu_watcher *watcher, struct dsu_channel *channels,
				   size_t count, bool now)
{
	__autofree const char **paths = NULL;
	struct dsu_error *err = NULL;
	uint64_t most = 0;

	for (size_t i = 0; i < count; i++)
		most = MAX(most, channels[i].tap.block_bytes);
	if (!most)
		return NULL;
	if (watcher->due == DSU_NEVER)
		watcher->due = dsu_now_ns() + BATCH_NS;
	if (!now && dsu_now_ns() < watcher->due &&
	    most < MIN(DSU_WATCH_BATCH_MAX, watcher->plan->flight_size / 4 ?: DSU_WATCH_BATCH_MAX))
		return NULL;
	watcher->due = DSU_NEVER;
	paths = calloc(count, sizeof(*paths));
	if (!paths)
		return dsu_no_memory();
	for (size_t i = 0; i < count; i++) {
		DSU_TRY(dsu_tap_seal(&channels[i].tap));
		paths[i] = channels[i].tap.writer.path;
	}
	pthread_mutex_lock(&watcher->lock);
	err = decode(watcher, channels, paths, count);
	pthread_mutex_unlock(&watcher->lock);
	for (size_t i = 0; i < count; i++)
		dsu_tap_restart(&channels[i].tap);
	return err;
}

static struct dsu_error *fill_tap(struct dsu_tap *tap, const struct dsu_process_batch *batch)
{
	struct dsu_block block;

	DSU_TRY(dsu_tap_open(tap));
	dsu_writer_put(&tap->writer, DSU_CHUNK_HEADER, &batch->header, sizeof(batch->header));
	dsu_writer_put(&tap->writer, DSU_CHUNK_ENTRIES, batch->catalog->items,
		       batch->catalog->count);
	for (size_t at = 0; at < batch->blocks->count; at += block.size) {
		memcpy(&block, batch->blocks->items + at, sizeof(block));
		dsu_writer_put_block(&tap->writer, &block,
				     batch->blocks->items + at + sizeof(block),
				     DSU_CHUNK_AFTER_GAP);
	}
	for (size_t i = 0; i < ARRAY_SIZE(batch->samples); i++)
		dsu_tap_add_sample(tap, &batch->samples[i]);
	return dsu_tap_seal(tap);
}

struct dsu_error *dsu_watcher_look_at_process(struct dsu_watcher *watcher,
					      const struct dsu_process_batch *batch,
					      uint64_t *trigger_time)
{
	struct dsu_tap tap = { 0 };
	struct dsu_error *err;
	size_t before;

	pthread_mutex_lock(&watcher->lock);
	before = watcher->triggers.count;
	err = fill_tap(&tap, batch) ?:
				      decode(watcher, NULL, (const char *[]){ tap.writer.path }, 1);
	if (watcher->triggers.count > before)
		*trigger_time = watcher->triggers.items[before].event.time;
	dsu_tap_close(&tap);
	pthread_mutex_unlock(&watcher->lock);
	return err;
}

// SPDX-License-Identifier: MIT
#include "record/flight_names.h"

#include <errno.h>
#include "base/packer.h"
#include "base/topology.h"
#include "catalog/catalog.h"
#include "record/sink.h"

#define THREADS_MAX 65536
#define SWEEP_MIN 256
#define NAME_SIZE_MAX (2 * DSU_NAME_MAX)
#define NO_ID UINT32_MAX

/* This is what the blocks so far say of an id. */
struct thread {
	/* The latest event about it was here. */
	uint64_t time;
	uint16_t epoch, stream;
	bool was_left_out;
	bool is_alive, is_in_file;
	/* The file has an earlier thread with this id, and lacks its end. */
	bool owes_end;
	char *name;
};

/* Where a thread's notes go. */
struct placed {
	uint16_t stream;
	uint64_t time;
	const struct dsu_table_slot *slot;
};

enum which {
	ALL,
	ENDED,
	OF_OTHER_EPOCHS,
};

struct note_packer {
	struct dsu_sink *sink;
	struct dsu_packer packer;
};

static struct dsu_cluster_names *cluster_of(struct dsu_flight_names *names,
					    const struct dsu_block *block)
{
	if (!names || !block->generation || block->stream >= dsu_stream_count(names->card))
		return NULL;
	return &names->clusters[block->stream / dsu_streams_per_cluster(names->card)];
}

static bool is_among(const struct thread *thread, enum which which, uint16_t epoch)
{
	if (which == OF_OTHER_EPOCHS)
		return thread->epoch != epoch;
	return which == ALL || (!thread->is_alive && !thread->owes_end);
}

static void forget(struct dsu_table *table, enum which which, uint16_t epoch)
{
	for (size_t i = 0; i < table->capacity; i++) {
		for (struct thread *thread;
		     (thread = table->slots[i].value) && is_among(thread, which, epoch);) {
			dsu_table_remove(table, table->slots[i].key);
			free(thread->name);
			free(thread);
		}
	}
}

/* Firmware may have declared a tracepoint of its own under a hook's name. */
static uint32_t id_of(const struct dsu_catalog *catalog, const char *name, unsigned int fields)
{
	const struct dsu_tracepoint *tp = catalog ? dsu_catalog_find_name(catalog, name) : NULL;

	return dsu_is_thread_hook(tp, fields) ? tp->id : NO_ID;
}

static struct dsu_block last_of(const struct dsu_sink *sink, uint16_t stream)
{
	unsigned int slot = dsu_stream_slot(stream);

	return slot < sink->streams.count ? sink->streams.items[slot].last :
					    (struct dsu_block){ 0 };
}

/* A new image, or a restart of the same, ends all threads. */
static void notice_restart(struct dsu_sink *sink, struct dsu_cluster_names *cluster,
			   const struct dsu_block *block)
{
	struct dsu_block last = last_of(sink, block->stream);
	const struct dsu_catalog *catalog;

	if (block->events_before + block->lost_before <
	    last.events_before + last.lost_before + last.events + last.lost)
		forget(&cluster->by_thread, OF_OTHER_EPOCHS, block->epoch);
	if (block->generation == cluster->generation)
		return;
	forget(&cluster->by_thread, ALL, 0);
	catalog = dsu_table_get(sink->names->catalogs, (struct dsu_key){ 0, block->generation });
	cluster->generation = block->generation;
	cluster->name_id = id_of(catalog, DSU_THREAD_NAME, 2);
	cluster->start_id = id_of(catalog, DSU_THREAD_START, 1);
	cluster->end_id = id_of(catalog, DSU_THREAD_END, 1);
}

/* Gives NULL if there is no room for it. */
static struct thread *thread_of(struct dsu_cluster_names *cluster,
				const struct dsu_record_reader *record)
{
	struct dsu_table *table = &cluster->by_thread;
	uint32_t id = dsu_load32(record->payload);
	/* Thread 0 is another thread on each core. */
	struct dsu_key key = { id ? DSU_CORE_NONE : record->core, id };
	struct thread *thread = dsu_table_get(table, key);

	if (thread || table->count == THREADS_MAX)
		return thread;
	if (table->count >= cluster->sweep_at) {
		forget(table, ENDED, 0);
		cluster->sweep_at = MIN(2 * table->count + SWEEP_MIN, THREADS_MAX - 1);
	}
	thread = calloc(1, sizeof(*thread));
	if (thread && dsu_table_put(table, key, thread))
		return thread;
	free(thread);
	return NULL;
}

static void take(struct dsu_cluster_names *cluster, const struct dsu_block *block,
		 const struct dsu_record_reader *record, bool is_left_out)
{
	bool is_name = record->id == cluster->name_id || record->id == DSU_ID_THREAD_NAME;
	struct thread *thread = thread_of(cluster, record);

	/* The blocks of a board's cores do not come in the order of time. */
	if (!thread || (thread->epoch == block->epoch && thread->time > record->time))
		return;
	free(thread->name);
	thread->name = is_name ? strndup((const char *)record->payload + sizeof(uint32_t),
					 MIN(record->size - sizeof(uint32_t), NAME_SIZE_MAX)) :
				 NULL;
	if (!is_name) {
		thread->owes_end = is_left_out && (thread->owes_end || thread->is_in_file);
		thread->is_in_file = false;
	}
	thread->is_alive = is_name || record->id == cluster->start_id;
	thread->is_in_file |= thread->is_alive && !is_left_out;
	thread->was_left_out = is_left_out;
	thread->time = record->time;
	thread->epoch = block->epoch;
	thread->stream = block->stream;
}

void dsu_flight_names_follow(struct dsu_sink *sink, const struct dsu_block *block,
			     const void *records, bool is_left_out)
{
	struct dsu_cluster_names *cluster = cluster_of(sink->names, block);
	struct dsu_record_reader record = {
		.next = records,
		.end = (const uint8_t *)records + block->size - sizeof(*block),
		.time = block->first,
	};

	if (!cluster)
		return;
	notice_restart(sink, cluster, block);
	if (cluster->name_id == NO_ID)
		return;
	cluster->has_gap |= is_left_out && record.next != record.end;
	while (dsu_record_next(&record) && record.next <= record.end) {
		if (unlikely(record.id == cluster->name_id || record.id == cluster->start_id ||
			     record.id == cluster->end_id || record.id == DSU_ID_THREAD_NAME ||
			     record.id == DSU_ID_THREAD_END) &&
		    record.size >= sizeof(uint32_t))
			take(cluster, block, &record, is_left_out);
	}
}

static const struct dsu_block *earliest_kept(struct dsu_sink *sink, const struct dsu_block *block)
{
	const struct dsu_block *earliest = block;
	const struct dsu_held_block *held;

	STAILQ_FOREACH(held, &sink->held, later)
	{
		if (cluster_of(sink->names, &held->block) == cluster_of(sink->names, block) &&
		    held->block.epoch == block->epoch &&
		    held->block.generation == block->generation &&
		    held->block.first < earliest->first)
			earliest = &held->block;
	}
	return earliest;
}

static int compare_places(const void *left, const void *right)
{
	const struct placed *a = left, *b = right;

	return DSU_COMPARE(a->stream, b->stream) ?: DSU_COMPARE(a->time, b->time);
}

/*
 * On a board, one core's gap may end after another's. What was dropped there keeps its time, since the
 * other core's events before it may be of an earlier thread.
 */
static size_t place_threads(const struct dsu_table *table, const struct dsu_block *earliest,
			    struct placed *places)
{
	size_t count = 0;

	for (const struct dsu_table_slot *slot = table->slots;
	     slot < table->slots + table->capacity; slot++) {
		struct thread *thread = slot->value;

		if (!thread)
			continue;
		thread->is_in_file = thread->is_alive;
		if (!thread->name && !thread->owes_end)
			continue;
		if (thread->epoch != earliest->epoch || thread->time <= earliest->first)
			places[count++] =
				(struct placed){ earliest->stream, earliest->first, slot };
		else if (thread->was_left_out)
			places[count++] = (struct placed){ thread->stream, thread->time, slot };
		thread->was_left_out = false;
	}
	qsort(places, count, sizeof(*places), compare_places);
	return count;
}

static void write_block(struct dsu_packer *packer)
{
	dsu_sink_write(container_of(packer, struct note_packer, packer)->sink, &packer->block,
		       &packer->block + 1);
}

/* The notes get the counts at the gap's end, so that a reader meets the gap first. */
static void begin_stream(struct note_packer *notes, uint16_t stream,
			 const struct dsu_block *earliest)
{
	struct dsu_block *block = &notes->packer.block, last = last_of(notes->sink, stream);
	bool is_earliest = stream == earliest->stream;

	dsu_packer_close(&notes->packer);
	dsu_packer_init(&notes->packer, stream, UINT32_MAX, write_block);
	block->generation = earliest->generation;
	block->epoch = earliest->epoch;
	block->flags = is_earliest ? earliest->flags : 0;
	block->events_before = is_earliest ? earliest->events_before :
					     last.events_before + last.events;
	block->lost_before = is_earliest ? earliest->lost_before : last.lost_before + last.lost;
}

static void put_notes(struct dsu_packer *packer, const struct placed *place)
{
	struct thread *thread = place->slot->value;
	struct dsu_key key = place->slot->key;
	char payload[sizeof(uint32_t) + NAME_SIZE_MAX + 1];
	char *text = mempcpy(payload, &(uint32_t){ key.low }, sizeof(uint32_t));

	if (thread->owes_end)
		dsu_packer_put(packer, place->time, key.high, 0,
			       &(struct dsu_content){ DSU_ID_THREAD_END, text - payload, payload });
	if (thread->name)
		dsu_packer_put(packer, place->time, key.high, 0,
			       &(struct dsu_content){ DSU_ID_THREAD_NAME,
						      stpcpy(text, thread->name) + 1 - payload,
						      payload });
	thread->owes_end = false;
}

void dsu_flight_names_repeat(struct dsu_sink *sink, const struct dsu_block *block)
{
	struct dsu_cluster_names *cluster = cluster_of(sink->names, block);
	__autofree struct note_packer *notes = NULL;
	__autofree struct placed *places = NULL;
	const struct dsu_block *earliest;
	size_t count;

	if (!cluster || !cluster->has_gap)
		return;
	cluster->has_gap = false;
	earliest = earliest_kept(sink, block);
	notice_restart(sink, cluster, block);
	notice_restart(sink, cluster, earliest);
	if (!cluster->by_thread.count)
		return;
	notes = calloc(1, sizeof(*notes));
	places = calloc(cluster->by_thread.count, sizeof(*places));
	if (!notes || !places) {
		sink->writer.errnum = ENOMEM;
		return;
	}
	notes->sink = sink;
	count = place_threads(&cluster->by_thread, earliest, places);
	for (size_t i = 0; i < count; i++) {
		if (!i || places[i].stream != places[i - 1].stream)
			begin_stream(notes, places[i].stream, earliest);
		put_notes(&notes->packer, &places[i]);
	}
	dsu_packer_close(&notes->packer);
}

void dsu_flight_names_free(struct dsu_flight_names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(names->clusters); i++) {
		forget(&names->clusters[i].by_thread, ALL, 0);
		dsu_table_free(&names->clusters[i].by_thread, false);
	}
}

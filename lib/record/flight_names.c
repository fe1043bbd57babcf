// SPDX-License-Identifier: MIT
#include "record/flight_names.h"

#include <errno.h>
#include "base/packer.h"
#include "base/topology.h"
#include "catalog/catalog.h"
#include "record/sink.h"

#define SUBJECTS_MAX 65536
#define SWEEP_MIN 256
#define NAME_SIZE_MAX (2 * DSU_NAME_MAX)

/* A priority changes often, on any core. So its latest event is remembered apart from the others. */
enum part {
	IDENTITY,
	PRIORITY,
	PARTS,
};

struct latest {
	uint64_t time;
	uint16_t epoch, stream;
	bool was_left_out;
};

/* This is what the blocks so far say of the id of a thread, an object or an interrupt. */
struct subject {
	struct latest latest[PARTS];
	bool is_alive, is_in_file;
	/* The file has an earlier one with this id, and lacks its end. */
	bool owes_end;
	bool has_values;
	uint32_t values[3];
	char *name;
};

/* Where the notes of a part go. */
struct placed {
	uint16_t stream;
	uint64_t time;
	enum part part;
	const struct dsu_table_slot *slot;
};

enum which {
	ALL,
	ENDED,
	OF_OTHER_EPOCHS,
};

struct note_packer {
	struct dsu_sink *sink;
	/* The next notes get this time and this core. */
	uint64_t time;
	unsigned int core;
	struct dsu_packer packer;
};

static struct dsu_cluster_names *cluster_of(struct dsu_flight_names *names,
					    const struct dsu_block *block)
{
	if (!names || !block->generation || block->stream >= dsu_stream_count(names->card))
		return NULL;
	return &names->clusters[block->stream / dsu_streams_per_cluster(names->card)];
}

static bool is_among(const struct subject *subject, enum which which, uint16_t epoch)
{
	if (which == OF_OTHER_EPOCHS)
		return subject->latest[IDENTITY].epoch != epoch &&
		       subject->latest[PRIORITY].epoch != epoch;
	return which == ALL || (!subject->is_alive && !subject->owes_end);
}

static void forget(struct dsu_table *table, enum which which, uint16_t epoch)
{
	for (size_t i = 0; i < table->capacity; i++) {
		for (struct subject *subject;
		     (subject = table->slots[i].value) && is_among(subject, which, epoch);) {
			dsu_table_remove(table, table->slots[i].key);
			free(subject->name);
			free(subject);
		}
	}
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
		forget(&cluster->by_subject, OF_OTHER_EPOCHS, block->epoch);
	if (block->generation == cluster->generation)
		return;
	forget(&cluster->by_subject, ALL, 0);
	catalog = dsu_table_get(sink->names->catalogs, (struct dsu_key){ 0, block->generation });
	cluster->generation = block->generation;
	memset(cluster->was_full, 0, sizeof(cluster->was_full));
	dsu_hooks_bind(&cluster->hooks, catalog);
}

/* Gives NULL if there is no room for it. */
static struct subject *subject_of(struct dsu_cluster_names *cluster, struct dsu_key key,
				  uint16_t epoch)
{
	struct dsu_table *table = &cluster->by_subject;
	struct subject *subject = dsu_table_get(table, key);

	if (subject || table->count == SUBJECTS_MAX)
		return subject;
	if (table->count >= cluster->sweep_at) {
		forget(table, ENDED, 0);
		cluster->sweep_at = MIN(2 * table->count + SWEEP_MIN, SUBJECTS_MAX - 1);
	}
	subject = calloc(1, sizeof(*subject));
	if (!subject || !dsu_table_put(table, key, subject)) {
		free(subject);
		return NULL;
	}
	subject->latest[IDENTITY].epoch = subject->latest[PRIORITY].epoch = epoch;
	return subject;
}

/* The blocks of a board's cores do not come in the order of time. */
static bool becomes_latest(struct latest *latest, const struct latest *event)
{
	if (latest->epoch == event->epoch && latest->time > event->time)
		return false;
	*latest = *event;
	return true;
}

static void take_values(struct subject *subject, const struct dsu_statement *said)
{
	subject->has_values = said->has_values;
	memcpy(subject->values, said->values, sizeof(said->values));
}

static void take(struct subject *subject, const struct dsu_statement *said,
		 const struct latest *event)
{
	bool is_anew = said->begins || said->ends, is_thread = said->subject == DSU_SUBJECT_THREAD;
	bool is_priority = is_thread && said->has_values;

	if (is_thread && is_anew && becomes_latest(&subject->latest[PRIORITY], event))
		subject->has_values = false;
	if (!becomes_latest(&subject->latest[is_priority ? PRIORITY : IDENTITY], event)) {
		/* An object's name may have come before its creation on another core. */
		if (!is_thread && said->has_values && subject->is_alive && !subject->has_values)
			take_values(subject, said);
		return;
	}
	if (said->has_values || (is_anew && !is_thread))
		take_values(subject, said);
	if (said->name || is_anew) {
		free(subject->name);
		subject->name = said->name ? strndup(said->name, NAME_SIZE_MAX) : NULL;
	}
	if (is_anew) {
		subject->owes_end = event->was_left_out &&
				    (subject->owes_end || subject->is_in_file);
		subject->is_in_file = false;
	}
	subject->is_alive = !said->ends;
	subject->is_in_file |= subject->is_alive && !event->was_left_out;
}

static void follow_record(struct dsu_cluster_names *cluster, const struct dsu_block *block,
			  const struct dsu_record_reader *record, bool is_left_out)
{
	struct dsu_content content = { record->id, record->size, record->payload };
	struct dsu_statement said;
	struct subject *subject;

	/* The card's own table has been full, and its note may be dropped here. */
	for (enum dsu_kept_table which = 0; which < DSU_KEPT_TABLES; which++) {
		const struct dsu_content *note = &dsu_table_full_notes[which];

		cluster->was_full[which] |= content.id == note->id && content.size == note->size &&
					    !memcmp(content.payload, note->payload, note->size);
	}
	if (!dsu_statement_read(&cluster->hooks, &content, &said))
		return;
	subject = subject_of(cluster, dsu_subject_key(said.subject, said.id, record->core),
			     block->epoch);
	if (subject)
		take(subject, &said,
		     &(struct latest){ record->time, block->epoch, block->stream, is_left_out });
	else
		cluster->was_full[dsu_table_of(said.subject)] |= !said.ends;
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
	if (!cluster->hooks.id_bits)
		return;
	cluster->has_gap |= is_left_out && record.next != record.end;
	while (dsu_record_next(&record) && record.next <= record.end) {
		if (unlikely(dsu_may_be_hook(&cluster->hooks, record.id) ||
			     record.id >= DSU_ID_THREAD_NAME))
			follow_record(cluster, block, &record, is_left_out);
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

	return DSU_COMPARE(a->stream, b->stream)     ?:
		       DSU_COMPARE(a->time, b->time) ?:
						       DSU_COMPARE(a->part, b->part);
}

static struct dsu_statement statement_of(const struct dsu_table_slot *slot, enum part part)
{
	const struct subject *subject = slot->value;
	enum dsu_subject kind = dsu_key_subject(slot->key);
	struct dsu_statement statement = {
		.subject = kind,
		.id = slot->key.low,
		.ends = part == IDENTITY && subject->owes_end,
		.has_values = subject->has_values &&
			      part == (kind == DSU_SUBJECT_THREAD ? PRIORITY : IDENTITY),
		.name = part == IDENTITY ? subject->name : NULL,
	};

	memcpy(statement.values, subject->values, sizeof(statement.values));
	return statement;
}

/*
 * On a board, one core's gap may end after another's. What was dropped there keeps its time, since the
 * other core's events before it may be of an earlier thread. Gives false if the part needs no note.
 */
static bool place_part(const struct dsu_table_slot *slot, enum part part,
		       const struct dsu_block *earliest, struct placed *place)
{
	struct dsu_statement owed = statement_of(slot, part);
	struct subject *subject = slot->value;
	struct latest *latest = &subject->latest[part];
	bool was_left_out = latest->was_left_out;

	subject->is_in_file = subject->is_alive;
	if (!owed.name && !owed.ends && !owed.has_values)
		return false;
	latest->was_left_out = false;
	if (latest->epoch != earliest->epoch || latest->time <= earliest->first) {
		*place = (struct placed){ earliest->stream, earliest->first, part, slot };
		return true;
	}
	*place = (struct placed){ latest->stream, latest->time, part, slot };
	return was_left_out;
}

static size_t place_all(const struct dsu_table *table, const struct dsu_block *earliest,
			struct placed *places)
{
	size_t count = 0;

	for (size_t i = 0; i < table->capacity; i++) {
		for (enum part part = 0; table->slots[i].value && part < PARTS; part++)
			count += place_part(&table->slots[i], part, earliest, &places[count]);
	}
	/* This place has no slot, and stands for the tables that have been full. */
	places[count++] = (struct placed){ earliest->stream, earliest->first, PARTS, NULL };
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

static void put_note(void *context, const struct dsu_content *note)
{
	struct note_packer *notes = context;

	dsu_packer_put(&notes->packer, notes->time, notes->core, 0, note);
}

static void put_notes(struct note_packer *notes, const struct dsu_cluster_names *cluster,
		      const struct placed *place)
{
	struct dsu_statement statement;

	notes->time = place->time;
	notes->core = place->slot ? dsu_key_core(place->slot->key) : DSU_CORE_NONE;
	if (!place->slot) {
		for (enum dsu_kept_table which = 0; which < DSU_KEPT_TABLES; which++) {
			if (cluster->was_full[which])
				put_note(notes, &dsu_table_full_notes[which]);
		}
		return;
	}
	statement = statement_of(place->slot, place->part);
	dsu_statement_tell(&statement, put_note, notes);
	if (statement.ends)
		((struct subject *)place->slot->value)->owes_end = false;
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
	if (!cluster->by_subject.count)
		return;
	notes = calloc(1, sizeof(*notes));
	places = calloc(PARTS * cluster->by_subject.count + 1, sizeof(*places));
	if (!notes || !places) {
		sink->writer.errnum = ENOMEM;
		return;
	}
	notes->sink = sink;
	count = place_all(&cluster->by_subject, earliest, places);
	for (size_t i = 0; i < count; i++) {
		if (!i || places[i].stream != places[i - 1].stream)
			begin_stream(notes, places[i].stream, earliest);
		put_notes(notes, cluster, &places[i]);
	}
	dsu_packer_close(&notes->packer);
}

void dsu_flight_names_free(struct dsu_flight_names *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(names->clusters); i++) {
		forget(&names->clusters[i].by_subject, ALL, 0);
		dsu_table_free(&names->clusters[i].by_subject, false);
	}
}

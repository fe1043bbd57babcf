// SPDX-License-Identifier: MIT
/* The blocks of one stream, as events. */
#include "input/ctf/stream.h"

#include <errno.h>
#include "base/file.h"

static void stamp_by_reference(struct dsu_event *event, struct dsu_time_base *reference,
			       uint64_t cycles)
{
	const struct dsu_clock_segment *segment = reference->fit->segments.items;
	const struct dsu_clock_knot *knots = segment->knots.items;

	event->segment = segment;
	event->cycles = cycles;
	/* The cycles are in order, so this only evens out the map's rounding. */
	event->ts = MAX(event->ts, dsu_clock_map(segment, cycles) + reference->offset);
	/* The fit could not know how far the trace reaches beyond the samples. */
	if (cycles < knots->cycles || cycles > knots[segment->knots.count - 1].cycles)
		reference->fit->bound_ns =
			MAX(reference->fit->bound_ns, dsu_clock_bound(segment, cycles));
}

bool dsu_ctf_stamp(struct dsu_event *event, const struct dsu_ctf_stream *stream, uint64_t cycles)
{
	const struct dsu_time_base *base = &stream->trace->base;
	int64_t ns;

	if (base->reference && stream->facts.clock.hz) {
		stamp_by_reference(event, base->reference, cycles);
		return true;
	}
	if (!dsu_ctf_time_ns(&stream->facts.clock, cycles, &ns) ||
	    __builtin_sub_overflow(ns, base->own_offset, &ns) ||
	    __builtin_add_overflow(ns, base->offset, &ns) || ns < DSU_TS_MIN || ns > DSU_TS_MAX)
		return false;
	event->ts = ns;
	return true;
}

bool dsu_ctf_fill_event(struct dsu_event *event, const struct dsu_ctf_stream *stream,
			const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			uint64_t time, const struct dsu_ctf_place *place)
{
	struct dsu_ctf_trace *trace = stream->trace;

	trace->fields.of = trace->context.of = NULL;
	event->class = class->class;
	event->source = stream->source;
	event->handle = record;
	/* In a trace that dsutrace merge wrote, the packet has the cluster and the context the core. */
	if (trace->card) {
		uint64_t core = class->core ? dsu_ctf_member(class, record, class->core) :
					      DSU_CORE_NONE;

		event->source = dsu_card_source(trace->card, place->cpu, core) ?: stream->source;
		event->cycles = class->cycles ? dsu_ctf_member(class, record, class->cycles) : 0;
		event->generation = place->generation;
	} else if (stream->has_cpus_in_events) {
		struct dsu_key cpu = { .low = dsu_ctf_cpu_of(class, record) };

		event->source = dsu_table_get(&stream->sources, cpu) ?: stream->source;
	}
	return dsu_ctf_stamp(event, stream, time);
}

/* The stream is decoded after all, without the records that the cache has given. */
static void do_without_cache(struct dsu_ctf_stream *self)
{
	self->blocks.count = --self->next_block;
	dsu_vector_for_each(block, &self->blocks)
		self->progress.delivered += block->records;
	self->trace->reading->descriptors += ++self->descriptors;
	dsu_ctf_rewind(self, 0);
}

static bool load_block(struct dsu_ctf_stream *self, struct dsu_ctf_block *block)
{
	struct dsu_ctf_reading *reading = self->trace->reading;
	struct dsu_timeline *timeline = reading->timeline;

	self->data = block->data ?: malloc(block->size + DSU_CTF_SLACK);
	if (block->data) {
		block->data = NULL;
	} else if (!self->data) {
		timeline->out_of_memory = true;
		return false;
	} else if (!block->spilled) {
		memset(self->data + block->size, 0, DSU_CTF_SLACK);
		if (!dsu_ctf_cache_read(&reading->cache, block, self->data)) {
			do_without_cache(self);
			return false;
		}
	} else if (dsu_read_at(reading->spill, self->data, block->size, block->spilled - 1) !=
		   (ssize_t)block->size) {
		timeline->damage.errnum = EIO;
		timeline->input_failure = "cannot read a temporary file back (set TMPDIR)";
		return false;
	}
	self->cursor = dsu_ctf_cursor_on(self->data, block->size);
	return true;
}

/* A block with damage is never passed over, so that a reading tells the same with the cache as without. */
static bool next_block(struct dsu_ctf_stream *self, int64_t not_before)
{
	while (!dsu_timeline_has_failed(self->trace->timeline)) {
		struct dsu_event last = { .ts = INT64_MIN };
		struct dsu_ctf_block *block;

		free(self->data);
		self->data = NULL;
		self->cursor = (struct dsu_ctf_cursor){ 0 };
		if (self->next_block == self->blocks.count && !self->ended)
			dsu_ctf_decode_block(self, false);
		if (self->next_block == self->blocks.count)
			break;
		block = &self->blocks.items[self->next_block++];
		if (not_before != INT64_MIN && !block->has_damage &&
		    dsu_ctf_stamp(&last, self, block->last_time) && last.ts < not_before) {
			free(block->data);
			block->data = NULL;
		} else if (load_block(self, block)) {
			return true;
		}
	}
	return false;
}

static void report_damage(struct dsu_ctf_stream *self, const struct dsu_ctf_record *record)
{
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(record->data, record->size);
	const struct dsu_ctf_damage *damage = dsu_ctf_take(&in, sizeof(*damage));

	if (!damage)
		return;
	self->trace->damaged = true;
	if (damage->packet < self->packets.count)
		self->packets.items[damage->packet]->left_out = true;
	dsu_damage_report(&self->trace->timeline->damage, damage->bytes, "%s",
			  dsu_ctf_take_text(&in));
}

static bool give_note(struct dsu_ctf_stream *self, const struct dsu_ctf_record *record)
{
	unsigned int note = record->kind == DSU_CTF_RECORD_LOST ? DSU_NOTE_LOST : DSU_NOTE_SKIPPED;
	struct dsu_event *event = &self->feed.event;

	memcpy(self->note, record->data, MIN(record->size, sizeof(self->note)));
	event->class = self->trace->timeline->notes[note];
	event->source = self->source;
	event->payload = (const uint8_t *)self->note;
	event->size = dsu_notes[note].size;
	event->generation = self->trace->card ? self->place.generation : 0;
	return dsu_ctf_stamp(event, self, record->time);
}

/* The times were in range on the trace's own clock, but the offset of another input can move them out. */
static void report_range(struct dsu_ctf_stream *self)
{
	self->trace->damaged = true;
	if (!self->has_left_range)
		dsu_damage_report(&self->trace->timeline->damage, 1,
				  "%s: events with a time that is out of range are left out",
				  self->trace->folders.items[0]);
	self->has_left_range = true;
}

/* It gives whether the feed's event now stands for @record. */
static bool take_record(struct dsu_ctf_stream *self, const struct dsu_ctf_record *record)
{
	const struct dsu_ctf_class *class;

	if (unlikely(record->kind == DSU_CTF_RECORD_PACKET)) {
		memcpy(&self->place, record->data, MIN(record->size, sizeof(self->place)));
		return false;
	}
	if (unlikely(record->kind == DSU_CTF_RECORD_DAMAGE)) {
		report_damage(self, record);
		return false;
	}
	if (unlikely(!self->source))
		return false;
	class = dsu_ctf_class_of(self, record);
	self->feed.event.thread = record->thread;
	if (class ? dsu_ctf_fill_event(&self->feed.event, self, class, record, record->time,
				       &self->place) :
		    give_note(self, record))
		return true;
	report_range(self);
	return false;
}

static void advance(struct dsu_feed *feed, int64_t not_before)
{
	struct dsu_ctf_stream *self = container_of(feed, struct dsu_ctf_stream, feed);

	for (;;) {
		const struct dsu_ctf_record *record = dsu_ctf_take_record(&self->cursor);

		if (record && take_record(self, record))
			return;
		if (!record && !next_block(self, not_before))
			break;
	}
	feed->event.ts = DSU_END_OF_TIME;
}

/* The stream is its trace's. */
static void close_feed(struct dsu_feed *feed)
{
	(void)feed;
}

void dsu_ctf_add_feed(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_trace *trace = stream->trace;

	trace->starts_late |= dsu_ctf_starts_late(stream);
	dsu_vector_for_each(packet, &stream->packets) {
		if (!dsu_ctf_has_discarded(*packet))
			continue;
		if (trace->card)
			trace->timeline->cards.items[trace->card->index]->has_losses = true;
		else
			trace->timeline->has_early_notes = true;
	}
	dsu_vector_for_each(cpu, &stream->cpus) {
		const struct dsu_source *source =
			trace->card ? dsu_card_source(trace->card, DSU_STREAM_CARD, DSU_CORE_NONE) :
				      dsu_ctf_source(trace, stream->facts.id, *cpu);

		stream->source = stream->source ?: source;
		if (source && stream->has_cpus_in_events)
			trace->timeline->out_of_memory |= !dsu_table_put(
				&stream->sources, (struct dsu_key){ .low = *cpu }, (void *)source);
	}
	stream->feed = (struct dsu_feed){ .advance = advance, .close = close_feed };
	dsu_timeline_add_direct_feed(trace->timeline, &stream->feed);
}

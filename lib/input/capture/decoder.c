// SPDX-License-Identifier: MIT
#include "input/capture/decoder.h"

#include <inttypes.h>
#include "base/topology.h"
#include "catalog/image.h"

#define RUN_EVENTS 32
/* This is a prime. */
#define SEEN_CHUNKS_MAX 4093

_Static_assert(DSU_ID_TABLE_FULL - DSU_ID_THREAD_NAME == DSU_NOTE_TABLE_FULL - DSU_NOTE_THREAD_NAME,
	       "the notes of repeated state are in the order of their records");

struct dsu_decoder {
	/* The feed's event has the time and the clock of the latest one, also after a run. */
	struct dsu_feed *feed;
	struct dsu_event run[RUN_EVENTS];
	struct dsu_record_reader reader;
	const struct dsu_class **classes;
	uint32_t id_count, cores;
	const struct dsu_source *sources;
	struct dsu_clock_piece piece;
	uint64_t piece_until;

	/* Only to be read: a feed may run in another thread. */
	const struct dsu_timeline *timeline;
	const struct dsu_card *card;
	struct dsu_capture_input *input;
	const struct dsu_stream_extent *extent;
	unsigned int slot;
	bool is_process;
	/* The events, decoded or lost, that the blocks so far account for. */
	uint64_t accounted;
	/* To be announced before the block's first record. */
	uint64_t missing;
	bool was_reset, passed_over;
	/* The test pattern's next word, unless blocks were left out on purpose. */
	uint64_t pattern_word;
	bool pattern_unknown;
	/* The latest switch that was given. */
	const struct dsu_class *switched;
	struct dsu_wire_switch last_switch;
	uint32_t threads[DSU_CORE_NONE + 1];
	uint8_t note[2 * DSU_NAME_MAX + 64];
	struct dsu_chunk_walk walk;
	/* The records follow, with room for those of the stream's largest block. */
	struct dsu_block block[];
};

static void report_damage(const struct dsu_decoder *self, uint64_t bytes, const char *what)
{
	dsu_damage_report(self->timeline->batches.damage, bytes,
			  "%s: the block at offset %" PRIu64 " %s; the rest is read",
			  self->card->capture.path, self->walk.offset, what);
}

static void choose_piece(struct dsu_decoder *self, uint64_t cycles)
{
	self->piece = *dsu_clock_piece(self->feed->event.segment, cycles, &self->piece_until);
}

static inline int64_t time_of(struct dsu_decoder *self, uint64_t cycles, int64_t previous)
{
	int64_t ts;

	if (unlikely(cycles >= self->piece_until))
		choose_piece(self, cycles);
	ts = dsu_time_base_map(&self->card->base, dsu_piece_map(&self->piece, cycles));
	/* Two epochs may overlap by their bounds, yet a stream's order is certain. */
	return MAX(previous, ts);
}

/* What is wrong with the block whose head was just found, or NULL once it has been read. */
static const char *read_block(struct dsu_decoder *self, const struct dsu_clock_segment *segment)
{
	const struct dsu_block *block = self->block;
	const struct dsu_event *event = &self->feed->event;

	if (!dsu_walk_payload(&self->walk, self->block))
		return "is damaged";
	if (!dsu_block_records_valid(block) ||
	    (event->segment == segment && block->first < event->cycles))
		return "came garbled from the card";
	if (block->events && dsu_capture_catalog_index(&self->card->capture, block->generation) < 0)
		return "belongs to an image whose catalogue is missing";
	return NULL;
}

static void enter_block(struct dsu_decoder *self, const struct dsu_clock_segment *segment)
{
	const struct dsu_block *block = self->block;
	ssize_t catalog = dsu_capture_catalog_index(&self->card->capture, block->generation);
	uint64_t before = block->events_before + block->lost_before;

	self->was_reset = before < self->accounted;
	self->missing = before - (self->was_reset ? 0 : self->accounted);
	self->accounted = dsu_accounted_after(block);
	self->pattern_unknown |= self->passed_over ||
				 self->walk.head.chunk.flags & DSU_CHUNK_AFTER_GAP;
	self->passed_over = false;
	self->classes = catalog < 0 ? NULL : self->input->classes[catalog];
	self->id_count = catalog < 0 ? 0 : self->card->capture.catalogs.items[catalog]->id_count;
	self->reader = dsu_block_records(block);
	memset(self->threads, 0, self->cores * sizeof(*self->threads));
	/* A host thread's other events, from LTTng, have none. */
	self->feed->event.generation = self->is_process ? 0 : block->generation;
	self->feed->event.segment = segment;
	self->feed->event.cycles = block->first;
	choose_piece(self, block->first);
}

static bool ends_before(const struct dsu_decoder *self, uint32_t epoch, uint64_t cycles, int64_t ts)
{
	const struct dsu_clock_segment *segment = dsu_clock_segment(&self->card->clock, epoch);

	return segment && dsu_time_base_map(&self->card->base, dsu_clock_map(segment, cycles)) < ts;
}

static void leap_towards(struct dsu_decoder *self, int64_t ts)
{
	dsu_vector_for_each(mark, &self->extent->marks) {
		if (!ends_before(self, mark->epoch, mark->last, ts))
			return;
		self->walk.next = MAX(self->walk.next, mark->offset);
	}
}

static struct dsu_seen_chunk *seen_at(const struct dsu_decoder *self, uint64_t offset)
{
	return &self->input->seen[(uint32_t)(offset / sizeof(uint32_t)) %
				  (uint32_t)self->input->seen_count];
}

/* The next chunk that is a block of our stream. */
static bool walk_on(struct dsu_decoder *self)
{
	struct dsu_chunk_walk *walk = &self->walk;

	for (;;) {
		struct dsu_seen_chunk *seen = seen_at(self, walk->next);

		if (seen->offset == walk->next && seen->next && seen->slot != self->slot) {
			walk->next = seen->next;
			continue;
		}
		if (!dsu_walk_next(walk))
			return false;
		seen = seen_at(self, walk->offset);
		*seen = (struct dsu_seen_chunk){ walk->offset, walk->next, UINT_MAX };
		if (walk->head.chunk.kind == DSU_CHUNK_BLOCK)
			seen->slot = dsu_stream_slot(walk->head.block.stream);
		if (seen->slot == self->slot)
			return true;
	}
}

/* The file may have had to make way for others since the last block. */
static bool have_file(struct dsu_decoder *self)
{
	struct dsu_error *err = dsu_pool_reopen(self->input);

	self->walk.fd = self->card->capture.fd;
	if (!err)
		return true;
	dsu_damage_report_error(self->timeline->batches.damage, self->walk.end - self->walk.next,
				"went away while it was being read: ", err);
	dsu_error_free(err);
	return false;
}

static bool next_block(struct dsu_decoder *self, int64_t not_before)
{
	const struct dsu_chunk_head *head = &self->walk.head;
	const struct dsu_card *card = self->card;

	leap_towards(self, not_before);
	if (self->walk.next >= self->walk.end || !have_file(self))
		return false;
	while (walk_on(self)) {
		uint32_t epoch = dsu_block_epoch(self->extent, self->walk.offset, &head->block);
		const struct dsu_clock_segment *segment = dsu_clock_segment(&card->clock, epoch);
		const char *fault = "came garbled from the card";

		if (head->block.size == head->chunk.size &&
		    head->block.size <= self->extent->block_max &&
		    (self->is_process ?
			     dsu_block_shape_valid(&head->block) :
			     dsu_block_header_valid(&head->block, &card->capture.header.card))) {
			/* Only a marker can lie in an epoch that has no segment. */
			if (!segment)
				continue;
			if (ends_before(self, epoch, head->block.last, not_before)) {
				self->passed_over = true;
				self->accounted = dsu_accounted_after(&head->block);
				continue;
			}
			fault = read_block(self, segment);
		}
		if (!fault) {
			enter_block(self, segment);
			return true;
		}
		report_damage(self, sizeof(head->chunk) + head->chunk.size, fault);
	}
	return false;
}

/* The payload is in self->note, up to @end. */
static bool give_note(struct dsu_decoder *self, enum dsu_note note, uint8_t core,
		      const uint8_t *end)
{
	struct dsu_event *event = &self->feed->event;

	event->class = self->timeline->notes[note];
	event->source = &self->sources[self->is_process ? 0 : MIN(core, self->cores)];
	event->thread = self->threads[core];
	event->payload = self->note;
	event->size = end - self->note;
	event->cycles = self->reader.time;
	event->ts = time_of(self, event->cycles, event->ts);
	return true;
}

/* A number, and the length of the @cycles that end now. Gives the end of what it wrote. */
static uint8_t *write_lasting(struct dsu_decoder *self, uint64_t number, uint64_t cycles)
{
	const struct dsu_clock_segment *segment = self->feed->event.segment;
	uint64_t now = self->reader.time;
	uint64_t fields[] = { number, dsu_clock_map(segment, now) -
					      dsu_clock_map(segment, now - MIN(cycles, now)) };

	return mempcpy(self->note, fields, sizeof(fields));
}

static bool give_lasting(struct dsu_decoder *self, enum dsu_note note, uint8_t core,
			 uint64_t number, uint64_t cycles)
{
	write_lasting(self, number, cycles);
	return give_note(self, note, core, self->note + dsu_notes[note].size);
}

static bool give_gap(struct dsu_decoder *self)
{
	bool on_purpose = self->walk.head.chunk.flags & DSU_CHUNK_AFTER_GAP ||
			  self->block->flags & DSU_BLOCK_AFTER_GAP;
	const struct dsu_card_info *info = &self->card->capture.header.card;
	unsigned int place = (self->slot - 1) % dsu_streams_per_cluster(info);
	bool of_a_core = info->capabilities & DSU_CAP_CORE_STREAMS && self->slot;
	uint8_t core = of_a_core && place < self->cores ? place : DSU_CORE_NONE;
	uint64_t missing = self->missing;

	if (self->was_reset) {
		self->was_reset = false;
		return give_note(self, DSU_NOTE_RESET, core, self->note);
	}
	self->missing = 0;
	return missing &&
	       give_lasting(self, on_purpose ? DSU_NOTE_SKIPPED : DSU_NOTE_LOST, core, missing, 0);
}

static bool give_fault(struct dsu_decoder *self)
{
	struct dsu_wire_fault fault;
	char *end = mempcpy(self->note, self->reader.payload, offsetof(typeof(fault), cause));

	memcpy(&fault, self->reader.payload, sizeof(fault));
	end = stpcpy(end, dsu_fault_cause_name(fault.cause)) + 1;
	return give_note(self, DSU_NOTE_FAULT, self->reader.core, (uint8_t *)end);
}

static bool give_switch(struct dsu_decoder *self)
{
	struct dsu_wire_switch change;
	char *end;

	memcpy(&change, self->reader.payload, sizeof(change));
	if (change.id >= self->id_count || !self->classes[change.id])
		return false;
	/* All the logs of a provider are switched at once, and that is told once. */
	if (self->switched && change.id != self->last_switch.id &&
	    change.enabled == self->last_switch.enabled &&
	    !strcmp(self->switched->name, self->classes[change.id]->name))
		return false;
	self->switched = self->classes[change.id];
	self->last_switch = change;
	end = stpcpy((char *)self->note, self->classes[change.id]->name) + 1;
	*end++ = (char)(change.enabled != 0);
	return give_note(self, DSU_NOTE_SWITCH, DSU_CORE_NONE, (uint8_t *)end);
}

static bool give_pattern(struct dsu_decoder *self)
{
	const struct dsu_record_reader *record = &self->reader;
	uint64_t word = dsu_load64(record->payload), wrong = record->size % sizeof(word);

	/* A card that has been reset begins again. */
	if (word != self->pattern_word && !self->pattern_unknown && word)
		report_damage(self, 0, "does not follow on in the test pattern");
	for (size_t at = 0; at + sizeof(word) <= record->size;
	     at += sizeof(word), word += DSU_PATTERN_STEP)
		wrong |= dsu_load64(record->payload + at) ^ word;
	self->pattern_word = word;
	self->pattern_unknown = wrong;
	if (wrong)
		report_damage(self, record->size, "has a wrong word in the test pattern");
	return !wrong && give_lasting(self, DSU_NOTE_PATTERN, record->core, record->size, 0);
}

static bool give_sample(struct dsu_decoder *self)
{
	struct dsu_wire_sample sample;
	char *end;

	memcpy(&sample, self->reader.payload, sizeof(sample));
	end = (char *)write_lasting(self, sample.pc, sample.cycles);
	end = stpcpy(end, dsu_core_state_names[MIN(sample.state, DSU_CORE_UNKNOWN)]) + 1;
	return give_note(self, DSU_NOTE_SAMPLE, self->reader.core, (uint8_t *)end);
}

static bool give_counts(struct dsu_decoder *self)
{
	const struct dsu_wire_counts *head = (const void *)self->reader.payload;
	size_t width = (self->reader.size - sizeof(*head)) / DSU__PMU_COUNTERS;
	uint64_t counts[DSU__PMU_COUNTERS] = { 0 };
	char *end;

	if (head->group - 1U >= DSU__PMU_GROUP_COUNT || width > sizeof(*counts))
		return false;
	for (size_t i = 0; i < DSU__PMU_COUNTERS; i++)
		memcpy(&counts[i], (const uint8_t *)(head + 1) + i * width, width);
	end = mempcpy(self->note, counts, sizeof(counts));
	end = stpcpy(end, dsu_counted_context_names[MIN(head->context, DSU_COUNTED_MIXED)]) + 1;
	return give_note(self, DSU_NOTE_COUNTS + head->group - 1, self->reader.core,
			 (uint8_t *)end);
}

/* The record's payload is the note's. */
static bool give_verbatim(struct dsu_decoder *self, enum dsu_note note)
{
	const struct dsu_record_reader *record = &self->reader;

	return record->size <= sizeof(self->note) &&
	       dsu_payload_valid(&dsu_notes[note], record->payload, record->size) &&
	       give_note(self, note, record->core,
			 mempcpy(self->note, record->payload, record->size));
}

/* False if the record makes no event. */
static bool give_control(struct dsu_decoder *self)
{
	const struct dsu_record_reader *record = &self->reader;
	uint64_t number = dsu_load64(record->payload);

	if (record->id == DSU_ID_THREAD && record->size >= sizeof(uint32_t) &&
	    record->core < self->cores)
		self->threads[record->core] = number;
	if (record->id == DSU_ID_UNTRACED)
		return self->is_process && give_verbatim(self, DSU_NOTE_UNTRACED);
	if (record->id >= DSU_ID_THREAD_NAME && record->id <= DSU_ID_TABLE_FULL)
		return give_verbatim(self, record->id - DSU_ID_THREAD_NAME + DSU_NOTE_THREAD_NAME);
	if (record->size < sizeof(number))
		return false;
	switch (record->id) {
	case DSU_ID_LOST:
		return record->size >= sizeof(struct dsu_wire_lost) &&
		       give_lasting(self, DSU_NOTE_LOST, record->core, number,
				    dsu_load64(record->payload + sizeof(number)));
	case DSU_ID_STALL:
		return give_lasting(self, DSU_NOTE_STALL, record->core, number, number);
	case DSU_ID_SIM_LAG:
		return give_lasting(self, DSU_NOTE_SIM_LAG, record->core, number, number);
	case DSU_ID_RATE:
		return give_lasting(self, DSU_NOTE_RATE, record->core, number, 0);
	case DSU_ID_FAULT:
		return record->size >= sizeof(struct dsu_wire_fault) && give_fault(self);
	case DSU_ID_PATTERN:
		return give_pattern(self);
	case DSU_ID_SWITCH:
		return give_switch(self);
	case DSU_ID_SAMPLE:
		return record->size >= sizeof(struct dsu_wire_sample) && give_sample(self);
	case DSU_ID_COUNTS:
		return give_counts(self);
	default:
		return false;
	}
}

/* NULL unless the record is an event that fits its tracepoint. */
static inline const struct dsu_class *class_of(const struct dsu_decoder *self,
					       const struct dsu_record_reader *record)
{
	const struct dsu_class *class = record->id < self->id_count ? self->classes[record->id] :
								      NULL;

	if (unlikely(!class || record->core >= self->cores))
		return NULL;
	if (unlikely(class->tracepoint->size != (int32_t)record->size) &&
	    !dsu_payload_valid(class->tracepoint, record->payload, record->size))
		return NULL;
	return class;
}

/* The ordinary events that come next, in one go: between merging steps each would wait for the last. */
static bool give_run(struct dsu_decoder *self)
{
	struct dsu_record_reader record = self->reader;
	struct dsu_event *event = self->run, *last = &self->feed->event;
	const uint8_t *taken = record.next;
	const struct dsu_class *class;
	int64_t ts = last->ts;

	while (event < self->run + RUN_EVENTS && dsu_record_next(&record) &&
	       (class = class_of(self, &record))) {
		ts = time_of(self, record.time, ts);
		*event++ = (struct dsu_event){
			.ts = ts,
			.class = class,
			.source = &self->sources[record.core],
			.payload = record.payload,
			.size = record.size,
			.thread = self->threads[record.core],
			.cycles = record.time,
			.generation = last->generation,
			.segment = last->segment,
		};
		taken = record.next;
	}
	if (event == self->run)
		return false;
	self->reader.next = taken;
	self->reader.time = last->cycles = event[-1].cycles;
	last->ts = ts;
	self->feed->head = self->run;
	self->feed->end = event;
	return true;
}

bool dsu_decoder_advance(struct dsu_decoder *self, int64_t not_before)
{
	while (!give_gap(self) && !give_run(self)) {
		if (!dsu_record_next(&self->reader)) {
			if (next_block(self, not_before))
				continue;
			return false;
		}
		if (self->reader.id < DSU_ID_CONTROL) {
			report_damage(self, sizeof(struct dsu_record) + self->reader.size,
				      "has a record that fits no tracepoint (does the firmware's "
				      "scheduler call dsu_hook_context_switch?)");
			return give_lasting(self, DSU_NOTE_LOST, self->reader.core, 1, 0);
		}
		if (give_control(self))
			return true;
	}
	return true;
}

void dsu_decoder_free(struct dsu_decoder *self)
{
	if (self && !--self->input->decoders) {
		free(self->input->seen);
		self->input->seen = NULL;
	}
	free(self);
}

static bool share_seen_chunks(struct dsu_capture_input *input)
{
	/* The count is odd, since chunks tend to have one size. */
	input->seen_count = MIN(2 * input->card.capture.chunks + 1, SEEN_CHUNKS_MAX);
	input->seen = input->seen ?: calloc(input->seen_count, sizeof(*input->seen));
	input->decoders += input->seen != NULL;
	return input->seen;
}

struct dsu_decoder *dsu_decoder_new(struct dsu_feed *feed, const struct dsu_timeline *timeline,
				    struct dsu_capture_input *input, unsigned int slot)
{
	const struct dsu_card *card = &input->card;
	const struct dsu_capture *capture = &card->capture;
	const struct dsu_card_info *info = &capture->header.card;
	const struct dsu_stream_extent *extent = &capture->streams.items[slot];
	/* A board's recording of version 1 has its one cluster's switches in the card's stream. */
	unsigned int cluster = info->capabilities & DSU_CAP_CORE_STREAMS && !slot ?
				       0 :
				       dsu_stream_index((slot - 1) / dsu_streams_per_cluster(info));
	struct dsu_decoder *self = calloc(1, sizeof(*self) + sizeof(*self->block) +
						     extent->block_max + DSU_PAYLOAD_SLACK);

	if (!self || !share_seen_chunks(input)) {
		free(self);
		return NULL;
	}
	self->feed = feed;
	self->input = input;
	self->extent = extent;
	self->timeline = timeline;
	self->card = card;
	self->slot = slot;
	self->is_process = dsu_is_process(&capture->header);
	/* The blocks of a cluster that the card does not have are read as damage. */
	self->sources = card->sources[self->is_process ? 0 : cluster];
	if (self->is_process)
		self->cores = 1;
	else if (cluster < dsu_cluster_count(info))
		self->cores = dsu_core_count(info, cluster);
	dsu_walk_init(&self->walk, capture->fd, extent->start, extent->end);
	return self;
}

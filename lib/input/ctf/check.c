// SPDX-License-Identifier: MIT
/* Turning a decoder's records into blocks: with their threads, in order, and with notes for losses. */
#include "input/ctf/stream.h"

#include <inttypes.h>
#include "base/file.h"
#include "base/units.h"

/* Linux has no more. */
#define CPUS_MAX 8192

bool dsu_ctf_time_ns(const struct dsu_ctf_clock *clock, uint64_t cycles, int64_t *ns)
{
	if (unlikely(clock->hz != NSEC_PER_SEC)) {
		double scaled = clock->hz ? 1e9 * (double)cycles / (double)clock->hz : 0;

		cycles = scaled < (double)INT64_MAX ? (uint64_t)scaled : UINT64_MAX;
	}
	return cycles <= INT64_MAX && !__builtin_add_overflow(clock->origin_ns, cycles, ns);
}

static bool is_in_range(const struct dsu_ctf_stream *stream, uint64_t cycles)
{
	int64_t ns;

	return dsu_ctf_time_ns(&stream->facts.clock, cycles, &ns) && ns >= DSU_TS_MIN &&
	       ns <= DSU_TS_MAX && stream->facts.clock.origin_ns != INT64_MIN;
}

static int64_t ns_between(const struct dsu_ctf_stream *stream, uint64_t from, uint64_t until)
{
	int64_t from_ns, until_ns;

	if (from > until || until == DSU_CTF_UNKNOWN ||
	    !dsu_ctf_time_ns(&stream->facts.clock, from, &from_ns) ||
	    !dsu_ctf_time_ns(&stream->facts.clock, until, &until_ns))
		return 0;
	return until_ns - from_ns;
}

/* The caller appends the @head's data, unless this gives false. */
static bool put_head(struct dsu_ctf_progress *self, const struct dsu_ctf_record *head)
{
	if (unlikely(self->delivered)) {
		self->delivered--;
		return false;
	}
	if (unlikely(!self->block.records++ || self->has_moved))
		dsu_ctf_put_record(&self->out, DSU_CTF_RECORD_PACKET, 0, &self->place,
				   sizeof(self->place));
	self->has_moved = false;
	self->block.last_time = self->last_time;
	dsu_ctf_put(&self->out, head, sizeof(*head));
	return true;
}

/* This takes @text over. */
static void report(struct dsu_ctf_stream *stream, uint64_t bytes, uint64_t packet, char *text)
{
	struct dsu_ctf_progress *self = &stream->progress;
	struct dsu_ctf_damage damage = { bytes, packet };

	stream->trace->timeline->out_of_memory |= !text;
	if (text &&
	    put_head(self, &(struct dsu_ctf_record){ .kind = DSU_CTF_RECORD_DAMAGE,
						     .size = sizeof(damage) + strlen(text) + 1 })) {
		dsu_ctf_put(&self->out, &damage, sizeof(damage));
		dsu_ctf_put_text(&self->out, text);
		self->block.has_damage = true;
	}
	free(text);
}

/* A count of 0 says that it is not known. After a loss, so is the thread on the stream's CPU. */
static void add_note(struct dsu_ctf_stream *stream, uint32_t kind, uint64_t time, uint64_t until,
		     uint64_t count)
{
	struct dsu_ctf_note note = { kind, time, count == DSU_CTF_UNKNOWN ? 0 : count,
				     ns_between(stream, time, until) };

	stream->progress.running = 0;
	/* Our own traces have their losses as events too. */
	if (kind != DSU_CTF_RECORD_LOST || !stream->trace->card)
		stream->trace->timeline->out_of_memory |=
			!dsu_vector_push(&stream->progress.notes, note);
}

/* The notes' times come from packets' headers, and give way to those of the events around them. */
static void put_notes(struct dsu_ctf_stream *stream, uint64_t next_event)
{
	struct dsu_ctf_progress *self = &stream->progress;

	dsu_vector_for_each(note, &self->notes) {
		struct dsu_ctf_record head = { .kind = note->kind, .size = 2 * sizeof(uint64_t) };

		if (note->time != DSU_CTF_UNKNOWN && is_in_range(stream, note->time))
			self->last_time = MAX(self->last_time, MIN(note->time, next_event));
		else if (!self->has_event && next_event != DSU_CTF_UNKNOWN)
			self->last_time = next_event;
		head.time = self->last_time;
		if (put_head(self, &head))
			dsu_ctf_put(&self->out, (uint64_t[]){ note->count, note->duration_ns },
				    head.size);
	}
	self->notes.count = 0;
}

static const char *path_of(const struct dsu_ctf_stream *stream)
{
	return stream->progress.packet ? stream->progress.packet->file->path :
					 stream->trace->folders.items[0];
}

static void report_early_events(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_progress *self = &stream->progress;

	report(stream, self->early_bytes, DSU_CTF_UNKNOWN,
	       dsu_format(
		       "%s: time goes back by %s after event %" PRIu64
		       " of this stream, so %" PRIu64
		       " earlier events are left out; give the tracer a clock that neither wraps "
		       "nor restarts",
		       path_of(stream),
		       dsu_duration_label(ns_between(stream, self->early_time, self->last_time))
			       .text,
		       self->event_count, self->early_events));
	add_note(stream, DSU_CTF_RECORD_LOST, self->last_time, self->last_time, self->early_events);
	self->early_events = self->early_bytes = 0;
}

/* Babeltrace does not say how far it came, so the whole packet counts as damaged. */
void dsu_ctf_lose_packet(struct dsu_ctf_stream *stream, size_t index, const char *fault,
			 bool is_fatal)
{
	const struct dsu_ctf_packet *packet = stream->packets.items[index];
	struct dsu_ctf_progress *self = &stream->progress;
	bool is_reported = self->is_garbled && self->packet == packet;

	self->has_gap = self->is_garbled = true;
	self->packet = packet;
	/* A cut has been reported, and falls inside an event. */
	if (!is_reported && !packet->cut)
		report(stream, packet->size, packet->head || is_fatal ? index : DSU_CTF_UNKNOWN,
		       dsu_format("%s: %" PRIu64 " bytes at offset %" PRIu64
				  " hold %s, and are read up to there%s",
				  packet->file->path, packet->size, packet->offset, fault,
				  packet->head ? "; the rest is read" : ""));
}

void dsu_ctf_lose_rest(struct dsu_ctf_stream *stream)
{
	report(stream, 1, DSU_CTF_UNKNOWN,
	       dsu_format("%s: a stream is damaged, and is read up to there",
			  stream->trace->folders.items[0]));
}

static void lose_rest_of_packet(struct dsu_ctf_stream *stream, const char *fault)
{
	if (stream->progress.packet)
		dsu_ctf_lose_packet(stream, stream->progress.next - 1, fault, false);
	else
		dsu_ctf_lose_rest(stream);
	stream->progress.is_garbled = true;
}

/* An id of -1 is perf's way of saying that it has none. */
static uint32_t thread_in(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			  const struct dsu_ctf_type *member)
{
	uint64_t thread = dsu_ctf_member(class, record, member);

	return thread == DSU_CTF_UNKNOWN ? 0 : thread;
}

uint32_t dsu_ctf_thread_of(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record,
			   uint32_t *running)
{
	uint32_t thread = *running;

	if (class->thread)
		return thread_in(class, record, class->thread);
	if (class->next_thread && class->trace->base.domain == DSU_DOMAIN_KERNEL)
		*running = thread_in(class, record, class->next_thread);
	return thread;
}

uint64_t dsu_ctf_cpu_of(const struct dsu_ctf_class *class, const struct dsu_ctf_record *record)
{
	uint64_t cpu = class->cpu ? dsu_ctf_member(class, record, class->cpu) : DSU_CTF_UNKNOWN;

	return cpu < CPUS_MAX ? cpu : DSU_CTF_UNKNOWN;
}

/* Garbled events often decode, but seldom with times that are in order and within their packet. */
static bool is_in_time(struct dsu_ctf_stream *stream, const struct dsu_ctf_record *record,
		       uint64_t time)
{
	struct dsu_ctf_progress *self = &stream->progress;

	if (unlikely(self->latest_time != UINT64_MAX &&
		     (time < self->earliest_time || time > self->latest_time))) {
		lose_rest_of_packet(stream, "garbled events");
		return false;
	}
	if (unlikely(!is_in_range(stream, time))) {
		lose_rest_of_packet(stream, "a time that is out of range");
		return false;
	}
	self->earliest_time = time;
	if (likely(time >= self->last_time))
		return true;
	if (!self->early_events++)
		self->early_time = time;
	self->early_bytes += MAX(record->size, 1);
	return false;
}

static void check_event(struct dsu_ctf_stream *stream, const struct dsu_ctf_record *record)
{
	const struct dsu_ctf_class *class = dsu_ctf_class_of(stream, record);
	struct dsu_ctf_progress *self = &stream->progress;
	struct dsu_ctf_record head = *record;

	self->seen_in_packet++;
	head.time = stream->facts.clock.hz ? record->time : 0;
	if (unlikely(head.time < self->last_time))
		head.time = dsu_ctf_unwrap(&stream->trace->layout, stream->facts.class, head.time,
					   self->last_time);
	if (!class || self->is_garbled || !is_in_time(stream, record, head.time))
		return;
	if (unlikely(self->early_events))
		report_early_events(stream);
	if (unlikely(self->notes.count))
		put_notes(stream, head.time);
	if (unlikely(stream->has_cpus_in_events))
		stream->trace->timeline->out_of_memory |=
			!dsu_numbers_add(&stream->cpus, dsu_ctf_cpu_of(class, record));
	head.thread = dsu_ctf_thread_of(class, record, &self->running);
	self->last_time = head.time;
	self->has_event = true;
	self->event_count++;
	if (put_head(self, &head))
		dsu_ctf_put(&self->out, record->data, record->size);
}

static const struct dsu_ctf_packet *first_packet(const struct dsu_ctf_stream *stream)
{
	return stream->packets.count ? stream->packets.items[0] : NULL;
}

bool dsu_ctf_starts_late(const struct dsu_ctf_stream *stream)
{
	const struct dsu_ctf_packet *first = first_packet(stream);

	return stream->trace->is_flight && first && !first->offset &&
	       first->facts[DSU_CTF_SEQUENCE] && first->facts[DSU_CTF_SEQUENCE] != DSU_CTF_UNKNOWN;
}

/* A snapshot or a rotated chunk has counted on from packets that are no part of it. */
static uint64_t count_first_discarded(const struct dsu_ctf_stream *stream)
{
	const struct dsu_ctf_packet *first = first_packet(stream);
	uint64_t sequence = first ? first->facts[DSU_CTF_SEQUENCE] : DSU_CTF_UNKNOWN;

	if (stream->trace->skips_start || (first && first->offset))
		return 0;
	if (sequence == DSU_CTF_UNKNOWN)
		return stream->trace->is_flight ? 0 : DSU_CTF_UNKNOWN;
	return sequence ? 0 : first->facts[DSU_CTF_DISCARDED];
}

/* Babeltrace subtracts two counters as if they had 64 bits, and takes one off for packets. */
uint64_t dsu_ctf_count_discarded(const struct dsu_ctf_stream *stream, uint32_t kind, uint64_t count,
				 bool is_first)
{
	bool of_events = kind == DSU_CTF_RECORD_LOST_EVENTS;
	unsigned int bits = dsu_ctf_counter_bits(&stream->trace->layout, stream->facts.class,
						 of_events ? DSU_CTF_DISCARDED : DSU_CTF_SEQUENCE);

	if (is_first)
		return of_events ? count_first_discarded(stream) : 0;
	if (count == DSU_CTF_UNKNOWN && (!bits || bits == 64))
		return count;
	count &= dsu_low_bits(bits ?: 64);
	return count <= INT64_MAX ? count : DSU_CTF_UNKNOWN;
}

/*
 * Babeltrace knows nothing of the packets before a run, and 2.1 overlooks a loss if its counter wraps.
 * So the packets' counters are compared here.
 */
static void join_runs(struct dsu_ctf_progress *self, const struct dsu_ctf_packet *packet,
		      uint64_t begin)
{
	const uint64_t *before = self->packet->facts, *now = packet->facts;
	uint64_t from = MIN(before[DSU_CTF_END], begin);

	self->events = (struct dsu_ctf_discard){
		before[DSU_CTF_DISCARDED] != now[DSU_CTF_DISCARDED],
		from,
		{ now[DSU_CTF_DISCARDED] - before[DSU_CTF_DISCARDED], now[DSU_CTF_END] }
	};
	self->packets = (struct dsu_ctf_discard){
		now[DSU_CTF_SEQUENCE] - before[DSU_CTF_SEQUENCE] > 1,
		from,
		{ now[DSU_CTF_SEQUENCE] - before[DSU_CTF_SEQUENCE] - 1, begin }
	};
}

/*
 * A loss stands at the beginning of the range in which events were lost: the events of the packet that
 * follows lie within that range. A gap that damage has left is a loss of unknown size.
 */
static void note_losses(struct dsu_ctf_stream *stream, uint64_t begin)
{
	struct dsu_ctf_progress *self = &stream->progress;
	const struct dsu_ctf_discard *events = &self->events, *packets = &self->packets;
	bool is_skipped = stream->trace->is_flight && !stream->trace->flawed && !self->has_gap &&
			  packets->from != DSU_CTF_UNKNOWN;
	uint64_t count = 0;

	if (events->exists)
		count = dsu_ctf_count_discarded(stream, DSU_CTF_RECORD_LOST_EVENTS,
						events->loss.count, !self->has_begun);
	if (count)
		add_note(stream, DSU_CTF_RECORD_LOST, events->from, events->loss.until, count);
	self->is_lossy = count;
	if (packets->exists && dsu_ctf_count_discarded(stream, DSU_CTF_RECORD_LOST_PACKETS,
						       packets->loss.count, !self->has_begun))
		add_note(stream, is_skipped ? DSU_CTF_RECORD_SKIPPED : DSU_CTF_RECORD_LOST,
			 packets->from, packets->loss.until, 0);
	else if (self->has_gap)
		add_note(stream, DSU_CTF_RECORD_LOST, begin, begin, 0);
	self->events.exists = self->packets.exists = self->has_gap = false;
}

static void begin_stream(struct dsu_ctf_stream *stream, uint64_t begin)
{
	uint64_t cpu = stream->progress.place.cpu;

	if (stream->trace->skips_start || dsu_ctf_starts_late(stream))
		add_note(stream, DSU_CTF_RECORD_SKIPPED, begin, begin, 0);
	for (size_t i = 0; cpu == DSU_CTF_UNKNOWN && i < stream->classes->count; i++)
		stream->has_cpus_in_events |= !!stream->classes->items[i].cpu;
	if (!stream->has_cpus_in_events)
		stream->trace->timeline->out_of_memory |=
			!dsu_numbers_add(&stream->cpus, cpu <= INT_MAX ? cpu : DSU_CTF_UNKNOWN);
}

/* Where the layout is not known, all packets of a file are one to us. */
static void begin_packet(struct dsu_ctf_stream *stream, const struct dsu_ctf_record *record)
{
	struct dsu_ctf_progress *self = &stream->progress;
	const struct dsu_ctf_packet *before = self->packet, *packet = NULL;

	self->next -= before && !before->head;
	if (self->next < stream->run.end)
		packet = stream->packets.items[self->next];
	if (packet && before && packet->head) {
		if (stream->run.seen == 1 ||
		    dsu_ctf_count_wrapped(before, packet, DSU_CTF_DISCARDED) ||
		    dsu_ctf_count_wrapped(before, packet, DSU_CTF_SEQUENCE))
			join_runs(self, packet, record->time);
		self->has_gap |= before->file == packet->file &&
				 before->offset + before->size != packet->offset;
	}
	if (packet && !self->has_begun && !self->events.exists && dsu_ctf_has_discarded(packet))
		self->events = (struct dsu_ctf_discard){
			true, record->time, { DSU_CTF_UNKNOWN, packet->facts[DSU_CTF_END] }
		};
	self->latest_time = record->time == DSU_CTF_UNKNOWN ?
				    UINT64_MAX :
				    dsu_ctf_latest_time(&stream->packets, self->next, record->time,
							stream->trace->layout.has_exact_ends);
	self->has_moved |= memcmp(&self->place, record->data, sizeof(self->place)) != 0;
	memcpy(&self->place, record->data, sizeof(self->place));
	if (!self->has_begun)
		begin_stream(stream, record->time);
	note_losses(stream, record->time);
	self->next += !!packet;
	self->packet = packet;
	self->earliest_time = 0;
	self->seen_in_packet = 1;
	self->is_garbled = false;
	self->in_packet = self->has_begun = true;
}

/* A tracer discards events while its last packet is full, so those that a packet counts may follow it. */
static void end_packet(struct dsu_ctf_progress *self, const struct dsu_ctf_record *record)
{
	if (self->is_lossy)
		self->running = 0;
	self->packet_end = record->time;
	self->in_packet = self->packet && !self->packet->head;
}

void dsu_ctf_check_record(struct dsu_ctf_stream *stream, const struct dsu_ctf_record *record)
{
	struct dsu_ctf_progress *self = &stream->progress;
	struct dsu_ctf_discard *discard =
		record->kind == DSU_CTF_RECORD_LOST_EVENTS ? &self->events : &self->packets;

	if (likely(record->kind >= DSU_CTF_RECORD_EVENT)) {
		check_event(stream, record);
	} else if (record->kind == DSU_CTF_RECORD_PACKET_END) {
		end_packet(self, record);
	} else if (record->kind == DSU_CTF_RECORD_PACKET) {
		if (record->size == sizeof(self->place))
			begin_packet(stream, record);
	} else if (record->size == sizeof(discard->loss)) {
		*discard = (struct dsu_ctf_discard){ .exists = true, .from = record->time };
		memcpy(&discard->loss, record->data, sizeof(discard->loss));
	}
}

void dsu_ctf_check_end(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_progress *self = &stream->progress;

	if (self->early_events)
		report_early_events(stream);
	if (stream->trace->skips_end && self->packet_end != DSU_CTF_UNKNOWN)
		add_note(stream, DSU_CTF_RECORD_SKIPPED, self->packet_end, self->packet_end, 0);
	put_notes(stream, DSU_CTF_UNKNOWN);
	if (stream->has_cpus_in_events && !stream->cpus.count)
		stream->trace->timeline->out_of_memory |=
			!dsu_numbers_add(&stream->cpus, DSU_CTF_UNKNOWN);
}

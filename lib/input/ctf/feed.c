// SPDX-License-Identifier: MIT
/* One stream of a CTF trace, as events. */
#include "input/ctf/ctf.h"

#include <inttypes.h>
#include "base/temporary.h"

/* Each takes a copy of the rest of a file. */
#define RESUMPTIONS_MAX 100

/* Takes @err over. The packets that have not begun are lost. */
static void lose_the_rest(struct dsu_ctf_feed *self, struct dsu_error *err)
{
	uint64_t size = 0;

	for (; self->packets_begun < self->packets.count; self->packets_begun++) {
		self->packets.items[self->packets_begun]->left_out = true;
		size += self->packets.items[self->packets_begun]->size;
	}
	dsu_damage_report(&self->trace->timeline->damage, MAX(size, 1), "%s",
			  dsu_error_message(err));
	dsu_error_free(err);
}

/* Babeltrace does not say how far it came, so the whole packet counts as damaged. */
static void give_up_for(struct dsu_ctf_feed *self, const char *fault)
{
	struct dsu_ctf_packet *packet;

	self->trace->damaged = self->ended = true;
	/* Babeltrace fails in the same way when it cannot map a sound packet. */
	self->trace->timeline->out_of_memory |= dsu_memory_is_short();
	/* An iterator that fails before its first packet fails for that packet. */
	if (self->resuming || !self->packets_begun)
		self->packets_begun++;
	if (!self->rereading && self->packets_begun > self->packets.count)
		lose_the_rest(self, dsu_fail(DSU_ERROR_FORMAT,
					     "%s: a stream is damaged, and is read up to there",
					     self->trace->folders.items[0]));
	bt_current_thread_clear_error();
	if (self->packets_begun > self->packets.count)
		return;
	self->broken = true;
	packet = self->packets.items[self->packets_begun - 1];
	/* A cut has been reported, and falls inside an event. */
	if (packet->cut)
		return;
	packet->left_out = packet->head;
	dsu_damage_report(&self->trace->timeline->damage, packet->size,
			  "%s: %" PRIu64 " bytes at offset %" PRIu64
			  " hold %s, and are read up to there; the rest is read",
			  packet->file->path, packet->size, packet->offset, fault);
}

static void give_up(struct dsu_ctf_feed *self)
{
	give_up_for(self, "garbled events");
}

/* If a file ends inside an event, Babeltrace 2.0 reports success and leaves an error behind. */
static void fetch_batch(struct dsu_ctf_feed *self)
{
	bt_message_iterator_next_status status =
		bt_message_iterator_next(self->iterator, &self->batch, &self->count);
	const bt_error *error = bt_current_thread_take_error();

	self->next = 0;
	if (status != BT_MESSAGE_ITERATOR_NEXT_STATUS_OK)
		self->count = 0;
	self->fails_next = error || status < 0;
	self->ended = status == BT_MESSAGE_ITERATOR_NEXT_STATUS_END && !error;
	if (error)
		bt_error_release(error);
}

const bt_message *dsu_ctf_feed_pull(struct dsu_ctf_feed *self)
{
	while (!self->ended && self->next == self->count) {
		if (self->fails_next)
			give_up(self);
		else
			fetch_batch(self);
	}
	return self->ended ? NULL : self->batch[self->next++];
}

static uint64_t member(const bt_field *structure, const char *name, uint64_t fallback)
{
	if (!structure)
		return fallback;
	return dsu_ctf_number(bt_field_structure_borrow_member_field_by_name_const(structure, name),
			      fallback);
}

static void enter_packet(struct dsu_ctf_feed *self, const bt_packet *packet)
{
	const bt_field *context = packet ? bt_packet_borrow_context_field_const(packet) : NULL;
	uint64_t cpu = member(context, "cpu_id", ~0ULL);

	self->cluster = cpu;
	self->feed.event.generation = self->trace->card ? member(context, "generation", 0) : 0;
	if (self->trace->card)
		self->source = dsu_card_source(self->trace->card, DSU_STREAM_CARD, DSU_CORE_NONE);
	else if (!self->source)
		self->source = dsu_ctf_source(self->trace, self->stream,
					      cpu <= INT_MAX ? (int)cpu : DSU_NOWHERE);
}

static void stamp_by_reference(struct dsu_event *event, struct dsu_time_base *reference,
			       uint64_t cycles)
{
	const struct dsu_clock_segment *segment = reference->fit->segments.items;
	const struct dsu_clock_knot *knots = segment->knots.items;

	event->segment = segment;
	event->cycles = cycles;
	event->ts = MAX(event->ts, dsu_clock_map(segment, cycles) + reference->offset);
	/* The fit could not know how far the trace reaches beyond the samples. */
	if (cycles < knots->cycles || cycles > knots[segment->knots.count - 1].cycles)
		reference->fit->bound_ns =
			MAX(reference->fit->bound_ns, dsu_clock_bound(segment, cycles));
}

/* False, and the packet ends, if the time is garbage. */
static bool stamp(struct dsu_ctf_feed *self, const bt_clock_snapshot *snapshot)
{
	const struct dsu_time_base *base = &self->trace->base;
	struct dsu_event *event = &self->feed.event;
	int64_t ns = 0;

	if (base->reference && snapshot) {
		stamp_by_reference(event, base->reference, bt_clock_snapshot_get_value(snapshot));
		return true;
	}
	if ((snapshot && bt_clock_snapshot_get_ns_from_origin(snapshot, &ns)) ||
	    __builtin_sub_overflow(ns, base->own_offset, &ns) ||
	    __builtin_add_overflow(ns, base->offset, &ns) || ns < DSU_TS_MIN || ns > DSU_TS_MAX) {
		give_up_for(self, "a time that is out of range");
		return false;
	}
	event->ts = MAX(event->ts, ns);
	return true;
}

/* Where the event's context says it was, in a trace that dsutrace merge wrote. */
static void place_on_card(struct dsu_ctf_feed *self, const bt_field *context)
{
	struct dsu_event *event = &self->feed.event;

	event->source =
		dsu_card_source(self->trace->card, self->cluster, member(context, "core", DSU_CORE_NONE)) ?:
			self->source;
	event->cycles = member(context, "cycles", 0);
}

/* Garbled events often decode, but seldom with times that are in order and within their packet. */
static bool is_in_time(struct dsu_ctf_feed *self, const bt_clock_snapshot *snapshot)
{
	uint64_t time, earliest = self->earliest_time;

	if (!snapshot || self->rereading || self->latest_time == UINT64_MAX)
		return true;
	time = self->earliest_time = bt_clock_snapshot_get_value(snapshot);
	if (time >= earliest && time <= self->latest_time)
		return true;
	give_up(self);
	return false;
}

static bool translate_event(struct dsu_ctf_feed *self, const bt_message *message)
{
	const bt_event *foreign = bt_message_event_borrow_event_const(message);
	const bt_field *context = bt_event_borrow_common_context_field_const(foreign);
	const struct dsu_ctf_class *class = dsu_table_get(
		&self->trace->classes, dsu_ctf_class_key(bt_event_borrow_class_const(foreign)));
	struct dsu_event *event = &self->feed.event;
	const bt_clock_snapshot *snapshot =
		bt_message_event_borrow_stream_class_default_clock_class_const(message) ?
			bt_message_event_borrow_default_clock_snapshot_const(message) :
			NULL;

	if (!self->source)
		enter_packet(self, NULL);
	if (!class || self->trace->timeline->out_of_memory)
		return false;
	self->trace->fields.of = self->trace->context.of = NULL;
	event->class = class->class;
	event->source = self->source;
	event->handle = foreign;
	event->thread = self->running;
	if (class->thread_member >= 0)
		event->thread =
			dsu_ctf_number(bt_field_structure_borrow_member_field_by_index_const(
					       context, class->thread_member),
				       0);
	if (class->is_switch)
		self->running = member(bt_event_borrow_payload_field_const(foreign), "next_tid", 0);
	if (self->trace->card)
		place_on_card(self, context);
	return is_in_time(self, snapshot) && stamp(self, snapshot);
}

/* A count of 0 says that the tracer gave none. */
static bool give_note(struct dsu_ctf_feed *self, unsigned int note, uint64_t count,
		      const bt_clock_snapshot *time)
{
	struct dsu_event *event = &self->feed.event;

	if (!self->source || self->rereading)
		return false;
	self->note[0] = count;
	event->class = self->trace->timeline->notes[note];
	event->source = self->source;
	event->payload = (const uint8_t *)self->note;
	event->size = dsu_notes[note].size;
	event->thread = self->running = 0;
	return stamp(self, time);
}

/*
 * It stands at the beginning of the range in which events were lost: the events of the packet that
 * follows lie within that range.
 */
static bool give_loss(struct dsu_ctf_feed *self, uint64_t count, const bt_clock_snapshot *begin,
		      const bt_clock_snapshot *end)
{
	int64_t from = 0, until = 0;

	/* Our own traces have their losses as events too. Before the first packet nothing is lost. */
	if (self->trace->card || !self->source || self->resuming)
		return false;
	if (begin && (bt_clock_snapshot_get_ns_from_origin(begin, &from) ||
		      bt_clock_snapshot_get_ns_from_origin(end, &until)))
		bt_current_thread_clear_error();
	self->note[1] = (uint64_t)until - from;
	return give_note(self, DSU_NOTE_LOST, count, begin);
}

static bool translate_discarded_events(struct dsu_ctf_feed *self, const bt_message *message)
{
	uint64_t count;

	if (bt_message_discarded_events_get_count(message, &count) !=
	    BT_PROPERTY_AVAILABILITY_AVAILABLE)
		count = 0;
	if (!bt_stream_class_discarded_events_have_default_clock_snapshots(
		    bt_stream_borrow_class_const(self->stream)))
		return give_loss(self, count, NULL, NULL);
	return give_loss(
		self, count,
		bt_message_discarded_events_borrow_beginning_default_clock_snapshot_const(message),
		bt_message_discarded_events_borrow_end_default_clock_snapshot_const(message));
}

static bool translate_discarded_packets(struct dsu_ctf_feed *self, const bt_message *message)
{
	if (!bt_stream_class_discarded_packets_have_default_clock_snapshots(
		    bt_stream_borrow_class_const(self->stream)))
		return give_loss(self, 0, NULL, NULL);
	if (self->trace->is_flight && !self->trace->damaged)
		return give_note(
			self, DSU_NOTE_SKIPPED, 0,
			bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(
				message));
	return give_loss(
		self, 0,
		bt_message_discarded_packets_borrow_beginning_default_clock_snapshot_const(message),
		bt_message_discarded_packets_borrow_end_default_clock_snapshot_const(message));
}

static bool lacks_its_start(const struct dsu_ctf_feed *self)
{
	const struct dsu_ctf_packet *first = self->packets.count ? self->packets.items[0] : NULL;
	bool late = self->trace->is_flight && first && !first->offset &&
		    first->facts[DSU_CTF_SEQUENCE] &&
		    first->facts[DSU_CTF_SEQUENCE] != DSU_CTF_UNKNOWN;

	self->trace->starts_late |= late;
	return late || self->trace->skips_start;
}

/* The first packet after a garbled one gives a loss of unknown size. */
static bool begin_packet(struct dsu_ctf_feed *self, const bt_message *message)
{
	const bt_clock_snapshot *begin = NULL;
	bool resumed = self->resuming, is_first = !self->packets_begun;

	if (bt_stream_class_packets_have_beginning_default_clock_snapshot(
		    bt_stream_borrow_class_const(self->stream)))
		begin = bt_message_packet_beginning_borrow_default_clock_snapshot_const(message);
	if (begin)
		self->latest_time = dsu_ctf_latest_time(&self->packets, self->packets_begun,
							bt_clock_snapshot_get_value(begin),
							self->trace->has_exact_ends);
	self->packets_begun = MIN(self->packets_begun + 1, self->packets.count);
	self->resuming = false;
	self->earliest_time = 0;
	enter_packet(self, bt_message_packet_beginning_borrow_packet_const(message));
	if (resumed)
		return give_loss(self, 0, begin, begin);
	return is_first && lacks_its_start(self) && give_note(self, DSU_NOTE_SKIPPED, 0, begin);
}

static bool end_packet(struct dsu_ctf_feed *self, const bt_message *message)
{
	self->latest_time = UINT64_MAX;
	return self->trace->skips_end && self->packets_begun == self->packets.count &&
	       bt_stream_class_packets_have_end_default_clock_snapshot(
		       bt_stream_borrow_class_const(self->stream)) &&
	       give_note(self, DSU_NOTE_SKIPPED, 0,
			 bt_message_packet_end_borrow_default_clock_snapshot_const(message));
}

static void begin_stream(struct dsu_ctf_feed *self, const bt_message *message)
{
	self->stream = bt_message_stream_beginning_borrow_stream_const(message);
	bt_stream_get_ref(self->stream);
	if (self->rereading || self->resuming)
		return;
	dsu_ctf_describe(self->trace, self->stream);
	dsu_ctf_list_packets(self->trace, bt_stream_get_name(self->stream), &self->packets);
}

bool dsu_ctf_feed_translate(struct dsu_ctf_feed *self, const bt_message *message)
{
	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_EVENT:
		return translate_event(self, message);
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		return translate_discarded_events(self, message);
	case BT_MESSAGE_TYPE_DISCARDED_PACKETS:
		return translate_discarded_packets(self, message);
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
		begin_stream(self, message);
		return false;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		return begin_packet(self, message);
	case BT_MESSAGE_TYPE_PACKET_END:
		return end_packet(self, message);
	default:
		return false;
	}
}

static void drop_iterator(struct dsu_ctf_feed *self)
{
	BT_MESSAGE_PUT_REF_AND_RESET(self->current);
	while (self->next < self->count)
		bt_message_put_ref(self->batch[self->next++]);
	BT_STREAM_PUT_REF_AND_RESET(self->stream);
	BT_MESSAGE_ITERATOR_PUT_REF_AND_RESET(self->iterator);
	BT_GRAPH_PUT_REF_AND_RESET(self->graph);
	dsu_ctf_view_close(&self->view);
}

/* Babeltrace cannot go on after an error, so it is started anew on the packets that follow. */
static bool resume(struct dsu_ctf_feed *self)
{
	const bt_component_source *source = NULL;
	struct dsu_error *err;
	const char *path;

	if (!self->broken || self->packets_begun >= self->packets.count)
		return false;
	path = self->packets.items[self->packets_begun]->file->path;
	if (!dsu_vector_push(&self->earlier_streams, self->stream)) {
		self->trace->timeline->out_of_memory = true;
		return false;
	}
	self->stream = NULL;
	drop_iterator(self);
	self->broken = false;
	if (self->resumptions++ == RESUMPTIONS_MAX)
		err = dsu_fail(DSU_ERROR_FORMAT, "%s: so much is garbled that the rest is left out",
			       path);
	else
		err = dsu_ctf_open_rest(self, &source);
	if (!err && !dsu_ctf_make_iterators(self->graph, source, &self->iterator, 1))
		err = dsu_ctf_error(path, "the rest of this stream cannot be read");
	if (err) {
		lose_the_rest(self, err);
		return false;
	}
	self->ended = self->fails_next = false;
	self->resuming = true;
	self->latest_time = UINT64_MAX;
	return true;
}

static void advance(struct dsu_feed *feed, int64_t not_before)
{
	struct dsu_ctf_feed *self = container_of(feed, struct dsu_ctf_feed, feed);

	(void)not_before;
	do {
		bt_message_put_ref(self->current);
		self->current = dsu_ctf_feed_pull(self);
	} while (self->current ? !dsu_ctf_feed_translate(self, self->current) : resume(self));
	if (!self->current)
		feed->event.ts = DSU_END_OF_TIME;
}

void dsu_ctf_feed_release(struct dsu_ctf_feed *self)
{
	drop_iterator(self);
	dsu_vector_for_each(stream, &self->earlier_streams)
		bt_stream_put_ref(*stream);
	free(self->earlier_streams.items);
	free(self->packets.items);
}

static void close_feed(struct dsu_feed *feed)
{
	struct dsu_ctf_feed *self = container_of(feed, struct dsu_ctf_feed, feed);

	dsu_ctf_feed_release(self);
	free(self);
}

bool dsu_ctf_add_feed(struct dsu_ctf_trace *trace, bt_message_iterator *iterator)
{
	struct dsu_ctf_feed *self = calloc(1, sizeof(*self));

	if (!self) {
		bt_message_iterator_put_ref(iterator);
		trace->timeline->out_of_memory = true;
		return false;
	}
	self->feed = (struct dsu_feed){ .advance = advance, .close = close_feed };
	self->trace = trace;
	self->iterator = iterator;
	self->latest_time = UINT64_MAX;
	if (!dsu_timeline_add_direct_feed(trace->timeline, &self->feed))
		return false;
	/* The stream's clock and source must be known before any event gets its time. */
	for (const bt_message *message; !self->source && (message = dsu_ctf_feed_pull(self));) {
		bool is_event = bt_message_get_type(message) == BT_MESSAGE_TYPE_EVENT;

		if (is_event || bt_message_get_type(message) == BT_MESSAGE_TYPE_PACKET_BEGINNING) {
			self->next--;
			enter_packet(self, is_event ?
						   NULL :
						   bt_message_packet_beginning_borrow_packet_const(
							   message));
			break;
		}
		dsu_ctf_feed_translate(self, message);
		bt_message_put_ref(message);
	}
	return true;
}

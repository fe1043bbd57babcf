// SPDX-License-Identifier: MIT
/* Copying a view: Babeltrace's source and sink, with a filter for each stream that asks the reader. */
#include "input/ctf/babeltrace/decoder.h"

#include <stdio.h>

/* The reader is asked about so many messages at once. */
#define MESSAGES_MAX 256

struct filter {
	struct stream stream;
	uint32_t number;
	const bt_message *messages[MESSAGES_MAX];
	struct dsu_ctf_verdict verdicts[MESSAGES_MAX];
	size_t next, count;
	/* This is still open, and must be closed if the stream ends in damage. */
	const bt_packet *packet;
	bool in_stream, has_packet_end;
	uint64_t last_cycles, packet_end;
	/*
	 * These wait their turn. The first @released are to be written. The others are the edges of at
	 * most two packets that have had no event.
	 */
	const bt_message *waiting[4];
	size_t waiting_count, released;
	/* The next packet is not the stream's first, and need not report a loss. */
	bool may_drop_packet;
};

static void note_time(struct filter *self, const bt_clock_snapshot *snapshot)
{
	self->last_cycles = MAX(self->last_cycles, bt_clock_snapshot_get_value(snapshot));
}

static void follow(struct filter *self, const bt_message *message)
{
	const bt_stream_class *type = bt_stream_borrow_class_const(self->stream.stream);

	switch (bt_message_get_type(message)) {
	case BT_MESSAGE_TYPE_STREAM_BEGINNING:
	case BT_MESSAGE_TYPE_STREAM_END:
		self->in_stream = !self->in_stream;
		break;
	case BT_MESSAGE_TYPE_PACKET_BEGINNING:
		self->packet = bt_message_packet_beginning_borrow_packet_const(message);
		bt_packet_get_ref(self->packet);
		if (bt_stream_class_packets_have_beginning_default_clock_snapshot(type))
			note_time(self,
				  bt_message_packet_beginning_borrow_default_clock_snapshot_const(
					  message));
		break;
	case BT_MESSAGE_TYPE_PACKET_END:
		BT_PACKET_PUT_REF_AND_RESET(self->packet);
		break;
	case BT_MESSAGE_TYPE_EVENT:
		if (bt_stream_class_borrow_default_clock_class_const(type))
			note_time(self,
				  bt_message_event_borrow_default_clock_snapshot_const(message));
		break;
	case BT_MESSAGE_TYPE_DISCARDED_EVENTS:
		/* The sink wants the next packet to end where this does. */
		if (bt_stream_class_discarded_events_have_default_clock_snapshots(type))
			note_time(
				self,
				bt_message_discarded_events_borrow_end_default_clock_snapshot_const(
					message));
		break;
	default:
		break;
	}
}

static const bt_message *close_what_is_open(struct filter *self, bt_self_message_iterator *iterator)
{
	const bt_stream *stream = self->stream.stream;

	if (!self->packet)
		return self->in_stream ? bt_message_stream_end_create(iterator, stream) : NULL;
	if (bt_stream_class_packets_have_end_default_clock_snapshot(
		    bt_stream_borrow_class_const(stream)))
		return bt_message_packet_end_create_with_default_clock_snapshot(
			iterator, self->packet, self->last_cycles);
	return bt_message_packet_end_create(iterator, self->packet);
}

/* A stream's end has no record, and is made anew by close_what_is_open(). */
static void ask_reader(struct filter *self)
{
	static struct dsu_ctf_buffer block;
	const bt_message *message;

	block.bytes.count = self->next = self->count = 0;
	while (self->count < MESSAGES_MAX && (message = pull_message(&self->stream))) {
		size_t before = block.bytes.count;

		encode_message(&block, &self->stream, message);
		must(!block.failed);
		if (block.bytes.count == before)
			bt_message_put_ref(message);
		else
			self->messages[self->count++] = message;
	}
	if (!self->count)
		return;
	send_reply(DSU_CTF_MORE, self->number, block.bytes.items, block.bytes.count);
	receive(self->verdicts, self->count * sizeof(*self->verdicts));
}

/* This gives a loss that is to stand before the next message, if there is one. */
static const bt_message *next_added(struct filter *self, bt_self_message_iterator *iterator)
{
	bt_message_type type = bt_message_get_type(self->messages[self->next]);
	struct dsu_ctf_verdict *verdict = &self->verdicts[self->next];

	if (type == BT_MESSAGE_TYPE_PACKET_END) {
		self->packet_end = verdict->time;
		self->has_packet_end = true;
	}
	if (type != BT_MESSAGE_TYPE_PACKET_BEGINNING)
		return NULL;
	return take_added_loss(iterator, self->stream.stream, verdict,
			       self->has_packet_end ? self->packet_end : verdict->time);
}

static const bt_message *next_kept(struct filter *self, bt_self_message_iterator *iterator)
{
	const bt_message *kept = NULL;

	while (!kept) {
		if (self->next == self->count)
			ask_reader(self);
		if (!self->count)
			break;
		kept = next_added(self, iterator);
		if (kept)
			break;
		if (self->verdicts[self->next].keep) {
			kept = amend_message(iterator, self->stream.stream,
					     self->messages[self->next],
					     &self->verdicts[self->next]);
			must(kept);
		}
		bt_message_put_ref(self->messages[self->next++]);
	}
	return kept;
}

static const bt_message *take_waiting(struct filter *self)
{
	const bt_message *first = self->waiting[0];

	self->waiting_count--;
	for (size_t i = 0; i < self->waiting_count; i++)
		self->waiting[i] = self->waiting[i + 1];
	return first;
}

/*
 * Trace Compass ends a stream at an empty packet, unless that is the first. So empty ones are left
 * out, but for the last, and for those between whose ends a loss lies.
 */
static void add_waiting(struct filter *self, const bt_message *message)
{
	bt_message_type type = bt_message_get_type(message);
	bool ends = type == BT_MESSAGE_TYPE_PACKET_END;

	while (self->waiting_count > 1 && (ends || type == BT_MESSAGE_TYPE_EVENT))
		bt_message_put_ref(take_waiting(self));
	if (type == BT_MESSAGE_TYPE_PACKET_BEGINNING ? !self->may_drop_packet :
						       !ends || !self->waiting_count)
		self->released = self->waiting_count + 1;
	self->waiting[self->waiting_count++] = message;
	self->may_drop_packet = ends;
}

static const bt_message *next_written(struct filter *self, bt_self_message_iterator *iterator)
{
	for (const bt_message *kept; !self->released && (kept = next_kept(self, iterator));)
		add_waiting(self, kept);
	if (!self->waiting_count)
		return NULL;
	self->released = (self->released ?: self->waiting_count) - 1;
	return take_waiting(self);
}

static bt_message_iterator_class_next_method_status next(bt_self_message_iterator *iterator,
							 bt_message_array_const batch,
							 uint64_t room, uint64_t *count)
{
	struct filter *self = bt_self_message_iterator_get_data(iterator);

	for (*count = 0; *count < room; ++*count) {
		batch[*count] = next_written(self, iterator) ?: close_what_is_open(self, iterator);
		if (!batch[*count])
			break;
		follow(self, batch[*count]);
	}
	return *count ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK :
			BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
}

static bt_message_iterator_class_initialize_method_status start(
	bt_self_message_iterator *iterator, bt_self_message_iterator_configuration *configuration,
	bt_self_component_port_output *port)
{
	struct filter *self =
		bt_self_component_get_data(bt_self_message_iterator_borrow_component(iterator));
	bt_self_component_port_input *input = bt_self_component_port_get_data(
		bt_self_component_port_output_as_self_component_port(port));

	(void)configuration;
	if (bt_message_iterator_create_from_message_iterator(iterator, input,
							     &self->stream.iterator))
		return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	bt_self_message_iterator_set_data(iterator, self);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finish(bt_self_message_iterator *iterator)
{
	struct filter *self = bt_self_message_iterator_get_data(iterator);

	while (self->waiting_count)
		bt_message_put_ref(take_waiting(self));
	bt_packet_put_ref(self->packet);
	release_stream(&self->stream);
}

static bt_component_class_initialize_method_status add_ports(
	bt_self_component_filter *component, bt_self_component_filter_configuration *configuration,
	const bt_value *params, void *filter)
{
	bt_self_component_port_input *input;

	(void)configuration;
	(void)params;
	bt_self_component_set_data(bt_self_component_filter_as_self_component(component), filter);
	if (bt_self_component_filter_add_input_port(component, "in", NULL, &input) ||
	    bt_self_component_filter_add_output_port(component, "out", input, NULL))
		return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	return BT_COMPONENT_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static bt_component_class_filter *create_filter_class(void)
{
	bt_message_iterator_class *iterator = bt_message_iterator_class_create(next);
	bt_component_class_filter *class = NULL;

	if (iterator) {
		bt_message_iterator_class_set_initialize_method(iterator, start);
		bt_message_iterator_class_set_finalize_method(iterator, finish);
		class = bt_component_class_filter_create("select", iterator);
	}
	if (class)
		bt_component_class_filter_set_initialize_method(class, add_ports);
	bt_message_iterator_class_put_ref(iterator);
	return class;
}

/* The sink has one input, and only the muxer joins streams. */
static const bt_component_filter *add_muxer_and_sink(const struct source *source, const char *path)
{
	bt_graph *graph = source->graph;
	const bt_component_filter *muxer = NULL;
	bt_value *params = bt_value_map_create();
	const bt_plugin *utils = find_plugin("utils");
	const bt_component_sink *sink;
	bool ready =
		params && !bt_value_map_insert_string_entry(params, "path", path) &&
		!bt_value_map_insert_bool_entry(params, "assume-single-trace", BT_TRUE) &&
		!bt_value_map_insert_bool_entry(params, "quiet", BT_TRUE) &&
		/* A copy keeps its version of CTF. Babeltrace 2.0 knows only one, and not this parameter. */
		(!bt_get_maximal_mip_version() ||
		 !bt_value_map_insert_string_entry(params, "ctf-version",
						   source->is_version_2 ? "2" : "1.8")) &&
		!bt_graph_add_filter_component(
			graph,
			bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
			"muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) &&
		!bt_graph_add_sink_component(graph,
					     bt_plugin_borrow_sink_component_class_by_name_const(
						     find_plugin("ctf"), "fs"),
					     "sink", params, BT_LOGGING_LEVEL_NONE, &sink) &&
		!bt_graph_connect_ports(
			graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
			bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);

	bt_plugin_put_ref(utils);
	bt_value_put_ref(params);
	return ready ? muxer : NULL;
}

static bool add_filters(bt_graph *graph, struct source *source, const bt_component_filter *muxer,
			struct filter *filters)
{
	bt_component_class_filter *class = create_filter_class();
	bool ready = class && muxer;

	for (uint64_t i = 0; ready && i < source->ports.count; i++) {
		const bt_component_filter *filter;
		char name[32];

		filters[i].stream.source = source;
		filters[i].number = i;
		snprintf(name, sizeof(name), "select%llu", (unsigned long long)i);
		ready = !bt_graph_add_filter_component_with_initialize_method_data(
				graph, class, name, NULL, &filters[i], BT_LOGGING_LEVEL_NONE,
				&filter) &&
			!bt_graph_connect_ports(
				graph, source->ports.items[i],
				bt_component_filter_borrow_input_port_by_index_const(filter, 0),
				NULL) &&
			!bt_graph_connect_ports(
				graph,
				bt_component_filter_borrow_output_port_by_index_const(filter, 0),
				bt_component_filter_borrow_input_port_by_index_const(muxer, i),
				NULL);
	}
	bt_component_class_filter_put_ref(class);
	return ready;
}

bool rewrite(struct source *source, const char *path)
{
	__autofree struct filter *filters = calloc(source->ports.count + 1, sizeof(*filters));
	bt_graph *graph = source->graph;

	must(filters);
	/* Each stream is read and written at once. */
	require_descriptors(2 * source->ports.count + 2);
	/* A sink that could not write would free its memory twice. */
	if (!add_filters(graph, source, add_muxer_and_sink(source, path), filters) ||
	    bt_graph_run(graph))
		return false;
	/* This is when the sink writes the metadata. */
	put_source(source);
	return true;
}

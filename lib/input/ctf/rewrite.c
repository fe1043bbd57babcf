// SPDX-License-Identifier: MIT
/* Copying part of a CTF trace: Babeltrace's source and sink, with a filter of ours per stream. */
#include "input/ctf/ctf.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"

#define TRIAL_SIZE (1024 * 1024)

struct job {
	struct dsu_ctf_trace *trace;
	bool (*keep)(const struct dsu_event *event, void *context);
	void *context;
};

struct filter {
	const struct job *job;
	struct dsu_ctf_feed feed;
	/* What is still open, and must be closed if the stream ends in damage. */
	const bt_packet *packet;
	bool in_stream;
	uint64_t last_cycles;
};

static void note_time(struct filter *self, const bt_clock_snapshot *snapshot)
{
	self->last_cycles = MAX(self->last_cycles, bt_clock_snapshot_get_value(snapshot));
}

static void follow(struct filter *self, const bt_message *message)
{
	const bt_stream_class *type = bt_stream_borrow_class_const(self->feed.stream);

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
	const bt_stream *stream = self->feed.stream;

	if (!self->packet)
		return self->in_stream ? bt_message_stream_end_create(iterator, stream) : NULL;
	if (bt_stream_class_packets_have_end_default_clock_snapshot(
		    bt_stream_borrow_class_const(stream)))
		return bt_message_packet_end_create_with_default_clock_snapshot(
			iterator, self->packet, self->last_cycles);
	return bt_message_packet_end_create(iterator, self->packet);
}

static const bt_message *next_kept(struct filter *self)
{
	const bt_message *message;

	while ((message = dsu_ctf_feed_pull(&self->feed))) {
		bool whole = dsu_ctf_feed_translate(&self->feed, message);

		if (bt_message_get_type(message) != BT_MESSAGE_TYPE_EVENT ||
		    (whole && self->job->keep(&self->feed.feed.event, self->job->context)))
			break;
		bt_message_put_ref(message);
	}
	return message;
}

/* Takes @message over. */
static const bt_message *retime(struct filter *self, bt_self_message_iterator *iterator,
				const bt_message *message)
{
	const bt_message *copy =
		dsu_ctf_retime(iterator, self->feed.stream, message,
			       self->job->trace->base.reference->fit->segments.items);

	bt_message_put_ref(message);
	return copy;
}

static bt_message_iterator_class_next_method_status next(bt_self_message_iterator *iterator,
							 bt_message_array_const batch,
							 uint64_t room, uint64_t *count)
{
	struct filter *self = bt_self_message_iterator_get_data(iterator);

	for (*count = 0; *count < room; ++*count) {
		batch[*count] = next_kept(self) ?: close_what_is_open(self, iterator);
		if (!batch[*count])
			break;
		follow(self, batch[*count]);
		if (self->job->trace->base.reference)
			batch[*count] = retime(self, iterator, batch[*count]);
		if (!batch[*count])
			return BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_MEMORY_ERROR;
	}
	return *count ? BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_OK :
			BT_MESSAGE_ITERATOR_CLASS_NEXT_METHOD_STATUS_END;
}

static bt_message_iterator_class_initialize_method_status start(
	bt_self_message_iterator *iterator, bt_self_message_iterator_configuration *configuration,
	bt_self_component_port_output *port)
{
	bt_self_component *component = bt_self_message_iterator_borrow_component(iterator);
	bt_self_component_port_input *input = bt_self_component_port_get_data(
		bt_self_component_port_output_as_self_component_port(port));
	struct filter *self = calloc(1, sizeof(*self));

	(void)configuration;
	if (!self || bt_message_iterator_create_from_message_iterator(iterator, input,
								      &self->feed.iterator)) {
		free(self);
		return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_ERROR;
	}
	self->job = bt_self_component_get_data(component);
	self->feed.trace = self->job->trace;
	self->feed.rereading = true;
	self->feed.feed.event.ts = INT64_MIN;
	bt_self_message_iterator_set_data(iterator, self);
	return BT_MESSAGE_ITERATOR_CLASS_INITIALIZE_METHOD_STATUS_OK;
}

static void finish(bt_self_message_iterator *iterator)
{
	struct filter *self = bt_self_message_iterator_get_data(iterator);

	bt_packet_put_ref(self->packet);
	dsu_ctf_feed_release(&self->feed);
	free(self);
}

static bt_component_class_initialize_method_status add_ports(
	bt_self_component_filter *component, bt_self_component_filter_configuration *configuration,
	const bt_value *params, void *job)
{
	bt_self_component_port_input *input;

	(void)configuration;
	(void)params;
	bt_self_component_set_data(bt_self_component_filter_as_self_component(component), job);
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
static const bt_component_filter *add_muxer_and_sink(bt_graph *graph, const char *path)
{
	const bt_component_filter *muxer = NULL;
	bt_value *params = bt_value_map_create();
	const bt_plugin *utils = NULL;
	const bt_component_sink *sink;
	bool ready =
		params && !bt_value_map_insert_string_entry(params, "path", path) &&
		!bt_value_map_insert_bool_entry(params, "assume-single-trace", BT_TRUE) &&
		!bt_value_map_insert_bool_entry(params, "quiet", BT_TRUE) &&
		!bt_plugin_find("utils", BT_TRUE, BT_TRUE, BT_TRUE, BT_TRUE, BT_FALSE, &utils) &&
		!bt_graph_add_filter_component(
			graph,
			bt_plugin_borrow_filter_component_class_by_name_const(utils, "muxer"),
			"muxer", NULL, BT_LOGGING_LEVEL_NONE, &muxer) &&
		!bt_graph_add_sink_component(
			graph,
			bt_plugin_borrow_sink_component_class_by_name_const(dsu_ctf_plugin(), "fs"),
			"sink", params, BT_LOGGING_LEVEL_NONE, &sink) &&
		!bt_graph_connect_ports(
			graph, bt_component_filter_borrow_output_port_by_index_const(muxer, 0),
			bt_component_sink_borrow_input_port_by_index_const(sink, 0), NULL);

	bt_plugin_put_ref(utils);
	bt_value_put_ref(params);
	return ready ? muxer : NULL;
}

static bool add_filters(bt_graph *graph, const bt_component_source *source,
			const bt_component_filter *muxer, struct job *job)
{
	bt_component_class_filter *class = create_filter_class();
	bool ready = class && muxer;

	for (uint64_t i = 0; ready && i < bt_component_source_get_output_port_count(source); i++) {
		const bt_component_filter *filter;
		char name[32];

		snprintf(name, sizeof(name), "select%llu", (unsigned long long)i);
		ready = !bt_graph_add_filter_component_with_initialize_method_data(
				graph, class, name, NULL, job, BT_LOGGING_LEVEL_NONE, &filter) &&
			!bt_graph_connect_ports(
				graph,
				bt_component_source_borrow_output_port_by_index_const(source, i),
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

/* The sink names no cause for a failed write, so this tries to grow a file as it did. */
static struct dsu_error *failure_of_sink(const char *folder)
{
	__autofree char *path = dsu_format("%s/.trial", folder);
	struct dsu_error *err = dsu_ctf_error(folder, "cannot write this trace");
	uint64_t size = dsu_ctf_trace_size(&(struct dsu_ctf_trace){ .folders = { &folder, 1, 1 } });
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
	int errnum = fd < 0 ? errno : posix_fallocate(fd, (off_t)size, TRIAL_SIZE);

	if (fd >= 0) {
		close(fd);
		unlink(path);
	}
	if (dsu_memory_is_short())
		return dsu_first_error(dsu_no_memory(), err);
	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		return dsu_first_error(dsu_fail_errno(errnum, "%s", folder), err);
	return err;
}

/* The sink does not notice if the metadata's end finds no room. Then a further line finds none either. */
static struct dsu_error *confirm_metadata(const char *folder, const char *ending)
{
	__autofree char *path = dsu_format("%s/metadata", folder);
	int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
	int errnum = fd < 0 ? errno : dsu_write_all(fd, ending, strlen(ending));

	if (fd >= 0 && close(fd))
		errnum = errnum ?: errno;
	return errnum ? dsu_fail_errno(errnum, "%s/metadata", folder) : NULL;
}

struct dsu_error *dsu_ctf_rewrite(struct dsu_ctf_trace *trace, const dsu_strings *folders,
				  const char *path, bool (*keep)(const struct dsu_event *, void *),
				  void *context)
{
	struct job job = { trace, keep, context };
	const bt_component_source *source;
	bt_graph *graph;
	struct dsu_error *err = dsu_ctf_open_sound(trace, folders, &graph, &source);

	if (!err && (!add_filters(graph, source, add_muxer_and_sink(graph, path), &job) ||
		     bt_graph_run(graph))) {
		/* A sink that could not write would free its memory twice. */
		dsu_abandon(graph);
		return failure_of_sink(path);
	}
	/* This is when the sink writes the metadata. */
	bt_graph_put_ref(graph);
	return err   ?:
		       confirm_metadata(path, trace->starts_late ? "\nenv {\n\t" DSU_CTF_SKIPS_START
								   " = 1;\n};\n" :
								   "\n");
}

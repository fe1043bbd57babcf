// SPDX-License-Identifier: MIT
/* The streams. Their layout is what ctf_metadata.c declares. */
#include "export/ctf_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "input/ctf/ctf.h"
#include "input/ctf/merged_catalogs.h"
#include "base/topology.h"

/* A packet is closed once it has this size. */
#define PACKET_FULL (112 * 1024)
#define FIRST_BUFFER_SIZE 512
/* Beyond this much in all buffers, the oldest packets are closed early. */
#define BUFFERS_MAX (32 * 1024 * 1024)

struct packet_head {
	uint32_t magic, stream_id;
	uint64_t stream_instance_id;
	uint64_t timestamp_begin, timestamp_end;
	uint64_t content_size, packet_size;
	uint64_t events_discarded;
	uint32_t cpu_id;
	char source[24];
	uint32_t generation;
} __attribute__((packed));

struct event_head {
	uint32_t id;
	uint64_t timestamp;
	uint8_t core;
	uint32_t thread;
	uint64_t cycles;
} __attribute__((packed));

/* There may be more streams than descriptors, so a file is open only while a packet is appended. */
struct dsu_ctf_stream {
	/* This holds the open packet in memory, or is all zeroes. */
	struct dsu_output out;
	struct packet_head head;
	struct dsu_ctf_writer *writer;
	char *path;
	/* The first packet is empty and has this time. It is written with the second. */
	uint64_t first_time;
	bool has_file;
	TAILQ_ENTRY(dsu_ctf_stream) age;
};

static void fail(struct dsu_ctf_writer *writer, struct dsu_error *err)
{
	writer->err = dsu_first_error(writer->err, err);
}

static void append_packet(struct dsu_ctf_stream *stream)
{
	struct packet_head first = stream->head;
	/* Readers cannot count what a stream's first packet has lost, so that one stays empty. */
	struct iovec parts[] = { { &first, stream->has_file ? 0 : sizeof(first) },
				 { stream->out.start, stream->out.at - stream->out.start } };
	int fd = open(stream->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), errnum;

	first.timestamp_begin = first.timestamp_end = stream->first_time;
	first.content_size = first.packet_size = sizeof(first) * CHAR_BIT;
	first.events_discarded = first.generation = 0;
	errnum = fd < 0 ? errno : dsu_write_parts(fd, parts, ARRAY_SIZE(parts));
	if (fd >= 0 && close(fd) && !errnum)
		errnum = errno;
	if (errnum)
		fail(stream->writer, dsu_fail_errno(errnum, "%s", stream->path));
	stream->has_file = true;
}

static void close_packet(struct dsu_ctf_stream *stream)
{
	stream->head.content_size = (stream->out.at - stream->out.start) * (uint64_t)CHAR_BIT;
	stream->head.packet_size = stream->head.content_size;
	/* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a stream leaves the queue with its buffer. */
	memcpy(stream->out.start, &stream->head, sizeof(stream->head));
	if (!stream->writer->err)
		append_packet(stream);
}

static void open_packet(struct dsu_ctf_stream *stream)
{
	stream->head.timestamp_begin = stream->head.timestamp_end;
	stream->out.at = stream->out.start + sizeof(stream->head);
}

static void give_buffer_up(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_buffers *buffers = stream->writer->buffers;

	close_packet(stream);
	TAILQ_REMOVE(&buffers->streams, stream, age);
	buffers->size -= stream->out.end - stream->out.start;
	free(stream->out.start);
	stream->out = (struct dsu_output){ 0 };
}

/* After this the stream has an open packet with @room to spare, unless memory is short. */
static bool grow_buffer(struct dsu_ctf_stream *stream, size_t room)
{
	struct dsu_ctf_buffers *buffers = stream->writer->buffers;
	size_t used, old_size, size = FIRST_BUFFER_SIZE;
	char *start;

	while (buffers->size > BUFFERS_MAX)
		give_buffer_up(TAILQ_FIRST(&buffers->streams));
	used = stream->out.at - stream->out.start;
	old_size = stream->out.end - stream->out.start;
	while (size < MAX(used, sizeof(stream->head)) + room)
		size *= 2;
	start = realloc(stream->out.start, size);
	if (!start) {
		fail(stream->writer, dsu_no_memory());
		return false;
	}
	stream->out = (struct dsu_output){
		.at = start + used, .start = start, .end = start + size, .fd = -1
	};
	buffers->size += size - old_size;
	if (!old_size) {
		TAILQ_INSERT_TAIL(&buffers->streams, stream, age);
		open_packet(stream);
	}
	return true;
}

static uint64_t clock_value(const struct dsu_ctf_writer *writer, int64_t ts)
{
	return ts > writer->card->base.offset ? ts - writer->card->base.offset : 0;
}

static struct dsu_ctf_stream *open_stream(struct dsu_ctf_writer *writer, int cluster, int64_t ts)
{
	const struct dsu_capture_header *header = &writer->card->capture.header;
	struct dsu_label label = { "card" };
	struct dsu_ctf_stream *stream = writer->err ? NULL : calloc(1, sizeof(*stream));

	if (cluster != DSU_NOWHERE)
		label = dsu_cluster_label(&header->card, cluster);
	if (stream)
		stream->path = dsu_format("%s/%s", writer->folder, label.text);
	if (!stream || !stream->path) {
		fail(writer, dsu_no_memory());
		free(stream);
		return NULL;
	}
	stream->writer = writer;
	stream->first_time = clock_value(writer, ts);
	stream->head = (struct packet_head){ .magic = DSU_CTF_MAGIC,
					     .stream_instance_id = (uint16_t)cluster,
					     .timestamp_end = clock_value(writer, ts),
					     .cpu_id = (uint16_t)cluster };
	snprintf(stream->head.source, sizeof(stream->head.source), "%s%u%s%.7s",
		 dsu_is_process(header) ? "pid" : "card", header->number,
		 cluster == DSU_NOWHERE ? "" : "/", cluster == DSU_NOWHERE ? "" : label.text);
	writer->streams[dsu_stream_index(cluster)] = stream;
	return stream;
}

void dsu_ctf_writer_open(struct dsu_ctf_writer *writer, const struct dsu_timeline *timeline,
			 const struct dsu_card *card, struct dsu_ctf_buffers *buffers, char *folder)
{
	*writer = (struct dsu_ctf_writer){
		.timeline = timeline,
		.card = card,
		.buffers = buffers,
		.folder = folder,
		.used_classes = calloc(timeline->classes.count, sizeof(bool)),
	};
	writer->err = folder && writer->used_classes ? dsu_make_folder(folder) : dsu_no_memory();
	/* A trace without a stream would not say which card it is of. */
	open_stream(writer, DSU_NOWHERE, timeline->first_ts);
}

/* The mark of a cut leaves the length for a byte of its own. This gives the array's end. */
static const char *put_array(struct dsu_output *out, const struct dsu_field *field, const char *at)
{
	size_t size = dsu_field_extent(field, (const uint8_t *)at, SIZE_MAX);
	uint16_t head;

	memcpy(&head, at, sizeof(head));
	out->at = mempcpy(out->at, &(uint16_t){ head & ~DSU__ARRAY_CUT }, sizeof(head));
	out->at = mempcpy(out->at, at + sizeof(head), size - sizeof(head));
	*out->at++ = (char)!!(head & DSU__ARRAY_CUT);
	return at + size;
}

static __attribute__((noinline)) void put_varying_fields(struct dsu_output *out,
							 const struct dsu_event *event)
{
	const struct dsu_tracepoint *tp = event->class->tracepoint;
	const char *at = (const char *)event->payload;

	if (tp->log_format) {
		dsu_put_escaped(out, dsu_event_text(event, dsu_message_name), DSU_ESCAPE_NOTHING);
		*out->at++ = '\0';
		return;
	}
	for (const struct dsu_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		char *to = out->at;

		if (field->size) {
			out->at = mempcpy(to, at, field->size);
			at += field->size;
			continue;
		}
		if (field->element_size) {
			at = put_array(out, field, at);
			continue;
		}
		/* Only what is not ASCII may need mending. */
		while ((signed char)*at > 0)
			*to++ = *at++;
		out->at = to;
		if (*at) {
			dsu_put_escaped(out, at, DSU_ESCAPE_NOTHING);
			at += strlen(at);
		}
		*out->at++ = *at++;
	}
}

/* This gives the event's stream, with an open packet of its generation and @room; or NULL. */
static __attribute__((noinline)) struct dsu_ctf_stream *make_room(struct dsu_ctf_writer *writer,
								  const struct dsu_event *event,
								  size_t room)
{
	int cluster = event->source->cluster;
	struct dsu_ctf_stream *stream = writer->streams[dsu_stream_index(cluster)] ?:
						open_stream(writer, cluster, event->ts);

	if (!stream)
		return NULL;
	if (stream->out.start && (stream->out.at - stream->out.start >= PACKET_FULL ||
				  event->generation != stream->head.generation)) {
		close_packet(stream);
		open_packet(stream);
	}
	if ((size_t)(stream->out.end - stream->out.at) < room && !grow_buffer(stream, room))
		return NULL;
	stream->head.generation = event->generation;
	return stream;
}

/* In a string each byte may become three. */
static size_t room_for_varying(const struct dsu_event *event)
{
	return 3 * (event->class->tracepoint->log_format ? DSU_LOG_TEXT_MAX : event->size) +
	       DSU_OUTPUT_STEP;
}

void dsu_ctf_writer_put(struct dsu_ctf_writer *writer, const struct dsu_event *event)
{
	struct dsu_ctf_stream *stream = writer->streams[dsu_stream_index(event->source->cluster)];
	bool varies = !event->class->is_fixed;
	size_t room = sizeof(struct event_head) + (varies ? room_for_varying(event) : event->size);
	struct event_head *head;

	if (unlikely(!stream || (size_t)(stream->out.end - stream->out.at) < room ||
		     stream->out.at - stream->out.start >= PACKET_FULL ||
		     event->generation != stream->head.generation))
		stream = make_room(writer, event, room);
	if (unlikely(!stream))
		return;
	head = (struct event_head *)stream->out.at;
	stream->head.timestamp_end = clock_value(writer, event->ts);
	*head = (struct event_head){ event->class->index, stream->head.timestamp_end,
				     event->source->core, event->thread, event->cycles };
	writer->used_classes[event->class->index] = true;
	if (unlikely(event->class->note == DSU_NOTE_LOST))
		stream->head.events_discarded += dsu_event_number(event, "count");
	stream->out.at = (char *)(head + 1) + (varies ? 0 : event->size);
	if (varies)
		put_varying_fields(&stream->out, event);
	else
		memcpy(head + 1, event->payload, event->size);
}

struct dsu_error *dsu_ctf_writer_close(struct dsu_ctf_writer *writer)
{
	struct dsu_error *err;

	for (int i = 0; i < DSU_STREAMS; i++) {
		struct dsu_ctf_stream *stream = writer->streams[i];

		if (!stream)
			continue;
		if (stream->out.start || (!stream->has_file && grow_buffer(stream, 0)))
			give_buffer_up(stream);
		free(stream->path);
		free(stream);
	}
	err = writer->err ?: dsu_ctf_write_metadata(writer);
	err = err ?: dsu_save_merged_catalogs(&writer->card->capture, writer->folder);
	free(writer->used_classes);
	return err;
}

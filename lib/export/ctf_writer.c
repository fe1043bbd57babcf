// SPDX-License-Identifier: MIT
/* The streams. Their layout is what ctf_metadata.c declares. */
#include "export/ctf_writer.h"

#include <stdio.h>
#include "base/file.h"
#include "input/ctf/ctf.h"
#include "input/ctf/merged_catalogs.h"
#include "base/topology.h"

/* A packet is closed when an event might not fit; in a string each byte may become three. */
#define EVENT_MAX (sizeof(struct event_head) + 3 * DSU_RECORD_PAYLOAD_MAX + DSU_OUTPUT_STEP)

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

/* The output's buffer holds one packet. */
struct dsu_ctf_stream {
	struct dsu_output out;
	struct packet_head head;
	char *path;
};

static void close_packet(struct dsu_ctf_stream *stream)
{
	stream->head.content_size = (stream->out.at - stream->out.start) * (uint64_t)CHAR_BIT;
	stream->head.packet_size = stream->head.content_size;
	memcpy(stream->out.start, &stream->head, sizeof(stream->head));
	dsu_output_make_room(&stream->out);
}

static void open_packet(struct dsu_ctf_stream *stream)
{
	stream->head.timestamp_begin = stream->head.timestamp_end;
	stream->out.at += sizeof(stream->head);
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
	if (!writer->err)
		writer->err = stream && stream->path ?
				      dsu_output_create(&stream->out, stream->path) :
				      dsu_no_memory();
	if (writer->err) {
		free(stream ? stream->path : NULL);
		free(stream);
		return NULL;
	}
	stream->head = (struct packet_head){ .magic = DSU_CTF_MAGIC,
					     .stream_instance_id = (uint16_t)cluster,
					     .timestamp_end = clock_value(writer, ts),
					     .cpu_id = (uint16_t)cluster };
	snprintf(stream->head.source, sizeof(stream->head.source), "%s%u%s%.7s",
		 dsu_is_process(header) ? "pid" : "card", header->number,
		 cluster == DSU_NOWHERE ? "" : "/", cluster == DSU_NOWHERE ? "" : label.text);
	/* Readers cannot count what a stream's first packet has lost, so that one stays empty. */
	open_packet(stream);
	close_packet(stream);
	open_packet(stream);
	writer->streams[dsu_stream_index(cluster)] = stream;
	return stream;
}

void dsu_ctf_writer_open(struct dsu_ctf_writer *writer, const struct dsu_timeline *timeline,
			 const struct dsu_card *card, char *folder)
{
	*writer = (struct dsu_ctf_writer){
		.timeline = timeline,
		.card = card,
		.folder = folder,
		.used_classes = calloc(timeline->classes.count, sizeof(bool)),
	};
	writer->err = folder && writer->used_classes ? dsu_make_folder(folder) : dsu_no_memory();
	/* A trace without a stream would not say which card it is of. */
	open_stream(writer, DSU_NOWHERE, timeline->first_ts);
}

static void put_fields_with_strings(struct dsu_output *out, const struct dsu_event *event)
{
	const struct dsu_tracepoint *tp = event->class->tracepoint;
	const char *at = (const char *)event->payload;

	for (const struct dsu_field *field = tp->fields; field < tp->fields + tp->field_count;
	     field++) {
		if (field->size) {
			dsu_put_bytes(out, at, field->size);
		} else {
			dsu_put_escaped(out, at, DSU_ESCAPE_NOTHING);
			dsu_put_char(out, '\0');
		}
		at += field->size ?: strlen(at) + 1;
	}
}

void dsu_ctf_writer_put(struct dsu_ctf_writer *writer, const struct dsu_event *event)
{
	const struct dsu_source *source = event->source;
	struct dsu_ctf_stream *stream = writer->streams[dsu_stream_index(source->cluster)] ?:
						open_stream(writer, source->cluster, event->ts);
	struct event_head head = { event->class->index, clock_value(writer, event->ts),
				   source->core, event->thread, event->cycles };

	if (unlikely(!stream))
		return;
	if (unlikely((size_t)(stream->out.end - stream->out.at) < EVENT_MAX ||
		     event->generation != stream->head.generation)) {
		close_packet(stream);
		open_packet(stream);
		stream->head.generation = event->generation;
	}
	writer->used_classes[head.id] = true;
	stream->head.timestamp_end = head.timestamp;
	stream->out.at = mempcpy(stream->out.at, &head, sizeof(head));
	if (likely(event->class->tracepoint->size >= 0))
		stream->out.at = mempcpy(stream->out.at, event->payload, event->size);
	else
		put_fields_with_strings(&stream->out, event);
	if (unlikely(event->class->note == DSU_NOTE_LOST))
		stream->head.events_discarded += dsu_event_number(event, "count");
}

struct dsu_error *dsu_ctf_writer_close(struct dsu_ctf_writer *writer)
{
	struct dsu_error *err = writer->err;

	for (int i = 0; i < DSU_STREAMS; i++) {
		struct dsu_ctf_stream *stream = writer->streams[i];

		if (!stream)
			continue;
		close_packet(stream);
		err = dsu_first_error(err, dsu_output_close(&stream->out));
		free(stream->path);
		free(stream);
	}
	err = err ?: dsu_ctf_write_metadata(writer);
	err = err ?: dsu_save_merged_catalogs(&writer->card->capture, writer->folder);
	free(writer->used_classes);
	return err;
}

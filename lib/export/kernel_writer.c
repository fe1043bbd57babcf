// SPDX-License-Identifier: MIT
/* The streams. Their layout is what kernel_metadata.c declares. */
#include "export/kernel_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/file.h"
#include "input/ctf/ctf.h"

/* A packet is closed once it has this size. */
#define PACKET_FULL (60 * 1024)

struct packet_head {
	uint32_t magic, stream_id;
	uint64_t stream_instance_id;
	uint64_t timestamp_begin, timestamp_end;
	uint64_t content_size, packet_size;
	uint64_t packet_seq_num, events_discarded;
	uint32_t cpu_id;
} __attribute__((packed));

/* There may be more streams than descriptors, so a file is open only while a packet is appended. */
struct dsu_kernel_stream {
	/* This holds the events of the open packet in memory. It is all zeroes before the first. */
	struct dsu_output out;
	struct packet_head head;
	/* The open packet reports a loss. */
	bool has_loss;
};

static void append_packet(struct dsu_kernel_writer *writer, struct dsu_kernel_stream *stream)
{
	__autofree char *path =
		dsu_format("%s/channel0_%zu", writer->folder, (size_t)(stream - writer->streams));
	struct iovec parts[] = { { &stream->head, sizeof(stream->head) },
				 { stream->out.start, stream->out.at - stream->out.start } };
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666) : -1;
	int errnum = fd < 0 ? errno : stream->out.errnum;

	stream->head.content_size = (parts[0].iov_len + parts[1].iov_len) * (uint64_t)CHAR_BIT;
	stream->head.packet_size = stream->head.content_size;
	errnum = errnum ?: dsu_write_parts(fd, parts, ARRAY_SIZE(parts));
	if (fd >= 0 && close(fd) && !errnum)
		errnum = errno;
	if (errnum)
		writer->err = dsu_fail_errno(errnum, "%s", path ?: writer->folder);
}

static void close_packet(struct dsu_kernel_writer *writer, struct dsu_kernel_stream *stream)
{
	if (!writer->err)
		append_packet(writer, stream);
	stream->out.at = stream->out.start;
	stream->head.timestamp_begin = stream->head.timestamp_end;
	stream->head.packet_seq_num++;
	stream->has_loss = false;
}

static bool must_be_written(const struct dsu_kernel_stream *stream)
{
	return stream->out.at != stream->out.start || !stream->head.packet_seq_num;
}

void dsu_kernel_writer_open(struct dsu_kernel_writer *writer, const struct dsu_ftrace *trace,
			    char *folder)
{
	*writer = (struct dsu_kernel_writer){
		.trace = trace,
		.folder = folder,
		.streams = calloc(trace->streams.count + 1, sizeof(*writer->streams)),
	};
	writer->err = folder && writer->streams ? dsu_make_folder(folder) : dsu_no_memory();
}

static void open_stream(struct dsu_kernel_writer *writer, size_t index, uint64_t time)
{
	const dsu_ftrace_streams *from = &writer->trace->streams;

	writer->streams[index].head =
		(struct packet_head){ .magic = DSU_CTF_MAGIC,
				      .stream_instance_id = index,
				      .timestamp_begin = time,
				      .timestamp_end = time,
				      .cpu_id = index < from->count ? from->items[index]->cpu : 0 };
	writer->err = dsu_output_init(&writer->streams[index].out, -1, writer->folder);
}

static uint64_t clock_value(const struct dsu_kernel_writer *writer, int64_t ts)
{
	return ts > writer->trace->base.offset ? ts - writer->trace->base.offset : 0;
}

/*
 * CTF puts lost events between the end of one packet and the end of the next, so that one gets only
 * the first event after the loss. It must have one: Trace Compass ends a stream at an empty packet,
 * unless that is the first. A gap in the packets' numbers is a loss of unknown size.
 */
static void put_loss(struct dsu_kernel_writer *writer, struct dsu_kernel_stream *stream,
		     const struct dsu_event *note)
{
	uint64_t count = dsu_event_number(note, "count");
	int64_t until = dsu_sum_ns(note->ts, dsu_note_duration(note));

	if (must_be_written(stream))
		close_packet(writer, stream);
	stream->head.timestamp_end = MAX(clock_value(writer, until), stream->head.timestamp_end);
	stream->head.events_discarded += count;
	if (!count) {
		stream->head.timestamp_begin = stream->head.timestamp_end;
		stream->head.packet_seq_num++;
	}
	stream->has_loss = true;
}

static inline void put_value(struct dsu_output *out, const struct dsu_value *value)
{
	const char *end = value->string;

	if (value->type != DSU_TYPE_STRING) {
		memcpy(dsu_reserve(out, sizeof(value->bits)), &value->bits, sizeof(value->bits));
		out->at += value->size;
		return;
	}
	while ((signed char)*end > 0)
		end++;
	dsu_put_bytes(out, value->string, end - value->string);
	/* Only what is not ASCII may need mending. */
	if (unlikely(*end))
		dsu_put_escaped(out, end, DSU_ESCAPE_NOTHING);
	dsu_put_char(out, 0);
}

static void put_fields(struct dsu_output *out, struct dsu_ftrace_stream *from,
		       const struct dsu_ftrace_layout *layout)
{
	const struct dsu_value *value = dsu_ftrace_unpack(from, layout);

	for (size_t i = 0; value && i < layout->fields.count; i++, value += value->span) {
		if (likely(value->type != DSU_TYPE_ARRAY)) {
			put_value(out, value);
			continue;
		}
		if (dsu_kernel_is_sequence(&layout->fields.items[i]))
			dsu_put_bytes(out, &(uint32_t){ value->span - 1 }, sizeof(uint32_t));
		for (size_t element = 1; element < value->span; element++)
			put_value(out, value + element);
	}
}

void dsu_kernel_writer_put(struct dsu_kernel_writer *writer, struct dsu_ftrace_stream *from,
			   const struct dsu_event *event)
{
	const struct dsu_ftrace_class *class = event->class->private;
	uint32_t id = class ? class->id : DSU_KERNEL_SKIPPED_ID;
	uint64_t time = clock_value(writer, event->ts);
	struct dsu_kernel_stream *stream;

	if (unlikely(!writer->err && !writer->streams[from->index].out.start))
		open_stream(writer, from->index, time);
	if (unlikely(writer->err))
		return;
	stream = &writer->streams[from->index];
	stream->head.timestamp_end = time = MAX(time, stream->head.timestamp_end);
	if (unlikely(event->class == writer->trace->lost))
		return put_loss(writer, stream, event);
	dsu_put_bytes(&stream->out, &id, sizeof(id));
	dsu_put_bytes(&stream->out, &time, sizeof(time));
	for (const struct dsu_value *value = dsu_ftrace_context(from);; value++) {
		put_value(&stream->out, value);
		if (value->last)
			break;
	}
	if (likely(class))
		put_fields(&stream->out, from, &class->as_lttng);
	else
		dsu_put_bytes(&stream->out, event->payload, event->size);
	if (unlikely(stream->out.at - stream->out.start >= PACKET_FULL || stream->has_loss))
		close_packet(writer, stream);
}

struct dsu_error *dsu_kernel_writer_close(struct dsu_kernel_writer *writer)
{
	/* Like LTTng, this gives each CPU a stream. Without any, readers would not find the clock. */
	for (size_t i = 0; writer->streams && i < MAX(writer->trace->streams.count, 1); i++) {
		struct dsu_kernel_stream *stream = &writer->streams[i];

		if (!writer->err && !stream->out.start)
			open_stream(writer, i,
				    clock_value(writer, writer->trace->timeline->first_ts));
		if (must_be_written(stream) || stream->has_loss)
			close_packet(writer, stream);
		dsu_error_free(dsu_output_close(&stream->out));
	}
	writer->err = writer->err ?: dsu_kernel_write_metadata(writer);
	free(writer->streams);
	return writer->err;
}

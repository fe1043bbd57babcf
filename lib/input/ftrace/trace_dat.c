// SPDX-License-Identifier: MIT
/* A trace.dat of trace-cmd, as an input. A program of its own runs libtracecmd on it. */
#include "input/ftrace/ftrace.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/socket.h>
#include <unistd.h>
#include "base/file.h"
#include "input/decoder_program.h"
#include "input/ftrace/protocol.h"
#include "input/trace_files.h"

#define REPLY_MAX (256 << 20)
/* So many requests fit into the socket, so that sending one never waits for the decoder. */
#define AHEAD_MAX 64
/* These clocks of ftrace count nanoseconds. */
#define NANOSECOND_CLOCKS "@(local|global|perf|mono|mono_raw|boot|tai)"

/* A stream's position says how far its next piece has come. */
enum {
	NOT_ASKED,
	ASKED,
	ARRIVED,
	ARRIVED_AFTER_SEEK
};

struct trace_dat {
	struct dsu_ftrace trace;
	int socket;
	/* This is 0 once the decoder has failed. */
	pid_t decoder;
	size_t unanswered;
};

static int detect(const char *path, bool is_folder, bool is_named)
{
	if (is_folder || (!is_named && fnmatch("*.dat", path, 0)))
		return DSU_DETECT_NO;
	return dsu_looks_like_trace_dat(path) ? DSU_DETECT_BY_CONTENTS : DSU_DETECT_NO;
}

static bool receive(const struct trace_dat *self, void *data, size_t size)
{
	for (ssize_t got; size; data = (char *)data + got, size -= got) {
		got = TEMP_FAILURE_RETRY(recv(self->socket, data, size, MSG_WAITALL));
		if (got <= 0)
			return false;
	}
	return true;
}

static bool receive_bytes(struct trace_dat *self, dsu_bytes *bytes, size_t size)
{
	uint8_t *room = size <= REPLY_MAX ? dsu_vector_extend(bytes, size) : NULL;

	self->trace.timeline->out_of_memory |= size && size <= REPLY_MAX && !room;
	if (!size || (room && receive(self, room, size)))
		return true;
	bytes->count = 0;
	return false;
}

static void lose_decoder(struct trace_dat *self)
{
	if (self->decoder)
		dsu_damage_report(&self->trace.timeline->damage, 1,
				  "%s: is damaged: libtracecmd has crashed or hung on it, and its "
				  "later events are left out",
				  self->trace.base.path);
	dsu_stop_decoder_program(self->socket, &self->decoder);
}

static void ask(struct trace_dat *self, struct dsu_tracecmd_request request)
{
	self->unanswered++;
	/* If the decoder has died, the replies that it did send are still of use. */
	if (self->decoder)
		TEMP_FAILURE_RETRY(send(self->socket, &request, sizeof(request), MSG_NOSIGNAL));
}

static void take_reply(struct trace_dat *self)
{
	struct dsu_ftrace *trace = &self->trace;
	struct dsu_tracecmd_reply reply;
	struct dsu_ftrace_thread thread;
	bool is_sound = receive(self, &reply, sizeof(reply));

	self->unanswered--;
	if (is_sound && reply.stream < trace->streams.count) {
		struct dsu_ftrace_stream *stream = trace->streams.items[reply.stream];

		is_sound = receive_bytes(self, &stream->ahead, reply.size);
		stream->position = reply.has_passed_over ? ARRIVED_AFTER_SEEK : ARRIVED;
	} else if (is_sound) {
		is_sound = receive(self, &thread, sizeof(thread));
		if (is_sound)
			dsu_ftrace_add_thread(trace, &thread);
	}
	if (!is_sound)
		lose_decoder(self);
}

static void ask_for_piece(struct trace_dat *self, struct dsu_ftrace_stream *stream, int64_t time)
{
	ask(self, (struct dsu_tracecmd_request){ .stream = stream->index, .time = time });
	stream->position = ASKED;
}

/* The decoder unpacks a stream's next piece while this one is read. */
static bool read_blocks(struct dsu_ftrace_stream *stream, int64_t time)
{
	struct trace_dat *self = container_of(stream->trace, struct trace_dat, trace);
	dsu_bytes used = stream->blocks;

	if (stream->position == NOT_ASKED)
		ask_for_piece(self, stream, time);
	while (self->decoder && stream->position == ASKED)
		take_reply(self);
	if (stream->position == ARRIVED_AFTER_SEEK)
		stream->sequence = DSU_FTRACE_ANY_SEQUENCE;
	stream->has_uncounted_loss |= !self->decoder && !stream->ahead.count;
	stream->position = NOT_ASKED;
	stream->blocks = stream->ahead;
	stream->ahead = (dsu_bytes){ used.items, 0, used.capacity };
	if (stream->blocks.count && self->unanswered < AHEAD_MAX)
		ask_for_piece(self, stream, time);
	return stream->blocks.count;
}

static void find_thread(struct dsu_ftrace *trace, uint32_t tid)
{
	struct trace_dat *self = container_of(trace, struct trace_dat, trace);

	ask(self, (struct dsu_tracecmd_request){ .stream = DSU_TRACECMD_THREAD, .tid = tid });
	while (self->decoder && self->unanswered)
		take_reply(self);
}

static struct dsu_error *take_clock(struct dsu_time_base *base, const char *name)
{
	if (fnmatch(NANOSECOND_CLOCKS, name, FNM_EXTMATCH))
		return dsu_fail(DSU_ERROR_FORMAT,
				"%s: its clock '%.32s' does not count nanoseconds; record with "
				"'trace-cmd record -C mono'",
				base->path, name);
	strcpy(base->ftrace_clock, name);
	return NULL;
}

static struct dsu_error *take_block(struct dsu_ftrace *trace, const struct dsu_ftrace_block *block)
{
	__autofree char *text = strndup((const char *)(block + 1), le32toh(block->size));
	const char *path = trace->base.path;
	uint32_t cpu;

	if (!text)
		return dsu_no_memory();
	switch (le16toh(block->kind)) {
	case DSU_TRACECMD_REFUSAL:
		return dsu_fail(DSU_ERROR_FORMAT, "%s: %s", path, text);
	case DSU_TRACECMD_CLOCK:
		return take_clock(&trace->base, text);
	case DSU_TRACECMD_STREAM:
		cpu = dsu_load32(block + 1);
		dsu_ftrace_add_stream(trace, cpu, dsu_format("%s: CPU %u", path, cpu));
		return NULL;
	default:
		/* An event whose format is garbled counts as damage where it occurs. */
		dsu_ftrace_describe(trace, block);
		return NULL;
	}
}

static struct dsu_error *describe(struct trace_dat *self)
{
	struct dsu_ftrace *trace = &self->trace;
	struct dsu_error *err = NULL;
	struct dsu_tracecmd_reply reply;
	dsu_bytes bytes = { 0 };
	ssize_t size;

	if (receive(self, &reply, sizeof(reply)))
		receive_bytes(self, &bytes, reply.size);
	for (size_t at = 0; !err && at < bytes.count &&
			    (size = dsu_ftrace_block_size(bytes.items + at, bytes.count - at)) > 0;
	     at += size)
		err = take_block(trace, (const void *)(bytes.items + at));
	free(bytes.items);
	if (!err && !trace->abi.long_size)
		err = dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: is damaged, cut short, or of a version that libtracecmd does not "
			"read; 'trace-cmd dump --validate' tells which",
			trace->base.path);
	trace->base.from_epoch = dsu_is_offset_to_epoch(trace->base.own_offset);
	return err ?: dsu_timeline_failure(trace->timeline);
}

static struct dsu_error *start_decoder(struct trace_dat *self)
{
	__autofree char *program = dsu_find_decoder_program(DSU_TRACECMD_DECODER);
	const char *path = self->trace.base.path;
	char *argv[] = { program, DSU_TRACECMD_PROTOCOL, (char *)path, NULL };
	int errnum = dsu_start_decoder_program(argv, &self->socket, &self->decoder);

	if (!errnum)
		return NULL;
	if (dsu_is_shortage(errnum))
		return dsu_fail_errno(errnum, "%s", path);
	return dsu_fail(DSU_ERROR_SYSTEM, "%s: cannot run its decoder %s: %s; %s", path,
			program ?: DSU_TRACECMD_DECODER, strerror(errnum),
			errnum == EAGAIN ? "raise the limit with 'ulimit -u'" :
					   "install all of dsutrace under one prefix");
}

static void close_file(struct dsu_input *input)
{
	struct trace_dat *self = container_of(input, struct trace_dat, trace.input);

	dsu_stop_decoder_program(self->socket, &self->decoder);
	dsu_ftrace_release(&self->trace);
	free(self);
}

static struct dsu_error *open_file(struct dsu_opening *opening, struct dsu_candidate *candidate,
				   struct dsu_input **out)
{
	static const struct dsu_ftrace_ops ops = { read_blocks, find_thread };
	const char *path = dsu_timeline_own(opening->timeline, strdup(candidate->path));
	struct trace_dat *self = path ? calloc(1, sizeof(*self)) : NULL;
	struct dsu_error *err;

	if (!self)
		return dsu_no_memory();
	self->trace = (struct dsu_ftrace){ .input = { .ops = &dsu_trace_dat_input,
						      .bytes = candidate->origin.bytes },
					   .ops = &ops,
					   .timeline = opening->timeline,
					   .base.path = path };
	err = start_decoder(self) ?: describe(self);
	if (err)
		close_file(&self->trace.input);
	else
		*out = &self->trace.input;
	return err;
}

const struct dsu_input_ops dsu_trace_dat_input = {
	.name = "trace-cmd",
	.detect = detect,
	.identify = dsu_origin_of_file,
	.open = open_file,
	.add_feeds = dsu_ftrace_add_feeds,
	.close = close_file,
};

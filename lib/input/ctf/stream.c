// SPDX-License-Identifier: MIT
/* Getting all sound packets of a stream out of Babeltrace, however often that fails or crashes. */
#include "input/ctf/stream.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <unistd.h>
#include "base/file.h"

/* A run with a view of its own reads a copy of its packets. Their size doubles from run to run. */
#define WINDOW_MIN (1 << 20)
#define WINDOW_MAX (64 << 20)
/* A block is as large as its answer, but for a few notes. */
#define BLOCK_SPARE 256

struct dsu_ctf_stream *dsu_ctf_new_stream(struct dsu_ctf_trace *trace)
{
	struct dsu_ctf_stream *stream =
		dsu_timeline_own(trace->timeline, calloc(1, sizeof(*stream)));

	if (!stream || !dsu_vector_push(&trace->streams, stream)) {
		trace->timeline->out_of_memory = true;
		return NULL;
	}
	stream->trace = trace;
	stream->number = -1;
	stream->facts.file = DSU_CTF_UNKNOWN;
	return stream;
}

static void stop_decoding(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_reading *reading = stream->trace->reading;

	stream->ended = true;
	reading->descriptors -= stream->descriptors;
	stream->descriptors = 0;
	dsu_ctf_reset_inbox(&reading->decoders, &stream->run.inbox);
}

void dsu_ctf_release_stream(struct dsu_ctf_stream *stream)
{
	stop_decoding(stream);
	dsu_vector_for_each(block, &stream->blocks)
		free(block->data);
	dsu_table_free(&stream->sources, false);
	free(stream->blocks.items);
	free(stream->packets.items);
	free(stream->cpus.items);
	free(stream->progress.notes.items);
	free(stream->progress.out.bytes.items);
	free(stream->data);
}

/* The next run begins with the packet at @first, of which it will give @repeated records again. */
static void plan_run(struct dsu_ctf_stream *stream, size_t first, uint64_t window,
		     uint64_t repeated)
{
	struct dsu_ctf_run *run = &stream->run;
	uint64_t size = 0;

	run->is_shared = false;
	run->decoder = NULL;
	run->first = run->end = first;
	run->seen = 0;
	run->repeated = repeated;
	while (run->end < stream->packets.count &&
	       (!size || size + stream->packets.items[run->end]->size <= window))
		size += stream->packets.items[run->end++]->size;
}

void dsu_ctf_rewind(struct dsu_ctf_stream *stream, size_t decoder_index)
{
	stream->ended = false;
	stream->run.decoder_index = decoder_index;
	stream->run.window = WINDOW_MIN;
	plan_run(stream, 0, WINDOW_MIN, 0);
	stream->run.is_shared = stream->number >= 0;
	if (stream->run.is_shared)
		stream->run.end = stream->packets.count;
	stream->progress.place.cpu = stream->progress.packet_end = DSU_CTF_UNKNOWN;
}

bool dsu_ctf_identify_stream(struct dsu_ctf_stream *stream,
			     const struct dsu_ctf_stream_facts *facts)
{
	struct dsu_ctf_trace *trace = stream->trace;
	const struct dsu_ctf_classes *classes =
		dsu_table_get(&trace->classes, (struct dsu_key){ .low = facts->class });
	uint64_t file = stream->packets.count ? stream->facts.file : facts->file;

	if (stream->classes || !classes)
		return classes && classes == stream->classes;
	if (!stream->packets.count && file < trace->files.count) {
		if (trace->files.items[file]->stream)
			return false;
		dsu_ctf_list_packets(trace, trace->files.items[file], stream, &stream->packets);
		stream->run.end = stream->packets.count;
	}
	stream->classes = classes;
	stream->facts = *facts;
	stream->facts.file = file;
	if (!trace->described)
		dsu_ctf_describe(trace, &facts->clock);
	return true;
}

struct dsu_ctf_decoder *dsu_ctf_begin_opening(struct dsu_ctf_reading *reading, size_t index,
					      const struct dsu_ctf_buffer *view)
{
	struct dsu_ctf_decoder *decoder;

	reading->timeline->out_of_memory |= view->failed;
	decoder = dsu_ctf_decoder(&reading->decoders, index);
	dsu_ctf_reset_inbox(&reading->decoders, &reading->openings[index]);
	if (!decoder)
		return NULL;
	decoder->view = NULL;
	dsu_ctf_ask(&reading->decoders, decoder, &reading->openings[index],
		    (struct dsu_ctf_request){ .kind = DSU_CTF_OPEN, .size = view->bytes.count },
		    view->bytes.items);
	return decoder;
}

/* Nothing is known of why a decoder was killed, so it gets a second chance. */
struct dsu_ctf_answer *dsu_ctf_end_opening(struct dsu_ctf_reading *reading, size_t index,
					   const struct dsu_ctf_buffer *view,
					   struct dsu_ctf_decoder **decoder)
{
	for (int kills = 0; *decoder; *decoder = dsu_ctf_begin_opening(reading, index, view)) {
		struct dsu_ctf_answer *answer =
			dsu_ctf_await(&reading->decoders, &reading->openings[index]);

		if (!answer)
			continue;
		if (answer->reply.status == DSU_CTF_KILLED || answer->reply.number == SIGVTALRM)
			reading->has_accident |= answer->reply.status >= DSU_CTF_CRASHED;
		if (answer->reply.status != DSU_CTF_KILLED || kills++)
			return answer;
		free(answer);
	}
	return NULL;
}

/* It gives an answer only if Babeltrace has refused the run's view. */
static struct dsu_ctf_answer *open_view(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_trace *trace = stream->trace;
	struct dsu_ctf_run *run = &stream->run;
	struct dsu_ctf_buffer own = { 0 }, *view = run->is_shared ? &trace->view : &own;
	struct dsu_ctf_answer *answer;

	run->decoder = dsu_ctf_decoder(&trace->reading->decoders, run->decoder_index);
	if (!run->decoder || run->decoder->view == view)
		return NULL;
	if (!run->is_shared)
		dsu_ctf_view_packets(&own, trace, stream->packets.items + run->first,
				     run->end - run->first);
	run->decoder = dsu_ctf_begin_opening(trace->reading, run->decoder_index, view);
	answer = dsu_ctf_end_opening(trace->reading, run->decoder_index, view, &run->decoder);
	free(own.bytes.items);
	if (!answer || answer->reply.status != DSU_CTF_DONE)
		return answer;
	if (run->is_shared && run->decoder->pid)
		run->decoder->view = view;
	free(answer);
	return NULL;
}

static void ask(struct dsu_ctf_stream *stream, enum dsu_ctf_request_kind kind)
{
	struct dsu_ctf_reading *reading = stream->trace->reading;

	dsu_ctf_ask(&reading->decoders, stream->run.decoder, &stream->run.inbox,
		    (struct dsu_ctf_request){ .kind = kind,
					      .stream = stream->run.is_shared ? stream->number : 0,
					      .block_size = reading->block_size },
		    NULL);
}

static bool is_running(const struct dsu_ctf_run *run)
{
	return run->decoder && run->decoder->endings == run->endings;
}

/* A run that its decoder has forgotten is done again. It gives NULL after a failure. */
static struct dsu_ctf_answer *next_answer(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_reading *reading = stream->trace->reading;
	struct dsu_ctf_run *run = &stream->run;
	struct dsu_ctf_answer *answer = NULL;

	while (!answer && !dsu_timeline_has_failed(reading->timeline)) {
		if (!run->decoder || (!is_running(run) && !run->inbox.first)) {
			dsu_ctf_reset_inbox(&reading->decoders, &run->inbox);
			run->repeated = MAX(run->repeated, run->seen);
			run->seen = 0;
			run->is_open = false;
			answer = open_view(stream);
			if (answer)
				answer->reply.size = 0;
			if (answer || !run->decoder)
				break;
			run->endings = run->decoder->endings - !run->decoder->pid;
			ask(stream, DSU_CTF_START);
		} else if (!run->inbox.first && !run->inbox.asked) {
			ask(stream, DSU_CTF_CONTINUE);
		}
		answer = dsu_ctf_await(&reading->decoders, &run->inbox);
	}
	return answer;
}

static void ask_ahead(struct dsu_ctf_stream *stream)
{
	struct dsu_ctf_run *run = &stream->run;

	while (is_running(run) &&
	       run->inbox.asked + run->inbox.waiting < stream->trace->reading->depth &&
	       run->decoder->asked - run->decoder->answered < DSU_CTF_PENDING_MAX)
		ask(stream, DSU_CTF_CONTINUE);
}

/* Babeltrace gives events of no size for ever. */
static bool is_endless(const struct dsu_ctf_progress *progress)
{
	return progress->in_packet && progress->packet &&
	       progress->seen_in_packet > CHAR_BIT * progress->packet->size;
}

/* False says that the records are not what a sound stream gives. */
static bool take_records(struct dsu_ctf_stream *stream, const struct dsu_ctf_answer *answer)
{
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(answer->data, answer->reply.size);
	struct dsu_ctf_run *run = &stream->run;

	for (const struct dsu_ctf_record *record; (record = dsu_ctf_take_record(&in));) {
		bool is_repeated = run->seen < run->repeated;

		if (likely(record->kind > DSU_CTF_RECORD_STREAM)) {
			if (!run->is_open)
				return false;
			run->seen += record->kind != DSU_CTF_RECORD_LOST_EVENTS &&
				     record->kind != DSU_CTF_RECORD_LOST_PACKETS;
			if (!is_repeated)
				dsu_ctf_check_record(stream, record);
			if (unlikely(is_endless(&stream->progress)))
				return false;
		} else if (record->kind != DSU_CTF_RECORD_STREAM) {
			dsu_ctf_take_description(stream->trace, record);
		} else {
			run->is_open = record->size == sizeof(stream->facts) &&
				       dsu_ctf_identify_stream(stream, (const void *)record->data);
		}
	}
	return !in.failed;
}

static void go_on_from(struct dsu_ctf_stream *stream, size_t index)
{
	stream->progress.in_packet = false;
	stream->progress.next = index;
	if (index < stream->packets.count)
		plan_run(stream, index, stream->run.window, 0);
	else
		stop_decoding(stream);
}

/* An answer without records may have Babeltrace's words for why it refuses the packet. */
static void blame(struct dsu_ctf_stream *stream, size_t index, const struct dsu_ctf_answer *answer)
{
	bool is_fatal = answer->reply.status >= DSU_CTF_CRASHED ||
			(answer->reply.status == DSU_CTF_FAILED && !answer->reply.size &&
			 !stream->run.is_open);
	__autofree char *cause = is_fatal ? dsu_ctf_cause(answer) : NULL;
	__autofree char *fault =
		cause ? dsu_format("what cannot be decoded (Babeltrace%s)", cause) : NULL;

	dsu_ctf_lose_packet(stream, index, fault ?: "garbled events",
			    is_fatal || is_endless(&stream->progress));
}

/*
 * Babeltrace reads a view's last packet when it opens it, and a crash takes messages of earlier packets
 * with it. So in those cases a packet is blamed only once it has failed alone.
 */
static void recover(struct dsu_ctf_stream *stream, const struct dsu_ctf_answer *answer)
{
	bool has_crashed = answer->reply.status >= DSU_CTF_CRASHED;
	struct dsu_ctf_progress *progress = &stream->progress;
	struct dsu_ctf_run *run = &stream->run;
	size_t index = progress->next - progress->in_packet;
	uint64_t size = 0;

	if (has_crashed)
		run->decoder_index = DSU_CTF_ISOLATED;
	/* The trace then has its streams read on their own. */
	if (!stream->classes && run->is_shared) {
		stop_decoding(stream);
		return;
	}
	if (index >= stream->packets.count || (progress->in_packet && !progress->packet)) {
		dsu_ctf_lose_rest(stream);
		stop_decoding(stream);
		return;
	}
	index = MIN(index, run->end - 1);
	if (run->end - run->first > 1 && (has_crashed || !run->is_open)) {
		for (size_t i = index; i < run->end; i++)
			size += stream->packets.items[i]->size;
		if (!run->is_open)
			run->window = MIN(size / 2, WINDOW_MAX);
		plan_run(stream, index, run->is_open || progress->in_packet ? 0 : run->window,
			 progress->in_packet ? progress->seen_in_packet : 0);
		return;
	}
	blame(stream, index, answer);
	run->window = WINDOW_MIN;
	go_on_from(stream, index + 1);
}

static void take_answer(struct dsu_ctf_stream *stream, const struct dsu_ctf_answer *answer)
{
	struct dsu_ctf_run *run = &stream->run;
	uint32_t status = answer->reply.status;

	/* The decoder works on while these records are checked. */
	if (status == DSU_CTF_MORE)
		ask_ahead(stream);
	if (!take_records(stream, answer) && status <= DSU_CTF_DONE)
		status = DSU_CTF_FAILED;
	if (status == DSU_CTF_MORE)
		return;
	stream->trace->reading->has_accident |= status == DSU_CTF_KILLED ||
						answer->reply.number == SIGVTALRM;
	/* Nothing is known of why a decoder was killed, so the run gets a second chance. */
	if (status == DSU_CTF_KILLED && !run->kills++) {
		run->decoder = NULL;
	} else if (status != DSU_CTF_DONE) {
		recover(stream, answer);
	} else if (run->is_shared) {
		stop_decoding(stream);
	} else {
		run->window = MIN(2 * run->window, WINDOW_MAX);
		go_on_from(stream, run->end);
	}
}

/* If there is no room on the disk, the block stays in memory. */
static void spill(struct dsu_ctf_reading *reading, struct dsu_ctf_block *block)
{
	const char *folder = getenv("TMPDIR");
	struct rlimit limit;

	if (reading->spill < 0)
		reading->spill = open(folder && *folder ? folder : "/tmp",
				      O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
	if (getrlimit(RLIMIT_FSIZE, &limit) || reading->spill_size + block->size > limit.rlim_cur ||
	    pwrite(reading->spill, block->data, block->size, (off_t)reading->spill_size) !=
		    (ssize_t)block->size)
		return;
	block->spilled = reading->spill_size + 1;
	reading->spill_size += block->size;
	free(block->data);
	block->data = NULL;
}

static void close_block(struct dsu_ctf_stream *stream, bool spilled)
{
	static const uint8_t slack[DSU_CTF_SLACK];
	struct dsu_ctf_reading *reading = stream->trace->reading;
	struct dsu_ctf_progress *progress = &stream->progress;
	struct dsu_ctf_block block = progress->block;

	if (!block.records)
		return;
	block.size = progress->out.bytes.count;
	dsu_ctf_put(&progress->out, slack, sizeof(slack));
	block.data = progress->out.bytes.items;
	if (progress->out.failed || !dsu_vector_push(&stream->blocks, block)) {
		reading->timeline->out_of_memory = true;
		return;
	}
	progress->out = (struct dsu_ctf_buffer){ 0 };
	progress->block = (struct dsu_ctf_block){ 0 };
	dsu_ctf_cache_write(&reading->cache, &stream->blocks.items[stream->blocks.count - 1]);
	if (spilled)
		spill(reading, &stream->blocks.items[stream->blocks.count - 1]);
}

void dsu_ctf_decode_block(struct dsu_ctf_stream *stream, bool spilled)
{
	struct dsu_ctf_progress *progress = &stream->progress;

	/* The first block must show the stream's CPU, so it does not end at damage before any packet. */
	while (!stream->ended && !(progress->block.records && progress->has_begun)) {
		__autofree struct dsu_ctf_answer *answer = next_answer(stream);

		if (answer) {
			dsu_ctf_room(&progress->out, answer->reply.size + BLOCK_SPARE);
			take_answer(stream, answer);
		} else {
			stop_decoding(stream);
		}
	}
	if (stream->ended && !dsu_timeline_has_failed(stream->trace->timeline))
		dsu_ctf_check_end(stream);
	close_block(stream, spilled);
	if (stream->ended)
		dsu_ctf_finish_reading(stream->trace->reading);
}

void dsu_ctf_finish_reading(struct dsu_ctf_reading *reading)
{
	if (reading->descriptors || reading->traces_opened < reading->traces.count)
		return;
	if (reading->has_accident || dsu_timeline_has_failed(reading->timeline))
		dsu_ctf_cache_abandon(&reading->cache);
	dsu_ctf_cache_commit(reading);
	dsu_ctf_stop_decoders(&reading->decoders);
}

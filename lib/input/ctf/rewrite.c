// SPDX-License-Identifier: MIT
/* Copying part of a CTF trace. A decoder does the writing, and asks about each message. */
#include "input/ctf/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>
#include "base/file.h"
#include "input/ctf/fragments.h"

#define TRIAL_SIZE (1024 * 1024)

/* This is how far the copying of one stream has come. */
struct copy {
	const struct dsu_ctf_stream *stream;
	struct dsu_event event;
	struct dsu_ctf_place place;
	/* This is the time of the last event. */
	uint64_t last_time;
	uint32_t running;
	bool has_begun, is_lossy;
	/* These are the last packet that was begun, and the place of the next among the stream's. */
	const struct dsu_ctf_packet *packet;
	size_t next;
	/* Babeltrace has told of such a loss since that packet began. */
	bool told_events, told_packets;
};

struct job {
	struct dsu_ctf_trace *trace;
	bool (*keep)(const struct dsu_event *event, void *context);
	void *context;
	int64_t begin, end;
	struct copy *copies;
	size_t count;
	DSU_VECTOR(struct dsu_ctf_verdict) verdicts;
};

static uint64_t mapped(const struct job *job, uint64_t cycles)
{
	const struct dsu_time_base *reference = job->trace->base.reference;

	if (!reference || cycles == DSU_CTF_UNKNOWN)
		return cycles;
	return MAX(dsu_clock_map(reference->fit->segments.items, cycles), 0);
}

static uint64_t unwrapped(const struct copy *copy, uint64_t cycles)
{
	return dsu_ctf_unwrap(&copy->stream->trace->layout, copy->stream->facts.class, cycles,
			      copy->last_time);
}

/* Babeltrace writes no packets that overlap, as those of old tracers do. */
static uint64_t mapped_end(const struct job *job, const struct copy *copy, uint64_t cycles)
{
	return mapped(job, dsu_ctf_trim_end(&copy->stream->packets, unwrapped(copy, cycles)));
}

/* Like a reading, it leaves out an event that is earlier than the last. */
static bool keeps_event(const struct job *job, struct copy *copy,
			const struct dsu_ctf_record *record)
{
	const struct dsu_ctf_class *class = dsu_ctf_class_of(copy->stream, record);
	uint64_t time = unwrapped(copy, record->time);

	if (!class || !copy->stream->source || time < copy->last_time ||
	    !dsu_ctf_fill_event(&copy->event, copy->stream, class, record, time, &copy->place))
		return false;
	copy->last_time = time;
	copy->event.thread = dsu_ctf_thread_of(class, record, &copy->running);
	return job->keep(&copy->event, job->context);
}

static bool touches_window(const struct job *job, const struct copy *copy, uint64_t from,
			   uint64_t until)
{
	struct dsu_event first, last;

	if (job->trace->base.reference || from == DSU_CTF_UNKNOWN || until == DSU_CTF_UNKNOWN ||
	    !dsu_ctf_stamp(&first, copy->stream, from) ||
	    !dsu_ctf_stamp(&last, copy->stream, until))
		return true;
	return first.ts <= job->end && last.ts >= job->begin;
}

static bool keeps_loss(const struct job *job, struct copy *copy,
		       const struct dsu_ctf_record *record, struct dsu_ctf_loss *loss)
{
	*(record->kind == DSU_CTF_RECORD_LOST_EVENTS ? &copy->told_events : &copy->told_packets) =
		true;
	memcpy(loss, record->data, MIN(record->size, sizeof(*loss)));
	loss->count =
		dsu_ctf_count_discarded(copy->stream, record->kind, loss->count, !copy->has_begun);
	loss->until = record->kind == DSU_CTF_RECORD_LOST_EVENTS ?
			      mapped_end(job, copy, loss->until) :
			      mapped(job, unwrapped(copy, loss->until));
	copy->is_lossy |= loss->count && record->kind == DSU_CTF_RECORD_LOST_EVENTS;
	if (loss->count)
		copy->running = 0;
	return loss->count && touches_window(job, copy, record->time, loss->until);
}

static uint64_t count_untold_events(const struct copy *copy, const struct dsu_ctf_packet *before)
{
	if (before)
		return dsu_ctf_count_wrapped(before, copy->packet, DSU_CTF_DISCARDED);
	if (!dsu_ctf_has_discarded(copy->packet))
		return 0;
	return dsu_ctf_count_discarded(copy->stream, DSU_CTF_RECORD_LOST_EVENTS, DSU_CTF_UNKNOWN,
				       true);
}

/* Babeltrace 2.1 overlooks a loss if its counter wraps, and that of a stream's first packet. */
static void add_untold_losses(const struct job *job, struct copy *copy, uint64_t begin,
			      struct dsu_ctf_verdict *verdict)
{
	const dsu_ctf_packets *packets = &copy->stream->packets;
	const struct dsu_ctf_packet *before = copy->packet, *packet;

	while (copy->next < packets->count && packets->items[copy->next]->left_out)
		copy->next++;
	copy->packet = packet = copy->next < packets->count ? packets->items[copy->next++] : NULL;
	if (packet && !copy->told_events &&
	    touches_window(job, copy, before ? before->facts[DSU_CTF_END] : begin,
			   packet->facts[DSU_CTF_END])) {
		verdict->loss.count = count_untold_events(copy, before);
		verdict->loss.until =
			verdict->loss.count ? mapped_end(job, copy, packet->facts[DSU_CTF_END]) : 0;
		copy->is_lossy |= !!verdict->loss.count;
	}
	if (before && packet && !copy->told_packets &&
	    touches_window(job, copy, before->facts[DSU_CTF_END], begin))
		verdict->lost_packets =
			MIN(dsu_ctf_count_wrapped(before, packet, DSU_CTF_SEQUENCE), UINT32_MAX);
	if (verdict->loss.count || verdict->lost_packets)
		copy->running = 0;
	copy->told_events = copy->told_packets = false;
}

static struct dsu_ctf_verdict judge(const struct job *job, struct copy *copy,
				    const struct dsu_ctf_record *record)
{
	struct dsu_ctf_verdict verdict = { .time = mapped(job, unwrapped(copy, record->time)),
					   .keep = true };

	if (record->kind >= DSU_CTF_RECORD_EVENT) {
		verdict.keep = keeps_event(job, copy, record);
	} else if (record->kind == DSU_CTF_RECORD_PACKET) {
		memcpy(&copy->place, record->data, MIN(record->size, sizeof(copy->place)));
		copy->has_begun = true;
		add_untold_losses(job, copy, record->time, &verdict);
	} else if (record->kind == DSU_CTF_RECORD_PACKET_END) {
		copy->running = copy->is_lossy ? 0 : copy->running;
		copy->is_lossy = false;
		verdict.time = mapped_end(job, copy, record->time);
	} else if (record->kind != DSU_CTF_RECORD_STREAM) {
		verdict.keep = keeps_loss(job, copy, record, &verdict.loss);
		verdict.time = mapped_end(job, copy, record->time);
	}
	return verdict;
}

static const struct dsu_ctf_stream *find_stream(const struct dsu_ctf_trace *trace,
						const struct dsu_ctf_record *record)
{
	const struct dsu_ctf_stream_facts *facts = (const void *)record->data;
	const struct dsu_ctf_stream *stream = NULL;

	if (record->size == sizeof(*facts) && facts->file < trace->files.count)
		stream = trace->files.items[facts->file]->stream;
	return stream && stream->classes && stream->facts.class == facts->class ? stream : NULL;
}

static struct dsu_error *judge_all(struct job *job, const struct dsu_ctf_answer *answer)
{
	struct dsu_ctf_cursor in = dsu_ctf_cursor_on(answer->data, answer->reply.size);
	struct copy *copy = &job->copies[MIN(answer->reply.number, job->count)];

	job->verdicts.count = 0;
	for (const struct dsu_ctf_record *record; (record = dsu_ctf_take_record(&in));) {
		if (record->kind < DSU_CTF_RECORD_STREAM)
			continue;
		if (record->kind == DSU_CTF_RECORD_STREAM)
			*copy = (struct copy){ .stream = find_stream(job->trace, record),
					       .event.ts = INT64_MIN };
		if (!copy->stream)
			return dsu_fail(
				DSU_ERROR_FORMAT,
				"%s: has changed while it was read; merge it when it is finished",
				job->trace->folders.items[0]);
		if (!dsu_vector_push(&job->verdicts, judge(job, copy, record)))
			return dsu_no_memory();
	}
	return NULL;
}

/* The sink names no cause for a failed write, so this tries to grow a file as it did. */
static struct dsu_error *failure_of_sink(const char *folder, const struct dsu_ctf_answer *answer)
{
	__autofree char *path = dsu_format("%s/.trial", folder);
	__autofree char *cause = dsu_ctf_cause(answer);
	uint64_t size = dsu_folder_size(folder);
	int fd = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
	int errnum = fd < 0 ? errno : posix_fallocate(fd, (off_t)size, TRIAL_SIZE);

	if (fd >= 0) {
		close(fd);
		unlink(path);
	}
	if (errnum == ENOSPC || errnum == EDQUOT || errnum == EFBIG)
		return dsu_fail_errno(errnum, "%s", folder);
	return dsu_fail(DSU_ERROR_FORMAT, "%s: cannot write this trace (Babeltrace%s)", folder,
			cause ?: "");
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

/* This takes over the answer to opening the view, and gives the last one in its place. */
static struct dsu_error *converse(struct job *job, struct dsu_ctf_decoder *decoder,
				  const char *path, struct dsu_ctf_answer **answer)
{
	struct dsu_ctf_decoders *decoders = &job->trace->reading->decoders;
	struct dsu_ctf_inbox *inbox = &job->trace->reading->openings[DSU_CTF_ISOLATED];

	job->count = (*answer)->reply.number;
	job->copies = calloc(job->count + 1, sizeof(*job->copies));
	if (!job->copies)
		return dsu_no_memory();
	dsu_ctf_ask(decoders, decoder, inbox,
		    (struct dsu_ctf_request){ .kind = DSU_CTF_REWRITE, .size = strlen(path) },
		    path);
	for (;;) {
		free(*answer);
		*answer = dsu_ctf_await(decoders, inbox);
		if (!*answer || (*answer)->reply.status != DSU_CTF_MORE)
			return NULL;
		DSU_TRY(judge_all(job, *answer));
		dsu_ctf_tell(decoder, inbox, job->verdicts.items,
			     job->verdicts.count * sizeof(*job->verdicts.items));
	}
}

/* The sink writes nothing for a trace that has no sound packet. */
static struct dsu_error *copy_metadata(const dsu_strings *folders, const char *folder)
{
	__autofree char *text = dsu_ctf_metadata(dsu_ctf_fullest_folder(folders));
	__autofree char *path = dsu_format("%s/metadata", folder);
	int fd, errnum;

	DSU_TRY(text && path ? dsu_make_folder(folder) : dsu_no_memory());
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	errnum = fd < 0 ? errno : dsu_write_all(fd, text, strlen(text));
	if (fd >= 0 && close(fd))
		errnum = errnum ?: errno;
	return errnum ? dsu_fail_errno(errnum, "%s", path) : NULL;
}

/* The sink writes the metadata last. After that, Babeltrace 2.1.1 aborts if a field is a BLOB. */
static bool has_finished(const struct dsu_ctf_trace *trace, const char *path,
			 const struct dsu_ctf_answer *answer)
{
	return answer->reply.status == DSU_CTF_DONE ||
	       (answer->reply.status == DSU_CTF_CRASHED && trace->is_version_2 &&
		dsu_ctf_has_whole_fragments(path));
}

static struct dsu_error *attempt(struct job job, const dsu_strings *folders, const char *path)
{
	struct dsu_ctf_reading *reading = job.trace->reading;
	struct dsu_ctf_buffer view = { 0 };
	struct dsu_ctf_decoder *decoder;
	struct dsu_ctf_answer *answer;
	struct dsu_error *err = NULL;

	/* A decoder that has no streams has all its descriptors for this. */
	dsu_ctf_stop_decoders(&reading->decoders);
	dsu_ctf_view_trace(&view, job.trace, folders);
	decoder = dsu_ctf_begin_opening(reading, DSU_CTF_ISOLATED, &view);
	answer = dsu_ctf_end_opening(reading, DSU_CTF_ISOLATED, &view, &decoder);
	if (answer && answer->reply.status == DSU_CTF_DONE)
		err = answer->reply.number ? converse(&job, decoder, path, &answer) :
					     copy_metadata(folders, path);
	dsu_ctf_stop_decoders(&reading->decoders);
	err = err ?: dsu_timeline_failure(reading->timeline);
	if (!err && answer && !has_finished(job.trace, path, answer))
		err = failure_of_sink(path, answer);
	free(answer);
	free(view.bytes.items);
	free(job.copies);
	free(job.verdicts.items);
	return err;
}

/* This gives whether there was more damage after the point at which the timeline had stopped. */
static bool read_rest(struct dsu_ctf_trace *trace)
{
	size_t places = trace->timeline->damage.places;

	dsu_vector_for_each(stream, &trace->streams) {
		while ((*stream)->feed.event.ts != DSU_END_OF_TIME)
			(*stream)->feed.advance(&(*stream)->feed, DSU_END_OF_TIME);
	}
	return trace->timeline->damage.places > places;
}

static struct dsu_error *finish_metadata(const struct dsu_ctf_trace *trace, const char *folder)
{
	static const struct dsu_ctf_changes skip = { .environment = {
							     { DSU_CTF_SKIPS_START, 1 } } };

	DSU_TRY(confirm_metadata(folder, "\n"));
	if (!trace->starts_late)
		return NULL;
	return trace->is_version_2 ?
		       dsu_ctf_change_fragments(folder, &skip) :
		       confirm_metadata(folder, "env {\n\t" DSU_CTF_SKIPS_START " = 1;\n};\n");
}

struct dsu_error *dsu_ctf_rewrite(struct dsu_ctf_trace *trace, const dsu_strings *folders,
				  const char *path, bool (*keep)(const struct dsu_event *, void *),
				  void *context, int64_t begin, int64_t end)
{
	struct job job = {
		.trace = trace, .keep = keep, .context = context, .begin = begin, .end = end
	};
	struct dsu_error *err = attempt(job, folders, path);

	if (err && read_rest(trace)) {
		dsu_error_free(err);
		dsu_remove_tree(path);
		err = attempt(job, folders, path);
	}
	return err ?: finish_metadata(trace, path);
}

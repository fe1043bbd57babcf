// SPDX-License-Identifier: MIT
/* Opening CTF traces: finding their streams, and sharing those out among the decoders. */
#include "input/ctf/stream.h"

#include <dirent.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include "base/file.h"
#include "input/copies.h"
#include "input/trace_files.h"

/* The blocks of all streams that are decoded ahead take about so much memory. */
#define AHEAD_SIZE (16 << 20)
#define BLOCK_MIN (2 << 10)
#define BLOCK_MAX (64 << 10)
#define DEPTH_MAX 4
/* A decoder reads the metadata for itself, which pays only for so many bytes of packets. */
#define SHARE_MIN (512 << 10)
/* Babeltrace also maps a part of each file that it has open. */
#define DESCRIPTORS_MAX 8192
/* A decoder needs so many descriptors for itself, and a view so many beside those of its files. */
#define OWN_DESCRIPTORS 12
#define VIEW_DESCRIPTORS 2
/* Below this limit, the reader spares only one descriptor for its decoders. */
#define FEW_DESCRIPTORS 64

static int detect(const char *path, bool is_folder, bool is_named)
{
	(void)is_named;
	return is_folder && dsu_holds_ctf(path) ? DSU_DETECT_BY_NAME : DSU_DETECT_NO;
}

static void close_reading(void *object)
{
	struct dsu_ctf_reading *reading = object;

	dsu_ctf_decoders_free(&reading->decoders);
	for (size_t i = 0; i < ARRAY_SIZE(reading->openings); i++)
		dsu_ctf_reset_inbox(&reading->decoders, &reading->openings[i]);
	dsu_ctf_cache_close(&reading->cache);
	if (reading->spill >= 0)
		close(reading->spill);
	dsu_table_free(&reading->sources, false);
	free(reading->traces.items);
}

static struct dsu_ctf_reading *find_reading(struct dsu_opening *opening)
{
	struct dsu_key key = { (uintptr_t)&dsu_ctf_input, 0 };
	struct dsu_ctf_reading *reading = dsu_table_get(&opening->notes, key);

	if (reading)
		return reading;
	reading = dsu_timeline_own(opening->timeline, calloc(1, sizeof(*reading)));
	if (!reading)
		return NULL;
	reading->timeline = opening->timeline;
	reading->cache.fd = reading->spill = -1;
	dsu_ctf_decoders_init(&reading->decoders, opening->timeline);
	return dsu_timeline_on_close(opening->timeline, close_reading, reading) &&
			       dsu_table_put(&opening->notes, key, reading) ?
		       reading :
		       NULL;
}

/* A folder joins the others of its trace. */
static struct dsu_error *open_folder(struct dsu_opening *opening, struct dsu_candidate *candidate,
				     struct dsu_input **out)
{
	struct dsu_timeline *timeline = opening->timeline;
	struct dsu_ctf_reading *reading;
	struct dsu_ctf_trace *trace;
	const char *folder;
	struct dsu_key key;

	if (dsu_is_old_merge(candidate, &opening->candidates, timeline))
		return NULL;
	dsu_report_merged_damage(opening, candidate);
	reading = find_reading(opening);
	folder = dsu_timeline_own(timeline, strdup(candidate->path));
	if (!reading || !folder)
		return dsu_no_memory();
	if (!dsu_ctf_identify(folder, &key))
		key = dsu_key_of(folder, strlen(folder));
	trace = dsu_table_get(&opening->notes, key);
	if (!trace) {
		trace = dsu_timeline_own(timeline, calloc(1, sizeof(*trace)));
		if (!trace || !dsu_table_put(&opening->notes, key, trace) ||
		    !dsu_vector_push(&reading->traces, trace))
			return dsu_no_memory();
		*trace = (struct dsu_ctf_trace){ .input.ops = &dsu_ctf_input,
						 .timeline = timeline,
						 .reading = reading };
		*out = &trace->input;
	}
	timeline->out_of_memory |= !dsu_vector_push(&trace->folders, folder);
	return NULL;
}

static struct dsu_error *survey_trace(struct dsu_ctf_trace *trace)
{
	trace->is_version_2 = dsu_ctf_is_version_2(trace->folders.items[0]);
	if (trace->is_version_2 && !DSU_BABELTRACE_2_1)
		return dsu_fail(
			DSU_ERROR_FORMAT,
			"%s: is CTF 2, which Babeltrace 2.0 cannot read; build dsutrace with "
			"Babeltrace 2.1 or later, or record with "
			"'lttng create --trace-format=ctf-1.8'",
			trace->folders.items[0]);
	DSU_TRY(dsu_ctf_survey(trace));
	dsu_ctf_view_trace(&trace->view, trace, &trace->folders);
	trace->timeline->out_of_memory |= trace->view.failed;
	return NULL;
}

/* A decoder raises its limit on open files as far as it may. Half is left for the view at hand. */
static void plan_decoding(struct dsu_ctf_reading *reading, size_t files)
{
	struct rlimit limit = { 0 };
	size_t processors = 1;
	cpu_set_t cpus;

	getrlimit(RLIMIT_NOFILE, &limit);
	reading->descriptors_max =
		(MIN(MAX(limit.rlim_max, OWN_DESCRIPTORS), DESCRIPTORS_MAX) - OWN_DESCRIPTORS) / 2;
	if (limit.rlim_cur >= FEW_DESCRIPTORS && !sched_getaffinity(0, sizeof(cpus), &cpus))
		processors = CPU_COUNT(&cpus);
	reading->decoder_count =
		MIN(MIN(processors, DSU_CTF_DECODERS_MAX), 1 + reading->packet_bytes / SHARE_MIN);
	reading->depth = MIN(MAX(AHEAD_SIZE / BLOCK_MAX / files, 2) - 1, DEPTH_MAX);
	reading->block_size =
		MAX(MIN(AHEAD_SIZE / files / (reading->depth + 1), BLOCK_MAX), BLOCK_MIN);
}

/* The cache's entry is for all traces together, so all are surveyed before any is decoded. */
static void survey_all(struct dsu_ctf_reading *reading)
{
	int64_t since_ns = dsu_clock_ns(CLOCK_REALTIME);
	size_t files = 1;

	reading->surveyed = true;
	dsu_vector_for_each(trace, &reading->traces) {
		(*trace)->refusal = survey_trace(*trace);
		reading->packet_bytes += (*trace)->packet_bytes;
		files += (*trace)->files.count;
	}
	plan_decoding(reading, files);
	if (!dsu_timeline_has_failed(reading->timeline))
		dsu_ctf_cache_open(reading, since_ns);
}

/*
 * This decodes a stream's first block, which shows its clock and its CPU. All of it is decoded if
 * its events name CPUs, or if the decoders cannot keep it open.
 */
static void start_stream(struct dsu_ctf_stream *stream, size_t decoder, size_t descriptors)
{
	struct dsu_ctf_reading *reading = stream->trace->reading;

	stream->descriptors = descriptors;
	reading->descriptors += descriptors;
	dsu_ctf_rewind(stream, decoder % reading->decoder_count);
	dsu_ctf_decode_block(stream, false);
	while (!stream->ended &&
	       (stream->has_cpus_in_events || reading->descriptors > reading->descriptors_max))
		dsu_ctf_decode_block(stream, true);
}

/* This gives the number of streams in the view, or -1 if Babeltrace refuses it. */
static ssize_t open_view(struct dsu_ctf_trace *trace, size_t decoder_count)
{
	struct dsu_ctf_reading *reading = trace->reading;
	struct dsu_ctf_decoder *decoders[DSU_CTF_DECODERS_MAX];
	ssize_t count = 0;

	for (size_t i = 0; i < decoder_count; i++)
		decoders[i] = dsu_ctf_begin_opening(
			reading, (reading->next_decoder + i) % reading->decoder_count,
			&trace->view);
	for (size_t i = 0; i < decoder_count; i++) {
		__autofree struct dsu_ctf_answer *answer = dsu_ctf_end_opening(
			reading, (reading->next_decoder + i) % reading->decoder_count, &trace->view,
			&decoders[i]);

		if (!answer || answer->reply.status != DSU_CTF_DONE ||
		    (i && count != answer->reply.number))
			count = -1;
		else if (count >= 0)
			count = answer->reply.number;
		if (count >= 0 && decoders[i]->pid)
			decoders[i]->view = &trace->view;
	}
	return count;
}

static bool has_own_files(const struct dsu_ctf_trace *trace)
{
	return trace->flawed || trace->repaired;
}

/* False says that Babeltrace cannot take the streams together. */
static bool start_together(struct dsu_ctf_trace *trace)
{
	struct dsu_ctf_reading *reading = trace->reading;
	size_t decoders = MIN(MIN(reading->decoder_count, MAX(trace->files.count, 1)),
			      1 + trace->packet_bytes / SHARE_MIN);
	size_t held = has_own_files(trace) ? trace->files.count + VIEW_DESCRIPTORS : 0;
	ssize_t count = held <= reading->descriptors_max ? open_view(trace, decoders) : -1;

	for (ssize_t i = 0; i < count; i++) {
		struct dsu_ctf_stream *stream = dsu_ctf_new_stream(trace);

		if (!stream)
			return false;
		stream->number = i;
		start_stream(stream, reading->next_decoder + i % decoders,
			     1 + howmany(held, count));
		if (!stream->classes)
			return false;
	}
	reading->next_decoder++;
	return count >= 0;
}

static struct dsu_error *require_metadata(struct dsu_ctf_trace *trace)
{
	__autofree struct dsu_ctf_answer *answer = NULL;
	struct dsu_ctf_buffer view = { 0 };
	struct dsu_ctf_decoder *decoder;
	__autofree char *cause = NULL;

	dsu_ctf_view_packets(&view, trace, NULL, 0);
	decoder = dsu_ctf_begin_opening(trace->reading, DSU_CTF_ISOLATED, &view);
	answer = dsu_ctf_end_opening(trace->reading, DSU_CTF_ISOLATED, &view, &decoder);
	free(view.bytes.items);
	if (!answer || answer->reply.status == DSU_CTF_DONE)
		return NULL;
	cause = dsu_ctf_cause(answer);
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s/metadata: is damaged, or is not CTF that can be read (Babeltrace%s)",
			dsu_ctf_fullest_folder(&trace->folders), cause ?: "");
}

static void release_streams(struct dsu_ctf_trace *trace)
{
	dsu_vector_for_each(stream, &trace->streams)
		dsu_ctf_release_stream(*stream);
	trace->streams.count = 0;
}

static struct dsu_error *start_apart(struct dsu_ctf_trace *trace)
{
	release_streams(trace);
	DSU_TRY(require_metadata(trace));
	dsu_vector_for_each(file, &trace->files)
		(*file)->stream = NULL;
	dsu_vector_for_each(file, &trace->files) {
		struct dsu_ctf_stream *stream = (*file)->stream || !(*file)->packets.count ?
							NULL :
							dsu_ctf_new_stream(trace);

		if (!stream)
			continue;
		stream->facts.file = (*file)->index;
		dsu_ctf_list_packets(trace, *file, stream, &stream->packets);
		start_stream(stream, trace->reading->next_decoder++, 2 + VIEW_DESCRIPTORS);
	}
	return NULL;
}

static struct dsu_error *open_trace(struct dsu_ctf_trace *trace)
{
	struct dsu_ctf_reading *reading = trace->reading;
	struct dsu_error *err;

	if (!reading->surveyed)
		survey_all(reading);
	err = trace->refusal;
	trace->refusal = NULL;
	if (err || dsu_timeline_has_failed(trace->timeline))
		return err;
	if (reading->cache.state == DSU_CTF_OLD_ENTRY)
		dsu_ctf_cache_load(trace);
	else if (!start_together(trace))
		err = start_apart(trace);
	/* An entry has no place for a refusal. */
	if (err)
		dsu_ctf_cache_abandon(&reading->cache);
	dsu_vector_for_each(stream, &trace->streams)
		dsu_ctf_add_feed(*stream);
	return err;
}

static struct dsu_error *add_trace(struct dsu_input *input, struct dsu_timeline *timeline)
{
	struct dsu_ctf_trace *trace = dsu_as_ctf_trace(input);
	struct dsu_error *err = open_trace(trace);

	(void)timeline;
	for (size_t i = 0; err && i < trace->folders.count; i++)
		input->bytes += dsu_folder_size(trace->folders.items[i]);
	trace->reading->traces_opened++;
	dsu_ctf_finish_reading(trace->reading);
	return err;
}

static void close_trace(struct dsu_input *input)
{
	struct dsu_ctf_trace *trace = container_of(input, struct dsu_ctf_trace, input);

	release_streams(trace);
	dsu_vector_for_each(file, &trace->files)
		free((*file)->packets.items);
	dsu_error_free(trace->refusal);
	dsu_table_free(&trace->classes, false);
	dsu_ctf_layout_free(&trace->layout);
	free(trace->fields.values.items);
	free(trace->context.values.items);
	free(trace->view.bytes.items);
	free(trace->descriptions.items);
	free(trace->streams.items);
	free(trace->files.items);
	free(trace->folders.items);
}

const struct dsu_input_ops dsu_ctf_input = {
	.name = "CTF",
	.detect = detect,
	.identify = dsu_origin_of_folder,
	.open = open_folder,
	.add_feeds = add_trace,
	.close = close_trace,
};

// SPDX-License-Identifier: MIT
#include "export/merge.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>
#include "base/file.h"
#include "export/ctf_writer.h"
#include "export/kernel_writer.h"
#include "export/merge_place.h"
#include "export/merged_origin.h"
#include "export/merged_state.h"
#include "input/ctf/ctf.h"
#include "input/ctf/fragments.h"
#include "input/ctf/merged_catalogs.h"
#include "input/trace_files.h"

struct merge {
	struct dsu_reading *reading;
	struct dsu_extent extent;
	/* By card, while they are written. */
	struct dsu_ctf_writer *writers;
	/* There is one of these for each input of ftrace. */
	DSU_VECTOR(struct dsu_kernel_writer) kernels;
	/* This is all zeroes unless there is state to carry over. */
	struct dsu_merged_state state;
	struct dsu_sink sink;
};

/* A path in @folder that is not taken yet. */
static char *new_path(const char *folder, const char *name)
{
	char *path = dsu_format("%s/%s", folder, name);

	for (int attempt = 2; path && !access(path, F_OK); attempt++) {
		free(path);
		path = dsu_format("%s/%s-%d", folder, name, attempt);
	}
	return path;
}

/* No selection drops a note of what is missing, or the merged trace would pass a check. */
static bool is_kept(const struct dsu_event *event, void *context)
{
	const struct dsu_selection *selection = context;

	switch (event->class->note) {
	case DSU_NOTE_UNTRACED:
		return event->ts <= selection->end;
	case DSU_NOTE_LOST:
	case DSU_NOTE_RESET:
		return dsu_selection_concerns(selection, event);
	default:
		return dsu_selected(selection, event);
	}
}

static bool must_rewrite(const struct dsu_ctf_trace *trace, const struct dsu_selection *selection)
{
	return trace->base.reference || trace->damaged || selection->narrows;
}

/* Whether a trace is damaged is known only once it has been read. */
static size_t count_folders(const struct dsu_reading *reading)
{
	size_t count = 0;

	dsu_vector_for_each(card, &reading->timeline->cards)
		count += !(*card)->is_merged;
	dsu_vector_for_each(input, &reading->timeline->inputs) {
		const struct dsu_ctf_trace *trace = dsu_as_ctf_trace(*input);

		count += !!dsu_as_ftrace(*input);
		if (trace && trace->described)
			count += must_rewrite(trace, &reading->selection) ? 1 :
									    trace->folders.count;
	}
	return count;
}

static void write_kernel_event(struct merge *merge, const struct dsu_event *event)
{
	struct dsu_ftrace_stream *stream = dsu_ftrace_stream_of(event);

	dsu_vector_for_each(writer, &merge->kernels) {
		if (stream && writer->trace == stream->trace)
			dsu_kernel_writer_put(writer, stream, event);
	}
}

static inline void write_event(struct merge *merge, const struct dsu_event *event, bool selected)
{
	const struct dsu_card *card = event->source->capture;

	if (!selected && !is_kept(event, &merge->reading->selection))
		return;
	if (merge->reading->selection.narrows)
		dsu_extent_add(&merge->extent, event, selected);
	if (event->segment && card && !card->is_merged)
		dsu_ctf_writer_put(&merge->writers[card->index], event);
	else if (merge->kernels.count)
		write_kernel_event(merge, event);
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	write_event(container_of(sink, struct merge, sink), event, selected);
}

/* A process may have gone untraced before the window. */
static void on_note(struct dsu_sink *sink, const struct dsu_event *note,
		    const struct dsu_meaning *meaning, bool selected)
{
	(void)meaning;
	if (note->ts < sink->model->window_begin)
		on_event(sink, note, selected);
}

/* The other events are read too, to learn whether their traces can be copied as they are. */
static struct dsu_error *write_events(struct merge *merge)
{
	static const struct dsu_sink_ops ops = {
		.event = on_event,
		.meaning = on_note,
		.roles = DSU_ROLE_BIT(NOTE),
	};
	struct dsu_reading *reading = merge->reading;
	struct dsu_selection *selection = &reading->selection;
	bool has_state = dsu_merge_has_state(reading);
	const struct dsu_event *event;
	struct dsu_late_gaps late;

	if (has_state)
		DSU_TRY(dsu_merged_state_init(&merge->state, reading));
	if (merge->state.keeps_spans) {
		dsu_model_subscribe(&merge->state.model, &merge->sink, &ops);
		return dsu_model_read_window(&merge->state.model);
	}
	while ((event = dsu_timeline_step(reading->timeline)) && event->ts <= selection->end) {
		bool selected = dsu_tally_count(&reading->tally, selection, event);

		if (has_state)
			dsu_merged_state_follow(&merge->state, event, selected);
		write_event(merge, event, selected);
	}
	late = dsu_gaps_beyond(reading, selection->end, event);
	while (event && (event = dsu_next_late_gap(&late))) {
		dsu_tally_note(&reading->tally, selection, event);
		write_event(merge, event, false);
	}
	if (has_state)
		dsu_model_replay_rest(&merge->state.model);
	return NULL;
}

static void open_kernels(struct merge *merge, const char *folder)
{
	struct dsu_timeline *timeline = merge->reading->timeline;

	dsu_vector_for_each(input, &timeline->inputs) {
		const struct dsu_ftrace *trace = dsu_as_ftrace(*input);
		struct dsu_kernel_writer *writer = trace ? dsu_vector_extend(&merge->kernels, 1) :
							   NULL;
		int length;

		timeline->out_of_memory |= trace && !writer;
		if (!writer)
			continue;

		const char *rank = dsu_rank_prefix(trace->base.path, &length);
		__autofree char *name = dsu_format("%.*skernel", length, rank);

		dsu_kernel_writer_open(writer, trace, name ? new_path(folder, name) : NULL);
	}
}

static struct dsu_error *close_kernels(struct merge *merge, struct dsu_error *err)
{
	dsu_vector_for_each(writer, &merge->kernels) {
		const struct dsu_ftrace *trace = writer->trace;

		err = dsu_first_error(err, dsu_kernel_writer_close(writer));
		err = err ?: dsu_merged_state_save(&merge->state, &trace->base, writer->folder);
		err = err ?: dsu_write_input_origin(&merge->extent, &trace->input, writer->folder);
		free(writer->folder);
	}
	free(merge->kernels.items);
	return err;
}

/* This reads all events, and writes those of the inputs that are not CTF yet. */
static struct dsu_error *convert(struct merge *merge, const char *folder)
{
	struct dsu_timeline *timeline = merge->reading->timeline;
	__autofree struct dsu_ctf_writer *writers =
		calloc(timeline->cards.count + 1, sizeof(*writers));
	struct dsu_ctf_buffers buffers = { .streams = TAILQ_HEAD_INITIALIZER(buffers.streams) };
	struct dsu_error *err = NULL;

	if (!writers)
		return dsu_no_memory();
	dsu_vector_for_each(card, &timeline->cards) {
		if (!(*card)->is_merged)
			dsu_ctf_writer_open(&writers[(*card)->index], timeline, *card, &buffers,
					    new_path(folder, (*card)->name));
	}
	merge->writers = writers;
	open_kernels(merge, folder);
	err = write_events(merge);
	merge->extent.folders = count_folders(merge->reading);
	dsu_vector_for_each(card, &timeline->cards) {
		struct dsu_ctf_writer *writer = &writers[(*card)->index];

		if ((*card)->is_merged)
			continue;
		err = dsu_first_error(err, dsu_ctf_writer_close(writer));
		err = err ?: dsu_merged_state_save(&merge->state, &(*card)->base, writer->folder);
		err = err ?: dsu_write_card_origin(&merge->extent, *card, writer->folder);
		free(writer->folder);
	}
	return close_kernels(merge, err) ?: dsu_timeline_failure(timeline);
}

static struct dsu_error *copy_entry(const char *from, const char *to, const char *name)
{
	__autofree char *original = dsu_format("%s/%s", from, name);
	__autofree char *copy = dsu_format("%s/%s", to, name);

	return original && copy ? dsu_copy_file(original, copy, UINT64_MAX) : dsu_no_memory();
}

static struct dsu_error *copy_folder(const char *from, const char *to)
{
	struct dirent **streams;
	struct dsu_error *err;
	int count;

	DSU_TRY(dsu_make_folder(to));
	count = scandir(from, &streams, dsu_ctf_is_stream, NULL);
	if (count < 0)
		return dsu_fail_errno(errno, "%s", from);
	err = copy_entry(from, to, "metadata");
	for (int i = 0; i < count; i++) {
		err = err ?: copy_entry(from, to, streams[i]->d_name);
		free(streams[i]);
	}
	free(streams);
	return err;
}

/* LTTng, barectf and Babeltrace write a clock's declaration with an attribute on each line. */
static bool put_with_clock(struct dsu_output *out, char *metadata, const struct dsu_time_base *base)
{
	bool in_clock = false, has_clock = false;

	for (const char *line; (line = strsep(&metadata, "\r\n"));) {
		const char *word = line + strspn(line, " \t");
		bool ends = in_clock && !strcmp(word, "};");
		bool replaced = base->reference ? strncmp(word, "name", strlen("name")) != 0 :
						  !strncmp(word, "offset", strlen("offset"));

		if (ends && base->reference)
			dsu_ctf_put_clock(out, base);
		else if (ends)
			dsu_ctf_put_offset(out, base->offset);
		else if (!in_clock || !replaced)
			dsu_put(out, line);
		dsu_put_char(out, '\n');
		in_clock = !strcmp(word, "clock {") || (in_clock && !ends);
		has_clock |= ends;
	}
	if (base->reference) {
		dsu_put(out, "env {\n");
		dsu_ctf_put_reference(out, base);
		dsu_put(out, "};\n");
	}
	return has_clock;
}

static struct dsu_error *apply_clock_to_ctf_2(const struct dsu_time_base *base, const char *folder)
{
	struct dsu_ctf_changes changes = { .offset_ns = &base->offset };

	if (base->reference) {
		changes.identity = base->identity;
		changes.environment[0] =
			(struct dsu_ctf_setting){ DSU_CTF_BOUND, base->reference->fit->bound_ns };
		changes.environment[1] = (struct dsu_ctf_setting){ DSU_CTF_HOST, base->host };
	}
	return dsu_ctf_change_fragments(folder, &changes);
}

static struct dsu_error *apply_clock(const struct dsu_time_base *base, const char *folder)
{
	__autofree char *metadata = NULL, *path = NULL;
	struct dsu_output out;
	bool has_clock;

	if (base->offset == base->own_offset && !base->reference)
		return NULL;
	if (dsu_ctf_is_version_2(folder))
		return apply_clock_to_ctf_2(base, folder);
	metadata = dsu_ctf_metadata(folder);
	path = dsu_format("%s/metadata", folder);
	if (!metadata || !path)
		return dsu_fail(DSU_ERROR_FORMAT, "%s: cannot read back its metadata", folder);
	DSU_TRY(dsu_output_create(&out, path));
	has_clock = put_with_clock(&out, metadata, base);
	DSU_TRY(dsu_output_close(&out));
	if (has_clock)
		return NULL;
	return dsu_fail(DSU_ERROR_FORMAT,
			"%s/metadata: its clock cannot be moved to line up with the other inputs; "
			"put 'clock {', each attribute and '};' on lines of their own",
			base->path);
}

static struct dsu_error *copy_with_clock(const struct dsu_ctf_trace *trace, size_t folder,
					 const char *to)
{
	return copy_folder(trace->folders.items[folder], to) ?: apply_clock(&trace->base, to);
}

/* Babeltrace's sink takes the clock over from its source, so that is a copy with the new clock. */
static struct dsu_error *write_mapped(struct dsu_ctf_trace *trace,
				      const struct dsu_selection *selection, const char *path)
{
	__autofree char *top = dsu_format("%s.unmapped", path);
	struct dsu_error *err = NULL;
	dsu_strings copies = { 0 };

	if (!top)
		return dsu_no_memory();
	for (size_t i = 0; !err && i < trace->folders.count; i++) {
		char *copy = dsu_timeline_own(trace->timeline, dsu_format("%s/%zu", top, i));

		err = copy && dsu_vector_push(&copies, copy) ? copy_with_clock(trace, i, copy) :
							       dsu_no_memory();
	}
	err = err   ?:
		      dsu_ctf_rewrite(trace, &copies, path, is_kept, (void *)selection,
				      selection->begin, selection->end);
	dsu_remove_tree(top);
	free(copies.items);
	return err;
}

static struct dsu_error *rewrite_trace(struct dsu_ctf_trace *trace,
				       const struct dsu_selection *selection, const char *path)
{
	if (trace->base.reference)
		return write_mapped(trace, selection, path);
	DSU_TRY(dsu_ctf_rewrite(trace, &trace->folders, path, is_kept, (void *)selection,
				selection->begin, selection->end));
	return apply_clock(&trace->base, path);
}

/* The origin comes last, since it lists the other files. */
static struct dsu_error *finish_folder(const struct dsu_ctf_trace *trace, const struct merge *merge,
				       size_t first, size_t count, const char *path)
{
	if (trace->card)
		DSU_TRY(dsu_save_merged_catalogs(&trace->card->capture, path));
	if (!first)
		DSU_TRY(dsu_merged_state_save(
			&merge->state, trace->card ? &trace->card->base : &trace->base, path));
	return dsu_write_trace_origin(&merge->extent, trace, first, count, path);
}

static struct dsu_error *write_trace(struct dsu_ctf_trace *trace, const struct merge *merge,
				     const char *path)
{
	const struct dsu_selection *selection = &merge->reading->selection;

	if (must_rewrite(trace, selection)) {
		DSU_TRY(rewrite_trace(trace, selection, path));
		return finish_folder(trace, merge, 0, trace->folders.count, path);
	}
	for (size_t i = 0; i < trace->folders.count; i++) {
		__autofree char *part = trace->folders.count > 1 ? dsu_format("%s/%zu", path, i) :
								   strdup(path);

		DSU_TRY(part ? copy_with_clock(trace, i, part) : dsu_no_memory());
		DSU_TRY(finish_folder(trace, merge, i, 1, part));
	}
	return NULL;
}

/* A merged card's name comes from its metadata, which must not lead out of the result. */
static const char *folder_name(const struct dsu_ctf_trace *trace)
{
	__autofree char *path = trace->card ? dsu_format("/%s/", trace->card->name) : NULL;

	return path && !strstr(path, "//") && !strstr(path, "/./") && !strstr(path, "/../") ?
		       trace->card->name :
		       trace->name;
}

static struct dsu_error *add_trace(struct dsu_ctf_trace *trace, const struct merge *merge,
				   const char *folder)
{
	__autofree char *path = new_path(folder, folder_name(trace));

	return path ? write_trace(trace, merge, path) : dsu_no_memory();
}

static struct dsu_error *write_all(struct dsu_reading *reading, const char *folder)
{
	struct merge merge = { .reading = reading };
	struct dsu_error *err = dsu_extent_init(&merge.extent, reading, folder) ?
					convert(&merge, folder) :
					dsu_no_memory();

	dsu_vector_for_each(input, &reading->timeline->inputs) {
		struct dsu_ctf_trace *trace = dsu_as_ctf_trace(*input);

		if (!err && trace && trace->described)
			err = add_trace(trace, &merge, folder);
	}
	dsu_merged_state_free(&merge.state);
	dsu_extent_free(&merge.extent);
	return err;
}

static struct dsu_error *mark_top(const char *folder)
{
	__autofree char *path = dsu_format("%s/" DSU_MERGED_MARK, folder);
	struct dsu_output out;

	DSU_TRY(path ? dsu_output_create(&out, path) : dsu_no_memory());
	return dsu_output_close(&out);
}

struct dsu_error *dsu_merge(struct dsu_reading *reading, const char *folder)
{
	struct dsu_destination destination;
	struct dsu_error *err;

	if (reading->timeline->mixes_origins)
		return dsu_fail(DSU_ERROR_INVALID, "%s. Merge them separately",
				reading->timeline->unsynchronised_inputs.items[0]);
	err = dsu_destination_open(&destination, folder, DSU_TO_FOLDER, &reading->query->paths);
	err = err ?: dsu_require_own_place(&destination, &reading->query->paths);
	err = err ?: write_all(reading, destination.path);
	return dsu_destination_close(&destination, err ?: mark_top(destination.path));
}

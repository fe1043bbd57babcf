// SPDX-License-Identifier: MIT
/* What the blocks of metadata say of a trace, and its place in a timeline. */
#include "input/ftrace/ftrace.h"

#include <stdio.h>
#include "base/file.h"
#include "input/trace_files.h"

const struct dsu_value dsu_ftrace_contexts[] = {
	{ .name = "pid", .type = DSU_TYPE_SIGNED, .size = 4, .span = 1 },
	{ .name = "tid", .type = DSU_TYPE_SIGNED, .size = 4, .span = 1 },
	{ .name = "procname", .type = DSU_TYPE_STRING, .last = true, .span = 1 },
};

static bool take_session(struct dsu_ftrace *trace, const void *payload, size_t size)
{
	struct dsu_ftrace_session *session = &trace->session;
	char *const texts[] = { session->hostname, session->release, session->kernel_version,
				session->machine };

	if (size < sizeof(*session) || trace->abi.long_size)
		return false;
	memcpy(session, payload, sizeof(*session));
	if (session->long_size != 4 && session->long_size != 8)
		return false;
	session->boot_id[sizeof(session->boot_id) - 1] = 0;
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		texts[i][sizeof(session->hostname) - 1] = 0;
	trace->abi = (struct dsu_ftrace_abi){ session->is_big_endian, session->long_size };
	trace->base.own_offset = dsu_card_offset((int64_t)le64toh(session->realtime_offset_ns));
	snprintf(trace->base.kernel.release, sizeof(trace->base.kernel.release), "%.64s",
		 session->release);
	return true;
}

static bool take_event(struct dsu_ftrace *trace, const char *payload, size_t size)
{
	const char *texts[3], *end = payload + size;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		texts[i] = payload;
		payload = memchr(payload, 0, end - payload);
		if (!payload++)
			return false;
	}
	return trace->abi.long_size && dsu_ftrace_add_class(trace, texts[0], texts[1], texts[2]);
}

/* Each line is an address, a colon, and a string in quotes. */
static void take_constants(struct dsu_ftrace *trace, const char *payload, size_t size)
{
	char *rest = dsu_timeline_own(trace->timeline, strndup(payload, size));

	for (char *line; (line = strsep(&rest, "\n"));) {
		struct dsu_key address = { .low = strtoull(line, NULL, 16) };
		char *first = strchr(line, '"'), *last = strrchr(line, '"');

		if (first == last)
			continue;
		*last = 0;
		trace->timeline->out_of_memory |=
			!dsu_table_put(&trace->constants, address, first + 1);
	}
}

void dsu_ftrace_add_thread(struct dsu_ftrace *trace, const struct dsu_ftrace_thread *thread)
{
	struct dsu_ftrace_known_thread known = { .time = (int64_t)le64toh(thread->time),
						 .tid = le32toh(thread->tid),
						 .pid = le32toh(thread->pid),
						 .pid_namespace = le32toh(thread->pid_namespace),
						 .local_tid = le32toh(thread->local_tid) };
	struct dsu_key key = { .low = known.tid };
	dsu_ftrace_history *history = dsu_table_get(&trace->threads, key);

	memcpy(known.name, thread->name, sizeof(thread->name));
	if (!history) {
		history = dsu_timeline_own(trace->timeline, calloc(1, sizeof(*history)));
		if (history && !dsu_table_put(&trace->threads, key, history))
			history = NULL;
	}
	trace->timeline->out_of_memory |= !history || !dsu_vector_push(history, known);
}

bool dsu_ftrace_describe(struct dsu_ftrace *trace, const struct dsu_ftrace_block *block)
{
	const void *payload = block + 1;
	size_t size = le32toh(block->size);

	switch (le16toh(block->kind)) {
	case DSU_FTRACE_SESSION:
		return take_session(trace, payload, size);
	case DSU_FTRACE_EVENT:
		return take_event(trace, payload, size);
	case DSU_FTRACE_STRINGS:
		take_constants(trace, payload, size);
		return true;
	case DSU_FTRACE_THREAD_LIST:
		for (size_t i = 0; i < size / sizeof(struct dsu_ftrace_thread); i++)
			dsu_ftrace_add_thread(trace, (const struct dsu_ftrace_thread *)payload + i);
		return true;
	default:
		return true;
	}
}

/* The stream is its trace's. */
static void close_feed(struct dsu_feed *feed)
{
	(void)feed;
}

void dsu_ftrace_add_stream(struct dsu_ftrace *trace, uint32_t cpu, char *name)
{
	struct dsu_timeline *timeline = trace->timeline;
	struct dsu_ftrace_stream *stream =
		dsu_timeline_own(timeline, name) ?
			dsu_timeline_own(timeline, malloc(sizeof(*stream))) :
			NULL;

	if (!stream)
		return;
	*stream = (struct dsu_ftrace_stream){
		.feed = { .advance = dsu_ftrace_advance, .close = close_feed },
		.trace = trace,
		.index = trace->streams.count,
		.cpu = cpu,
		.name = name,
		.last_ts = INT64_MIN,
	};
	memcpy(stream->context, dsu_ftrace_contexts, sizeof(stream->context));
	snprintf(stream->idle.name, sizeof(stream->idle.name), "swapper/%u",
		 cpu % DSU_FTRACE_CPUS_MAX);
	timeline->out_of_memory |= !dsu_vector_push(&trace->streams, stream);
}

static struct dsu_class *add_class(struct dsu_ftrace *trace, const char *name,
				   const struct dsu_tracepoint *note)
{
	struct dsu_class *class = dsu_timeline_add_class(trace->timeline, name, note);

	if (class)
		class->ops = &dsu_ftrace_class_ops;
	return class;
}

static void publish_class(struct dsu_ftrace *trace, struct dsu_ftrace_class *self)
{
	const struct dsu_ftrace_layout *shown = trace->is_recording ? &self->as_lttng : &self->own;
	struct dsu_timeline *timeline = trace->timeline;
	struct dsu_class *class = add_class(trace, shown->name, NULL);

	if (!class)
		return;
	dsu_vector_for_each(field, &shown->fields)
		timeline->out_of_memory |=
			!dsu_vector_push(&timeline->field_names, field->value.name);
	for (size_t i = !trace->is_recording; i < DSU_FTRACE_CONTEXTS; i++)
		timeline->out_of_memory |=
			!dsu_vector_push(&timeline->field_names, dsu_ftrace_contexts[i].name);
	class->private = self;
	class->input = &trace->base;
	class->lttng_name = self->as_lttng.name;
	class->field_count = timeline->field_names.count - class->first_field;
	class->emitter_fields = class->field_count - shown->fields.count;
	self->class = class;
}

/* All of the kernel's traces share the source of a CPU. @sources leads to it from its name. */
static const struct dsu_source *source_of(struct dsu_ftrace *trace, struct dsu_table *sources,
					  uint32_t cpu)
{
	struct dsu_timeline *timeline = trace->timeline;
	int length;
	const char *rank = dsu_rank_prefix(trace->base.path, &length);
	char *name = dsu_timeline_own(timeline, dsu_format("%.*skernel/cpu%u", length, rank, cpu));
	struct dsu_source *source;

	if (!name)
		return NULL;
	source = dsu_table_get(sources, dsu_key_of(name, strlen(name)));
	if (source)
		return source;
	source = dsu_timeline_own(timeline, malloc(sizeof(*source)));
	if (!source)
		return NULL;
	*source = (struct dsu_source){ .name = name,
				       .domain = DSU_DOMAIN_KERNEL,
				       .kind = DSU_SOURCE_HOST_CPU,
				       .clock = &trace->base,
				       .was_running = true,
				       .cluster = DSU_NOWHERE,
				       .core = (int)cpu };
	timeline->out_of_memory |= !dsu_table_put(sources, dsu_key_of(name, strlen(name)), source);
	return dsu_timeline_add_source(timeline, source) ? source : NULL;
}

static void add_streams(struct dsu_ftrace *trace)
{
	struct dsu_timeline *timeline = trace->timeline;
	struct dsu_table sources = { 0 };

	dsu_vector_for_each(source, &timeline->sources) {
		if ((*source)->domain == DSU_DOMAIN_KERNEL)
			timeline->out_of_memory |= !dsu_table_put(
				&sources, dsu_key_of((*source)->name, strlen((*source)->name)),
				(void *)*source);
	}
	dsu_vector_for_each(stream, &trace->streams) {
		(*stream)->feed.event.source = source_of(trace, &sources, (*stream)->cpu);
		if ((*stream)->feed.event.source)
			dsu_timeline_add_direct_feed(timeline, &(*stream)->feed);
	}
	dsu_table_free(&sources, false);
}

static int by_time(const void *a, const void *b)
{
	return DSU_COMPARE(((const struct dsu_ftrace_known_thread *)a)->time,
			   ((const struct dsu_ftrace_known_thread *)b)->time);
}

struct dsu_error *dsu_ftrace_add_feeds(struct dsu_input *input, struct dsu_timeline *timeline)
{
	struct dsu_ftrace *trace = dsu_as_ftrace(input);

	for (size_t i = 0; i < trace->threads.capacity; i++) {
		dsu_ftrace_history *history = trace->threads.slots[i].value;

		if (history)
			dsu_vector_sort(history, by_time);
	}
	trace->base.domain = DSU_DOMAIN_KERNEL;
	trace->base.hz = NSEC_PER_SEC;
	trace->base.offset = trace->base.own_offset;
	trace->base.kernel.priority_offset = trace->is_recording ? DSU_LTTNG_PRIORITY_OFFSET : 0;
	trace->base.kernel.is_from_ftrace = true;
	input->base = &trace->base;
	dsu_timeline_add_base(timeline, &trace->base);
	trace->lost = add_class(trace, dsu_notes[DSU_NOTE_LOST].name, &dsu_notes[DSU_NOTE_LOST]);
	trace->skipped =
		add_class(trace, dsu_notes[DSU_NOTE_SKIPPED].name, &dsu_notes[DSU_NOTE_SKIPPED]);
	dsu_vector_for_each(class, &trace->classes) {
		if (*class)
			publish_class(trace, *class);
	}
	add_streams(trace);
	return dsu_timeline_failure(timeline);
}

void dsu_ftrace_release(struct dsu_ftrace *trace)
{
	dsu_vector_for_each(class, &trace->classes) {
		if (!*class)
			continue;
		free((*class)->own.fields.items);
		free((*class)->as_lttng.fields.items);
	}
	dsu_vector_for_each(stream, &trace->streams) {
		free((*stream)->blocks.items);
		free((*stream)->ahead.items);
		free((*stream)->values.items);
		free((*stream)->texts.items);
	}
	for (size_t i = 0; i < trace->threads.capacity; i++) {
		dsu_ftrace_history *history = trace->threads.slots[i].value;

		if (history)
			free(history->items);
	}
	dsu_table_free(&trace->threads, false);
	dsu_table_free(&trace->constants, false);
	free(trace->classes.items);
	free(trace->streams.items);
}

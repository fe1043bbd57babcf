// SPDX-License-Identifier: MIT
/* Chrome's JSON trace format. Its times are doubles, so they count from the first event. */
#include "export/writer.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include "base/file.h"
#include "base/sorter.h"
#include "base/sparse.h"
#include "export/processes.h"
#include "input/trace_files.h"

/* Our own rows get numbers above any process's or thread's. */
#define FIRST_ROW (1U << 23)
#define CPUS_PROCESS FIRST_ROW
#define FIRST_CPU_ROW (2 * FIRST_ROW)

struct row {
	uint32_t pid, tid;
};

/* A track's data are one of these. */
struct placement {
	struct row row;
	struct dsu_process *process;
};

/* A thread has had a CPU for this time. Both go by their indices. */
struct turn {
	struct dsu_sorted sorted;
	int64_t duration;
	uint32_t source, thread;
};

struct chrome {
	struct dsu_writer writer;
	struct dsu_sink sink;
	int64_t origin;
	struct dsu_processes processes;
	/* This has the rows that host threads have taken. */
	struct dsu_table thread_rows;
	/* By a name's number, this has the offset and the size of its JSON in the texts. */
	struct dsu_sparse names;
	struct dsu_output texts;
	/* A turn is named after its thread, so it waits until all threads have their last names. */
	struct dsu_sorter turns;
	uint64_t turn_count;
	struct dsu_table titles;
	/* By source. */
	struct cpu {
		bool has_row, is_busy;
		uint32_t thread;
		int64_t since;
	} cpus[];
};

static struct chrome *chrome_of(struct dsu_writer *writer)
{
	return container_of(writer, struct chrome, writer);
}

static struct row row_of(const struct dsu_track *track)
{
	return track->data ? ((const struct placement *)track->data)->row : (struct row){ 0 };
}

static void put_microseconds(struct dsu_output *out, uint64_t ns)
{
	dsu_put_unsigned(out, ns / 1000);
	dsu_put_bytes(out,
		      (char[]){ '.', (char)('0' + ns / 100 % 10), (char)('0' + ns / 10 % 10),
				(char)('0' + ns % 10) },
		      4);
}

/* The name is yet to be written. */
static inline void put_head(struct dsu_output *out, char phase, struct row row)
{
	dsu_put(out, ",\n{\"ph\":\"");
	dsu_put_char(out, phase);
	dsu_put(out, "\",\"pid\":");
	dsu_put_unsigned(out, row.pid);
	dsu_put(out, ",\"tid\":");
	dsu_put_unsigned(out, row.tid);
	dsu_put(out, ",\"name\":");
}

static inline void put_time(struct chrome *self, int64_t ts)
{
	dsu_put(self->writer.out, ",\"ts\":");
	put_microseconds(self->writer.out, (uint64_t)MAX(ts, self->origin) - self->origin);
}

static void open_event(struct chrome *self, char phase, struct row row, const char *name,
		       int64_t ts)
{
	put_head(self->writer.out, phase, row);
	dsu_put_quoted(self->writer.out, name, DSU_ESCAPE_JSON);
	put_time(self, ts);
}

/* Each name is escaped only once. */
static void put_slice_name(struct chrome *self, const struct dsu_slice *slice)
{
	struct dsu_sparse_element *known = dsu_sparse_at(&self->names, slice->name_number);
	struct dsu_output *texts = &self->texts;

	if (unlikely(known && !known->number)) {
		uint64_t offset = texts->at - texts->start;

		dsu_put_quoted(texts, slice->name, DSU_ESCAPE_JSON);
		known->number = offset << 32 | (texts->at - texts->start - offset);
	}
	if (unlikely(!known || texts->errnum))
		self->writer.out->errnum = ENOMEM;
	else
		dsu_put_bytes(self->writer.out, texts->start + (known->number >> 32),
			      (uint32_t)known->number);
}

static void name_row(struct chrome *self, struct row row, const char *what, const char *name)
{
	open_event(self, 'M', row, what, self->origin);
	dsu_put(self->writer.out, ",\"args\":{\"name\":");
	dsu_put_quoted(self->writer.out, name, DSU_ESCAPE_JSON);
	dsu_put(self->writer.out, "}}");
}

/* The format knows no lifetimes, so whatever has an id after another gets a number of ours. */
static uint32_t pid_of(const struct dsu_process *process)
{
	return process->reuses_pid ? DSU_HOST_IDS - 1 - process->index : process->pid;
}

static bool place_host_thread(struct chrome *self, const struct dsu_track *track,
			      struct placement *placement)
{
	struct dsu_key key;

	placement->process = dsu_process_of(&self->processes, self->writer.model, track->thread);
	if (!placement->process)
		return false;
	dsu_process_take_name(placement->process, self->writer.model, track->thread);
	placement->row.pid = pid_of(placement->process);
	key = (struct dsu_key){ placement->row.pid, track->thread->id };
	if (dsu_table_get(&self->thread_rows, key))
		return true;
	placement->row.tid = track->thread->id;
	return dsu_table_put(&self->thread_rows, key, self);
}

/* The format has two levels: a track at the top is a process, and all under it are its threads. */
static void add_track(struct dsu_writer *writer, struct dsu_track *track)
{
	struct placement *placement = malloc(sizeof(*placement));
	uint32_t own = FIRST_ROW + 1 + track->id;

	track->data = placement;
	if (placement)
		*placement = (struct placement){
			.row = { track->parent ? row_of(track->parent).pid : own, own }
		};
	if (!placement || (track->kind == DSU_TRACK_HOST_THREAD &&
			   !place_host_thread(chrome_of(writer), track, placement)))
		writer->out->errnum = ENOMEM;
}

static void end_track(struct dsu_writer *writer, struct dsu_track *track)
{
	__autofree struct placement *placement = track->data;
	const char *name = track->name;

	if (!placement)
		return;
	if (placement->process) {
		dsu_process_take_name(placement->process, writer->model, track->thread);
		/* Viewers add the row's number themselves. */
		if (placement->row.tid == track->thread->id)
			name = track->thread->name;
	} else if (!track->parent) {
		name_row(chrome_of(writer), placement->row, "process_name", name);
	}
	if (track->kind != DSU_TRACK_COUNTER && *name)
		name_row(chrome_of(writer), placement->row, "thread_name", name);
}

/* Each list has a comma before it, which the first then loses. */
static void put_arguments(struct dsu_writer *writer, struct dsu_output *to,
			  const struct dsu_value *first)
{
	(void)writer;
	dsu_put_char(to, ',');
	dsu_put_json_members(to, first);
}

static void put_members(struct dsu_output *out, const struct dsu_slice_edge *edge)
{
	if (edge->size)
		dsu_put_bytes(out, (const char *)edge->arguments + 1, edge->size - 1);
}

static void put_flows(struct chrome *self, const struct dsu_track *track,
		      const struct dsu_slice_edge *edge)
{
	for (unsigned int i = 0; i < edge->flows->count; i++) {
		const struct dsu_flow_mark *mark = &edge->flows->items[i];

		open_event(self, mark->side == DSU_CAUSE ? 's' : 'f', row_of(track), "message",
			   edge->ts);
		dsu_put(self->writer.out, ",\"cat\":\"flow\",\"bp\":\"e\",\"id\":");
		dsu_put_unsigned(self->writer.out, mark->id);
		dsu_put_char(self->writer.out, '}');
	}
}

/* A slice is one record, which takes the place of its begin. */
static void put_begin(struct dsu_writer *writer, const struct dsu_slice *slice)
{
	const struct dsu_slice_edge *begin = &slice->begin,
				    *end = slice->is_instant ? NULL : &slice->end;
	/* An arrow holds on only to a slice. */
	bool is_slice = end || begin->flows->count;
	struct dsu_output *out = writer->out;

	put_head(out, is_slice ? 'X' : 'i', row_of(slice->track));
	put_slice_name(chrome_of(writer), slice);
	put_time(chrome_of(writer), begin->ts);
	dsu_put(out, is_slice ? ",\"dur\":" : ",\"s\":\"t\"");
	if (is_slice)
		put_microseconds(out, end ? end->ts - begin->ts : 0);
	dsu_put(out, ",\"args\":{");
	put_members(out, begin);
	/* The two edges may have fields of one name. */
	if (end && end->size) {
		dsu_put(out, begin->size ? ",\"(end)\":{" : "\"(end)\":{");
		put_members(out, end);
		dsu_put_char(out, '}');
	}
	dsu_put(out, "}}");
	put_flows(chrome_of(writer), slice->track, begin);
}

static void put_end(struct dsu_writer *writer, const struct dsu_slice *slice)
{
	put_flows(chrome_of(writer), slice->track, &slice->end);
}

static void put_counter(struct dsu_writer *writer, const struct dsu_track *track, int64_t ts,
			const struct dsu_value *value)
{
	struct dsu_value series = *value;

	if (value->type == DSU_TYPE_FLOAT && !isfinite(value->real))
		return;
	series.name = "value";
	series.last = true;
	open_event(chrome_of(writer), 'C', row_of(track), track->name, ts);
	dsu_put(writer->out, ",\"id\":");
	dsu_put_quoted(writer->out, track->parent->name, DSU_ESCAPE_JSON);
	dsu_put(writer->out, ",\"args\":{");
	dsu_put_json_members(writer->out, &series);
	dsu_put(writer->out, "}}");
}

static void name_cpu_row(struct chrome *self, struct row row, const struct dsu_source *source)
{
	int length;
	const char *rank = dsu_rank_prefix(source->name, &length);
	__autofree char *name = dsu_format("%.*scpu%d", length, rank, source->core);

	name_row(self, row, "thread_name", name ?: source->name);
}

/* This keeps the thread's title as it now is, in place of any earlier. */
static void keep_title(struct chrome *self, const struct dsu_thread *thread)
{
	struct dsu_key key = { 0, thread->index };
	char *old = dsu_table_get(&self->titles, key), *title = dsu_thread_title(thread);

	if (title && dsu_table_put(&self->titles, key, title)) {
		free(old);
	} else {
		free(title);
		self->writer.out->errnum = ENOMEM;
	}
}

static void on_thread_name(struct dsu_sink *sink, struct dsu_thread *thread)
{
	struct chrome *self = container_of(sink, struct chrome, sink);

	if (dsu_table_get(&self->titles, (struct dsu_key){ 0, thread->index }))
		keep_title(self, thread);
}

/* This ends the turn of the thread that has run on the CPU until @ts. @next may be NULL. */
static void switch_cpu(struct chrome *self, const struct dsu_source *source,
		       struct dsu_thread *next, int64_t ts)
{
	struct cpu *cpu = &self->cpus[source->index];
	struct turn *turn = cpu->is_busy ? dsu_sorter_add(&self->turns, sizeof(*turn)) : NULL;

	if (turn)
		*turn = (struct turn){
			{ .size = sizeof(*turn), .ts = cpu->since, .order = self->turn_count++ },
			MAX(ts - cpu->since, 0),
			source->index,
			cpu->thread
		};
	if (next && !dsu_table_get(&self->titles, (struct dsu_key){ 0, next->index }))
		keep_title(self, next);
	cpu->is_busy = next;
	cpu->thread = next ? next->index : 0;
	cpu->since = ts;
}

static bool put_turn(const struct dsu_sorted *record, void *context)
{
	const struct turn *turn = container_of(record, struct turn, sorted);
	struct row row = { CPUS_PROCESS, FIRST_CPU_ROW + turn->source };
	struct chrome *self = context;
	const char *title = dsu_table_get(&self->titles, (struct dsu_key){ 0, turn->thread });

	if (!self->cpus[turn->source].has_row)
		name_cpu_row(self, row, self->writer.model->timeline->sources.items[turn->source]);
	self->cpus[turn->source].has_row = true;
	open_event(self, 'X', row, title ?: "", record->ts);
	dsu_put(self->writer.out, ",\"dur\":");
	put_microseconds(self->writer.out, turn->duration);
	dsu_put_char(self->writer.out, '}');
	return !self->writer.out->errnum;
}

static void put_already_running(struct dsu_writer *writer, const struct dsu_source *cpu,
				struct dsu_thread *thread, int64_t priority, int64_t ts)
{
	(void)priority;
	switch_cpu(chrome_of(writer), cpu, thread, ts);
}

static bool put_kernel_event(struct dsu_writer *writer, const struct dsu_event *event,
			     const struct dsu_class_meaning *bound)
{
	if (bound->role != DSU_ROLE_SWITCH)
		return false;
	switch_cpu(chrome_of(writer), event->source,
		   writer->model->threads.sources[event->source->index].running, event->ts);
	return true;
}

static struct dsu_error *finish(struct dsu_writer *writer, int64_t ts)
{
	struct chrome *self = chrome_of(writer);
	struct dsu_error *err;

	dsu_vector_for_each(source, &writer->model->timeline->sources)
		switch_cpu(self, *source, NULL, ts);
	err = dsu_sorter_drain(&self->turns, put_turn, self);
	dsu_vector_for_each(process, &self->processes.all) {
		if ((*process)->name)
			name_row(self, (struct row){ pid_of(*process), pid_of(*process) },
				 "process_name", (*process)->name);
	}
	dsu_put(writer->out, "\n]}\n");
	dsu_processes_free(&self->processes);
	dsu_table_free(&self->thread_rows, false);
	dsu_error_free(dsu_output_close(&self->texts));
	free(self->names.places);
	dsu_sorter_free(&self->turns);
	dsu_table_free(&self->titles, true);
	free(self);
	return err;
}

struct dsu_writer *dsu_chrome_writer(struct dsu_output *out, struct dsu_model *model)
{
	static const struct dsu_writer_ops ops = { .track_added = add_track,
						   .track_ended = end_track,
						   .arguments = put_arguments,
						   .begin = put_begin,
						   .end = put_end,
						   .counter = put_counter,
						   .kernel_event = put_kernel_event,
						   .already_running = put_already_running,
						   .finish = finish };
	static const struct dsu_sink_ops sink_ops = { .thread_name = on_thread_name };
	struct chrome *self =
		calloc(1, sizeof(*self) + model->timeline->sources.count * sizeof(*self->cpus));

	if (self)
		dsu_error_free(dsu_output_init(&self->texts, -1, "memory"));
	if (!self || !self->texts.start) {
		free(self);
		return NULL;
	}
	self->writer = (struct dsu_writer){ &ops, model, out };
	dsu_model_subscribe(model, &self->sink, &sink_ops);
	self->origin = model->timeline->first_ts;
	dsu_put_format(out,
		       "{\"displayTimeUnit\":\"ns\",\"otherData\":{\"first_ts\":\"%" PRId64
		       "\"},\"traceEvents\":[\n"
		       "{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"process_name\",\"ts\":0,"
		       "\"args\":{\"name\":\"CPUs\"}}",
		       self->origin, CPUS_PROCESS, CPUS_PROCESS);
	return &self->writer;
}

// SPDX-License-Identifier: MIT
/* The course of a reading, and the rows that are known only at its end. */
#include "store/tables/builder.h"

/* It is sorted by its thread's index, and then by time. */
struct spell {
	struct dsu_sorted head;
	int64_t end;
	uint32_t source;
	enum dsu_spell kind;
};

static void on_spell(struct dsu_thread_times *times, uint32_t thread, enum dsu_spell kind,
		     const struct dsu_source *source, int64_t begin, int64_t end)
{
	struct dsu_table_builder *builder = container_of(times, struct dsu_table_builder, times);
	struct spell *spell = dsu_sorter_add(&builder->states, sizeof(*spell));

	if (spell)
		*spell = (struct spell){
			.head = { sizeof(*spell), thread, MAX(begin, builder->model.window_begin),
				  0 },
			.end = MIN(end, builder->model.window_end),
			.source = source->index,
			.kind = kind,
		};
}

struct state_writer {
	struct dsu_table_builder *builder;
	uint32_t names[DSU_SPELL_UNKNOWN + 1];
	/* The last row was of this thread, and ended then. */
	uint32_t thread;
	int64_t end;
};

/* Readers rely on a thread's states not to overlap, whatever a trace's times have been. */
static bool put_state(const struct dsu_sorted *record, void *context)
{
	static const char *const names[] = { "running", "ready", "asleep", "unknown" };
	const struct spell *spell = (const void *)record;
	struct state_writer *writer = context;
	struct dsu_table_builder *builder = writer->builder;
	int64_t begin = record->group == writer->thread ? MAX(record->ts, writer->end) : record->ts;
	int64_t row[DSU_TABLE_COLUMNS_MAX] = {
		[DSU_STATE_thread_id] = (int64_t)record->group + 1,
		[DSU_STATE_ts] = begin - builder->origin,
		[DSU_STATE_dur] = spell->end - begin,
		[DSU_STATE_state] = dsu_remembered_text(builder, &writer->names[spell->kind],
							names[spell->kind]),
		[DSU_STATE_source] = dsu_source_cell(
			builder, builder->model.timeline->sources.items[spell->source]),
		[DSU_STATE_end_ts] = spell->end - builder->origin,
	};

	if (begin >= spell->end)
		return true;
	dsu_add_row(builder, DSU_TABLE_STATE, row);
	writer->thread = record->group;
	writer->end = spell->end;
	return true;
}

static struct dsu_key process_key(const struct dsu_thread *thread)
{
	return (struct dsu_key){
		(uint64_t)dsu_source_host(thread->source) << 32 | thread->pid_namespace, thread->pid
	};
}

/* @leaders has the latest thread so far to have led each pid, or else the first to do so. */
static const char *process_name(const struct dsu_thread *thread, const struct dsu_table *leaders)
{
	const struct dsu_thread *leader = dsu_table_get(leaders, process_key(thread));

	if (dsu_source_is_on_card(thread->source))
		return (dsu_source_cluster(thread->source) ?: thread->source)->name;
	if (thread->process)
		return thread->process->title;
	return leader && *leader->name ? leader->name : NULL;
}

static bool leads(const struct dsu_thread *thread)
{
	return thread->pid && thread->pid == thread->id;
}

static bool put_threads(struct dsu_table_builder *builder)
{
	__auto_type threads = &builder->model.threads.kept;
	struct dsu_table leaders = { 0 };
	bool stored = true;

	for (size_t i = threads->count; i--;) {
		if (leads(threads->items[i]))
			stored &= dsu_table_put(&leaders, process_key(threads->items[i]),
						threads->items[i]);
	}
	dsu_vector_for_each(each, threads) {
		const struct dsu_thread *thread = *each;
		bool has_label = *thread->name || thread->id ||
				 dsu_source_is_on_card(thread->source);
		int64_t row[DSU_TABLE_COLUMNS_MAX];

		if (leads(thread))
			stored &= dsu_table_put(&leaders, process_key(thread), *each);
		row[DSU_THREAD_id] = dsu_thread_cell(thread);
		row[DSU_THREAD_tid] = thread->id;
		row[DSU_THREAD_name] = dsu_text_number(&builder->texts,
						       has_label ? DSU_THREAD_LABEL(thread) : NULL);
		row[DSU_THREAD_process] =
			dsu_text_number(&builder->texts, process_name(thread, &leaders));
		row[DSU_THREAD_pid] = (int64_t)thread->pid ?: DSU_NULL;
		row[DSU_THREAD_source] = dsu_source_cell(builder, thread->source);
		dsu_append_row(&builder->writers[DSU_TABLE_THREAD], row);
	}
	dsu_table_free(&leaders, false);
	return stored;
}

static void put_warning(const char *text, void *context)
{
	struct dsu_table_builder *builder = context;

	dsu_add_row(builder, DSU_TABLE_WARNING,
		    (int64_t[DSU_TABLE_COLUMNS_MAX]){
			    [DSU_WARNING_text] = dsu_text_number(&builder->texts, text) });
}

static void put_trace(struct dsu_table_builder *builder)
{
	const struct dsu_model *model = &builder->model;
	int64_t begin = MAX(model->window_begin, builder->origin);

	dsu_add_row(builder, DSU_TABLE_TRACE,
		    (int64_t[DSU_TABLE_COLUMNS_MAX]){
			    [DSU_TRACE_origin] = builder->origin,
			    [DSU_TRACE_ts] = (int64_t)((uint64_t)begin - builder->origin),
			    [DSU_TRACE_dur] = model->last_ts > begin ? model->last_ts - begin : 0,
			    [DSU_TRACE_damaged] = model->timeline->damage.places != 0 });
}

static struct dsu_error *put_directory(struct dsu_table_builder *builder)
{
	struct dsu_tables_directory directory = { .texts = builder->texts.count,
						  .text_bytes = builder->texts.bytes.count };
	bool stored = !builder->texts.out_of_memory && !builder->packer.out_of_memory;
	dsu_bytes all = { 0 };

	for (int table = 0; table < DSU_TABLE_COUNT; table++) {
		struct dsu_block_writer *writer = &builder->writers[table];

		dsu_close_block(writer);
		directory.chunks[table] = writer->chunks.count;
		stored = stored && !writer->out_of_memory &&
			 (!writer->chunks.count ||
			  dsu_bytes_append(&all, writer->chunks.items,
					   writer->chunks.count * sizeof(struct dsu_column_chunk)));
	}
	stored = stored &&
		 (!directory.texts ||
		  dsu_bytes_append(&all, builder->texts.bytes.items, directory.text_bytes)) &&
		 dsu_bytes_append(&all, &directory, offsetof(struct dsu_tables_directory, sum));
	if (stored) {
		directory.sum = dsu_key_of(all.items, all.count);
		dsu_spool_append(builder->spool, all.items, all.count);
		dsu_spool_append(builder->spool, &directory.sum, sizeof(directory.sum));
	}
	free(all.items);
	return stored ? dsu_spool_failure(builder->spool, "the tables") : dsu_no_memory();
}

static struct dsu_error *finish(struct dsu_table_builder *builder)
{
	struct state_writer states = { .builder = builder, .end = INT64_MIN };

	DSU_TRY(dsu_spool_failure(builder->spool, "the tables"));
	if (builder->model.timeline->abandoned)
		return dsu_fail(DSU_ERROR_INTERRUPTED, "interrupted");
	DSU_TRY(dsu_reorder_finish(&builder->spans));
	DSU_TRY(dsu_reorder_finish(&builder->flows));
	DSU_TRY(dsu_sorter_drain(&builder->states, put_state, &states));
	if (!put_threads(builder))
		return dsu_no_memory();
	put_trace(builder);
	dsu_reading_doubts(builder->model.reading, put_warning, builder);
	return put_directory(builder);
}

static void on_track_ended(struct dsu_tracks *tracks, struct dsu_track *track)
{
	(void)tracks, (void)track;
}

static struct dsu_error *prepare(struct dsu_table_builder *builder, struct dsu_reading *reading,
				 const dsu_strings *counters)
{
	static const struct dsu_tracks_ops track_ops = { .ended = on_track_ended };
	const struct dsu_timeline *timeline = reading->timeline;
	struct dsu_flow_args declared = reading->query->declared;
	struct dsu_model *model = &builder->model;

	DSU_TRY(dsu_model_init(model, reading));
	declared.takes_lone_ends = true;
	dsu_flows_free(&model->flows);
	DSU_TRY(dsu_flows_init(&model->flows, timeline, model->vocabulary, &declared));
	dsu_traffic_init(&builder->traffic, model);
	DSU_TRY(dsu_counters_init(&builder->counters, model, counters));
	DSU_TRY(dsu_tracks_init(&builder->tracks, model, &track_ops));
	DSU_TRY(dsu_field_packer_init(&builder->packer, &builder->texts, timeline));
	/* Without these no thread has a state, and the sink would only cost time. */
	if (model->vocabulary->roles &
	    (DSU_ROLE_RANGE(SWITCH, SWITCH_IN) | DSU_ROLE_RANGE(CORE_SLEEP, CORE_RESUME)))
		DSU_TRY(dsu_thread_times_init(&builder->times, model));
	builder->times.on_spell = on_spell;
	dsu_model_subscribe(model, &builder->sink, &dsu_table_row_ops);
	for (int table = 0; table < DSU_TABLE_COUNT; table++) {
		if (!dsu_block_writer_init(&builder->writers[table], table, builder->spool))
			return dsu_no_memory();
	}
	builder->class_names = calloc(timeline->classes.count, sizeof(uint32_t));
	builder->source_names = calloc(timeline->sources.count + 1, sizeof(uint32_t));
	if (!builder->class_names || !builder->source_names ||
	    !dsu_reorder_init(&builder->spans, &builder->writers[DSU_TABLE_SPAN]) ||
	    !dsu_reorder_init(&builder->flows, &builder->writers[DSU_TABLE_FLOW]))
		return dsu_no_memory();
	return NULL;
}

static void free_builder(struct dsu_table_builder *builder)
{
	dsu_tracks_finish(&builder->tracks);
	dsu_counters_free(&builder->counters);
	dsu_thread_times_free(&builder->times);
	dsu_traffic_free(&builder->traffic);
	dsu_model_free(&builder->model);
	dsu_reorder_free(&builder->spans);
	dsu_reorder_free(&builder->flows);
	dsu_sorter_free(&builder->states);
	for (int table = 0; table < DSU_TABLE_COUNT; table++)
		dsu_block_writer_free(&builder->writers[table]);
	dsu_field_packer_free(&builder->packer);
	dsu_text_list_free(&builder->texts);
	free(builder->class_names);
	free(builder->source_names);
	free(builder->span_names.items);
}

struct dsu_error *dsu_build_tables(struct dsu_reading *reading, const dsu_strings *counters,
				   struct dsu_spool *spool)
{
	struct dsu_table_builder builder = { .origin = reading->timeline->first_ts,
					     .spool = spool };
	struct dsu_error *err = prepare(&builder, reading, counters);

	err = err ?: dsu_model_read_window(&builder.model);
	err = err ?: finish(&builder);
	free_builder(&builder);
	return err;
}

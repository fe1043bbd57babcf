// SPDX-License-Identifier: MIT
#include "report/core_rows.h"

#include "report/places.h"

#define EVENT_COLUMN(name) { #name, #name, DSU_COLUMN_COUNT, true },

const struct dsu_column dsu_counter_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "kind", "of", DSU_COLUMN_TEXT, false },
	{ "name", "name", DSU_COLUMN_TEXT, false },
	{ "calls", "calls", DSU_COLUMN_COUNT, true },
	{ "cycles", "cycles", DSU_COLUMN_COUNT, false },
	{ "instructions", "instructions", DSU_COLUMN_COUNT, false },
	{ "ipc", "ipc", DSU_COLUMN_COUNT, false },
	DSU__PMU_SELECTABLE(EVENT_COLUMN){ 0 },
};

const struct dsu_column dsu_task_columns[] = {
	{ "source", "core", DSU_COLUMN_TEXT, false },
	{ "name", "task", DSU_COLUMN_TEXT, false },
	{ "firings", "firings", DSU_COLUMN_COUNT, false },
	{ "running_ns", "running", DSU_COLUMN_TIME, false },
	{ "sending_ns", "sending", DSU_COLUMN_TIME, false },
	{ "pending_ns", "pending", DSU_COLUMN_TIME, false },
	{ "sim_lag_ns", "sim lag", DSU_COLUMN_TIME, true },
	{ "running", "busy", DSU_COLUMN_SHARE, false },
	{ "cores", "cores", DSU_COLUMN_COUNT, false },
	{ 0 },
};

static void add_number(json_object *row, const char *key, uint64_t number)
{
	dsu_json_set(row, key,
		     json_object_new_uint64(
			     json_object_get_uint64(json_object_object_get(row, key)) + number));
}

static void add_counted(const struct dsu_stats *stats, json_object *rows, struct dsu_table *known,
			const char *source, const char *name, const struct dsu_count_row *part)
{
	static const char *const kinds[] = { "span", "thread", "interrupts", "unassigned" };
	struct dsu_key key = dsu_key_of(name, strlen(name));
	json_object *row;
	double cycles;

	key.high ^= (uintptr_t)source;
	key.low ^= part->kind;
	row = dsu_table_get(known, key) ?: dsu_add_stats_row(rows, source, name);
	dsu_table_put(known, key, row);
	dsu_json_set_text(row, "kind", kinds[part->kind]);
	if (part->kind == DSU_COUNTED_SPAN)
		add_number(row, "calls", part->calls);
	dsu_for_each_bit(event, part->counted.events)
		add_number(row, dsu_pmu_event_names[event], part->counted.counts[event]);
	if (stats->reports_places)
		dsu_offer_place(row, &stats->model, &part->heaviest, (int64_t)part->most_cycles);
	cycles = (double)dsu_json_number_at(row, "cycles");
	dsu_json_set(row, "ipc",
		     cycles ? dsu_json_decimal(
				      (double)dsu_json_number_at(row, "instructions") / cycles, 3) :
			      NULL);
}

json_object *dsu_counter_rows(const struct dsu_stats *stats, bool by_source)
{
	json_object *rows = json_object_new_array();
	struct dsu_table known = { 0 };

	dsu_vector_for_each(each, &stats->counts.rows) {
		const struct dsu_count_row *part = *each;
		char label[24];
		const char *name = part->thread ? dsu_thread_label(part->thread, &label) : "";

		if (part->kind == DSU_COUNTED_SPAN)
			name = dsu_span_name(&stats->model, part->span);
		add_counted(stats, rows, &known, DSU_ALL_SOURCES, name, part);
		if (by_source)
			add_counted(stats, rows, &known, part->source->name, name, part);
	}
	dsu_table_free(&known, false);
	dsu_sort_rows(rows, "cycles");
	return rows;
}

/* This gives the share that @time uses of its @cores, or NULL if waits to send cannot be told from work. */
static json_object *busy_share(const struct dsu_stats *stats, const struct dsu_task_time *time,
			       unsigned int cores)
{
	const struct dsu_task_times *times = &stats->tasks;
	int64_t lag = dsu_excluded_between(&stats->model.excluded, time->longest.source,
					   times->begin, times->end);
	double whole = (double)(times->end - times->begin - lag) * cores,
	       running = (double)MAX(time->running, 0);

	return times->firings.lacks_transfers ?
		       NULL :
		       dsu_json_decimal(running / MAX(MAX(whole, running), 1), 5);
}

static void set_times(json_object *row, const struct dsu_stats *stats,
		      const struct dsu_task_time *time, int64_t pending, unsigned int cores)
{
	dsu_json_set_number(row, "firings", (int64_t)time->firings);
	dsu_json_set_number(row, "cores", cores);
	dsu_json_set_number(row, "running_ns", time->running);
	dsu_json_set_number(row, "sending_ns", time->sending);
	dsu_json_set_number(row, "pending_ns", pending);
	dsu_json_set_number(row, "sim_lag_ns", time->sim_lag);
	dsu_json_set(row, "running", busy_share(stats, time, cores));
	if (!stats->reports_places)
		return;
	dsu_set_place(row, &stats->model, &time->longest);
	dsu_json_set_text(row, "longest_task", dsu_span_name(&stats->model, time->longest_task));
}

json_object *dsu_task_rows(const struct dsu_stats *stats)
{
	const struct dsu_task_times *times = &stats->tasks;
	json_object *rows = json_object_new_array();

	for (size_t i = 0; i < times->span_count; i++) {
		const struct dsu_task_time *task = &times->tasks[i];

		if (task->firings)
			set_times(dsu_add_stats_row(rows, DSU_ALL_SOURCES,
						    dsu_span_name(&stats->model, i)),
				  stats, task, dsu_task_pending(times, task), dsu_task_width(task));
	}
	dsu_sort_rows(rows, "running");
	dsu_vector_for_each(source, &stats->model.timeline->sources) {
		const struct dsu_task_time *core = &times->cores[(*source)->index];

		if (core->firings)
			set_times(dsu_add_stats_row(rows, (*source)->name, "all"), stats, core,
				  dsu_core_pending(times, core), 1);
	}
	return rows;
}

// SPDX-License-Identifier: MIT
#include "report/thread_rows.h"

#include "report/stats_rows.h"

const struct dsu_column dsu_thread_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "name", "thread", DSU_COLUMN_TEXT, false },
	{ "thread", "id", DSU_COLUMN_COUNT, false },
	{ "pid", NULL, DSU_COLUMN_COUNT, false },
	{ "running_ns", "running", DSU_COLUMN_TIME, false },
	{ "ready_ns", "ready", DSU_COLUMN_TIME, false },
	{ "max_ready_ns", "longest wait", DSU_COLUMN_TIME, false },
	{ "switches", "switches", DSU_COLUMN_COUNT, false },
	{ "unknown_ns", "unknown", DSU_COLUMN_TIME, true },
	{ "load", "load", DSU_COLUMN_SHARE, false },
	{ "interrupted_ns", "interrupted", DSU_COLUMN_TIME, true },
	{ "wakeups", "wake-ups", DSU_COLUMN_COUNT, true },
	{ "mean_latency_ns", "mean latency", DSU_COLUMN_TIME, true },
	{ "p99_latency_ns", NULL, DSU_COLUMN_TIME, false },
	{ "max_latency_ns", "max", DSU_COLUMN_TIME, true },
	{ "max_latency_rel_ns", NULL, DSU_COLUMN_TIME, false },
	{ "priority", "priority", DSU_COLUMN_COUNT, true },
	{ "inherited_priority", "inherited", DSU_COLUMN_COUNT, true },
	{ 0 },
};

static void set_latencies(json_object *row, const struct dsu_thread_time *time, int64_t origin)
{
	const struct dsu_histogram *latencies = &time->latencies;
	int64_t count = (int64_t)latencies->count;

	dsu_json_set_number(row, "wakeups", count);
	dsu_json_set_if(row, "mean_latency_ns", count, latencies->total / MAX(count, 1));
	dsu_json_set_if(row, "p99_latency_ns", count,
			count ? dsu_histogram_quantile(latencies, 99) : 0);
	dsu_json_set_if(row, "max_latency_ns", count, latencies->max);
	dsu_json_set_if(row, "max_latency_rel_ns", count, time->slowest_wake - origin);
}

static void add_thread(json_object *rows, const struct dsu_thread_times *times,
		       const struct dsu_thread *thread, const struct dsu_thread_time *time)
{
	const char *name = time->source->name, *slash = strrchr(name, '/');
	/* One that has moved is of what its cores or CPUs have in common. */
	__autofree char *source = time->other_source != time->source && slash ?
					  strndup(name, slash - name) :
					  strdup(name);
	json_object *row = dsu_add_stats_row(rows, source, DSU_THREAD_LABEL(thread));
	bool knows_ready = time->knows_ready || !time->unknown;
	/* A turn that met a loss is not among the time that it ran, though its interrupts may be known. */
	int64_t interrupted = MIN(time->interrupted, time->running);

	dsu_json_set_number(row, "thread", thread->id);
	dsu_json_set(row, "pid", thread->pid ? json_object_new_int64(thread->pid) : NULL);
	dsu_json_set_number(row, "running_ns", time->running);
	dsu_json_set(row, "ready_ns", knows_ready ? json_object_new_int64(time->ready) : NULL);
	dsu_json_set(row, "max_ready_ns",
		     knows_ready ? json_object_new_int64(time->ready_max) : NULL);
	dsu_json_set_number(row, "switches", (int64_t)time->switches);
	dsu_json_set_number(row, "unknown_ns", time->unknown);
	dsu_json_set(row, "load",
		     dsu_json_share(time->running - interrupted,
				    dsu_scheduled_time(times, time->source)));
	dsu_json_set_number(row, "interrupted_ns", interrupted);
	set_latencies(row, time, times->sink.model->timeline->first_ts);
	dsu_json_set_if(row, "priority", time->has_priority, time->priority);
	dsu_json_set_if(row, "inherited_priority", time->has_inherited, time->top_priority);
}

json_object *dsu_thread_rows(const struct dsu_thread_times *times)
{
	json_object *rows = json_object_new_array();

	for (size_t i = 0; i < times->threads.count; i++) {
		if (times->threads.items[i].source)
			add_thread(rows, times, times->sink.model->threads.kept.items[i],
				   &times->threads.items[i]);
	}
	dsu_sort_rows(rows, "running_ns");
	return rows;
}

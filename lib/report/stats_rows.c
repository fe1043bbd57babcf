// SPDX-License-Identifier: MIT
#include "report/stats_rows.h"

#include "report/places.h"

const struct dsu_column dsu_span_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "name", "span", DSU_COLUMN_TEXT, false },
	{ "calls", "calls", DSU_COLUMN_COUNT, false },
	{ "total_ns", "total", DSU_COLUMN_TIME, false },
	{ "self_ns", "self", DSU_COLUMN_TIME, false },
	{ "mean_ns", "mean", DSU_COLUMN_TIME, false },
	{ "min_ns", "min", DSU_COLUMN_TIME, false },
	{ "median_ns", "median", DSU_COLUMN_TIME, false },
	{ "p99_ns", "p99", DSU_COLUMN_TIME, false },
	{ "max_ns", "max", DSU_COLUMN_TIME, false },
	{ "switched_out_ns", "switched out", DSU_COLUMN_TIME, true },
	{ "interrupted_ns", "interrupted", DSU_COLUMN_TIME, true },
	{ "stalled_ns", "stalled", DSU_COLUMN_TIME, true },
	{ "sim_lag_ns", "sim lag", DSU_COLUMN_TIME, true },
	{ "incomplete", "incomplete", DSU_COLUMN_COUNT, true },
	{ "slowest_rel_ns", NULL, DSU_COLUMN_TIME, false },
	{ "slowest_source", NULL, DSU_COLUMN_TEXT, false },
	{ "slowest_thread", NULL, DSU_COLUMN_COUNT, false },
	{ "clipped_ns", "clipped", DSU_COLUMN_TIME, true },
	{ "clipped_self_ns", "clipped self", DSU_COLUMN_TIME, true },
	{ 0 },
};

const struct dsu_column dsu_event_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "name", "event", DSU_COLUMN_TEXT, false },
	{ "count", "count", DSU_COLUMN_COUNT, false },
	{ 0 },
};

const struct dsu_column dsu_queue_columns[] = {
	{ "source", "card", DSU_COLUMN_TEXT, true },
	{ "name", "queue", DSU_COLUMN_TEXT, false },
	{ "direction", "direction", DSU_COLUMN_TEXT, false },
	{ "messages", "messages", DSU_COLUMN_COUNT, false },
	{ "bytes", "bytes", DSU_COLUMN_SIZE, false },
	{ "timed", NULL, DSU_COLUMN_COUNT, false },
	{ "mean_ns", "mean latency", DSU_COLUMN_TIME, false },
	{ "min_ns", "min", DSU_COLUMN_TIME, false },
	{ "median_ns", "median", DSU_COLUMN_TIME, false },
	{ "p99_ns", "p99", DSU_COLUMN_TIME, false },
	{ "max_ns", "max", DSU_COLUMN_TIME, false },
	{ "sim_lag_ns", "sim lag", DSU_COLUMN_TIME, true },
	{ 0 },
};

json_object *dsu_add_stats_row(json_object *rows, const char *source, const char *name)
{
	json_object *row = dsu_json_append(rows);

	dsu_json_set_text(row, "source", source);
	dsu_json_set_text(row, "name", name);
	return row;
}

void dsu_set_durations(json_object *row, const struct dsu_histogram *durations)
{
	static const char *const keys[] = { "mean_ns", "min_ns", "median_ns", "p99_ns", "max_ns" };
	int64_t count = (int64_t)durations->count;
	const int64_t values[] = {
		count ? durations->total / count + (2 * (durations->total % count) >= count) : 0,
		durations->min,
		count ? dsu_histogram_quantile(durations, 50) : 0,
		count ? dsu_histogram_quantile(durations, 99) : 0,
		durations->max,
	};

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		dsu_json_set(row, keys[i], count ? json_object_new_int64(values[i]) : NULL);
}

void dsu_set_span_stats(json_object *row, const struct dsu_span_stats *span, int64_t origin)
{
	static const char *const spent_keys[DSU_SPENT_KINDS] = { "self_ns", "switched_out_ns",
								 "interrupted_ns", "stalled_ns",
								 "sim_lag_ns" };
	const struct dsu_call *slowest = &span->slowest;

	dsu_json_set_number(row, "calls", (int64_t)span->durations.count);
	dsu_json_set_number(row, "total_ns", span->total);
	dsu_set_durations(row, &span->durations);
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_json_set_number(row, spent_keys[kind], span->spent[kind]);
	dsu_json_set_number(row, "incomplete", (int64_t)span->incomplete);
	dsu_json_set(row, "slowest_rel_ns",
		     slowest->source ? json_object_new_int64(slowest->begin - origin) : NULL);
	dsu_json_set_text(row, "slowest_source", slowest->source ? slowest->source->name : NULL);
	dsu_json_set(row, "slowest_thread",
		     slowest->source ? json_object_new_int64(slowest->thread) : NULL);
	dsu_json_set_number(row, "clipped_ns", span->clipped);
	dsu_json_set_number(row, "clipped_self_ns", span->clipped_self);
}

static void add_span_rows(json_object *rows, const struct dsu_model *model, const char *source,
			  const struct dsu_source_stats *stats)
{
	dsu_sparse_for_each(span, &stats->spans)
	{
		if (span->pointer)
			dsu_set_span_stats(dsu_add_stats_row(rows, source,
							     dsu_span_name(model, span->tag - 1)),
					   span->pointer, model->timeline->first_ts);
	}
}

json_object *dsu_span_rows(const struct dsu_stats *stats, bool by_source)
{
	const struct dsu_timeline *timeline = stats->model.timeline;
	json_object *rows = json_object_new_array();

	add_span_rows(rows, &stats->model, DSU_ALL_SOURCES, &stats->all);
	for (size_t i = 0; by_source && i < timeline->sources.count; i++)
		add_span_rows(rows, &stats->model, timeline->sources.items[i]->name,
			      &stats->sources[i]);
	dsu_sort_rows(rows, "total_ns");
	return rows;
}

/* Several images may each have a class of one name, so @known has the rows so far. */
static void count_events(json_object *rows, struct dsu_table *known, const char *source,
			 const char *name, uint64_t count)
{
	struct dsu_key key = dsu_key_of(name, strlen(name));
	json_object *row;

	key.high ^= (uintptr_t)source;
	row = dsu_table_get(known, key) ?: dsu_add_stats_row(rows, source, name);
	dsu_table_put(known, key, row);
	dsu_json_set_number(row, "count", dsu_json_number_at(row, "count") + (int64_t)count);
}

json_object *dsu_event_rows(const struct dsu_stats *stats, bool by_source)
{
	const struct dsu_timeline *timeline = stats->model.timeline;
	json_object *rows = json_object_new_array();
	struct dsu_table known = { 0 };

	dsu_sparse_for_each(count, &stats->all.events)
		count_events(rows, &known, DSU_ALL_SOURCES,
			     timeline->classes.items[count->tag - 1]->name, count->number);
	for (size_t i = 0; by_source && i < timeline->sources.count; i++) {
		dsu_sparse_for_each(count, &stats->sources[i].events)
			count_events(rows, &known, timeline->sources.items[i]->name,
				     timeline->classes.items[count->tag - 1]->name, count->number);
	}
	dsu_table_free(&known, false);
	dsu_sort_rows(rows, "count");
	return rows;
}

json_object *dsu_queue_rows(struct dsu_stats *stats)
{
	static const char *const directions[] = { "to card", "to host", "to cluster", "declared" };
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(way, &stats->traffic.ways) {
		const struct dsu_source *card = dsu_way_card(stats->model.timeline, *way);
		const struct dsu_way_count *by = (*way)->by, *most = &by[DSU_PARTY_PROGRAM];
		const struct dsu_way_count *timed =
			&by[by[DSU_PARTY_PROGRAM].latency.count ? DSU_PARTY_PROGRAM :
								  DSU_PARTY_DRIVER];
		json_object *row = dsu_add_stats_row(rows, card ? card->name : "",
						     dsu_way_name(&stats->traffic, *way));

		for (int party = DSU_PARTIES; party--;)
			most = by[party].messages > most->messages ? &by[party] : most;
		dsu_json_set_text(row, "direction", directions[(*way)->route]);
		dsu_json_set_number(row, "messages", (int64_t)most->messages);
		dsu_json_set(row, "bytes",
			     (*way)->route == DSU_ROUTE_DECLARED ?
				     NULL :
				     json_object_new_uint64(most->bytes));
		dsu_json_set_number(row, "timed", (int64_t)timed->latency.count);
		dsu_set_durations(row, &timed->latency);
		dsu_json_set_number(row, "sim_lag_ns", timed->sim_lag);
		if (stats->reports_places)
			dsu_set_place(row, &stats->model, &timed->slowest);
	}
	dsu_sort_rows(rows, "direction");
	return rows;
}

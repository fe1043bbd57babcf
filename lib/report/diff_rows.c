// SPDX-License-Identifier: MIT
#include "report/diff_rows.h"

const struct dsu_column dsu_diff_metrics[] = {
	{ .key = "mean_ns" }, { .key = "median_ns" }, { .key = "p99_ns" },  { .key = "min_ns" },
	{ .key = "max_ns" },  { .key = "total_ns" },  { .key = "self_ns" }, { 0 },
};

static const struct dsu_column columns[] = {
	{ "name", "span", DSU_COLUMN_TEXT, false },
	{ "before_calls", "calls before", DSU_COLUMN_COUNT, false },
	{ "after_calls", "after", DSU_COLUMN_COUNT, false },
	{ "before_ns", "time before", DSU_COLUMN_TIME, false },
	{ "after_ns", "after", DSU_COLUMN_TIME, false },
	{ "change_percent", "change", DSU_COLUMN_PERCENT, false },
	{ "before_sim_lag_ns", "sim lag before", DSU_COLUMN_TIME, true },
	{ "after_sim_lag_ns", "sim lag after", DSU_COLUMN_TIME, true },
	{ "verdict", "verdict", DSU_COLUMN_TEXT, false },
	{ 0 },
};

struct dsu_error *dsu_diff_figures_of(const json_object *span_rows, const char *metric,
				      dsu_diff_figures *figures)
{
	dsu_json_for_each(row, span_rows) {
		struct dsu_diff_figure figure = {
			.name = dsu_json_text_at(row.at, "name"),
			.calls = dsu_json_number_at(row.at, "calls"),
			.ns = dsu_json_number_at(row.at, metric),
			.sim_lag_ns = dsu_json_number_at(row.at, "sim_lag_ns"),
		};

		if (!strcmp(metric, "total_ns"))
			figure.ns -= figure.sim_lag_ns;
		if (figure.calls && !dsu_vector_push(figures, figure))
			return dsu_no_memory();
	}
	return NULL;
}

static void set_change(json_object *row, const struct dsu_diff_change *change)
{
	static const char *const verdicts[] = {
		[DSU_DIFF_SAME] = "same",     [DSU_DIFF_SLOWER] = "slower",
		[DSU_DIFF_FASTER] = "faster", [DSU_DIFF_NEW] = "new",
		[DSU_DIFF_GONE] = "gone",
	};
	static const struct dsu_diff_figure absent;
	const struct dsu_diff_figure *before = change->before ?: &absent;
	const struct dsu_diff_figure *after = change->after ?: &absent;

	dsu_json_set_text(row, "name", before->name ?: after->name);
	dsu_json_set_number(row, "before_calls", before->calls);
	dsu_json_set_number(row, "after_calls", after->calls);
	dsu_json_set(row, "before_ns", change->before ? json_object_new_int64(before->ns) : NULL);
	dsu_json_set(row, "after_ns", change->after ? json_object_new_int64(after->ns) : NULL);
	dsu_json_set(row, "change_percent",
		     change->before && change->after ? json_object_new_double(change->percent) :
						       NULL);
	dsu_json_set_number(row, "before_sim_lag_ns", before->sim_lag_ns);
	dsu_json_set_number(row, "after_sim_lag_ns", after->sim_lag_ns);
	dsu_json_set_text(row, "verdict", verdicts[change->verdict]);
}

static json_object *diff_rows(const struct dsu_diff *diff)
{
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(change, &diff->changes)
		set_change(dsu_json_append(rows), change);
	dsu_sort_rows(rows, "change_percent");
	return rows;
}

void dsu_put_diff(struct dsu_output *out, const struct dsu_diff *diff, const char *metric)
{
	json_object *rows = diff_rows(diff);

	dsu_put_table(out, columns, rows);
	json_object_put(rows);
	dsu_put_format(out, "%s: %u of %u spans are slower by more than %g%% in their %.*s\n",
		       diff->slower ? "FAILED" : "ok", diff->slower, diff->compared,
		       diff->threshold_percent, (int)strcspn(metric, "_"), metric);
}

json_object *dsu_diff_json(const struct dsu_diff *diff, const char *metric)
{
	json_object *object = json_object_new_object();

	dsu_json_set(object, "ok", json_object_new_boolean(!diff->slower));
	dsu_json_set_text(object, "metric", metric);
	dsu_json_set(object, "spans", diff_rows(diff));
	return object;
}

// SPDX-License-Identifier: MIT
#include "report/diff_rows.h"

#include <math.h>
#include <stdio.h>
#include "base/units.h"

const struct dsu_column dsu_diff_metrics[DSU_DIFF_METRICS + 1] = {
	[DSU_DIFF_MEAN] = { .key = "mean_ns" }, [DSU_DIFF_MEDIAN] = { .key = "median_ns" },
	[DSU_DIFF_P99] = { .key = "p99_ns" },	[DSU_DIFF_MIN] = { .key = "min_ns" },
	[DSU_DIFF_MAX] = { .key = "max_ns" },	[DSU_DIFF_TOTAL] = { .key = "total_ns" },
	[DSU_DIFF_SELF] = { .key = "self_ns" },
};

static const struct dsu_column columns[] = {
	{ "name", "span", DSU_COLUMN_TEXT, false },
	{ "before_calls", "calls before", DSU_COLUMN_COUNT, false },
	{ "after_calls", "after", DSU_COLUMN_COUNT, false },
	{ "before_ns", "time before", DSU_COLUMN_TIME, false },
	{ "after_ns", "after", DSU_COLUMN_TIME, false },
	{ "change_percent", "change", DSU_COLUMN_PERCENT, false },
	{ "interval", "95% interval", DSU_COLUMN_TEXT, false },
	{ "verdict", "verdict", DSU_COLUMN_TEXT, false },
	{ 0 },
};

static const char *const verdicts[DSU_DIFF_VERDICTS] = {
	[DSU_DIFF_SAME] = "same",     [DSU_DIFF_SLOWER] = "slower",
	[DSU_DIFF_FASTER] = "faster", [DSU_DIFF_NEW] = "new",
	[DSU_DIFF_GONE] = "gone",     [DSU_DIFF_TOO_FEW] = "too few to tell",
	[DSU_DIFF_WAITS] = "waits",   [DSU_DIFF_LOST] = "events lost",
};

static void set_percent(json_object *row, const char *key, bool is_known, double percent)
{
	dsu_json_set(row, key, is_known ? json_object_new_double(percent) : NULL);
}

static void set_interval(json_object *row, const struct dsu_diff_interval *interval,
			 const struct dsu_diff_change *change)
{
	bool has_before = change->sides[DSU_BEFORE].count,
	     has_after = change->sides[DSU_AFTER].count;
	bool is_bounded = has_before && has_after && isfinite(interval->high);

	dsu_json_set_if(row, "before_ns", has_before, interval->ns[DSU_BEFORE]);
	dsu_json_set_if(row, "after_ns", has_after, interval->ns[DSU_AFTER]);
	set_percent(row, "change_percent", has_before && has_after, interval->change);
	set_percent(row, "low_percent", is_bounded, interval->low);
	set_percent(row, "high_percent", is_bounded, interval->high);
}

static void set_change(json_object *row, const struct dsu_diff_change *change)
{
	static const char *const keys[DSU_SIDES][3] = {
		{ "before_runs", "before_calls", "before_sim_lag_ns" },
		{ "after_runs", "after_calls", "after_sim_lag_ns" },
	};

	dsu_json_set_text(row, "name", change->name);
	for (int side = 0; side < DSU_SIDES; side++) {
		int64_t calls = 0, lag = 0;

		dsu_vector_for_each(figure, &change->sides[side]) {
			calls += (*figure)->calls;
			dsu_add_ns(&lag, (*figure)->sim_lag_ns);
		}
		dsu_json_set_number(row, keys[side][0], (int64_t)change->sides[side].count);
		dsu_json_set_number(row, keys[side][1], calls);
		dsu_json_set_number(row, keys[side][2], lag);
	}
	set_interval(row, &change->interval, change);
	dsu_json_set(row, "by_median", change->is_by_median ? json_object_new_object() : NULL);
	if (change->is_by_median)
		set_interval(json_object_object_get(row, "by_median"), &change->median, change);
	dsu_json_set_if(row, "hang_ns", change->hangs, change->open_ns);
	dsu_json_set(row, "waits", json_object_new_boolean(change->only_waits));
	dsu_json_set_text(row, "verdict", verdicts[change->verdict]);
}

static void set_words(json_object *row, const struct dsu_diff_change *change)
{
	const struct dsu_diff_interval *interval = &change->interval, *median = &change->median;
	char text[160] = "unknown";

	if (isfinite(interval->high))
		snprintf(text, sizeof(text), "%+.1f%% to %+.1f%%", interval->low, interval->high);
	if (change->sides[DSU_BEFORE].count && change->sides[DSU_AFTER].count)
		dsu_json_set_text(row, "interval", text);
	if (change->hangs)
		snprintf(text, sizeof(text), "slower: a call has not ended after %s",
			 dsu_duration_label(change->open_ns).text);
	else if (change->is_by_median && change->verdict == DSU_DIFF_SLOWER)
		snprintf(text, sizeof(text), "slower by its median: %+.1f%% (%+.1f%% to %+.1f%%)",
			 median->change, median->low, median->high);
	else
		return;
	dsu_json_set_text(row, "verdict", text);
}

static json_object *diff_rows(const struct dsu_diff *diff, bool for_people)
{
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(change, &diff->changes) {
		json_object *row = dsu_json_append(rows);

		set_change(row, change);
		if (for_people)
			set_words(row, change);
	}
	dsu_sort_rows(rows, "change_percent");
	return rows;
}

static void put_doubts(struct dsu_output *out, const struct dsu_diff *diff)
{
	const unsigned int *count = diff->verdicts;

	if (count[DSU_DIFF_WAITS])
		dsu_put_format(out, "; %u only wait%s", count[DSU_DIFF_WAITS],
			       count[DSU_DIFF_WAITS] == 1 ? "s" : "");
	if (count[DSU_DIFF_WAITS] == diff->compared)
		dsu_put(out, ", so nothing was judged (see --waits)");
	if (count[DSU_DIFF_TOO_FEW])
		dsu_put_format(out, "; too few to tell for %u (give more runs, with --baseline)",
			       count[DSU_DIFF_TOO_FEW]);
	if (count[DSU_DIFF_LOST])
		dsu_put_format(out, "; lost events hide %u (record fewer, or with larger buffers)",
			       count[DSU_DIFF_LOST]);
	if (diff->has_faults[DSU_BEFORE] || diff->has_faults[DSU_AFTER])
		dsu_put_format(out, "; firmware had a fault %s the change (see 'dsutrace check')",
			       diff->has_faults[DSU_AFTER] ? "after" : "before");
	if (diff->is_damaged)
		dsu_put(out, "; a recording is damaged or unfinished");
	if (diff->is_with_itself)
		dsu_put(out, "; both sides are the same run");
}

void dsu_put_diff(struct dsu_output *out, const struct dsu_diff *diff, bool passes)
{
	const char *metric = dsu_diff_metrics[diff->metric].key;
	const char *word = dsu_diff_has_judged(diff) ? "ok" : "UNDECIDED";
	json_object *rows = diff_rows(diff, true);
	bool by_median = false;

	dsu_put_table(out, columns, rows);
	json_object_put(rows);
	dsu_vector_for_each(change, &diff->changes)
		by_median |= change->is_by_median;
	dsu_put_format(out,
		       "%s: %u of %u spans are slower by more than %g%% and %s in their %.*s%s",
		       passes ? word : "FAILED", diff->verdicts[DSU_DIFF_SLOWER], diff->compared,
		       diff->threshold_percent, dsu_duration_label(diff->floor_ns).text,
		       (int)strcspn(metric, "_"), metric, by_median ? " or median" : "");
	put_doubts(out, diff);
	dsu_put_char(out, '\n');
}

json_object *dsu_diff_json(const struct dsu_diff *diff, bool passes)
{
	json_object *object = json_object_new_object();

	dsu_json_set(object, "ok", json_object_new_boolean(passes));
	dsu_json_set(object, "conclusive", json_object_new_boolean(dsu_diff_is_conclusive(diff)));
	dsu_json_set_text(object, "metric", dsu_diff_metrics[diff->metric].key);
	dsu_json_set(object, "spans", diff_rows(diff, false));
	return object;
}

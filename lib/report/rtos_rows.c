// SPDX-License-Identifier: MIT
#include "report/rtos_rows.h"

#include <inttypes.h>
#include <stdio.h>
#include "report/stats_rows.h"

/* In the text, a queue's depth over time takes at most so many characters. */
#define SKETCH_WIDTH 32

const struct dsu_column dsu_interrupt_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "name", "interrupt", DSU_COLUMN_TEXT, false },
	{ "number", "number", DSU_COLUMN_COUNT, false },
	{ "count", "count", DSU_COLUMN_COUNT, false },
	{ "total_ns", "total", DSU_COLUMN_TIME, false },
	{ "mean_ns", "mean", DSU_COLUMN_TIME, false },
	{ "min_ns", "min", DSU_COLUMN_TIME, false },
	{ "median_ns", "median", DSU_COLUMN_TIME, false },
	{ "p99_ns", "p99", DSU_COLUMN_TIME, false },
	{ "max_ns", "max", DSU_COLUMN_TIME, false },
	{ "incomplete", "incomplete", DSU_COLUMN_COUNT, true },
	{ "span", NULL, DSU_COLUMN_TEXT, false },
	{ "slowest_rel_ns", NULL, DSU_COLUMN_TIME, false },
	{ "slowest_source", NULL, DSU_COLUMN_TEXT, false },
	{ 0 },
};

const struct dsu_column dsu_object_columns[] = {
	{ "source", "source", DSU_COLUMN_TEXT, false },
	{ "kind", "object", DSU_COLUMN_TEXT, false },
	{ "name", "name", DSU_COLUMN_TEXT, false },
	{ "address", NULL, DSU_COLUMN_TEXT, false },
	{ "sent", "in", DSU_COLUMN_COUNT, false },
	{ "send_failed", "failed", DSU_COLUMN_COUNT, true },
	{ "send_timed_out", "timed out", DSU_COLUMN_COUNT, true },
	{ "received", "out", DSU_COLUMN_COUNT, false },
	{ "receive_failed", "failed", DSU_COLUMN_COUNT, true },
	{ "receive_timed_out", "timed out", DSU_COLUMN_COUNT, true },
	{ "mean_depth", "mean depth", DSU_COLUMN_COUNT, false },
	{ "max_depth", "max", DSU_COLUMN_COUNT, false },
	{ "max_depth_rel_ns", NULL, DSU_COLUMN_TIME, false },
	{ "capacity", "of", DSU_COLUMN_COUNT, true },
	{ "full_ns", "full for", DSU_COLUMN_TIME, true },
	{ "sketch", "depth over time", DSU_COLUMN_TEXT, false },
	{ 0 },
};

/* Its sums are of all cores of a cluster, or of all CPUs of a kernel. */
struct shared_interrupt {
	struct dsu_interrupt_stats sums;
	const struct dsu_source *slowest_source;
	unsigned int sources;
};

static void add_interrupt(json_object *rows, const struct dsu_model *model, const char *source,
			  const struct dsu_interrupt_stats *interrupt,
			  const struct dsu_source *slowest)
{
	const char *span = dsu_span_name(model, interrupt->span);
	const char *given = interrupt->number < 0 ?
				    NULL :
				    dsu_interrupt_name(model, interrupt->source, interrupt->number);
	json_object *row = dsu_add_stats_row(rows, source, interrupt->handler ?: given ?: span);
	uint64_t count = interrupt->durations.count;

	dsu_json_set_if(row, "number", interrupt->number >= 0, interrupt->number);
	dsu_json_set_number(row, "count", (int64_t)count);
	dsu_json_set_number(row, "total_ns", interrupt->total);
	dsu_set_durations(row, &interrupt->durations);
	dsu_json_set_number(row, "incomplete", (int64_t)interrupt->incomplete);
	dsu_json_set_text(row, "span", span);
	dsu_json_set_if(row, "slowest_rel_ns", count,
			interrupt->slowest_begin - model->timeline->first_ts);
	dsu_json_set_text(row, "slowest_source", count ? slowest->name : NULL);
}

static bool share_interrupt(struct dsu_table *all, const struct dsu_model *model,
			    const struct dsu_interrupt_stats *part)
{
	uint64_t scope = model->threads.sources[part->source->index].scope;
	struct dsu_key key = { scope << 32 | part->span, part->number };
	struct shared_interrupt *shared = dsu_table_get(all, key) ?: calloc(1, sizeof(*shared));
	struct dsu_interrupt_stats *sums;

	if (!shared || (!shared->sources && !dsu_table_put(all, key, shared))) {
		free(shared);
		return false;
	}
	sums = &shared->sums;
	if (!shared->sources++)
		*sums = (struct dsu_interrupt_stats){ part->source, part->span,
						      .number = part->number };
	if (part->durations.count &&
	    (!sums->durations.count || part->durations.max > sums->durations.max)) {
		sums->slowest_begin = part->slowest_begin;
		shared->slowest_source = part->source;
	}
	sums->handler = sums->handler ?: part->handler;
	sums->incomplete += part->incomplete;
	dsu_add_ns(&sums->total, part->total);
	return dsu_histogram_merge(&sums->durations, &part->durations);
}

static bool has_come(const struct dsu_interrupt_stats *interrupt)
{
	return interrupt && (interrupt->durations.count || interrupt->incomplete);
}

static int compare_interrupts(const void *a, const void *b)
{
	const json_object *left = *(json_object *const *)a, *right = *(json_object *const *)b;

	return DSU_COMPARE(dsu_json_number_at(right, "total_ns"), dsu_json_number_at(left, "total_ns")) ?:
		       strverscmp(dsu_json_text_at(left, "source"), dsu_json_text_at(right, "source")) ?:
		       DSU_COMPARE(dsu_json_number_at(left, "number"),
				   dsu_json_number_at(right, "number"));
}

json_object *dsu_interrupt_rows(const struct dsu_interrupts *interrupts, bool by_source)
{
	const struct dsu_model *model = interrupts->sink.model;
	json_object *rows = json_object_new_array();
	struct dsu_table all = { 0 };

	for (size_t i = 0; i < interrupts->all.capacity; i++) {
		const struct dsu_interrupt_stats *part = interrupts->all.slots[i].value;

		if (!has_come(part))
			continue;
		if (by_source)
			add_interrupt(rows, model, part->source->name, part, part->source);
		else
			model->timeline->out_of_memory |= !share_interrupt(&all, model, part);
	}
	for (size_t i = 0; i < all.capacity; i++) {
		struct shared_interrupt *shared = all.slots[i].value;
		const char *name = shared ? shared->sums.source->name : NULL;
		const char *slash = shared && shared->sources > 1 ? strrchr(name, '/') : NULL;
		__autofree char *common = slash ? strndup(name, slash - name) : NULL;

		if (!shared)
			continue;
		add_interrupt(rows, model, common ?: name, &shared->sums, shared->slowest_source);
		dsu_histogram_free(&shared->sums.durations);
	}
	dsu_table_free(&all, true);
	json_object_array_sort(rows, compare_interrupts);
	return rows;
}

static json_object *mean_of(const struct dsu_depth_period *period)
{
	return period->ns ? dsu_json_decimal(period->area / (double)period->ns, 2) : NULL;
}

static int64_t count_periods(const struct dsu_depths *depths)
{
	return (depths->end - depths->begin) / depths->period_ns + 1;
}

/* Each character is a period's greatest depth, in ninths of the greatest of all if that is over 9. */
static void set_sketch(json_object *row, const struct dsu_depths *depths,
		       const struct dsu_depth *sums)
{
	int64_t count = count_periods(depths), joined = howmany(count, SKETCH_WIDTH);
	uint64_t top = MAX(sums->whole.max, 9);
	char sketch[SKETCH_WIDTH + 1] = "";

	for (int64_t first = 0; first < count; first += joined) {
		struct dsu_depth_period period = { 0 };

		for (int64_t i = first; i < MIN(first + joined, count); i++)
			dsu_depth_period_add(&period, &sums->over_time[i]);
		sketch[first / joined] = period.is_known && !sums->is_one_sided ?
						 ".123456789"[howmany(9ULL * period.max, top)] :
						 '?';
	}
	dsu_json_set_text(row, "sketch", sketch);
}

static void set_periods(json_object *row, const struct dsu_depths *depths,
			const struct dsu_depth *sums)
{
	json_object *periods = dsu_json_set(row, "over_time", json_object_new_array());
	int64_t offset = depths->begin - depths->sink.model->timeline->first_ts;

	for (int64_t i = 0; i < count_periods(depths); i++) {
		const struct dsu_depth_period *period = &sums->over_time[i];
		json_object *each =
			period->is_known && !sums->is_one_sided ? dsu_json_append(periods) : NULL;
		int64_t since = i * depths->period_ns;

		if (!each)
			continue;
		dsu_json_set_number(each, "rel_ns", offset + since);
		dsu_json_set_number(each, "ns",
				    MIN(depths->period_ns, depths->end - depths->begin - since));
		dsu_json_set_number(each, "min", period->min);
		dsu_json_set_number(each, "max", period->max);
		dsu_json_set(each, "mean", mean_of(period));
	}
}

static void set_calls(json_object *row, const char *const *keys, const uint64_t *counts,
		      bool is_one_sided)
{
	for (int result = DSU_OS_OK; result <= DSU_OS_TIMED_OUT; result++)
		dsu_json_set_if(row, keys[result], !is_one_sided || counts[DSU_OS_OK],
				(int64_t)counts[result]);
}

json_object *dsu_object_rows(const struct dsu_depths *depths)
{
	static const char *const put_keys[] = { "sent", "send_failed", "send_timed_out" };
	static const char *const get_keys[] = { "received", "receive_failed", "receive_timed_out" };
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(each, &depths->all) {
		const struct dsu_depth *sums = *each;
		char address[24];
		json_object *row;

		if (!sums->is_wanted || !sums->whole.is_known)
			continue;
		sprintf(address, "%#" PRIx64, sums->object->address);
		row = dsu_add_stats_row(rows, sums->object->source->name,
					*sums->name ? sums->name : address);
		dsu_json_set_text(row, "kind", dsu_object_kind_name(sums->kind));
		dsu_json_set_text(row, "address", address);
		set_calls(row, put_keys, sums->puts, sums->is_one_sided);
		set_calls(row, get_keys, sums->gets, sums->is_one_sided);
		dsu_json_set(row, "mean_depth", sums->is_one_sided ? NULL : mean_of(&sums->whole));
		dsu_json_set_number(row, "max_depth", sums->whole.max);
		dsu_json_set_number(row, "max_depth_rel_ns",
				    sums->max_ts - depths->sink.model->timeline->first_ts);
		dsu_json_set_if(row, "capacity", sums->capacity, sums->capacity);
		dsu_json_set_if(row, "full_ns", sums->capacity && !sums->is_one_sided,
				sums->full_ns);
		set_sketch(row, depths, sums);
		set_periods(row, depths, sums);
	}
	dsu_sort_rows(rows, "sent");
	return rows;
}

json_object *dsu_inversion_rows(const struct dsu_inversions *inversions)
{
	static const char *const keys[DSU_INVERSION_PARTS] = { "waiter", "holder", "preempter" };
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(inversion, &inversions->all) {
		json_object *row =
			dsu_add_stats_row(rows, inversion->source->name, inversion->lock);

		for (int part = 0; part < DSU_INVERSION_PARTS; part++)
			dsu_json_set_text(row, keys[part], inversion->threads[part].name);
		dsu_json_set_text(row, "held", inversion->held);
		dsu_json_set_number(row, "count", (int64_t)inversion->count);
		dsu_json_set_number(row, "total_ns", inversion->total_ns);
		dsu_json_set_number(row, "max_ns", inversion->ns);
		dsu_json_set_number(row, "wait_ns", inversion->wait_ns);
		dsu_json_set_number(row, "rel_ns",
				    inversion->begin - inversions->sink.model->timeline->first_ts);
	}
	return rows;
}

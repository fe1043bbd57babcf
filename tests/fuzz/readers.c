// SPDX-License-Identifier: MIT
/* An input through every analysis and export. */
#include "analysis/check.h"
#include "report/awaited.h"
#include "report/call_rows.h"
#include "report/core_rows.h"
#include "report/event_csv.h"
#include "report/explanation.h"
#include "report/lines.h"
#include "export/exporter.h"
#include "export/merge.h"
#include "report/profile_rows.h"
#include "report/rank_rows.h"
#include "report/rtos_rows.h"
#include "report/thread_rows.h"
#include "export/sorted.h"
#include "fuzz.h"
#include "sql/engine.h"
#include "store/index.h"

static void put_doubt(const char *text, void *out)
{
	dsu_put(out, text);
}

static struct dsu_error *print(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_lines lines[DSU_LINES_JSON + 1];
	const struct dsu_event *event;
	int64_t latest = INT64_MIN;
	struct dsu_event_csv csv;

	fuzz_must(dsu_event_csv_init(&csv, reading->timeline, out));
	for (size_t style = 0; style < ARRAY_SIZE(lines); style++)
		fuzz_must(dsu_lines_init(&lines[style], reading->timeline, style, out));
	while ((event = dsu_timeline_step(reading->timeline))) {
		fuzz_require(event->ts >= latest);
		latest = event->ts;
		dsu_tally_count(&reading->tally, &reading->selection, event);
		for (size_t style = 0; style < ARRAY_SIZE(lines); style++)
			dsu_lines_put(&lines[style], event, NULL);
		dsu_event_csv_put(&csv, event, NULL);
		out->at = out->start;
	}
	for (size_t style = 0; style < ARRAY_SIZE(lines); style++)
		dsu_lines_free(&lines[style]);
	dsu_event_csv_free(&csv);
	dsu_reading_doubts(reading, put_doubt, out);
	return NULL;
}

static void put_rows(struct dsu_output *out, const struct dsu_column *columns, json_object *rows)
{
	dsu_put_table(out, columns, rows);
	dsu_put_csv(out, columns, rows);
	json_object_put(rows);
}

static struct dsu_error *stats(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_stats all;
	struct dsu_interrupts interrupts = { 0 };
	struct dsu_depths depths = { 0 };
	struct dsu_thread_times times = { 0 };
	struct dsu_call_tree tree = { 0 };
	struct dsu_error *err = dsu_stats_init(&all, reading);

	if (!err)
		dsu_interrupts_init(&interrupts, &all.model);
	err = err ?: dsu_depths_init(&depths, &all.model);
	err = err ?: dsu_thread_times_init(&times, &all.model);
	err = err ?: dsu_call_tree_init(&tree, &all.model, true);
	err = err ?: dsu_stats_run(&all);
	err = err ?: dsu_sort_calls(&tree, NULL);
	err = err ?: dsu_put_call_table(out, &tree);
	err = err ?: dsu_put_folded_calls(out, &tree);
	if (!err) {
		put_rows(out, dsu_interrupt_columns, dsu_interrupt_rows(&interrupts, false));
		put_rows(out, dsu_object_columns, dsu_object_rows(&depths));
		put_rows(out, dsu_thread_columns, dsu_thread_rows(&times));
		put_rows(out, dsu_span_columns, dsu_span_rows(&all, true));
		put_rows(out, dsu_event_columns, dsu_event_rows(&all, true));
		put_rows(out, dsu_queue_columns, dsu_queue_rows(&all));
		put_rows(out, dsu_task_columns, dsu_task_rows(&all));
		put_rows(out, dsu_counter_columns, dsu_counter_rows(&all, true));
		put_rows(out, dsu_rank_columns, dsu_rank_rows(&all));
		put_rows(out, dsu_message_columns, dsu_message_rows(&all));
		put_rows(out, dsu_lock_columns, dsu_lock_rows(&all, true));
	}
	dsu_call_tree_free(&tree);
	dsu_thread_times_free(&times);
	dsu_depths_free(&depths);
	dsu_interrupts_free(&interrupts);
	dsu_stats_free(&all);
	return err;
}

static struct dsu_error *check(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_check verdict;
	struct dsu_error *err = dsu_check_run(&verdict, reading);

	(void)out;
	dsu_check_free(&verdict);
	return err;
}

static struct dsu_error *profile(struct dsu_reading *reading, struct dsu_output *out)
{
	struct dsu_profile samples;
	struct dsu_error *err = dsu_profile_run(&samples, reading);

	if (!err) {
		json_object_put(dsu_profile_object(&samples, "*", 16));
		dsu_put_folded(out, &samples, "*");
	}
	dsu_profile_free(&samples);
	return err;
}

static struct dsu_error *explain(struct dsu_reading *reading, struct dsu_request_choice choice)
{
	json_object *answer;

	DSU_TRY(dsu_explain(reading, &choice, &answer));
	json_object_put(answer);
	return NULL;
}

static struct dsu_error *why_spans(struct dsu_reading *reading, struct dsu_output *out)
{
	(void)out;
	return explain(reading, (struct dsu_request_choice){ .span = "*", .slowest = 2 });
}

static struct dsu_error *why_frames(struct dsu_reading *reading, struct dsu_output *out)
{
	(void)out;
	return explain(reading, (struct dsu_request_choice){ .frames = true, .slowest = 2 });
}

static struct dsu_error *why_firing(struct dsu_reading *reading, struct dsu_output *out)
{
	json_object *answer;

	(void)out;
	DSU_TRY(dsu_explain_firing(reading, &(struct dsu_firing_choice){ NULL, 1, -1, -1, NULL },
				   &answer));
	json_object_put(answer);
	return NULL;
}

typedef struct dsu_error *export_fn(struct dsu_exporter *exporter, struct dsu_model *model,
				    struct dsu_output *out);

static struct dsu_error *export(struct dsu_reading *reading, struct dsu_output *out, export_fn *run)
{
	struct dsu_exporter *exporter = NULL;
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, reading);

	err = err ?: dsu_exporter_create(&model, &(dsu_strings){ 0 }, &exporter);
	err = err ?: run(exporter, &model, out);
	dsu_exporter_free(exporter);
	dsu_model_free(&model);
	return err;
}

static struct dsu_error *run_perfetto(struct dsu_exporter *exporter, struct dsu_model *model,
				      struct dsu_output *out)
{
	return dsu_exporter_run(exporter, dsu_perfetto_writer(out, model));
}

static struct dsu_error *run_chrome(struct dsu_exporter *exporter, struct dsu_model *model,
				    struct dsu_output *out)
{
	return dsu_exporter_run(exporter, dsu_chrome_writer(out, model));
}

/* Without @paje it writes OTF2. */
static struct dsu_error *run_sorted(struct dsu_exporter *exporter, struct dsu_model *model,
				    struct dsu_output *paje)
{
	__autofree char *folder = fuzz_path("otf2");
	struct dsu_sorted_export sorted;
	struct dsu_error *err;

	dsu_sorted_export_init(&sorted, model, !paje);
	err = dsu_exporter_run(exporter, &sorted.writer);
	err = err ?: paje ? dsu_write_paje(&sorted, paje) : dsu_write_otf2(&sorted, folder);
	dsu_sorted_export_free(&sorted);
	return err;
}

static struct dsu_error *perfetto(struct dsu_reading *reading, struct dsu_output *out)
{
	return export(reading, out, run_perfetto);
}

static struct dsu_error *chrome(struct dsu_reading *reading, struct dsu_output *out)
{
	return export(reading, out, run_chrome);
}

static struct dsu_error *paje(struct dsu_reading *reading, struct dsu_output *out)
{
	return export(reading, out, run_sorted);
}

static struct dsu_error *otf2(struct dsu_reading *reading, struct dsu_output *out)
{
	(void)out;
	return export(reading, NULL, run_sorted);
}

static struct dsu_error *merge(struct dsu_reading *reading, struct dsu_output *out)
{
	__autofree char *folder = fuzz_path("merged");

	(void)out;
	return dsu_merge(reading, folder);
}

static struct dsu_error *view(struct dsu_reading *reading, struct dsu_output *out)
{
	const struct dsu_viewport whole = { .to = NSEC_PER_SEC, .pixels = 64 };
	__autofree char *emptied_cache = fuzz_path("dsutrace");
	struct dsu_index index;
	struct dsu_error *err =
		dsu_index_open(&index, &(struct dsu_index_job){ .query = reading->query,
								.counters = &(dsu_strings){ 0 } });

	fuzz_require(emptied_cache);
	for (size_t lane = 0; !err && lane < dsu_index_lanes(&index); lane++)
		dsu_index_put_lane(out, &index, lane, &whole);
	dsu_index_close(&index);
	return err;
}

static struct dsu_error *tables(struct dsu_reading *reading, struct dsu_output *out)
{
	static const char text[] = "SELECT * FROM event; SELECT * FROM span; SELECT * FROM counter;"
				   "SELECT name, state, count(*) FROM span_state GROUP BY 1, 2;"
				   "SELECT name, source, max(dur) FROM flow GROUP BY 1, 2";
	struct dsu_results results = { .out = out, .style = DSU_RESULTS_JSON };
	const dsu_strings counters = { 0 };
	struct dsu_error *err;
	struct dsu_sql sql;

	fuzz_must(dsu_sql_open(&sql));
	err = dsu_sql_load(&sql, reading->query, &counters);
	if (!err)
		fuzz_must(dsu_sql_run(&sql, text, &results));
	dsu_sql_close(&sql);
	return err;
}

void fuzz_read_in_every_way(struct dsu_query query)
{
	static fuzz_reader *const readers[] = { stats,	    check,	profile,  why_spans,
						why_frames, why_firing, perfetto, chrome,
						paje,	    otf2,	merge,	  view,
						tables };

	if (!fuzz_read(&query, print))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(readers); i++)
		fuzz_read(&query, readers[i]);
	/* A window makes the decoder seek. */
	query.selection.begin = "20us";
	fuzz_read(&query, stats);
	fuzz_read(&query, merge);
}

// SPDX-License-Identifier: MIT
/* The routes that answer as the commands stats, profile and query do. */
#include "view/analyses.h"

#include "report/profile_rows.h"
#include "report/rtos_rows.h"
#include "report/thread_rows.h"
#include "store/checkpoints.h"
#include "store/indexer.h"

#define PROFILE_PERIODS 256

static struct dsu_error *put_statistics(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_stats stats;
	struct dsu_error *err = dsu_stats_init(&stats, reading);

	err = err ?: dsu_index_resume(exchange->index, &stats.model);
	err = err ?: dsu_stats_run(&stats);
	if (!err)
		dsu_answer_json(exchange, dsu_view_statistics(&stats));
	dsu_stats_free(&stats);
	return err;
}

static struct dsu_error *send_statistics(struct dsu_exchange *exchange)
{
	if (dsu_request_text(exchange, "from") || dsu_request_text(exchange, "to"))
		return dsu_with_reading(exchange, put_statistics);
	exchange->part = DSU_INDEX_STATISTICS;
	return NULL;
}

static struct dsu_error *put_threads(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_thread_times times = { 0 };
	struct dsu_interrupts interrupts = { 0 };
	struct dsu_depths depths = { 0 };
	struct dsu_inversions inversions = { 0 };
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, reading);

	if (!err)
		dsu_interrupts_init(&interrupts, &model);
	err = err ?: dsu_thread_times_init(&times, &model);
	err = err ?: dsu_depths_init(&depths, &model);
	err = err ?: dsu_inversions_init(&inversions, &model);
	err = err ?: dsu_model_read_window(&model);
	if (!err) {
		json_object *tables = json_object_new_object();

		dsu_json_set(tables, "threads", dsu_thread_rows(&times));
		dsu_json_set(tables, "interrupts", dsu_interrupt_rows(&interrupts, false));
		dsu_json_set(tables, "objects", dsu_object_rows(&depths));
		dsu_json_set(tables, "inversions", dsu_inversion_rows(&inversions));
		dsu_answer_json(exchange, tables);
	}
	dsu_inversions_free(&inversions);
	dsu_depths_free(&depths);
	dsu_interrupts_free(&interrupts);
	dsu_thread_times_free(&times);
	dsu_model_free(&model);
	return err;
}

static struct dsu_error *send_threads(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_threads);
}

/* Without samples and context switches the answer is null. */
static struct dsu_error *put_profile(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	struct dsu_profile profile;
	struct dsu_error *err = dsu_profile_run(&profile, reading);

	profile.reports_places = true;
	if (err && dsu_error_code(err) == DSU_ERROR_NOT_FOUND) {
		dsu_error_free(err);
		err = NULL;
		dsu_put(&exchange->answer, "null");
	} else if (!err) {
		dsu_answer_json(exchange,
				dsu_profile_object(&profile,
						   dsu_request_text(exchange, "within") ?: "*",
						   PROFILE_PERIODS));
	}
	dsu_profile_free(&profile);
	return err;
}

static struct dsu_error *send_profile(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_profile);
}

struct dsu_error *dsu_read_selection(const struct dsu_exchange *exchange, struct dsu_model *model)
{
	return dsu_index_resume(exchange->index, model) ?: dsu_model_read_window(model);
}

static struct dsu_error *with_model(struct dsu_exchange *exchange, struct dsu_reading *reading,
				    struct dsu_error *(*use)(struct dsu_exchange *,
							     struct dsu_model *))
{
	struct dsu_model model;
	struct dsu_error *err = dsu_model_init(&model, reading);

	err = err ?: use(exchange, &model);
	dsu_model_free(&model);
	return err;
}

static struct dsu_error *put_calls(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	return with_model(exchange, reading, dsu_answer_calls);
}

static struct dsu_error *send_calls(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_calls);
}

static struct dsu_error *put_flame(struct dsu_exchange *exchange, struct dsu_reading *reading)
{
	return with_model(exchange, reading, dsu_answer_flame);
}

static struct dsu_error *send_flame(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_flame);
}

static struct dsu_error *put_thread_spans(struct dsu_exchange *exchange,
					  struct dsu_reading *reading)
{
	return with_model(exchange, reading, dsu_answer_thread_spans);
}

static struct dsu_error *send_thread_spans(struct dsu_exchange *exchange)
{
	return dsu_with_reading(exchange, put_thread_spans);
}

const struct dsu_view_route dsu_analysis_routes[] = {
	{ "statistics", send_statistics },
	{ "threads", send_threads },
	{ "profile", send_profile },
	{ "calls", send_calls },
	{ "flame", send_flame },
	{ "thread-spans", send_thread_spans },
	{ "sql", dsu_answer_sql },
	{ "schema", dsu_answer_schema },
	{ 0 },
};

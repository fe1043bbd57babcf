// SPDX-License-Identifier: MIT
/* The sums of each span in each thread, for the tab Heat. Those by source are the statistics'. */
#include "view/analyses.h"

#include "analysis/stats.h"
#include "report/places.h"
#include "report/stats_rows.h"

#define SUMS_MAX 65536

struct sum {
	struct dsu_thread *thread;
	uint32_t span;
	struct dsu_span_stats stats;
	/* This is its slowest call or, without a complete one, its first. */
	struct dsu_place example;
};

struct sums {
	struct dsu_sink sink;
	struct dsu_table by_thread_and_span;
};

/* This gives NULL if the reading has to fail. */
static struct sum *sum_of(struct sums *sums, const struct dsu_span *span)
{
	struct dsu_timeline *timeline = sums->sink.model->timeline;
	struct dsu_key key = { span->thread->index, span->name };
	struct sum *sum = dsu_table_ensure(&sums->by_thread_and_span, key, sizeof(*sum));

	if (sum && !sum->thread)
		*sum = (struct sum){ dsu_thread_hold(span->thread), span->name,
				     .example = dsu_span_place(span) };
	if (sums->by_thread_and_span.count > SUMS_MAX)
		timeline->reader_failure =
			"There are more than 65,536 pairs of a thread and a span; select a shorter "
			"time, with Shift + drag on the chart, or choose Cores.";
	timeline->out_of_memory |= !sum;
	return sum;
}

static void add_call(struct sums *sums, const struct dsu_span *span)
{
	struct sum *sum = sum_of(sums, span);

	if (!sum)
		return;
	sums->sink.model->timeline->out_of_memory |= !dsu_span_stats_add(&sum->stats, span);
	if (span->outcome == DSU_SPAN_COMPLETE && sum->stats.slowest.begin == span->start)
		sum->example = dsu_span_place(span);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	(void)end;
	if (span->marked)
		add_call(container_of(sink, struct sums, sink), span);
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_span span;

	if (dsu_declared_span(sink->model, flow, &span))
		add_call(container_of(sink, struct sums, sink), &span);
}

static json_object *row_of(const struct dsu_model *model, const struct sum *sum)
{
	json_object *row = json_object_new_object();

	dsu_json_set_text(row, "name", dsu_span_name(model, sum->span));
	dsu_json_set_number(row, "thread_index", sum->thread->index);
	dsu_set_span_stats(row, &sum->stats, model->timeline->first_ts);
	dsu_set_place(row, model, &sum->example);
	return row;
}

struct dsu_error *dsu_answer_thread_spans(struct dsu_exchange *exchange, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = { .span_end = on_span_end,
						 .flow = on_flow,
						 .needs_times = true };
	struct sums sums = { 0 };
	struct dsu_table *table = &sums.by_thread_and_span;
	const char *comma = "";
	struct dsu_error *err;

	dsu_model_subscribe(model, &sums.sink, &ops);
	err = dsu_read_selection(exchange, model);
	dsu_put_char(&exchange->answer, '[');
	for (size_t i = 0; i < table->capacity; i++) {
		struct sum *sum = table->slots[i].value;

		if (!sum)
			continue;
		if (!err) {
			dsu_put(&exchange->answer, comma);
			dsu_answer_json(exchange, row_of(model, sum));
			comma = ",";
		}
		dsu_thread_release(sum->thread);
		dsu_histogram_free(&sum->stats.durations);
	}
	dsu_put_char(&exchange->answer, ']');
	dsu_table_free(table, true);
	return err;
}

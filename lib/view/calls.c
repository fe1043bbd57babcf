// SPDX-License-Identifier: MIT
/* The route of the tab Calls. */
#include "view/analyses.h"

#include "analysis/calls.h"
#include "report/places.h"
#include "report/stats_rows.h"

#define PAGE_MAX 100000

static const char *const keys[DSU_CALL_KEYS] = {
	[DSU_CALL_KEY_DURATION] = "ns",
	[DSU_CALL_KEY_BEGIN] = "rel_ns",
	[DSU_CALL_KEY_SOURCE] = "source",
	[DSU_CALL_KEY_THREAD] = "thread",
	[DSU_CALL_KEY_SPENT + DSU_SPENT_SELF] = "self_ns",
	[DSU_CALL_KEY_SPENT + DSU_SPENT_SWITCHED_OUT] = "switched_out_ns",
	[DSU_CALL_KEY_SPENT + DSU_SPENT_INTERRUPTED] = "interrupted_ns",
	[DSU_CALL_KEY_SPENT + DSU_SPENT_STALLED] = "stalled_ns",
	[DSU_CALL_KEY_SPENT + DSU_SPENT_SIM_LAG] = "sim_lag_ns",
};

static struct dsu_error *parse_choice(const struct dsu_exchange *exchange,
				      struct dsu_call_choice *choice)
{
	const char *sort = dsu_request_text(exchange, "sort") ?: keys[DSU_CALL_KEY_DURATION];
	int64_t limit = 100;

	*choice = (struct dsu_call_choice){
		.name = dsu_request_text(exchange, "name") ?: "",
		.lists_incomplete = dsu_request_text(exchange, "incomplete"),
		.least = INT64_MIN,
		.most = INT64_MAX,
		.descends = strcmp(dsu_request_text(exchange, "order") ?: "", "ascending") != 0,
	};
	while (strcmp(keys[choice->key], sort) != 0) {
		if (++choice->key == DSU_CALL_KEYS)
			return dsu_fail(DSU_ERROR_USAGE, "The calls cannot be sorted by that.");
	}
	DSU_TRY(dsu_request_number(exchange, "least", INT64_MIN, INT64_MAX, &choice->least));
	DSU_TRY(dsu_request_number(exchange, "most", INT64_MIN, INT64_MAX, &choice->most));
	DSU_TRY(dsu_request_number(exchange, "key", INT64_MIN, INT64_MAX, &choice->after.key));
	DSU_TRY(dsu_request_number(exchange, "number", 0, INT64_MAX, &choice->after.number));
	DSU_TRY(dsu_request_number(exchange, "limit", 0, PAGE_MAX, &limit));
	choice->limit = limit;
	return NULL;
}

static void add_bar(json_object *bars, int64_t least, int64_t most, uint64_t count)
{
	json_object *bar = dsu_json_append(bars);

	dsu_json_set_number(bar, "least", least);
	dsu_json_set_number(bar, "most", most);
	dsu_json_set_number(bar, "count", (int64_t)count);
}

/* Each bar has the calls from its least to its greatest duration, both included. */
static json_object *bars_of(const struct dsu_histogram *durations)
{
	json_object *bars = json_object_new_array();

	dsu_vector_for_each(exact, &durations->exact)
		add_bar(bars, exact->ns, exact->ns, exact->count);
	for (uint32_t i = 0; !durations->exact.count && i < durations->length; i++) {
		uint32_t bucket = durations->first + i;

		if (durations->buckets[i])
			add_bar(bars,
				bucket ? MAX(dsu_histogram_least(bucket), durations->min) :
					 durations->min,
				MIN(dsu_histogram_most(bucket), durations->max),
				durations->buckets[i]);
	}
	return bars;
}

static json_object *summary_of(const struct dsu_calls *calls)
{
	json_object *summary = json_object_new_object();
	json_object *spans = dsu_json_set(summary, "spans", json_object_new_array());

	dsu_json_set_number(summary, "calls", (int64_t)calls->durations.count);
	dsu_json_set_number(summary, "incomplete", (int64_t)calls->incomplete);
	dsu_json_set_number(summary, "clipped", (int64_t)calls->clipped);
	dsu_json_set_number(summary, "listed", (int64_t)calls->listed);
	dsu_set_durations(summary, &calls->durations);
	dsu_json_set(summary, "bars", bars_of(&calls->durations));
	for (size_t i = 0; i < calls->spans.count; i++) {
		if (calls->spans.items[i].calls)
			json_object_array_add(spans,
					      dsu_json_text(dsu_span_name(calls->sink.model, i)));
	}
	return summary;
}

static json_object *line_of(const struct dsu_model *model, const struct dsu_listed_call *call)
{
	static const char *const outcomes[DSU_SPAN_OUTCOMES] = { "complete", "cut", "disturbed",
								 "unbalanced" };
	json_object *line = json_object_new_object();

	dsu_json_set_number(line, "key", call->rank.key);
	dsu_json_set_number(line, "number", call->rank.number);
	dsu_json_set_number(line, "ns", call->ns);
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_json_set_number(line, keys[DSU_CALL_KEY_SPENT + kind], call->spent[kind]);
	dsu_json_set_text(line, "thread_name", call->thread->name);
	dsu_json_set_text(line, "outcome", call->is_clipped ? "clipped" : outcomes[call->outcome]);
	dsu_set_place(line, model, &call->place);
	return line;
}

static void put_calls(struct dsu_exchange *exchange, const struct dsu_calls *calls)
{
	dsu_put(&exchange->answer, "{\"summary\":");
	dsu_answer_json(exchange, summary_of(calls));
	dsu_put(&exchange->answer, ",\"lines\":[");
	dsu_vector_for_each(call, &calls->page) {
		dsu_put(&exchange->answer, call == calls->page.items ? "" : ",");
		dsu_answer_json(exchange, line_of(calls->sink.model, call));
	}
	dsu_put(&exchange->answer, "]}");
}

struct dsu_error *dsu_answer_calls(struct dsu_exchange *exchange, struct dsu_model *model)
{
	struct dsu_call_choice choice;
	struct dsu_calls calls;
	struct dsu_error *err;

	DSU_TRY(parse_choice(exchange, &choice));
	dsu_calls_init(&calls, model, &choice);
	err = dsu_read_selection(exchange, model);
	if (!err)
		put_calls(exchange, &calls);
	dsu_calls_free(&calls);
	return err;
}

// SPDX-License-Identifier: MIT
/* What the page is told about a trace, besides its chart. */
#include "store/indexer.h"

#include "report/core_rows.h"
#include "report/rank_rows.h"

json_object *dsu_view_statistics(struct dsu_stats *stats)
{
	json_object *object = json_object_new_object();

	stats->reports_places = true;
	dsu_json_set(object, "spans", dsu_span_rows(stats, true));
	dsu_json_set(object, "queues", dsu_queue_rows(stats));
	dsu_json_set(object, "counters", dsu_counter_rows(stats, true));
	dsu_json_set(object, "tasks", dsu_task_rows(stats));
	dsu_json_set(object, "ranks", dsu_rank_rows(stats));
	dsu_json_set(object, "messages", dsu_message_rows(stats));
	dsu_json_set(object, "locks", dsu_lock_rows(stats, false));
	return object;
}

/* This begins a member of an object, or an element of an array if @key is NULL. */
static void begin_item(struct dsu_output *out, bool is_first, const char *key)
{
	if (!is_first)
		dsu_put_char(out, ',');
	if (!key)
		return;
	dsu_put_char(out, '"');
	dsu_put(out, key);
	dsu_put(out, "\":");
}

static void put_number(struct dsu_output *out, const char *key, int64_t number)
{
	begin_item(out, false, key);
	dsu_put_signed(out, number);
}

static void put_text(struct dsu_output *out, bool is_first, const char *key, const char *text)
{
	begin_item(out, is_first, key);
	dsu_put_quoted(out, text, DSU_ESCAPE_JSON);
}

struct doubts {
	struct dsu_output *out;
	size_t count;
};

static void put_doubt(const char *text, void *context)
{
	struct doubts *doubts = context;

	put_text(doubts->out, !doubts->count++, NULL, text);
}

void dsu_put_doubts(struct dsu_output *out, const struct dsu_reading *reading)
{
	dsu_put_char(out, '[');
	dsu_reading_doubts(reading, put_doubt, &(struct doubts){ out, 0 });
	dsu_put_char(out, ']');
}

static void put_fields(struct dsu_output *out, const struct dsu_class *class)
{
	static const char *const formats[] = { [DSU_FORMAT_DEC] = "decimal",
					       [DSU_FORMAT_HEX] = "hex",
					       [DSU_FORMAT_FLOAT] = "float",
					       [DSU_FORMAT_STRING] = "string" };
	const struct dsu_tracepoint *tp = class->tracepoint;

	/* The fields of a log's layout are its arguments, which are not shown. */
	if (tp && tp->log_format) {
		put_text(out, false, "log", tp->log_format);
		tp = NULL;
	}
	dsu_put(out, ",\"fields\":[");
	for (size_t i = 0; i < class->field_count; i++) {
		dsu_put(out, i ? ",{" : "{");
		put_text(out, true, "name",
			 class->timeline->field_names.items[class->first_field + i]);
		put_text(out, false, "format", tp ? formats[tp->fields[i].format] : "");
		put_number(out, "size", tp ? tp->fields[i].size ?: tp->fields[i].element_size : 0);
		if (tp && (tp->fields[i].element_size || tp->fields[i].label_count))
			put_text(out, false, "kind",
				 tp->fields[i].element_size ? "array" : "enumeration");
		dsu_put_char(out, '}');
	}
	dsu_put_char(out, ']');
}

static void put_class(struct dsu_output *out, const struct dsu_model *model,
		      const struct dsu_class *class, uint64_t count)
{
	const struct dsu_tracepoint *tp = class->tracepoint;
	int32_t span = model->vocabulary->classes[class->index].span;

	dsu_put_char(out, '{');
	put_text(out, true, "name", class->name);
	put_number(out, "count", (int64_t)count);
	if (span >= 0)
		put_text(out, false, "span", dsu_span_name(model, span));
	put_fields(out, class);
	dsu_put(out, ",\"locations\":[");
	for (size_t i = 0; tp && i < tp->site_count; i++) {
		dsu_put(out, i ? ",\"" : "\"");
		dsu_put_escaped(out, tp->sites[i].file, DSU_ESCAPE_JSON);
		dsu_put_char(out, ':');
		dsu_put_unsigned(out, tp->sites[i].line);
		dsu_put_char(out, '"');
	}
	dsu_put(out, "]}");
}

/* Of the host's many classes, only those that have come are listed. */
static void put_classes(struct dsu_output *out, const struct dsu_stats *stats)
{
	struct dsu_timeline *timeline = stats->model.timeline;
	__autofree uint64_t *counts = calloc(timeline->classes.count, sizeof(*counts));
	size_t listed = 0;

	timeline->out_of_memory |= !counts;
	if (!counts)
		return;
	for (size_t i = 0; i < timeline->sources.count; i++) {
		dsu_sparse_for_each(element, &stats->sources[i].events)
			counts[element->tag - 1] += element->number;
	}
	dsu_put(out, ",\"tracepoints\":[");
	dsu_vector_for_each(class, &timeline->classes) {
		if (!counts[(*class)->index] &&
		    !((*class)->tracepoint && (*class)->tracepoint->site_count))
			continue;
		begin_item(out, !listed++, NULL);
		put_class(out, &stats->model, *class, counts[(*class)->index]);
	}
	dsu_put_char(out, ']');
}

static void put_option(struct dsu_output *out, size_t *count, const char *name, const char *value)
{
	if (!value)
		return;
	put_text(out, !(*count)++, NULL, name);
	put_text(out, false, NULL, value);
}

static void put_options(struct dsu_output *out, const struct dsu_selection_args *selection)
{
	size_t count = 0;

	dsu_put(out, ",\"options\":[");
	put_option(out, &count, "--begin", selection->begin);
	put_option(out, &count, "--end", selection->end);
	dsu_vector_for_each(source, &selection->sources)
		put_option(out, &count, "-s", *source);
	dsu_vector_for_each(event, &selection->events)
		put_option(out, &count, "-e", *event);
	dsu_vector_for_each(condition, &selection->conditions)
		put_option(out, &count, "--where", *condition);
	dsu_put_char(out, ']');
}

void dsu_put_description(struct dsu_output *out, struct dsu_stats *stats, int64_t end)
{
	const struct dsu_reading *reading = stats->model.reading;
	int64_t bound = dsu_timeline_bound(reading->timeline), origin = reading->timeline->first_ts;

	put_text(out, false, "title", reading->query->paths.items[0]);
	put_options(out, &reading->query->selection);
	put_number(out, "begin", MAX(reading->selection.begin, origin) - origin);
	put_number(out, "end", MAX(end, origin) - origin);
	/* A script's numbers cannot hold it. */
	dsu_put(out, ",\"origin\":\"");
	dsu_put_signed(out, origin);
	dsu_put_char(out, '"');
	if (bound == DSU_UNBOUNDED)
		dsu_put(out, ",\"bound_ns\":null");
	else
		put_number(out, "bound_ns", bound);
	put_number(out, "events", (int64_t)reading->tally.events);
	put_number(out, "lost", (int64_t)reading->tally.lost);
	begin_item(out, false, "doubts");
	dsu_put_doubts(out, reading);
	put_classes(out, stats);
}

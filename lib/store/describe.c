// SPDX-License-Identifier: MIT
/* What the page is told about a trace, besides its chart. */
#include "store/indexer.h"

#include "base/file.h"
#include "report/core_rows.h"
#include "report/rank_rows.h"

json_object *dsu_view_statistics(struct dsu_stats *stats)
{
	json_object *object = json_object_new_object();

	dsu_json_set(object, "spans", dsu_span_rows(stats, true));
	dsu_json_set(object, "queues", dsu_queue_rows(stats));
	dsu_json_set(object, "counters", dsu_counter_rows(stats, true));
	dsu_json_set(object, "tasks", dsu_task_rows(stats));
	dsu_json_set(object, "ranks", dsu_rank_rows(stats));
	dsu_json_set(object, "messages", dsu_message_rows(stats));
	dsu_json_set(object, "locks", dsu_lock_rows(stats, false));
	return object;
}

static void add_doubt(const char *text, void *doubts)
{
	json_object_array_add(doubts, dsu_json_text(text));
}

static void describe_class(json_object *object, const struct dsu_class *class, uint64_t count)
{
	static const char *const formats[] = { [DSU_FORMAT_DEC] = "decimal",
					       [DSU_FORMAT_HEX] = "hex",
					       [DSU_FORMAT_FLOAT] = "float",
					       [DSU_FORMAT_STRING] = "string" };
	const struct dsu_tracepoint *tp = class->tracepoint;
	json_object *fields = dsu_json_set(object, "fields", json_object_new_array());
	json_object *locations = dsu_json_set(object, "locations", json_object_new_array());

	dsu_json_set_text(object, "name", class->name);
	dsu_json_set_number(object, "count", (int64_t)count);
	for (size_t i = 0; i < class->field_count; i++) {
		json_object *field = dsu_json_append(fields);

		dsu_json_set_text(field, "name",
				  class->timeline->field_names.items[class->first_field + i]);
		dsu_json_set_text(field, "format", tp ? formats[tp->fields[i].format] : "");
		dsu_json_set_number(field, "size", tp ? tp->fields[i].size : 0);
	}
	for (size_t i = 0; tp && i < tp->site_count; i++) {
		__autofree char *location =
			dsu_format("%s:%u", tp->sites[i].file, tp->sites[i].line);

		json_object_array_add(locations, dsu_json_text(location ?: ""));
	}
}

/* Of the host's many, only those that have come. */
static json_object *describe_classes(const struct dsu_stats *stats)
{
	const struct dsu_timeline *timeline = stats->model.timeline;
	json_object *list = json_object_new_array();
	__autofree uint64_t *counts = calloc(timeline->classes.count, sizeof(*counts));

	stats->model.timeline->out_of_memory |= !counts;
	if (!counts)
		return list;
	dsu_sparse_for_each(count, &stats->all.events) counts[count->tag - 1] = count->number;
	dsu_vector_for_each(class, &timeline->classes) {
		uint64_t count = counts[(*class)->index];

		if (count || ((*class)->tracepoint && (*class)->tracepoint->site_count))
			describe_class(dsu_json_append(list), *class, count);
	}
	return list;
}

void dsu_view_describe(json_object *description, const struct dsu_stats *stats)
{
	const struct dsu_reading *reading = stats->model.reading;
	int64_t bound = dsu_timeline_bound(reading->timeline), origin = reading->timeline->first_ts;

	dsu_json_set_text(description, "title", reading->query->paths.items[0]);
	dsu_json_set_number(description, "begin", MAX(reading->selection.begin, origin) - origin);
	dsu_json_set_number(description, "end", MAX(stats->model.last_ts, origin) - origin);
	dsu_json_set(description, "bound_ns",
		     bound == DSU_UNBOUNDED ? NULL : json_object_new_int64(bound));
	dsu_json_set_number(description, "events", (int64_t)reading->tally.events);
	dsu_json_set_number(description, "lost", (int64_t)reading->tally.lost);
	dsu_reading_doubts(reading, add_doubt,
			   dsu_json_set(description, "doubts", json_object_new_array()));
	dsu_json_set(description, "tracepoints", describe_classes(stats));
}

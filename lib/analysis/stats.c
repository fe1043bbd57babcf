// SPDX-License-Identifier: MIT
#include "analysis/stats.h"

static struct dsu_stats *stats_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_stats, sink);
}

static inline void count_events(struct dsu_stats *stats, struct dsu_source_stats *source,
				uint32_t class, uint64_t count)
{
	struct dsu_sparse_element *element = dsu_sparse_at(&source->events, class);

	if (likely(element))
		element->number += count;
	else
		stats->model.timeline->out_of_memory = true;
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_stats *stats = stats_of(sink);

	if (selected)
		count_events(stats, &stats->sources[event->source->index], event->class->index, 1);
}

/* This gives NULL if memory is short. */
static inline struct dsu_span_stats *row_of(struct dsu_stats *stats,
					    struct dsu_source_stats *source, uint32_t span)
{
	struct dsu_sparse_element *element = dsu_sparse_at(&source->spans, span);

	if (unlikely(element && !element->pointer))
		element->pointer = calloc(1, sizeof(struct dsu_span_stats));
	if (likely(element && element->pointer))
		return element->pointer;
	stats->model.timeline->out_of_memory = true;
	return NULL;
}

bool dsu_span_stats_add(struct dsu_span_stats *row, const struct dsu_span *span)
{
	int64_t once = span->end - span->start, ns = once - span->spent[DSU_SPENT_SIM_LAG];

	if (unlikely(span->has_recursed))
		once -= span->repeated_ns;
	if (unlikely(span->outcome != DSU_SPAN_COMPLETE)) {
		row->incomplete++;
		if (dsu_span_is_clipped(span)) {
			dsu_add_ns(&row->clipped, once);
			dsu_add_ns(&row->clipped_self, span->spent[DSU_SPENT_SELF]);
		}
		return true;
	}
	if (!row->durations.count || ns > row->durations.max)
		row->slowest =
			(struct dsu_call){ span->start, span->begin.source, span->thread->id };
	dsu_add_ns(&row->total, once);
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_add_ns(&row->spent[kind], span->spent[kind]);
	for (int kind = 0; unlikely(span->has_recursed) && kind < DSU_SPENT_KINDS; kind++)
		row->spent[kind] -= span->repeated[kind];
	return dsu_histogram_add(&row->durations, ns);
}

static void add_call(struct dsu_stats *stats, const struct dsu_span *span)
{
	struct dsu_span_stats *row =
		row_of(stats, &stats->sources[span->begin.source->index], span->name);

	if (row)
		stats->model.timeline->out_of_memory |= !dsu_span_stats_add(row, span);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	(void)end;
	if (unlikely(span->memos[DSU_MEMO_COUNTS].count))
		dsu_counts_add_span(&stats_of(sink)->counts, span);
	if (span->marked)
		add_call(stats_of(sink), span);
}

/* A declared span that the window cuts short is clipped if it has begun there. */
bool dsu_declared_span(const struct dsu_model *model, const struct dsu_flow *flow,
		       struct dsu_span *span)
{
	const struct dsu_flow_rule *rule = &model->flows.rules.items[flow->rule];
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_end *first = cause->source ? cause : effect;

	if (rule->kind != DSU_FLOW_SPAN || !first->source || !(cause->marked || effect->marked))
		return false;
	*span = (struct dsu_span){
		.name = rule->span,
		.thread = first->thread,
		.begin.source = first->source,
		.start = MAX(first->ts, model->window_begin),
		.end = effect->source ? effect->ts : model->last_ts,
		.clipped_begin = effect->source && first->ts < model->window_begin,
		.clipped_end = !effect->source && model->is_cut_short,
	};
	if (!cause->source || !effect->source || span->clipped_begin)
		span->outcome = DSU_SPAN_CUT;
	span->spent[DSU_SPENT_SIM_LAG] = dsu_flow_excluded(model, flow, span->start, span->end);
	span->spent[DSU_SPENT_SELF] = span->end - span->start - span->spent[DSU_SPENT_SIM_LAG];
	return true;
}

static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	struct dsu_span span;

	if (dsu_declared_span(sink->model, flow, &span))
		add_call(stats_of(sink), &span);
}

static void merge_row(struct dsu_stats *stats, struct dsu_span_stats *all,
		      const struct dsu_span_stats *row)
{
	if (!all || !row)
		return;
	if (row->durations.count &&
	    (!all->durations.count || row->durations.max > all->durations.max))
		all->slowest = row->slowest;
	dsu_add_ns(&all->total, row->total);
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_add_ns(&all->spent[kind], row->spent[kind]);
	all->incomplete += row->incomplete;
	dsu_add_ns(&all->clipped, row->clipped);
	dsu_add_ns(&all->clipped_self, row->clipped_self);
	stats->model.timeline->out_of_memory |=
		!dsu_histogram_merge(&all->durations, &row->durations);
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_stats *stats = stats_of(sink);

	for (size_t i = 0; i < sink->model->timeline->sources.count; i++) {
		dsu_sparse_for_each(row, &stats->sources[i].spans)
			merge_row(stats, row_of(stats, &stats->all, row->tag - 1), row->pointer);
		dsu_sparse_for_each(count, &stats->sources[i].events)
			count_events(stats, &stats->all, count->tag - 1, count->number);
	}
}

struct dsu_error *dsu_stats_init(struct dsu_stats *stats, struct dsu_reading *reading)
{
	static const struct dsu_sink_ops ops = {
		.event = on_event,
		.span_end = on_span_end,
		.flow = on_flow,
		.finish = on_finish,
		.needs_times = true,
		.needs_locks = true,
	};

	*stats = (struct dsu_stats){ 0 };
	DSU_TRY(dsu_model_init(&stats->model, reading));
	stats->sources = calloc(reading->timeline->sources.count + 1, sizeof(*stats->sources));
	if (!stats->sources)
		return dsu_no_memory();
	dsu_model_subscribe(&stats->model, &stats->sink, &ops);
	dsu_counts_init(&stats->counts, &stats->model);
	dsu_traffic_init(&stats->traffic, &stats->model);
	DSU_TRY(dsu_task_times_init(&stats->tasks, &stats->model));
	return dsu_ranks_init(&stats->ranks, &stats->model);
}

struct dsu_error *dsu_stats_run(struct dsu_stats *stats)
{
	return dsu_model_read_window(&stats->model);
}

static void free_source(struct dsu_source_stats *source)
{
	dsu_sparse_for_each(element, &source->spans)
	{
		struct dsu_span_stats *row = element->pointer;

		if (row)
			dsu_histogram_free(&row->durations);
		free(row);
	}
	free(source->spans.places);
	free(source->events.places);
}

void dsu_stats_free(struct dsu_stats *stats)
{
	for (size_t i = 0; stats->sources && i < stats->model.timeline->sources.count; i++)
		free_source(&stats->sources[i]);
	free_source(&stats->all);
	free(stats->sources);
	dsu_counts_free(&stats->counts);
	dsu_task_times_free(&stats->tasks);
	dsu_ranks_free(&stats->ranks);
	dsu_traffic_free(&stats->traffic);
	dsu_model_free(&stats->model);
}

// SPDX-License-Identifier: MIT
#include "analysis/stats.h"

static struct dsu_stats *stats_of(struct dsu_engine *engine)
{
	return container_of(engine, struct dsu_stats, engine);
}

/* Gives *@place, which is first made of zeroes if it is NULL; NULL if memory is short. */
static void *ensure(struct dsu_stats *stats, void *place, size_t size)
{
	void **memory = place;

	if (unlikely(!*memory))
		*memory = calloc(1, size);
	stats->engine.timeline->out_of_memory |= !*memory;
	return *memory;
}

void dsu_stats_on_event(struct dsu_engine *engine, const struct dsu_event *event, bool selected)
{
	struct dsu_stats *stats = stats_of(engine);
	uint64_t **counts = &stats->sources[event->source->index].events;

	if (unlikely(!*counts))
		ensure(stats, counts, engine->timeline->classes.count * sizeof(**counts));
	if (selected && *counts)
		(*counts)[event->class->index]++;
	dsu_traffic_feed(&stats->traffic, event, selected);
	dsu_ranks_feed(&stats->ranks, event, selected);
	dsu_locks_feed(&stats->locks, event, selected);
	dsu_firings_on_event(&stats->tasks.firings, event);
	if (unlikely(event->class->note == DSU_NOTE_COUNTS))
		dsu_counts_add_note(&stats->counts, engine, event);
}

/* @spent is NULL for one that is incomplete. */
static void add_call(struct dsu_stats *stats, size_t name, struct dsu_call call, int64_t ns,
		     const int64_t *spent)
{
	struct dsu_span_stats **rows = ensure(stats, &stats->sources[call.source->index].spans,
					      stats->names * sizeof(*rows));
	struct dsu_span_stats *row = rows ? ensure(stats, &rows[name], sizeof(*row)) : NULL;

	if (!row)
		return;
	if (!spent) {
		row->incomplete++;
		return;
	}
	if (stats->without_lag)
		ns -= spent[DSU_SPENT_SIM_LAG];
	if (!row->durations.count || ns > row->durations.max)
		row->slowest = call;
	for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
		dsu_add_ns(&row->spent[kind], spent[kind]);
	if (!dsu_histogram_add(&row->durations, ns))
		stats->engine.timeline->out_of_memory = true;
}

void dsu_stats_on_span(struct dsu_engine *engine, const struct dsu_span *span,
		       const struct dsu_event *end)
{
	dsu_firings_on_span(&stats_of(engine)->tasks.firings, span, end);
	if (unlikely(span->memo.count))
		dsu_counts_add_span(&stats_of(engine)->counts, engine, span);
	if (span->marked)
		add_call(stats_of(engine), span->name,
			 (struct dsu_call){ span->begin.ts, span->begin.source,
					    span->begin.thread },
			 span->end - span->begin.ts,
			 span->outcome == DSU_SPAN_COMPLETE ? span->spent : NULL);
}

void dsu_stats_on_flow(struct dsu_engine *engine, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];
	const struct dsu_flow_end *first = cause->source ? cause : effect;
	bool complete = cause->source && effect->source;
	int64_t spent[DSU_SPENT_KINDS] = { 0 };

	if (engine->flows.rules.items[flow->rule].kind == DSU_FLOW_MPI) {
		dsu_ranks_add_flow(&stats_of(engine)->ranks, flow);
		return;
	}
	if (engine->flows.rules.items[flow->rule].kind != DSU_FLOW_SPAN) {
		dsu_traffic_add_flow(&stats_of(engine)->traffic, flow);
		return;
	}
	if (complete) {
		spent[DSU_SPENT_SIM_LAG] = dsu_engine_flow_lag(engine, flow);
		spent[DSU_SPENT_SELF] = effect->ts - cause->ts - spent[DSU_SPENT_SIM_LAG];
	}
	if (cause->marked || effect->marked)
		add_call(stats_of(engine), engine->spans.names.count + flow->rule,
			 (struct dsu_call){ first->ts, first->source, first->thread },
			 effect->ts - cause->ts, complete ? spent : NULL);
}

struct dsu_error *dsu_stats_init(struct dsu_stats *stats, struct dsu_reading *reading,
				 const struct dsu_listener *listener)
{
	static const struct dsu_listener own = {
		.event = dsu_stats_on_event,
		.span = dsu_stats_on_span,
		.flow = dsu_stats_on_flow,
	};

	*stats = (struct dsu_stats){ 0 };
	DSU_TRY(dsu_engine_init(&stats->engine, reading, listener ?: &own));
	DSU_TRY(dsu_task_times_init(&stats->tasks, &stats->engine.spans));
	DSU_TRY(dsu_ranks_init(&stats->ranks, reading->timeline));
	DSU_TRY(dsu_locks_init(&stats->locks, &stats->engine));
	stats->names = stats->engine.spans.names.count + stats->engine.flows.rules.count;
	stats->sources = calloc(reading->timeline->sources.count + 1, sizeof(*stats->sources));
	return stats->sources ? dsu_traffic_init(&stats->traffic, &stats->engine) : dsu_no_memory();
}

struct dsu_error *dsu_stats_run(struct dsu_stats *stats)
{
	const struct dsu_selection *selection = &stats->engine.reading->selection;

	dsu_timeline_seek(stats->engine.timeline, selection->begin);
	return dsu_engine_run(&stats->engine, selection->end);
}

void dsu_stats_free(struct dsu_stats *stats)
{
	for (size_t i = 0; stats->sources && i < stats->engine.timeline->sources.count; i++) {
		struct dsu_source_stats *source = &stats->sources[i];

		for (size_t name = 0; source->spans && name < stats->names; name++) {
			if (source->spans[name])
				dsu_histogram_free(&source->spans[name]->durations);
			free(source->spans[name]);
		}
		free(source->spans);
		free(source->events);
	}
	free(stats->sources);
	dsu_counts_free(&stats->counts);
	dsu_task_times_free(&stats->tasks);
	dsu_ranks_free(&stats->ranks);
	dsu_locks_free(&stats->locks);
	dsu_traffic_free(&stats->traffic);
	dsu_engine_free(&stats->engine);
}

const char *dsu_stats_name(const struct dsu_stats *stats, size_t name)
{
	const struct dsu_engine *engine = &stats->engine;

	return name < engine->spans.names.count ?
		       engine->spans.names.items[name] :
		       engine->flows.rules.items[name - engine->spans.names.count].name;
}

struct dsu_span_stats dsu_stats_merged(const struct dsu_stats *stats, size_t name)
{
	struct dsu_timeline *timeline = stats->engine.timeline;
	struct dsu_span_stats all = { 0 };

	for (size_t i = 0; i < timeline->sources.count; i++) {
		const struct dsu_span_stats *row =
			stats->sources[i].spans ? stats->sources[i].spans[name] : NULL;

		if (!row)
			continue;
		if (row->durations.count &&
		    (!all.durations.count || row->durations.max > all.durations.max))
			all.slowest = row->slowest;
		for (int kind = 0; kind < DSU_SPENT_KINDS; kind++)
			dsu_add_ns(&all.spent[kind], row->spent[kind]);
		all.incomplete += row->incomplete;
		timeline->out_of_memory |= !dsu_histogram_merge(&all.durations, &row->durations);
	}
	return all;
}

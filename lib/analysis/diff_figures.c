// SPDX-License-Identifier: MIT
#include "analysis/diff_figures.h"

#include <math.h>
#include "analysis/stats.h"

/* When there are so many batches, neighbours are joined. */
#define BATCHES_MAX 64

/* The events with these roles end a wait for another thread or for the host. */
#define DEPENDENT_ROLES                                                                          \
	(DSU_ROLE_BIT(WOKEN) | DSU_ROLE_BIT(TAKE) | DSU_ROLE_BIT(RECEIVE) | DSU_ROLE_BIT(SEND) | \
	 DSU_ROLE_BIT(NOTIFIED) | DSU_ROLE_BIT(QUEUE_PUSH) | DSU_ROLE_BIT(QUEUE_POP))

/* These only grow, so a span's share is the difference between its end and its begin. */
struct progress {
	int64_t waited_ns;
	/* So many times the thread has asked for something that another could have held up. */
	uint64_t dependencies;
};

struct thread_waits {
	struct progress progress;
	/* The progress is up to this time, when its card had lagged by so much. */
	int64_t since, lag;
	bool is_waiting;
	/* It has gone to sleep, and has not run since. */
	bool is_asleep;
};

struct meter {
	struct dsu_stats stats;
	struct dsu_sink sink;
	enum dsu_diff_metric metric;
	/* These are by span and by thread. */
	struct dsu_sparse figures;
	DSU_VECTOR(struct thread_waits) threads;
	/* Firmware has begun a span; a host has acted on a card since; firmware's queues are traced. */
	bool firmware_runs, host_has_acted, sees_queues;
	bool has_stalled;
	uint64_t digest;
};

static struct meter *meter_of(struct dsu_sink *sink)
{
	return container_of(sink, struct meter, sink);
}

bool dsu_diff_add_call(struct dsu_diff_figure *figure, int64_t ns)
{
	__auto_type batches = &figure->batches;
	struct dsu_diff_batch *last;

	figure->batch_calls = figure->batch_calls ?: 1;
	if (figure->calls == BATCHES_MAX * figure->batch_calls) {
		for (size_t i = 0; i < BATCHES_MAX / 2; i++) {
			const struct dsu_diff_batch *pair = batches->items + 2 * i;

			batches->items[i] =
				(struct dsu_diff_batch){ pair[0].ns + pair[1].ns,
							 pair[0].log_ns + pair[1].log_ns };
		}
		batches->count /= 2;
		figure->batch_calls *= 2;
	}
	if (figure->calls == (int64_t)batches->count * figure->batch_calls &&
	    !dsu_vector_push(batches, (struct dsu_diff_batch){ 0 }))
		return false;
	figure->calls++;
	last = &batches->items[batches->count - 1];
	last->ns += (double)MAX(ns, 1);
	last->log_ns += log((double)MAX(ns, 1));
	return true;
}

/* This brings the thread's progress up to @ts. It gives NULL if memory is short. */
static struct thread_waits *waits_until(struct meter *meter, const struct dsu_thread *thread,
					int64_t ts)
{
	struct dsu_model *model = &meter->stats.model;
	int64_t lag = dsu_excluded_so_far(&model->excluded, thread->source);
	struct thread_waits *waits;

	while (meter->threads.count <= thread->index) {
		if (!dsu_vector_push(&meter->threads, (struct thread_waits){ 0 })) {
			model->timeline->out_of_memory = true;
			return NULL;
		}
	}
	waits = &meter->threads.items[thread->index];
	if (waits->is_waiting && ts > waits->since)
		dsu_add_ns(&waits->progress.waited_ns,
			   MAX(dsu_sum_ns(ts - waits->since, waits->lag - lag), 0));
	waits->since = ts;
	waits->lag = lag;
	return waits;
}

/* What the kernel does for a wait is a part of it. A handler or a callback within it is work. */
static bool is_waiting(const struct thread_waits *waits, const struct dsu_thread *thread)
{
	if (waits->is_asleep)
		return !thread->open_interrupts;
	for (size_t i = thread->open; i--;) {
		unsigned int traits = thread->stack.items[i].traits;

		if (traits & DSU_SPAN_WAITS)
			return true;
		if (traits & DSU_SPAN_INTERRUPT ||
		    !(traits & (DSU_SPAN_IN_KERNEL | DSU_SPAN_IN_DRIVER)))
			break;
	}
	return false;
}

static void set_asleep(struct meter *meter, const struct dsu_thread *thread, int64_t ts,
		       bool is_asleep)
{
	struct thread_waits *waits = thread ? waits_until(meter, thread, ts) : NULL;

	if (!waits)
		return;
	waits->is_asleep = is_asleep;
	waits->is_waiting = is_waiting(waits, thread);
}

/* A thread that is woken waits on until it runs. One that is preempted does not wait at all. */
static void on_state(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	if (next == DSU_ASLEEP || next <= DSU_INTERRUPTED)
		set_asleep(meter_of(sink), thread, event->ts, next == DSU_ASLEEP);
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct meter *meter = meter_of(sink);
	struct dsu_thread *thread = dsu_thread_of(sink->model, event);
	struct thread_waits *waits;

	(void)selected;
	if (!(BIT_ULL(meaning->role) & DEPENDENT_ROLES)) {
		set_asleep(meter, thread, event->ts, meaning->role == DSU_ROLE_CORE_SLEEP);
		return;
	}
	if (meaning->role == DSU_ROLE_QUEUE_PUSH || meaning->role == DSU_ROLE_QUEUE_POP)
		meter->sees_queues |= dsu_source_is_on_card(event->source);
	waits = thread ? waits_until(meter, thread, event->ts) : NULL;
	if (waits)
		waits->progress.dependencies++;
}

static void on_span_begin(struct dsu_sink *sink, struct dsu_span *span,
			  const struct dsu_event *begin)
{
	struct meter *meter = meter_of(sink);
	struct thread_waits *waits = waits_until(meter, span->thread, begin->ts);

	if (!waits)
		return;
	meter->firmware_runs |= dsu_source_is_on_card(begin->source);
	sink->model->timeline->out_of_memory |= !dsu_bytes_append(
		&span->memos[DSU_MEMO_DIFF], &waits->progress, sizeof(waits->progress));
	waits->progress.dependencies += !!(span->traits & DSU_SPAN_WAITS);
}

static void on_edge(struct dsu_sink *sink, struct dsu_thread *thread, const struct dsu_event *event,
		    unsigned int traits)
{
	struct thread_waits *waits = waits_until(meter_of(sink), thread, event->ts);

	if (!waits)
		return;
	/* The event that ended its sleep may have been lost. */
	waits->is_asleep &= !!(traits & DSU_SPAN_INTERRUPT) || thread->open_interrupts;
	waits->is_waiting = is_waiting(waits, thread);
}

/* Simulated time jumps whenever a host and the card meet. */
static void on_excluded(struct dsu_sink *sink, const struct dsu_source *source,
			const struct dsu_exclusion *exclusion)
{
	struct meter *meter = meter_of(sink);

	(void)source;
	(void)exclusion;
	meter->host_has_acted |= meter->firmware_runs;
}

static enum dsu_diff_noise noise_of(const struct meter *meter, const struct dsu_span *span,
				    bool depends)
{
	const struct dsu_source *source = span->begin.source;
	const int64_t *spent = span->spent;

	if (!dsu_source_is_on_card(source))
		return DSU_NOISE_HOST;
	if (!(source->images && source->images->header.card.capabilities & DSU_CAP_SIMULATED) &&
	    !dsu_excluded_so_far(&meter->stats.model.excluded, source))
		return DSU_NOISE_HARDWARE;
	depends |= spent[DSU_SPENT_SWITCHED_OUT] || spent[DSU_SPENT_INTERRUPTED];
	/* A slow recorder stalls the cores that it waits for, too, and no jump shows that. */
	if (meter->has_stalled && depends)
		return DSU_NOISE_WAITS;
	if (!meter->host_has_acted)
		return DSU_NOISE_NONE;
	depends |= !meter->sees_queues;
	return depends && spent[DSU_SPENT_SIM_LAG] ? DSU_NOISE_WAITS : DSU_NOISE_WORK;
}

static void add_call(struct meter *meter, const struct dsu_span *span, struct progress within)
{
	struct dsu_sparse_element *element = dsu_sparse_at(&meter->figures, span->name);
	int64_t ns = span->end - span->start - span->spent[DSU_SPENT_SIM_LAG] -
		     span->spent[DSU_SPENT_STALLED];
	struct dsu_diff_figure *figure;

	if (element && !element->pointer)
		element->pointer = calloc(1, sizeof(*figure));
	figure = element ? element->pointer : NULL;
	if (!figure) {
		meter->stats.model.timeline->out_of_memory = true;
		return;
	}
	if (span->outcome != DSU_SPAN_COMPLETE) {
		figure->disturbed += span->outcome == DSU_SPAN_DISTURBED;
		figure->unfinished += span->outcome != DSU_SPAN_DISTURBED;
		if (span->outcome != DSU_SPAN_DISTURBED && span->has_begin && !span->has_end)
			figure->open_ns = MAX(figure->open_ns, ns);
		return;
	}
	meter->has_stalled |= span->spent[DSU_SPENT_STALLED] != 0;
	meter->stats.model.timeline->out_of_memory |= !dsu_histogram_add(&figure->durations, ns);
	meter->digest += (uint64_t)ns * (uint64_t)ns;
	dsu_add_ns(&figure->elapsed_ns, ns);
	dsu_add_ns(&figure->waited_ns, MAX(MIN(within.waited_ns, ns), 0));
	figure->noise = MAX(figure->noise, noise_of(meter, span, within.dependencies));
	meter->stats.model.timeline->out_of_memory |= !dsu_diff_add_call(
		figure, meter->metric == DSU_DIFF_SELF ? span->spent[DSU_SPENT_SELF] : ns);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	struct meter *meter = meter_of(sink);
	const dsu_bytes *memo = &span->memos[DSU_MEMO_DIFF];
	const struct thread_waits *waits =
		end && span->marked ? waits_until(meter, span->thread, span->end) : NULL;
	struct progress within = { 0 };

	if (waits && memo->count) {
		memcpy(&within, memo->items, sizeof(within));
		within.waited_ns = waits->progress.waited_ns - within.waited_ns;
		within.dependencies = waits->progress.dependencies - within.dependencies;
	}
	if (span->marked)
		add_call(meter, span, within);
}

/* A declared span crosses threads, and may end on the host. */
static void on_flow(struct dsu_sink *sink, const struct dsu_flow *flow)
{
	const struct dsu_source *last = flow->ends[DSU_EFFECT].source;
	struct dsu_span span;

	if (!dsu_declared_span(sink->model, flow, &span))
		return;
	if (last && !dsu_source_is_on_card(last))
		span.begin.source = last;
	add_call(meter_of(sink), &span, (struct progress){ .dependencies = 1 });
}

static double log_between(const struct dsu_histogram *durations, int low, int high)
{
	int64_t least = low > 0 ? dsu_histogram_quantile(durations, low) : durations->min;
	int64_t most = high < 100 ? dsu_histogram_quantile(durations, high) : durations->max;

	return log((double)MAX(most, 1) / (double)MAX(least, 1));
}

/* The rank of a quantile is binomial. Its standard deviation is @one_call / sqrt(calls) per cent. */
static double rank_error(const struct dsu_histogram *durations, int percent, double one_call)
{
	int reach = (int)ceil(one_call / sqrt((double)durations->count));

	return log_between(durations, percent - reach, percent + reach) / 2;
}

static void take_stats(struct dsu_diff_figure *figure, const struct dsu_span_stats *row)
{
	const struct dsu_histogram *durations = &figure->durations;
	int64_t count = (int64_t)durations->count;

	figure->sim_lag_ns = row->spent[DSU_SPENT_SIM_LAG];
	figure->is_rounded = !durations->exact.count;
	figure->ns[DSU_DIFF_MEAN] =
		durations->total / count + (2 * (durations->total % count) >= count);
	figure->ns[DSU_DIFF_MEDIAN] = dsu_histogram_quantile(durations, 50);
	figure->ns[DSU_DIFF_P99] = dsu_histogram_quantile(durations, 99);
	figure->ns[DSU_DIFF_MIN] = durations->min;
	figure->ns[DSU_DIFF_MAX] = durations->max;
	figure->ns[DSU_DIFF_TOTAL] = dsu_sum_ns(dsu_sum_ns(row->total, -figure->sim_lag_ns),
						-row->spent[DSU_SPENT_STALLED]);
	figure->ns[DSU_DIFF_SELF] = row->spent[DSU_SPENT_SELF];
	figure->rank_error[DSU_DIFF_MEDIAN] = rank_error(durations, 50, 50);
	figure->rank_error[DSU_DIFF_P99] = rank_error(durations, 99, 10);
	/* An extreme that stands alone may be missing from the next run. */
	figure->rank_error[DSU_DIFF_MIN] = log_between(durations, 0, 10);
	figure->rank_error[DSU_DIFF_MAX] = log_between(durations, 90, 100);
}

/* The run takes over the figure's batches. */
static bool hand_over(struct meter *meter, uint32_t span, struct dsu_diff_figure *figure,
		      struct dsu_diff_run *run)
{
	const struct dsu_model *model = &meter->stats.model;
	const struct dsu_sparse_element *row = dsu_sparse_at(&meter->stats.all.spans, span);

	if (!row || !row->pointer || !dsu_vector_push(&run->figures, *figure))
		return false;
	figure->batches.items = NULL;
	figure = &run->figures.items[run->figures.count - 1];
	figure->is_wait = model->vocabulary->span_traits.items[span] & DSU_SPAN_WAITS;
	if (figure->calls)
		take_stats(figure, row->pointer);
	memset(&figure->durations, 0, sizeof(figure->durations));
	figure->name = strdup(dsu_span_name(model, span));
	return figure->name;
}

static void describe(struct dsu_diff_run *run, const struct meter *meter)
{
	const struct dsu_reading *reading = meter->stats.model.reading;
	const struct dsu_tally *tally = &reading->tally;

	run->identity = (struct dsu_key){ (uint64_t)reading->timeline->first_ts, meter->digest };
	run->is_damaged = reading->timeline->damage.places;
	run->has_faults = tally->faults;
	run->has_losses = tally->lost || tally->uncounted_losses;
	run->lost_share = (double)tally->lost / MAX((double)tally->lost + (double)tally->events, 1);
}

struct dsu_error *dsu_diff_measure(struct dsu_diff_run *run, struct dsu_reading *reading,
				   enum dsu_diff_metric metric)
{
	static const struct dsu_sink_ops ops = {
		.state = on_state,
		.flow = on_flow,
		.span_begin = on_span_begin,
		.span_end = on_span_end,
		.edge = on_edge,
		.excluded = on_excluded,
		.meaning = on_meaning,
		.roles = DEPENDENT_ROLES | DSU_ROLE_RANGE(CORE_SLEEP, CORE_RESUME),
		.needs_times = true,
	};
	struct meter meter = { .metric = metric };
	struct dsu_error *err = dsu_stats_init(&meter.stats, reading);

	if (!err) {
		dsu_model_subscribe(&meter.stats.model, &meter.sink, &ops);
		err = dsu_stats_run(&meter.stats);
		describe(run, &meter);
	}
	dsu_sparse_for_each(element, &meter.figures)
	{
		struct dsu_diff_figure *figure = element->pointer;

		if (!figure)
			continue;
		if (!err && !hand_over(&meter, element->tag - 1, figure, run))
			err = dsu_no_memory();
		dsu_histogram_free(&figure->durations);
		free(figure->batches.items);
		free(figure);
	}
	free(meter.figures.places);
	free(meter.threads.items);
	dsu_stats_free(&meter.stats);
	return err;
}

void dsu_diff_run_free(struct dsu_diff_run *run)
{
	dsu_vector_for_each(figure, &run->figures) {
		free(figure->name);
		free(figure->batches.items);
	}
	free(run->figures.items);
}

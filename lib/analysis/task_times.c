// SPDX-License-Identifier: MIT
#include "analysis/task_times.h"

#define WIDTH_MAX 4096

static struct dsu_task_times *times_of(struct dsu_firings *firings)
{
	return container_of(firings, struct dsu_task_times, firings);
}

void dsu_task_times_began(struct dsu_firings *firings, const struct dsu_run *run)
{
	struct dsu_task_time *task = &times_of(firings)->tasks[run->firing.task];

	if (!task->open++)
		task->covered_since = MAX(run->firing.begin, firings->model->window_begin);
}

/* This counts @number in @place, unless *@count has it already. */
static void count_once(struct dsu_task_times *times, unsigned int *count,
		       const struct dsu_source *place, uint32_t number)
{
	struct dsu_key key = { (uintptr_t)count, (uint64_t)place->index << 32 | number };

	if (*count == WIDTH_MAX || dsu_table_get(&times->seen, key))
		return;
	times->firings.model->timeline->out_of_memory |= !dsu_table_put(&times->seen, key, count);
	++*count;
}

static void count_width(struct dsu_task_times *times, struct dsu_task_time *task,
			const struct dsu_run *run, const struct dsu_span *span)
{
	const struct dsu_source *source = span->begin.source;
	bool is_on_card = dsu_source_is_on_card(source);

	task->most_open = MAX(task->most_open, task->open + 1);
	count_once(times, &task->cores, source, is_on_card ? 0 : span->thread->id);
	count_once(times, &task->instances, dsu_source_cluster(source) ?: source,
		   run->firing.instance);
}

static void add(struct dsu_task_time *time, const struct dsu_span *span, int64_t running,
		int64_t sending, int64_t lag)
{
	if (!time->firings++ || running > time->longest_running) {
		time->longest = dsu_span_place(span);
		time->longest_task = span->name;
		time->longest_running = running;
	}
	dsu_add_ns(&time->running, running);
	dsu_add_ns(&time->sending, sending);
	dsu_add_ns(&time->sim_lag, lag);
}

void dsu_task_times_ended(struct dsu_firings *firings, const struct dsu_run *run,
			  const struct dsu_span *span)
{
	struct dsu_task_times *times = times_of(firings);
	struct dsu_task_time *task = &times->tasks[span->name];
	int64_t lag = span->spent[DSU_SPENT_SIM_LAG], sending = run->transfer_ns[DSU_SENDING];
	int64_t held_up = dsu_sum_ns(run->transfer_ns[DSU_RECEIVING] -
					     run->transfer_away_ns[DSU_RECEIVING] + run->blocked_ns,
				     span->spent[DSU_SPENT_SWITCHED_OUT] -
					     run->transfer_away_ns[DSU_SENDING]);
	int64_t running = dsu_sum_ns(span->end - span->start - lag - sending, -held_up);

	task->open--;
	if (!dsu_span_counts(span))
		return;
	times->begin = MIN(times->begin ?: span->start, span->start);
	times->end = span->end;
	task->covered += span->end - task->covered_since;
	task->covered_since = span->end;
	dsu_add_ns(&task->held_up, held_up);
	count_width(times, task, run, span);
	add(task, span, running, sending, lag);
	/* While a sender waits for room, its core may work for another agent. */
	if (!run->nested)
		add(&times->cores[span->begin.source->index], span, running,
		    sending - run->transfer_away_ns[DSU_SENDING], 0);
}

unsigned int dsu_task_width(const struct dsu_task_time *task)
{
	return MIN(task->cores, MAX(task->instances, task->most_open));
}

int64_t dsu_task_pending(const struct dsu_task_times *times, const struct dsu_task_time *task)
{
	return dsu_sum_ns(MAX(times->end - times->begin - task->covered, 0), task->held_up);
}

int64_t dsu_core_pending(const struct dsu_task_times *times, const struct dsu_task_time *core)
{
	return MAX(times->end - times->begin - dsu_sum_ns(core->running, core->sending), 0);
}

struct dsu_error *dsu_task_times_init(struct dsu_task_times *times, struct dsu_model *model)
{
	static const struct dsu_firing_listener own = { .began = dsu_task_times_began,
							.ended = dsu_task_times_ended };

	*times = (struct dsu_task_times){
		.span_count = model->vocabulary->span_names.count,
		.tasks = calloc(model->vocabulary->span_names.count + 1, sizeof(*times->tasks)),
		.cores = calloc(model->timeline->sources.count + 1, sizeof(*times->cores)),
	};
	if (!times->tasks || !times->cores)
		return dsu_no_memory();
	return dsu_firings_init(&times->firings, model, &own);
}

void dsu_task_times_free(struct dsu_task_times *times)
{
	dsu_firings_free(&times->firings);
	dsu_table_free(&times->seen, false);
	free(times->tasks);
	free(times->cores);
}

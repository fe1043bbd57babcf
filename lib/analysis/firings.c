// SPDX-License-Identifier: MIT
#include "analysis/firings.h"

#include "model/checkpoint.h"

/* A task's firings for one frame, on one cluster. */
struct frame {
	/* Of the cluster when they began; 0 in a free slot. */
	uint32_t epoch;
	uint32_t ended;
	bool has_instance_0;
	struct dsu_firing first, last;
	int64_t last_end;
};

struct history {
	/* The cluster's. It goes up when the graph starts anew. */
	uint32_t *epoch;
	/* Of its latest instance 0. */
	uint32_t latest_frame, latest_epoch;
	struct frame frames[DSU_FRAMES_KEPT];
};

struct dsu_worker {
	/* The slots behind the open ones are kept for their lists. */
	DSU_VECTOR(struct dsu_run) runs;
	size_t open;
	/* Tokens for its next firing. */
	dsu_awaited_list received;
	int64_t free_since;
};

struct dsu_token {
	struct dsu_key key;
	struct dsu_awaited sent;
};

#define NO_TASK UINT32_MAX

/* Made of zeroes when first wanted. NULL if memory is short. */
static void *cluster_memory(struct dsu_firings *firings, const struct dsu_source *source,
			    uint32_t task, size_t size)
{
	struct dsu_timeline *timeline = firings->model->timeline;
	struct dsu_key key = { firings->model->threads.sources[source->index].scope, task };
	void *memory = dsu_table_get(&firings->histories, key);

	if (memory)
		return memory;
	memory = dsu_timeline_own(timeline, calloc(1, size));
	timeline->out_of_memory |= memory && !dsu_table_put(&firings->histories, key, memory);
	return memory;
}

static struct history *history_of(struct dsu_firings *firings, const struct dsu_source *source,
				  uint32_t task)
{
	struct history *history = cluster_memory(firings, source, task, sizeof(*history));

	if (!history || history->epoch)
		return history;
	history->epoch = cluster_memory(firings, source, NO_TASK, sizeof(*history->epoch));
	if (!history->epoch)
		return NULL;
	*history->epoch = *history->epoch ?: 1;
	return history;
}

/* NULL unless the task has begun that frame. */
static struct frame *frame_of(struct dsu_firings *firings, const struct dsu_source *source,
			      uint32_t task, uint32_t number)
{
	struct history *history = history_of(firings, source, task);
	struct frame *frame = history ? &history->frames[number % DSU_FRAMES_KEPT] : NULL;

	return frame && frame->epoch == *history->epoch && frame->first.frame == number ? frame :
											  NULL;
}

static struct dsu_worker *worker_of(struct dsu_firings *firings, const struct dsu_thread *thread)
{
	while (firings->workers.count <= thread->index) {
		if (!dsu_vector_push(&firings->workers,
				     (struct dsu_worker){ .free_since = INT64_MIN })) {
			firings->model->timeline->out_of_memory = true;
			return NULL;
		}
	}
	return &firings->workers.items[thread->index];
}

static void await(struct dsu_firings *firings, dsu_awaited_list *list,
		  const struct dsu_awaited *awaited)
{
	if (list->count < DSU_AWAITED_MAX)
		firings->model->timeline->out_of_memory |= !dsu_vector_push(list, *awaited);
	else if (awaited->ready > list->items[list->count - 1].ready)
		list->items[list->count - 1] = *awaited;
}

const struct dsu_awaited *dsu_last_awaited(const dsu_awaited_list *awaited)
{
	const struct dsu_awaited *last = NULL;

	dsu_vector_for_each(each, awaited)
		last = last && last->ready > each->ready ? last : each;
	return last;
}

/* Frames that are under way together may reach a task in any order, but each comes once. */
static bool goes_back(struct dsu_firings *firings, const struct history *history,
		      const struct dsu_firing *firing)
{
	const struct frame *same = frame_of(firings, firing->source, firing->task, firing->frame);

	return (same && same->has_instance_0) ||
	       (history->latest_epoch == *history->epoch &&
		(int32_t)(history->latest_frame - firing->frame) >= DSU_FRAMES_OVERLAPPING);
}

static void note_frame(struct dsu_firings *firings, struct dsu_run *run)
{
	const struct dsu_firing *firing = &run->firing;
	struct history *history = history_of(firings, firing->source, firing->task);
	struct frame *frame;

	if (!history)
		return;
	if (!firing->instance) {
		run->starts_anew = goes_back(firings, history, firing);
		*history->epoch += run->starts_anew;
		history->latest_epoch = *history->epoch;
		history->latest_frame = firing->frame;
	}
	frame = &history->frames[firing->frame % DSU_FRAMES_KEPT];
	if (!frame_of(firings, firing->source, firing->task, firing->frame))
		*frame = (struct frame){ .epoch = *history->epoch, .first = *firing };
	frame->has_instance_0 |= !firing->instance;
}

static void await_declared(struct dsu_firings *firings, struct dsu_run *run)
{
	const struct dsu_firing *firing = &run->firing;

	dsu_vector_for_each(edge, &firings->edges) {
		if (edge->after != firing->task || firing->frame < edge->lag)
			continue;

		const struct frame *before =
			frame_of(firings, firing->source, edge->before, firing->frame - edge->lag);

		(*(before ? &edge->checked : &edge->unchecked))++;
		if (before && before->ended)
			await(firings, &run->awaited,
			      &(struct dsu_awaited){ before->last, before->last_end, before->ended,
						     0 });
	}
}

/* It takes over the tokens that its thread has received. */
static struct dsu_run *open_run(struct dsu_worker *worker, const struct dsu_firing *firing)
{
	dsu_awaited_list spare;
	struct dsu_run *run;

	if (worker->open == worker->runs.count &&
	    !dsu_vector_push(&worker->runs, (struct dsu_run){ 0 }))
		return NULL;
	run = &worker->runs.items[worker->open];
	spare = run->awaited;
	*run = (struct dsu_run){ .firing = *firing,
				 .awaited = worker->received,
				 .nested = worker->open++,
				 .working_since = firing->begin };
	worker->received = spare;
	worker->received.count = 0;
	return run;
}

static struct dsu_firings *firings_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_firings, sink);
}

static void on_span_begin(struct dsu_sink *sink, struct dsu_span *span,
			  const struct dsu_event *event)
{
	const struct dsu_meaning *meaning =
		dsu_class_meaning(sink->model->vocabulary, event)->meaning;
	struct dsu_firings *firings = firings_of(sink);

	if (span->traits & (DSU_SPAN_TOKEN_SEND | DSU_SPAN_TOKEN_RECEIVE))
		firings->lacks_transfers = false;
	if (!(span->traits & DSU_SPAN_TASK))
		return;

	struct dsu_firing firing = { span->name, .begin = event->ts, event->source, span->thread };
	struct dsu_worker *worker = worker_of(firings, span->thread);
	struct dsu_run *run;

	if (meaning && meaning->role == DSU_ROLE_FIRING) {
		firing.frame = dsu_slot_number(meaning, event, DSU_SLOT_FRAME);
		firing.instance = dsu_slot_number(meaning, event, DSU_SLOT_INSTANCE);
	}
	run = worker ? open_run(worker, &firing) : NULL;
	if (!run) {
		firings->model->timeline->out_of_memory = true;
		return;
	}
	note_frame(firings, run);
	await_declared(firings, run);
	if (firings->listener->began)
		firings->listener->began(firings, run);
	if (firings->listener->waited)
		firings->listener->waited(firings, run, dsu_last_awaited(&run->awaited),
					  worker->free_since, event);
}

/* That frame or, if the task is so far ahead that it is forgotten, the one in its place. */
static const struct frame *frame_from(struct dsu_firings *firings, const struct dsu_source *source,
				      uint32_t task, uint32_t number)
{
	const struct history *history = history_of(firings, source, task);
	uint32_t kept = history ? history->frames[number % DSU_FRAMES_KEPT].first.frame : number;

	return frame_of(firings, source, task, (int32_t)(kept - number) > 0 ? kept : number);
}

/* Judged at the end, because only then is it known whether events were lost on the way. */
static void judge_end(struct dsu_firings *firings, const struct dsu_firing *firing, int64_t end)
{
	dsu_vector_for_each(edge, &firings->edges) {
		const struct frame *after = edge->before == firing->task ?
						    frame_from(firings, firing->source, edge->after,
							       firing->frame + edge->lag) :
						    NULL;

		if (after && after->first.begin < end && !edge->broken++) {
			edge->late = *firing;
			edge->early = after->first;
		}
	}
}

static void end_run(struct dsu_firings *firings, struct dsu_worker *worker,
		    const struct dsu_span *span)
{
	struct dsu_run *runs = worker->runs.items, run;
	struct frame *frame;
	size_t at = worker->open;

	while (at && runs[at - 1].firing.task != span->name)
		at--;
	if (!at)
		return;
	run = runs[at - 1];
	memmove(runs + at - 1, runs + at, (worker->open - at) * sizeof(run));
	runs[--worker->open] = run;
	worker->free_since = span->end;
	if (span->outcome == DSU_SPAN_COMPLETE)
		judge_end(firings, &run.firing, span->end);
	frame = frame_of(firings, run.firing.source, run.firing.task, run.firing.frame);
	if (frame && span->has_end) {
		frame->ended++;
		frame->last = run.firing;
		frame->last_end = span->end;
	}
	if (firings->listener->ended)
		firings->listener->ended(firings, &run, span);
}

static struct dsu_key token_key(const struct dsu_firings *firings, const struct dsu_event *end)
{
	const struct dsu_meaning *meaning =
		dsu_class_meaning(firings->model->vocabulary, end)->meaning;

	return (struct dsu_key){ (uintptr_t)dsu_source_card(end->source),
				 dsu_slot_number(meaning, end, DSU_SLOT_CHANNEL) << 32 |
					 (uint32_t)dsu_slot_number(meaning, end, DSU_SLOT_TOKEN) };
}

/* A channel's tokens lie side by side, so that they do not displace each other. */
static struct dsu_token *token_slot(const struct dsu_firings *firings, struct dsu_key key)
{
	const uint64_t channel[] = { key.high, key.low >> 32 };

	return &firings->tokens[(dsu_key_of(channel, sizeof(channel)).low + key.low) %
				DSU_TOKENS_KEPT];
}

static void receive(struct dsu_firings *firings, struct dsu_worker *worker, struct dsu_run *run,
		    const struct dsu_span *span, const struct dsu_event *end)
{
	struct dsu_key key = token_key(firings, end);
	const struct dsu_token *token = token_slot(firings, key);

	if (!token->sent.firing.thread || token->key.high != key.high || token->key.low != key.low)
		return;
	await(firings, run ? &run->awaited : &worker->received, &token->sent);
	if (run && token->sent.ready > span->begin.ts && firings->listener->waited)
		firings->listener->waited(firings, run, &token->sent, span->begin.ts, end);
}

static void end_transfer(struct dsu_firings *firings, struct dsu_worker *worker,
			 const struct dsu_span *span, const struct dsu_event *end)
{
	enum dsu_transfer kind = span->traits & DSU_SPAN_TOKEN_SEND ? DSU_SENDING : DSU_RECEIVING;
	struct dsu_run *run = worker->open ? &worker->runs.items[worker->open - 1] : NULL;

	/* Another image may have an event of that name with other fields. */
	if (end && !dsu_class_meaning(firings->model->vocabulary, end)->meaning)
		end = NULL;
	if (end && kind == DSU_RECEIVING) {
		receive(firings, worker, run, span, end);
	} else if (end && run) {
		struct dsu_key key = token_key(firings, end);

		*token_slot(firings, key) =
			(struct dsu_token){ key, { run->firing, end->ts, 0, key.low >> 32 } };
	}
	if (!run || span->begin.ts < run->working_since)
		return;
	if (firings->listener->transferred)
		firings->listener->transferred(firings, run, span);
	dsu_add_ns(&run->transfer_ns[kind],
		   span->end - span->start - span->spent[DSU_SPENT_SIM_LAG]);
	dsu_add_ns(&run->transfer_away_ns[kind], span->spent[DSU_SPENT_SWITCHED_OUT]);
	run->working_since = span->end;
}

/* Only the outermost counts, and none that a transfer or an interrupt has to do with. */
static void end_wait(struct dsu_firings *firings, const struct dsu_span *span)
{
	struct dsu_run *run = (struct dsu_run *)dsu_open_run(firings, span->thread);

	if (!run || span->begin.ts < run->working_since)
		return;
	for (const struct dsu_span *outer = span->thread->stack.items; outer < span; outer++) {
		if (outer->traits & (DSU_SPAN_WAITS | DSU_SPAN_INTERRUPT) &&
		    outer->begin.ts >= run->firing.begin)
			return;
	}
	dsu_add_ns(&run->blocked_ns, span->end - span->start - span->spent[DSU_SPENT_SIM_LAG] -
					     span->spent[DSU_SPENT_SWITCHED_OUT]);
}

static void on_span_end(struct dsu_sink *sink, struct dsu_span *span, const struct dsu_event *end)
{
	bool is_transfer = span->traits & (DSU_SPAN_TOKEN_SEND | DSU_SPAN_TOKEN_RECEIVE);
	struct dsu_firings *firings = firings_of(sink);
	struct dsu_worker *worker;

	if (span->has_begin && !is_transfer && span->traits & DSU_SPAN_WAITS)
		end_wait(firings, span);
	if (!span->has_begin || (!is_transfer && !(span->traits & DSU_SPAN_TASK)))
		return;
	worker = worker_of(firings, span->thread);
	if (worker && is_transfer)
		end_transfer(firings, worker, span, end);
	else if (worker)
		end_run(firings, worker, span);
}

static void copy_run(struct dsu_checkpoint *checkpoint, struct dsu_run *run)
{
	dsu_checkpoint_field(checkpoint, run->firing.task);
	dsu_checkpoint_field(checkpoint, run->firing.frame);
	dsu_checkpoint_field(checkpoint, run->firing.instance);
	dsu_checkpoint_field(checkpoint, run->firing.begin);
	dsu_checkpoint_field(checkpoint, run->nested);
	dsu_checkpoint_field(checkpoint, run->working_since);
	run->firing.source = dsu_checkpoint_source(checkpoint, run->firing.source);
}

/* The open firings are copied, which is enough for their times. What they waited for is not. */
static void on_checkpoint(struct dsu_sink *sink, struct dsu_checkpoint *checkpoint)
{
	struct dsu_firings *firings = firings_of(sink);
	struct dsu_thread *thread;

	firings->lacks_transfers = dsu_checkpoint_number(checkpoint, firings->lacks_transfers);
	TAILQ_FOREACH(thread, &sink->model->threads.known, known) {
		struct dsu_worker *worker = thread->open ? worker_of(firings, thread) : NULL;
		uint32_t open = dsu_checkpoint_number(checkpoint, worker ? worker->open : 0);

		for (uint32_t i = 0; i < open; i++) {
			if (!dsu_checkpoint_require(
				    checkpoint,
				    worker && (!checkpoint->is_restoring ||
					       open_run(worker,
							&(struct dsu_firing){ .thread = thread }))))
				return;
			copy_run(checkpoint, &worker->runs.items[i]);
			if (checkpoint->is_restoring && firings->listener->began)
				firings->listener->began(firings, &worker->runs.items[i]);
		}
	}
}

static bool add_edge(struct dsu_firings *firings, const struct dsu_dependency *dependency)
{
	int32_t before = dsu_find_span(firings->model->vocabulary, dependency->before),
		after = dsu_find_span(firings->model->vocabulary, dependency->after);

	if (before < 0 || after < 0)
		return true;
	/* Each file that includes a graph's header declares it again. */
	dsu_vector_for_each(edge, &firings->edges) {
		if ((int32_t)edge->before == before && (int32_t)edge->after == after &&
		    edge->lag == dependency->lag)
			return true;
	}
	return dsu_vector_push(&firings->edges, (struct dsu_edge){ .before = before,
								   .after = after,
								   .lag = dependency->lag });
}

static bool add_edges(struct dsu_firings *firings)
{
	bool stored = true;

	dsu_vector_for_each(source, &firings->model->timeline->sources) {
		const struct dsu_catalog *catalog;

		for (size_t i = 0;
		     !(*source)->parent && (catalog = dsu_source_catalog_at(*source, i)); i++) {
			dsu_vector_for_each(dependency, &catalog->dependencies)
				stored &= add_edge(firings, dependency);
		}
	}
	return stored;
}

struct dsu_error *dsu_firings_init(struct dsu_firings *firings, struct dsu_model *model,
				   const struct dsu_firing_listener *listener)
{
	static const struct dsu_firing_listener deaf;
	static const struct dsu_sink_ops ops = { .span_begin = on_span_begin,
						 .span_end = on_span_end,
						 .checkpoint = on_checkpoint,
						 .keeps_threads = true };
	bool has_tasks = false;

	*firings = (struct dsu_firings){ .model = model, .listener = listener ?: &deaf };
	dsu_vector_for_each(traits, &model->vocabulary->span_traits) {
		has_tasks |= *traits & DSU_SPAN_TASK;
		firings->lacks_transfers |= *traits & DSU_SPAN_TOKEN_SEND;
	}
	if (!has_tasks)
		return NULL;
	dsu_model_subscribe(model, &firings->sink, &ops);
	firings->tokens = calloc(DSU_TOKENS_KEPT, sizeof(*firings->tokens));
	return firings->tokens && add_edges(firings) ? NULL : dsu_no_memory();
}

const struct dsu_run *dsu_open_run(const struct dsu_firings *firings,
				   const struct dsu_thread *thread)
{
	const struct dsu_worker *worker = thread->index < firings->workers.count ?
						  &firings->workers.items[thread->index] :
						  NULL;

	return worker && worker->open ? &worker->runs.items[worker->open - 1] : NULL;
}

void dsu_firings_free(struct dsu_firings *firings)
{
	dsu_vector_for_each(worker, &firings->workers) {
		dsu_vector_for_each(run, &worker->runs)
			free(run->awaited.items);
		free(worker->runs.items);
		free(worker->received.items);
	}
	dsu_table_free(&firings->histories, false);
	free(firings->workers.items);
	free(firings->edges.items);
	free(firings->tokens);
}

// SPDX-License-Identifier: MIT
#include "analysis/inversions.h"

/* So many pairs of a holder and a preempter are told apart in one wait. */
#define PREEMPTIONS_MAX 16
#define ROLES                                                   \
	(DSU_ROLE_RANGE(PRIORITY, WAIT) | DSU_ROLE_BIT(READY) | \
	 DSU_ROLE_RANGE(LOCK_ACQUIRED, UNLOCK) | DSU_ROLE_RANGE(GIVE, TAKE))

struct hold {
	const struct dsu_object *object;
	uint32_t serial;
	struct dsu_thread *holder;
	int64_t since;
	bool is_lock;
	LIST_HEAD(, dsu_lock_waiter) waiters;
};

struct dsu_lock_waiter {
	struct dsu_thread *thread;
	struct hold *hold;
	int64_t since;
	struct preemption {
		struct dsu_thread *threads[DSU_INVERSION_PARTS];
		int32_t priorities[DSU_INVERSION_PARTS];
		const struct hold *held;
		int64_t ns;
	} preemptions[PREEMPTIONS_MAX];
	size_t count;
	/* It is on its cluster's list only while its lock has a holder, since only then can it suffer. */
	bool is_listed;
	LIST_ENTRY(dsu_lock_waiter) on_hold, in_scope;
};

static struct dsu_inversions *inversions_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_inversions, sink);
}

static struct dsu_inversion_source *scope_of(struct dsu_inversions *self,
					     const struct dsu_source *source)
{
	return &self->sources[self->sink.model->threads.sources[source->index].scope];
}

static struct dsu_key pointer_key(const void *pointer)
{
	return (struct dsu_key){ 0, (uintptr_t)pointer };
}

/* This gives the lock at the end of the chain of holders that wait, or NULL if one has no holder. */
static const struct hold *last_hold(struct dsu_inversions *self, const struct dsu_lock_waiter *wait,
				    int64_t gap)
{
	const struct hold *hold = NULL;

	for (int i = 0; wait && i < DSU_HOLDERS_MAX; i++) {
		hold = wait->hold;
		if (!hold->holder || hold->since < gap || hold->holder->life != DSU_ALIVE)
			return NULL;
		wait = dsu_table_get(&self->waits, pointer_key(hold->holder));
	}
	return hold;
}

static void add_preemption(struct dsu_lock_waiter *wait, const struct hold *held,
			   struct dsu_thread *preempter, int64_t ns)
{
	struct dsu_thread *const threads[DSU_INVERSION_PARTS] = { wait->thread, held->holder,
								  preempter };
	struct preemption *found = wait->preemptions;

	while (found < wait->preemptions + wait->count &&
	       memcmp(found->threads, threads, sizeof(threads)) != 0)
		found++;
	if (found == wait->preemptions + PREEMPTIONS_MAX)
		return;
	if (found == wait->preemptions + wait->count) {
		wait->count++;
		found->held = held;
		for (int part = 0; part < DSU_INVERSION_PARTS; part++) {
			found->threads[part] = dsu_thread_hold(threads[part]);
			found->priorities[part] = threads[part]->priority;
		}
	}
	found->ns += ns;
}

/* A waiter that has only inherited its urgency is a link in another's chain, which is counted as that. */
static int64_t own_urgency(const struct dsu_thread *thread)
{
	return dsu_urgency(thread, thread->base_priority);
}

/*
 * This counts the time since the last event that has changed anything in @source's cluster. It is
 * called before the model or this file takes the next such event.
 */
static void count_until(struct dsu_inversions *self, const struct dsu_source *source, int64_t ts)
{
	struct dsu_model *model = self->sink.model;
	const struct dsu_selection *selection = &model->reading->selection;
	struct dsu_inversion_source *scope = scope_of(self, source);
	int64_t begin = MAX(scope->counted_until, selection->begin), end = MIN(ts, selection->end);
	struct dsu_lock_waiter *wait;

	scope->counted_until = ts;
	if (begin >= end)
		return;
	LIST_FOREACH(wait, &scope->waits, in_scope)
	{
		const struct hold *held = last_hold(self, wait, scope->gap);
		struct dsu_thread *holder = held ? held->holder : NULL, *preempter;

		if (!holder || holder->state != DSU_RUNNABLE || !holder->has_priority ||
		    wait->since < scope->gap || !selection->sources[holder->source->index])
			continue;
		preempter = model->threads.sources[holder->source->index].running;
		/* One that is less urgent than the holder runs only until the scheduler has acted. */
		if (preempter && preempter != holder && preempter->has_priority &&
		    dsu_thread_urgency(preempter) < own_urgency(wait->thread) &&
		    dsu_thread_urgency(preempter) >= dsu_thread_urgency(holder))
			add_preemption(wait, held, preempter,
				       end - begin -
					       dsu_excluded_between(&model->excluded, source, begin,
								    end));
	}
}

static void add_inversion(struct dsu_inversions *self, const struct dsu_lock_waiter *wait,
			  const struct preemption *preemption, int64_t ts)
{
	struct dsu_model *model = self->sink.model;
	struct dsu_inversion found = { .source = wait->hold->object->source,
				       .lock = dsu_object_label(model, wait->hold->object),
				       .held = preemption->held == wait->hold ?
						       NULL :
						       dsu_object_label(model,
									preemption->held->object),
				       .begin = wait->since,
				       .wait_ns = ts - wait->since,
				       .ns = preemption->ns };
	const void *identity[DSU_INVERSION_PARTS + 2] = { found.source, found.lock };
	struct dsu_inversion *known;
	struct dsu_key key;
	size_t number;

	for (int part = 0; part < DSU_INVERSION_PARTS; part++) {
		found.threads[part] = (struct dsu_inverted_thread){
			dsu_model_text(model, "%s", DSU_THREAD_LABEL(preemption->threads[part])),
			preemption->priorities[part]
		};
		identity[2 + part] = found.threads[part].name;
	}
	key = dsu_key_of(identity, sizeof(identity));
	number = (uintptr_t)dsu_table_get(&self->by_names, key);
	if (!number && self->all.count == DSU_INVERSIONS_MAX) {
		self->others++;
		return;
	}
	if (!number && !(dsu_vector_push(&self->all, found) &&
			 dsu_table_put(&self->by_names, key, (void *)self->all.count))) {
		model->timeline->out_of_memory = true;
		return;
	}
	known = &self->all.items[(number ?: self->all.count) - 1];
	found.count = known->count + 1;
	found.total_ns = known->total_ns + found.ns;
	if (found.ns > known->ns)
		*known = found;
	known->count = found.count;
	known->total_ns = found.total_ns;
}

static void set_listed(struct dsu_inversions *self, struct dsu_lock_waiter *wait, bool is_listed)
{
	if (is_listed && !wait->is_listed)
		LIST_INSERT_HEAD(&scope_of(self, wait->hold->object->source)->waits, wait,
				 in_scope);
	else if (!is_listed && wait->is_listed)
		LIST_REMOVE(wait, in_scope);
	wait->is_listed = is_listed;
}

static void free_wait(struct dsu_lock_waiter *wait)
{
	for (size_t i = 0; i < wait->count; i++) {
		for (int part = 0; part < DSU_INVERSION_PARTS; part++)
			dsu_thread_release(wait->preemptions[i].threads[part]);
	}
	dsu_thread_release(wait->thread);
	free(wait);
}

static void report_wait(struct dsu_inversions *self, const struct dsu_lock_waiter *wait, int64_t ts)
{
	for (size_t i = 0; wait->hold->is_lock && i < wait->count; i++) {
		if (wait->preemptions[i].ns && wait->preemptions[i].held->is_lock)
			add_inversion(self, wait, &wait->preemptions[i], ts);
	}
}

static void end_wait(struct dsu_inversions *self, const struct dsu_thread *thread, int64_t ts)
{
	struct dsu_lock_waiter *wait = dsu_table_get(&self->waits, pointer_key(thread));

	if (!wait)
		return;
	report_wait(self, wait, ts);
	set_listed(self, wait, false);
	LIST_REMOVE(wait, on_hold);
	dsu_table_remove(&self->waits, pointer_key(thread));
	free_wait(wait);
}

static void set_holder(struct dsu_inversions *self, struct hold *hold, struct dsu_thread *holder,
		       int64_t ts)
{
	struct dsu_lock_waiter *wait;

	if (!holder != !hold->holder) {
		LIST_FOREACH(wait, &hold->waiters, on_hold)
		set_listed(self, wait, holder);
	}
	dsu_thread_assign(&hold->holder, holder);
	hold->since = ts;
}

/* This gives NULL if the event names no object, or there is no room for it. */
static struct hold *hold_of(struct dsu_inversions *self, const struct dsu_event *event,
			    const struct dsu_meaning *meaning)
{
	struct dsu_model *model = self->sink.model;
	uint64_t address = dsu_slot_number(meaning, event, DSU_SLOT_OBJECT);
	const struct dsu_object *object = address ? dsu_object_at(model, event, address) : NULL;
	struct hold *hold = object ? dsu_table_get(&self->holds, pointer_key(object)) : NULL;

	if (object && !hold) {
		hold = calloc(1, sizeof(*hold));
		if (!hold || !dsu_table_put(&self->holds, pointer_key(object), hold)) {
			free(hold);
			model->timeline->out_of_memory = true;
			return NULL;
		}
		hold->object = object;
	}
	if (hold && hold->serial != object->serial) {
		set_holder(self, hold, NULL, event->ts);
		hold->serial = object->serial;
		hold->is_lock = false;
	}
	return hold;
}

static void begin_wait(struct dsu_inversions *self, struct dsu_thread *thread, struct hold *hold,
		       int64_t ts)
{
	struct dsu_lock_waiter *wait = calloc(1, sizeof(*wait));

	if (!wait || !dsu_table_put(&self->waits, pointer_key(thread), wait)) {
		free(wait);
		self->sink.model->timeline->out_of_memory = true;
		return;
	}
	wait->thread = dsu_thread_hold(thread);
	wait->hold = hold;
	wait->since = ts;
	LIST_INSERT_HEAD(&hold->waiters, wait, on_hold);
	set_listed(self, wait, hold->holder);
}

static void take_thread(struct dsu_inversions *self, const struct dsu_event *event,
			const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread = dsu_thread_by_id(
		self->sink.model, event, dsu_slot_number(meaning, event, DSU_SLOT_THREAD), false);
	struct hold *hold = meaning->role == DSU_ROLE_WAIT ? hold_of(self, event, meaning) : NULL;

	end_wait(self, thread, event->ts);
	if (thread && thread->has_priority && hold && hold->holder != thread)
		begin_wait(self, thread, hold, event->ts);
}

static void take_call(struct dsu_inversions *self, const struct dsu_event *event,
		      const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread = dsu_thread_of(self->sink.model, event);
	struct hold *hold = hold_of(self, event, meaning);
	bool gets = meaning->role == DSU_ROLE_LOCK_ACQUIRED || meaning->role == DSU_ROLE_TAKE;

	if (!hold || !thread || dsu_slot_number(meaning, event, DSU_SLOT_RESULT))
		return;
	/* A handler holds nothing, whichever thread it has interrupted. */
	thread = thread->open_interrupts ? NULL : thread;
	if (meaning->role == DSU_ROLE_GIVE)
		hold->is_lock = dsu_semaphore_is_lock(hold->object);
	else if (meaning->role == DSU_ROLE_LOCK_ACQUIRED)
		hold->is_lock = true;
	set_holder(self, hold, gets ? thread : NULL, event->ts);
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_inversions *self = inversions_of(sink);
	struct dsu_inversion_source *scope = scope_of(self, event->source);

	(void)selected;
	scope->has_priorities |= meaning && meaning->role == DSU_ROLE_PRIORITY;
	if (!scope->has_priorities || (meaning && meaning->role == DSU_ROLE_PRIORITY))
		return;
	if (!meaning) {
		if (dsu_may_hide(sink->model, event, ROLES | DSU_ROLE_BIT(SWITCH)))
			scope->gap = event->ts;
		return;
	}
	count_until(self, event->source, event->ts);
	if (BIT_ULL(meaning->role) & DSU_SCHEDULING_ROLES)
		take_thread(self, event, meaning);
	else
		take_call(self, event, meaning);
}

static void on_state(struct dsu_sink *sink, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	struct dsu_inversions *self = inversions_of(sink);

	if (!scope_of(self, event->source)->has_priorities)
		return;
	count_until(self, event->source, event->ts);
	if (next == DSU_RUNNING)
		end_wait(self, thread, event->ts);
}

static void on_priority(struct dsu_sink *sink, struct dsu_thread *thread,
			const struct dsu_event *event)
{
	(void)thread;
	count_until(inversions_of(sink), event->source, event->ts);
}

static void on_thread_end(struct dsu_sink *sink, struct dsu_thread *thread)
{
	end_wait(inversions_of(sink), thread, thread->exited);
}

static int compare_inversions(const void *a, const void *b)
{
	const struct dsu_inversion *left = a, *right = b;

	return DSU_COMPARE(right->ns, left->ns) ?: DSU_COMPARE(left->begin, right->begin);
}

/* A wait that never ends is the worst kind, and is what a post-mortem is likely to hold. */
static void on_finish(struct dsu_sink *sink)
{
	struct dsu_inversions *self = inversions_of(sink);
	const struct dsu_model *model = sink->model;
	const struct dsu_thread *thread;

	TAILQ_FOREACH(thread, &model->threads.known, known) {
		const struct dsu_time_base *clock = thread->source->clock;
		int64_t end = dsu_source_outlasts(thread->source, model->last_ts) ?
				      model->last_ts :
				      dsu_time_base_map(clock, clock->last_ns);

		if (!dsu_table_get(&self->waits, pointer_key(thread)))
			continue;
		count_until(self, thread->source, end);
		end_wait(self, thread, end);
	}
	dsu_vector_sort(&self->all, compare_inversions);
}

struct dsu_error *dsu_inversions_init(struct dsu_inversions *self, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.priority = on_priority,
		.state = on_state,
		.thread_end = on_thread_end,
		.meaning = on_meaning,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | ROLES,
	};
	size_t sources = model->timeline->sources.count;

	*self = (struct dsu_inversions){ .sources = calloc(sources + 1, sizeof(*self->sources)) };
	if (!self->sources)
		return dsu_no_memory();
	for (size_t i = 0; i < sources; i++)
		self->sources[i].gap = INT64_MIN;
	if (model->vocabulary->roles & DSU_ROLE_BIT(WAIT))
		dsu_model_subscribe(model, &self->sink, &ops);
	return NULL;
}

void dsu_inversions_free(struct dsu_inversions *self)
{
	for (size_t i = 0; i < self->waits.capacity; i++) {
		if (self->waits.slots[i].value)
			free_wait(self->waits.slots[i].value);
	}
	for (size_t i = 0; i < self->holds.capacity; i++) {
		struct hold *hold = self->holds.slots[i].value;

		if (hold)
			dsu_thread_release(hold->holder);
	}
	dsu_table_free(&self->waits, false);
	dsu_table_free(&self->holds, true);
	dsu_table_free(&self->by_names, false);
	free(self->all.items);
	free(self->sources);
}

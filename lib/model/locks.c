// SPDX-License-Identifier: MIT
#include "model/checkpoint.h"

#include <errno.h>
#include <threads.h>

#define OTHERS "all others"

void dsu_locks_free(struct dsu_locks *locks)
{
	for (size_t i = 0; i < locks->all.capacity; i++) {
		struct dsu_lock *lock = locks->all.slots[i].value;

		if (lock)
			dsu_thread_release(lock->releaser);
	}
	dsu_table_free(&locks->all, true);
	dsu_table_free(&locks->gaps, true);
}

static const struct dsu_source *memory_of(const struct dsu_source *source)
{
	return dsu_source_cluster(source) ?: source;
}

/* @kind outlives the model. */
static struct dsu_lock *find_lock(struct dsu_model *model, const struct dsu_source *source,
				  const char *kind, uint64_t address)
{
	struct dsu_locks *locks = &model->locks;
	/* Memory that has held a mutex may later hold a lock of another kind. */
	struct dsu_key key = { (uintptr_t)source ^ dsu_key_of(kind, strlen(kind)).high, address };
	struct dsu_lock *lock = dsu_table_get(&locks->all, key);

	locks->others.kind = OTHERS;
	if (lock || locks->all.count == DSU_LOCKS_MAX)
		return lock ?: &locks->others;
	lock = malloc(sizeof(*lock));
	if (!lock || !dsu_table_put(&locks->all, key, lock)) {
		free(lock);
		model->timeline->out_of_memory = true;
		return &locks->others;
	}
	*lock = (struct dsu_lock){ source, kind, .address = address };
	return lock;
}

/* A release may be among what is missing, so nothing from before a gap is trusted. */
static bool precedes_gap(const struct dsu_model *model, const struct dsu_lock *lock, int64_t ts)
{
	const int64_t *gap =
		dsu_table_get(&model->locks.gaps, (struct dsu_key){ (uintptr_t)lock->source, 0 });

	return gap && ts < *gap;
}

static void set_gap(struct dsu_model *model, const struct dsu_source *memory, int64_t ts)
{
	struct dsu_key key = { (uintptr_t)memory, 0 };
	int64_t *gap = dsu_table_get(&model->locks.gaps, key) ?: malloc(sizeof(*gap));

	if (gap && dsu_table_put(&model->locks.gaps, key, gap)) {
		*gap = ts;
	} else {
		free(gap);
		model->timeline->out_of_memory = true;
	}
}

void dsu_locks_take_gap(struct dsu_model *model, const struct dsu_event *note)
{
	set_gap(model, memory_of(note->source), note->ts);
}

static void hold(const struct dsu_model *model, struct dsu_lock *lock, int64_t ts, bool is_shared)
{
	if (precedes_gap(model, lock, lock->held_since))
		lock->holders = 0;
	if (!lock->holders++)
		lock->held_since = ts;
	lock->is_shared = is_shared;
	lock->is_wanted = model->is_wanted;
}

/* This gives how much of that time lies in the window, without the simulator's lag. */
static int64_t own_time(const struct dsu_model *model, const struct dsu_lock *lock, int64_t begin,
			int64_t end)
{
	begin = MAX(begin, model->window_begin);
	end = MIN(end, model->window_end);
	return dsu_time_in_window(model, begin, end) -
	       (lock->source ? dsu_excluded_between(&model->excluded, lock->source, begin, end) :
			       0);
}

static void count_held(const struct dsu_model *model, struct dsu_lock *lock, int64_t ts)
{
	int64_t ns = own_time(model, lock, lock->held_since, ts);

	if (precedes_gap(model, lock, lock->held_since))
		return;
	dsu_add_ns(&lock->held_total, ns);
	lock->held_max = MAX(lock->held_max, ns);
}

/* The call that lets go is itself a span, which says nothing of what the lock was held for. */
static int32_t span_around(const struct dsu_model *model, const struct dsu_thread *thread)
{
	size_t open = thread->open - (model->is_edge && thread->open);

	return open ? (int32_t)thread->stack.items[open - 1].name : -1;
}

static void release(struct dsu_model *model, struct dsu_lock *lock, struct dsu_thread *thread,
		    int64_t ts, bool selected)
{
	if (!lock->source)
		return;
	lock->released = ts;
	if (!lock->is_shared)
		lock->released_by_writer = ts;
	dsu_thread_assign(&lock->releaser, thread);
	lock->releaser_span = span_around(model, thread);
	if (lock->holders && !--lock->holders && selected)
		count_held(model, lock, ts);
}

static bool was_released(const struct dsu_lock *lock, bool for_reader, int64_t since)
{
	return (for_reader ? lock->released_by_writer : lock->released) > since;
}

static void count_wait(const struct dsu_model *model, const struct dsu_thread *thread, int64_t end)
{
	struct dsu_lock *lock = thread->lock;
	int64_t ns = own_time(model, lock, thread->lock_since, end);

	if (!lock->contended++ || ns > lock->wait_max)
		lock->longest_wait =
			(struct dsu_place){ thread->source, thread->id, thread->lock_since, end };
	dsu_add_ns(&lock->wait_total, ns);
	lock->wait_max = MAX(lock->wait_max, ns);
}

static bool is_timeout(const struct dsu_event *event, uint64_t result)
{
	if (dsu_source_is_on_card(event->source))
		return result == DSU_OS_TIMED_OUT;
	return result == ETIMEDOUT || result == thrd_timedout;
}

bool dsu_lock_is_acquired(const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	uint64_t result = dsu_slot_number(meaning, event, DSU_SLOT_RESULT);

	return meaning->detail == DSU_ACQUIRED_IF_TRUE ? result : !result || result == EOWNERDEAD;
}

static void acquire(struct dsu_model *model, struct dsu_thread *thread,
		    const struct dsu_event *event, const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_lock *lock = thread->lock;
	bool is_shared = meaning->detail == DSU_ACQUIRED_SHARED;
	uint64_t result = dsu_slot_number(meaning, event, DSU_SLOT_RESULT);

	if (!dsu_lock_is_acquired(event, meaning)) {
		lock->failed += selected;
		if (selected && lock->source && is_timeout(event, result))
			count_wait(model, thread, event->ts);
		return;
	}
	hold(model, lock, event->ts, is_shared);
	lock->acquisitions += selected;
	if (!was_released(lock, is_shared, thread->lock_since))
		return;
	dsu_notify(model, lock_wait,
		   &(struct dsu_lock_wait){ lock, thread, thread->lock_since, event->ts });
	if (selected)
		count_wait(model, thread, event->ts);
}

void dsu_locks_take(struct dsu_model *model, const struct dsu_event *event,
		    const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_thread *thread = dsu_thread_of(model, event);
	struct dsu_lock *named = NULL;

	if (!thread)
		return;
	if (meaning->role == DSU_ROLE_LOCK_ACQUIRED || meaning->role == DSU_ROLE_CONDITION_RETURN) {
		if (thread->lock && precedes_gap(model, thread->lock, thread->lock_since))
			thread->lock = NULL;
		if (thread->lock && meaning->role == DSU_ROLE_LOCK_ACQUIRED)
			acquire(model, thread, event, meaning, selected);
		else if (thread->lock)
			hold(model, thread->lock, event->ts, false);
	} else {
		named = find_lock(model, memory_of(event->source), meaning->label,
				  dsu_slot_number(meaning, event, DSU_SLOT_OBJECT));
		if (meaning->role != DSU_ROLE_LOCK_REQUEST)
			release(model, named, thread, event->ts, selected);
		if (meaning->role == DSU_ROLE_UNLOCK)
			return;
	}
	thread->lock = named;
	thread->lock_since = event->ts;
	thread->awaits_lock = meaning->role == DSU_ROLE_LOCK_REQUEST && model->is_wanted;
	thread->awaits_shared = meaning->detail == DSU_ACQUIRED_SHARED;
}

/* This gives the window's end, or the last that is known of the lock's process or cluster. */
static int64_t known_until(const struct dsu_model *model, const struct dsu_lock *lock)
{
	const struct dsu_time_base *clock = lock->source->clock;

	return dsu_source_outlasts(lock->source, model->last_ts) ?
		       model->last_ts :
		       dsu_time_base_map(clock, clock->last_ns);
}

/* A request that is open at the end waits if another has had the lock meanwhile, as in a deadlock. */
static void count_open_wait(const struct dsu_model *model, const struct dsu_thread *thread)
{
	struct dsu_lock *lock = thread->lock;
	bool is_shared = thread->awaits_shared;

	if (!lock || !lock->source || !thread->awaits_lock || thread->life == DSU_ENDED ||
	    precedes_gap(model, lock, thread->lock_since) ||
	    known_until(model, lock) < model->window_begin)
		return;
	if ((lock->holders && !(is_shared && lock->is_shared)) ||
	    was_released(lock, is_shared, thread->lock_since)) {
		count_wait(model, thread, known_until(model, lock));
		lock->is_awaited = true;
	}
}

/* A hold that never ends counts if the trace goes on, or if it keeps another waiting. */
void dsu_locks_finish(struct dsu_model *model)
{
	const struct dsu_thread *thread;

	TAILQ_FOREACH(thread, &model->threads.known, known)
		count_open_wait(model, thread);
	for (size_t i = 0; i < model->locks.all.capacity; i++) {
		struct dsu_lock *lock = model->locks.all.slots[i].value;

		if (lock && lock->holders && lock->is_wanted &&
		    (lock->is_awaited ||
		     (model->is_cut_short && dsu_source_outlasts(lock->source, model->last_ts))))
			count_held(model, lock, known_until(model, lock));
	}
}

/* This gives the lock that was saved, which may be none. @lock is NULL while restoring. */
static struct dsu_lock *copy_lock(struct dsu_checkpoint *checkpoint, struct dsu_lock *lock)
{
	struct dsu_model *model = checkpoint->model;
	const char *kind = dsu_checkpoint_text(checkpoint, lock ? lock->kind : NULL);
	uint64_t address = lock ? lock->address : 0;
	const struct dsu_source *source;

	if (!kind)
		return NULL;
	source = dsu_checkpoint_source(checkpoint, lock ? lock->source : NULL);
	dsu_checkpoint_field(checkpoint, address);
	if (!lock) {
		kind = dsu_timeline_own(model->timeline, strdup(kind));
		model->locks.others.kind = OTHERS;
		lock = source && kind ? find_lock(model, source, kind, address) :
					&model->locks.others;
	}
	dsu_checkpoint_field(checkpoint, lock->holders);
	dsu_checkpoint_field(checkpoint, lock->is_shared);
	dsu_checkpoint_field(checkpoint, lock->is_wanted);
	dsu_checkpoint_field(checkpoint, lock->held_since);
	dsu_checkpoint_field(checkpoint, lock->released);
	dsu_checkpoint_field(checkpoint, lock->released_by_writer);
	dsu_checkpoint_field(checkpoint, lock->releaser_span);
	dsu_thread_assign(&lock->releaser, dsu_checkpoint_thread(checkpoint, lock->releaser));
	return lock;
}

/* A lock that nobody holds or asks for is as good as new, unless a reader may yet let go of it. */
void dsu_locks_checkpoint(struct dsu_checkpoint *checkpoint)
{
	struct dsu_model *model = checkpoint->model;
	const struct dsu_table *all = &model->locks.all;
	struct dsu_thread *thread;

	for (size_t i = 0; !checkpoint->is_restoring && i < all->capacity; i++) {
		struct dsu_lock *lock = all->slots[i].value;

		if (lock && (lock->holders || lock->is_shared))
			copy_lock(checkpoint, lock);
	}
	while (copy_lock(checkpoint, NULL))
		continue;
	TAILQ_FOREACH(thread, &model->threads.known, known)
		thread->lock = copy_lock(checkpoint, thread->lock);
	dsu_vector_for_each(source, &model->timeline->sources) {
		const int64_t *gap = dsu_table_get(&model->locks.gaps,
						   (struct dsu_key){ (uintptr_t)*source, 0 });
		int64_t ts = gap ? *gap : 0;

		if (!dsu_checkpoint_number(checkpoint, gap != NULL))
			continue;
		dsu_checkpoint_field(checkpoint, ts);
		set_gap(model, *source, ts);
	}
}

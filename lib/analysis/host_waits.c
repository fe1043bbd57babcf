// SPDX-License-Identifier: MIT
#include "analysis/history.h"

#define SIGNALS_KEPT 256
/* So many threads may share a lock, and all be found as its holders. */
#define SHARERS_MAX 256

struct hold {
	int64_t end, begin;
	const struct dsu_thread *thread;
	bool is_shared;
};

struct host_signal {
	int64_t ts;
	const struct dsu_thread *thread;
	bool is_for_all, is_taken;
};

/* A lock, a condition, a semaphore, a barrier or a team. It is freed while nothing needs it. */
struct dsu_host_object {
	struct dsu_key key;
	/* The first are over and in the order of their ends. The others have no end yet. */
	DSU_VECTOR(struct hold) holds, open_holds;
	/* The latest is last. */
	DSU_VECTOR(struct host_signal) signals;
	/* These are of a barrier: who has come last so far, and who came last in the round before. */
	struct host_signal latest, releaser;
	uint32_t round;
	/* These are of a team: who has made it, and who has left it last. */
	struct host_signal fork, leave;
	unsigned int users;
	/* A thread has asked for it in vain since it was last let go. */
	bool is_missed;
	/* The history points to it. */
	bool is_kept;
};

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, host.sink);
}

static void free_object(struct dsu_host_object *object)
{
	free(object->holds.items);
	free(object->open_holds.items);
	free(object->signals.items);
	free(object);
}

/* The caller lets go of the result, which is NULL if memory is short. */
static struct dsu_host_object *use_object(struct dsu_request_history *history,
					  const struct dsu_event *event, uint64_t address,
					  bool is_team)
{
	struct dsu_key key = { (uintptr_t)event->source + is_team, address };
	struct dsu_host_object *object = dsu_table_get(&history->host.objects, key);

	if (!object) {
		object = calloc(1, sizeof(*object));
		if (!object || !dsu_table_put(&history->host.objects, key, object)) {
			free(object);
			history->model.timeline->out_of_memory = true;
			return NULL;
		}
		object->key = key;
	}
	object->users++;
	return object;
}

/* @object may be NULL. It has been in use since @begin. */
static void let_go(struct dsu_request_history *history, struct dsu_host_object *object,
		   int64_t begin)
{
	if (!object)
		return;
	object->is_kept |= dsu_history_watches(history, begin, history->model.last_ts);
	if (--object->users || object->is_kept || object->open_holds.count)
		return;
	dsu_table_remove(&history->host.objects, object->key);
	free_object(object);
}

static void begin_hold(struct dsu_request_history *history, struct dsu_host_object *lock,
		       const struct dsu_thread *thread, int64_t ts, bool is_shared)
{
	/* One that excludes the others shows that their releases are missing from the trace. */
	if (lock->open_holds.count == SHARERS_MAX ||
	    (lock->open_holds.count && lock->open_holds.items->thread != thread &&
	     !(is_shared && lock->open_holds.items->is_shared)))
		lock->open_holds.count = 0;
	history->model.timeline->out_of_memory |= !dsu_vector_push(
		&lock->open_holds, (struct hold){ INT64_MAX, ts, thread, is_shared });
}

/* A hold whose begin is missing has lasted since the one before it, as far as anyone can tell. */
static void end_hold(struct dsu_request_history *history, struct dsu_host_object *lock,
		     const struct dsu_thread *thread, int64_t ts)
{
	struct hold hold = { .begin = lock->holds.count ?
					      lock->holds.items[lock->holds.count - 1].end :
					      INT64_MIN,
			     .thread = thread };

	for (size_t i = lock->open_holds.count; i--;) {
		if (lock->open_holds.items[i].thread != thread)
			continue;
		hold = lock->open_holds.items[i];
		memmove(&lock->open_holds.items[i], &lock->open_holds.items[i + 1],
			(--lock->open_holds.count - i) * sizeof(hold));
		break;
	}
	hold.end = ts;
	if ((lock->users > 1 || lock->is_missed) && dsu_history_keeps(history, hold.begin, ts))
		history->model.timeline->out_of_memory |= !dsu_vector_push(&lock->holds, hold);
	lock->is_missed &= lock->open_holds.count != 0;
}

/* A reader that is kept out by other readers stands behind a writer that waits for them. */
static const struct hold *better_hold(const struct hold *best, const struct hold *hold,
				      const struct dsu_thread *waiter, int64_t ts)
{
	return hold->thread != waiter && hold->begin < ts && (!best || hold->begin < best->begin) ?
		       hold :
		       best;
}

const struct dsu_thread *dsu_holder_before(const struct dsu_host_object *lock,
					   const struct dsu_thread *waiter, int64_t ts,
					   int64_t *since)
{
	const struct hold *over = dsu_last_before(&lock->holds, ts), *best = NULL;
	size_t first = over ? over + 1 - lock->holds.items : 0;

	for (size_t i = first; i < MIN(lock->holds.count, first + SHARERS_MAX); i++) {
		const struct hold *hold = &lock->holds.items[i];

		best = better_hold(best, hold, waiter, ts);
		if (!hold->is_shared && hold->thread != waiter && (best || hold->begin >= ts))
			break;
	}
	dsu_vector_for_each(hold, &lock->open_holds)
		best = better_hold(best, hold, waiter, ts);
	*since = MAX(*since, best ? best->begin : over ? over->end : INT64_MIN);
	return best ? best->thread : NULL;
}

static void add_signal(struct dsu_request_history *history, struct dsu_host_object *object,
		       struct host_signal signal)
{
	if (object->signals.count == SIGNALS_KEPT) {
		object->signals.count = SIGNALS_KEPT / 2;
		memcpy(object->signals.items, object->signals.items + SIGNALS_KEPT / 2,
		       SIGNALS_KEPT / 2 * sizeof(signal));
	}
	history->model.timeline->out_of_memory |= !dsu_vector_push(&object->signals, signal);
}

/*
 * A wait is ended by the first signal during it that no other wait has taken, or else by the last.
 * If none came during it, a semaphore was posted before. This gives NULL if the trace has no signal.
 */
static const struct host_signal *take_signal(struct dsu_host_object *object,
					     const struct dsu_host_wait *wait)
{
	struct host_signal *free_during = NULL, *last_during = NULL, *oldest = NULL, *taken;

	for (size_t i = object->signals.count; i--;) {
		struct host_signal *signal = &object->signals.items[i];

		if (signal->ts >= wait->began) {
			last_during = last_during ?: signal;
			free_during = signal->is_taken || signal->is_for_all ? free_during : signal;
		} else if (wait->kind != DSU_AWAIT_SEMAPHORE || last_during || signal->is_taken) {
			break;
		} else {
			oldest = signal;
		}
	}
	taken = free_during ?: last_during ?: oldest;
	if (taken)
		taken->is_taken = true;
	return taken;
}

/* The first to leave a barrier does so before anyone can come for the next round. */
static const struct host_signal *pass_barrier(struct dsu_host_object *barrier,
					      const struct dsu_host_wait *wait)
{
	if (wait->round == barrier->round) {
		barrier->releaser = barrier->latest;
		barrier->round++;
	}
	return &barrier->releaser;
}

static void arrive(struct dsu_request_history *history, const struct host_signal *signal,
		   const struct dsu_thread *thread, const struct dsu_event *event,
		   const struct dsu_host_wait *wait)
{
	static const char *const words[] = {
		[DSU_AWAIT_CONDITION] = "condition", [DSU_AWAIT_SEMAPHORE] = "semaphore",
		[DSU_AWAIT_BARRIER] = "barrier",     [DSU_AWAIT_TEAM] = "team",
		[DSU_AWAIT_THREAD] = "thread",	     [DSU_AWAIT_FUTEX] = "futex",
	};

	if (signal && signal->thread && signal->thread != thread)
		dsu_history_arrive(history, &(struct dsu_arrival){
						    .send_began = signal->ts,
						    .send_ended = signal->ts,
						    .wait_began = wait->first_began,
						    .ts = event->ts,
						    .from = signal->thread,
						    .to = thread,
						    .place = event->source,
						    .object = words[wait->kind],
						    .has_blocked = signal->ts >= wait->first_began,
						    .is_hosts = true,
						    .is_repeat = wait->is_repeat,

					    });
}

static void drop_wait(struct dsu_request_history *history, struct dsu_thread_history *own)
{
	let_go(history, own->wait.object, own->wait.began);
	let_go(history, own->wait.lock, own->wait.began);
	own->wait.object = own->wait.lock = NULL;
	own->wait.kind = DSU_AWAIT_NOTHING;
}

static void await_object(struct dsu_request_history *history, struct dsu_thread_history *own,
			 const struct dsu_event *event, uint64_t address)
{
	struct dsu_host_wait *wait = &own->wait;
	bool is_same = wait->last_address == address;

	wait->object = use_object(history, event, address, wait->kind == DSU_AWAIT_TEAM);
	wait->round = wait->object ? wait->object->round : 0;
	wait->last_address = address;
	if (is_same && wait->kind <= DSU_AWAIT_FUTEX &&
	    (own->edges == wait->last_edges + 1 ||
	     (wait->has_timed_out &&
	      event->ts - wait->last_ended <= wait->last_ns / DSU_PROMPT_PARTS)))
		return;
	wait->first_began = event->ts;
	wait->is_repeat = is_same &&
			  (wait->kind == DSU_AWAIT_CONDITION || wait->kind == DSU_AWAIT_SEMAPHORE);
}

/* A process's ids count in its own namespace, as those of its events do. */
static const struct dsu_thread *joined_by(struct dsu_request_history *history,
					  const struct dsu_event *event,
					  const struct dsu_meaning *meaning)
{
	struct dsu_event its = *event;

	its.thread = dsu_slot_number(meaning, event, DSU_SLOT_THREAD);
	return its.thread ? dsu_thread_of(&history->model, &its) : NULL;
}

/*
 * A thread that tries a lock again has waited for it meanwhile: all the time if it has had no event
 * since it last did, and else while it backed off.
 */
static void note_retry(struct dsu_thread_history *own, uint64_t address)
{
	bool was_silent = own->edges == own->wait.missed_edges + 1;

	for (size_t i = address == own->wait.missed_lock ? own->entries.count : 0;
	     i-- && own->entries.items[i].ts >= own->wait.missed_ts;) {
		if (!was_silent && !own->entries.items[i].ends_by_timer)
			continue;
		dsu_entry_take_wait(&own->entries.items[i], &own->wait);
		own->wait.lock->is_kept = true;
	}
}

static void begin_wait(struct dsu_request_history *history, const struct dsu_thread *thread,
		       struct dsu_thread_history *own, const struct dsu_event *event,
		       const struct dsu_meaning *meaning)
{
	uint64_t address = dsu_slot_number(meaning, event, DSU_SLOT_OBJECT);
	struct dsu_host_wait *wait = &own->wait;

	drop_wait(history, own);
	wait->began = event->ts;
	if (meaning->role == DSU_ROLE_AWAIT) {
		wait->kind = meaning->detail;
		wait->joined = joined_by(history, event, meaning);
		await_object(history, own, event,
			     wait->kind == DSU_AWAIT_TEAM ? wait->team : address);
		if (wait->object)
			wait->object->latest = (struct host_signal){ .ts = event->ts, thread };
		return;
	}
	wait->kind = meaning->role == DSU_ROLE_LOCK_REQUEST ? DSU_AWAIT_LOCK : DSU_AWAIT_CONDITION;
	wait->is_shared = meaning->detail == DSU_ACQUIRED_SHARED;
	wait->lock = use_object(history, event, address, false);
	if (wait->kind == DSU_AWAIT_LOCK && wait->lock) {
		note_retry(own, address);
	} else if (wait->lock) {
		end_hold(history, wait->lock, thread, event->ts);
		await_object(history, own, event,
			     dsu_slot_number(meaning, event, DSU_SLOT_CHANNEL));
	}
}

static void end_request(struct dsu_request_history *history, const struct dsu_thread *thread,
			struct dsu_thread_history *own, const struct dsu_event *event,
			bool has_lock)
{
	struct dsu_host_wait *wait = &own->wait;

	wait->missed_lock = has_lock ? 0 : wait->lock->key.low;
	wait->missed_edges = own->edges;
	wait->missed_ts = event->ts;
	if (has_lock)
		begin_hold(history, wait->lock, thread, event->ts, wait->is_shared);
	else
		wait->lock->is_missed = true;
}

static void end_await(struct dsu_request_history *history, const struct dsu_thread *thread,
		      struct dsu_thread_history *own, const struct dsu_event *event,
		      bool has_failed)
{
	struct dsu_host_wait *wait = &own->wait;

	wait->has_timed_out = has_failed;
	wait->last_edges = own->edges;
	wait->last_ns = event->ts - wait->began;
	wait->last_ended = event->ts;
	if (has_failed)
		dsu_mark_timed_out(own, wait->began);
	/* A thread may do tasks while it waits for its team. */
	if (wait->kind == DSU_AWAIT_TEAM)
		wait->first_began = own->previous_edge;
	if (has_failed)
		return;
	if (wait->kind == DSU_AWAIT_THREAD)
		arrive(history, &(struct host_signal){ .ts = event->ts, wait->joined }, thread,
		       event, wait);
	else if (wait->kind >= DSU_AWAIT_BARRIER)
		arrive(history, pass_barrier(wait->object, wait), thread, event, wait);
	else
		arrive(history, take_signal(wait->object, wait), thread, event, wait);
}

static void end_wait(struct dsu_request_history *history, const struct dsu_thread *thread,
		     struct dsu_thread_history *own, const struct dsu_event *event,
		     const struct dsu_meaning *meaning)
{
	if (own->wait.lock)
		end_request(history, thread, own, event,
			    own->wait.kind != DSU_AWAIT_LOCK ||
				    dsu_lock_is_acquired(event, meaning));
	if (own->wait.object)
		end_await(history, thread, own, event,
			  dsu_slot_number(meaning, event, DSU_SLOT_RESULT));
	drop_wait(history, own);
}

static void take_team(struct dsu_request_history *history, const struct dsu_thread *thread,
		      struct dsu_thread_history *own, const struct dsu_event *event,
		      const struct dsu_meaning *meaning)
{
	const struct host_signal now = { .ts = event->ts, thread };
	struct dsu_host_wait *wait = &own->wait;
	uint64_t *number = meaning->detail == DSU_TEAM_FORK || meaning->detail == DSU_TEAM_JOIN ?
				   &wait->made_team :
				   &wait->team;
	struct dsu_host_wait idle = { DSU_AWAIT_TEAM, .first_began = own->previous_edge };
	struct dsu_host_object *team;

	if (meaning->detail <= DSU_TEAM_ENTER)
		*number = dsu_slot_number(meaning, event, DSU_SLOT_OBJECT);
	team = use_object(history, event, *number, true);
	if (!team)
		return;
	if (meaning->detail == DSU_TEAM_FORK && !team->fork.thread) {
		team->fork = now;
		team->users++;
	} else if (meaning->detail == DSU_TEAM_ENTER) {
		idle.is_repeat = true;
		arrive(history, &team->fork, thread, event, &idle);
	} else if (meaning->detail == DSU_TEAM_LEAVE) {
		team->leave = team->latest = now;
	} else if (meaning->detail == DSU_TEAM_TASKS_DONE) {
		arrive(history, &team->leave, thread, event, &idle);
	} else if (meaning->detail == DSU_TEAM_JOIN && team->fork.thread == thread) {
		arrive(history, &team->leave, thread, event, &idle);
		team->fork.thread = NULL;
		team->users--;
	}
	let_go(history, team, event->ts);
}

static void take_release(struct dsu_request_history *history, const struct dsu_thread *thread,
			 const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_host_object *object =
		use_object(history, event, dsu_slot_number(meaning, event, DSU_SLOT_OBJECT), false);

	if (object && meaning->role == DSU_ROLE_UNLOCK)
		end_hold(history, object, thread, event->ts);
	else if (object)
		add_signal(history, object,
			   (struct host_signal){ event->ts, thread,
						 .is_for_all = meaning->detail == DSU_SIGNAL_ALL });
	let_go(history, object, event->ts);
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_request_history *history = history_of(sink);
	const struct dsu_thread *thread = event->source->kind == DSU_SOURCE_PROCESS ?
						  dsu_thread_of(sink->model, event) :
						  NULL;
	struct dsu_thread_history *own = thread ? dsu_history_of_thread(history, thread) : NULL;

	(void)selected;
	if (!own)
		return;
	switch (meaning->role) {
	case DSU_ROLE_LOCK_REQUEST:
	case DSU_ROLE_CONDITION_WAIT:
	case DSU_ROLE_AWAIT:
		begin_wait(history, thread, own, event, meaning);
		break;
	case DSU_ROLE_UNLOCK:
	case DSU_ROLE_SIGNAL:
		take_release(history, thread, event, meaning);
		break;
	case DSU_ROLE_TEAM:
		take_team(history, thread, own, event, meaning);
		break;
	default:
		end_wait(history, thread, own, event, meaning);
	}
	dsu_entry_take_wait(&own->now, &own->wait);
	own->now.signals = meaning->role == DSU_ROLE_SIGNAL;
}

void dsu_host_waits_init(struct dsu_host_waits *waits, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.meaning = on_meaning,
		.roles = DSU_ROLE_RANGE(LOCK_REQUEST, TEAM),
		.keeps_threads = true,
	};

	*waits = (struct dsu_host_waits){ 0 };
	dsu_vector_for_each(traits, &model->vocabulary->span_traits)
		waits->are_traced |= !!(*traits & DSU_SPAN_OF_THREADS);
	dsu_model_subscribe(model, &waits->sink, &ops);
}

void dsu_host_waits_free(struct dsu_host_waits *waits)
{
	for (size_t i = 0; i < waits->objects.capacity; i++) {
		if (waits->objects.slots[i].value)
			free_object(waits->objects.slots[i].value);
	}
	dsu_table_free(&waits->objects, false);
}

// SPDX-License-Identifier: MIT
#include "model/locks.h"

#include <errno.h>
#include <fnmatch.h>

#define MUTEX "pthread:pthread_mutex_?(try|timed|clock)lock"
#define SPIN "pthread:pthread_spin_?(try)lock"
#define RWLOCK(way) "pthread:pthread_rwlock_?(try|timed|clock)" way "lock"
#define CONDITION "pthread:pthread_cond_?(timed|clock)wait"
#define OMP_LOCK(verb) "openmp:omp_" verb "_?(nest_)lock?(_)"
#define CRITICAL "openmp:GOMP_critical_?(name_)"

static const struct dsu_lock_role {
	const char *pattern;
	enum {
		REQUESTS,
		ACQUIRES,
		ACQUIRES_SHARED,
		ACQUIRES_IF_TRUE,
		RELEASES,
		/* A wait for a condition lets go of its mutex, and comes back with it. */
		LENDS,
		RECLAIMS,
		GAP
	} action;
	/* Of the events that name the lock. */
	const char *kind, *field;
} known_roles[] = {
	{ MUTEX "__in", REQUESTS, "mutex", "mutex" },
	{ SPIN "__in", REQUESTS, "spin lock", "lock" },
	{ RWLOCK("@(rd|wr)") "__in", REQUESTS, "rwlock", "lock" },
	{ OMP_LOCK("@(set|test)") "__in", REQUESTS, "omp lock", "lock" },
	{ CRITICAL "start__in", REQUESTS, "omp critical", "lock" },
	{ "os:lock__in", REQUESTS, "firmware", "lock" },

	{ "@(" MUTEX "|" SPIN "|" RWLOCK("wr") ")__out", .action = ACQUIRES },
	{ "@(" OMP_LOCK("set") "|" CRITICAL "start|os:lock)__out", .action = ACQUIRES },
	{ RWLOCK("rd") "__out", .action = ACQUIRES_SHARED },
	{ OMP_LOCK("test") "__out", .action = ACQUIRES_IF_TRUE },

	{ "pthread:pthread_mutex_unlock__in", RELEASES, "mutex", "mutex" },
	{ "pthread:pthread_spin_unlock__in", RELEASES, "spin lock", "lock" },
	{ "pthread:pthread_rwlock_unlock__in", RELEASES, "rwlock", "lock" },
	{ OMP_LOCK("unset") "__in", RELEASES, "omp lock", "lock" },
	{ CRITICAL "end__in", RELEASES, "omp critical", "lock" },
	{ "os:unlock", RELEASES, "firmware", "lock" },

	{ CONDITION "__in", LENDS, "mutex", "mutex" },
	{ CONDITION "__out", .action = RECLAIMS },
	{ "dsu:@(lost|skipped)", .action = GAP },
};

struct dsu_error *dsu_locks_init(struct dsu_locks *locks, struct dsu_engine *engine)
{
	*locks = (struct dsu_locks){
		.engine = engine,
		.roles = calloc(engine->timeline->classes.count, sizeof(*locks->roles)),
		.others.kind = "all others",
	};
	if (!locks->roles)
		return dsu_no_memory();
	dsu_vector_for_each(class, &engine->timeline->classes) {
		for (size_t i = 0; i < ARRAY_SIZE(known_roles); i++) {
			if (!fnmatch(known_roles[i].pattern, (*class)->name, FNM_EXTMATCH))
				locks->roles[(*class)->index] = &known_roles[i];
		}
	}
	return NULL;
}

void dsu_locks_free(struct dsu_locks *locks)
{
	dsu_table_free(&locks->all, true);
	free(locks->requests.items);
	free(locks->roles);
}

static const struct dsu_source *memory_of(const struct dsu_source *source)
{
	if (!source->card || source->cluster == DSU_NOWHERE)
		return source;
	return dsu_card_source(source->card, source->cluster, DSU_CORE_NONE);
}

static struct dsu_lock *lock_of(struct dsu_locks *locks, const struct dsu_event *event,
				const struct dsu_lock_role *role)
{
	const struct dsu_source *source = memory_of(event->source);
	/* Memory that has held a mutex may later hold a lock of another kind. */
	struct dsu_key key = { (uintptr_t)source ^ dsu_key_of(role->kind, strlen(role->kind)).high,
			       dsu_event_number(event, role->field) };
	struct dsu_lock *lock = dsu_table_get(&locks->all, key);

	if (lock || locks->all.count == DSU_LOCKS_MAX)
		return lock ?: &locks->others;
	lock = malloc(sizeof(*lock));
	if (!lock || !dsu_table_put(&locks->all, key, lock)) {
		free(lock);
		locks->engine->timeline->out_of_memory = true;
		return &locks->others;
	}
	*lock = (struct dsu_lock){ source, role->kind, .address = key.low };
	return lock;
}

/* NULL if memory is short. */
static struct dsu_lock_request *request_of(struct dsu_locks *locks, const struct dsu_event *event)
{
	const struct dsu_thread *thread = dsu_engine_thread(locks->engine, event);

	while (thread && locks->requests.count <= thread->index) {
		if (!dsu_vector_push(&locks->requests, (struct dsu_lock_request){ 0 })) {
			locks->engine->timeline->out_of_memory = true;
			return NULL;
		}
	}
	return thread ? &locks->requests.items[thread->index] : NULL;
}

static void hold(struct dsu_lock *lock, int64_t ts, bool is_shared)
{
	if (!lock->holders++)
		lock->held_since = ts;
	lock->is_shared = is_shared;
}

static void release(struct dsu_lock *lock, int64_t ts, bool selected)
{
	if (!lock->source)
		return;
	lock->released = ts;
	if (!lock->is_shared)
		lock->released_by_writer = ts;
	if (!lock->holders || --lock->holders || !selected)
		return;
	dsu_add_ns(&lock->held_total, ts - lock->held_since);
	lock->held_max = MAX(lock->held_max, ts - lock->held_since);
}

static void acquire(const struct dsu_lock_request *request, const struct dsu_event *event,
		    const struct dsu_lock_role *role, bool selected)
{
	struct dsu_lock *lock = request->lock;
	bool is_shared = role->action == ACQUIRES_SHARED;
	uint64_t result = dsu_event_number(event, "result");

	if (role->action == ACQUIRES_IF_TRUE ? !result : result && result != EOWNERDEAD) {
		lock->failed += selected;
		return;
	}
	hold(lock, event->ts, is_shared);
	lock->acquisitions += selected;
	if (!selected || (is_shared ? lock->released_by_writer : lock->released) <= request->since)
		return;
	lock->contended++;
	dsu_add_ns(&lock->wait_total, event->ts - request->since);
	lock->wait_max = MAX(lock->wait_max, event->ts - request->since);
}

/* A release may be among what is missing. */
static void forget_holders(struct dsu_locks *locks, const struct dsu_source *source)
{
	for (size_t i = 0; i < locks->all.capacity; i++) {
		struct dsu_lock *lock = locks->all.slots[i].value;

		if (lock && lock->source == source)
			lock->holders = 0;
	}
	dsu_vector_for_each(request, &locks->requests) {
		if (request->lock && request->lock->source == source)
			request->lock = NULL;
	}
}

void dsu_locks_take(struct dsu_locks *locks, const struct dsu_event *event, bool selected)
{
	const struct dsu_lock_role *role = locks->roles[event->class->index];
	struct dsu_lock *named = role->field ? lock_of(locks, event, role) : NULL;
	struct dsu_lock_request *request;

	if (role->action == GAP) {
		forget_holders(locks, memory_of(event->source));
		return;
	}
	if (named && role->action != REQUESTS)
		release(named, event->ts, selected);
	request = role->action == RELEASES ? NULL : request_of(locks, event);
	if (!request)
		return;
	if (request->lock && role->action == RECLAIMS)
		hold(request->lock, event->ts, false);
	else if (request->lock && !named)
		acquire(request, event, role, selected);
	*request = (struct dsu_lock_request){ named, event->ts };
}

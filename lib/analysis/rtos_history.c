// SPDX-License-Identifier: MIT
#include "analysis/rtos_signals.h"

static const struct dsu_thread_status no_status = { .ts = INT64_MIN, .interrupt = -1 };

static struct dsu_request_history *history_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_request_history, rtos.sink);
}

void *dsu_search_before(const void *items, size_t count, size_t size, int64_t ts)
{
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (*(const int64_t *)((const char *)items + middle * size) < ts)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? (char *)items + (low - 1) * size : NULL;
}

const struct dsu_thread_status *dsu_status_before(const struct dsu_rtos_history *rtos,
						  const struct dsu_thread *thread, int64_t ts,
						  int64_t *since)
{
	const struct dsu_thread_status *status =
		thread->index < rtos->threads.count ?
			dsu_last_before(&rtos->threads.items[thread->index].statuses, ts) :
			NULL;

	status = status ?: &no_status;
	*since = MAX(*since, status->ts);
	return status;
}

const struct dsu_thread *dsu_tenant_before(const dsu_tenures *tenures, int64_t ts, int64_t *since)
{
	const struct dsu_tenure *tenure = dsu_last_before(tenures, ts);

	*since = MAX(*since, tenure ? tenure->ts : INT64_MIN);
	return tenure ? tenure->thread : NULL;
}

/* The list's last item ends at @item's time. It is replaced unless it has reached into a request. */
#define append(history, vector, item)                                                       \
	do {                                                                                \
		if ((vector)->count &&                                                      \
		    !dsu_history_keeps(history, (vector)->items[(vector)->count - 1].ts,    \
				       (item).ts))                                          \
			(vector)->count--;                                                  \
		(history)->model.timeline->out_of_memory |= !dsu_vector_push(vector, item); \
	} while (0)

void dsu_set_tenant(struct dsu_request_history *history, dsu_tenures *tenures,
		    const struct dsu_thread *thread, int64_t ts)
{
	const struct dsu_tenure tenure = { ts, thread };

	append(history, tenures, tenure);
}

struct dsu_rtos_thread *dsu_rtos_thread_of(struct dsu_request_history *history,
					   const struct dsu_thread *thread)
{
	while (thread && history->rtos.threads.count <= thread->index) {
		if (!dsu_vector_push(&history->rtos.threads, (struct dsu_rtos_thread){ 0 })) {
			history->model.timeline->out_of_memory = true;
			return NULL;
		}
	}
	return thread ? &history->rtos.threads.items[thread->index] : NULL;
}

static struct dsu_thread_status status_of(const struct dsu_rtos_thread *own)
{
	return own->statuses.count ? own->statuses.items[own->statuses.count - 1] : no_status;
}

static void set_status(struct dsu_request_history *history, struct dsu_rtos_thread *own,
		       struct dsu_thread_status status, int64_t ts)
{
	status.ts = ts;
	append(history, &own->statuses, status);
}

static void forget(struct dsu_request_history *history, struct dsu_object_history *object,
		   int64_t ts)
{
	object->queued.count = object->first_queued = object->depth = 0;
	object->taker = object->latest.thread = NULL;
	dsu_set_tenant(history, &object->holders, NULL, ts);
}

static struct dsu_object_history **used_near(struct dsu_request_history *history,
					     const struct dsu_source *source)
{
	return &history->rtos.used[history->model.threads.sources[source->index].scope];
}

/* A release, a message or a switch may be among what is missing. */
static void take_gap(struct dsu_request_history *history, const struct dsu_event *note)
{
	struct dsu_object_history **used = used_near(history, note->source);

	for (; *used; *used = (*used)->next_used) {
		(*used)->is_listed = false;
		forget(history, *used, note->ts);
	}
	dsu_set_tenant(history, &history->rtos.turns[note->source->index], NULL, note->ts);
}

struct dsu_object_history *dsu_object_history_of(struct dsu_request_history *history,
						 const struct dsu_event *event,
						 const struct dsu_meaning *meaning)
{
	uint64_t address = dsu_slot_number(meaning, event, DSU_SLOT_OBJECT);
	const struct dsu_object *object = address || meaning->role != DSU_ROLE_WAIT ?
						  dsu_object_at(&history->model, event, address) :
						  NULL;
	struct dsu_key key = { 0, (uintptr_t)object };
	struct dsu_object_history *own = dsu_table_get(&history->rtos.objects, key);

	if (!object)
		return NULL;
	if (!own) {
		own = calloc(1, sizeof(*own));
		if (!own || !dsu_table_put(&history->rtos.objects, key, own)) {
			free(own);
			history->model.timeline->out_of_memory = true;
			return NULL;
		}
		own->object = object;
	}
	if (own->serial != object->serial) {
		own->serial = object->serial;
		own->is_lock = false;
		forget(history, own, event->ts);
	}
	if (!own->is_listed) {
		own->is_listed = true;
		own->next_used = *used_near(history, event->source);
		*used_near(history, event->source) = own;
	}
	return own;
}

static void on_edge(struct dsu_sink *sink, struct dsu_thread *thread, const struct dsu_event *event,
		    unsigned int traits)
{
	struct dsu_rtos_thread *own = traits & DSU_SPAN_INTERRUPT &&
						      dsu_source_is_on_card(event->source) ?
					      dsu_rtos_thread_of(history_of(sink), thread) :
					      NULL;
	struct dsu_thread_status status;

	if (!own)
		return;
	status = status_of(own);
	status.interrupt_began = dsu_interrupt_began(thread);
	if (thread->open_interrupts)
		status.interrupt = thread->stack.items[dsu_interrupted_spans(thread)].interrupt;
	set_status(history_of(sink), own, status, event->ts);
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct dsu_request_history *history = history_of(sink);
	const struct dsu_event *event = change->event;
	struct dsu_thread_status status;
	struct dsu_rtos_thread *own;

	if (!dsu_source_is_on_card(event->source))
		return;
	dsu_set_tenant(history, &history->rtos.turns[event->source->index], change->next,
		       event->ts);
	own = dsu_rtos_thread_of(history, change->prev);
	/* Only a later event may say that it has slept, and that needs an item to say it of. */
	if (own)
		set_status(history, own, status_of(own), event->ts);
	own = dsu_rtos_thread_of(history, change->next);
	if (!own)
		return;
	status = status_of(own);
	status.object = own->requested;
	status.waits_for = NULL;
	status.is_asleep = status.is_woken = false;
	set_status(history, own, status, event->ts);
}

static const char *words_for(struct dsu_request_history *history, enum dsu_wait_reason reason,
			     const struct dsu_object_history *object)
{
	if (reason == DSU_WAIT_NOTIFICATION)
		return "notification";
	if (reason == DSU_WAIT_SUSPENDED)
		return "suspension";
	if (!object)
		return reason == DSU_WAIT_DELAY ? DSU_WORDS_FOR_DELAY : "";
	if (reason == DSU_WAIT_SEND)
		return dsu_model_text(&history->model, "room in %s",
				      dsu_object_label(&history->model, object->object));
	return dsu_object_label(&history->model, object->object);
}

/* A thread that is made ready has slept since it was switched out, whether that was said or not. */
static void take_ready(struct dsu_request_history *history, const struct dsu_thread *thread,
		       const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_rtos_thread *own = dsu_rtos_thread_of(history, thread);
	struct dsu_thread_status status = status_of(own);
	const char *waited_for = status.waits_for;

	if (thread->state == DSU_RUNNABLE && own->statuses.count && !status.is_woken)
		own->statuses.items[own->statuses.count - 1].is_asleep = true;
	status.object = NULL;
	status.waits_for = NULL;
	status.is_asleep = false;
	status.is_woken = thread->state == DSU_RUNNABLE;
	set_status(history, own, status, event->ts);
	dsu_signal_ready(history, thread, event, meaning, waited_for);
}

static void take_thread(struct dsu_request_history *history, const struct dsu_event *event,
			const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_thread_by_id(
		&history->model, event, dsu_slot_number(meaning, event, DSU_SLOT_THREAD), false);
	struct dsu_rtos_thread *own = dsu_rtos_thread_of(history, thread);
	struct dsu_thread_status status;

	if (!own)
		return;
	if (meaning->role == DSU_ROLE_READY) {
		take_ready(history, thread, event, meaning);
		return;
	}
	status = status_of(own);
	status.has_priority = thread->has_priority;
	status.priority = thread->priority;
	if (meaning->role == DSU_ROLE_WAIT) {
		own->wait = (struct last_wait){ event->ts,
						dsu_object_history_of(history, event, meaning),
						dsu_slot_number(meaning, event, DSU_SLOT_REASON),
						.is_open = true };
		status.object = own->wait.object ?: own->requested;
		status.waits_for = words_for(history, own->wait.reason, own->wait.object);
		status.is_asleep = true;
		status.is_woken = false;
	}
	set_status(history, own, status, event->ts);
}

static void take_lock(struct dsu_request_history *history, const struct dsu_thread *thread,
		      const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_rtos_thread *own = dsu_rtos_thread_of(history, thread);
	struct dsu_object_history *lock =
		meaning->role == DSU_ROLE_LOCK_ACQUIRED && own->requested ? own->requested :
		meaning->fields[DSU_SLOT_OBJECT] ? dsu_object_history_of(history, event, meaning) :
						   NULL;
	struct dsu_thread_status status = status_of(own);

	if (!lock)
		return;
	lock->is_lock = true;
	if (meaning->role == DSU_ROLE_UNLOCK) {
		lock->latest = dsu_signal_of(thread, event);
		dsu_set_tenant(history, &lock->holders, NULL, event->ts);
		return;
	}
	own->requested = meaning->role == DSU_ROLE_LOCK_REQUEST ? lock : NULL;
	own->wait.is_open = false;
	status.object = own->requested;
	set_status(history, own, status, event->ts);
	if (!own->requested && !dsu_slot_number(meaning, event, DSU_SLOT_RESULT))
		dsu_set_tenant(history, &lock->holders, thread, event->ts);
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_request_history *history = history_of(sink);
	uint64_t role = BIT_ULL(meaning ? meaning->role : DSU_ROLE_NOTE);
	const struct dsu_thread *thread;

	(void)selected;
	if (!dsu_source_is_on_card(event->source) && !(role & DSU_ROLE_RANGE(WAKE, WOKEN)))
		return;
	if (!meaning) {
		if (dsu_may_hide(sink->model, event, sink->ops->roles))
			take_gap(history, event);
		return;
	}
	if (role & DSU_SCHEDULING_ROLES) {
		take_thread(history, event, meaning);
		return;
	}
	thread = dsu_thread_of(sink->model, event);
	if (!dsu_rtos_thread_of(history, thread))
		return;
	history->rtos.has_waits = true;
	if (role & DSU_ROLE_RANGE(LOCK_REQUEST, UNLOCK))
		take_lock(history, thread, event, meaning);
	else
		dsu_signal_take(history, thread, event, meaning);
}

struct dsu_error *dsu_rtos_history_init(struct dsu_rtos_history *rtos, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.context_switch = on_switch,
		.edge = on_edge,
		.meaning = on_meaning,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_RANGE(PRIORITY, WAIT) |
			 DSU_ROLE_RANGE(READY, WOKEN) | DSU_ROLE_RANGE(LOCK_REQUEST, UNLOCK) |
			 DSU_ROLE_RANGE(GIVE, NOTIFIED),
		.needs_interrupts = true,
		.keeps_threads = true,
	};
	size_t count = model->timeline->sources.count + 1;

	*rtos = (struct dsu_rtos_history){ .turns = calloc(count, sizeof(*rtos->turns)),
					   .used = calloc(count, sizeof(void *)) };
	if (!rtos->turns || !rtos->used)
		return dsu_no_memory();
	dsu_model_subscribe(model, &rtos->sink, &ops);
	return NULL;
}

void dsu_rtos_history_free(struct dsu_rtos_history *rtos)
{
	for (size_t i = 0; rtos->sink.model && i < rtos->sink.model->timeline->sources.count; i++)
		free(rtos->turns[i].items);
	dsu_vector_for_each(own, &rtos->threads) {
		free(own->statuses.items);
		free(own->notifications.items);
	}
	for (size_t i = 0; i < rtos->objects.capacity; i++) {
		struct dsu_object_history *object = rtos->objects.slots[i].value;

		if (object) {
			free(object->holders.items);
			free(object->queued.items);
		}
	}
	dsu_table_free(&rtos->objects, true);
	free(rtos->threads.items);
	free(rtos->turns);
	free(rtos->used);
}

// SPDX-License-Identifier: MIT
#include "analysis/history.h"

/* Of a queue that holds more, the older half is forgotten. */
#define QUEUED_MAX 65536

struct dsu_rtos_thread {
	DSU_VECTOR(struct dsu_thread_status) statuses;
	/* This is its latest wait, until the call that has made it returns. */
	struct last_wait {
		int64_t ts;
		const struct dsu_object_history *object;
		enum dsu_wait_reason reason;
		bool is_open;
	} wait;
	/* It has asked for this lock. */
	struct dsu_object_history *requested;
	/* These are the first notification since it last got one, and the latest of all. */
	struct dsu_signal first_notification, latest_notification;
};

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

static void set_tenant(struct dsu_request_history *history, dsu_tenures *tenures,
		       const struct dsu_thread *thread, int64_t ts)
{
	const struct dsu_tenure tenure = { ts, thread };

	append(history, tenures, tenure);
}

/* This gives NULL if @thread is, or if memory is short. Another call may move what it gives. */
static struct dsu_rtos_thread *own_part(struct dsu_request_history *history,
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

static int64_t interrupt_began(const struct dsu_thread *thread)
{
	for (size_t i = 0; thread->open_interrupts && i < thread->open; i++) {
		if (thread->stack.items[i].traits & DSU_SPAN_INTERRUPT)
			return thread->stack.items[i].begin.ts;
	}
	return DSU_NOT_IN_INTERRUPT;
}

static void forget(struct dsu_request_history *history, struct dsu_object_history *object,
		   int64_t ts)
{
	object->queued.count = object->first_queued = object->depth = 0;
	object->taker = object->latest.thread = NULL;
	set_tenant(history, &object->holders, NULL, ts);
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
	set_tenant(history, &history->rtos.turns[note->source->index], NULL, note->ts);
}

/* This gives NULL if the event names no object, or there is no room for it. */
static struct dsu_object_history *object_of(struct dsu_request_history *history,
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

static const char *label_of(struct dsu_request_history *history,
			    const struct dsu_object_history *object)
{
	return dsu_object_label(&history->model, object->object);
}

static void on_edge(struct dsu_sink *sink, struct dsu_thread *thread, const struct dsu_event *event,
		    unsigned int traits)
{
	struct dsu_rtos_thread *own = traits & DSU_SPAN_INTERRUPT &&
						      dsu_source_is_on_card(event->source) ?
					      own_part(history_of(sink), thread) :
					      NULL;
	struct dsu_thread_status status;

	if (!own)
		return;
	status = status_of(own);
	status.interrupt_began = interrupt_began(thread);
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
	set_tenant(history, &history->rtos.turns[event->source->index], change->next, event->ts);
	own = own_part(history, change->prev);
	/* Only a later event may say that it has slept, and that needs an item to say it of. */
	if (own)
		set_status(history, own, status_of(own), event->ts);
	own = own_part(history, change->next);
	if (!own)
		return;
	status = status_of(own);
	status.object = own->requested;
	status.waits_for = NULL;
	status.is_asleep = status.is_woken = false;
	set_status(history, own, status, event->ts);
}

static struct dsu_signal signal_of(const struct dsu_thread *thread, const struct dsu_event *event)
{
	return (struct dsu_signal){ event->ts, interrupt_began(thread), thread };
}

static struct dsu_arrival arrival_of(const struct dsu_signal *signal, const struct dsu_thread *to,
				     const struct dsu_event *event)
{
	return (struct dsu_arrival){ .send_began = signal->ts,
				     .send_ended = signal->ts,
				     .wait_began = event->ts,
				     .ts = event->ts,
				     .from = signal->thread,
				     .to = to,
				     .place = event->source,
				     .interrupt_began = signal->interrupt_began };
}

static const char *words_for(struct dsu_request_history *history, enum dsu_wait_reason reason,
			     const struct dsu_object_history *object)
{
	if (reason == DSU_WAIT_NOTIFICATION)
		return "notification";
	if (reason == DSU_WAIT_SUSPENDED)
		return "suspension";
	if (!object)
		return reason == DSU_WAIT_DELAY ? "delay" : "";
	if (reason == DSU_WAIT_SEND)
		return dsu_model_text(&history->model, "room in %s", label_of(history, object));
	return label_of(history, object);
}

/* A thread that is made ready has slept since it was switched out, whether that was said or not. */
static void take_ready(struct dsu_request_history *history, const struct dsu_thread *thread,
		       const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	const struct dsu_thread *waker = dsu_thread_of(&history->model, event);
	uint64_t reason = dsu_slot_number(meaning, event, DSU_SLOT_REASON);
	struct dsu_rtos_thread *own = own_part(history, thread);
	struct dsu_thread_status status = status_of(own);
	struct dsu_signal signal;
	struct dsu_arrival arrival;

	if (thread->state == DSU_RUNNABLE && own->statuses.count && !status.is_woken)
		own->statuses.items[own->statuses.count - 1].is_asleep = true;
	status.object = NULL;
	status.waits_for = NULL;
	status.is_asleep = false;
	status.is_woken = thread->state == DSU_RUNNABLE;
	set_status(history, own, status, event->ts);
	/* The holders of a lock explain a wait for it. */
	if (!waker || reason == DSU_READY_UNKNOWN || reason == DSU_READY_TIMEOUT ||
	    (own->wait.is_open && own->wait.object && own->wait.object->is_lock) ||
	    (own->wait.is_open && own->wait.reason == DSU_WAIT_LOCK))
		return;
	signal = signal_of(waker, event);
	arrival = arrival_of(&signal, thread, event);
	arrival.has_blocked = own->wait.is_open;
	arrival.wait_began = own->wait.is_open ? own->wait.ts : event->ts;
	dsu_history_arrive(history, &arrival);
}

static void take_thread(struct dsu_request_history *history, const struct dsu_event *event,
			const struct dsu_meaning *meaning)
{
	const struct dsu_thread *thread = dsu_thread_by_id(
		&history->model, event, dsu_slot_number(meaning, event, DSU_SLOT_THREAD), false);
	struct dsu_rtos_thread *own = own_part(history, thread);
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
		own->wait = (struct last_wait){ event->ts, object_of(history, event, meaning),
						dsu_slot_number(meaning, event, DSU_SLOT_REASON),
						true };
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
	struct dsu_rtos_thread *own = own_part(history, thread);
	struct dsu_object_history *lock =
		meaning->role == DSU_ROLE_LOCK_ACQUIRED && own->requested ? own->requested :
		meaning->fields[DSU_SLOT_OBJECT] ? object_of(history, event, meaning) :
						   NULL;
	struct dsu_thread_status status = status_of(own);

	if (!lock)
		return;
	lock->is_lock = true;
	if (meaning->role == DSU_ROLE_UNLOCK) {
		lock->latest = signal_of(thread, event);
		set_tenant(history, &lock->holders, NULL, event->ts);
		return;
	}
	own->requested = meaning->role == DSU_ROLE_LOCK_REQUEST ? lock : NULL;
	own->wait.is_open = false;
	status.object = own->requested;
	set_status(history, own, status, event->ts);
	if (!own->requested && !dsu_slot_number(meaning, event, DSU_SLOT_RESULT))
		set_tenant(history, &lock->holders, thread, event->ts);
}

/* Only the call that gives a semaphore shows whether its last taker has held it as a lock. */
static void follow_holder(struct dsu_request_history *history, struct dsu_object_history *object,
			  const struct dsu_thread *thread, const struct dsu_event *event,
			  bool takes)
{
	const struct dsu_thread *caller = thread->open_interrupts ? NULL : thread;

	object->is_lock = dsu_semaphore_is_lock(object->object);
	if (!takes && object->taker && object->holders.count)
		object->holders.items[object->holders.count - 1].thread =
			object->is_lock ? object->taker : NULL;
	object->taker = takes ? caller : NULL;
	set_tenant(history, &object->holders, object->is_lock ? object->taker : NULL, event->ts);
}

static void put(struct dsu_request_history *history, struct dsu_object_history *object,
		struct dsu_signal signal)
{
	uint32_t depth = object->object->depth;
	bool is_stream = object->object->kind == DSU_OBJECT_STREAM;

	if (object->queued.count - object->first_queued == QUEUED_MAX)
		object->first_queued += QUEUED_MAX / 2;
	if (object->first_queued > object->queued.count / 2) {
		object->queued.count -= object->first_queued;
		memmove(object->queued.items, object->queued.items + object->first_queued,
			object->queued.count * sizeof(*object->queued.items));
		object->first_queued = 0;
	}
	object->put += is_stream && depth > object->depth ? depth - object->depth : 1;
	history->model.timeline->out_of_memory |=
		!dsu_vector_push(&object->queued, (struct dsu_queued){ signal, object->put });
}

/*
 * The depth that a call leaves says which unit it has taken last, if they leave in the order in which
 * they came. This gives the signal that has put that unit in, or NULL if the trace lacks it.
 */
static const struct dsu_signal *get(struct dsu_object_history *object)
{
	uint64_t taken = object->put - object->object->depth;

	if (object->put <= object->object->depth)
		return NULL;
	while (object->first_queued < object->queued.count &&
	       object->queued.items[object->first_queued].end < taken)
		object->first_queued++;
	if (object->first_queued == object->queued.count ||
	    (object->object->kind != DSU_OBJECT_STREAM &&
	     object->queued.items[object->first_queued].end != taken))
		return NULL;
	return &object->queued.items[object->first_queued].signal;
}

/* The thread's call has ended. @signal is NULL if it has got nothing, and @object for a notification. */
static void end_call(struct dsu_request_history *history, const struct dsu_thread *thread,
		     const struct dsu_event *event, const struct dsu_object_history *object,
		     const struct dsu_signal *signal, int64_t wait_began)
{
	struct dsu_rtos_thread *own = own_part(history, thread);
	bool has_blocked =
		!thread->open_interrupts && own->wait.is_open &&
		(object ? own->wait.object == object : own->wait.reason == DSU_WAIT_NOTIFICATION);
	struct dsu_arrival arrival;

	own->wait.is_open &= thread->open_interrupts != 0;
	if (!signal || !signal->thread)
		return;
	arrival = arrival_of(signal, thread, event);
	arrival.has_blocked = has_blocked && signal->ts >= own->wait.ts;
	arrival.wait_began = has_blocked ? own->wait.ts : wait_began;
	if (arrival.wait_began != INT64_MIN)
		arrival.object = object ? label_of(history, object) : "notification";
	dsu_history_arrive(history, &arrival);
}

static void take_call(struct dsu_request_history *history, const struct dsu_thread *thread,
		      const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_object_history *object = object_of(history, event, meaning);
	bool has_failed = dsu_slot_number(meaning, event, DSU_SLOT_RESULT);
	bool gets = meaning->role == DSU_ROLE_TAKE || meaning->role == DSU_ROLE_RECEIVE;

	if (!object)
		return;
	if (meaning->role == DSU_ROLE_WAKE) {
		object->latest = signal_of(thread, event);
		return;
	}
	if (meaning->role == DSU_ROLE_WOKEN) {
		end_call(history, thread, event, object, &object->latest, INT64_MIN);
		return;
	}
	if (!has_failed && !gets)
		put(history, object, signal_of(thread, event));
	end_call(history, thread, event, object,
		 gets && !has_failed && !object->is_lock ? get(object) : NULL, event->ts);
	if (!has_failed && meaning->role <= DSU_ROLE_TAKE)
		follow_holder(history, object, thread, event, gets);
	object->depth = object->object->depth;
}

static void take_notification(struct dsu_request_history *history, const struct dsu_thread *thread,
			      const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_rtos_thread *own;
	struct dsu_signal signal;

	if (meaning->role == DSU_ROLE_NOTIFIED) {
		own = own_part(history, thread);
		signal = own->first_notification.thread ? own->first_notification :
							  own->latest_notification;
		own->first_notification.thread = NULL;
		end_call(history, thread, event, NULL,
			 dsu_slot_number(meaning, event, DSU_SLOT_RESULT) ? NULL : &signal,
			 event->ts);
		return;
	}
	own = own_part(history,
		       dsu_thread_by_id(&history->model, event,
					dsu_slot_number(meaning, event, DSU_SLOT_THREAD), false));
	if (!own)
		return;
	own->latest_notification = signal_of(thread, event);
	if (!own->first_notification.thread ||
	    (own->wait.is_open && own->wait.reason == DSU_WAIT_NOTIFICATION &&
	     own->first_notification.ts < own->wait.ts))
		own->first_notification = own->latest_notification;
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
	if (!own_part(history, thread))
		return;
	if (role & DSU_ROLE_RANGE(LOCK_REQUEST, UNLOCK))
		take_lock(history, thread, event, meaning);
	else if (role & DSU_ROLE_RANGE(NOTIFY, NOTIFIED))
		take_notification(history, thread, event, meaning);
	else
		take_call(history, thread, event, meaning);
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
	dsu_vector_for_each(own, &rtos->threads)
		free(own->statuses.items);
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

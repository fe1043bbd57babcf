// SPDX-License-Identifier: MIT
/* Which give, send or notification has ended which wait of firmware's. */
#include "analysis/rtos_signals.h"

/* Of a queue that holds more, the older half is forgotten. */
#define QUEUED_MAX 65536
#define NOTIFICATIONS_KEPT 256

struct dsu_signal dsu_signal_of(const struct dsu_thread *thread, const struct dsu_event *event)
{
	return (struct dsu_signal){ event->ts, dsu_interrupt_began(thread), thread };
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

/* This gives the notification that has so many after it, or NULL. */
static const struct dsu_signal *notification(const struct dsu_rtos_thread *own, size_t later)
{
	if (later >= MIN(own->notification_count, NOTIFICATIONS_KEPT))
		return NULL;
	return &own->notifications
			.items[(own->notification_count - 1 - later) % NOTIFICATIONS_KEPT];
}

/* Other flags may be set, or other notifications come, before the thread gets to run. */
static void note_cause(struct dsu_rtos_thread *own)
{
	const struct dsu_signal *latest = own->wait.reason == DSU_WAIT_NOTIFICATION ?
						  notification(own, 0) :
					  own->wait.object ? &own->wait.object->latest :
							     NULL;

	if (own->wait.is_open && latest && latest->ts >= own->wait.ts)
		own->wait.cause = *latest;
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
	dsu_set_tenant(history, &object->holders, object->is_lock ? object->taker : NULL,
		       event->ts);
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
	struct dsu_rtos_thread *own = dsu_rtos_thread_of(history, thread);
	bool has_blocked =
		!thread->open_interrupts && own->wait.is_open &&
		(object ? own->wait.object == object : own->wait.reason == DSU_WAIT_NOTIFICATION);
	struct dsu_arrival arrival;

	own->wait.is_open &= thread->open_interrupts != 0;
	if (signal && has_blocked && own->wait.cause.thread)
		signal = &own->wait.cause;
	if (!signal || !signal->thread)
		return;
	arrival = arrival_of(signal, thread, event);
	arrival.has_blocked = has_blocked && signal->ts >= own->wait.ts;
	arrival.wait_began = has_blocked ? own->wait.ts : wait_began;
	if (arrival.wait_began != INT64_MIN)
		arrival.object = object ? dsu_object_label(&history->model, object->object) :
					  "notification";
	dsu_history_arrive(history, &arrival);
}

static void take_call(struct dsu_request_history *history, const struct dsu_thread *thread,
		      const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_object_history *object = dsu_object_history_of(history, event, meaning);
	bool has_failed = dsu_slot_number(meaning, event, DSU_SLOT_RESULT);
	bool gets = meaning->role == DSU_ROLE_TAKE || meaning->role == DSU_ROLE_RECEIVE;

	if (!object)
		return;
	if (meaning->role == DSU_ROLE_WAKE) {
		object->latest = dsu_signal_of(thread, event);
		return;
	}
	if (meaning->role == DSU_ROLE_WOKEN) {
		end_call(history, thread, event, object, &object->latest, INT64_MIN);
		return;
	}
	if (!has_failed && !gets)
		put(history, object, dsu_signal_of(thread, event));
	end_call(history, thread, event, object,
		 gets && !has_failed && !object->is_lock ? get(object) : NULL, event->ts);
	if (!has_failed && meaning->role <= DSU_ROLE_TAKE)
		follow_holder(history, object, thread, event, gets);
	object->depth = object->object->depth;
}

static void take_notify(struct dsu_request_history *history, const struct dsu_thread *thread,
			const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	uint32_t id = dsu_slot_number(meaning, event, DSU_SLOT_THREAD);
	struct dsu_rtos_thread *own =
		dsu_rtos_thread_of(history, dsu_thread_by_id(&history->model, event, id, false));

	/* The ring grows as it first fills, since most threads of a long trace may get only one. */
	if (own && own->notification_count < NOTIFICATIONS_KEPT &&
	    !dsu_vector_extend(&own->notifications, 1))
		history->model.timeline->out_of_memory = true;
	else if (own)
		own->notifications.items[own->notification_count++ % NOTIFICATIONS_KEPT] =
			dsu_signal_of(thread, event);
}

/* A call either takes notifications one by one, or collects all since the one before. */
static void take_notified(struct dsu_request_history *history, const struct dsu_thread *thread,
			  const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	struct dsu_rtos_thread *own = dsu_rtos_thread_of(history, thread);
	size_t left = (uint32_t)dsu_slot_number(meaning, event, DSU_SLOT_DEPTH);
	size_t fresh = MIN(own->notification_count - own->notifications_seen, NOTIFICATIONS_KEPT);
	const struct dsu_signal *signal =
		notification(own, left || own->has_backlog || !fresh ? left : fresh - 1);

	own->notifications_seen = own->notification_count;
	own->has_backlog = left;
	end_call(history, thread, event, NULL,
		 dsu_slot_number(meaning, event, DSU_SLOT_RESULT) ? NULL : signal, event->ts);
}

void dsu_signal_ready(struct dsu_request_history *history, const struct dsu_thread *thread,
		      const struct dsu_event *event, const struct dsu_meaning *meaning,
		      const char *waited_for)
{
	const struct dsu_thread *waker = dsu_thread_of(&history->model, event);
	uint64_t reason = dsu_slot_number(meaning, event, DSU_SLOT_REASON);
	struct dsu_rtos_thread *own = dsu_rtos_thread_of(history, thread);
	struct dsu_signal signal;
	struct dsu_arrival arrival;

	note_cause(own);
	/* The holders of a lock explain a wait for it. */
	if (!waker || reason == DSU_READY_UNKNOWN || reason == DSU_READY_TIMEOUT ||
	    (own->wait.is_open && own->wait.object && own->wait.object->is_lock) ||
	    (own->wait.is_open && own->wait.reason == DSU_WAIT_LOCK))
		return;
	signal = dsu_signal_of(waker, event);
	arrival = arrival_of(&signal, thread, event);
	arrival.has_blocked = own->wait.is_open;
	arrival.object = own->wait.is_open ? waited_for : NULL;
	arrival.wait_began = own->wait.is_open ? own->wait.ts : event->ts;
	dsu_history_arrive(history, &arrival);
}

void dsu_signal_take(struct dsu_request_history *history, const struct dsu_thread *thread,
		     const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	if (meaning->role == DSU_ROLE_NOTIFY)
		take_notify(history, thread, event, meaning);
	else if (meaning->role == DSU_ROLE_NOTIFIED)
		take_notified(history, thread, event, meaning);
	else
		take_call(history, thread, event, meaning);
}

// SPDX-License-Identifier: MIT
/* What a scheduler's events say: which threads there are, and which run, wait or sleep. */
#include "model/accounting.h"

/* These bits of Linux's prev_state say why a thread sleeps. */
#define SLEEP_STATES 0xff
/* Since Linux 4.14 one of the first two says that it is dead, and before that one of the others. */
#define DEAD_STATES 0x30
#define OLD_DEAD_STATES 0xc0
/* With one of these, the others only say what may end the sleep. */
#define WAITING_STATES 0x3

void dsu_enter_state(struct dsu_model *model, struct dsu_thread *thread, enum dsu_thread_state next,
		     const struct dsu_event *event)
{
	if (!thread)
		return;
	if (next == DSU_RUNNING && thread->open_interrupts && !dsu_source_is_on_card(event->source))
		next = DSU_INTERRUPTED;
	if (thread->state == next) {
		thread->state_since = thread->state_since ?: event->ts;
		return;
	}
	dsu_account(model, thread, event->ts, 0);
	dsu_notify(model, state, thread, next, event);
	thread->state = next;
	thread->state_since = event->ts;
}

/* A host's idle threads have no state, so for them this gives NULL. */
static struct dsu_thread *thread_in(struct dsu_model *model, const struct dsu_event *event,
				    const struct dsu_meaning *meaning, enum dsu_slot slot,
				    bool is_alive)
{
	uint32_t id = dsu_slot_number(meaning, event, slot);

	/* A process's ids count in its own namespace, and a child may have had the same. */
	if (unlikely(event->source->kind == DSU_SOURCE_PROCESS) && event->class->note && id) {
		struct dsu_event own = *event;

		own.thread = id;
		return dsu_model_thread(model, &own, is_alive);
	}
	return id || dsu_source_is_on_card(event->source) ?
		       dsu_thread_by_id(model, event, id, is_alive) :
		       NULL;
}

static void take_name(struct dsu_model *model, struct dsu_thread *thread,
		      const struct dsu_event *event, const struct dsu_meaning *meaning,
		      enum dsu_slot slot)
{
	if (meaning->fields[slot])
		dsu_thread_set_name(model, thread, dsu_slot_text(meaning, event, slot),
				    DSU_NAMED_BY_EVENT);
}

/* Firmware's threads never come back from an exit, so the id is another's by now. */
static struct dsu_thread *successor(struct dsu_model *model, const struct dsu_event *event,
				    struct dsu_thread *thread)
{
	if (!thread || thread->life != DSU_EXITING || event->source->domain == DSU_DOMAIN_KERNEL)
		return thread;
	dsu_thread_end(model, thread, thread->exited);
	return dsu_thread_by_id(model, event, thread->id, true);
}

/* Until a CPU's first switch nothing has said whose its events are. */
static void claim_unknown(struct dsu_model *model, struct dsu_thread *thread,
			  const struct dsu_event *event)
{
	struct dsu_thread *unknown = model->threads.sources[event->source->index].unknown;

	if (!unknown || !unknown->open || dsu_source_is_on_card(event->source))
		return;
	if (thread->open)
		dsu_spans_cut(model, unknown, event->ts, 0);
	else
		dsu_spans_hand_over(unknown, thread);
}

static bool *reports_waits(struct dsu_model *model, const struct dsu_source *source)
{
	return &model->sources[model->threads.sources[source->index].scope].reports_waits;
}

/* If a scheduler reports each wait, then a thread that leaves without one has been preempted. */
static enum dsu_thread_state state_when_out(struct dsu_model *model, const struct dsu_event *event,
					    const struct dsu_thread *thread)
{
	if (thread->is_waiting)
		return DSU_ASLEEP;
	/* Thread 0 may be no more than the boot, which never comes back. */
	return (thread->id || thread->has_priority) && *reports_waits(model, event->source) ?
		       DSU_RUNNABLE :
		       DSU_SWITCHED_OUT;
}

/* @prev is NULL if the CPU was idle. This gives whether the thread has run for the last time. */
static bool switch_out(struct dsu_model *model, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, struct dsu_thread *prev)
{
	struct dsu_source_threads *here = &model->threads.sources[event->source->index];
	const struct dsu_value *state = dsu_slot(meaning, event, DSU_SLOT_STATE);
	uint64_t bits = dsu_value_unsigned(state);
	struct dsu_thread *leaving = prev ?: here->unknown;

	if (prev && !model->sources[event->source->index].has_switched)
		claim_unknown(model, prev, event);
	if (leaving && leaving->open_interrupts)
		dsu_spans_cut_only(model, leaving, event->ts, DSU_SPAN_ATOMIC);
	if (!prev)
		return false;
	if (!state) {
		dsu_enter_state(model, prev, state_when_out(model, event, prev), event);
		return prev->life == DSU_EXITING;
	}
	dsu_enter_state(model, prev, bits & SLEEP_STATES ? DSU_ASLEEP : DSU_RUNNABLE, event);
	return bits & DEAD_STATES ||
	       (prev->life == DSU_EXITING && bits & OLD_DEAD_STATES && !(bits & WAITING_STATES));
}

/* Firmware may report one switch twice: by the hook, and by an event of its own. */
static bool repeats_switch(struct dsu_model *model, const struct dsu_event *event,
			   const struct dsu_meaning *meaning)
{
	const struct dsu_thread *running = model->threads.sources[event->source->index].running;
	bool leaves = meaning->role == DSU_ROLE_SWITCH_OUT;
	enum dsu_slot slot = meaning->role == DSU_ROLE_SWITCH ? DSU_SLOT_TO : DSU_SLOT_THREAD;

	return running && meaning->is_declared != model->sources[event->source->index].own_switch &&
	       (running->id == dsu_slot_number(meaning, event, slot)) != leaves;
}

static void take_switch(struct dsu_model *model, const struct dsu_event *event,
			const struct dsu_meaning *meaning)
{
	struct dsu_source_threads *here = &model->threads.sources[event->source->index];
	struct dsu_source_state *source = &model->sources[event->source->index];
	bool is_whole = meaning->role == DSU_ROLE_SWITCH, ends = false;
	struct dsu_switch change = { .event = event };

	if (unlikely(repeats_switch(model, event, meaning)))
		return;
	/* A merged window begins with a switch that stands for the last one before it. */
	source->own_switch = meaning->is_declared ||
			     (model->vocabulary->has_own_switches &&
			      !strcmp(event->class->name, DSU_CARRIED_RUNS));
	if (source->own_switch)
		dsu_thread_assign(&here->latest, NULL);
	if (meaning->role != DSU_ROLE_SWITCH_IN) {
		change.prev = dsu_thread_hold(thread_in(
			model, event, meaning, is_whole ? DSU_SLOT_FROM : DSU_SLOT_THREAD, false));
		take_name(model, change.prev, event, meaning,
			  is_whole ? DSU_SLOT_FROM_NAME : DSU_SLOT_NAME);
		if (change.prev && change.prev->life == DSU_ENDED)
			dsu_thread_assign(&change.prev, NULL);
		ends = switch_out(model, event, meaning, change.prev);
	}
	if (meaning->role != DSU_ROLE_SWITCH_OUT) {
		change.next = thread_in(model, event, meaning,
					is_whole ? DSU_SLOT_TO : DSU_SLOT_THREAD, true);
		change.next = successor(model, event, change.next);
		take_name(model, change.next, event, meaning,
			  is_whole ? DSU_SLOT_TO_NAME : DSU_SLOT_NAME);
		dsu_enter_state(model, change.next, DSU_RUNNING, event);
		if (change.next)
			change.next->is_waiting = false;
		if (change.next && dsu_source_is_on_card(event->source))
			dsu_thread_move(model, change.next, event->source);
	}
	change.is_first = !source->has_switched;
	source->has_switched = true;
	dsu_notify(model, context_switch, &change);
	dsu_thread_assign(&here->running, change.next);
	if (ends)
		dsu_thread_end(model, change.prev, event->ts);
	dsu_thread_release(change.prev);
}

static void take_ready(struct dsu_model *model, const struct dsu_event *event,
		       const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, true);

	take_name(model, thread, event, meaning, DSU_SLOT_NAME);
	if (thread)
		thread->is_waiting = false;
	/* One that the scheduler has not mentioned yet may be running, if it has had events. */
	if (thread &&
	    (thread->state == DSU_ASLEEP || thread->state == DSU_SWITCHED_OUT ||
	     (!thread->state_since && !thread->stack.count && thread->id != event->thread)))
		dsu_enter_state(model, thread, DSU_RUNNABLE, event);
}

/* A thread that runs goes on until it is switched out. Another may be suspended. */
static void take_wait(struct dsu_model *model, const struct dsu_event *event,
		      const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, true);

	if (!thread || !dsu_source_is_on_card(event->source))
		return;
	*reports_waits(model, event->source) = thread->is_waiting = true;
	if (thread->state > DSU_INTERRUPTED)
		dsu_enter_state(model, thread, DSU_ASLEEP, event);
}

static void take_priority(struct dsu_model *model, const struct dsu_event *event,
			  const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, true);

	if (!thread)
		return;
	dsu_notify(model, priority, thread, event);
	thread->has_priority = true;
	thread->priority = (int32_t)dsu_slot_number(meaning, event, DSU_SLOT_PRIORITY);
	thread->base_priority = meaning->fields[DSU_SLOT_BASE] ?
					(int32_t)dsu_slot_number(meaning, event, DSU_SLOT_BASE) :
					thread->priority;
	thread->lower_runs_first = dsu_slot_number(meaning, event, DSU_SLOT_ORDER) ==
				   DSU_LOWER_RUNS_FIRST;
}

/* A wait may be among the events that are lost, or its tracepoint may have been switched off. */
void dsu_scheduling_take_note(struct dsu_model *model, const struct dsu_event *note)
{
	if (dsu_may_hide(model, note, DSU_ROLE_BIT(WAIT) | DSU_ROLE_BIT(READY)))
		*reports_waits(model, note->source) = false;
}

/* LTTng lists a new thread's ids from the outermost namespace to its own. */
static uint64_t last_number(const struct dsu_value *value)
{
	if (value && value->type == DSU_TYPE_ARRAY)
		value += value->span - 1;
	return dsu_value_unsigned(value);
}

static void describe(struct dsu_model *model, struct dsu_thread *thread,
		     const struct dsu_event *event, const struct dsu_meaning *meaning)
{
	if (!thread)
		return;
	/* In ftrace's words a thread's own id is its pid. */
	if (meaning->fields[DSU_SLOT_PID] != meaning->fields[DSU_SLOT_THREAD])
		thread->pid = thread->pid ?: dsu_slot_number(meaning, event, DSU_SLOT_PID);
	dsu_thread_alias(model, thread, dsu_slot_number(meaning, event, DSU_SLOT_NAMESPACE),
			 last_number(dsu_slot(meaning, event, DSU_SLOT_LOCAL_THREAD)));
	take_name(model, thread, event, meaning, DSU_SLOT_NAME);
}

static void take_start(struct dsu_model *model, const struct dsu_event *event,
		       const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, true);

	/* Firmware may name a thread, make it ready or switch to it before it says that it starts. */
	if (thread && thread->id &&
	    (thread->has_started || thread->life == DSU_EXITING ||
	     (thread->id != event->thread && (thread->stack.count || thread->state == DSU_ASLEEP ||
					      thread->state == DSU_SWITCHED_OUT)))) {
		dsu_thread_end(model, thread,
			       thread->life == DSU_EXITING ? thread->exited : event->ts);
		thread = dsu_thread_by_id(model, event, thread->id, true);
	}
	if (thread)
		thread->has_started = true;
	describe(model, thread, event, meaning);
}

static void take_end(struct dsu_model *model, const struct dsu_event *event,
		     const struct dsu_meaning *meaning)
{
	uint32_t id = dsu_slot_number(meaning, event, DSU_SLOT_THREAD);
	struct dsu_thread *thread = dsu_known_thread(model, event->source, id);

	if (meaning->detail == DSU_END_IS_PAST) {
		if (event->source->kind == DSU_SOURCE_PROCESS)
			thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, false);
		if (thread) {
			thread->is_past = true;
			dsu_thread_end(model, thread, event->ts);
		}
		return;
	}
	if (meaning->detail == DSU_END_IS_LATE) {
		/* By now the id may be another's, and that one has not exited. */
		if (thread && thread->life == DSU_EXITING)
			dsu_thread_end(model, thread, thread->exited);
		return;
	}
	thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, false);
	if (!thread || thread->life != DSU_ALIVE)
		return;
	if (id == event->thread || event->source->domain == DSU_DOMAIN_KERNEL ||
	    (thread->state_since && thread->state <= DSU_INTERRUPTED)) {
		thread->life = DSU_EXITING;
		thread->exited = event->ts;
	} else {
		dsu_thread_end(model, thread, event->ts);
	}
}

void dsu_scheduling_take(struct dsu_model *model, const struct dsu_event *event,
			 const struct dsu_meaning *meaning)
{
	struct dsu_thread *thread;

	switch (meaning->role) {
	case DSU_ROLE_THREAD_START:
		take_start(model, event, meaning);
		break;
	case DSU_ROLE_THREAD_END:
		take_end(model, event, meaning);
		break;
	case DSU_ROLE_THREAD_NAME:
		thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, true);
		describe(model, successor(model, event, thread), event, meaning);
		break;
	case DSU_ROLE_EXEC:
		thread = thread_in(model, event, meaning, DSU_SLOT_THREAD, true);
		if (thread)
			dsu_spans_cut(model, thread, event->ts, DSU_SPAN_IN_KERNEL);
		break;
	case DSU_ROLE_PRIORITY:
		take_priority(model, event, meaning);
		break;
	case DSU_ROLE_WAIT:
		take_wait(model, event, meaning);
		break;
	case DSU_ROLE_READY:
		take_ready(model, event, meaning);
		break;
	default:
		take_switch(model, event, meaning);
	}
}

// SPDX-License-Identifier: MIT
/* What each thread is doing, and where its spans' time goes. */
#include "model/model.h"

#include <fnmatch.h>
#include <stdio.h>

#define JUMPS_KEPT 65536
/* The bits of sched_switch's prev_state that say why a thread sleeps. */
#define SLEEP_STATES 0xff

enum dsu_os_role dsu_os_role_of(const struct dsu_class *class)
{
	static const struct {
		const char *pattern;
		enum dsu_os_role role;
	} roles[] = {
		{ "os:context_switch", DSU_OS_CONTEXT_SWITCH },
		{ "os:thread_name", DSU_OS_THREAD_NAME },
		{ "sched_switch", DSU_OS_SCHED_SWITCH },
		{ "sched_wak@(ing|eup|eup_new)", DSU_OS_SCHED_WAKING },
		{ "@(irq_handler|?(irq_)softirq|x86_irq_vectors_*)_entry", DSU_OS_IRQ_ENTRY },
		{ "@(irq_handler|?(irq_)softirq|x86_irq_vectors_*)_exit", DSU_OS_IRQ_EXIT },
		{ "dsu:stall", DSU_OS_STALL },
		{ "dsu:sim_lag", DSU_OS_SIM_LAG },
	};

	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		if (!fnmatch(roles[i].pattern, class->name, FNM_EXTMATCH))
			return roles[i].role;
	}
	return DSU_OS_NONE;
}

static void spread(struct dsu_thread *thread, size_t spans, enum dsu_spent kind, int64_t ns)
{
	for (size_t i = 0; ns && i < spans; i++)
		thread->stack.items[i].spent[kind] += ns;
}

size_t dsu_interrupted_spans(const struct dsu_engine *engine, const struct dsu_thread *thread)
{
	size_t count = thread->open_interrupts ? thread->open - 1 : 0;

	while (count && (int32_t)thread->stack.items[count].name != engine->irq_span)
		count--;
	return count;
}

/* Share out the time up to @ts, of which the last @stalled were a stall. */
static void account(struct dsu_engine *engine, struct dsu_thread *thread, int64_t ts,
		    int64_t stalled)
{
	const struct dsu_card *card = thread->source->card;
	int64_t lag_total = card ? engine->lags[card->index].total : 0;
	int64_t ns = thread->open ? ts - thread->accounted_until : 0;
	int64_t lag = MIN(lag_total - thread->lag_accounted, ns);

	thread->accounted_until = ts;
	thread->lag_accounted = lag_total;
	if (!ns)
		return;
	stalled = MIN(stalled, ns - lag);
	ns -= lag + stalled;
	spread(thread, thread->open, DSU_SPENT_SIM_LAG, lag);
	spread(thread, thread->open, DSU_SPENT_STALLED, stalled);
	if (likely(thread->state == DSU_RUNNING)) {
		thread->stack.items[thread->open - 1].spent[DSU_SPENT_SELF] += ns;
		spread(thread, dsu_interrupted_spans(engine, thread), DSU_SPENT_INTERRUPTED, ns);
	} else {
		spread(thread, thread->open,
		       thread->state == DSU_INTERRUPTED ? DSU_SPENT_INTERRUPTED :
							  DSU_SPENT_SWITCHED_OUT,
		       ns);
	}
}

/* @thread may be NULL. */
static void enter(struct dsu_engine *engine, struct dsu_thread *thread, enum dsu_thread_state next,
		  const struct dsu_event *event)
{
	if (!thread)
		return;
	if (thread->state == next) {
		thread->state_since = thread->state_since ?: event->ts;
		return;
	}
	account(engine, thread, event->ts, 0);
	if (engine->listener->state)
		engine->listener->state(engine, thread, next, event);
	thread->state = next;
	thread->state_since = event->ts;
}

static void name_thread(struct dsu_thread *thread, const char *name)
{
	if (thread && *name)
		snprintf(thread->name, sizeof(thread->name), "%s", name);
}

void dsu_states_settle(struct dsu_engine *engine, struct dsu_thread *thread,
		       const struct dsu_event *event)
{
	if (unlikely(thread->state > DSU_INTERRUPTED))
		enter(engine, thread, DSU_RUNNING, event);
	if (unlikely(!event->source->card && !*thread->name))
		name_thread(thread, event->source->process ? dsu_process_thread_name(event) :
							     dsu_event_text(event, "procname"));
	account(engine, thread, event->ts, 0);
}

/* The host's idle threads have no state: NULL. */
static struct dsu_thread *thread_in(struct dsu_engine *engine, const struct dsu_event *event,
				    const char *field)
{
	uint32_t id = field ? dsu_event_number(event, field) : event->thread;

	return id || event->source->card ? dsu_spans_thread(&engine->spans, event->source, id) :
					   NULL;
}

static void switch_on_host(struct dsu_engine *engine, const struct dsu_event *event)
{
	struct dsu_thread *prev = thread_in(engine, event, "prev_tid"),
			  *next = thread_in(engine, event, "next_tid");

	name_thread(prev, dsu_event_text(event, "prev_comm"));
	name_thread(next, dsu_event_text(event, "next_comm"));
	engine->cpus[event->source->index].irq_depth = 0;
	enter(engine, prev,
	      dsu_event_number(event, "prev_state") & SLEEP_STATES ? DSU_ASLEEP : DSU_RUNNABLE,
	      event);
	enter(engine, next, DSU_RUNNING, event);
}

static void wake_on_host(struct dsu_engine *engine, const struct dsu_event *event)
{
	struct dsu_thread *thread = thread_in(engine, event, "tid");

	if (thread && thread->state == DSU_ASLEEP)
		enter(engine, thread, DSU_RUNNABLE, event);
}

static void interrupt_on_host(struct dsu_engine *engine, const struct dsu_event *event, bool entry)
{
	struct dsu_cpu *cpu = &engine->cpus[event->source->index];

	if (entry && !cpu->irq_depth++) {
		cpu->irq_since = event->ts;
		enter(engine, thread_in(engine, event, NULL), DSU_INTERRUPTED, event);
	} else if (!entry && cpu->irq_depth && !--cpu->irq_depth) {
		enter(engine, thread_in(engine, event, NULL), DSU_RUNNING, event);
	}
}

static void note_stall(struct dsu_engine *engine, const struct dsu_event *note)
{
	struct dsu_thread *thread = dsu_engine_thread(engine, note);

	if (!thread)
		return;
	account(engine, thread, note->ts, dsu_note_duration(note));
	if (engine->listener->stall)
		engine->listener->stall(engine, thread, note->ts - dsu_note_duration(note), note);
}

static void note_jump(struct dsu_engine *engine, const struct dsu_event *note)
{
	struct dsu_lag *lag = &engine->lags[note->source->card->index];
	struct dsu_jump jump = { note->ts - dsu_note_duration(note), note->ts, lag->total };

	if (lag->jumps.count)
		jump.begin = MAX(jump.begin, lag->jumps.items[lag->jumps.count - 1].end);
	if (lag->jumps.count == 2 * JUMPS_KEPT) {
		lag->jumps.count = JUMPS_KEPT;
		memcpy(lag->jumps.items, lag->jumps.items + JUMPS_KEPT, JUMPS_KEPT * sizeof(jump));
	}
	lag->total += jump.end - jump.begin;
	engine->timeline->out_of_memory |= !dsu_vector_push(&lag->jumps, jump);
}

void dsu_states_feed(struct dsu_engine *engine, const struct dsu_event *event,
		     enum dsu_os_role role)
{
	switch (role) {
	case DSU_OS_CONTEXT_SWITCH:
		enter(engine, thread_in(engine, event, "prev"), DSU_SWITCHED_OUT, event);
		enter(engine, thread_in(engine, event, "next"), DSU_RUNNING, event);
		break;
	case DSU_OS_THREAD_NAME:
		name_thread(thread_in(engine, event, "thread"), dsu_event_text(event, "name"));
		break;
	case DSU_OS_SCHED_SWITCH:
		switch_on_host(engine, event);
		break;
	case DSU_OS_SCHED_WAKING:
		wake_on_host(engine, event);
		break;
	case DSU_OS_IRQ_ENTRY:
	case DSU_OS_IRQ_EXIT:
		interrupt_on_host(engine, event, role == DSU_OS_IRQ_ENTRY);
		break;
	case DSU_OS_STALL:
		note_stall(engine, event);
		break;
	default:
		if (event->source->card)
			note_jump(engine, event);
	}
}

static int64_t lag_until(const struct dsu_lag *lag, int64_t ts)
{
	size_t low = 0, high = lag->jumps.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (lag->jumps.items[middle].end <= ts)
			low = middle + 1;
		else
			high = middle;
	}
	if (low == lag->jumps.count)
		return lag->total;
	return lag->jumps.items[low].total_before + MAX(ts - lag->jumps.items[low].begin, 0);
}

int64_t dsu_engine_lag(const struct dsu_engine *engine, const struct dsu_card *card, int64_t begin,
		       int64_t end)
{
	if (!card || end <= begin)
		return 0;
	return lag_until(&engine->lags[card->index], end) -
	       lag_until(&engine->lags[card->index], begin);
}

int64_t dsu_engine_flow_lag(const struct dsu_engine *engine, const struct dsu_flow *flow)
{
	const struct dsu_flow_end *cause = &flow->ends[DSU_CAUSE],
				  *effect = &flow->ends[DSU_EFFECT];

	return dsu_engine_lag(engine, cause->source->card ?: effect->source->card, cause->ts,
			      effect->ts);
}

// SPDX-License-Identifier: MIT
/* What kind of step a thread's time makes. */
#include "analysis/path.h"

static enum dsu_step_kind kind_on_host(const struct dsu_request_history *history,
				       const struct dsu_entry *entry,
				       const struct dsu_transit *transit)
{
	unsigned int traits = dsu_traits_of(history, entry->span);
	bool is_users = !(traits & (DSU_SPAN_IN_LIBRARY | DSU_SPAN_IN_DRIVER));

	if (entry->state == DSU_RUNNABLE)
		return entry->waking ? DSU_STEP_WAKE_UP : DSU_STEP_CPU_WAIT;
	if (transit && (entry->state == DSU_ASLEEP || !history->knows_scheduling || is_users))
		return transit->kind;
	if (entry->awaits > DSU_AWAIT_LOCK)
		return DSU_STEP_BLOCKED;
	if (entry->state == DSU_ASLEEP)
		return DSU_STEP_ASLEEP;
	if (is_users)
		return DSU_STEP_PROGRAM;
	return traits & DSU_SPAN_IN_DRIVER ? DSU_STEP_DRIVER : DSU_STEP_LIBRARY;
}

static enum dsu_step_kind kind_of(const struct dsu_request_history *history,
				  const struct dsu_thread *thread, const struct dsu_entry *entry,
				  const struct dsu_transit *transit)
{
	/* Whatever keeps a receiver from a message that is there, but for the scheduler. */
	if (transit && transit->kind == DSU_STEP_QUEUE && entry->state != DSU_RUNNABLE)
		return DSU_STEP_QUEUE;
	if (transit && transit->kind == DSU_STEP_TURN)
		return DSU_STEP_TURN;
	if (entry->state == DSU_INTERRUPTED)
		return DSU_STEP_INTERRUPT;
	if (entry->state == DSU_STALLED)
		return DSU_STEP_STALL;
	if (entry->is_locked_out)
		return DSU_STEP_LOCK;
	if (!dsu_source_is_on_card(thread->source))
		return kind_on_host(history, entry, transit);
	if (entry->state == DSU_SWITCHED_OUT)
		return DSU_STEP_SWITCHED_OUT;
	return transit ? transit->kind : DSU_STEP_FIRMWARE;
}

static struct dsu_step step_for(const struct dsu_request_history *history,
				const struct dsu_thread *thread, const struct dsu_entry *entry,
				const struct dsu_transit *transit)
{
	struct dsu_step step = {
		.kind = kind_of(history, thread, entry, transit),
		.what = dsu_name_of(history, entry->span),
		.source = entry->source ?: thread->source,
		.thread = thread,
	};

	if (transit && step.kind == transit->kind)
		step.what = transit->what;
	/* In which span the scheduler or an interrupt struck is chance. */
	else if (step.kind == DSU_STEP_CPU_WAIT || step.kind == DSU_STEP_WAKE_UP ||
		 (step.kind == DSU_STEP_INTERRUPT && !dsu_source_is_on_card(step.source)))
		step.what = "";
	if (step.kind == DSU_STEP_LOCK || step.kind == DSU_STEP_CPU_WAIT)
		step.rival = entry->rival;
	if (step.kind == DSU_STEP_QUEUE && transit && transit->is_of_object)
		step.rival = thread;
	if ((step.kind == DSU_STEP_TURN || step.rival == thread) && entry->span >= 0) {
		step.rival = thread;
		step.rival_span = dsu_name_of(history, entry->span);
	}
	if (step.kind == DSU_STEP_LOCK && entry->rival_span >= 0)
		step.rival_span = dsu_name_of(history, entry->rival_span);
	return step;
}

/* A wait for a condition needs its mutex only once the signal has come. */
static void find_holder(const struct dsu_request_history *history, struct dsu_step *step,
			const struct dsu_entry *entry, const struct dsu_transit *transit,
			int64_t ts, int64_t *since)
{
	const struct dsu_thread *holder =
		entry->awaits == DSU_AWAIT_LOCK || (transit && transit->kind == DSU_STEP_WAKE_UP) ?
			dsu_holder_before(entry->lock, step->thread, ts, since) :
			NULL;
	int32_t span;

	if (!holder)
		return;
	span = dsu_entry_before(history, holder, ts, &(int64_t){ 0 })->span;
	step->kind = DSU_STEP_LOCK;
	step->what = dsu_name_of(history, entry->span);
	step->rival = step->blocker = holder;
	step->rival_span = span < 0 ? NULL : dsu_name_of(history, span);
}

struct dsu_step dsu_step_before(struct dsu_request_history *history,
				const struct dsu_thread *thread, const struct dsu_transit *transit,
				int64_t ts, int64_t *since)
{
	const struct dsu_entry *entry = dsu_entry_before(history, thread, ts, since);
	struct dsu_step step = step_for(history, thread, entry, transit);

	if (dsu_source_is_on_card(step.source)) {
		dsu_explain_firmware_step(history, &step, entry, transit, ts, since);
		step.blocker = step.kind == DSU_STEP_LOCK ? step.rival : NULL;
	} else if (entry->lock && step.kind != DSU_STEP_QUEUE) {
		find_holder(history, &step, entry, transit, ts, since);
	}
	if (transit && transit->kind == DSU_STEP_QUEUE)
		step.blocker = thread;
	step.card = dsu_source_card(step.source) ?:
			    transit && step.kind == transit->kind && step.kind != DSU_STEP_QUEUE ?
			    transit->card :
			    NULL;
	return step;
}

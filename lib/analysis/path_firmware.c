// SPDX-License-Identifier: MIT
/* What firmware's hooks add to a step: whose lock it waited for, and who had the core. */
#include "analysis/path.h"

#include "analysis/inversions.h"

/* The moment just before @ts is looked at. All that has been found holds from @since on. */
struct look {
	struct dsu_request_history *history;
	int64_t ts, since;
};

static const struct dsu_thread_status *status_of(struct look *look, const struct dsu_thread *thread)
{
	return dsu_status_before(&look->history->rtos, thread, look->ts, &look->since);
}

/* This gives the thread that has the core for which @entry's thread waits, or NULL. */
static const struct dsu_thread *runner_of(struct look *look, const struct dsu_entry *entry)
{
	return entry->source ? dsu_tenant_before(&look->history->rtos.turns[entry->source->index],
						 look->ts, &look->since) :
			       NULL;
}

/* This gives the thread at the end of the chain of holders, or NULL if @waiter waits for no lock. */
static const struct dsu_thread *last_holder(struct look *look, const struct dsu_thread *waiter,
					    const struct dsu_object **held)
{
	const struct dsu_thread *holder = NULL, *next = waiter;

	for (int i = 0; i < DSU_HOLDERS_MAX; i++) {
		const struct dsu_object_history *lock = status_of(look, next)->object;

		next = lock ? dsu_tenant_before(&lock->holders, look->ts, &look->since) : NULL;
		if (!next || next == waiter || next == holder)
			break;
		holder = next;
		*held = lock->object;
	}
	return holder;
}

static bool is_inversion(struct look *look, const struct dsu_step *step)
{
	const struct dsu_thread_status *waiter = status_of(look, step->thread),
				       *holder = status_of(look, step->holder),
				       *runner = status_of(look, step->rival);

	return waiter->has_priority && holder->has_priority && runner->has_priority &&
	       dsu_urgency(step->rival, runner->priority) <
		       dsu_urgency(step->thread, waiter->priority) &&
	       dsu_urgency(step->rival, runner->priority) >=
		       dsu_urgency(step->holder, holder->priority);
}

/* A lock that no event has described keeps the name of the span in which it is waited for. */
static void name_lock(struct look *look, struct dsu_step *step, const struct dsu_object *held)
{
	struct dsu_model *model = &look->history->model;
	const struct dsu_object *lock = status_of(look, step->thread)->object->object;

	if (held != lock)
		step->what = dsu_model_text(model, "%s, via %s", dsu_object_label(model, lock),
					    dsu_object_label(model, held));
	else if (lock->kind != DSU_OBJECT_OTHER || *lock->name)
		step->what = dsu_object_label(model, lock);
}

static void explain_lock(struct look *look, struct dsu_step *step, const struct dsu_thread *holder)
{
	struct dsu_model *model = &look->history->model;
	const struct dsu_entry *entry =
		dsu_entry_before(look->history, holder, look->ts, &look->since);
	const struct dsu_thread *runner = entry->state == DSU_SWITCHED_OUT &&
							  !status_of(look, holder)->is_asleep ?
						  runner_of(look, entry) :
						  NULL;

	if (runner && runner != holder && runner != step->thread) {
		step->holder = holder;
		step->rival = runner;
		step->rival_span = NULL;
		step->source = entry->source;
		step->kind = is_inversion(look, step) ? DSU_STEP_INVERSION : DSU_STEP_HOLDER_OUT;
	} else if (step->kind != DSU_STEP_LOCK || step->rival != holder) {
		step->kind = DSU_STEP_LOCK;
		step->rival = holder;
		step->rival_span = entry->span < 0 ? NULL : dsu_span_name(model, entry->span);
	}
}

static void name_interrupt(struct look *look, struct dsu_step *step)
{
	int64_t number = status_of(look, step->thread)->interrupt;
	const char *name =
		number < 0 ? NULL : dsu_interrupt_name(&look->history->model, step->source, number);

	step->what = name ?: step->what;
}

static void explain(struct look *look, struct dsu_step *step, const struct dsu_entry *entry,
		    const struct dsu_transit *transit)
{
	const struct dsu_thread_status *status = status_of(look, step->thread);
	const struct dsu_object *held = status->object ? status->object->object : NULL;
	const struct dsu_thread *holder = held ? last_holder(look, step->thread, &held) : NULL;
	/* Without the switches, only its wait says that it does not run. */
	bool is_out = entry->state == DSU_SWITCHED_OUT ||
		      (status->waits_for &&
		       !look->history->model.sources[step->source->index].has_switched);

	if (holder || (held && step->kind == DSU_STEP_LOCK))
		name_lock(look, step, held);
	if (holder) {
		explain_lock(look, step, holder);
	} else if (!is_out || (step->kind == DSU_STEP_LOCK && !status->is_woken)) {
		return;
	} else if (!status->is_asleep) {
		step->kind = DSU_STEP_SWITCHED_OUT;
		step->what = entry->span < 0 ? "" :
					       dsu_span_name(&look->history->model, entry->span);
		step->rival = runner_of(look, entry);
		step->rival_span = NULL;
	} else if (status->waits_for && transit && transit->kind == DSU_STEP_QUEUE) {
		step->rival_span = status->waits_for;
	} else if (status->waits_for && transit) {
		step->kind = transit->kind;
		step->what = transit->what;
	} else if (status->waits_for) {
		step->kind = DSU_STEP_BLOCKED;
		step->what = status->waits_for;
		step->rival = NULL;
		step->rival_span = NULL;
	}
}

void dsu_explain_firmware_step(struct dsu_request_history *history, struct dsu_step *step,
			       const struct dsu_entry *entry, const struct dsu_transit *transit,
			       int64_t ts, int64_t *since)
{
	struct look look = { history, ts, *since };

	if (step->kind == DSU_STEP_INTERRUPT)
		name_interrupt(&look, step);
	else if (step->kind == DSU_STEP_FIRMWARE || step->kind == DSU_STEP_LOCK ||
		 step->kind == DSU_STEP_SWITCHED_OUT ||
		 (step->kind == DSU_STEP_QUEUE && transit->is_of_object))
		explain(&look, step, entry, transit);
	*since = look.since;
}

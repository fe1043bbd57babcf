// SPDX-License-Identifier: MIT
/* Carrying over what holds where a merged window begins: threads, scheduling, spans and objects. */
#include "export/merged_kept.h"

static bool keeps_events_of(const struct dsu_merged_state *state, const struct dsu_source *source)
{
	return state->model.reading->selection.sources[source->index];
}

/* After a loss nothing is known of a thread until the scheduler speaks of it again. */
static bool is_scheduled(const struct dsu_merged_state *state, const struct dsu_thread *thread,
			 const struct dsu_source *place)
{
	return thread && place && thread->life != DSU_ENDED && thread->state_since &&
	       thread->state_since > dsu_kept_scope(state, place)->unsure_until &&
	       keeps_events_of(state, place);
}

static void carry_waiting(struct dsu_merged_state *state, const struct dsu_thread *thread,
			  int64_t ts)
{
	const struct dsu_kept_thread *kept =
		dsu_table_get(&state->threads, (struct dsu_key){ 0, (uintptr_t)thread });
	const struct dsu_value reason = { .name = "state",
					  .type = DSU_TYPE_UNSIGNED,
					  .bits = thread->state == DSU_ASLEEP };

	if (!kept || thread->state <= DSU_INTERRUPTED || !is_scheduled(state, thread, kept->place))
		return;
	/* A wait that began before the scheduler reported readiness still does so. */
	ts -= thread->state_since < dsu_kept_scope(state, kept->place)->first_ready.ts;
	dsu_carry_about(state, thread, (struct dsu_event){ .ts = ts, .source = kept->place },
			DSU_CARRIED_WAITS, thread->state == DSU_SWITCHED_OUT ? NULL : &reason,
			DSU_CARRIED_STATE);
}

/* This shows that the scheduler reports readiness. As a thread says it of itself, it changes no state. */
static void carry_readiness(struct dsu_merged_state *state, struct dsu_event ready, int64_t ts)
{
	const struct dsu_value thread = { .name = "thread",
					  .type = DSU_TYPE_UNSIGNED,
					  .last = true,
					  .span = 1,
					  .bits = ready.thread };

	ready.ts = ts;
	if (ready.source)
		dsu_carry_made(state, &ready, DSU_CARRIED_READY, &thread, DSU_CARRIED_STATE);
}

/* A thread that leaves a CPU leaves it idle, so those that run come last. */
static void carry_scheduling(struct dsu_merged_state *state, int64_t ts)
{
	const struct dsu_model *model = &state->model;
	const struct dsu_thread *thread;

	dsu_vector_for_each(source, &model->timeline->sources) {
		const struct dsu_source_state *seen = &model->sources[(*source)->index];
		const struct dsu_event here = { .ts = ts - 1, .source = *source };

		carry_readiness(state, state->sources[(*source)->index].first_ready, ts);
		if (!keeps_events_of(state, *source) || (*source)->kind == DSU_SOURCE_PROCESS)
			continue;
		if (seen->has_switched && !dsu_source_is_on_card(*source))
			dsu_carry_about(state, NULL, here, DSU_CARRIED_RUNS, NULL,
					DSU_CARRIED_STATE);
		else if (seen->precedes_window && !seen->has_switched)
			dsu_carry_made(state, &here, DSU_CARRIED_ACTIVE, NULL, DSU_CARRIED_STATE);
	}
	TAILQ_FOREACH(thread, &model->threads.known, known)
		carry_waiting(state, thread, ts);
	dsu_vector_for_each(source, &model->timeline->sources) {
		thread = model->threads.sources[(*source)->index].running;
		if (is_scheduled(state, thread, *source) && thread->state <= DSU_INTERRUPTED)
			dsu_carry_about(state, thread,
					(struct dsu_event){ .ts = ts, .source = *source },
					DSU_CARRIED_RUNS, NULL, DSU_CARRIED_STATE);
	}
}

/* A wait counts as contention only if the lock was let go of during it. */
static void carry_release(struct dsu_merged_state *state, const struct dsu_thread *waiter)
{
	const struct dsu_lock *lock = waiter->lock;
	const struct dsu_kept_thread *kept;

	if (!lock || lock->holders || lock->released <= waiter->lock_since)
		return;
	kept = dsu_kept_thread_of(state, lock->releaser);
	if (kept && kept->release.count && dsu_copied_event(&kept->release)->ts == lock->released)
		dsu_carry_kept(state, &kept->release, DSU_CARRIED_STATE);
}

/* clang-format off */
#define NUMBER(field, value) { field, DSU_TYPE_UNSIGNED, .span = 1, .bits = (value) }
#define SIGNED(field, value) { field, DSU_TYPE_SIGNED, .span = 1, .integer = (value) }
#define LAST_TEXT(field, value) { field, DSU_TYPE_STRING, .last = true, .span = 1, .string = (value) }
/* clang-format on */

static void carry_priority(struct dsu_merged_state *state, const struct dsu_thread *thread,
			   int64_t ts)
{
	struct dsu_value fields[] = { NUMBER("thread", thread->id),
				      SIGNED("priority", thread->priority),
				      SIGNED("base", thread->base_priority),
				      NUMBER("order", thread->lower_runs_first) };

	fields[ARRAY_SIZE(fields) - 1].last = true;
	if (thread->has_priority)
		dsu_carry_made(state,
			       &(struct dsu_event){ .ts = ts,
						    .source = thread->source,
						    .generation = thread->generation },
			       dsu_notes[DSU_NOTE_THREAD_PRIORITY].name, fields, DSU_CARRIED_NAME);
}

/* What is carried over lies on a source that has events, so that the merged trace has it too. */
static const struct dsu_source *place_in(const struct dsu_merged_state *state,
					 const struct dsu_source *memory)
{
	for (unsigned int i = 0; i < memory->child_count; i++) {
		if (keeps_events_of(state, memory->children[i]))
			return memory->children[i];
	}
	return keeps_events_of(state, memory) ? memory : NULL;
}

static void carry_object(struct dsu_merged_state *state, const struct dsu_object *object,
			 int64_t ts)
{
	struct dsu_event event = { .ts = ts,
				   .source = place_in(state, object->source),
				   .generation = object->generation };
	const struct dsu_value fields[] = { NUMBER("depth", object->depth),
					    NUMBER("object", object->address),
					    NUMBER("kind", object->kind),
					    NUMBER("capacity", object->capacity),
					    LAST_TEXT("name", object->name) };
	bool has_depth = state->keeps_depths && object->has_depth &&
			 object->depth_since > dsu_kept_scope(state, object->source)->unsure_until;

	if (event.source && !object->is_deleted && !object->pid)
		dsu_carry_made(state, &event,
			       has_depth ? DSU_CARRIED_DEPTH : dsu_notes[DSU_NOTE_OBJECT].name,
			       fields + !has_depth, DSU_CARRIED_NAME);
}

static void carry_objects(struct dsu_merged_state *state, int64_t ts)
{
	const struct dsu_objects *objects = &state->model.objects;

	for (size_t i = 0; i < objects->all.capacity; i++) {
		if (objects->all.slots[i].value)
			carry_object(state, objects->all.slots[i].value, ts);
	}
	for (size_t i = 0; i < objects->interrupt_names.capacity; i++) {
		const struct dsu_named_interrupt *named = objects->interrupt_names.slots[i].value;
		const struct dsu_source *place = named ? place_in(state, named->source) : NULL;

		if (place)
			dsu_carry_made(state, &(struct dsu_event){ .ts = ts, .source = place },
				       dsu_notes[DSU_NOTE_IRQ_NAME].name,
				       (const struct dsu_value[]){ NUMBER("irq", named->number),
								   LAST_TEXT("name", named->name) },
				       DSU_CARRIED_NAME);
	}
}

static void carry_thread(struct dsu_merged_state *state, const struct dsu_thread *thread,
			 int64_t ts)
{
	const struct dsu_kept_thread *kept =
		dsu_table_get(&state->threads, (struct dsu_key){ 0, (uintptr_t)thread });

	if (thread->life == DSU_ENDED)
		return;
	if (kept) {
		dsu_carry_kept(state, &kept->start, DSU_CARRIED_NAME);
		dsu_carry_kept(state, &kept->description, DSU_CARRIED_NAME);
	}
	dsu_carry_name(state, thread, ts);
	carry_priority(state, thread, ts);
	carry_release(state, thread);
	/* A request that begins a span is carried over as that. */
	if (kept && thread->lock && kept->lock == thread->lock && kept->request.count &&
	    dsu_class_meaning(state->model.vocabulary, dsu_copied_event(&kept->request))->span < 0)
		dsu_carry_kept(state, &kept->request, DSU_CARRIED_STATE);
	for (size_t i = 0; i < thread->open; i++) {
		const struct dsu_span *span = &thread->stack.items[i];

		if (span->begin.ts > state->model.sources[span->begin.source->index].unsure_until)
			dsu_carry_kept(state, &span->memos[DSU_MEMO_EXPORT], DSU_CARRIED_EVENT);
	}
}

static void carry_locks(struct dsu_merged_state *state)
{
	for (size_t i = 0; i < state->locks.capacity; i++) {
		struct dsu_kept_pair *kept = state->locks.slots[i].value;
		const struct dsu_lock *lock =
			(const void *)(uintptr_t)state->locks.slots[i].key.low;

		if (!kept || !kept->first.count || !kept->second.count ||
		    lock->held_since <= state->sources[lock->source->index].unsure_until)
			continue;

		/* The first reader stands for all, after those that are just letting go. */
		int64_t ts = MAX(lock->held_since, lock->released);

		for (unsigned int holder = 0; holder < lock->holders; holder++) {
			dsu_move_copy(&kept->first, ts, state->order++);
			dsu_move_copy(&kept->second, ts, state->order++);
			dsu_carry_kept(state, &kept->first, DSU_CARRIED_STATE);
			dsu_carry_kept(state, &kept->second, DSU_CARRIED_STATE);
		}
	}
}

void dsu_merged_state_enter_window(struct dsu_merged_state *state)
{
	struct dsu_model *model = &state->model;
	int64_t ts = MAX(model->reading->selection.begin, DSU_TS_MIN) - 1;
	const struct dsu_thread *thread;

	if (state->is_in_window)
		return;
	if (!state->keeps_spans)
		dsu_model_replay(model, ts);
	state->is_in_window = true;
	TAILQ_FOREACH(thread, &model->threads.known, known)
		carry_thread(state, thread, ts);
	if (state->keeps_scheduling && model->vocabulary->roles & DSU_ROLE_RANGE(SWITCH, SWITCH_IN))
		carry_scheduling(state, ts);
	TAILQ_FOREACH(thread, &model->threads.known, known) {
		if (thread->life == DSU_EXITING)
			dsu_carry_about(state, thread,
					(struct dsu_event){ .ts = ts,
							    .source = thread->source,
							    .thread = thread->id },
					DSU_CARRIED_EXITS, NULL, DSU_CARRIED_NAME);
	}
	carry_locks(state);
	carry_objects(state, ts);
	for (size_t i = 0; i < model->timeline->sources.count; i++) {
		thread = model->threads.sources[i].running;
		if (is_scheduled(state, thread, model->timeline->sources.items[i]) &&
		    model->timeline->sources.items[i]->domain == DSU_DOMAIN_KERNEL)
			state->sources[i].first_thread = thread->id;
		dsu_carry_kept(state, &state->sources[i].communicator, DSU_CARRIED_NAME);
		dsu_carry_kept(state, &state->sources[i].mpi_call, DSU_CARRIED_STATE);
		if (state->sources[i].sleep.count)
			dsu_move_copy(&state->sources[i].sleep, ts, state->order++);
		dsu_carry_kept(state, &state->sources[i].sleep, DSU_CARRIED_STATE);
	}
}

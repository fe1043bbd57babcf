// SPDX-License-Identifier: MIT
#include "export/merged_kept.h"

void *dsu_kept_entry(struct dsu_merged_state *state, struct dsu_table *table, uint64_t owner,
		     size_t size)
{
	void *entry = dsu_table_ensure(table, (struct dsu_key){ 0, owner }, size);

	state->model.timeline->out_of_memory |= !entry;
	return entry;
}

struct dsu_kept_thread *dsu_kept_thread_of(struct dsu_merged_state *state,
					   const struct dsu_thread *thread)
{
	return thread ? dsu_kept_entry(state, &state->threads, (uintptr_t)thread,
				       sizeof(struct dsu_kept_thread)) :
			NULL;
}

struct dsu_carried_source *dsu_kept_scope(const struct dsu_merged_state *state,
					  const struct dsu_source *source)
{
	return &state->sources[state->model.threads.sources[source->index].scope];
}

static dsu_bytes *records_of(struct dsu_merged_state *state, const struct dsu_source *source)
{
	return dsu_kept_entry(state, &state->records, (uintptr_t)source->clock, sizeof(dsu_bytes));
}

void dsu_keep_event(struct dsu_merged_state *state, dsu_bytes *to, const struct dsu_event *event)
{
	struct dsu_event owned = *event;
	const struct dsu_thread *thread = state->model.sources[event->source->index].own_switch ?
						  dsu_thread_of(&state->model, event) :
						  NULL;

	/* The switch that says whose it is will be left out. */
	if (thread)
		owned.thread = thread->id;
	state->model.timeline->out_of_memory |= !dsu_copy_event(to, &owned, state->order++);
}

void dsu_carry_kept(struct dsu_merged_state *state, const dsu_bytes *copy,
		    enum dsu_carried_kind kind)
{
	dsu_bytes *records = copy->count ? records_of(state, dsu_copied_event(copy)->source) : NULL;

	state->model.timeline->out_of_memory |= records && !dsu_carry_copy(records, copy, kind);
}

void dsu_carry_made(struct dsu_merged_state *state, const struct dsu_event *event, const char *name,
		    const struct dsu_value *fields, enum dsu_carried_kind kind)
{
	dsu_bytes *records = records_of(state, event->source);

	state->model.timeline->out_of_memory |=
		records && !dsu_carry_values(records, event, state->order++, name, fields, kind);
}

void dsu_carry_about(struct dsu_merged_state *state, const struct dsu_thread *thread,
		     struct dsu_event event, const char *name, const struct dsu_value *more,
		     enum dsu_carried_kind kind)
{
	struct dsu_value fields[2] = { { .name = "thread",
					 .type = DSU_TYPE_UNSIGNED,
					 .last = !more,
					 .span = 1,
					 .bits = thread ? thread->id : 0 } };

	if (more) {
		fields[1] = *more;
		fields[1].span = fields[1].last = 1;
	}
	event.generation = thread ? thread->generation : 0;
	dsu_carry_made(state, &event, name, fields, kind);
}

const struct dsu_source *dsu_kept_home(const struct dsu_merged_state *state,
				       const struct dsu_thread *thread)
{
	const struct dsu_kept_thread *kept =
		dsu_table_get(&state->threads, (struct dsu_key){ 0, (uintptr_t)thread });

	if (!kept || thread->source->kind != DSU_SOURCE_PROCESS)
		return thread->source;
	if (kept->start.count || kept->description.count)
		return dsu_copied_event(kept->start.count ? &kept->start : &kept->description)
			->source;
	return thread->source;
}

void dsu_carry_name(struct dsu_merged_state *state, const struct dsu_thread *thread, int64_t ts)
{
	if (thread->named_by == DSU_NAMED_BY_EVENT)
		dsu_carry_about(
			state, thread,
			(struct dsu_event){ .ts = ts, .source = dsu_kept_home(state, thread) },
			dsu_notes[DSU_NOTE_THREAD_NAME].name,
			&(struct dsu_value){
				.name = "name", .type = DSU_TYPE_STRING, .string = thread->name },
			DSU_CARRIED_NAME);
}

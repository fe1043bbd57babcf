// SPDX-License-Identifier: MIT
/*
 * Where a core has context switches, they say how long each task and thread has run there. Samples
 * then only share that time out, so a sampler that keeps step with the scheduler cannot move it.
 */
#include "analysis/profile.h"

#include <strings.h>

static struct dsu_profile *profile_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_profile, turns_sink);
}

/* FreeRTOS and Zephyr call their idle threads so, with a number if there are several cores. */
static bool is_idle_thread(const struct dsu_thread *thread)
{
	const size_t length = strlen("idle");

	return !thread || (!strncasecmp(thread->name, "idle", length) &&
			   !thread->name[length + strspn(thread->name + length, " _0123456789")]);
}

/* This gives NULL if memory is short. */
static struct dsu_owner *owner_of(struct dsu_profile *profile, const struct dsu_thread *thread)
{
	const struct dsu_frame *frame = thread ? dsu_profile_root(profile, thread) : NULL;
	struct dsu_key key = { 0, (uintptr_t)frame };
	struct dsu_owner *owner = dsu_table_get(&profile->owners_by_frame, key);

	if (owner || (thread && !frame))
		return owner;
	owner = dsu_timeline_own(profile->model.timeline, malloc(sizeof(*owner)));
	if (!owner || !dsu_table_put(&profile->owners_by_frame, key, owner) ||
	    !dsu_vector_push(&profile->owners, owner)) {
		profile->model.timeline->out_of_memory = true;
		return NULL;
	}
	*owner = (struct dsu_owner){ .frame = frame,
				     .thread = thread,
				     .is_task = frame && frame->name,
				     .last_state = DSU_CORE_UNKNOWN };
	return owner;
}

static enum dsu_core_state state_of(const struct dsu_owner *owner)
{
	if (owner->last_state != DSU_CORE_UNKNOWN && owner->last_state != DSU_CORE_RUNNING)
		return owner->last_state;
	return !owner->is_task && is_idle_thread(owner->thread) ? DSU_CORE_IDLE : DSU_CORE_RUNNING;
}

static void add_turn(struct dsu_profile *profile, struct dsu_owner *owner,
		     const struct dsu_source *source, int64_t begin, int64_t end)
{
	uint32_t thread = owner->thread && !owner->is_task ? owner->thread->id : 0;

	dsu_add_ns(&owner->ns,
		   end - begin -
			   dsu_excluded_between(&profile->model.excluded, source, begin, end));
	if (end - begin > owner->longest_turn.end - owner->longest_turn.begin)
		owner->longest_turn = (struct dsu_place){ source, thread, begin, end };
}

void dsu_profile_advance(struct dsu_profile *profile, const struct dsu_source *source, int64_t ts)
{
	const struct dsu_selection *selection = &profile->model.reading->selection;
	struct dsu_sampled_core *core = &profile->cores[source->index];
	int64_t begin = MAX(core->owned_until, profile->begin), end = MIN(ts, selection->end);
	enum dsu_core_state state = core->sleeps ? DSU_CORE_ASLEEP :
				    core->owner	 ? state_of(core->owner) :
						   DSU_CORE_UNKNOWN;

	core->owned_until = MAX(core->owned_until, ts);
	if (begin >= end || !selection->sources[source->index] ||
	    (!core->owner && !core->has_switched))
		return;
	if (core->owner && !core->sleeps)
		add_turn(profile, core->owner, source, begin, end);
	/* A DSU's own samples see more states than switches do. A timer's go on after switches stop. */
	if (!core->has_dsu && (core->owner || !core->last_tick))
		dsu_profile_use(profile, source, begin, end, state);
}

static void on_switch(struct dsu_sink *sink, const struct dsu_switch *change)
{
	struct dsu_profile *profile = profile_of(sink);
	const struct dsu_event *event = change->event;
	struct dsu_sampled_core *core = &profile->cores[event->source->index];

	if (event->source->domain == DSU_DOMAIN_KERNEL && !profile->has_host)
		return;
	/* Whoever leaves has run since the core's first event, unless samples have that time already. */
	if (change->is_first && change->prev && !core->used_until && !core->has_dsu &&
	    core->first_ts) {
		core->owner = owner_of(profile, change->prev);
		core->owned_until = core->first_ts;
	} else if (!core->owner) {
		core->owned_until = MAX(core->owned_until, core->used_until);
	}
	dsu_profile_advance(profile, event->source, event->ts);
	core->has_switched = profile->has_switches = true;
	core->owner = owner_of(profile, change->next);
}

static void on_edge(struct dsu_sink *sink, struct dsu_thread *thread, const struct dsu_event *event,
		    unsigned int traits)
{
	struct dsu_profile *profile = profile_of(sink);
	struct dsu_sampled_core *core = &profile->cores[event->source->index];

	if (!(traits & DSU_SPAN_TASK) || !core->owner)
		return;
	dsu_profile_advance(profile, event->source, event->ts);
	core->owner = owner_of(profile, thread);
}

/* A switch may be among what is missing, so the time up to the next is nobody's. */
static void take_gap(struct dsu_profile *profile, const struct dsu_event *note)
{
	const struct dsu_source *whole = note->source;
	bool is_loss = dsu_is_gap(note);

	for (unsigned int i = 0; i <= whole->child_count; i++) {
		const struct dsu_source *source = i ? whole->children[i - 1] : whole;
		struct dsu_sampled_core *core = &profile->cores[source->index];

		dsu_profile_advance(profile, source, is_loss ? core->last_ts : note->ts);
		core->owner = NULL;
		core->sleeps = false;
		core->first_ts = 0;
	}
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_profile *profile = profile_of(sink);
	struct dsu_sampled_core *core = &profile->cores[event->source->index];

	(void)selected;
	if (!meaning) {
		if (dsu_may_hide(sink->model, event, DSU_ROLE_RANGE(SWITCH, SWITCH_IN)))
			take_gap(profile, event);
		return;
	}
	dsu_profile_advance(profile, event->source, event->ts);
	core->sleeps = meaning->role == DSU_ROLE_CORE_SLEEP;
	core->reports_sleep = true;
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	struct dsu_profile *profile = profile_of(sink);
	struct dsu_sampled_core *core = &profile->cores[event->source->index];

	(void)selected;
	if (event->class->note && event->class->note != DSU_NOTE_SAMPLE)
		return;
	core->first_ts = core->first_ts ?: event->ts;
	core->last_ts = event->ts;
	if (event->source->domain != DSU_DOMAIN_USER && event->source->kind != DSU_SOURCE_PROCESS)
		profile->cores[sink->model->threads.sources[event->source->index].scope]
			.scope_last_ts = event->ts;
}

static int64_t scale(int64_t ns, int64_t part, int64_t whole)
{
	return (int64_t)((__int128)ns * part / whole);
}

/* This gives the part of the owner's time in which it ran, and did not poll, sleep or stall. */
static int64_t running_time(const struct dsu_owner *owner)
{
	int64_t sampled = 0;

	for (int state = 0; state < DSU_CORE_UNKNOWN; state++)
		dsu_add_ns(&sampled, owner->sampled.ns[state]);
	if (!sampled)
		return owner->frame ? owner->ns : 0;
	return scale(owner->ns, owner->sampled.ns[DSU_CORE_RUNNING], sampled);
}

static void on_finish(struct dsu_sink *sink)
{
	struct dsu_profile *profile = profile_of(sink);
	const struct dsu_model *model = sink->model;

	dsu_vector_for_each(source, &model->timeline->sources)
		dsu_profile_advance(profile, *source,
				    profile->cores[model->threads.sources[(*source)->index].scope]
					    .scope_last_ts);
	dsu_vector_for_each(hit, &profile->hits) {
		const struct dsu_owner *owner = (*hit)->owner;

		if (owner)
			(*hit)->ns = scale((*hit)->ns, running_time(owner),
					   owner->sampled.ns[DSU_CORE_RUNNING]);
	}
	dsu_vector_for_each(owner, &profile->owners) {
		if (!(*owner)->sampled.ns[DSU_CORE_RUNNING] && running_time(*owner))
			dsu_profile_hit(profile,
					&(struct dsu_hit){ .frame = (*owner)->frame,
							   .owner = *owner,
							   .example = (*owner)->longest_turn },
					running_time(*owner));
	}
}

void dsu_profile_follow_turns(struct dsu_profile *profile)
{
	static const struct dsu_sink_ops ops = {
		.context_switch = on_switch,
		.edge = on_edge,
		.meaning = on_meaning,
		.event = on_event,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_RANGE(CORE_SLEEP, CORE_RESUME),
	};
	const struct dsu_selection *selection = &profile->model.reading->selection;

	/* A profile is of the cards' cores, and of the host's CPUs only if the selection has no core. */
	profile->has_host = true;
	dsu_vector_for_each(source, &profile->model.timeline->sources)
		profile->has_host &= (*source)->kind != DSU_SOURCE_CORE ||
				     !selection->sources[(*source)->index];
	dsu_model_subscribe(&profile->model, &profile->turns_sink, &ops);
}

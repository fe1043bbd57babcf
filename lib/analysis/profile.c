// SPDX-License-Identifier: MIT
#include "analysis/profile.h"

#define FIRST_BUCKET_NS 125

/* The cores were in @state from @begin until the event. */
struct sample {
	const struct dsu_event *event;
	int64_t begin;
	enum dsu_core_state state;
	bool from_timer;
	uint64_t pc;
};

static void widen(struct dsu_profile *profile)
{
	for (size_t i = 1; i < DSU_PROFILE_BUCKETS; i++) {
		struct dsu_usage usage = profile->over_time[i];

		profile->over_time[i] = (struct dsu_usage){ 0 };
		dsu_usage_add(&profile->over_time[i / 2], &usage);
	}
	profile->bucket_ns *= 2;
}

static void spread_over_time(struct dsu_profile *profile, int64_t begin, int64_t end,
			     enum dsu_core_state state)
{
	profile->end = MAX(profile->end, end);
	begin -= profile->begin;
	end -= profile->begin;
	while (end / profile->bucket_ns >= DSU_PROFILE_BUCKETS)
		widen(profile);
	for (int64_t bucket = begin / profile->bucket_ns; begin < end; bucket++) {
		int64_t until = MIN((bucket + 1) * profile->bucket_ns, end);

		dsu_add_ns(&profile->over_time[bucket].ns[state], until - begin);
		begin = until;
	}
}

/* Gives @outer if memory is short. */
static const struct dsu_frame *frame_in(struct dsu_profile *profile, const struct dsu_frame *outer,
					const char *name)
{
	struct dsu_timeline *timeline = profile->model.timeline;
	struct dsu_key key = dsu_key_of(name, strlen(name));
	struct dsu_frame *frame;

	key.high ^= (uintptr_t)outer;
	frame = dsu_table_get(&profile->frames, key);
	if (frame)
		return frame;
	frame = dsu_timeline_own(timeline, malloc(sizeof(*frame) + strlen(name) + 1));
	if (!frame)
		return outer;
	*frame = (struct dsu_frame){ outer, strcpy((char *)(frame + 1), name) };
	timeline->out_of_memory |= !dsu_table_put(&profile->frames, key, frame);
	return frame;
}

/* A thread may yet be named or renamed, so its frame gets a name only at the end. */
static const struct dsu_frame *frame_of_thread(struct dsu_profile *profile,
					       const struct dsu_thread *thread)
{
	struct dsu_timeline *timeline = profile->model.timeline;
	struct dsu_key key = { 0, thread->index };
	struct dsu_frame *frame = dsu_table_get(&profile->frames, key);

	if (frame)
		return frame;
	frame = dsu_timeline_own(timeline, calloc(1, sizeof(*frame)));
	timeline->out_of_memory |= frame && !dsu_table_put(&profile->frames, key, frame);
	return frame;
}

static void name_threads(struct dsu_sink *sink)
{
	struct dsu_profile *profile = container_of(sink, struct dsu_profile, sink);

	dsu_vector_for_each(thread, &sink->model->threads.kept) {
		struct dsu_frame *frame =
			dsu_table_get(&profile->frames, (struct dsu_key){ 0, (*thread)->index });

		if (frame)
			frame->name =
				dsu_timeline_own(sink->model->timeline, strdup(DSU_THREAD_LABEL(*thread))) ?:
					"";
	}
}

/* This gives how many of the thread's spans there are up to its innermost task; 0 without one. */
static size_t up_to_task(const struct dsu_thread *thread)
{
	size_t count = thread->open;

	while (count && !(thread->stack.items[count - 1].traits & DSU_SPAN_TASK))
		count--;
	return count;
}

const struct dsu_frame *dsu_profile_root(struct dsu_profile *profile,
					 const struct dsu_thread *thread)
{
	size_t count = up_to_task(thread);

	return count ? frame_in(profile, NULL,
				dsu_span_name(&profile->model,
					      thread->stack.items[count - 1].name)) :
		       frame_of_thread(profile, thread);
}

static const struct dsu_frame *frame_of(struct dsu_profile *profile,
					const struct dsu_thread *thread, bool from_timer)
{
	const struct dsu_span *spans = thread->stack.items;
	const char *const *names = profile->model.vocabulary->span_names.items;
	size_t open = thread->open;
	const struct dsu_frame *frame = dsu_profile_root(profile, thread);

	/* The interrupt that takes the sample is no part of it. */
	if (from_timer && open && spans[open - 1].traits & DSU_SPAN_INTERRUPT)
		open--;
	for (size_t i = up_to_task(thread); i < open; i++)
		frame = frame_in(profile, frame, names[spans[i].name]);
	return frame;
}

void dsu_profile_hit(struct dsu_profile *profile, const struct dsu_hit *place, int64_t ns)
{
	struct dsu_key key = dsu_key_of(place, offsetof(struct dsu_hit, ns));
	struct dsu_hit *hit = dsu_table_get(&profile->hits_by_place, key);

	if (!hit) {
		hit = dsu_timeline_own(profile->model.timeline, malloc(sizeof(*hit)));
		if (!hit || !dsu_table_put(&profile->hits_by_place, key, hit) ||
		    !dsu_vector_push(&profile->hits, hit)) {
			profile->model.timeline->out_of_memory = true;
			return;
		}
		*hit = *place;
	}
	dsu_add_ns(&hit->ns, ns);
}

static void add_hit(struct dsu_profile *profile, const struct sample *sample,
		    const struct dsu_owner *owner, int64_t ns)
{
	const struct dsu_event *event = sample->event;
	const struct dsu_thread *thread = dsu_thread_of(&profile->model, event);

	dsu_profile_hit(
		profile,
		&(struct dsu_hit){
			.frame = thread ? frame_of(profile, thread, sample->from_timer) : NULL,
			.catalog = dsu_source_catalog(event->source, event->generation),
			.pc = sample->pc,
			.owner = owner,
			.example = { event->source, thread ? thread->id : 0, event->ts, event->ts },
		},
		ns);
	profile->samples++;
}

/* Samples and switches may both speak of a moment, and then the first to do so holds. */
void dsu_profile_use(struct dsu_profile *profile, const struct dsu_source *source, int64_t begin,
		     int64_t end, enum dsu_core_state state)
{
	struct dsu_sampled_core *core = &profile->cores[source->index];

	begin = MAX(begin, core->used_until);
	if (begin >= end)
		return;
	/* A DSU's samples overlap, since each stands for a whole period from anywhere in it. */
	if (!core->has_dsu)
		core->used_until = end;
	dsu_add_ns(&core->usage.ns[state], end - begin);
	spread_over_time(profile, begin, end, state);
}

static void add_sample(struct dsu_profile *profile, const struct sample *sample)
{
	const struct dsu_selection *selection = &profile->model.reading->selection;
	const struct dsu_source *source = sample->event->source;
	const struct dsu_sampled_core *core = &profile->cores[source->index];
	struct dsu_owner *owner = core->owner;
	int64_t begin = MAX(sample->begin, profile->begin),
		end = MIN(sample->event->ts, selection->end);

	if (owner && sample->state != DSU_CORE_UNKNOWN)
		owner->last_state = sample->state;
	if (owner)
		dsu_profile_advance(profile, source, sample->event->ts);
	if (begin >= end || !selection->sources[source->index])
		return;
	dsu_profile_use(profile, source, begin, end, sample->state);
	/* The sleep that a scheduler reports is no part of any owner's time. */
	if (owner && !(sample->state == DSU_CORE_ASLEEP && core->reports_sleep))
		dsu_add_ns(&owner->sampled.ns[sample->state], end - begin);
	if (sample->state == DSU_CORE_RUNNING)
		add_hit(profile, sample, owner, end - begin);
}

static enum dsu_core_state state_named(const char *name)
{
	enum dsu_core_state state = 0;

	while (state < DSU_CORE_UNKNOWN && strcmp(name, dsu_core_state_names[state]) != 0)
		state++;
	return state;
}

/* A tick stands for the time since the one before, unless that may not have been the one before. */
static void forget_ticks(struct dsu_profile *profile, const struct dsu_source *whole)
{
	dsu_vector_for_each(source, &profile->model.timeline->sources) {
		if (*source == whole || (whole->core == DSU_NOWHERE &&
					 dsu_source_card(*source) == dsu_source_card(whole)))
			profile->cores[(*source)->index].last_tick = 0;
	}
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_profile *profile = container_of(sink, struct dsu_profile, sink);
	struct dsu_sampled_core *core = &profile->cores[event->source->index];
	enum dsu_note note = event->class->note;

	(void)selected;
	if (note == DSU_NOTE_SAMPLE) {
		core->has_dsu = true;
		add_sample(profile, &(struct sample){ event, event->ts - dsu_note_duration(event),
						      state_named(dsu_event_text(event, "state")),
						      false, dsu_event_number(event, "pc") });
	} else if (meaning) {
		uint64_t state = dsu_slot_number(meaning, event, DSU_SLOT_STATE);

		if (core->last_tick && !core->has_dsu)
			add_sample(profile, &(struct sample){ event, core->last_tick,
							      MIN(state, DSU_CORE_UNKNOWN), true,
							      dsu_slot_number(meaning, event,
									      DSU_SLOT_ADDRESS) });
		core->last_tick = event->ts;
	} else if ((dsu_is_gap(event) || note == DSU_NOTE_SWITCH) &&
		   dsu_source_is_on_card(event->source)) {
		forget_ticks(profile, event->source);
	}
}

struct dsu_error *dsu_profile_run(struct dsu_profile *profile, struct dsu_reading *reading)
{
	static const struct dsu_sink_ops ops = { .meaning = on_meaning,
						 .finish = name_threads,
						 .roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_BIT(SAMPLE),
						 .keeps_threads = true };
	struct dsu_timeline *timeline = reading->timeline;

	*profile = (struct dsu_profile){
		.cores = calloc(timeline->sources.count + 1, sizeof(*profile->cores)),
		.begin = MAX(reading->selection.begin, timeline->first_ts),
		.bucket_ns = FIRST_BUCKET_NS,
	};
	if (!profile->cores)
		return dsu_no_memory();
	DSU_TRY(dsu_model_init(&profile->model, reading));
	dsu_profile_follow_turns(profile);
	dsu_model_subscribe(&profile->model, &profile->sink, &ops);
	/* It reads all, also with a window, since a sleep is reported when it ends. */
	DSU_TRY(dsu_model_read_until(&profile->model, INT64_MAX));
	if (profile->end)
		return NULL;
	return dsu_fail(
		DSU_ERROR_NOT_FOUND,
		"%s: has no samples%s, and no context switches; record with --profile or -e 'os:*', "
		"and on a board call dsu_hook_sample() from a timer",
		reading->query->paths.items[0],
		reading->selection.narrows ? " in the selection" : "");
}

void dsu_profile_free(struct dsu_profile *profile)
{
	dsu_model_free(&profile->model);
	dsu_table_free(&profile->frames, false);
	dsu_table_free(&profile->hits_by_place, false);
	dsu_table_free(&profile->owners_by_frame, false);
	free(profile->owners.items);
	free(profile->hits.items);
	free(profile->cores);
}

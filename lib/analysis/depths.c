// SPDX-License-Identifier: MIT
#include "analysis/depths.h"

#define FIRST_PERIOD_NS 125

static struct dsu_depths *depths_of(struct dsu_sink *sink)
{
	return container_of(sink, struct dsu_depths, sink);
}

static struct dsu_depth_source *scope_of(struct dsu_depths *depths, const struct dsu_source *source)
{
	return &depths->sources[depths->sink.model->threads.sources[source->index].scope];
}

void dsu_depth_period_add(struct dsu_depth_period *sum, const struct dsu_depth_period *part)
{
	if (!part->is_known)
		return;
	sum->min = sum->is_known ? MIN(sum->min, part->min) : part->min;
	sum->max = MAX(sum->max, part->max);
	sum->ns += part->ns;
	sum->area += part->area;
	sum->is_known = true;
}

static void widen(struct dsu_depth *sums)
{
	for (size_t i = 1; i < DSU_DEPTH_PERIODS; i++) {
		struct dsu_depth_period period = sums->over_time[i];

		sums->over_time[i] = (struct dsu_depth_period){ 0 };
		dsu_depth_period_add(&sums->over_time[i / 2], &period);
	}
	sums->period_ns *= 2;
}

/* The present depth has held from @begin to @end, which lie in the window and may be equal. */
static void add_time(struct dsu_depths *depths, struct dsu_depth *sums, int64_t begin, int64_t end)
{
	if (!sums->whole.is_known || sums->depth > sums->whole.max)
		sums->max_ts = begin;
	if (sums->capacity && sums->depth >= sums->capacity)
		sums->full_ns += end - begin;
	depths->end = MAX(depths->end, end);
	begin -= depths->begin;
	end -= depths->begin;
	while (end / sums->period_ns >= DSU_DEPTH_PERIODS)
		widen(sums);
	do {
		int64_t index = begin / sums->period_ns;
		int64_t ns = MIN(sums->period_ns - begin % sums->period_ns, end - begin);
		const struct dsu_depth_period part = { ns, sums->depth, sums->depth,
						       (double)sums->depth * (double)ns, true };

		dsu_depth_period_add(&sums->over_time[index], &part);
		dsu_depth_period_add(&sums->whole, &part);
		begin += ns;
	} while (begin < end);
}

/* Across a gap the depth is unknown. */
static void advance(struct dsu_depths *depths, struct dsu_depth *sums, int64_t ts)
{
	int64_t begin = MAX(sums->since, depths->begin);

	sums->has_depth &= sums->since >= scope_of(depths, sums->object->source)->gap;
	if (sums->has_depth && begin < ts)
		add_time(depths, sums, begin, ts);
	sums->since = ts;
}

static struct dsu_depth *add_sums(struct dsu_depths *depths, const struct dsu_object *object)
{
	struct dsu_model *model = depths->sink.model;
	struct dsu_depth *sums;

	if (depths->all.count == DSU_DEPTHS_MAX) {
		model->timeline->out_of_memory |= !dsu_vocabulary_warn(
			model->vocabulary,
			"only the first %d queues and semaphores have figures; choose a cluster with --source",
			DSU_DEPTHS_MAX);
		return NULL;
	}
	sums = malloc(sizeof(*sums));
	if (!sums || !dsu_vector_push(&depths->all, sums)) {
		free(sums);
		model->timeline->out_of_memory = true;
		return NULL;
	}
	*sums = (struct dsu_depth){ .object = object, .period_ns = FIRST_PERIOD_NS };
	return sums;
}

/* An object's name and kind may come after its first calls. */
static void describe(struct dsu_depth *sums)
{
	sums->name = sums->object->name;
	sums->kind = sums->object->kind;
	sums->capacity = sums->object->capacity;
}

static struct dsu_key named_key(const struct dsu_object *object, const char *name,
				enum dsu_object_kind kind, uint64_t capacity)
{
	return (struct dsu_key){ (uintptr_t)object,
				 dsu_key_of(name, strlen(name)).low + (capacity << 32) + kind };
}

static struct dsu_depth *present_sums(struct dsu_depths *depths, const struct dsu_object *object)
{
	return dsu_table_get(&depths->by_object, (struct dsu_key){ (uintptr_t)object, 0 });
}

/* This gives NULL if there is no room for another. */
static struct dsu_depth *sums_of(struct dsu_depths *depths, const struct dsu_object *object)
{
	struct dsu_depth *sums = present_sums(depths, object);
	bool stored = true;

	if (sums && sums->serial == object->serial)
		return sums;
	if (sums) {
		sums->has_depth = false;
		stored = dsu_table_put(&depths->by_object,
				       named_key(object, sums->name, sums->kind, sums->capacity),
				       sums);
	}
	sums = dsu_table_get(&depths->by_object, named_key(object, object->name, object->kind, object->capacity)) ?:
		       add_sums(depths, object);
	if (sums) {
		sums->serial = object->serial;
		stored &= dsu_table_put(&depths->by_object,
					(struct dsu_key){ (uintptr_t)object, 0 }, sums);
	}
	depths->sink.model->timeline->out_of_memory |= !stored;
	return sums;
}

static void count_call(struct dsu_depth *sums, const struct dsu_event *event,
		       const struct dsu_meaning *meaning)
{
	uint64_t result = dsu_slot_number(meaning, event, DSU_SLOT_RESULT);
	bool puts = meaning->role == DSU_ROLE_GIVE || meaning->role == DSU_ROLE_SEND;

	sums->roles |= BIT_ULL(meaning->role);
	(puts ? sums->puts : sums->gets)[result > DSU_OS_TIMED_OUT ? DSU_OS_FAILED : result]++;
}

static void take_depth(struct dsu_depths *depths, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_model *model = depths->sink.model;
	const struct dsu_object *object =
		scope_of(depths, event->source)->is_selected ?
			dsu_object_at(model, event,
				      dsu_slot_number(meaning, event, DSU_SLOT_OBJECT)) :
			NULL;
	struct dsu_depth *sums = object ? sums_of(depths, object) : NULL;

	if (!sums)
		return;
	depths->roles |= BIT_ULL(meaning->role);
	sums->is_wanted |= model->is_wanted;
	describe(sums);
	advance(depths, sums, event->ts);
	sums->depth = object->depth;
	sums->has_depth = true;
	if (event->ts >= depths->begin)
		add_time(depths, sums, event->ts, event->ts);
	if (selected)
		count_call(sums, event, meaning);
}

/* The object at the event's address has been deleted, or another has taken its place. */
static void take_end(struct dsu_depths *depths, const struct dsu_event *event,
		     const struct dsu_meaning *meaning)
{
	const struct dsu_object *object =
		dsu_known_object(depths->sink.model, event->source,
				 dsu_slot_number(meaning, event, DSU_SLOT_OBJECT));
	struct dsu_depth *sums = object ? present_sums(depths, object) : NULL;

	if (!sums)
		return;
	if (sums->serial == object->serial)
		describe(sums);
	advance(depths, sums, event->ts);
	sums->has_depth = false;
}

static void on_meaning(struct dsu_sink *sink, const struct dsu_event *event,
		       const struct dsu_meaning *meaning, bool selected)
{
	struct dsu_depths *depths = depths_of(sink);

	depths->begin = MAX(sink->model->window_begin, sink->model->timeline->first_ts);
	if (!meaning && dsu_may_hide(sink->model, event, DSU_DEPTH_ROLES))
		scope_of(depths, event->source)->gap = dsu_gap_end(event);
	else if (meaning && meaning->fields[DSU_SLOT_DEPTH])
		take_depth(depths, event, meaning, selected);
	else if (meaning && meaning->role != DSU_ROLE_OBJECT)
		take_end(depths, event, meaning);
}

static void on_event(struct dsu_sink *sink, const struct dsu_event *event, bool selected)
{
	(void)selected;
	scope_of(depths_of(sink), event->source)->last_ts = event->ts;
}

/* More has gone in or out than the object has ever held, and no call of the other side is in the trace. */
static bool is_one_sided(const struct dsu_depths *depths, const struct dsu_depth *sums)
{
	uint64_t sides = sums->roles & DSU_ROLE_RANGE(SEND, RECEIVE) ?
				 DSU_ROLE_RANGE(SEND, RECEIVE) :
				 DSU_ROLE_RANGE(GIVE, TAKE);

	return (depths->roles & sides) != sides &&
	       sums->puts[DSU_OS_OK] + sums->gets[DSU_OS_OK] > sums->whole.max + 1ULL;
}

/* Nothing is known of an object beyond the last event of its cluster. */
static void on_finish(struct dsu_sink *sink)
{
	struct dsu_depths *depths = depths_of(sink);
	const struct dsu_model *model = sink->model;

	depths->period_ns = FIRST_PERIOD_NS;
	dsu_vector_for_each(each, &depths->all) {
		struct dsu_depth *sums = *each;
		const struct dsu_source *source = sums->object->source;
		bool goes_on = model->is_cut_short && dsu_source_outlasts(source, model->last_ts);

		if (sums->serial == sums->object->serial)
			describe(sums);
		advance(depths, sums, goes_on ? model->last_ts : scope_of(depths, source)->last_ts);
		sums->is_one_sided = is_one_sided(depths, sums);
		if (sums->is_one_sided)
			model->timeline->out_of_memory |= !dsu_vocabulary_warn(
				model->vocabulary,
				"the trace has only one side's calls on queues or semaphores, so their depths "
				"over time are unknown; record with -e 'os:*'");
		depths->period_ns = MAX(depths->period_ns, sums->period_ns);
	}
	dsu_vector_for_each(sums, &depths->all) {
		while ((*sums)->period_ns < depths->period_ns)
			widen(*sums);
	}
}

struct dsu_error *dsu_depths_init(struct dsu_depths *depths, struct dsu_model *model)
{
	static const struct dsu_sink_ops ops = {
		.meaning = on_meaning,
		.event = on_event,
		.finish = on_finish,
		.roles = DSU_ROLE_BIT(NOTE) | DSU_ROLE_RANGE(OBJECT_CREATE, OBJECT_DELETE) |
			 DSU_DEPTH_ROLES,
	};
	size_t sources = model->timeline->sources.count;

	*depths = (struct dsu_depths){ .sources = calloc(sources + 1, sizeof(*depths->sources)) };
	if (!depths->sources)
		return dsu_no_memory();
	for (size_t i = 0; i < sources; i++) {
		depths->sources[i].gap = INT64_MIN;
		depths->sources[model->threads.sources[i].scope].is_selected |=
			model->reading->selection.sources[i];
	}
	/* Most traces have no such events, and are spared a call for each of theirs. */
	if (model->vocabulary->roles & (DSU_DEPTH_ROLES | DSU_ROLE_BIT(OBJECT)))
		dsu_model_subscribe(model, &depths->sink, &ops);
	return NULL;
}

void dsu_depths_free(struct dsu_depths *depths)
{
	dsu_vector_for_each(sums, &depths->all)
		free(*sums);
	dsu_table_free(&depths->by_object, false);
	free(depths->all.items);
	free(depths->sources);
}

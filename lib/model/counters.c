// SPDX-License-Identifier: MIT
#include "model/counters.h"

#include "model/flows.h"
#include "base/glob.h"

/* Each type of value, and each image, has a class of its own. */
static bool name_own_curves(struct dsu_counters *counters, const struct dsu_timeline *timeline)
{
	struct dsu_table names = { 0 };
	bool stored = true;

	dsu_vector_for_each(each, &timeline->classes) {
		const struct dsu_class *class = *each;
		struct dsu_key key;

		if (!class->is_counter)
			continue;
		key = dsu_key_of(class->name, strlen(class->name));
		if (!dsu_table_get(&names, key))
			stored &= dsu_table_put(&names, key, (void *)class->name);
		counters->own_names[class->index] = dsu_table_get(&names, key);
		counters->by_class[class->index] = true;
	}
	dsu_table_free(&names, false);
	return stored;
}

static bool moves_queue(const struct dsu_class_meaning *bound)
{
	return BIT_ULL(bound->role) & (DSU_ROLE_RANGE(SEND, RECEIVE) | DSU_ROLE_BIT(OBJECT_DELETE));
}

struct dsu_error *dsu_counters_init(struct dsu_counters *counters, const struct dsu_model *model,
				    const dsu_strings *texts)
{
	struct dsu_timeline *timeline = model->timeline;

	*counters = (struct dsu_counters){
		.by_class = calloc(timeline->classes.count, sizeof(bool)),
		.own_names = calloc(timeline->classes.count, sizeof(*counters->own_names)),
	};
	if (!counters->by_class || !counters->own_names || !name_own_curves(counters, timeline))
		return dsu_no_memory();
	for (size_t i = 0; i < timeline->classes.count; i++)
		counters->by_class[i] |= moves_queue(&model->vocabulary->classes[i]);
	dsu_vector_for_each(text, texts) {
		char *copy = dsu_timeline_own(timeline, strdup(*text));
		struct dsu_counter *counter = dsu_vector_extend(&counters->all, 1);

		if (!copy || !counter)
			return dsu_no_memory();
		*counter = (struct dsu_counter){ .name = *text };
		DSU_TRY(dsu_parse_event_field(timeline, copy, "--counter", &counter->event,
					      &counter->field));
		dsu_vector_for_each(class, &timeline->classes)
			counters->by_class[(*class)->index] |=
				dsu_glob_match(counter->event, (*class)->name);
	}
	return NULL;
}

void dsu_counters_free(struct dsu_counters *counters)
{
	free(counters->all.items);
	free(counters->by_class);
	free(counters->own_names);
}

static const struct dsu_value *number_of(const struct dsu_event *event, const char *field)
{
	const struct dsu_value *value = dsu_event_field(event, field);

	return dsu_value_is_integer(value) || (value && value->type == DSU_TYPE_FLOAT) ? value :
											 NULL;
}

/* Only an event shows a field's type, whatever the input. */
static void warn_of_type(struct dsu_model *model, struct dsu_counter *counter,
			 const struct dsu_event *event)
{
	const struct dsu_value *value =
		counter->has_warned ? NULL : dsu_event_field(event, counter->field);

	if (!value || value->type == DSU_TYPE_NONE)
		return;
	counter->has_warned = true;
	model->timeline->out_of_memory |= !dsu_vocabulary_warn(
		model->vocabulary,
		"--counter %s: in %s that field is %s, which is not drawn; name one that is a number",
		counter->name, event->class->name,
		value->type == DSU_TYPE_STRING ? "a string" :
		value->type == DSU_TYPE_ARRAY  ? "an array" :
						 "a struct");
}

static void draw_depth(struct dsu_tracks *tracks, const struct dsu_event *event, dsu_point_fn *draw)
{
	struct dsu_model *model = tracks->sink.model;
	const struct dsu_meaning *meaning = dsu_class_meaning(model->vocabulary, event)->meaning;
	const struct dsu_value *depth = dsu_slot(meaning, event, DSU_SLOT_DEPTH);
	struct dsu_object *queue =
		dsu_value_is_integer(depth) ? dsu_called_object(model, event, meaning) : NULL;
	const struct dsu_object *deleted =
		depth ? NULL :
			dsu_known_object(model, event->source,
					 dsu_slot_number(meaning, event, DSU_SLOT_OBJECT));
	const char *curve = queue ? dsu_depth_curve(model, queue) : deleted ? deleted->curve : NULL;
	struct dsu_track *track = curve ? dsu_shared_counter_track(tracks, event, curve) : NULL;

	if (track)
		draw(tracks, track, event->ts,
		     depth ?: &(struct dsu_value){ .type = DSU_TYPE_UNSIGNED });
}

bool dsu_draw_counters(const struct dsu_counters *counters, struct dsu_tracks *tracks,
		       const struct dsu_event *event, dsu_point_fn *draw)
{
	const char *own_name = counters->own_names[event->class->index];
	const struct dsu_value *value;
	struct dsu_track *track;

	dsu_vector_for_each(counter, &counters->all) {
		if (!dsu_glob_match(counter->event, event->class->name))
			continue;
		value = number_of(event, counter->field);
		if (!value)
			warn_of_type(tracks->sink.model, counter, event);
		track = value ? dsu_counter_track(tracks, event->source, counter->name) : NULL;
		if (track)
			draw(tracks, track, event->ts, value);
	}
	if (moves_queue(dsu_class_meaning(tracks->sink.model->vocabulary, event)))
		draw_depth(tracks, event, draw);
	if (!own_name || !number_of(event, DSU_COUNTER_FIELD))
		return false;
	track = dsu_shared_counter_track(tracks, event, own_name);
	if (track)
		draw(tracks, track, event->ts, number_of(event, DSU_COUNTER_FIELD));
	return true;
}

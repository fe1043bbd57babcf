// SPDX-License-Identifier: MIT
#include "report/awaited.h"

#include "model/model.h"
#include "analysis/firings.h"
#include "base/file.h"
#include "base/glob.h"
#include "report/table.h"

/* A user may leave this out of a task's name. */
#define TASK_PREFIX "task:"

struct search {
	struct dsu_model model;
	struct dsu_firings firings;
	const struct dsu_firing_choice *choice;
	char *task;
	json_object *found;
};

static bool parse_index(const char *text, int64_t *number)
{
	char *end;

	*number = strtoll(text, &end, 10);
	return end != text && !end[strspn(end, " ")] && *number >= 0 && *number <= UINT32_MAX;
}

bool dsu_parse_firing(char *text, struct dsu_firing_choice *choice)
{
	const char *task = strsep(&text, ","), *frame = strsep(&text, ",");

	*choice = (struct dsu_firing_choice){ .task = task, .instance = -1, .at = -1 };
	return *task && frame && parse_index(frame, &choice->frame) &&
	       (!text || parse_index(text, &choice->instance));
}

static void set_firing(json_object *object, const struct search *search,
		       const struct dsu_firing *firing)
{
	dsu_json_set_text(object, "name", dsu_span_name(&search->model, firing->task));
	dsu_json_set_number(object, "frame", firing->frame);
	dsu_json_set_number(object, "instance", firing->instance);
	dsu_json_set_text(object, "source", firing->source->name);
	dsu_json_set_number(object, "thread", firing->thread->id);
	dsu_json_set_number(object, "rel_ns", firing->begin - search->model.timeline->first_ts);
}

static void set_awaited(json_object *object, const struct search *search, const struct dsu_run *run)
{
	json_object *rows = dsu_json_set(object, "waited_for", json_object_new_array());
	const struct dsu_awaited *last = dsu_last_awaited(&run->awaited);

	dsu_vector_for_each(awaited, &run->awaited) {
		json_object *row = dsu_json_append(rows);

		set_firing(row, search, &awaited->firing);
		dsu_json_set_number(row, "ready_rel_ns",
				    awaited->ready - search->model.timeline->first_ts);
		dsu_json_set_number(row, "slack_ns", last->ready - awaited->ready);
		dsu_json_set_number(row, "firings", awaited->firings ?: 1);
		dsu_json_set(row, "channel",
			     awaited->firings ? NULL : json_object_new_int64(awaited->channel));
		dsu_json_set(row, "last", json_object_new_boolean(awaited == last));
	}
	dsu_sort_rows(rows, "ready_rel_ns");
}

static bool fits(const struct search *search, const struct dsu_firing *firing, int64_t end)
{
	const struct dsu_firing_choice *choice = search->choice;
	int64_t origin = search->model.timeline->first_ts;

	return dsu_glob_match(search->task, dsu_span_name(&search->model, firing->task)) &&
	       (choice->frame < 0 || choice->frame == firing->frame) &&
	       (choice->instance < 0 || choice->instance == firing->instance) &&
	       (choice->at < 0 ||
		(firing->begin - origin <= choice->at && choice->at <= end - origin)) &&
	       (!choice->source || !strcmp(choice->source, firing->source->name));
}

static void ended(struct dsu_firings *firings, const struct dsu_run *run,
		  const struct dsu_span *span)
{
	struct search *search = container_of(firings, struct search, firings);

	if (search->found || !span->marked || !fits(search, &run->firing, span->end))
		return;
	search->found = json_object_new_object();
	set_firing(search->found, search, &run->firing);
	dsu_json_set_number(search->found, "ns", span->end - span->begin.ts);
	set_awaited(search->found, search, run);
	search->model.timeline->abandoned = true;
}

static struct dsu_error *find(struct search *search, struct dsu_reading *reading)
{
	static const struct dsu_firing_listener firing_listener = { .ended = ended };
	const char *task = search->choice->task ?: "*", *path = reading->query->paths.items[0];

	search->task = dsu_format(
		"%s%s", strncmp(task, TASK_PREFIX, strlen(TASK_PREFIX)) ? TASK_PREFIX : "", task);
	if (!search->task)
		return dsu_no_memory();
	DSU_TRY(dsu_model_init(&search->model, reading));
	DSU_TRY(dsu_firings_init(&search->firings, &search->model, &firing_listener));
	DSU_TRY(dsu_glob_require(search->task, &reading->vocabulary.span_names, "task", path));
	DSU_TRY(dsu_model_read_until(&search->model, INT64_MAX));
	if (search->found)
		return NULL;
	return dsu_fail(DSU_ERROR_NOT_FOUND,
			"%s: has no such firing; \"dsutrace print -e 'task:*__in'\" lists them",
			path);
}

struct dsu_error *dsu_explain_firing(struct dsu_reading *reading,
				     const struct dsu_firing_choice *choice, json_object **out)
{
	struct search search = { .choice = choice };
	struct dsu_error *err = find(&search, reading);

	dsu_firings_free(&search.firings);
	dsu_model_free(&search.model);
	free(search.task);
	if (err)
		json_object_put(search.found);
	else
		*out = search.found;
	return err;
}

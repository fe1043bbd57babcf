// SPDX-License-Identifier: MIT
#include "report/explanation.h"

#include "base/file.h"
#include "report/root_rows.h"
#include "report/table.h"

/* In all the paths of an answer. As JSON, each takes a kilobyte of memory. */
#define LISTED_STEPS_MAX (256 * 1024)

/* The steps of one kind in one span or queue, on whichever cores. */
struct part {
	struct dsu_step longest;
	/* These tell it from others of its kind and name, or are NULL. */
	const struct dsu_thread *thread, *rival;
	int64_t ns, typical_ns;
};

typedef DSU_VECTOR(struct part) parts;

static bool have_one_name(const struct dsu_thread *a, const struct dsu_thread *b)
{
	return a == b || (a && b && !strcmp(DSU_THREAD_LABEL(a), DSU_THREAD_LABEL(b)));
}

static struct part *part_for(parts *all, const struct dsu_step *step)
{
	/* Each cluster has an inbox of its own, and which of them is on the path is chance. */
	const char *what = step->kind == DSU_STEP_TRANSFER ? "" : step->what;
	bool is_preempted = step->kind == DSU_STEP_SWITCHED_OUT || step->holder;
	/* Outside of spans, only their threads tell firmware's jobs apart. */
	const struct dsu_thread *thread =
		!*what && (step->kind == DSU_STEP_FIRMWARE || is_preempted) ? step->thread : NULL;
	const struct dsu_thread *rival = is_preempted ? step->rival : NULL;

	dsu_vector_for_each(part, all) {
		if (part->longest.kind == step->kind && !strcmp(part->longest.what, what) &&
		    have_one_name(part->thread, thread) && have_one_name(part->rival, rival))
			return part;
	}
	return dsu_vector_push(all, (struct part){ .longest = { .kind = step->kind, .what = what },
						   thread,
						   rival }) ?
		       &all->items[all->count - 1] :
		       NULL;
}

static bool add_path(parts *all, const dsu_path *path, bool typical)
{
	dsu_vector_for_each(step, path) {
		struct part *part = part_for(all, step);
		const char *what;

		if (!part)
			return false;
		*(typical ? &part->typical_ns : &part->ns) += step->end - step->begin;
		if (typical && !part->ns) {
			part->longest.thread = part->thread;
			part->longest.rival = part->rival;
		}
		if (typical || step->end - step->begin <= part->longest.end - part->longest.begin)
			continue;
		what = part->longest.what;
		part->longest = *step;
		part->longest.what = what;
	}
	return true;
}

/* NULL if the step waits for nobody. */
static char *describe_rival(const struct dsu_step *step)
{
	const struct dsu_thread *rival = step->rival;
	bool is_named = rival && (*rival->name || rival->id);

	if (!rival)
		return NULL;
	if (!dsu_source_is_on_card(rival->source))
		return dsu_format("%s (%u)%s%s", rival->name, rival->id,
				  step->rival_span ? " in " : "", step->rival_span ?: "");
	/* A thread that has the core is on the step's own. */
	if (step->kind == DSU_STEP_SWITCHED_OUT || step->holder)
		return strdup(DSU_THREAD_LABEL(rival));
	return dsu_format("%s%s%s%s%s", is_named ? DSU_THREAD_LABEL(rival) : "",
			  is_named ? " on " : "", rival->source->name,
			  step->rival_span ? " in " : "", step->rival_span ?: "");
}

static void set_step(json_object *object, const struct dsu_step *step)
{
	__autofree char *rival = describe_rival(step);
	/* Which thread a firmware's interrupt hits is chance. */
	bool is_threads =
		step->thread && *step->thread->name &&
		!(step->kind == DSU_STEP_INTERRUPT && dsu_source_is_on_card(step->source));

	dsu_set_kind(object, step->kind);
	dsu_json_set_text(object, "name", step->what);
	dsu_json_set_text(object, "source", step->source ? step->source->name : NULL);
	dsu_json_set_text(object, "behind", rival);
	dsu_json_set_text(object, "holder", step->holder ? DSU_THREAD_LABEL(step->holder) : NULL);
	dsu_json_set_text(object, "thread_name", is_threads ? step->thread->name : NULL);
}

static void set_parts(json_object *request, const parts *all)
{
	json_object *rows = dsu_json_set(request, "parts", json_object_new_array());
	json_object *grown = NULL, *largest = NULL;
	int64_t most_growth = 0, most = 0;

	dsu_vector_for_each(part, all) {
		json_object *row = dsu_json_append(rows);

		set_step(row, &part->longest);
		dsu_json_set_number(row, "ns", part->ns);
		dsu_json_set_number(row, "typical_ns", part->typical_ns);
		if (part->longest.kind == DSU_STEP_SIM_LAG)
			continue;
		grown = part->ns - part->typical_ns > most_growth ? row : grown;
		largest = part->ns > most ? row : largest;
		most_growth = MAX(most_growth, part->ns - part->typical_ns);
		most = MAX(most, part->ns);
	}
	dsu_sort_rows(rows, "ns");
	dsu_json_set(request, "cause", json_object_get(grown));
	dsu_json_set(request, "largest", json_object_get(largest));
}

static json_object *list_steps(const dsu_path *path, int64_t origin)
{
	json_object *rows = json_object_new_array();

	dsu_vector_for_each(step, path) {
		json_object *row = dsu_json_append(rows);

		dsu_json_set_number(row, "rel_ns", step->begin - origin);
		dsu_json_set_number(row, "ns", step->end - step->begin);
		set_step(row, step);
		dsu_json_set_number(row, "thread", step->thread ? step->thread->id : 0);
	}
	return rows;
}

static bool changes_clock(const dsu_path *path)
{
	dsu_vector_for_each(step, path) {
		if (step->kind == DSU_STEP_BUS ||
		    dsu_source_card(step->source) != dsu_source_card(path->items->source) ||
		    dsu_source_host(step->source) != dsu_source_host(path->items->source))
			return true;
	}
	return false;
}

static struct dsu_error *set_request(json_object *object, struct dsu_causes *causes,
				     const struct dsu_examined *examined, size_t steps_max)
{
	const struct dsu_request *request = &examined->request;
	int64_t origin = causes->history.model.timeline->first_ts;
	parts all = { 0 };
	dsu_path path;
	struct dsu_error *err = dsu_path_find(&path, &causes->history, request);

	if (!err && !(add_path(&all, &path, false) && add_path(&all, &causes->typical_path, true)))
		err = dsu_no_memory();
	dsu_json_set_number(object, "number", dsu_shown_number(request));
	dsu_json_set_number(object, "ts", request->begin.ts);
	dsu_json_set_number(object, "rel_ns", request->begin.ts - origin);
	dsu_json_set_number(object, "duration_ns", request->end.ts - request->begin.ts);
	dsu_json_set_number(object, "sim_lag_ns", examined->root.lag_ns);
	dsu_json_set(object, "changes_clock", json_object_new_boolean(changes_clock(&path)));
	dsu_json_set(object, "root", dsu_root_row(&examined->root));
	set_parts(object, &all);
	dsu_json_set(object, "path", path.count <= steps_max ? list_steps(&path, origin) : NULL);
	free(all.items);
	free(path.items);
	return err;
}

static bool is_chosen(const struct dsu_causes *causes, const struct dsu_examined *examined)
{
	return examined < causes->examined.items + causes->requests.chosen_count;
}

static struct dsu_error *set_requests(json_object *object, struct dsu_causes *causes)
{
	size_t count = causes->requests.chosen_count + 1, steps_max;
	json_object *rows;

	dsu_vector_for_each(cause, &causes->list)
		count += !is_chosen(causes, dsu_example_of(cause));
	steps_max = LISTED_STEPS_MAX / count;
	DSU_TRY(set_request(dsu_json_set(object, "typical", json_object_new_object()), causes,
			    &causes->typical, steps_max));
	rows = dsu_json_set(object, "requests", json_object_new_array());
	for (size_t i = 0; i < causes->requests.chosen_count; i++)
		DSU_TRY(set_request(dsu_json_append(rows), causes, &causes->examined.items[i],
				    steps_max));
	rows = dsu_json_set(object, "examples", json_object_new_array());
	dsu_vector_for_each(cause, &causes->list) {
		if (!is_chosen(causes, dsu_example_of(cause)))
			DSU_TRY(set_request(dsu_json_append(rows), causes, dsu_example_of(cause),
					    steps_max));
	}
	return NULL;
}

static struct dsu_error *set_all(json_object *object, struct dsu_causes *causes)
{
	int64_t bound = dsu_timeline_bound(causes->history.model.timeline);
	json_object *findings = json_object_new_array();

	dsu_json_set_number(object, "count", (int64_t)causes->requests.count);
	dsu_json_set_if(object, "bound_ns", bound != DSU_UNBOUNDED, bound);
	dsu_json_set(object, "knows_scheduling",
		     json_object_new_boolean(causes->history.knows_scheduling));
	dsu_json_set(object, "doubt", dsu_matching_doubt(causes));
	dsu_json_set(object, "counts_all_victims", json_object_new_boolean(!causes->is_partial));
	dsu_vector_for_each(cause, &causes->list)
		json_object_array_add(findings, dsu_cause_row(cause));
	dsu_json_set(object, "findings", findings);
	return set_requests(object, causes);
}

struct dsu_error *dsu_explain(struct dsu_reading *reading, const struct dsu_request_choice *choice,
			      json_object **out)
{
	struct dsu_causes *causes = NULL;
	struct dsu_error *err;
	json_object *object;

	DSU_TRY(dsu_causes_find(&causes, reading, choice));
	object = json_object_new_object();
	err = set_all(object, causes);
	dsu_causes_free(causes);
	if (err)
		json_object_put(object);
	else
		*out = object;
	return err;
}

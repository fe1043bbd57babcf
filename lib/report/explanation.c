// SPDX-License-Identifier: MIT
#include "report/explanation.h"

#include "analysis/path.h"
#include "base/file.h"
#include "report/table.h"

/* In all the paths of an answer. As JSON, each takes a kilobyte of memory. */
#define LISTED_STEPS_MAX (256 * 1024)

static const struct {
	const char *key, *words;
} kinds[DSU_STEP_KINDS] = {
	[DSU_STEP_PROGRAM] = { "program", "host program" },
	[DSU_STEP_ASLEEP] = { "asleep", "host program asleep" },
	[DSU_STEP_CPU_WAIT] = { "cpu_wait", "waiting for a CPU" },
	[DSU_STEP_LIBRARY] = { "library", "library" },
	[DSU_STEP_DRIVER] = { "driver", "driver" },
	[DSU_STEP_BUS] = { "bus", "bus" },
	[DSU_STEP_QUEUE_FULL] = { "queue_full", "queue full" },
	[DSU_STEP_QUEUE] = { "queue", "waiting in the queue" },
	[DSU_STEP_FIRMWARE] = { "firmware", "firmware" },
	[DSU_STEP_LOCK] = { "lock", "waiting for a lock" },
	[DSU_STEP_INVERSION] = { "inversion", "priority inversion" },
	[DSU_STEP_HOLDER_OUT] = { "holder_switched_out", "lock's holder switched out" },
	[DSU_STEP_BLOCKED] = { "blocked", "blocked" },
	[DSU_STEP_SWITCHED_OUT] = { "switched_out", "switched out" },
	[DSU_STEP_STALL] = { "stall", "stalled on the trace FIFO" },
	[DSU_STEP_TRANSFER] = { "transfer", "between clusters" },
	[DSU_STEP_MESSAGE] = { "message", "message on its way" },
	[DSU_STEP_INTERRUPT] = { "interrupt", "interrupt" },
	[DSU_STEP_WAKE_UP] = { "wake_up", "wake-up" },
	[DSU_STEP_TURN] = { "turn", "waiting for a core" },
	[DSU_STEP_DISPATCH] = { "dispatch", "being dispatched" },
	[DSU_STEP_SIM_LAG] = { "sim_lag", "simulator's lag" },
};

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

	dsu_json_set_text(object, "kind", kinds[step->kind].key);
	dsu_json_set_text(object, "label", kinds[step->kind].words);
	dsu_json_set_text(object, "name", step->what);
	dsu_json_set_text(object, "source", step->source ? step->source->name : NULL);
	dsu_json_set_text(object, "behind", rival);
	dsu_json_set_text(object, "holder", step->holder ? DSU_THREAD_LABEL(step->holder) : NULL);
	dsu_json_set_text(object, "thread_name", is_threads ? step->thread->name : NULL);
}

static int64_t excess(const struct part *part)
{
	return part->longest.kind == DSU_STEP_SIM_LAG ? INT64_MIN : part->ns - part->typical_ns;
}

static void set_parts(json_object *request, const parts *all)
{
	json_object *rows = dsu_json_set(request, "parts", json_object_new_array()), *cause = NULL;
	int64_t most = 0, lag = 0;

	dsu_vector_for_each(part, all) {
		json_object *row = dsu_json_append(rows);

		set_step(row, &part->longest);
		dsu_json_set_number(row, "ns", part->ns);
		dsu_json_set_number(row, "typical_ns", part->typical_ns);
		lag += part->longest.kind == DSU_STEP_SIM_LAG ? part->ns : 0;
		if (excess(part) > most) {
			most = excess(part);
			cause = row;
		}
	}
	dsu_sort_rows(rows, "ns");
	dsu_json_set_number(request, "sim_lag_ns", lag);
	dsu_json_set(request, "cause", json_object_get(cause));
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
		if (step->kind == DSU_STEP_BUS || step->source->clock != path->items->source->clock)
			return true;
	}
	return false;
}

static struct dsu_error *set_request(json_object *object, struct dsu_request_history *history,
				     const struct dsu_request *request, const dsu_path *typical,
				     size_t steps_max)
{
	int64_t origin = history->model.timeline->first_ts;
	parts all = { 0 };
	dsu_path path;
	struct dsu_error *err = dsu_path_find(&path, history, request);

	if (!err && !(add_path(&all, &path, false) && add_path(&all, typical, true)))
		err = dsu_no_memory();
	dsu_json_set_number(object, "number", (int64_t)request->number - request->is_frame);
	dsu_json_set_number(object, "ts", request->begin.ts);
	dsu_json_set_number(object, "rel_ns", request->begin.ts - origin);
	dsu_json_set_number(object, "duration_ns", request->end.ts - request->begin.ts);
	dsu_json_set(object, "changes_clock", json_object_new_boolean(changes_clock(&path)));
	set_parts(object, &all);
	dsu_json_set(object, "path", path.count <= steps_max ? list_steps(&path, origin) : NULL);
	free(all.items);
	free(path.items);
	return err;
}

static struct dsu_error *set_all(json_object *object, struct dsu_request_history *history,
				 const struct dsu_requests *requests)
{
	int64_t bound = dsu_timeline_bound(history->model.timeline);
	size_t steps_max = LISTED_STEPS_MAX / (requests->chosen_count + 1);
	json_object *explained;
	dsu_path typical;
	struct dsu_error *err = dsu_path_find(&typical, history, &requests->typical);

	dsu_json_set_number(object, "count", (int64_t)requests->count);
	dsu_json_set(object, "bound_ns",
		     bound == DSU_UNBOUNDED ? NULL : json_object_new_int64(bound));
	dsu_json_set(object, "knows_scheduling",
		     json_object_new_boolean(history->knows_scheduling));
	err = err   ?:
		      set_request(dsu_json_set(object, "typical", json_object_new_object()),
				  history, &requests->typical, &typical, steps_max);
	explained = dsu_json_set(object, "requests", json_object_new_array());
	for (size_t i = 0; !err && i < requests->chosen_count; i++)
		err = set_request(dsu_json_append(explained), history, &requests->chosen[i],
				  &typical, steps_max);
	free(typical.items);
	return err;
}

struct dsu_error *dsu_explain(struct dsu_reading *reading, const struct dsu_request_choice *choice,
			      json_object **out)
{
	struct dsu_request_history history = { 0 };
	struct dsu_requests requests;
	struct dsu_reading again;
	struct dsu_error *err;
	json_object *object;

	DSU_TRY(dsu_requests_find(&requests, reading, choice));
	object = json_object_new_object();
	err = dsu_reading_open(&again, reading->query);
	err = err ?: dsu_history_read(&history, &again, &requests);
	err = err ?: set_all(object, &history, &requests);
	dsu_history_free(&history);
	dsu_reading_close(&again);
	if (err)
		json_object_put(object);
	else
		*out = object;
	return err;
}

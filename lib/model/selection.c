// SPDX-License-Identifier: MIT
#include "model/selection.h"

#include <errno.h>
#include <fnmatch.h>
#include "base/glob.h"
#include "base/units.h"

static struct dsu_error *parse_time(const char *text, const char *option, int64_t first,
				    int64_t *ts)
{
	char *end;

	if (!text)
		return NULL;
	if (*text == '@') {
		errno = 0;
		*ts = strtoll(text + 1, &end, 10);
		if (!errno && end > text + 1 && !*end)
			return NULL;
	} else if (dsu_parse_duration(text, ts) && !__builtin_add_overflow(*ts, first, ts)) {
		return NULL;
	}
	return dsu_fail(DSU_ERROR_USAGE,
			"%s: '%s' is no time; give it since the first event, as in 1.5ms, or in ns "
			"since the epoch, as in @1798218335882033991",
			option, text);
}

struct dsu_error *dsu_require_event(const struct dsu_timeline *timeline, const char *glob,
				    const char *option)
{
	__autofree const char **names = calloc(timeline->classes.count, sizeof(*names));

	if (!names)
		return dsu_no_memory();
	for (size_t i = 0; i < timeline->classes.count; i++)
		names[i] = timeline->classes.items[i]->name;
	return dsu_glob_require(glob, &(dsu_strings){ names, timeline->classes.count, 0 }, "event",
				option);
}

/* A cluster stands for its cores, and a card for all on it. */
static struct dsu_error *select_sources(bool *selected, const struct dsu_timeline *timeline,
					const char *glob)
{
	__autofree const char **names = calloc(timeline->sources.count + 1, sizeof(*names));
	bool any = false;

	if (!names)
		return dsu_no_memory();
	for (size_t i = 0; i < timeline->sources.count; i++) {
		names[i] = timeline->sources.items[i]->name;
		if (!fnmatch(glob, names[i], FNM_LEADING_DIR))
			any = selected[i] = true;
	}
	return any ? NULL :
		     dsu_glob_require(glob, &(dsu_strings){ names, timeline->sources.count, 0 },
				      "source", "--source");
}

/* A glob that fits no event may name spans, and then selects their edges. */
static struct dsu_error *require_event_or_span(struct dsu_selection *selection,
					       const struct dsu_vocabulary *vocabulary,
					       const char **glob)
{
	struct dsu_error *err = dsu_require_event(selection->timeline, *glob, "--event");
	bool any = false;

	for (size_t i = 0; err && i < vocabulary->class_count; i++) {
		int32_t span = vocabulary->classes[i].span;

		if (span >= 0 && dsu_glob_match_any(&(dsu_strings){ glob, 1, 0 },
						    vocabulary->span_names.items[span]))
			any = selection->classes[i] = true;
	}
	if (!any)
		return err;
	dsu_error_free(err);
	return NULL;
}

struct dsu_error *dsu_selection_init(struct dsu_selection *selection, struct dsu_timeline *timeline,
				     const struct dsu_vocabulary *vocabulary,
				     const struct dsu_selection_args *args)
{
	*selection = (struct dsu_selection){
		.timeline = timeline,
		.begin = INT64_MIN,
		.end = INT64_MAX,
		.narrows = args->begin || args->end || args->sources.count || args->events.count ||
			   args->conditions.count,
		.sources = malloc(timeline->sources.count + 1),
		.classes = malloc(timeline->classes.count),
	};
	if (!selection->sources || !selection->classes ||
	    !dsu_heard_init(&selection->heard, timeline))
		return dsu_no_memory();
	DSU_TRY(parse_time(args->begin, "--begin", timeline->first_ts, &selection->begin));
	DSU_TRY(parse_time(args->end, "--end", timeline->first_ts, &selection->end));
	if (selection->begin > selection->end)
		return dsu_fail(DSU_ERROR_USAGE, "--begin %s lies after --end %s; swap them",
				args->begin, args->end);

	memset(selection->sources, !args->sources.count, timeline->sources.count);
	dsu_vector_for_each(glob, &args->sources)
		DSU_TRY(select_sources(selection->sources, timeline, *glob));
	dsu_vector_for_each(class, &timeline->classes)
		selection->classes[(*class)->index] =
			!args->events.count || dsu_glob_match_any(&args->events, (*class)->name);
	dsu_vector_for_each(glob, &args->events)
		DSU_TRY(require_event_or_span(selection, vocabulary, glob));
	dsu_vector_for_each(text, &args->conditions) {
		if (!dsu_vector_push(&selection->conditions, NULL))
			return dsu_no_memory();
		DSU_TRY(dsu_condition_parse(*text, &timeline->field_names,
					    selection->conditions.items +
						    selection->conditions.count - 1));
	}
	dsu_vector_for_each(condition, &selection->conditions)
		DSU_TRY(dsu_condition_require_labels(*condition, timeline));
	return NULL;
}

void dsu_selection_free(struct dsu_selection *selection)
{
	dsu_vector_for_each(condition, &selection->conditions)
		dsu_condition_free(*condition);
	free(selection->conditions.items);
	free(selection->sources);
	free(selection->classes);
	dsu_heard_free(&selection->heard);
}

bool dsu_selection_wants(const struct dsu_selection *selection, const struct dsu_event *event)
{
	if (!selection->classes[event->class->index] || !selection->sources[event->source->index])
		return false;
	dsu_vector_for_each(condition, &selection->conditions) {
		const char **failure = &selection->timeline->reader_failure;

		if (!dsu_condition_holds(*condition, event, failure) || *failure)
			return false;
	}
	return true;
}

bool dsu_selection_concerns(const struct dsu_selection *selection, const struct dsu_event *loss)
{
	const struct dsu_source *source = loss->source;

	if (!dsu_selection_covers(selection, loss->ts) &&
	    !(dsu_is_gap(loss) && dsu_gap_end(loss) >= selection->begin &&
	      dsu_gap_begins_by(&selection->heard, loss, selection->end)))
		return false;
	for (unsigned int i = 0; source->kind == DSU_SOURCE_CLUSTER && i < source->child_count;
	     i++) {
		if (selection->sources[source->children[i]->index])
			return true;
	}
	return selection->sources[source->index];
}

// SPDX-License-Identifier: MIT
#include "input/open.h"

#include "input/boots.h"
#include "input/carried.h"
#include "input/copies.h"
#include "input/follow.h"
#include "input/hosts.h"
#include "input/namespaces.h"
#include "input/search.h"

void dsu_report_merged_damage(struct dsu_opening *opening, struct dsu_candidate *candidate)
{
	struct dsu_timeline *timeline = opening->timeline;

	dsu_damage_move(&timeline->damage, &candidate->origin.own_damage);
	dsu_vector_for_each(warning, &candidate->origin.inherited.warnings) {
		struct dsu_key key = dsu_key_of(*warning, strlen(*warning));

		if (dsu_table_get(&opening->notes, key))
			continue;
		timeline->out_of_memory |= !dsu_table_put(&opening->notes, key, *warning);
		dsu_damage_report(&timeline->damage, candidate->origin.inherited.bytes,
				  "%s: was merged from damaged or unfinished input: %s",
				  candidate->path, *warning);
	}
}

static void close_input(void *object)
{
	struct dsu_input *input = object;

	input->ops->close(input);
}

bool dsu_adopt_input(struct dsu_timeline *timeline, struct dsu_input *input)
{
	if (dsu_timeline_on_close(timeline, close_input, input))
		timeline->out_of_memory |= !dsu_vector_push(&timeline->inputs, input);
	return !timeline->out_of_memory;
}

static void open_candidate(struct dsu_search *search, struct dsu_candidate *candidate)
{
	struct dsu_timeline *timeline = search->opening.timeline;
	struct dsu_input *input = NULL;
	struct dsu_error *err = candidate->ops->open(&search->opening, candidate, &input);

	if (err)
		dsu_search_leave_out(search, err, candidate->origin.bytes);
	else if (input)
		dsu_adopt_input(timeline, input);
}

/* Gives how many inputs of this format can be read. */
static size_t add_format(struct dsu_search *search, const struct dsu_input_ops *ops)
{
	struct dsu_timeline *timeline = search->opening.timeline;
	size_t first = timeline->inputs.count, readable = 0;

	dsu_vector_for_each(each, &search->opening.candidates) {
		if (each->ops == ops && !each->is_copy && !dsu_timeline_has_failed(timeline))
			open_candidate(search, each);
	}
	for (size_t i = first; i < timeline->inputs.count && !dsu_timeline_has_failed(timeline);
	     i++) {
		struct dsu_input *input = timeline->inputs.items[i];
		struct dsu_error *err = ops->add_feeds(input, timeline);

		readable += !err;
		if (err)
			dsu_search_leave_out(search, err, input->bytes);
	}
	return readable;
}

static struct dsu_error *add_inputs(struct dsu_search *search, const char *const *paths,
				    size_t count)
{
	struct dsu_timeline *timeline = search->opening.timeline;
	struct dsu_error *refusal;
	size_t readable = 0;

	for (size_t i = 0; i < count; i++)
		DSU_TRY(dsu_search_under(search, paths[i]));
	DSU_TRY(dsu_mark_copies(&search->opening.candidates));
	timeline->out_of_memory |=
		!dsu_verify_merges(&search->opening.candidates, &timeline->damage);
	for (const struct dsu_input_ops *const *ops = dsu_input_formats; *ops; ops++)
		readable += add_format(search, *ops);
	DSU_TRY(dsu_timeline_failure(timeline));
	if (!readable && search->refusal) {
		refusal = search->refusal;
		search->refusal = NULL;
		return refusal;
	}
	if (!readable && search->manifests.count)
		return dsu_fail(DSU_ERROR_FORMAT, "%s: holds no events; name its folder",
				search->manifests.items[0].path);
	if (!timeline->is_growing)
		return dsu_verify_recordings(search);
	/* Each file is unfinished, and may end within a chunk. True damage is told once it is whole. */
	dsu_damage_free(&timeline->damage);
	timeline->damage = (struct dsu_damage){ 0 };
	return NULL;
}

bool dsu_is_following(const struct dsu_alignment *alignment)
{
	return alignment && alignment->following && !alignment->following->is_over;
}

struct dsu_error *dsu_timeline_open_sharing(const char *const *paths, size_t count,
					    struct dsu_alignment *shared, struct dsu_timeline **out)
{
	struct dsu_timeline *timeline = dsu_timeline_new();
	struct dsu_search search = { .opening.timeline = timeline };
	struct dsu_carried_files carried = { 0 };
	struct dsu_error *err;

	if (!timeline)
		return dsu_no_memory();
	timeline->is_growing = dsu_is_following(shared);
	err = add_inputs(&search, paths, count);
	if (!err && shared && timeline->is_growing)
		err = dsu_pin_clocks(shared->following, timeline, shared->leads);
	if (!err)
		dsu_load_carried(&search.opening, &carried);
	dsu_search_free(&search);
	if (!err)
		dsu_assume_boots(timeline);
	err = err ?: dsu_align_hosts(timeline, shared);
	if (!err)
		dsu_reconcile_pid_namespaces(timeline);
	err = err ?: dsu_timeline_start(timeline);
	if (!err)
		dsu_place_carried(timeline, &carried);
	free(carried.files.items);
	if (err)
		dsu_timeline_close(timeline);
	else
		*out = timeline;
	return err;
}

struct dsu_error *dsu_timeline_open(const char *const *paths, size_t count,
				    struct dsu_timeline **out)
{
	return dsu_timeline_open_sharing(paths, count, NULL, out);
}

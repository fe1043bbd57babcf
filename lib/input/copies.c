// SPDX-License-Identifier: MIT
#include "input/copies.h"

#include <inttypes.h>
#include <unistd.h>
#include "base/file.h"

/* The candidates that are read and have a certain part are a list. */
struct holder {
	struct dsu_candidate *candidate;
	struct holder *next;
};

static bool has_index(const struct dsu_candidate *candidate)
{
	__autofree char *path = dsu_format("%s/index", candidate->path);

	return path && !access(path, F_OK);
}

static uint64_t window_of(const struct dsu_origin *origin)
{
	return origin->sources.count ? (uint64_t)origin->last_ns - origin->first_ns + 1 : 0;
}

/* Whichever could cover the other comes first, and of equals the one that is most like an original. */
static int by_preference(const void *left, const void *right)
{
	const struct dsu_candidate *x = *(struct dsu_candidate *const *)left;
	const struct dsu_candidate *y = *(struct dsu_candidate *const *)right;
	const struct dsu_origin *a = &x->origin, *b = &y->origin;
	const int verdicts[] = {
		DSU_COMPARE(a->is_merged, b->is_merged),
		DSU_COMPARE(a->is_narrowed, b->is_narrowed),
		DSU_COMPARE(b->parts.count, a->parts.count),
		DSU_COMPARE(window_of(b), window_of(a)),
		DSU_COMPARE(a->filters.count != 0, b->filters.count != 0),
		DSU_COMPARE(a->inherited.places + a->own_damage.places,
			    b->inherited.places + b->own_damage.places),
		DSU_COMPARE(b->bytes, a->bytes),
	};

	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++) {
		if (verdicts[i])
			return verdicts[i];
	}
	return DSU_COMPARE(has_index(y), has_index(x)) ?:
		       DSU_COMPARE(x->root, y->root)   ?:
		       DSU_COMPARE(x->depth, y->depth) ?:
							 DSU_COMPARE(x, y);
}

static struct holder *holders_of(const struct dsu_table *holders, uint64_t part)
{
	return dsu_table_get(holders, (struct dsu_key){ 0, part });
}

/* Whether, for each of its parts, another that is read holds all that @self does. */
static bool is_covered(const struct dsu_candidate *self, const struct dsu_table *holders)
{
	dsu_vector_for_each(part, &self->origin.parts) {
		const struct holder *each = holders_of(holders, *part);

		while (each && !dsu_origin_covers(&each->candidate->origin, &self->origin))
			each = each->next;
		if (!each)
			return false;
	}
	return self->origin.parts.count;
}

/* Two selections may let the same events through, and only the later be known to include the other. */
static void displace_included(const struct dsu_candidate *self, const struct dsu_table *holders)
{
	dsu_vector_for_each(part, &self->origin.parts) {
		for (const struct holder *each = holders_of(holders, *part); each;
		     each = each->next) {
			const struct dsu_origin *other = &each->candidate->origin;

			if (other->is_narrowed &&
			    dsu_numbers_are_subset(&other->parts, &self->origin.parts) &&
			    dsu_origin_covers(&self->origin, other))
				each->candidate->is_copy = true;
		}
	}
}

static struct dsu_error *judge(struct dsu_candidate *self, const struct dsu_table *holders)
{
	const struct dsu_candidate *rival = NULL;

	self->is_copy = is_covered(self, holders);
	if (self->is_copy)
		return NULL;
	displace_included(self, holders);
	dsu_vector_for_each(part, &self->origin.parts) {
		for (const struct holder *each = holders_of(holders, *part); each;
		     each = each->next) {
			if (!each->candidate->is_copy &&
			    dsu_origins_overlap(&each->candidate->origin, &self->origin))
				rival = each->candidate;
		}
	}
	if (!rival)
		return NULL;
	return dsu_fail(
		DSU_ERROR_INVALID,
		"%s and %s: come from one recording, and neither is known to include the other, "
		"so some events would count twice; name only one of them, or the recording itself",
		rival->path, self->path);
}

struct dsu_error *dsu_mark_copies(dsu_candidates *candidates)
{
	__autofree struct dsu_candidate **order = calloc(candidates->count + 1, sizeof(void *));
	__autofree struct holder *pool = NULL;
	struct dsu_table holders = { 0 };
	struct dsu_error *err = NULL;
	size_t parts = 0, used = 0;

	for (size_t i = 0; order && i < candidates->count; i++) {
		order[i] = &candidates->items[i];
		parts += order[i]->origin.parts.count;
	}
	pool = calloc(parts + 1, sizeof(*pool));
	if (!order || !pool)
		return dsu_no_memory();
	qsort(order, candidates->count, sizeof(void *), by_preference);
	for (size_t i = 0; !err && i < candidates->count; i++) {
		err = judge(order[i], &holders);
		for (size_t j = 0; !err && !order[i]->is_copy && j < order[i]->origin.parts.count;
		     j++) {
			struct dsu_key key = { 0, order[i]->origin.parts.items[j] };

			pool[used] = (struct holder){ order[i], dsu_table_get(&holders, key) };
			if (!dsu_table_put(&holders, key, &pool[used++]))
				err = dsu_no_memory();
		}
	}
	dsu_table_free(&holders, false);
	return err;
}

/* The folder that the merge wrote, as a new string; NULL if @candidate was named below it. */
static char *top_of_merge(const struct dsu_candidate *candidate)
{
	char *top = candidate->origin.depth &&
				    candidate->origin.depth <= (uint64_t)candidate->depth ?
			    strdup(candidate->path) :
			    NULL;

	for (uint64_t i = 0; top && i < candidate->origin.depth; i++)
		*(strrchr(top, '/') ?: top) = '\0';
	return top;
}

/* It is the same for the folders of one merge, by whichever paths they were found. */
static struct dsu_key key_of_merge(const struct dsu_candidate *candidate)
{
	__autofree char *real = realpath(candidate->path, NULL);

	for (uint64_t i = 0; real && *real && i < candidate->origin.depth; i++)
		*strrchr(real, '/') = '\0';
	return dsu_key_of(real ?: "", real ? strlen(real) : 0);
}

bool dsu_verify_merges(const dsu_candidates *candidates, struct dsu_damage *damage)
{
	struct dsu_table counts = { 0 };
	bool stored = true;

	dsu_vector_for_each(each, candidates) {
		if (each->origin.is_merged) {
			struct dsu_key key = key_of_merge(each);

			stored &= dsu_table_put(
				&counts, key, (void *)((uintptr_t)dsu_table_get(&counts, key) + 1));
		}
	}
	dsu_vector_for_each(each, candidates) {
		__autofree char *top = each->is_copy ? NULL : top_of_merge(each);
		uint64_t found = top ? (uintptr_t)dsu_table_get(&counts, key_of_merge(each)) : 0;

		if (!found || found >= each->origin.folders)
			continue;
		dsu_table_remove(&counts, key_of_merge(each));
		dsu_damage_report(
			damage, 0,
			"%s: has only %" PRIu64 " of the %" PRIu64
			" traces that 'dsutrace merge' wrote; to read just those, name their "
			"folders",
			top, found, each->origin.folders);
	}
	dsu_table_free(&counts, false);
	return stored;
}

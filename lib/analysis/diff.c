// SPDX-License-Identifier: MIT
#include "analysis/diff.h"

#include <math.h>
#include "base/table.h"

static struct dsu_key key_of(const struct dsu_diff_figure *figure)
{
	return dsu_key_of(figure->name, strlen(figure->name));
}

/* Of several figures with one name, the table has the first. */
static struct dsu_error *index_by_name(struct dsu_table *table, const dsu_diff_figures *figures)
{
	dsu_vector_for_each(figure, figures) {
		struct dsu_key key = key_of(figure);

		if (!dsu_table_get(table, key) && !dsu_table_put(table, key, figure))
			return dsu_no_memory();
	}
	return NULL;
}

static struct dsu_error *compare(struct dsu_diff *diff, const struct dsu_diff_figure *before,
				 const struct dsu_diff_figure *after)
{
	struct dsu_diff_change change = { before, after, 0, before ? DSU_DIFF_GONE : DSU_DIFF_NEW };

	if (before && after) {
		int64_t ns = dsu_sum_ns(after->ns, -before->ns);

		change.percent = 100.0 * (double)ns / (double)MAX(before->ns, 1);
		if (llabs(ns) <= diff->floor_ns || fabs(change.percent) <= diff->threshold_percent)
			change.verdict = DSU_DIFF_SAME;
		else
			change.verdict = ns > 0 ? DSU_DIFF_SLOWER : DSU_DIFF_FASTER;
		diff->compared++;
		diff->slower += change.verdict == DSU_DIFF_SLOWER;
	}
	return dsu_vector_push(&diff->changes, change) ? NULL : dsu_no_memory();
}

struct dsu_error *dsu_diff_run(struct dsu_diff *diff)
{
	struct dsu_table before = { 0 }, after = { 0 };
	struct dsu_error *err = index_by_name(&before, &diff->before) ?:
					index_by_name(&after, &diff->after);

	dsu_vector_for_each(old, &diff->before)
		err = err ?: compare(diff, old, dsu_table_get(&after, key_of(old)));
	dsu_vector_for_each(new, &diff->after) {
		if (!dsu_table_get(&before, key_of(new)))
			err = err ?: compare(diff, NULL, new);
	}
	dsu_table_free(&before, false);
	dsu_table_free(&after, false);
	return err;
}

void dsu_diff_free(struct dsu_diff *diff)
{
	free(diff->before.items);
	free(diff->after.items);
	free(diff->changes.items);
}

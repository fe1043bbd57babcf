// SPDX-License-Identifier: MIT
/* A running board's tracepoints. All sites of a tracepoint test one flag. */
#include "card/board_private.h"

#include <errno.h>
#include "base/glob.h"

void dsu_cluster_note_flag(struct dsu_board_cluster *cluster, const struct dsu_tracepoint *tp,
			   bool enabled, int64_t host_ns)
{
	uint8_t *state = &cluster->flags[tp - dsu_cluster_catalog(cluster)->tracepoints.items];
	uint8_t now = enabled ? DSU_FLAG_ON : DSU_FLAG_OFF;

	if (*state != now && host_ns >= 0 && cluster->board->is_tracing &&
	    !cluster->board->finished)
		dsu_board_take_switch(cluster, tp->id, enabled, host_ns);
	if (*state != now && enabled)
		dsu_board_names_switched_on(cluster, tp);
	*state = now;
}

/* This is a tracepoint that is to be enabled. Its name without an edge's suffix has that length. */
struct wanted {
	const struct dsu_tracepoint *tp;
	int stem;
	bool is_edge, begins;
};

static struct wanted wanted_for(const struct dsu_tracepoint *tp)
{
	static const char *const suffixes[] = { "__out", "__in", "_EXIT", "_ENTER" };
	size_t length = strlen(tp->name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		size_t stem = length - MIN(strlen(suffixes[i]), length);

		if (!strcmp(tp->name + stem, suffixes[i]))
			return (struct wanted){ tp, (int)stem, true, i % 2 };
	}
	return (struct wanted){ tp, (int)length, false, false };
}

/*
 * The firmware runs meanwhile, and a span that began while its end was off would stay open for good.
 * So each end comes just before its begin, and other events, such as a lock's release, before both.
 */
static int compare_wanted(const void *a, const void *b)
{
	const struct wanted *left = a, *right = b;

	if (left->is_edge != right->is_edge)
		return DSU_COMPARE(left->is_edge, right->is_edge);
	return strncmp(left->tp->name, right->tp->name, MIN(left->stem, right->stem)) ?:
		       DSU_COMPARE(left->stem, right->stem)			      ?:
		       DSU_COMPARE(left->begins, right->begins);
}

static bool is_wanted(const struct dsu_board *board, const struct dsu_tracepoint *tp)
{
	const char *patterns = (const char *)board->patterns.items;

	for (size_t at = 0; at < board->patterns.count; at += strlen(patterns + at) + 1) {
		if (dsu_glob_match(patterns + at, tp->name))
			return true;
	}
	return false;
}

void dsu_cluster_apply_patterns(struct dsu_board_cluster *cluster)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(cluster);
	struct dsu_board *board = cluster->board;
	__autofree struct wanted *all = NULL;
	size_t count = 0;

	if (!cluster->is_present || cluster->has_patterns || !catalog)
		return;
	all = calloc(catalog->tracepoints.count + 1, sizeof(*all));
	if (!all)
		return;
	cluster->has_patterns = true;
	dsu_vector_for_each(tp, &catalog->tracepoints) {
		if (is_wanted(board, tp))
			all[count++] = wanted_for(tp);
	}
	qsort(all, count, sizeof(*all), compare_wanted);
	for (size_t i = 0; i < count; i++) {
		bool enabled;

		if (board->ops->reach_flag(cluster, all[i].tp, DSU__ASK_ENABLE, &enabled)) {
			dsu_board_remark(board, "%s could not be enabled in %s", all[i].tp->name,
					 dsu_cluster_image(cluster)->image->name);
			dsu_error_free(board->link.detail);
			board->link.detail = NULL;
			return;
		}
		dsu_cluster_note_flag(cluster, all[i].tp, enabled, -1);
	}
}

static bool names_its_sites(const struct dsu_board_cluster *cluster,
			    const struct dsu_site_change *changes, size_t count)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(cluster);

	for (size_t i = 0; cluster->is_present && i < count; i++) {
		const struct dsu_tracepoint *tp =
			catalog ? dsu_catalog_find(catalog, changes[i].id) : NULL;

		if (!tp || tp->sites->address != changes[i].address)
			return false;
	}
	return cluster->is_present;
}

static int restarting(struct dsu_board *board)
{
	return dsu_board_fail(board, dsu_fail(DSU_ERROR_BUSY,
					      "%s: its firmware has restarted meanwhile; try again",
					      board->link.path));
}

int dsu_board_read_flags(struct dsu_board *board, const struct dsu_command *command)
{
	struct dsu_site_change *sites = (struct dsu_site_change *)(uintptr_t)command->data;
	struct dsu_board_cluster *cluster =
		&board->clusters[command->clusters ? __builtin_ctzll(command->clusters) : 0];
	size_t count = command->size / sizeof(*sites);
	int errnum = names_its_sites(cluster, sites, count) ? 0 : restarting(board);

	for (size_t i = 0; !errnum && i < count; i++) {
		bool enabled = false;

		errnum = board->ops->reach_flag(
			cluster, dsu_catalog_find(dsu_cluster_catalog(cluster), sites[i].id),
			DSU__ASK_READ, &enabled);
		sites[i].enable = enabled;
	}
	return errnum;
}

int dsu_board_switch(struct dsu_board *board, const struct dsu_command *command)
{
	const struct dsu_site_change *changes = (const void *)(uintptr_t)command->data;
	size_t count = command->size / sizeof(*changes);
	int errnum = 0;

	dsu_for_each_bit(i, command->clusters) {
		struct dsu_board_cluster *cluster = &board->clusters[i];

		if (!errnum && (cluster->generation != command->object ||
				!names_its_sites(cluster, changes, count)))
			errnum = restarting(board);
		errnum = errnum ?: board->ops->switch_sites(cluster, changes, count);
	}
	return errnum;
}

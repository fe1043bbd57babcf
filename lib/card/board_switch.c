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

void dsu_cluster_apply_patterns(struct dsu_board_cluster *cluster)
{
	const struct dsu_catalog *catalog = dsu_cluster_catalog(cluster);
	struct dsu_board *board = cluster->board;
	const char *patterns = (const char *)board->patterns.items;

	if (!cluster->is_present || cluster->has_patterns || !catalog)
		return;
	cluster->has_patterns = true;
	for (size_t at = 0; at < board->patterns.count; at += strlen(patterns + at) + 1) {
		dsu_vector_for_each(tp, &catalog->tracepoints) {
			bool enabled;

			if (!dsu_glob_match(patterns + at, tp->name))
				continue;
			if (board->ops->reach_flag(cluster, tp, DSU__ASK_ENABLE, &enabled)) {
				dsu_board_remark(board, "%s could not be enabled in %s", tp->name,
						 dsu_cluster_image(cluster)->image->name);
				dsu_error_free(board->link.detail);
				board->link.detail = NULL;
				return;
			}
			dsu_cluster_note_flag(cluster, tp, enabled, -1);
		}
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

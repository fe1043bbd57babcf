// SPDX-License-Identifier: MIT
#include "input/namespaces.h"

#include "input/card.h"

static bool has_only_unplaced_programs(const struct dsu_timeline *timeline)
{
	bool has_programs = false;

	dsu_vector_for_each(base, &timeline->bases) {
		if ((*base)->domain == DSU_DOMAIN_KERNEL)
			return false;
		has_programs |= (*base)->domain == DSU_DOMAIN_USER;
	}
	dsu_vector_for_each(name, &timeline->field_names) {
		if (!strcmp(*name, "pid_ns"))
			return false;
	}
	return has_programs;
}

void dsu_reconcile_pid_namespaces(struct dsu_timeline *timeline)
{
	/* This leads from a host to its first process. */
	struct dsu_table firsts = { 0 };

	if (!has_only_unplaced_programs(timeline))
		return;
	dsu_vector_for_each(card, &timeline->cards) {
		struct dsu_key host = { 0, (*card)->base.host };
		struct dsu_card *first = dsu_table_get(&firsts, host) ?: *card;
		struct dsu_source *source = (*card)->sources[0];

		if (!dsu_is_process(&(*card)->capture.header))
			continue;
		timeline->out_of_memory |= !dsu_table_put(&firsts, host, first);
		if (source->pid_namespace == first->capture.header.recorder_pid_namespace)
			source->pid_namespace = 0;
	}
	dsu_table_free(&firsts, false);
}

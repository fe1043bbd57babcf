// SPDX-License-Identifier: MIT
/* Switching tracepoints, for a host or the debugger. */
#include "machine/card.h"

static bool can_switch(const struct sim_cluster *cluster, uint32_t generation,
		       const struct dsu_site_change *changes, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const uint8_t *byte = sim_cluster_memory(cluster, changes[i].address, 1);

		if (!byte || (*byte != changes[i].off && *byte != changes[i].on))
			return false;
	}
	return cluster->status.generation == generation;
}

/* The sites of one tracepoint come together, and make one record. */
static void apply_switches(struct sim_cluster *cluster, const struct dsu_site_change *changes,
			   size_t count)
{
	const struct sim_names *names = &cluster->card->dsu.clusters[cluster->number].names;
	struct dsu_wire_switch noted = { .id = UINT32_MAX };
	bool concerns_names = false;

	for (const struct dsu_site_change *change = changes; change < changes + count; change++) {
		uint8_t *byte = cluster->memory + (change->address - SIM_MEMORY_BASE);
		uint8_t value = change->enable ? change->on : change->off;

		if (*byte == value)
			continue;
		*byte = value;
		concerns_names |= sim_names_has_site(names, change->address);
		sim_cluster_forget_code(cluster, change->address, 1);
		if (change->id == noted.id || cluster->status.state != DSU_CLUSTER_RUNNING)
			continue;
		noted = (struct dsu_wire_switch){ change->id, change->enable != 0 };
		sim_trace_note(cluster->card, cluster->number, sim_card_trace_time(cluster->card),
			       &(struct dsu_content){ DSU_ID_SWITCH, sizeof(noted), &noted });
	}
	if (concerns_names)
		sim_names_repeat(names, cluster);
}

bool sim_sites_switch(struct sim_card *card, uint64_t clusters, uint32_t generation,
		      const struct dsu_site_change *changes, size_t count)
{
	dsu_for_each_bit(i, clusters) {
		if (!can_switch(&card->clusters[i], generation, changes, count))
			return false;
	}
	if (card->paced)
		sim_card_catch_up(card);
	dsu_for_each_bit(i, clusters)
		apply_switches(&card->clusters[i], changes, count);
	return true;
}

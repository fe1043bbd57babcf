/* SPDX-License-Identifier: MIT */
/*
 * The DSU keeps what a cluster has said of its threads, objects and interrupts, and repeats that for a
 * host that may lack it.
 */
#ifndef DSU_SIM_NAMES_H
#define DSU_SIM_NAMES_H

#include "catalog/statements.h"
#include "machine/cluster.h"

/* All zeroes is a cluster that has said nothing. */
struct sim_names {
	struct dsu_table tables[DSU_KEPT_TABLES];
	bool was_full[DSU_KEPT_TABLES];
	/* These are a site of each hook. They are looked up at the first statement. */
	bool has_looked;
	struct {
		uint64_t address;
		uint8_t on;
	} sites[DSU_HOOKS_REPEATED];
};

/* Keep what @statement says. Gives whether a hook is on whose events depend on it. */
bool sim_names_take(struct sim_names *names, const struct sim_core *core,
		    const struct dsu_statement *statement);
bool sim_names_has_site(const struct sim_names *names, uint64_t address);
/* If the cluster is running, put in its stream all that the hooks which are on have said. */
void sim_names_repeat(const struct sim_names *names, const struct sim_cluster *cluster);
void sim_names_clear(struct sim_names *names);

#endif

/* SPDX-License-Identifier: MIT */
/* The DSU keeps the names of a cluster's threads, and repeats them for a host that may lack them. */
#ifndef DSU_SIM_NAMES_H
#define DSU_SIM_NAMES_H

#include "base/packer.h"
#include "base/table.h"
#include "machine/cluster.h"

/* All zeroes is a cluster that has named no thread. */
struct sim_names {
	struct dsu_table by_thread;
	/* This is a site of os:thread_name. It is looked up when the first name is given. */
	bool has_looked;
	struct {
		uint64_t address;
		uint8_t on;
	} site;
};

/* Take a DSU_ID_THREAD_NAME or a DSU_ID_THREAD_END. Gives whether os:thread_name is on. */
bool sim_names_take(struct sim_names *names, const struct sim_core *core,
		    const struct dsu_content *record);
/* Put every name in the cluster's stream, if it is running and os:thread_name is on. */
void sim_names_repeat(const struct sim_names *names, const struct sim_cluster *cluster);
void sim_names_clear(struct sim_names *names);

#endif

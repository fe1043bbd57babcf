/* SPDX-License-Identifier: MIT */
/* Images that the simulator loads itself, with no host. */
#ifndef DSU_SIM_BOOT_H
#define DSU_SIM_BOOT_H

#include "machine/card.h"

/* Load IMAGE[@CLUSTERS], and add its clusters to *@loaded, which must not have them yet. */
struct dsu_error *sim_boot_load(struct sim_card *card, char *argument, uint64_t *loaded);
/* NULL unless the cluster has faulted. */
struct dsu_error *sim_cluster_fault_error(const struct sim_cluster *cluster);
/* For a process: the first status of @clusters that is not 0, which is 1 unless main gave it. */
int sim_exit_status(const struct sim_card *card, uint64_t clusters);

#endif

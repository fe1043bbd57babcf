/* SPDX-License-Identifier: MIT */
/* The flat shape's I/O channels, and the arbiter that shares the memory between them and the cores. */
#ifndef DSU_SIM_ARBITER_H
#define DSU_SIM_ARBITER_H

#include "machine/cluster.h"

struct sim_arbiter *sim_arbiter_create(struct sim_cluster *cluster);
void sim_arbiter_reset(struct sim_arbiter *arbiter);

enum sim_engine_result sim_arbiter_program(struct sim_arbiter *arbiter,
					   const struct sim_request *request);
/* @data is the request's, in the cluster's memory. */
enum sim_engine_result sim_arbiter_transfer(struct sim_core *core, struct sim_request *request,
					    void *data);

/* Whether time must pass for it even if all cores sleep. */
bool sim_arbiter_is_busy(const struct sim_arbiter *arbiter);
/* Give out the slots of the quantum that began at @now, which the cores have run. */
void sim_arbiter_run(struct sim_arbiter *arbiter, uint64_t now);

#endif

/* SPDX-License-Identifier: MIT */
/* The flat shape's task scheduler. */
#ifndef DSU_SIM_TASKS_H
#define DSU_SIM_TASKS_H

#include "machine/cluster.h"

struct sim_tasks *sim_tasks_create(struct sim_cluster *cluster);
void sim_tasks_reset(struct sim_tasks *tasks);

enum sim_engine_result sim_tasks_start(struct sim_tasks *tasks, const struct sim_request *request);
/* False if there is no such register, or the store makes no sense. */
bool sim_tasks_register_write(struct sim_core *core, int32_t address, uint32_t value);
/* At the end of a quantum, so that each run begins after all that it waited for have ended. */
void sim_tasks_hand_out(struct sim_tasks *tasks);

#endif

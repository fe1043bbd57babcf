// SPDX-License-Identifier: MIT
/* The cores' side of the hardware task scheduler. */
#include <dsu/flat.h>
#include <dsutrace/hooks.h>
#include "runtime.h"

/* How long a free core stays awake. */
#define IDLE_CYCLES 2000

static uint32_t ask(struct sim_run *run)
{
	fw_register_write(SIM_REG_TASK_TAKE, run);
	return run->result;
}

static bool take_task(struct sim_run *run)
{
	uint32_t free_since = fw_csr_read(cycle);

	run->sleeps = false;
	dsu_hook_idle_enter();
	while (ask(run) == SIM_RUN_NOT_YET) {
		if (run->sleeps)
			fw_wait(FW_NEVER);
		else
			run->sleeps = fw_csr_read(cycle) - free_since >= IDLE_CYCLES;
	}
	dsu_hook_idle_exit();
	return run->result == SIM_RUN_BEGUN;
}

static void fw_serve_tasks(void *argument)
{
	fw__task_function *const *functions = argument;
	struct sim_run run = { 0 };

	while (take_task(&run)) {
		functions[run.task](run.frame, run.instance);
		fw_register_write(SIM_REG_TASK_DONE, 0);
	}
}

int fw__run_tasks(struct fw_task_table *table, fw__task_function *const *functions, uint32_t frames)
{
	int result = fw_engine(&(struct sim_request){ .op = SIM_ENGINE_TASKS,
						      .peer = frames,
						      .data = (uintptr_t)table,
						      .size = sizeof(*table) });

	if (result)
		return result;
	fw_hardware_reports_interrupts = true;
	fw_parallel(fw_serve_tasks, (void *)functions);
	table->next_frame += frames;
	return 0;
}

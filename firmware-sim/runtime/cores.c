// SPDX-License-Identifier: MIT
/* Who a core is, and giving work to all of a cluster's. */
#include <dsutrace/hooks.h>
#include "runtime.h"

static struct {
	void (*fn)(void *);
	void *arg;
	uint32_t round, busy;
} job;

bool fw_hardware_reports_interrupts;

unsigned fw_cluster(void)
{
	return fw_register_read(SIM_REG_CLUSTER);
}

unsigned fw_clusters(void)
{
	return fw_register_read(SIM_REG_CLUSTERS);
}

unsigned fw_core(void)
{
	return fw_csr_read(mhartid);
}

unsigned fw_cores(void)
{
	return fw_register_read(SIM_REG_CORES);
}

void fw_serve_jobs(void)
{
	for (uint32_t served = 0;; served++) {
		while (fw_observe(&job.round) == served)
			fw_wait(FW_NEVER);
		dsu_hook_woken(&job.round);
		job.fn(job.arg);
		dsu_hook_wake(&job.busy);
		if (!__atomic_sub_fetch(&job.busy, 1, __ATOMIC_RELEASE))
			fw_register_write(SIM_REG_WAKE, 1);
	}
}

void fw_parallel(void (*fn)(void *), void *arg)
{
	job.fn = fn;
	job.arg = arg;
	job.busy = fw_cores() - 1;
	dsu_hook_wake(&job.round);
	__atomic_add_fetch(&job.round, 1, __ATOMIC_RELEASE);
	fw_register_write(SIM_REG_WAKE_OTHERS, 0);
	fn(arg);
	while (fw_observe(&job.busy))
		fw_wait(FW_NEVER);
	dsu_hook_woken(&job.busy);
}

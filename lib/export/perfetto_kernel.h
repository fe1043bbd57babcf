/* SPDX-License-Identifier: MIT */
/* The kernel's switches, wake-ups and interrupts as the ftrace events that Perfetto knows. */
#ifndef DSU_EXPORT_PERFETTO_KERNEL_H
#define DSU_EXPORT_PERFETTO_KERNEL_H

#include "model/model.h"
#include "report/output.h"

struct dsu_perfetto_kernel {
	struct dsu_model *model;
	/* This is the first host's, or NULL if no source is a kernel's CPU. */
	const struct dsu_kernel *kernel;
	/* Each host's CPUs are numbered after those of the host before. */
	uint32_t cpus_per_host;
};

void dsu_perfetto_kernel_init(struct dsu_perfetto_kernel *self, struct dsu_model *model);
/* This gives the number of such an event among Perfetto's ftrace events, or 0. */
uint32_t dsu_perfetto_ftrace_number(const struct dsu_class_meaning *bound);

/* Each of these writes one field of a packet. */
void dsu_put_perfetto_system_info(const struct dsu_perfetto_kernel *self, struct dsu_output *out);
void dsu_put_perfetto_ftrace_event(const struct dsu_perfetto_kernel *self, struct dsu_output *out,
				   const struct dsu_event *event,
				   const struct dsu_class_meaning *bound);
/* This is a switch from the idle thread, which the trace does not have. */
void dsu_put_perfetto_switch_to(const struct dsu_perfetto_kernel *self, struct dsu_output *out,
				const struct dsu_source *cpu, const struct dsu_thread *thread,
				int64_t priority, int64_t ts);

#endif

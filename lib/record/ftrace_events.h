/* SPDX-License-Identifier: MIT */
/* Choosing ftrace's events by the user's patterns, and enabling them. */
#ifndef DSU_RECORD_FTRACE_EVENTS_H
#define DSU_RECORD_FTRACE_EVENTS_H

#include "record/ftrace_file.h"
#include "record/ftrace_instance.h"
#include "record/plan.h"

/* This makes the kprobes, enables all that @plan asks for, and describes each event in @metadata. */
struct dsu_error *dsu_ftrace_add_events(const struct dsu_ftrace_instances *instances,
					const struct dsu_lttng_plan *plan,
					struct dsu_ftrace_file *metadata);
/* Gives how often our kprobes have been hit while another was being handled, and so gave no event. */
uint64_t dsu_ftrace_missed_probes(const struct dsu_ftrace_instances *instances);

#endif

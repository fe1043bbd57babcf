/* SPDX-License-Identifier: MIT */
/* LTTng renames many of the kernel's tracepoints. Readers show its names under either tracer. */
#ifndef DSU_CAPTURE_FTRACE_NAMES_H
#define DSU_CAPTURE_FTRACE_NAMES_H

/**
 * dsu_ftrace_lttng_name() - Give LTTng's name for an event of ftrace.
 * @system: the event's subsystem, such as "irq"
 * @name: its name there, such as "softirq_entry"
 *
 * An event that LTTng does not have keeps its name. So two subsystems may give the same one.
 *
 * Return: a new string, such as "irq_softirq_entry", or NULL if memory is short.
 */
char *dsu_ftrace_lttng_name(const char *system, const char *name);

#endif

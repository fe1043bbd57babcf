/* SPDX-License-Identifier: MIT */
/* Zephyr's macros are empty. The stand-in has none, so that one that the module lacks fails the build. */
#ifndef STAND_IN_TRACING_H
#define STAND_IN_TRACING_H

#include <zephyr/kernel.h>

#ifdef CONFIG_DSUTRACE
#define TRACE(point, ...) sys_port_trace_k_##point(__VA_ARGS__)
#else
#define TRACE(point, ...) ((void)0)
#endif

void sys_trace_isr_enter(void);
void sys_trace_isr_exit(void);

#endif

/* SPDX-License-Identifier: MIT */
/* The soft DSU's port to Zephyr. The header of CONFIG_DSUTRACE_PORT comes first, and decides. */
#ifndef DSUTRACE_ZEPHYR_PORT_H
#define DSUTRACE_ZEPHYR_PORT_H

#include <zephyr/kernel.h>

#ifdef DSU__ZEPHYR_USER_PORT
#include DSU__ZEPHYR_USER_PORT
#endif

#ifdef __cplusplus
extern "C" {
#endif

uint32_t dsu__zephyr_cycles(void);
int dsu__zephyr_may_send(void);
void dsu__zephyr_uart_send(const void *data, size_t size);

#ifdef __cplusplus
}
#endif

#ifndef DSU_PORT_COUNTER
#define DSU_PORT_COUNTER() dsu__zephyr_cycles()
#define DSU__ZEPHYR_HZ() ((uint32_t)sys_clock_hw_cycles_per_sec())
#elif CONFIG_DSUTRACE_COUNTER_HZ > 0
#define DSU__ZEPHYR_HZ() CONFIG_DSUTRACE_COUNTER_HZ
#else
#error "your port defines DSU_PORT_COUNTER(), so set CONFIG_DSUTRACE_COUNTER_HZ to that counter's rate"
#endif

#ifdef CONFIG_SMP
#define DSU_PORT_CORES CONFIG_MP_MAX_NUM_CPUS
#define DSU_PORT_CORE() (arch_curr_cpu()->id)
#endif

#ifndef DSU_PORT_THREAD_NAMES
#define DSU_PORT_THREAD_NAMES CONFIG_DSUTRACE_THREADS
#endif
#ifndef DSU_PORT_OBJECTS
#define DSU_PORT_OBJECTS CONFIG_DSUTRACE_OBJECTS
#endif

#ifdef CONFIG_DSUTRACE_LINK_UART
#ifdef DSU_PORT_SEND
#error "your port defines DSU_PORT_SEND(), so set CONFIG_DSUTRACE_LINK_MEMORY, which then only holds the buffers"
#endif
#define DSU_PORT_SEND(data, size) (dsu__zephyr_uart_send(data, size), 0)
#endif

/* An event never keeps one of the application's threads, which may be in the midst of the kernel. */
#ifndef DSU_PORT_MAY_WAIT
#define DSU_PORT_MAY_WAIT() dsu__zephyr_may_send()
#endif

#endif

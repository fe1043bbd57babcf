/* SPDX-License-Identifier: MIT */
/* What the files of the Zephyr module share. */
#ifndef DSUTRACE_ZEPHYR_MODULE_H
#define DSUTRACE_ZEPHYR_MODULE_H

#include <dsutrace/hooks.h>
#include <zephyr/kernel.h>

/* The kernel's call that a thread is in. Only that thread changes it. */
struct dsu__zephyr_call {
	/* A wait for a condition has calls on a mutex within it, so these stand apart. */
	const struct k_mutex *mutex;
	const void *object;
	uint8_t reason;
	bool is_open;
};

/* Gives NULL in a handler, and for a thread beyond CONFIG_DSUTRACE_THREADS. */
struct dsu__zephyr_call *dsu__zephyr_own_call(void);
struct k_thread *dsu__zephyr_current(void);

void dsu__zephyr_announce_objects(void);
void dsu__zephyr_announce_interrupts(void);

/* A handler calls this, so that an answer to the host leaves at once. */
void dsu__zephyr_wake_server(void);

/* Gives 0, or a negative errno. */
int dsu__zephyr_uart_start(void);
/* This takes what has come, where the driver has no interrupt for that. */
void dsu__zephyr_uart_poll(void);

#endif

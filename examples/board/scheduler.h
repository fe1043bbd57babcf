/* SPDX-License-Identifier: MIT */
/* A preemptive round-robin scheduler, to show where an RTOS calls the hooks. Threads do not migrate. */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <stdint.h>

/* Add a thread to this core, before scheduler_run(). @entry does not return. */
void scheduler_add(void (*entry)(void), const char *name);
/* The caller goes on as this core's thread 0. */
void scheduler_run(void);
/* For the timer's interrupt: takes the running thread's frame, and gives the next one's. */
void *scheduler_tick(void *frame, uint32_t irq);

struct lock {
	uint32_t held;
};

void lock_take(struct lock *lock);
void lock_release(struct lock *lock);

#endif

/* SPDX-License-Identifier: MIT */
/*
 * A preemptive scheduler, to show where an RTOS calls the hooks. The highest priority runs, and equal
 * ones take turns at each tick. Threads do not migrate.
 */
#ifndef SCHEDULER_H
#define SCHEDULER_H

#include <dsutrace/hooks.h>
#include <stdbool.h>
#include <stdint.h>

#define FOREVER UINT32_MAX

struct thread {
	void *frame;
	uint32_t id;
	/* The priority is above the base while it is inherited. */
	int priority, base;
	bool waits;
	enum dsu_wait_reason reason;
	const void *awaited;
	uint32_t ticks_left;
};

/* Add a thread to this core, before scheduler_run(). @entry does not return. */
void scheduler_add(void (*entry)(void), const char *name, int priority);
/* The caller goes on as this core's thread 0. That has priority 0, and must never wait. */
void scheduler_run(void);
void scheduler_delay(uint32_t ticks);

/* For the board's handlers. Each takes the running thread's frame, and gives the next one's. */
void *scheduler_tick(void *frame, uint32_t irq);
void *scheduler_switch(void *frame);

/* For sync.c, which calls these with interrupts off. */
struct thread *scheduler_self(void);
/* Wait for @object, with interrupts as in @saved meanwhile. Gives how many of the @ticks are left. */
uint32_t scheduler_wait(enum dsu_wait_reason reason, const void *object, uint32_t ticks,
			uintptr_t saved);
/* Make the most urgent thread ready that waits for @object, if there is one. */
void scheduler_wake(enum dsu_wait_reason reason, const void *object);
void scheduler_set_priority(struct thread *thread, int priority);

/* This lock is for threads of several cores. They poll for it. */
struct lock {
	uint32_t held;
};

void lock_init(struct lock *lock, const char *name);
void lock_take(struct lock *lock);
void lock_release(struct lock *lock);

#endif

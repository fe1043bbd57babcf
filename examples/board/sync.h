/* SPDX-License-Identifier: MIT */
/*
 * Mutexes, semaphores and queues for the threads of one core. A call waits for up to @ticks, which may
 * be 0 or FOREVER, and gives whether it has succeeded. A handler may use semaphores and queues with 0.
 */
#ifndef SYNC_H
#define SYNC_H

#include "scheduler.h"

enum mutex_protocol {
	MUTEX_PLAIN,
	/* The holder runs at the priority of the most urgent waiter. It must hold no second such mutex. */
	MUTEX_INHERITS,
};

struct mutex {
	struct thread *holder;
	enum mutex_protocol protocol;
};

void mutex_init(struct mutex *mutex, const char *name, enum mutex_protocol protocol);
bool mutex_lock(struct mutex *mutex, uint32_t ticks);
void mutex_unlock(struct mutex *mutex);

struct semaphore {
	uint32_t count, limit;
};

void semaphore_init(struct semaphore *semaphore, const char *name, uint32_t limit);
bool semaphore_give(struct semaphore *semaphore);
bool semaphore_take(struct semaphore *semaphore, uint32_t ticks);

struct queue {
	uint32_t *items;
	uint32_t capacity, first, depth;
};

void queue_init(struct queue *queue, const char *name, uint32_t *items, uint32_t capacity);
bool queue_send(struct queue *queue, uint32_t item, uint32_t ticks);
bool queue_receive(struct queue *queue, uint32_t *item, uint32_t ticks);

#endif

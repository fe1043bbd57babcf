// SPDX-License-Identifier: MIT
#include "sync.h"

static enum dsu_os_result result_of(bool has_succeeded, uint32_t ticks)
{
	if (has_succeeded)
		return DSU_OS_OK;
	return ticks ? DSU_OS_TIMED_OUT : DSU_OS_FAILED;
}

void mutex_init(struct mutex *mutex, const char *name, enum mutex_protocol protocol)
{
	*mutex = (struct mutex){ .protocol = protocol };
	dsu_hook_object_create(mutex, DSU_OBJECT_MUTEX, 0);
	dsu_hook_object_name(mutex, name);
}

bool mutex_lock(struct mutex *mutex, uint32_t ticks)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	struct thread *self = scheduler_self();
	bool is_free;

	dsu_hook_lock_request(mutex);
	for (uint32_t left = ticks; mutex->holder && left;) {
		if (mutex->protocol == MUTEX_INHERITS && mutex->holder->priority < self->priority)
			scheduler_set_priority(mutex->holder, self->priority);
		left = scheduler_wait(DSU_WAIT_LOCK, mutex, left, saved);
	}
	is_free = !mutex->holder;
	if (is_free) {
		mutex->holder = self;
		dsu_hook_lock_acquired(mutex);
	} else {
		dsu_hook_lock_failed(mutex, result_of(false, ticks));
	}
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return is_free;
}

void mutex_unlock(struct mutex *mutex)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	dsu_hook_lock_release(mutex);
	scheduler_wake(DSU_WAIT_LOCK, mutex);
	if (mutex->protocol == MUTEX_INHERITS)
		scheduler_set_priority(mutex->holder, mutex->holder->base);
	mutex->holder = 0;
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

void semaphore_init(struct semaphore *semaphore, const char *name, uint32_t limit)
{
	*semaphore = (struct semaphore){ .limit = limit };
	dsu_hook_object_create(semaphore, DSU_OBJECT_SEMAPHORE, limit);
	dsu_hook_object_name(semaphore, name);
}

bool semaphore_give(struct semaphore *semaphore)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	bool has_room = semaphore->count < semaphore->limit;

	semaphore->count += has_room;
	dsu_hook_give(semaphore, semaphore->count, result_of(has_room, 0));
	if (has_room)
		scheduler_wake(DSU_WAIT_SIGNAL, semaphore);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return has_room;
}

bool semaphore_take(struct semaphore *semaphore, uint32_t ticks)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	bool is_given;

	for (uint32_t left = ticks; !semaphore->count && left;)
		left = scheduler_wait(DSU_WAIT_SIGNAL, semaphore, left, saved);
	is_given = semaphore->count;
	semaphore->count -= is_given;
	dsu_hook_take(semaphore, semaphore->count, result_of(is_given, ticks));
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return is_given;
}

void queue_init(struct queue *queue, const char *name, uint32_t *items, uint32_t capacity)
{
	queue->items = items;
	queue->capacity = capacity;
	queue->first = queue->depth = 0;
	dsu_hook_object_create(queue, DSU_OBJECT_QUEUE, capacity);
	dsu_hook_object_name(queue, name);
}

bool queue_send(struct queue *queue, uint32_t item, uint32_t ticks)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	bool has_room;

	for (uint32_t left = ticks; queue->depth == queue->capacity && left;)
		left = scheduler_wait(DSU_WAIT_SEND, queue, left, saved);
	has_room = queue->depth < queue->capacity;
	if (has_room)
		queue->items[(queue->first + queue->depth++) % queue->capacity] = item;
	dsu_hook_send(queue, queue->depth, result_of(has_room, ticks));
	if (has_room)
		scheduler_wake(DSU_WAIT_RECEIVE, queue);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return has_room;
}

bool queue_receive(struct queue *queue, uint32_t *item, uint32_t ticks)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	bool has_item;

	for (uint32_t left = ticks; !queue->depth && left;)
		left = scheduler_wait(DSU_WAIT_RECEIVE, queue, left, saved);
	has_item = queue->depth;
	if (has_item) {
		*item = queue->items[queue->first];
		queue->first = (queue->first + 1) % queue->capacity;
		queue->depth--;
	}
	dsu_hook_receive(queue, queue->depth, result_of(has_item, ticks));
	if (has_item)
		scheduler_wake(DSU_WAIT_SEND, queue);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	return has_item;
}

// SPDX-License-Identifier: MIT
/*
 * Zephyr's mutexes, semaphores and message queues. The kernel's hook at the end of a call may come after
 * the thread that the call woke has run. The one at its beginning comes under the object's lock, so what
 * needs no wait is worked out and reported there.
 */
#include "module.h"

void dsu__zephyr_create(const void *object, enum dsu_object_kind kind, uint32_t capacity)
{
	dsu_hook_object_create(object, kind, capacity);
}

void dsu__zephyr_delete(const void *object)
{
	dsu_hook_object_delete(object);
}

/* No hook tells of the objects of K_SEM_DEFINE and the like. */
void dsu__zephyr_announce_objects(void)
{
	STRUCT_SECTION_FOREACH(k_msgq, queue)
		dsu__zephyr_create(queue, DSU_OBJECT_QUEUE, queue->max_msgs);
	STRUCT_SECTION_FOREACH(k_mutex, mutex)
		dsu__zephyr_create(mutex, DSU_OBJECT_MUTEX, 0);
	STRUCT_SECTION_FOREACH(k_sem, sem)
		dsu__zephyr_create(sem, DSU_OBJECT_SEMAPHORE, sem->limit);
	STRUCT_SECTION_FOREACH(k_timer, timer)
		dsu__zephyr_create(timer, DSU_OBJECT_TIMER, 0);
	STRUCT_SECTION_FOREACH(k_condvar, condition)
		dsu__zephyr_create(condition, DSU_OBJECT_CONDITION, 0);
#ifdef CONFIG_EVENTS
	STRUCT_SECTION_FOREACH(k_event, flags)
		dsu__zephyr_create(flags, DSU_OBJECT_EVENT_FLAGS, 0);
#endif
}

static enum dsu_os_result result_of(int status)
{
	if (status == -EAGAIN)
		return DSU_OS_TIMED_OUT;
	return status ? DSU_OS_FAILED : DSU_OS_OK;
}

static void set_mutex(const struct k_mutex *mutex)
{
	struct dsu__zephyr_call *call = dsu__zephyr_own_call();

	if (call)
		call->mutex = mutex;
}

/* Of an owner's nested locks only the outermost is reported. */
void dsu__zephyr_lock_begin(struct k_mutex *mutex)
{
	set_mutex(mutex);
	if (!mutex->lock_count || mutex->owner != dsu__zephyr_current())
		dsu_hook_lock_request(mutex);
}

void dsu__zephyr_lock_end(struct k_mutex *mutex, int status)
{
	set_mutex(NULL);
	if (status)
		dsu_hook_lock_failed(mutex, result_of(status));
	else if (mutex->lock_count == 1)
		dsu_hook_lock_acquired(mutex);
}

void dsu__zephyr_unlock_begin(struct k_mutex *mutex)
{
	set_mutex(mutex);
	if (mutex->lock_count == 1 && mutex->owner == dsu__zephyr_current())
		dsu_hook_lock_release(mutex);
}

void dsu__zephyr_unlock_end(void)
{
	set_mutex(NULL);
}

static bool has_waiter(_wait_q_t *queue)
{
#ifdef CONFIG_WAITQ_SCALABLE
	return queue->waitq.tree.root != NULL;
#else
	return !sys_dlist_is_empty(&queue->waitq);
#endif
}

/* Where a thread has no slot to say whether its call has waited, the end reports every call. */
static bool is_reported_at_end(void)
{
	const struct dsu__zephyr_call *call = dsu__zephyr_own_call();

	return call ? call->is_open : !k_is_in_isr();
}

/* Gives whether the call is to be reported now. */
static bool begin(bool can_be_done, k_timeout_t timeout, enum dsu_wait_reason reason,
		  const void *object)
{
	if (can_be_done || K_TIMEOUT_EQ(timeout, K_NO_WAIT))
		dsu__zephyr_call_end();
	else
		dsu__zephyr_call_begin(reason, object);
	return !is_reported_at_end();
}

/* Gives whether the call is still to be reported. */
static bool end(void)
{
	bool is_due = is_reported_at_end();

	dsu__zephyr_call_end();
	return is_due;
}

/* A give at the limit is lost, though the kernel does not tell its caller. */
void dsu__zephyr_give(struct k_sem *sem)
{
	if (sem->count == sem->limit)
		dsu_hook_give(sem, sem->count, DSU_OS_FAILED);
	else
		dsu_hook_give(sem, sem->count + !has_waiter(&sem->wait_q), DSU_OS_OK);
}

void dsu__zephyr_take_begin(struct k_sem *sem, k_timeout_t timeout)
{
	bool can = sem->count > 0;

	if (begin(can, timeout, DSU_WAIT_SIGNAL, sem))
		dsu_hook_take(sem, sem->count - can, can ? DSU_OS_OK : DSU_OS_FAILED);
}

/* In each of the ends, no handler may change the count between its reading and its event. */
void dsu__zephyr_take_end(struct k_sem *sem, int status)
{
	unsigned int key = arch_irq_lock();

	if (end())
		dsu_hook_take(sem, sem->count, result_of(status));
	arch_irq_unlock(key);
}

/* A message goes straight to a receiver that waits. */
void dsu__zephyr_put_begin(struct k_msgq *queue, k_timeout_t timeout)
{
	bool can = queue->used_msgs < queue->max_msgs;

	if (begin(can, timeout, DSU_WAIT_SEND, queue))
		dsu_hook_send(queue, queue->used_msgs + (can && !has_waiter(&queue->wait_q)),
			      can ? DSU_OS_OK : DSU_OS_FAILED);
}

void dsu__zephyr_put_end(struct k_msgq *queue, int status)
{
	unsigned int key = arch_irq_lock();

	if (end())
		dsu_hook_send(queue, queue->used_msgs, result_of(status));
	arch_irq_unlock(key);
}

/* A sender that waits fills the room at once. */
void dsu__zephyr_get_begin(struct k_msgq *queue, k_timeout_t timeout)
{
	bool can = queue->used_msgs > 0;

	if (begin(can, timeout, DSU_WAIT_RECEIVE, queue))
		dsu_hook_receive(queue, queue->used_msgs - (can && !has_waiter(&queue->wait_q)),
				 can ? DSU_OS_OK : DSU_OS_FAILED);
}

void dsu__zephyr_get_end(struct k_msgq *queue, int status)
{
	unsigned int key = arch_irq_lock();

	if (end())
		dsu_hook_receive(queue, queue->used_msgs, result_of(status));
	arch_irq_unlock(key);
}

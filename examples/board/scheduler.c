// SPDX-License-Identifier: MIT
#include "scheduler.h"

#include <dsutrace/hooks.h>
#include "board.h"

#define THREADS 3
#define STACK_SIZE 4096

static struct core {
	unsigned int running, last;
	void *frames[THREADS];
	_Alignas(16) char stacks[THREADS - 1][STACK_SIZE];
} cores[DSU_PORT_CORES];

static uint32_t thread_id(unsigned int index)
{
	return index ? (uint32_t)DSU_PORT_CORE() * THREADS + index : 0;
}

void scheduler_add(void (*entry)(void), const char *name)
{
	struct core *core = &cores[DSU_PORT_CORE()];
	char *stack = core->stacks[core->last++];

	core->frames[core->last] = board_first_frame(stack + STACK_SIZE, entry);
	dsu_hook_thread_start(thread_id(core->last));
	dsu_hook_thread_name(thread_id(core->last), name);
	dsu_hook_thread_ready(thread_id(core->last));
}

void scheduler_run(void)
{
	board_start_ticks();
}

void *scheduler_tick(void *frame, uint32_t irq)
{
	struct core *core = &cores[DSU_PORT_CORE()];
	unsigned int previous = core->running;

	dsu_hook_irq_enter(irq);
	core->frames[previous] = frame;
	core->running = previous < core->last ? previous + 1 : 0;
	dsu_hook_irq_exit(irq);
	if (core->running != previous)
		dsu_hook_context_switch(thread_id(previous), thread_id(core->running));
	return core->frames[core->running];
}

void lock_take(struct lock *lock)
{
	dsu_hook_lock_request(lock);
	while (__atomic_exchange_n(&lock->held, 1, __ATOMIC_ACQUIRE))
		board_wait_for_interrupt();
	dsu_hook_lock_acquired(lock);
}

void lock_release(struct lock *lock)
{
	dsu_hook_lock_release(lock);
	__atomic_store_n(&lock->held, 0, __ATOMIC_RELEASE);
}

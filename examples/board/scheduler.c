// SPDX-License-Identifier: MIT
#include "scheduler.h"

#include "board.h"

#define THREADS 4
#define STACK_SIZE 4096

static struct core {
	unsigned int running, last;
	struct thread threads[THREADS];
	_Alignas(16) char stacks[THREADS - 1][STACK_SIZE];
} cores[DSU_PORT_CORES];

static struct core *this_core(void)
{
	return &cores[DSU_PORT_CORE()];
}

struct thread *scheduler_self(void)
{
	return &this_core()->threads[this_core()->running];
}

static void tell_priority(const struct thread *thread)
{
	dsu_hook_thread_priority(thread->id, thread->priority, thread->base, DSU_HIGHER_RUNS_FIRST);
}

void scheduler_add(void (*entry)(void), const char *name, int priority)
{
	struct core *core = this_core();
	char *stack = core->stacks[core->last++];
	struct thread *thread = &core->threads[core->last];

	thread->frame = board_first_frame(stack + STACK_SIZE, entry);
	thread->id = (uint32_t)DSU_PORT_CORE() * (THREADS - 1) + core->last;
	thread->priority = thread->base = priority;
	dsu_hook_thread_start(thread->id);
	dsu_hook_thread_name(thread->id, name);
	tell_priority(thread);
	dsu_hook_thread_ready_because(thread->id, DSU_READY_CREATED);
}

void scheduler_run(void)
{
	tell_priority(scheduler_self());
	board_start_ticks();
	board_request_switch();
}

/* Of the most urgent threads that are ready, the first one from @first on gets the core. */
static void *run_best(struct core *core, void *frame, unsigned int first)
{
	struct thread *previous = scheduler_self(), *best = NULL;

	for (unsigned int i = 0; i <= core->last; i++) {
		struct thread *thread = &core->threads[(first + i) % (core->last + 1)];

		if (!thread->waits && (!best || thread->priority > best->priority))
			best = thread;
	}
	if (!best || best == previous)
		return frame;
	previous->frame = frame;
	core->running = (unsigned int)(best - core->threads);
	dsu_hook_context_switch(previous->id, best->id);
	return best->frame;
}

void *scheduler_switch(void *frame)
{
	return run_best(this_core(), frame, this_core()->running);
}

static void make_ready(struct thread *thread, enum dsu_ready_reason reason)
{
	thread->waits = false;
	dsu_hook_thread_ready_because(thread->id, reason);
}

void *scheduler_tick(void *frame, uint32_t irq)
{
	struct core *core = this_core();

	dsu_hook_irq_enter(irq);
	for (struct thread *thread = core->threads; thread <= core->threads + core->last;
	     thread++) {
		if (thread->waits && thread->ticks_left != FOREVER && !--thread->ticks_left)
			make_ready(thread, DSU_READY_TIMEOUT);
	}
	dsu_hook_irq_exit(irq);
	return run_best(core, frame, core->running + 1);
}

uint32_t scheduler_wait(enum dsu_wait_reason reason, const void *object, uint32_t ticks,
			uintptr_t saved)
{
	struct thread *self = scheduler_self();

	self->waits = true;
	self->reason = reason;
	self->awaited = object;
	self->ticks_left = ticks;
	dsu_hook_thread_wait(self->id, reason, object);
	board_request_switch();
	while (self->waits) {
		DSU_PORT_INTERRUPTS_RESTORE(saved);
		(void)DSU_PORT_INTERRUPTS_OFF();
	}
	return self->ticks_left;
}

void scheduler_wake(enum dsu_wait_reason reason, const void *object)
{
	struct core *core = this_core();
	struct thread *best = NULL;

	for (struct thread *thread = core->threads; thread <= core->threads + core->last;
	     thread++) {
		if (thread->waits && thread->reason == reason && thread->awaited == object &&
		    (!best || thread->priority > best->priority))
			best = thread;
	}
	if (!best)
		return;
	make_ready(best, DSU_READY_SIGNALLED);
	board_request_switch();
}

void scheduler_set_priority(struct thread *thread, int priority)
{
	if (priority == thread->priority)
		return;
	thread->priority = priority;
	tell_priority(thread);
	board_request_switch();
}

void scheduler_delay(uint32_t ticks)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	if (ticks)
		scheduler_wait(DSU_WAIT_DELAY, NULL, ticks, saved);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

void lock_init(struct lock *lock, const char *name)
{
	lock->held = 0;
	dsu_hook_object_create(lock, DSU_OBJECT_MUTEX, 0);
	dsu_hook_object_name(lock, name);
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

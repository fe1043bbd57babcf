// SPDX-License-Identifier: MIT
/* Zephyr's threads: their lives, priorities, waits and switches. */
#include "module.h"

/* In older releases a thread that sleeps is suspended. */
#ifdef _THREAD_SLEEPING
#define ASLEEP _THREAD_SLEEPING
#else
#define ASLEEP _THREAD_SUSPENDED
#endif
#define NOT_READY (_THREAD_PENDING | _THREAD_SUSPENDED | ASLEEP)

/* It takes another CPU a few instructions to finish its switch; this is for one that has stopped. */
#define HANDOVER_SPINS_MAX (1 << 24)

enum phase {
	FREE,
	NEW,
	READY,
	WAITING
};

/* A module cannot add to struct k_thread. A free slot keeps its @thread, so that a search goes on. */
struct slot {
	const struct k_thread *thread;
	struct dsu__zephyr_call call;
	int8_t base_priority;
	uint8_t phase;
	bool is_resumed;
};

static struct slot slots[CONFIG_DSUTRACE_THREADS];
/* This makes a thread's phase and the event that tells of it one step. No other lock is taken within it. */
static struct k_spinlock lock;

static struct {
	const struct k_thread *volatile thread;
	struct slot *slot;
	bool has_ended;
} running[DSU_PORT_CORES];

static uint32_t id_of(const struct k_thread *thread)
{
	return (uint32_t)(uintptr_t)thread;
}

static struct slot *home_of(const struct k_thread *thread)
{
	return &slots[(uintptr_t)thread / sizeof(*thread) % ARRAY_SIZE(slots)];
}

static struct slot *after(struct slot *slot)
{
	return slot == &slots[ARRAY_SIZE(slots) - 1] ? slots : slot + 1;
}

static struct slot *find(const struct k_thread *thread)
{
	struct slot *slot = home_of(thread);

	for (size_t left = ARRAY_SIZE(slots); left && slot->thread; left--, slot = after(slot)) {
		if (slot->thread == thread && slot->phase != FREE)
			return slot;
	}
	return NULL;
}

static struct slot *find_free(const struct k_thread *thread)
{
	struct slot *slot = home_of(thread);

	for (size_t left = ARRAY_SIZE(slots); left; left--, slot = after(slot)) {
		if (slot->phase == FREE)
			return slot;
	}
	return NULL;
}

struct k_thread *dsu__zephyr_current(void)
{
	unsigned int key = arch_irq_lock();
	struct k_thread *thread = _kernel.cpus[DSU_PORT_CORE()].current;

	arch_irq_unlock(key);
	return thread;
}

struct dsu__zephyr_call *dsu__zephyr_own_call(void)
{
	unsigned int key = arch_irq_lock();
	struct slot *slot = running[DSU_PORT_CORE()].slot;

	arch_irq_unlock(key);
	return slot && !k_is_in_isr() ? &slot->call : NULL;
}

void dsu__zephyr_call_begin(enum dsu_wait_reason reason, const void *object)
{
	struct dsu__zephyr_call *call = dsu__zephyr_own_call();

	if (!call)
		return;
	call->reason = (uint8_t)reason;
	call->object = object;
	call->is_open = true;
}

void dsu__zephyr_call_end(void)
{
	struct dsu__zephyr_call *call = dsu__zephyr_own_call();

	if (call)
		call->is_open = false;
}

void dsu__zephyr_thread_name(struct k_thread *thread)
{
	if (thread->name[0])
		dsu_hook_thread_name(id_of(thread), thread->name);
}

void dsu__zephyr_thread_create(struct k_thread *thread)
{
	k_spinlock_key_t key = k_spin_lock(&lock);
	struct slot *slot = find(thread);

	if (!slot)
		slot = find_free(thread);
	if (slot)
		*slot = (struct slot){ thread, .base_priority = thread->base.prio, .phase = NEW };
	k_spin_unlock(&lock, key);

	dsu_hook_thread_start(id_of(thread));
	/* A thread of K_THREAD_DEFINE has its name by now, and no other hook tells of it. */
	dsu__zephyr_thread_name(thread);
	dsu_hook_thread_priority(id_of(thread), (int)thread->base.prio, (int)thread->base.prio,
				 DSU_LOWER_RUNS_FIRST);
}

void dsu__zephyr_thread_end(struct k_thread *thread)
{
	k_spinlock_key_t key = k_spin_lock(&lock);
	struct slot *slot = find(thread);

	if (slot)
		slot->phase = FREE;
	/* A thread that runs ends on its own CPU. A handler may then use its memory for a new one at once. */
	if (running[DSU_PORT_CORE()].thread == thread) {
		running[DSU_PORT_CORE()].slot = NULL;
		running[DSU_PORT_CORE()].has_ended = true;
	}
	k_spin_unlock(&lock, key);
	dsu_hook_thread_end(id_of(thread));
}

/* One hook serves k_thread_priority_set() and inheritance, which only a call on a mutex brings about. */
void dsu__zephyr_thread_priority(struct k_thread *thread, int priority)
{
	const struct dsu__zephyr_call *call = dsu__zephyr_own_call();
	k_spinlock_key_t key = k_spin_lock(&lock);
	struct slot *slot = find(thread);

	if (slot && !(call && call->mutex))
		slot->base_priority = (int8_t)priority;
	dsu_hook_thread_priority(id_of(thread), priority, slot ? slot->base_priority : priority,
				 DSU_LOWER_RUNS_FIRST);
	k_spin_unlock(&lock, key);
}

/* A wait gives -EAGAIN unless whoever ends it says otherwise, and time runs out only in a handler. */
static bool has_timed_out(const struct k_thread *thread)
{
#ifdef CONFIG_USE_SWITCH
	return k_is_in_isr() && thread->swap_retval == -EAGAIN;
#else
	return k_is_in_isr() && (int)thread->arch.swap_return_value == -EAGAIN;
#endif
}

static enum dsu_ready_reason why_ready(const struct slot *slot)
{
	if (slot->phase == NEW)
		return DSU_READY_CREATED;
	if (slot->is_resumed)
		return DSU_READY_RESUMED;
	return has_timed_out(slot->thread) ? DSU_READY_TIMEOUT : DSU_READY_SIGNALLED;
}

/* A thread whose wait ends before it has left the CPU gets neither a wait nor this. */
void dsu__zephyr_thread_ready(struct k_thread *thread)
{
	k_spinlock_key_t key = k_spin_lock(&lock);
	struct slot *slot = find(thread);

	if (!slot || slot->phase != READY)
		dsu_hook_thread_ready_because(id_of(thread),
					      slot ? why_ready(slot) : DSU_READY_UNKNOWN);
	if (slot)
		slot->phase = READY;
	k_spin_unlock(&lock, key);
}

/* The kernel's hooks for a sleep and a suspension come before they take effect, so this asks the state. */
static void report_if_waiting(struct slot *slot)
{
	const struct dsu__zephyr_call *call = &slot->call;
	unsigned int state = slot->thread->base.thread_state;
	enum dsu_wait_reason reason = DSU_WAIT_SIGNAL;
	const void *object = NULL;

	if (slot->phase != READY || !(state & NOT_READY))
		return;
	if (!(state & _THREAD_PENDING)) {
		reason = call->is_open && call->reason == DSU_WAIT_DELAY &&
					 slot == running[DSU_PORT_CORE()].slot ?
				 DSU_WAIT_DELAY :
				 DSU_WAIT_SUSPENDED;
	} else if (call->mutex) {
		reason = DSU_WAIT_LOCK;
		object = call->mutex;
	} else if (call->is_open) {
		reason = call->reason;
		object = call->object;
	}
	slot->phase = WAITING;
	slot->is_resumed = false;
	dsu_hook_thread_wait(id_of(slot->thread), reason, object);
}

void dsu__zephyr_thread_suspended(struct k_thread *thread)
{
	k_spinlock_key_t key = k_spin_lock(&lock);
	struct slot *slot = find(thread);

	if (slot)
		report_if_waiting(slot);
	k_spin_unlock(&lock, key);
}

/* Such a call leaves a thread that waits for an object as it is. */
static void expect_resumption(const struct k_thread *thread, unsigned int from_states)
{
	k_spinlock_key_t key = k_spin_lock(&lock);
	struct slot *slot = find(thread);

	if (slot && (thread->base.thread_state & NOT_READY) == from_states)
		slot->is_resumed = true;
	k_spin_unlock(&lock, key);
}

void dsu__zephyr_thread_resume(struct k_thread *thread)
{
	expect_resumption(thread, _THREAD_SUSPENDED);
}

void dsu__zephyr_thread_wakeup(struct k_thread *thread)
{
	expect_resumption(thread, ASLEEP);
}

/* Without a slot it is not known what a thread waits for. Without this it would seem to be preempted. */
static void report_if_waiting_without_slot(const struct k_thread *thread)
{
	unsigned int state = thread->base.thread_state;

	if (state & _THREAD_PENDING)
		dsu_hook_thread_wait(id_of(thread), DSU_WAIT_SIGNAL, NULL);
	else if (state & NOT_READY)
		dsu_hook_thread_wait(id_of(thread),
				     state & ASLEEP ? DSU_WAIT_DELAY : DSU_WAIT_SUSPENDED, NULL);
}

/* Some releases call this also when the thread stays. */
void dsu__zephyr_switched_out(void)
{
	k_spinlock_key_t key = k_spin_lock(&lock);
	unsigned int core = DSU_PORT_CORE();
	const struct k_thread *thread = _kernel.cpus[core].current;

	if (running[core].slot)
		report_if_waiting(running[core].slot);
	else if (thread && thread == running[core].thread && !running[core].has_ended)
		report_if_waiting_without_slot(thread);
	k_spin_unlock(&lock, key);
}

/* A CPU lets go of a thread just before it says so. Without this, the thread would seem to run on two. */
static void await_handover(const struct k_thread *thread)
{
	for (unsigned int core = 0; DSU_PORT_CORES > 1 && core < DSU_PORT_CORES; core++) {
		int left = core == (unsigned int)DSU_PORT_CORE() ? 0 : HANDOVER_SPINS_MAX;

		for (; left && running[core].thread == thread; left--)
			;
	}
}

static void switch_to(struct k_thread *next)
{
	unsigned int core = DSU_PORT_CORE();
	k_spinlock_key_t key;
	struct slot *slot;

	await_handover(next);
	key = k_spin_lock(&lock);
	/* On Cortex-M a handler may stop the thread after it has been switched out. */
	if (DSU_PORT_CORES == 1 && running[core].slot)
		report_if_waiting(running[core].slot);
	dsu_hook_context_switch(id_of(running[core].thread), id_of(next));
	if (next == _kernel.cpus[core].idle_thread)
		dsu_hook_idle_enter();
	slot = find(next);
	/* An idle thread runs without ever having been made ready. */
	if (slot && slot->phase == NEW)
		slot->phase = READY;
	running[core].slot = slot;
	running[core].has_ended = false;
	running[core].thread = next;
	k_spin_unlock(&lock, key);
}

void dsu__zephyr_switched_in(void)
{
	unsigned int key = arch_irq_lock();
	struct k_thread *next = _kernel.cpus[DSU_PORT_CORE()].current;

	if (next != running[DSU_PORT_CORE()].thread || running[DSU_PORT_CORE()].has_ended)
		switch_to(next);
	arch_irq_unlock(key);
}

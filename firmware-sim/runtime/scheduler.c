// SPDX-License-Identifier: MIT
/*
 * Threads and timers. A core takes no interrupts until it has one of them. The scheduler uses
 * only the hooks that any RTOS can.
 */
#include <dsutrace/hooks.h>
#include <epapi.h>
#include <stdlib.h>
#include <picotls.h>
#include <sys/param.h>
#include "runtime.h"

#define ALIGN_UP(size, to) (((size) + (to)-1) / (to) * (to))

#define CAUSE_ECALL 11
#define FRAME_TP 4
#define FRAME_A0 10
#define SLICES_PER_SECOND 10000
/* A shorter slice could be over before the trap has returned to its thread. */
#define SHORTEST_SLICE 300

DSU_DECLARE_TRACEPOINT(os, core_sleep, ())
DSU_DECLARE_TRACEPOINT(os, core_resume, ())
DSU_DECLARE_MEANING(os, core_sleep, "core_sleep")
DSU_DECLARE_MEANING(os, core_resume, "core_resume")

struct fw_thread {
	struct fw_thread *next; /* a ring for each core */
	uint32_t *frame;
	uint32_t id;
	/* It can run from this time on, or once it is signalled. */
	uint64_t deadline;
	bool signalled, ended;
	/* It has not been reported as ready since it began to wait. */
	bool waits;
	void (*fn)(void *);
	void *arg;
};

struct scheduler {
	struct fw_thread *current;
	struct fw_thread first;
	uint32_t slice;
	uint64_t slice_end;
	uint64_t timer_due;
	uint32_t timer_period;
	void (*timer_handler)(void *);
	void *timer_arg;
};

static struct scheduler schedulers[SIM_MAX_CORES];

static struct scheduler *own_scheduler(void)
{
	struct scheduler *sched = &schedulers[fw_core()];

	if (sched->current)
		return sched;
	sched->current = sched->first.next = &sched->first;
	sched->slice = fw_register_read(SIM_REG_CLOCK_HZ) / SLICES_PER_SECOND;
	sched->slice_end = sched->timer_due = FW_NEVER;
	dsu_hook_irq_name(SIM_IRQ_SOFTWARE, "signal");
	dsu_hook_irq_name(SIM_IRQ_TIMER, "timer");
	fw_set_alarm(FW_NEVER);
	__asm__ volatile("csrw mtvec, %0" : : "r"(fw_trap_entry));
	fw_interrupts_restore(SIM_MSTATUS_MIE);
	return sched;
}

static bool can_run(const struct fw_thread *thread, uint64_t now)
{
	return !thread->ended && (thread->signalled || thread->deadline <= now);
}

static void report_ready(struct scheduler *sched, uint64_t now)
{
	struct fw_thread *thread = sched->current;

	do {
		if (thread->waits && can_run(thread, now)) {
			thread->waits = false;
			/* A signal wakes all threads of a core, and does not say from whom it is. */
			dsu_hook_thread_ready_because(thread->id, thread->deadline <= now ?
									  DSU_READY_TIMEOUT :
									  DSU_READY_UNKNOWN);
		}
		thread = thread->next;
	} while (thread != sched->current);
}

/* The next turn is due when the slice ends, if another thread wants it, or when one wakes up. */
static void plan_alarm(struct scheduler *sched, uint64_t now)
{
	uint64_t alarm = sched->timer_due;
	const struct fw_thread *thread = sched->current;

	do {
		thread = thread->next;
		if (thread == sched->current && can_run(thread, now))
			continue;
		if (!thread->ended)
			alarm = MIN(alarm,
				    can_run(thread, now) ? sched->slice_end : thread->deadline);
	} while (thread != sched->current);
	fw_set_alarm(alarm);
}

static void run_timer(struct scheduler *sched)
{
	uint64_t now = fw_cycles();

	if (now < sched->timer_due)
		return;
	if (sched->timer_period)
		sched->timer_due = MAX(sched->timer_due + sched->timer_period, now);
	else
		sched->timer_due = FW_NEVER;
	dsu_hook_timer(&sched->timer_due);
	sched->timer_handler(sched->timer_arg);
}

static void signal_threads(struct scheduler *sched)
{
	struct fw_thread *thread = sched->current;

	fw_register_write(SIM_REG_WAKE_CLEAR, 0);
	do {
		thread->signalled = true;
		thread = thread->next;
	} while (thread != sched->current);
}

static void serve_interrupt(struct scheduler *sched)
{
	uint32_t irq = fw_csr_read(mip) & 1 << SIM_IRQ_SOFTWARE ? SIM_IRQ_SOFTWARE : SIM_IRQ_TIMER;
	bool by_hardware = fw_hardware_reports_interrupts;

	if (by_hardware)
		fw_register_write(SIM_REG_IRQ_CLAIM, irq);
	else
		dsu_hook_irq_enter(irq);
	if (irq == SIM_IRQ_SOFTWARE)
		signal_threads(sched);
	else
		run_timer(sched);
	if (by_hardware)
		fw_register_write(SIM_REG_IRQ_COMPLETE, irq);
	else
		dsu_hook_irq_exit(irq);
}

/* This gives the next in the ring that can run, or NULL. */
static struct fw_thread *find_ready(struct scheduler *sched, uint64_t now)
{
	struct fw_thread *thread = sched->current;

	report_ready(sched, now);
	do {
		thread = thread->next;
		if (can_run(thread, now))
			return thread;
	} while (thread != sched->current);
	return NULL;
}

/* The core sleeps in here until a thread can run. */
static struct fw_thread *next_thread(struct scheduler *sched)
{
	uint64_t now = fw_cycles();
	struct fw_thread *thread = find_ready(sched, now);

	if (thread)
		return thread;
	dsu_tracepoint(os, core_sleep);
	while (!thread) {
		plan_alarm(sched, now);
		fw_idle();
		serve_interrupt(sched);
		now = fw_cycles();
		thread = find_ready(sched, now);
	}
	dsu_tracepoint(os, core_resume);
	return thread;
}

/* Only firmware that counts has them. */
#pragma weak ePAPI_switch_thread
#pragma weak ePAPI_end_thread

static void count_for(uint32_t thread)
{
	if (ePAPI_switch_thread)
		ePAPI_switch_thread(thread);
}

static void take_turns(struct scheduler *sched)
{
	struct fw_thread *prev = sched->current, *next;

	count_for(EPAPI_NO_THREAD);
	next = next_thread(sched);
	count_for(next->id);
	if (next != prev)
		dsu_hook_context_switch(prev->id, next->id);
	sched->current = next;
	sched->slice_end = fw_cycles() + sched->slice;
}

uint32_t *fw_trap(uint32_t *frame)
{
	struct scheduler *sched = &schedulers[fw_core()];
	bool yielded = fw_csr_read(mcause) == CAUSE_ECALL;
	uint64_t now;

	sched->current->frame = frame;
	if (yielded)
		frame[FW_FRAME_PC] += 4;
	else
		serve_interrupt(sched);
	if (yielded || fw_cycles() >= sched->slice_end)
		take_turns(sched);
	now = fw_cycles();
	report_ready(sched, now);
	plan_alarm(sched, now);
	return sched->current->frame;
}

static void trap_to_scheduler(void)
{
	__asm__ volatile("ecall" : : : "memory");
}

void fw_yield(void)
{
	if (schedulers[fw_core()].current)
		trap_to_scheduler();
}

bool fw_scheduler_wait(uint64_t deadline, enum dsu_wait_reason reason, const void *object)
{
	struct fw_thread *self = schedulers[fw_core()].current;
	uint32_t interrupts;

	if (!self)
		return false;
	interrupts = fw_interrupts_off();
	self->deadline = deadline;
	self->waits = true;
	dsu_hook_thread_wait(self->id, reason, object);
	trap_to_scheduler();
	self->deadline = 0;
	self->signalled = false;
	fw_interrupts_restore(interrupts);
	return true;
}

static void run_thread(struct fw_thread *self)
{
	self->fn(self->arg);
	dsu_hook_wake(self);
	fw_interrupts_off();
	if (ePAPI_end_thread)
		ePAPI_end_thread(self->id);
	dsu_hook_thread_end(self->id);
	self->ended = true;
	fw_register_write(SIM_REG_WAKE, fw_wake_bit(fw_core()));
	trap_to_scheduler();
}

/* One allocation holds the thread, then its stack, then its thread-local data. */
static struct fw_thread *allocate_thread(void)
{
	size_t top = ALIGN_UP(sizeof(struct fw_thread) + FW_THREAD_STACK, 16);
	char *memory = aligned_alloc(16, ALIGN_UP(top + _tls_size(), 16));
	struct fw_thread *thread = (struct fw_thread *)memory;

	if (!memory)
		return NULL;
	_init_tls(memory + top);
	*thread = (struct fw_thread){ .frame = (uint32_t *)(memory + top) - FW_FRAME_WORDS };
	thread->frame[FW_FRAME_PC] = (uintptr_t)run_thread;
	thread->frame[FW_FRAME_STATUS] = SIM_MSTATUS_MPIE;
	thread->frame[FRAME_TP] = (uintptr_t)(memory + top);
	thread->frame[FRAME_A0] = (uintptr_t)thread;
	return thread;
}

struct fw_thread *fw_thread_create(const char *name, void (*fn)(void *), void *arg)
{
	static uint32_t last_id;
	struct scheduler *sched = own_scheduler();
	struct fw_thread *thread = allocate_thread(), *last;
	uint32_t interrupts;

	if (!thread)
		return NULL;
	thread->id = __atomic_add_fetch(&last_id, 1, __ATOMIC_RELAXED);
	thread->fn = fn;
	thread->arg = arg;
	dsu_hook_thread_start(thread->id);
	dsu_hook_thread_name(thread->id, name);

	interrupts = fw_interrupts_off();
	for (last = sched->current; last->next != sched->current;)
		last = last->next;
	thread->next = sched->current;
	last->next = thread;
	dsu_hook_thread_ready_because(thread->id, DSU_READY_CREATED);
	sched->slice_end = MIN(sched->slice_end, fw_cycles() + sched->slice);
	plan_alarm(sched, fw_cycles());
	fw_interrupts_restore(interrupts);
	return thread;
}

void fw_thread_join(struct fw_thread *thread)
{
	struct fw_thread *before = thread;
	uint32_t interrupts;

	while (!__atomic_load_n(&thread->ended, __ATOMIC_RELAXED))
		fw_wait(FW_NEVER);
	dsu_hook_woken(thread);
	interrupts = fw_interrupts_off();
	while (before->next != thread)
		before = before->next;
	before->next = thread->next;
	fw_interrupts_restore(interrupts);
	free(thread);
}

void fw_set_time_slice(uint32_t cycles)
{
	own_scheduler()->slice = cycles ? MAX(cycles, SHORTEST_SLICE) : UINT32_MAX;
}

static void set_timer(uint64_t delay, uint32_t period, void (*handler)(void *), void *arg)
{
	struct scheduler *sched = own_scheduler();
	uint32_t interrupts = fw_interrupts_off();
	uint64_t now = fw_cycles();

	sched->timer_due = handler ? now + delay : FW_NEVER;
	sched->timer_period = period;
	sched->timer_handler = handler;
	sched->timer_arg = arg;
	plan_alarm(sched, now);
	fw_interrupts_restore(interrupts);
}

void fw_timer_start(uint32_t delay, uint32_t period, void (*handler)(void *), void *arg)
{
	set_timer(delay, period, handler, arg);
}

void fw_timer_stop(void)
{
	set_timer(0, 0, NULL, NULL);
}

// SPDX-License-Identifier: MIT
/* QEMU's RISC-V virt. The clock's handshake is polled, from the tick. */
#include "../board.h"

#include <dsutrace/hooks.h>
#include <dsutrace/soft.h>
#include "../scheduler.h"
#include "port.h"

#define WAKE_UP ((volatile uint32_t *)0x2000000)
#define TIME_COMPARE ((volatile uint64_t *)0x2004000)
#define TIME (*(volatile uint64_t *)0x200bff8)
#define SOFTWARE_IRQ 3
#define TIMER_IRQ 7
#define FRAME_WORDS 32

/* For entry.S. */
void start_other_core(void);
void *on_interrupt(void *frame);

static void (*volatile other_cores_entry)(void);

/* A hart has only one comparator. The tick and the sampler share it, each with its own times. */
static struct timers {
	uint64_t tick_due, sample_due;
	uint32_t random;
} timers[DSU_PORT_CORES];

void board_listen(void)
{
}

void board_start_other_cores(void (*entry)(void))
{
	other_cores_entry = entry;
	__asm__ volatile("fence" : : : "memory");
	for (int core = 1; core < DSU_PORT_CORES; core++)
		WAKE_UP[core] = 1;
}

__attribute__((used)) void start_other_core(void)
{
	other_cores_entry();
}

static void set_comparator(const struct timers *own)
{
	TIME_COMPARE[DSU_PORT_CORE()] = own->tick_due < own->sample_due ? own->tick_due :
									  own->sample_due;
}

void board_start_ticks(void)
{
	struct timers *own = &timers[DSU_PORT_CORE()];

	if (!DSU_PORT_CORE())
		dsu_hook_irq_name(TIMER_IRQ, "tick");
	own->tick_due = TIME + BOARD_HZ / 1000;
	own->sample_due = UINT64_MAX;
	set_comparator(own);
	__asm__ volatile("csrw mie, %0; csrsi mstatus, 8"
			 :
			 : "r"(1 << TIMER_IRQ | 1 << SOFTWARE_IRQ)
			 : "memory");
}

static void plan_sample(struct timers *own)
{
	own->sample_due = TIME + dsu_sample_period(&own->random, BOARD_HZ / 1000);
}

void board_start_sampling(void)
{
	struct timers *own = &timers[DSU_PORT_CORE()];
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	plan_sample(own);
	set_comparator(own);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

void board_request_switch(void)
{
	WAKE_UP[DSU_PORT_CORE()] = 1;
}

__attribute__((used)) void *on_interrupt(void *frame)
{
	struct timers *own = &timers[DSU_PORT_CORE()];
	uint64_t now = TIME;
	bool is_tick = now >= own->tick_due;

	if ((uint8_t)READ_CSR("mcause") == SOFTWARE_IRQ) {
		WAKE_UP[DSU_PORT_CORE()] = 0;
		return scheduler_switch(frame);
	}
	if (now >= own->sample_due) {
		dsu_hook_sample(*(uintptr_t *)frame);
		plan_sample(own);
	}
	if (is_tick) {
		dsu_soft_poll();
		own->tick_due = TIME + BOARD_HZ / 1000;
	}
	set_comparator(own);
	return is_tick ? scheduler_tick(frame, TIMER_IRQ) : frame;
}

void board_wait_for_interrupt(void)
{
	__asm__ volatile("wfi" : : : "memory");
}

void *board_first_frame(void *stack_top, void (*entry)(void))
{
	uintptr_t *frame = (uintptr_t *)stack_top - FRAME_WORDS;

	frame[0] = (uintptr_t)entry;
	return frame;
}

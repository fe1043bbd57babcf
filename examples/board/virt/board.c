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
#define TIMER_IRQ 7
#define FRAME_WORDS 32

/* For entry.S. */
void start_other_core(void);
void *on_timer(void *frame);

static void (*volatile other_cores_entry)(void);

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

static void set_timer(void)
{
	TIME_COMPARE[DSU_PORT_CORE()] = TIME + BOARD_HZ / 1000;
}

void board_start_ticks(void)
{
	set_timer();
	__asm__ volatile("csrw mie, %0; csrsi mstatus, 8" : : "r"(1 << TIMER_IRQ) : "memory");
}

__attribute__((used)) void *on_timer(void *frame)
{
	dsu_hook_sample(*(uintptr_t *)frame);
	dsu_soft_poll();
	set_timer();
	return scheduler_tick(frame, TIMER_IRQ);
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

// SPDX-License-Identifier: MIT
/* Two unprivileged threads preempt each other in the midst of their events, as under FreeRTOS-MPU. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>
#include "board.h"
#include "scheduler.h"

#define EVENTS 100000
#define NVIC_TRIGGER (*(volatile uint32_t *)0xe000ef00)
#define CONFIGURATION (*(volatile uint32_t *)0xe000ed14)
#define THREADS_MAY_TRIGGER 2

DSU_DECLARE_TRACEPOINT(test, step, (DSU_DEC_FIELD(uint32_t, n)))

uint32_t counter_lag[4];
static _Alignas(64) char memory[1024 * 1024];
static volatile int first_is_done, second_is_done;

/* The serial port's handler stands in for a system call. */
void board_on_byte(uint8_t byte)
{
	(void)byte;
	if (first_is_done && second_is_done)
		dsu_soft_exit(0);
	dsu_soft_poll();
}

static void emit(volatile int *is_done)
{
	for (uint32_t n = 0; n < EVENTS; n++)
		dsu_tracepoint(test, step, n);
	*is_done = 1;
	for (;; NVIC_TRIGGER = 0)
		board_wait_for_interrupt();
}

static void second(void)
{
	emit(&second_is_done);
}

int main(void)
{
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = BOARD_HZ,
						       .code = code_start,
						       .code_end = code_end };

	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(UINT32_MAX);
	scheduler_add(second, "second", 0);
	scheduler_run();
	CONFIGURATION |= THREADS_MAY_TRIGGER;
	__asm__ __volatile__("msr control, %0; isb" : : "r"(1) : "memory");
	emit(&first_is_done);
	return 0;
}

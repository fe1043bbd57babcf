// SPDX-License-Identifier: MIT
/* A board that spends three times as long in one function as in another, and then sleeps. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>
#include "board.h"
#include "control.h"
#include "scheduler.h"
#include "test_port.h"

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

#define SPIN(turns)                            \
	for (uint32_t i = 0; i < (turns); i++) \
	__asm__ volatile("" : : "r"(i))

static __attribute__((noinline)) void light(void)
{
	SPIN(1009);
}

static __attribute__((noinline)) void heavy(void)
{
	SPIN(3 * 1009);
}

int main(void)
{
	static struct dsu_soft_config config = {
		.size = 1 << 20, .hz = BOARD_HZ, .code = code_start, .code_end = code_end
	};

	config.memory = (void *)((uintptr_t)&control + (4 << 20));
	if (dsu_soft_init(&config))
		return 1;
	control.boots++;
	while (!control.wanted)
		dsu_soft_poll();
	scheduler_run();
	board_start_sampling();
	for (uint32_t round = 0; round < control.wanted; round++) {
		heavy();
		light();
	}
	for (uint64_t end = dsu_soft_time() + (uint64_t)control.sleep_ms * (BOARD_HZ / 1000);
	     dsu_soft_time() < end;)
		board_wait_for_interrupt();
	/* The last loop lasts until the host notices the end, so it must not be sampled. */
	(void)DSU_PORT_INTERRUPTS_OFF();
	dsu_soft_exit(0);
	for (;;)
		dsu_soft_poll();
}

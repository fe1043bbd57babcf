// SPDX-License-Identifier: MIT
/* One thread runs for a moment after each tick, and has ended before the next. The other never rests. */
#include <dsutrace/soft.h>
#include "board.h"
#include "control.h"
#include "scheduler.h"

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

static void follow_the_tick(void)
{
	for (uint32_t tick = 0; tick < control.wanted; tick++) {
		scheduler_delay(1);
		for (uint32_t i = 0; i < control.burst; i++)
			__asm__ volatile("" : : "r"(i));
	}
	dsu_soft_exit(0);
	control.boots++;
	scheduler_delay(FOREVER);
}

int main(void)
{
	static struct dsu_soft_config config = {
		.size = 4 << 20, .hz = BOARD_HZ, .code = code_start, .code_end = code_end
	};

	config.memory = (void *)((uintptr_t)&control + (4 << 20));
	if (dsu_soft_init(&config))
		return 1;
	scheduler_add(follow_the_tick, "follower", 1);
	scheduler_run();
	board_start_sampling();
	while (!control.boots)
		;
	for (;;)
		board_wait_for_interrupt();
}

// SPDX-License-Identifier: MIT
/* Core 1 stops in the midst of naming a thread: its event is out, and the table lacks the name. */
#include <dsutrace/hooks.h>
#include <dsutrace/soft.h>
#include "board.h"
#include "control.h"

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

static void begin_to_name(void)
{
	if (DSU_PORT_CORE() == 1) {
		dsu_tracepoint(os, thread_name, 4, "halfway");
		control.counted[1] = 1;
	}
	for (;;)
		board_wait_for_interrupt();
}

int main(void)
{
	static struct dsu_soft_config config = { .hz = BOARD_HZ,
						 .code = code_start,
						 .code_end = code_end };

	config.memory = (void *)((uintptr_t)&control + (4 << 20));
	config.size = control.size;
	if (dsu_soft_init(&config))
		return 1;
	board_start_other_cores(begin_to_name);
	while (!control.counted[1])
		continue;
	for (uint64_t then = dsu_soft_time(); dsu_soft_time() < then + 100;)
		continue;
	dsu_hook_thread_name(1, "whole");
	control.boots++;
	for (;;)
		board_wait_for_interrupt();
}

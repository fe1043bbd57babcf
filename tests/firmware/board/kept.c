// SPDX-License-Identifier: MIT
/* This runs ../kept.h on a board, as far as the test says. */
#include <dsutrace/soft.h>
#include "../kept.h"
#include "board.h"
#include "control.h"
#include "scheduler.h"

/* So many more objects without a name come first, and stay. */
#ifndef CROWD
#define CROWD 0
#endif

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

#ifdef DSU_PORT_SEND
int send(const void *data, uintptr_t size)
{
	board_send(data, size);
	return 0;
}
#endif

int main(void)
{
	static struct dsu_soft_config config = { .hz = BOARD_HZ,
						 .code = code_start,
						 .code_end = code_end };

	config.memory = (void *)((uintptr_t)&control + (4 << 20));
	config.size = control.size;
	config.overwrite = (int)control.overwrite;
	if (dsu_soft_init(&config))
		return 1;
	dsu_soft_wait_for_recorder(control.wait_ms);
	for (int left = CROWD; left; left--)
		dsu_hook_object_create((const char *)16 + left, DSU_OBJECT_MUTEX, 0);
	control.boots++;
	scheduler_run();
	for (uint32_t step = 0;; board_wait_for_interrupt()) {
		for (uint32_t left = control.burst; left && step < control.wanted; left--)
			take_step(step++);
		dsu_soft_poll();
#ifdef DSU_PORT_SEND
		if (control.counted[0] != step)
			dsu_soft_flush();
#endif
		control.counted[0] = step;
	}
}

// SPDX-License-Identifier: MIT
/* Each core spends known shares of its cycles in three functions, polling and asleep. */
#include <dsu/firmware.h>
#include <dsutrace/hooks.h>
#include <dsutrace/tasks.h>

DSU_DECLARE_TASK(filter)

/* The cores go in step, so only more rounds make a share's error smaller. */
#define ROUNDS 80
/* A turn takes 20 cycles, so a unit takes 1 us. */
#define SPIN(units)                                                                \
	do {                                                                       \
		uint32_t turns = 20 * (units);                                     \
		__asm__ volatile("1: div t0, %0, %0; addi %0, %0, -1; bnez %0, 1b" \
				 : "+r"(turns)                                     \
				 :                                                 \
				 : "t0");                                          \
	} while (0)

static __attribute__((noipa)) void heavy(void)
{
	SPIN(30); /* first line */
	SPIN(10); /* second line */
}

static __attribute__((noipa)) void light(void)
{
	SPIN(10);
}

/* No symbol covers it. */
__asm__(".text; .Lnameless: li a0, 200; 1: div t0, a0, a0; addi a0, a0, -1; bnez a0, 1b; ret");

static void work(void *unused)
{
	(void)unused;
	for (uint32_t frame = 0; frame < ROUNDS; frame++) {
		dsu_hook_task_begin(filter, frame, fw_core());
		heavy();
		light();
		dsu_hook_task_end(filter);
		light();
		__asm__ volatile("call .Lnameless" : : : "ra", "a0", "t0", "t1");
		dsu_hook_idle_enter();
		SPIN(10);
		dsu_hook_idle_exit();
		fw_sleep_us(20);
	}
}

int main(void)
{
	fw_parallel(work, NULL);
	return 0;
}

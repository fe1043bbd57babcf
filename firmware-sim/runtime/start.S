/* SPDX-License-Identifier: MIT */
/* Every core of a cluster begins here. The loader has zeroed the memory. */
#include "runtime.h"

	.section .text.start, "ax"
	.globl _start
	.type _start, @function
_start:
	.option push
	.option norelax
	la gp, __global_pointer$
	.option pop
	li t0, 1 << SIM_IRQ_SOFTWARE | 1 << SIM_IRQ_TIMER
	csrw mie, t0

	lw sp, SIM_REG_MEMORY_END(zero)
	csrr a0, mhartid
	beqz a0, 1f
	li t0, FW_CORE_STACK
	mul t0, t0, a0
	li t1, FW_MAIN_STACK - FW_CORE_STACK
	sub sp, sp, t0
	sub sp, sp, t1
1:	tail fw_boot
	.size _start, . - _start

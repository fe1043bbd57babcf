/* SPDX-License-Identifier: MIT */
/* Saves a thread's registers on its stack, and resumes the thread that fw_trap() chooses. */
#include "runtime.h"

	.macro registers instruction
	.irp n, 1,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\instruction x\n, \n * 4(sp)
	.endr
	.endm

	.section .text.fw_trap_entry, "ax"
	.balign 4
	.globl fw_trap_entry
	.type fw_trap_entry, @function
fw_trap_entry:
	addi sp, sp, -FW_FRAME_WORDS * 4
	registers sw
	csrr t0, mepc
	csrr t1, mstatus
	sw t0, FW_FRAME_PC * 4(sp)
	sw t1, FW_FRAME_STATUS * 4(sp)

	mv a0, sp
	call fw_trap
	mv sp, a0

	lw t0, FW_FRAME_PC * 4(sp)
	lw t1, FW_FRAME_STATUS * 4(sp)
	csrw mepc, t0
	csrw mstatus, t1
	registers lw
	addi sp, sp, FW_FRAME_WORDS * 4
	mret
	.size fw_trap_entry, . - fw_trap_entry

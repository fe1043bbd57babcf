/* SPDX-License-Identifier: MIT */
#if __riscv_xlen == 64
#define STORE sd
#define LOAD ld
#else
#define STORE sw
#define LOAD lw
#endif
#define WORD (__riscv_xlen / 8)
#define SOFTWARE_INTERRUPT 8

	.section .reset, "ax"
	.globl reset
reset:
	csrr a0, mhartid
	addi t0, a0, 1
	slli t0, t0, 12
	la sp, stacks
	add sp, sp, t0
	la t0, trap
	csrw mtvec, t0
	bnez a0, 1f
	tail start
1:	csrwi mie, SOFTWARE_INTERRUPT
	wfi
	csrr t0, mip
	andi t0, t0, SOFTWARE_INTERRUPT
	beqz t0, 1b
	tail start_other_core

/* A frame holds mepc, and then x1 to x31. */
.macro each_register instruction
	.irp n, 1,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31
	\instruction x\n, \n*WORD(sp)
	.endr
.endm

	.text
	.balign 4
trap:
	addi sp, sp, -32 * WORD
	each_register STORE
	csrr t0, mepc
	STORE t0, (sp)
	mv a0, sp
	call on_interrupt
	mv sp, a0
	LOAD t0, (sp)
	csrw mepc, t0
	each_register LOAD
	addi sp, sp, 32 * WORD
	mret

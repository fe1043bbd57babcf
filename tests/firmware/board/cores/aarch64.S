/* SPDX-License-Identifier: MIT */
/* QEMU's virt at EL1, with its GICv2 and the virtual timer. It runs wherever it is loaded. */
#define DISTRIBUTOR 0x8000000
#define INTERFACE 0x8010000
#define TIMER_IRQ 27
#define PERIOD 1237
#define ALIGNMENT_CHECK 2

.macro address register, symbol
	adrp \register, \symbol
	add \register, \register, :lo12:\symbol
.endm

.macro each_register instruction
	.irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,30
	\instruction x\n, [sp, 8 * \n]
	.endr
.endm

	.section .reset, "ax"
	.globl reset
reset:
	/* Only a position-independent image has relocations, and that is linked at 0. */
	adr x0, reset
	address x1, relocations
	address x2, relocations_end
1:	cmp x1, x2
	b.eq 2f
	ldr x3, [x1], 16
	ldr x4, [x1], 8
	add x4, x4, x0
	str x4, [x0, x3]
	b 1b
2:	address x0, stack
	mov sp, x0
	adr x0, vectors
	msr vbar_el1, x0
	mrs x0, sctlr_el1
	orr x0, x0, ALIGNMENT_CHECK
	msr sctlr_el1, x0
	b main

	.globl start_ticks
start_ticks:
	mov x0, DISTRIBUTOR
	mov w1, 1 << TIMER_IRQ
	str w1, [x0, 0x100]
	mov w1, 1
	str w1, [x0]
	mov x0, INTERFACE
	str w1, [x0]
	mov w2, 0xff
	str w2, [x0, 4]
	msr cntv_ctl_el0, x1
	msr daifclr, 2
	ret

	.balign 2048
vectors:
	.org vectors + 0x200
	b .
	.org vectors + 0x280
	sub sp, sp, 256
	each_register str
	bl on_tick
	mov x0, PERIOD
	msr cntv_tval_el0, x0
	each_register ldr
	add sp, sp, 256
	eret

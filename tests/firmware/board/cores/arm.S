/* SPDX-License-Identifier: MIT */
/* A Cortex-A on QEMU's virt, or a Cortex-R on its versatilepb, where the vectors are at address 0. */
#define USER_MODE 0x10
#define IRQ_MODE 0x12
#define SYSTEM_MODE 0x1f

.macro set address, value
	ldr r0, =\address
	ldr r1, =\value
	str r1, [r0]
.endm

#if __ARM_ARCH_PROFILE == 'A'
.macro start_timer
	ldr r0, =reset
	mcr p15, 0, r0, c12, c0, 0 /* VBAR */
	set 0x8000100, 1 << 27 /* the GIC */
	set 0x8010004, 0xff
	set 0x8000000, 1
	set 0x8010000, 1
	mcr p15, 0, r1, c14, c3, 1 /* CNTV_CTL */
.endm
.macro set_timer
	ldr r0, =1237
	mcr p15, 0, r0, c14, c3, 0 /* CNTV_TVAL */
.endm
#else
.macro start_timer
	set 0x10140010, 1 << 4 /* the VIC */
	set_timer
.endm
.macro set_timer
	set 0x101e200c, 1
	set 0x101e2000, 19
	set 0x101e2008, 0xa3
.endm
#endif

	.syntax unified
	.arm
	.section .reset, "ax"
	.globl reset, start_ticks, drop_privilege
	.type start_ticks, %function
	.type drop_privilege, %function
reset:
	b 1f
	.rept 5
	b .
	.endr
	sub lr, lr, #4
	push {r0-r3, r12, lr}
	bl on_tick
	set_timer
	ldm sp!, {r0-r3, r12, pc}^

1:	cps #IRQ_MODE
	ldr sp, =handler_stack
	cps #SYSTEM_MODE
	ldr sp, =stack
#if __ARM_ARCH_PROFILE == 'R'
	set 0x101e3000, 0xffffffff /* the port's counter */
	set 0x101e3008, 0x82
#endif
	bl main

start_ticks:
	start_timer
	cpsie i
	bx lr

drop_privilege:
	cps #USER_MODE
	bx lr

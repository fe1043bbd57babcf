/* SPDX-License-Identifier: MIT */
/* QEMU's microbit or mps2, in the instructions of a Cortex-M0. */
#ifdef MICROBIT
/* This leaves the thread the time to send. */
#define PERIOD 1237
#else
#define PERIOD 487
#endif

.macro set address, value
	ldr r0, =\address
	ldr r1, =\value
	str r1, [r0]
.endm

.macro function name
	.globl \name
	.thumb_func
\name:
.endm

	.syntax unified
	.section .reset, "ax"
	.4byte stack, reset
	.org 4 * 15
	.4byte on_tick

function reset
#ifdef MICROBIT
	set 0x40008508, 3 /* the port's counter */
	set 0x40008510, 0
	set 0x40008000, 1
	set 0x40002500, 4 /* the serial port */
	set 0x40002008, 1
#else
	set 0x40000008, 0xffffffff /* the port's counter */
	set 0x40000000, 1
	set 0xe000ed88, 0xf << 20 /* CPACR */
#endif
	bl main

function start_ticks
	set 0xe000e014, PERIOD
	set 0xe000e010, 7
	bx lr

function drop_privilege
	movs r0, #1
	msr control, r0
	isb
	bx lr

#ifdef MICROBIT
function send
	push {r4, lr}
	ldr r2, =0x4000251c /* TXD */
	ldr r3, =0x4000211c /* TXDRDY */
1:	movs r4, #0
	str r4, [r3]
	ldrb r4, [r0]
	str r4, [r2]
2:	ldr r4, [r3]
	cmp r4, #0
	beq 2b
	adds r0, #1
	subs r1, #1
	bne 1b
	movs r0, #0
	pop {r4, pc}
#endif

/* SPDX-License-Identifier: MIT */
/* QEMU's virt, in machine or in supervisor mode. The compiler's own files need no Zicsr. */
#ifndef __clang__
	.option arch, +zicsr
#endif
#if __riscv_xlen == 64
#define STORE sd
#define LOAD ld
#else
#define STORE sw
#define LOAD lw
#endif
#define PERIOD 197
#define TIME 0x200bff8
#define TIME_COMPARE 0x2004000
#define MENVCFG 0x30a
#define STIMECMP 0x14d
/* On RV32, a register's upper half has a number that is so much higher. */
#define UPPER 0x10

#ifdef DSU_PORT_SUPERVISOR
#define MODE(name) s##name
#define TIMER_BIT (1 << 5)
#define ENABLE_BIT 2
#else
#define MODE(name) m##name
#define TIMER_BIT (1 << 7)
#define ENABLE_BIT 8
#endif

.macro each_register instruction
	.irp n, 1,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31
	\instruction x\n, 8 * \n(sp)
	.endr
.endm

	.section .reset, "ax"
	.globl reset, start_ticks
reset:
	la sp, stack
#ifdef __riscv_flen
	li t0, 1 << 13
	csrs mstatus, t0
#endif
#ifdef DSU_PORT_SUPERVISOR
	li t0, -1
	csrw pmpaddr0, t0
	csrw mideleg, t0
	csrw mcounteren, t0
	csrwi pmpcfg0, 31
	/* The top bit gives the supervisor a timer. */
	slli t0, t0, __riscv_xlen - 1
	csrw MENVCFG + UPPER * (64 - __riscv_xlen) / 32, t0
	li t0, 1 << 11
	csrs mstatus, t0
	la t0, main
	csrw mepc, t0
	mret
#else
	tail main
#endif

set_timer:
	li t0, TIME
	LOAD t1, (t0)
	addi t1, t1, PERIOD
#if __riscv_xlen == 32
	lw t2, 4(t0)
#endif
#ifdef DSU_PORT_SUPERVISOR
	csrw STIMECMP, t1
#if __riscv_xlen == 32
	csrw STIMECMP + UPPER, t2
#endif
#else
	li t0, TIME_COMPARE
	STORE t1, (t0)
#if __riscv_xlen == 32
	sw t2, 4(t0)
#endif
#endif
	ret

start_ticks:
	la t0, trap
	csrw MODE(tvec), t0
	li t0, TIMER_BIT
	csrw MODE(ie), t0
	csrsi MODE(status), ENABLE_BIT
	j set_timer

	.balign 4
trap:
	addi sp, sp, -256
	each_register STORE
	call on_tick
	call set_timer
	each_register LOAD
	addi sp, sp, 256
	MODE(ret)

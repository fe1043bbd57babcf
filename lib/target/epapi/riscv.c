// SPDX-License-Identifier: MIT
/* The standard counters of RISC-V, in machine mode. */
#include "internal.h"

#ifdef __riscv
#ifndef EPAPI_COUNTER_BITS
#define EPAPI_COUNTER_BITS 64
#endif

/* clang-format off */
#if __riscv_xlen == 32
#define SAVE "sw "
#define LOAD "lw "
#define READ(name) ({								\
	uint32_t high, low, again;						\
										\
	__asm__ __volatile__("1: csrr %0, " name "h; csrr %1, " name "; csrr %2, " name "h\n" \
			     "bne %0, %2, 1b" : "=r"(high), "=r"(low), "=r"(again)); \
	(uint64_t)high << 32 | low; })
#else
#define SAVE "sd "
#define LOAD "ld "
#define READ(name) ({ uint64_t all; __asm__ __volatile__("csrr %0, " name : "=r"(all)); all; })
#endif

#define IF_COUNTER(number, code) ".if " EPAPI_QUOTE(EPAPI_COUNTERS) " > " #number "\n" code "\n.endif\n"

#define FUNCTION(name, code)							\
	__asm__(".pushsection .text." name ", \"ax\", @progbits\n.balign 2\n.globl " name "\n" \
		".type " name ", @function\n" name ":\n" code "\n.size " name ", . - " name "\n.popsection");

/* The tail call takes t1. */
#define GATE(name) FUNCTION("ePAPI_" #name,					\
	"csrrci t0, mstatus, 8; csrr t2, minstret; csrr t6, mcycle\n"		\
	IF_COUNTER(2, "csrr t3, mhpmcounter3")					\
	IF_COUNTER(3, "csrr t4, mhpmcounter4")					\
	IF_COUNTER(4, "csrr t5, mhpmcounter5")					\
	"lla a4, epapi_" #name "; tail epapi_gate")

EPAPI_GATES(GATE)

FUNCTION("epapi_gate",
	"addi sp, sp, -80\n"
	"sw t6, 0(sp); sw t2, 4(sp); sw t3, 8(sp); sw t4, 12(sp); sw t5, 16(sp); sw t0, 20(sp)\n"
	SAVE "a0, 24(sp);" SAVE "a1, 32(sp);" SAVE "a2, 40(sp);" SAVE "a3, 48(sp)\n"
	SAVE "a4, 56(sp);" SAVE "ra, 64(sp)\n"
	"mv a0, sp; call epapi_enter\n"
	LOAD "a0, 24(sp);" LOAD "a1, 32(sp);" LOAD "a2, 40(sp);" LOAD "a3, 48(sp)\n"
	LOAD "a4, 56(sp); jalr a4\n"
	SAVE "a0, 24(sp);" SAVE "a1, 32(sp)\n"
	"call epapi_leave; mv a2, a0\n"
	LOAD "a0, 24(sp);" LOAD "a1, 32(sp);" LOAD "ra, 64(sp)\n"
	"lw t0, 20(sp); andi t0, t0, 8; addi sp, sp, 80\n"
	IF_COUNTER(4, "csrr t1, mhpmcounter5; sw t1, 16(a2)")
	IF_COUNTER(3, "csrr t1, mhpmcounter4; sw t1, 12(a2)")
	IF_COUNTER(2, "csrr t1, mhpmcounter3; sw t1, 8(a2)")
	"csrr t1, mcycle; sw t1, 0(a2); csrr t1, minstret; sw t1, 4(a2)\n"
	"csrs mstatus, t0; ret")
/* clang-format on */

bool epapi_enable(void)
{
	return true;
}

void epapi_select(__attribute__((unused)) const unsigned long *selectors)
{
#if EPAPI_SELECTABLE > 0
	__asm__ __volatile__("csrw mhpmevent3, %0" : : "r"(selectors[2]));
#endif
#if EPAPI_SELECTABLE > 1
	__asm__ __volatile__("csrw mhpmevent4, %0" : : "r"(selectors[3]));
#endif
#if EPAPI_SELECTABLE > 2
	__asm__ __volatile__("csrw mhpmevent5, %0" : : "r"(selectors[4]));
#endif
}

void epapi_read_registers(uint64_t *values)
{
	values[0] = READ("mcycle");
	values[1] = READ("minstret");
#if EPAPI_SELECTABLE > 0
	values[2] = READ("mhpmcounter3");
#endif
#if EPAPI_SELECTABLE > 1
	values[3] = READ("mhpmcounter4");
#endif
#if EPAPI_SELECTABLE > 2
	values[4] = READ("mhpmcounter5");
#endif
}

unsigned int epapi_counter_bits(unsigned int counter)
{
	return EPAPI_COUNTER_BITS + (counter < EPAPI_FIXED) * (64 - EPAPI_COUNTER_BITS);
}
#endif

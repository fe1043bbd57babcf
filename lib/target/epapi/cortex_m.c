// SPDX-License-Identifier: MIT
/* The DWT of a Cortex-M, in privileged mode. All its counters but that of cycles have 8 bits. */
#include "internal.h"

#ifdef __thumb2__
#ifndef EPAPI_DWT
#define EPAPI_DWT 0xe0001000
#endif

#define DEMCR (*(volatile uint32_t *)0xe000edfc)
#define DEMCR_TRCENA (1UL << 24)
#define DWT ((volatile uint32_t *)EPAPI_DWT)
#define DWT_CTRL 0
#define DWT_FIRST_COUNTER 1
#define DWT_LOCK_ACCESS (0xfb0 / 4)
#define DWT_KEY 0xc5acce55
/* CYCCNTENA, and CPIEVTENA to FOLDEVTENA. A core that lacks a counter keeps its bit at 0. */
#define DWT_CTRL_CYCLES 1UL
#define DWT_CTRL_PROFILING (0x1fUL << 17)

/* clang-format off */
#define COUNTERS EPAPI_QUOTE(EPAPI_DWT) " + 4"

#define FUNCTION(name, code)							\
	__asm__(".pushsection .text." name ", \"ax\", %progbits\n.balign 2\n.globl " name "\n" \
		".type " name ", %function\n.thumb_func\n" name ":\n" code "\n.ltorg\n"	\
		".size " name ", . - " name "\n.popsection");

#define GATE(name) FUNCTION("ePAPI_" #name,					\
	"mrs r12, primask; cpsid i; push {r4-r12, lr}\n"			\
	"ldr r10, =" COUNTERS "; ldm r10, {r4-r9}\n"				\
	"ldr r11, =epapi_" #name "; b.w epapi_gate")

EPAPI_GATES(GATE)

FUNCTION("epapi_gate",
	"push {r0-r9}; add r0, sp, #16; bl epapi_enter\n"
	"pop {r0-r9}; blx r11\n"
	"push {r0, r1}; bl epapi_leave; mov r2, r0; pop {r0, r1}\n"
	"ldr r3, [sp, #32]\n"
	"ldm r10, {r4-r9}; stm r2, {r4-r9}\n"
	"msr primask, r3; pop {r4-r12, pc}")
/* clang-format on */

bool epapi_enable(void)
{
	DEMCR |= DEMCR_TRCENA;
	DWT[DWT_LOCK_ACCESS] = DWT_KEY;
	DWT[DWT_CTRL] |= DWT_CTRL_CYCLES | DWT_CTRL_PROFILING;
	return !(~DWT[DWT_CTRL] & (DWT_CTRL_CYCLES | DWT_CTRL_PROFILING));
}

void epapi_select(__attribute__((unused)) const unsigned long *selectors)
{
}

void epapi_read_registers(uint64_t *values)
{
	for (unsigned int i = 0; i < EPAPI_COUNTERS; i++)
		values[i] = DWT[DWT_FIRST_COUNTER + i];
}

unsigned int epapi_counter_bits(unsigned int counter)
{
	return counter ? 8 : 32;
}
#endif

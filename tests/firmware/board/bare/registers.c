// SPDX-License-Identifier: MIT
/*
 * Keeps more values alive across sites than the core has registers. In the slow way of a site, the
 * port spoils each register that a function may.
 */
#include <dsutrace/hooks.h>
#include "bare.h"

DSU_DECLARE_TRACEPOINT(test, count, (WORD(number)))
DSU_DECLARE_TRACEPOINT(test, text, (DSU_STRING_FIELD(const char *, text)))

static uint32_t spoilt, stack_bits;

/* clang-format off */
#define EIGHT(op, n) op(n##0) op(n##1) op(n##2) op(n##3) op(n##4) op(n##5) op(n##6) op(n##7)
#define THIRTY_TWO(op) EIGHT(op, 0) EIGHT(op, 01) EIGHT(op, 02) EIGHT(op, 03)
/* clang-format on */

#if defined(__ARM_FEATURE_MVE)
typedef uint32_t other __attribute__((vector_size(16)));
#define OTHER_REGISTER "+w"
#define SPOIL_OTHERS ".irp n, 0, 1, 2, 3; vmov.i32 q\\n, #0; .endr"
#elif defined(__ARM_FP)
typedef float other;
#define OTHER_REGISTER "+t"
#define SPOIL_OTHERS "vldm sp, {s0-s15}"
#elif defined(__riscv_flen)
typedef float other;
#define OTHER_REGISTER "+f"
#define SPOIL_OTHERS \
	".irp n, 0,1,2,3,4,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31; fmv.w.x f\\n, x0; .endr"
#else
typedef uint32_t other;
#define OTHER_REGISTER "+r"
#define SPOIL_OTHERS ""
#endif

#if defined(__riscv_32e)
#define SPOIL "mv a0, sp; .irp r, t0,t1,t2,a1,a2,a3,a4,a5; li \\r, 0; .endr; ret"
#elif defined(__riscv)
#define SPOIL "mv a0, sp; .irp r, t0,t1,t2,t3,t4,t5,t6,a1,a2,a3,a4,a5,a6,a7; li \\r, 0; .endr; ret"
#else
#define SPOIL "mov r0, sp; .irp r, r1, r2, r3, r12; movs \\r, #0; .endr; bx lr"
#endif

/* Gives the stack pointer. */
uint32_t spoil(void);
__asm__(".pushsection .text.spoil, \"ax\"; .balign 4; .type spoil, %function\n"
	"spoil:\n" SPOIL_OTHERS "\n" SPOIL "; .popsection");

void before_reading(const volatile void *address)
{
	(void)address;
	spoilt++;
	stack_bits |= spoil();
}

static struct values {
	volatile uint32_t words[32];
	volatile other others[32];
} before, after;

/* The empty statements put each value into a register, and keep the compiler from loading it again. */
#define LOAD_WORD(n)                        \
	uint32_t word##n = before.words[n]; \
	__asm__ volatile("" : "+r"(word##n));
#define LOAD_OTHER(n)                      \
	other other##n = before.others[n]; \
	__asm__ volatile("" : OTHER_REGISTER(other##n));
#define STORE_WORD(n) after.words[n] = word##n;
#define STORE_OTHER(n) after.others[n] = other##n;
#define FUNCTION(name, site)                                       \
	__attribute__((noinline)) static void name(void)           \
	{                                                          \
		THIRTY_TWO(LOAD_WORD) THIRTY_TWO(LOAD_OTHER) site; \
		THIRTY_TWO(STORE_WORD) THIRTY_TWO(STORE_OTHER)     \
	}

FUNCTION(event, dsu_tracepoint(test, count, word00))
FUNCTION(string, dsu_tracepoint(test, text, "text"))
FUNCTION(context_switch, dsu_hook_context_switch(word00, word01))

/* Through writing, opening buffers, and dropping. */
static void check(void (*function)(void))
{
	uint32_t opened = memory.cores[0].board.opened, differences = 0;

	spoilt = 0;
	memory.cores[0].host.released = opened ? opened - 1 : 0;
	for (int round = 0; round < 400; round++) {
		for (uint32_t i = 0; i < sizeof(before) / 4; i++)
			((dsu__word *)&before)[i] = 0x40000000 + ((uint32_t)round << 8) + i;
		function();
		for (uint32_t i = 0; i < sizeof(before) / 4; i++)
			differences += ((dsu__word *)&before)[i] != ((dsu__word *)&after)[i];
	}
	REPORT("differences", differences);
	REPORT("spoilt", spoilt);
}

static void run(void)
{
	ENABLE(test, count), ENABLE(test, text), ENABLE(os, context_switch);
	check(event);
	check(string);
	check(context_switch);
	REPORT("stack bits", stack_bits);
}

// SPDX-License-Identifier: MIT
/* Has fields of each size at each offset in a word. On Arm, an unaligned access faults. */
#include <dsutrace/hooks.h>
#include "bare.h"

#define U8(name) DSU_DEC_FIELD(uint8_t, name)
#define U16(name) DSU_DEC_FIELD(uint16_t, name)
#define U64(name) DSU_DEC_FIELD(uint64_t, name)
#define TEXT(name) DSU_STRING_FIELD(const char *, name)

DSU_DECLARE_TRACEPOINT(test, bytes, (U8(a), U8(b), U8(c), U8(d), U8(e), U8(f), U8(g)))
DSU_DECLARE_TRACEPOINT(test, halves, (U8(a), U16(b), U16(c), U8(d), U16(e), U16(f)))
DSU_DECLARE_TRACEPOINT(test, words, (U8(a), WORD(b), U8(c), WORD(d), U8(e), WORD(f)))
DSU_DECLARE_TRACEPOINT(test, pairs, (U8(a), U64(b), U8(c), U64(d), U8(e), U64(f)))
DSU_DECLARE_TRACEPOINT(test, reals,
		       (U8(a), DSU_FLOAT_FIELD(float, b), U16(c), DSU_FLOAT_FIELD(double, d)))
DSU_DECLARE_TRACEPOINT(test, texts, (U8(a), TEXT(b), TEXT(c), U8(d), TEXT(e)))

static _Alignas(4) const char letters[] = "abcdefghi";
static volatile uint64_t unknown = 0x8877665544332211;

#ifdef SENDING
int send(const void *data, uintptr_t size)
{
	report("frame", data, size);
	return 0;
}
#endif

/* Constants tempt a compiler to join stores, and so do the parts of one register. */
DSU__INLINE void emit(uint64_t value)
{
	uint8_t a = (uint8_t)value, b = (uint8_t)(value >> 8), c = (uint8_t)(value >> 16);
	uint16_t low = (uint16_t)value, high = (uint16_t)(value >> 16);
	uint32_t word = (uint32_t)value;

	dsu_tracepoint(test, bytes, a, a, b, c, a, b, c);
	dsu_tracepoint(test, halves, a, low, high, b, low, high);
	dsu_tracepoint(test, words, a, word, b, word, c, word);
	dsu_tracepoint(test, pairs, a, value, b, value, c, value);
	dsu_tracepoint(test, reals, a, 1.5F, low, 0.1);
	dsu_tracepoint(test, texts, a, letters + 1, letters + 6, b, letters + 3);
}

static void run(void)
{
#ifndef __riscv
	REGISTER(0xe000ed14) |= 8;
	__asm__ volatile("dsb; isb" : : : "memory");
#endif
	ENABLE(test, bytes), ENABLE(test, halves), ENABLE(test, words);
	ENABLE(test, pairs), ENABLE(test, reals), ENABLE(test, texts);
	emit(unknown);
	dsu_hook_context_switch(0, 1);
	emit(0x8877665544332211);
	memory.header.host.ping = 1;
	dsu_soft_poll();
	dsu_soft_exit(0);
#ifndef SENDING
	report("open", buffer(0, 0), settings.buffer_size);
#endif
	REPORT("memory", (uint32_t)(uintptr_t)&memory, sizeof(memory));
	/* This shows that the test would notice. */
	if (settings.rounds) {
#ifdef __riscv
		__asm__ volatile("sw %0, 1(%0)" : : "r"(memory.buffers) : "memory");
#else
		__asm__ volatile("str %0, [%0, #1]" : : "r"(memory.buffers) : "memory");
#endif
	}
}

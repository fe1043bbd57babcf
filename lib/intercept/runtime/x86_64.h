/* SPDX-License-Identifier: MIT */
/* What the runtime needs of the processor. lib/functions/x86_64.c makes the thunks. */
#ifndef DSU_INTERCEPT_X86_64_H
#define DSU_INTERCEPT_X86_64_H

#define DSU_STUB_BITS 17
#define DSU_STUBS (1 << DSU_STUB_BITS)
#define DSU_STUB_SIZE 16

#ifndef __ASSEMBLER__
#include "intercept/protocol.h"

extern const char dsu_call_gate[], dsu_call_untraced[], dsu_return_stubs[];
/* Where each stub returns to; 0 while it is free. An entry never changes again. */
extern uintptr_t dsu_return_addresses[DSU_STUBS];

/* Gives a negative errno on failure. */
static inline long dsu_raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

static inline uint64_t dsu_cycles(void)
{
	return __builtin_ia32_rdtsc();
}

static inline uintptr_t dsu_stack_pointer(void)
{
	uintptr_t pointer;

	__asm__("mov %%rsp, %0" : "=r"(pointer));
	return pointer;
}

static inline void dsu_write_jump(uint8_t *at, const uint8_t *target)
{
	int32_t distance = (int32_t)(target - (at + DSU_JUMP_SIZE));

	at[0] = 0xe9;
	__builtin_memcpy(at + 1, &distance, sizeof(distance));
}
#endif

#endif

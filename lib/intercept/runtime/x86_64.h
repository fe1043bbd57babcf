/* SPDX-License-Identifier: MIT */
/* What the runtime needs of the processor. lib/functions/x86_64.c makes the thunks. */
#ifndef DSU_INTERCEPT_X86_64_H
#define DSU_INTERCEPT_X86_64_H

#define DSU_STUB_BITS 17
#define DSU_STUBS (1 << DSU_STUB_BITS)
#define DSU_STUB_SIZE 16

/* These are the places in dsu_next_functions. */
#define DSU_NEXT_SYSCALL 0
#define DSU_NEXT_PRCTL 1
#define DSU_NEXT_DLOPEN 2
#define DSU_NEXT_DLMOPEN 3
#define DSU_NEXT_SETNAME 4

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

#define DSU_FAR_JUMP_SIZE 12

/* The jump goes through rax. */
static inline void dsu_write_far_jump(uint8_t *at, const void *target)
{
	at[0] = 0x48;
	at[1] = 0xb8;
	__builtin_memcpy(at + 2, &target, sizeof(target));
	at[10] = 0xff;
	at[11] = 0xe0;
}

/*
 * Gives the syscall instruction of a @function that does nothing before it makes the call @number,
 * or NULL. It lies beyond the bytes that -f replaces.
 */
static inline uint8_t *dsu_find_system_call(uint8_t *function, uint32_t number)
{
	const uint32_t endbr64 = 0xfa1e0ff3;
	uint32_t word;

	__builtin_memcpy(&word, function, sizeof(word));
	function += word == endbr64 ? sizeof(word) : 0;
	__builtin_memcpy(&word, function + 1, sizeof(word));
	return function[0] == 0xb8 && word == number && function[5] == 0x0f && function[6] == 0x05 ?
		       function + 5 :
		       NULL;
}

/* Runs @work in a thread that @flags, with CLONE_VFORK, describe. It borrows the caller's stack. */
static inline long dsu_run_in_clone(long flags, void (*work)(void *context), void *context)
{
	long result = SYS_clone;

	__asm__ volatile("syscall\n"
			 "test %%rax, %%rax\n"
			 "jnz 1f\n"
			 "sub $256, %%rsp\n"
			 "and $-16, %%rsp\n"
			 "mov %3, %%rdi\n"
			 "call *%2\n"
			 "mov %5, %%eax\n"
			 "xor %%edi, %%edi\n"
			 "syscall\n"
			 "1:"
			 : "+a"(result)
			 : "D"(flags), "b"(work), "d"(context), "S"(0L), "i"(SYS_exit)
			 : "rcx", "r11", "memory", "cc");
	return result;
}
#endif

#endif

/* SPDX-License-Identifier: MIT */
/* Loops whose every instruction is known. test_counters.py has what one turn of each counts. */
#ifndef KERNELS_H
#define KERNELS_H

#include <stdint.h>

#define CACHE_SIZE 8192

static uint32_t words[2 * CACHE_SIZE / 4];

#define KERNEL(name, body)                                                              \
	static __attribute__((noinline, unused, aligned(64))) void name(uint32_t turns) \
	{                                                                               \
		__asm__ volatile("1: " body "; addi %0, %0, -1; bnez %0, 1b"            \
				 : "+r"(turns)                                          \
				 : "r"(words), "r"(words + CACHE_SIZE / 4)              \
				 : "t0", "memory");                                     \
	}

KERNEL(plain, "nop; nop; nop")
KERNEL(divide, "div t0, %1, %0")
KERNEL(load_hits, "lw t0, (%1); lw t0, 4(%1)")
/* The two addresses displace each other, as do the two ends of the next loop. */
KERNEL(load_misses, "lw t0, (%1); lw t0, (%2); lw t0, 4(%2)")
KERNEL(fetch_misses, "j 2f; .skip 8192; 2: addi %0, %0, -1; beqz %0, 3f; j 1b; 3: li %0, 1")
KERNEL(branches, "beqz %0, 2f; bltz %0, 2f; j 2f; nop; 2: bnez %0, 3f; nop; 3: nop")
KERNEL(atomics, "amoadd.w t0, %0, (%1)")

#endif

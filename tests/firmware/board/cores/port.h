/* SPDX-License-Identifier: MIT */
/* A port that names only the counter, so that all else is the kit's default for the core. */
#ifndef CORES_PORT_H
#define CORES_PORT_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define READ(instruction)                                        \
	({                                                       \
		uint64_t count;                                  \
		__asm__ __volatile__(instruction : "=r"(count)); \
		count;                                           \
	})

#if defined(__riscv)
#define BOARD_HZ 10000000
#define DSU_PORT_COUNTER() REGISTER(0x200bff8)

#elif defined(__aarch64__)
#define BOARD_HZ 62500000
#define DSU_PORT_COUNTER() READ("mrs %0, cntvct_el0")

#elif __ARM_ARCH_PROFILE == 'A'
#define BOARD_HZ 62500000
#define DSU_PORT_COUNTER() READ("mrrc p15, 1, %Q0, %R0, c14")

#elif __ARM_ARCH_PROFILE == 'R'
#define BOARD_HZ 1000000
#define DSU_PORT_COUNTER() REGISTER(0x101e3004)
#define DSU_PORT_COUNTS_DOWN

#elif defined(MICROBIT)
/* QEMU cannot share this board's memory. */
#define BOARD_HZ 16000000
#define DSU_PORT_COUNTER() (REGISTER(0x40008040) = 1, REGISTER(0x40008540))
#define DSU_PORT_SEND(data, size) send(data, size)
int send(const void *data, uint32_t size);

#else
#define BOARD_HZ 25000000
#define DSU_PORT_COUNTER() REGISTER(0x40000004)
#define DSU_PORT_COUNTS_DOWN
#endif

#endif

/* SPDX-License-Identifier: MIT */
/* The example's ports, with the troubles of other boards on request. */
#ifndef TEST_PORT_H
#define TEST_PORT_H

#ifdef __riscv
#include "virt/port.h"
#else
#include "mps2/port.h"
#endif

static inline uint32_t true_counter(void)
{
	return (uint32_t)DSU_PORT_COUNTER();
}

/* For each core: what its counter has missed. */
extern uint32_t counter_lag[4];

#undef DSU_PORT_COUNTER
#ifdef NARROW
#define DSU_PORT_COUNTER_BITS NARROW
#define DSU_PORT_COUNTER() ((true_counter() - counter_lag[DSU_PORT_CORE()]) & ((1 << NARROW) - 1))
#else
#define DSU_PORT_COUNTER() (true_counter() - counter_lag[DSU_PORT_CORE()])
#endif

/* The firmware then works on a private copy of the memory, and only whole lines travel. */
#ifdef CACHED
void move_lines(const volatile void *address, uintptr_t size, int to_memory);
#define DSU_PORT_WRITE_BACK(address, size) move_lines(address, size, 1)
#define DSU_PORT_INVALIDATE(address, size) move_lines(address, size, 0)
#endif

#ifdef SENDING
int send(const void *data, uintptr_t size);
#define DSU_PORT_SEND(data, size) send(data, size)
#endif

#endif

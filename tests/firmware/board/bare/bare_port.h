/* SPDX-License-Identifier: MIT */
/* The example's ports, with places where a test steps in. */
#ifndef BARE_PORT_H
#define BARE_PORT_H

#ifdef __riscv
#include "virt/port.h"
#else
#include "mps2/port.h"
#endif

#undef DSU_PORT_CORES
#define DSU_PORT_CORES CORES
/* So few take the same room whatever the size of the buffers. */
#ifndef DSU_PORT_THREAD_NAMES
#define DSU_PORT_THREAD_NAMES 1
#endif
#define DSU_PORT_OBJECTS 1

/* One real core plays them all, and a handler moves the thread between them. */
#ifdef MIGRATING
extern volatile uint32_t played_core;
#undef DSU_PORT_CORE
#define DSU_PORT_CORE() played_core
#endif

/* For a board without the example's timer. */
#ifdef STILL_COUNTER
#undef DSU_PORT_COUNTER
#define DSU_PORT_COUNTER() 0
#endif

#ifdef WATCHED
void before_reading(const volatile void *address);
#define DSU_PORT_INVALIDATE(address, size) before_reading(address)
#endif

#ifdef SENDING
int send(const void *data, uintptr_t size);
#define DSU_PORT_SEND(data, size) send(data, size)
#endif

#endif

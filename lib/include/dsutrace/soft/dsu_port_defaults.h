/* SPDX-License-Identifier: MIT */
/*
 * Private to dsutrace: the user's port, and the defaults for what it leaves out. This file has a name
 * that no port has, because the compiler looks for the port in this folder first.
 */
#ifndef DSUTRACE_SOFT_DSU_PORT_DEFAULTS_H
#define DSUTRACE_SOFT_DSU_PORT_DEFAULTS_H

#pragma GCC system_header

#include <dsutrace/tracepoint/fields.h>
#include DSU_PORT

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the soft DSU is for little-endian cores"
#endif
#ifndef DSU_PORT_COUNTER
#error "the port must define DSU_PORT_COUNTER()"
#endif
#ifndef DSU_PORT_COUNTER_BITS
#define DSU_PORT_COUNTER_BITS 32
#elif DSU_PORT_COUNTER_BITS < 16 || DSU_PORT_COUNTER_BITS > 32
#error "DSU_PORT_COUNTER_BITS is 16 to 32; of a wider counter, give the low 32 bits"
#endif

#ifndef DSU_PORT_CORES
#define DSU_PORT_CORES 1
#endif
#if DSU_PORT_CORES == 1
#undef DSU_PORT_CORE
#define DSU_PORT_CORE() 0
#elif DSU_PORT_CORES > 64 || !defined(DSU_PORT_CORE)
#error "DSU_PORT_CORES is at most 64, and with more than one the port must define DSU_PORT_CORE()"
#endif

#ifndef DSU_PORT_THREAD_NAMES
#define DSU_PORT_THREAD_NAMES 32
#elif DSU_PORT_THREAD_NAMES < 1 || DSU_PORT_THREAD_NAMES > 1024
#error "DSU_PORT_THREAD_NAMES is 1 to 1024"
#endif
#ifndef DSU_PORT_OBJECTS
#define DSU_PORT_OBJECTS 32
#elif DSU_PORT_OBJECTS < 1 || DSU_PORT_OBJECTS > 1024
#error "DSU_PORT_OBJECTS is 1 to 1024"
#endif

#include <dsutrace/soft/dsu_cores.h>

#ifndef DSU_PORT_WRITE_BACK
#define DSU_PORT_WRITE_BACK(address, size) ((void)(address), (void)(size))
#endif
#ifndef DSU_PORT_INVALIDATE
#define DSU_PORT_INVALIDATE(address, size) ((void)(address), (void)(size))
#endif

/* Counts up. The bits above the counter's width mean nothing. */
DSU__INLINE uint32_t dsu__counter(void)
{
#ifdef DSU_PORT_COUNTS_DOWN
	return ~(uint32_t)DSU_PORT_COUNTER();
#else
	return (uint32_t)DSU_PORT_COUNTER();
#endif
}

/* The host sees these bytes before any that are stored later. */
DSU__INLINE void dsu__publish(const volatile void *dsu__address, uintptr_t dsu__size)
{
	DSU_PORT_WRITE_BACK(dsu__address, dsu__size);
	DSU_PORT_BARRIER();
}

#endif

/* SPDX-License-Identifier: MIT */
/* What the counter library's files share. */
#ifndef EPAPI_INTERNAL_H
#define EPAPI_INTERNAL_H

#include <epapi.h>
#include <stdbool.h>
#include <stddef.h>

/* For a port's lists. Bit 0 of @counters is the first selectable counter. */
#define EPAPI_EVENT(name) (1UL << EPAPI_NATIVE_##name)
#define EPAPI_ANY_COUNTER 7
#define EPAPI_PLACE(event, counters, selector) { selector, EPAPI_NATIVE_##event, counters },
#define EPAPI_PRESET(name, added, subtracted) { PAPI_##name, added, subtracted },

#ifdef EPAPI_PORT
#include EPAPI_PORT
#else
#include DSU_PORT
#endif

#ifndef EPAPI_HZ
#error "Define EPAPI_HZ, the cycles of a second, in the port's header."
#endif
#ifdef DSU_PORT_SUPERVISOR
#error "Only machine mode can set up the counters; leave EPAPI_SOURCES out."
#endif
#ifndef DSU_PORT_CORES
#define DSU_PORT_CORES 1
#endif
#ifndef DSU_PORT_CORE
#define DSU_PORT_CORE() 0
#endif
#ifndef EPAPI_SETS
#define EPAPI_SETS (4 * DSU_PORT_CORES)
#endif
#ifndef EPAPI_EVENTS
#define EPAPI_SELECTABLE 0
#define EPAPI_EVENTS(X)
#define EPAPI_PLACES
#elif !defined(EPAPI_SELECTABLE)
#define EPAPI_SELECTABLE 3
#endif
#ifndef EPAPI_PRESETS
#define EPAPI_PRESETS
#endif
#ifndef EPAPI_GROUPED
#define EPAPI_GROUPED 0
#endif

/* The events that have counters of their own, in the counters' order. Cycles come first. */
/* clang-format off */
#if defined(__riscv)
#define EPAPI_FIXED 2
#define EPAPI_FIXED_EVENTS(X) X(cycles) X(instructions)
#define EPAPI_FIXED_PRESETS EPAPI_PRESET(TOT_INS, EPAPI_EVENT(instructions), 0)
#elif defined(__thumb2__) && __ARM_ARCH_PROFILE == 'M'
#define EPAPI_FIXED 6
#define EPAPI_FIXED_EVENTS(X) \
	X(cycles) X(execute_stalls) X(exception_cycles) X(sleep_cycles) X(memory_stalls) X(folded)
#define EPAPI_FIXED_PRESETS								\
	EPAPI_PRESET(TOT_INS, EPAPI_EVENT(cycles) | EPAPI_EVENT(folded),		\
		     EPAPI_EVENT(execute_stalls) | EPAPI_EVENT(exception_cycles) |	\
		     EPAPI_EVENT(sleep_cycles) | EPAPI_EVENT(memory_stalls))		\
	EPAPI_PRESET(MEM_SCY, EPAPI_EVENT(memory_stalls), 0)				\
	EPAPI_PRESET(RES_STL, EPAPI_EVENT(memory_stalls) | EPAPI_EVENT(execute_stalls), 0)
#else
#error "The counters of RISC-V and of Cortex-M3 and later are known. For others, add a file like riscv.c."
#endif

enum epapi_native {
#define EPAPI_NUMBER(name) EPAPI_NATIVE_##name,
	EPAPI_FIXED_EVENTS(EPAPI_NUMBER) EPAPI_EVENTS(EPAPI_NUMBER) EPAPI_NATIVES
};

/*
 * For each of these the architecture's file has a gate, ePAPI_NAME, to the function epapi_NAME. It
 * holds interrupts off, and reads the counters as its first and its last act. It passes on four
 * arguments.
 */
#define EPAPI_GATES(X)									\
	X(start_counters) X(read_counters) X(accum_counters) X(stop_counters) X(ipc) X(flips) \
	X(flops) X(_rate) X(library_init) X(shutdown) X(create_eventset) X(destroy_eventset) \
	X(start) X(read) X(read_ts) X(accum) X(reset) X(stop) X(get_real_cyc) X(switch_thread) \
	X(end_thread)
/* clang-format on */

#define EPAPI_COUNTERS (EPAPI_FIXED + EPAPI_SELECTABLE)
#define EPAPI_SET_EVENTS 16
#define EPAPI_QUOTE(text) EPAPI_QUOTE_AS_IS(text)
#define EPAPI_QUOTE_AS_IS(text) #text

_Static_assert(EPAPI_NATIVES <= 32, "a port has at most 32 events, with the fixed ones");

struct epapi_rate;
int ePAPI__rate(struct epapi_rate *rate);

#define EPAPI_BEHIND_GATE(name) __attribute__((used)) __typeof__(ePAPI_##name) epapi_##name;
EPAPI_GATES(EPAPI_BEHIND_GATE)

/* What each counter counts: a bit for the event, or 0. */
struct epapi_assignment {
	uint32_t events[EPAPI_COUNTERS];
	unsigned long selectors[EPAPI_COUNTERS];
};

enum epapi_purpose {
	EPAPI_FREE,
	EPAPI_LOW_LEVEL,
	EPAPI_HIGH_LEVEL,
	EPAPI_IPC,
	EPAPI_FLIPS,
	EPAPI_FLOPS,
	EPAPI_EPC,
};

struct epapi_set {
	uint32_t purpose; /* enum epapi_purpose */
	bool running;
	/* A narrow counter may have gone round. */
	bool lost;
	/* While it runs. */
	uint64_t owner;
	int count, events[EPAPI_SET_EVENTS];
	struct epapi_assignment assignment;
	uint64_t counts[EPAPI_COUNTERS];
	/* For rates: when the first call was, and the event's count and the cycles until the last. */
	long long began, totals[2];
};

struct epapi_core {
	/* As the core last left a gate: all of each counter a little earlier, and the lower word. */
	uint32_t left_low[EPAPI_COUNTERS];
	uint64_t left[EPAPI_COUNTERS];
	/* As it last entered one. */
	uint64_t cycles;
	uint32_t thread;
	struct epapi_set *running;
};

extern struct epapi_core epapi_cores[DSU_PORT_CORES];

static inline struct epapi_core *epapi_own_core(void)
{
	return &epapi_cores[DSU_PORT_CORE()];
}

/* The architecture's file. False if the core has no counters. */
bool epapi_enable(void);
void epapi_select(const unsigned long *selectors);
void epapi_read_registers(uint64_t *values);
unsigned int epapi_counter_bits(unsigned int counter);

/* For the gates. The second gives where the lower words are to be stored. */
__attribute__((used)) void epapi_enter(const uint32_t *low);
__attribute__((used)) uint32_t *epapi_leave(void);

/* False if the counters cannot hold the set's first @count events; the set then stays as it is. */
bool epapi_assign(struct epapi_set *set, int count);
long long epapi_value(const struct epapi_set *set, int event);

/* NULL unless it exists. */
struct epapi_set *epapi_set_of(int handle);
/* NULL at the end; it may be free. */
struct epapi_set *epapi_set_at(int index);
/* Sets it up and starts it, for the calling thread. */
int epapi_start_high_level(enum epapi_purpose purpose, int *events, int count);
/* Gives the handle, or an error. */
int epapi_claim_set(enum epapi_purpose purpose);
void epapi_release_set(struct epapi_set *set);
int epapi_initialize(int level);

void epapi_clear(struct epapi_set *set);
/* Adds to @values if @accumulates. */
int epapi_collect(const struct epapi_set *set, long long *values, bool accumulates);

#endif

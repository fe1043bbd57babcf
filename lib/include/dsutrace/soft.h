/* SPDX-License-Identifier: MIT */
/*
 * The soft DSU: tracing for boards that have no DSU. Compile dsu_soft.c, and all that has
 * tracepoints, with -DDSU_PORT='"your_port.h"'. docs/porting.md says what that header defines.
 */
#ifndef DSUTRACE_SOFT_H
#define DSUTRACE_SOFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later releases may add fields, whose 0 means the old behaviour. */
struct dsu_soft_config {
	/* Aligned to 64 bytes. At least DSU_SOFT_SIZE_MIN, or DSU_SOFT_SIZE_CLOCK for the clock alone. */
	void *memory;
	size_t size;
	/* The counter's nominal rate. */
	uint32_t hz;
	/* All of .text, which must not change. Its hash tells the host whether it has the right ELF file. */
	const void *code, *code_end;
	/* When the buffers are full, keep the latest events instead of the first. */
	int overwrite;
	/* Under record --blocking, a thread waits this long for a buffer. With 0 it never waits. */
	uint32_t max_wait_ms;
	/* How long dsu_soft_poll() may stay for the clock's handshake: up to 1000, or 0 for 20. */
	uint32_t poll_budget_us;
};

#define DSU_SOFT_SIZE_CLOCK(cores) (448 + 128 * (cores))
#define DSU_SOFT_SIZE_MIN(cores) (DSU_SOFT_SIZE_CLOCK(cores) + 2048 * (cores))

#ifdef DSU_TRACE_DISABLE
#define DSU__CALL(declaration, ...)                                                      \
	static inline __attribute__((always_inline, no_instrument_function)) declaration \
	{                                                                                \
		__VA_ARGS__;                                                             \
	}
#else
#define DSU__CALL(declaration, ...) declaration;
#endif

/* After each declaration stands what the call does when tracing is compiled away. */

/* On core 0, before the other calls; earlier events are not recorded. -1 if @config is wrong. */
DSU__CALL(int dsu_soft_init(const struct dsu_soft_config *config), (void)config; return 0)

/* Let a recorder that waits for this firmware enable its tracepoints. Gives whether one came. */
DSU__CALL(int dsu_soft_wait_for_recorder(uint32_t milliseconds), (void)milliseconds; return 0)

/* With DSU_PORT_COUNTERS_DIFFER: a barrier that every core calls, before its first event. */
DSU__CALL(void dsu_soft_align(void), return )

/*
 * On core 0, answers the host's clock handshake: call it from the host's interrupt, or at least every
 * 20 ms. This or dsu_soft_time() must be called at least three times in each turn of the counter.
 * With DSU_PORT_SEND, a call from a thread sends what its core has gathered.
 */
DSU__CALL(void dsu_soft_poll(void), return )

/* Call after a sleep in which the counter stood still, before any core's next event. */
DSU__CALL(void dsu_soft_woke(void), return )

/* Ticks of core 0's counter, extended so that they do not wrap. */
DSU__CALL(uint64_t dsu_soft_time(void), return 0)

/* Ends a recording that has no command, with this status. With DSU_PORT_SEND it flushes too. */
DSU__CALL(void dsu_soft_exit(int status), (void)status)

/* These three exist only with DSU_PORT_SEND. */

/* Send all of this core's events now, even from a handler. */
DSU__CALL(void dsu_soft_flush(void), return )
/* The oldest buffer that DSU_PORT_SEND has kept of @core is free. */
DSU__CALL(void dsu_soft_sent(unsigned int core), (void)core)
/* Call with each byte that comes from the host, in order. */
DSU__CALL(void dsu_soft_answer(uint8_t byte), (void)byte)

#ifdef __cplusplus
}
#endif

#endif

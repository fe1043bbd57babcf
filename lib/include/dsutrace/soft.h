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
	/* Code that does not change. Its hash tells the host whether it has the right ELF file. */
	const void *code, *code_end;
	/* Without a recorder, keep the latest events instead of the first. */
	int overwrite;
};

#define DSU_SOFT_SIZE_CLOCK(cores) (448 + 128 * (cores))
#define DSU_SOFT_SIZE_MIN(cores) (DSU_SOFT_SIZE_CLOCK(cores) + 2048 * (cores))

/* On core 0, before the other calls; earlier events are not recorded. -1 if @config is wrong. */
int dsu_soft_init(const struct dsu_soft_config *config);

/* Let a recorder that waits for this firmware enable its tracepoints. Gives whether one came. */
int dsu_soft_wait_for_recorder(uint32_t milliseconds);

/* With DSU_PORT_COUNTERS_DIFFER: a barrier that every core calls, before its first event. */
void dsu_soft_align(void);

/*
 * On core 0, answers the host's clock handshake: call it from the host's interrupt, or at least every
 * 20 ms. This or dsu_soft_time() must be called at least three times in each turn of the counter.
 */
void dsu_soft_poll(void);

/* Call after a sleep in which the counter stood still, before any core's next event. */
void dsu_soft_woke(void);

/* Ticks of core 0's counter, extended so that they do not wrap. */
uint64_t dsu_soft_time(void);

/* Ends a recording that has no command, with this status. */
void dsu_soft_exit(int status);

/* With DSU_PORT_SEND: hand this core's buffer over now. */
void dsu_soft_flush(void);
/* With DSU_PORT_SEND: the oldest buffer that it has kept of @core is free. */
void dsu_soft_sent(unsigned int core);
/* With DSU_PORT_SEND, which must not keep this answer: for each byte from --doorbell. */
void dsu_soft_answer(uint8_t byte);

#ifdef __cplusplus
}
#endif

#endif

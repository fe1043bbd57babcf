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
	/*
	 * If the host cannot see the memory: takes each full buffer, with interrupts off, on the core
	 * that filled it. Whatever it sends must reach the host whole and in order. It gives 0 if it
	 * is done with the data, or else calls dsu_soft_sent() once it is.
	 */
	int (*send)(const void *data, size_t size);
};

#define DSU_SOFT_SIZE_CLOCK(cores) (448 + 128 * (cores))
#define DSU_SOFT_SIZE_MIN(cores) (DSU_SOFT_SIZE_CLOCK(cores) + 2048 * (cores))

/* On core 0, before the other calls; earlier events are not recorded. -1 if @config is wrong. */
int dsu_soft_init(const struct dsu_soft_config *config);

/* Let a recorder that waits for this firmware enable its tracepoints. Gives whether one came. */
int dsu_soft_wait_for_recorder(uint32_t milliseconds);

/* A barrier for all cores, if their counters run at one rate but differ. Right after the init. */
void dsu_soft_align(void);

/*
 * Keeps the time and, on core 0, answers the host's clock handshake. Call it on core 0 from the main
 * loop, a tick or the host's interrupt: at least every 20 ms, and three times in each turn of the counter.
 */
void dsu_soft_poll(void);

/* Call after a sleep in which the counter stood still, before any core's next event. */
void dsu_soft_woke(void);

/* Ticks of core 0's counter, extended so that they do not wrap. */
uint64_t dsu_soft_time(void);

/* Ends a recording that has no command, with this status. */
void dsu_soft_exit(int status);

/* With send(): hand this core's buffer over now. */
void dsu_soft_flush(void);
/* With send(): the oldest buffer that it has kept of @core is free. */
void dsu_soft_sent(unsigned int core);
/* With send(): answer a byte that the recorder has sent to --doorbell. send() must not keep this. */
void dsu_soft_answer(uint8_t byte);

#ifdef __cplusplus
}
#endif

#endif

// SPDX-License-Identifier: MIT
/* Counts on each core of a board, as far as the test says. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>
#include "board.h"
#include "control.h"
#include "scheduler.h"

/* At fixed places, so that a test can name them. */
#define MEMORY ((uintptr_t)&control + (4 << 20))
#define CACHE_DISTANCE (4 << 20)

DSU_DECLARE_TRACEPOINT(test, count, (DSU_DEC_FIELD(uint32_t, n), DSU_HEX_FIELD(uint32_t, inverse)))
DSU_DECLARE_TRACEPOINT(boot, values,
		       (DSU_DEC_FIELD(int8_t, small), DSU_STRING_FIELD(const char *, text),
			DSU_HEX_FIELD(uint64_t, large), DSU_FLOAT_FIELD(double, real),
			DSU_STRING_FIELD(const char *, none), DSU_DEC_FIELD(int16_t, medium)))
DSU_DECLARE_TRACEPOINT(truth, time, (DSU_DEC_FIELD(uint32_t, before), DSU_DEC_FIELD(uint32_t, n)))
DSU_DECLARE_TRACEPOINT(truth, after, (DSU_DEC_FIELD(uint32_t, after)))
DSU_DECLARE_TRACEPOINT(work, step__in, (DSU_DEC_FIELD(uint32_t, by)))
DSU_DECLARE_TRACEPOINT(work, step__out, (DSU_DEC_FIELD(uint32_t, by)))

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

#ifdef CACHED
__attribute__((used)) void move_lines(const volatile void *address, uintptr_t size, int to_memory)
{
	uintptr_t end = ((uintptr_t)address + size + 63) & ~63UL;

	/* A dropped event goes to a bin, which is not shared. */
	for (uintptr_t at = (uintptr_t)address & ~63UL; at < end && at >= MEMORY; at += 4) {
		volatile uint32_t *cached = (uint32_t *)at, *real = cached - CACHE_DISTANCE / 4;

		*(to_memory ? real : cached) = *(to_memory ? cached : real);
	}
}
#endif

#ifdef DSU_PORT_SEND
static struct {
	const void *data;
	uintptr_t size;
} kept[8];
static unsigned int kept_count;

/* With send_later it keeps the buffers, as a slow DMA engine would. */
int send(const void *data, uintptr_t size)
{
	if (!control.send_later) {
		board_send(data, size);
		return 0;
	}
	kept[kept_count].data = data;
	kept[kept_count++].size = size;
	return 1;
}

static void flush(void)
{
	for (int round = 0; round < 2; round++) {
		dsu_soft_flush();
		for (unsigned int i = 0; i < kept_count; i++) {
			board_send(kept[i].data, kept[i].size);
			dsu_soft_sent(0);
		}
		kept_count = 0;
	}
}
#else
#define flush() ((void)0)
#endif

static uint32_t true_time(void)
{
#ifdef DSU_PORT_COUNTS_DOWN
	return ~true_counter();
#else
	return true_counter();
#endif
}

static void sleep_with_the_counter_stopped(void)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	uint32_t counter = true_counter(), began = true_time();

	while (true_time() - began < control.sleep_ms * (BOARD_HZ / 1000))
		;
	counter_lag[0] += true_counter() - counter;
	dsu_soft_woke();
	control.sleep_ms = 0;
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

static void step(uint32_t by)
{
	dsu_tracepoint(work, step__in, by);
	board_wait_for_interrupt();
	dsu_tracepoint(work, step__out, by);
}

static void step_for_ever(void)
{
	for (;;)
		step(1);
}

static void count(void)
{
	unsigned int core = (unsigned int)DSU_PORT_CORE();

#ifdef DSU_PORT_COUNTERS_DIFFER
	counter_lag[core] = core * 0x3456789a;
	dsu_soft_align();
#endif
	while (core >= control.cores)
		board_wait_for_interrupt();
	if (control.preempt)
		scheduler_add(step_for_ever, "stepper", 0);
	scheduler_run();
	for (uint32_t n = 0;; step(0)) {
		for (uint32_t left = control.burst; left && n < control.wanted; left--, n++)
			dsu_tracepoint(test, count, n, ~n);
		dsu_tracepoint(truth, time, true_time(), n);
		dsu_tracepoint(truth, after, true_time());
		if (control.counted[core] != n)
			flush();
#ifdef DSU_PORT_SEND
		dsu_soft_poll();
#endif
		control.counted[core] = n;
		if (control.sleep_ms)
			sleep_with_the_counter_stopped();
		if (control.exit_status)
			dsu_soft_exit((int)control.exit_status);
	}
}

int main(void)
{
	static struct dsu_soft_config config = { .code = code_start, .code_end = code_end };

	config.memory = (void *)MEMORY;
#ifdef CACHED
	config.memory = (char *)config.memory + CACHE_DISTANCE;
#endif
	config.size = control.size;
	config.hz = control.hz ?: BOARD_HZ;
	config.overwrite = (int)control.overwrite;
	config.max_wait_ms = control.max_wait_ms;
	if (dsu_soft_init(&config))
		return 1;
	dsu_soft_wait_for_recorder(control.wait_ms);
	dsu_tracepoint(boot, values, -5, "booted", 0x123456789abcdef0, 0.1, NULL, -300);
	control.boots++;
	board_start_other_cores(count);
	count();
	return 0;
}

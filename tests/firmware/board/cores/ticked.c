// SPDX-License-Identifier: MIT
/* A thread emits events, and a timer interrupts it every few hundred instructions to emit others. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>

#define STEPS 2000
#ifdef DSU_PORT_SEND
#define MEMORY_KB 8
#else
#define MEMORY_KB 1024
#endif

/* No field but the first is aligned. */
DSU_DECLARE_TRACEPOINT(test, step,
		       (DSU_DEC_FIELD(uint8_t, low), DSU_DEC_FIELD(uint32_t, n),
			DSU_DEC_FIELD(int16_t, minus), DSU_HEX_FIELD(uint64_t, wide)))
DSU_DECLARE_TRACEPOINT(test, text, (DSU_STRING_FIELD(const char *, text)))
DSU_DECLARE_TRACEPOINT(test, tick, (DSU_DEC_FIELD(uint32_t, n), DSU_DEC_FIELD(uint8_t, may_wait)))
DSU_DECLARE_TRACEPOINT(test, may_wait,
		       (DSU_DEC_FIELD(uint8_t, masked), DSU_DEC_FIELD(uint8_t, unmasked)))
enum {
	FIRST,
	SECOND
};
DSU_DECLARE_ENUM(order, FIRST, SECOND)
DSU_DECLARE_TRACEPOINT(test, array, (DSU_ENUM_FIELD(order, order), DSU_BYTES_FIELD(bytes)))
DSU_DECLARE_TRACEPOINT(test, end, (DSU_DEC_FIELD(uint32_t, ticks)))

/* These are the linker script's, and the start-up file's. */
extern const char code_start[], code_end[];
void start_ticks(void);
void drop_privilege(void);
void on_tick(void);

static _Alignas(64) char memory[MEMORY_KB * 1024];
static volatile uint32_t ticks, finished, ended;

__attribute__((used)) void on_tick(void)
{
	if (!finished) {
		dsu_tracepoint(test, tick, ticks, DSU_PORT_MAY_WAIT());
		ticks++;
	} else if (!ended) {
		dsu_tracepoint(test, end, ticks);
		dsu_soft_exit(0);
		ended = 1;
	} else {
		dsu_soft_poll();
	}
}

/* An event must leave the interrupts as it found them. */
static void tell_who_may_wait(void)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
	uint8_t masked;

	dsu_tracepoint(test, text, "masked");
	masked = DSU_PORT_MAY_WAIT();
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	dsu_tracepoint(test, may_wait, masked, DSU_PORT_MAY_WAIT());
}

static void write_undeclared(void)
{
	DSU_SCOPE(test, scope);

	dsu_log(test, "a format of more than one piece: %d %.2s", -1, "abc");
	dsu_counter(test, level, (uint16_t)300);
	dsu_tracepoint(test, array, SECOND, &"abcd"[1], 3);
}

__attribute__((used)) int main(void)
{
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = BOARD_HZ,
						       .code = code_start,
						       .code_end = code_end };

	if (dsu_soft_init(&config))
		return 1;
#ifndef DSU_PORT_SEND
	dsu_soft_wait_for_recorder(UINT32_MAX);
#endif
	start_ticks();
	tell_who_may_wait();
	write_undeclared();
#ifdef UNPRIVILEGED
	drop_privilege();
#endif
	for (uint32_t n = 0; n < STEPS; n++) {
		dsu_tracepoint(test, step, (uint8_t)n, n, (int16_t)-n, (uint64_t)n << 32 | ~n);
		dsu_tracepoint(test, text, &"abcdefgh"[n % 8]);
	}
	finished = 1;
	for (;;)
		__asm__ __volatile__("wfi");
}

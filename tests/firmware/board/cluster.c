// SPDX-License-Identifier: MIT
/* One of several images on RISC-V virt, in RAM. Its one hart stands for all the cores of a cluster. */
#include <dsutrace/soft.h>
#include <dsutrace/tracepoint.h>

/* The test chooses these. */
#ifndef DIVIDER
#define DIVIDER 1
#define DELAY_MS 0
#endif

#define ROUNDS 20
#define DECLARE(provider)                      \
	DSU_DECLARE_TRACEPOINT(provider, tick, \
			       (DSU_DEC_FIELD(uint32_t, core), DSU_DEC_FIELD(uint32_t, time)))
#define TRACE(provider, ...) dsu_tracepoint(provider, tick, __VA_ARGS__)

DECLARE(PROVIDER)

extern char code_start[], code_end[];
unsigned int current_core;

void run(void);

/* Each image's hart sleeps in steps of a millisecond, so that many can share a host's core. */
static void nap(void)
{
	volatile uint32_t *compare = (uint32_t *)0x2004000 + 2 * READ_CSR("mhartid");

	compare[0] = READ_CSR("time") + 10000;
	compare[1] = 0;
	__asm__ __volatile__("csrs mie, %0; wfi" : : "r"(0x80));
}

void run(void)
{
	static _Alignas(64) char memory[DSU_SOFT_SIZE_MIN(DSU_PORT_CORES)];
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = 10000000 / DIVIDER,
						       .code = code_start,
						       .code_end = code_end };

	for (int i = 0; i < DELAY_MS; i++)
		nap();
	dsu_soft_init(&config);
	while (!dsu_soft_wait_for_recorder(0)) {
		nap();
		dsu_soft_poll();
	}
	for (int round = 0; round < ROUNDS; round++) {
		for (current_core = 0; current_core < DSU_PORT_CORES; current_core++)
			TRACE(PROVIDER, current_core, READ_CSR("time"));
		current_core = 0;
		for (int i = 0; i < 25; i++) {
			nap();
			dsu_soft_poll();
		}
	}
	dsu_soft_exit(0);
	for (;;) {
		nap();
		dsu_soft_poll();
	}
}

__asm__(".section .text.start, \"ax\"; .globl _start; _start: la sp, stack_top; j run");

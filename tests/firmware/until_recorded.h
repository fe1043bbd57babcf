/* SPDX-License-Identifier: MIT */
/* A main() that calls write_all(). On a board it first waits for a recorder. */
#ifndef DSU_PORT
int main(void)
{
	write_all();
	return 0;
}
#else
#include <dsutrace/soft.h>
#include "board.h"

/* A fuzzer's seed is a dump of a small memory, which no recorder has seen. */
#ifdef FOR_A_DUMP
#define MEMORY_BYTES (12 * 1024)
#define WAIT_MS 0
#else
#define MEMORY_BYTES (128 * 1024)
#define WAIT_MS 20000
#endif

uint32_t counter_lag[4];

int main(void)
{
	static _Alignas(64) char memory[MEMORY_BYTES];
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = BOARD_HZ,
						       .max_wait_ms = 60000,
						       .code = code_start,
						       .code_end = code_end };

	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(WAIT_MS);
	write_all();
	dsu_soft_exit(0);
	for (;;)
		dsu_soft_poll();
}
#endif

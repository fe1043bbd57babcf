// SPDX-License-Identifier: MIT
/* Reports what the priority hook costs in a kernel's critical section, with more threads than slots. */
#include <dsutrace/hooks.h>
#include "bare.h"

#define THREADS (DSU_PORT_THREAD_NAMES + 40)

static uint32_t ticks[THREADS];

#ifdef SENDING
int send(const void *data, uintptr_t size)
{
	(void)data;
	(void)size;
	return 0;
}
#endif

static void time_priorities(const char *name)
{
	for (uint32_t i = 0; i < THREADS; i++) {
		uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
		uint32_t began = now();

		dsu_hook_thread_priority(0x20000000 + 88 * i, 2, 1, DSU_HIGHER_RUNS_FIRST);
		ticks[i] = now() - began;
		DSU_PORT_INTERRUPTS_RESTORE(saved);
	}
	report(name, ticks, sizeof(ticks));
}

static void run(void)
{
	uint32_t fitted = 0;

	for (uint32_t i = 0; i < THREADS; i++) {
		dsu_hook_thread_name(0x20000000 + 88 * i, "a name");
		fitted += !dsu__names.lost[0];
	}
	REPORT("fitted", fitted);
	time_priorities("off");
}

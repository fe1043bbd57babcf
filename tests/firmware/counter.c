// SPDX-License-Identifier: MIT
/* Each core counts to COUNT, or for ever, and sleeps PAUSE_US between events. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#ifndef COUNT
#define COUNT UINT32_MAX
#endif
#ifndef PAUSE_US
#define PAUSE_US 0
#endif

DSU_DECLARE_TRACEPOINT(test, count, (DSU_DEC_FIELD(uint32_t, n), DSU_HEX_FIELD(uint32_t, inverse)))
DSU_DECLARE_TRACEPOINT(test, hundredth, (DSU_DEC_FIELD(uint32_t, n)))

static void count(void *unused)
{
	(void)unused;
	for (uint32_t n = 0; n < COUNT; n++) {
		dsu_tracepoint(test, count, n, ~n);
		if (n % 100 == 99)
			dsu_tracepoint(test, hundredth, n);
		if (PAUSE_US)
			fw_sleep_us(PAUSE_US);
	}
}

int main(void)
{
#ifdef ONE_CORE
	count(NULL);
#else
	fw_parallel(count, NULL);
#endif
#ifdef CRASH
	__builtin_trap();
#endif
	return 0;
}

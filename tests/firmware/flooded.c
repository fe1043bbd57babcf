// SPDX-License-Identifier: MIT
/* The middle rounds are too quick for a lossy FIFO. Core 0 draws the round as a counter. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

static void work(void *context)
{
	DSU_SCOPE(app, outer);

	(void)context;
	for (int round = 0; round < 1000; round++) {
		DSU_SCOPE(app, fast);

		if (!fw_core())
			dsu_counter(app, round, round);
		for (volatile int spin = round > 200 && round < 800 ? 1 : 800; spin; spin--)
			;
	}
}

int main(void)
{
	fw_parallel(work, NULL);
}

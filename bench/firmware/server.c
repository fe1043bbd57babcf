// SPDX-License-Identifier: MIT
/* Serves the jobs of bench/programs/client.c, each of which says how long it is. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

int main(void)
{
	struct fw_queue *queue = fw_queue_connect("jobs");
	uint32_t turns;

	while (fw_queue_pop(queue, &turns, sizeof(turns)) > 0) {
		{
			DSU_SCOPE(firmware, job);
			for (volatile uint32_t turn = 0; turn < turns; turn++) {
			}
		}
		fw_queue_push(queue, &turns, sizeof(turns));
	}
	return 0;
}

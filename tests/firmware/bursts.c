// SPDX-License-Identifier: MIT
/*
 * For each message, every core traces a burst. The answer is the number of events emitted so far.
 * Arguments are evaluated only at a site that is on, so that count is exact however sites are switched.
 */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#define BURST 12
#define CORES_MAX 32

DSU_DECLARE_TRACEPOINT(test, steady, (DSU_DEC_FIELD(uint32_t, n)))
DSU_DECLARE_TRACEPOINT(test, switched, (DSU_DEC_FIELD(uint32_t, n)))

static uint32_t emitted[CORES_MAX];

static void burst(void *unused)
{
	uint32_t *count = &emitted[fw_core()];

	(void)unused;
	for (int i = 0; i < BURST; i++) {
		dsu_tracepoint(test, steady, (*count)++);
		dsu_tracepoint(test, switched, (*count)++);
	}
}

int main(void)
{
	struct fw_queue *queue = fw_queue_connect("bursts");
	char message[4096];

	while (queue && fw_queue_pop(queue, message, sizeof(message)) >= 0) {
		uint64_t total = 0;

		fw_parallel(burst, NULL);
		for (int core = 0; core < CORES_MAX; core++)
			total += emitted[core];
		if (fw_queue_push(queue, &total, sizeof(total)))
			break;
	}
	return 1;
}

// SPDX-License-Identifier: MIT
/* It pops BATCH jobs, works on each for as long as that says, and answers as ANSWERS says. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include "batches.h"

enum {
	IN_ORDER,
	REVERSED,
	ONLY_THE_LAST
};

#ifndef BATCH
#define BATCH 1
#define ANSWERS IN_ORDER
#endif

DSU_DECLARE_TRACEPOINT(app, spin__in, ())
DSU_DECLARE_TRACEPOINT(app, spin__out, ())

static void spin(void *unused)
{
	(void)unused;
	dsu_tracepoint(app, spin__in);
	for (uint64_t end = fw_cycles() + SPIN_CYCLES; fw_cycles() < end;)
		;
	dsu_tracepoint(app, spin__out);
}

static void work(const struct job *job)
{
	if (job->sleep_us) {
		DSU_SCOPE(app, collect);
		fw_sleep_us(job->sleep_us);
	}
	if (job->spins)
		fw_parallel(spin, NULL);
}

int main(void)
{
	struct fw_queue *queue = fw_queue_connect("jobs");
	struct job jobs[BATCH];

	for (;;) {
		for (int i = 0; i < BATCH; i++)
			fw_queue_pop(queue, &jobs[i], sizeof(jobs[i]));
		for (int i = 0; i < BATCH; i++) {
			const struct job *job = &jobs[ANSWERS == REVERSED ? BATCH - 1 - i : i];

			work(job);
			if (ANSWERS != ONLY_THE_LAST || i == BATCH - 1)
				fw_queue_push(queue, job, sizeof(*job));
		}
	}
}

// SPDX-License-Identifier: MIT
/* All cores do the same at the same time, so that many events share each time. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#ifndef ROUNDS
#define ROUNDS 8
#endif
/* In round 3, three cores of cluster 2 emit so many events at once. */
#ifndef FLOOD
#define FLOOD 0
#endif

DSU_DECLARE_TRACEPOINT(app, step__in, (DSU_DEC_FIELD(int, round)))
DSU_DECLARE_TRACEPOINT(app, step__out, ())
DSU_DECLARE_TRACEPOINT(app, drop, (DSU_DEC_FIELD(int, n)))

static void step(void *context)
{
	int round = *(int *)context;

	dsu_tracepoint(app, step__in, round);
	for (int n = 0; n < FLOOD && round == 3 && fw_cluster() == 2 && fw_core() % 5 == 2; n++)
		dsu_tracepoint(app, drop, n);
	for (volatile int spin = 0; spin < 1500; spin++)
		;
	dsu_tracepoint(app, step__out);
}

int main(void)
{
	for (int round = 0; round < ROUNDS; round++)
		fw_parallel(step, &round);
}

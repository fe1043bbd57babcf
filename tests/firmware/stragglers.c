// SPDX-License-Identifier: MIT
/*
 * Rounds of nested and recursive calls on every core. Core 9 of cluster SLOW_CLUSTER takes 40% longer
 * over app:filter, one call of app:copy takes a hundred times as long, and each core 0 has more to do.
 */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#ifndef ROUNDS
#define ROUNDS 60
#endif
#ifndef SLOW_CLUSTER
#define SLOW_CLUSTER 1
#endif

static void spin(int turns)
{
	while (turns--)
		__asm__ volatile("nop");
}

static void copy(int turns)
{
	DSU_SCOPE(app, copy);
	spin(turns);
}

static void walk(int depth)
{
	DSU_SCOPE(app, walk);
	copy(100);
	if (depth)
		walk(depth - 1);
}

static void filter(void)
{
	DSU_SCOPE(app, filter);
	spin(fw_cluster() == SLOW_CLUSTER && fw_core() == 9 ? 2800 : 2000);
}

static void frame(void *argument)
{
	int round = *(int *)argument;
	int is_rare = round == 37 && fw_cluster() == 0 && fw_core() == 3;

	DSU_SCOPE(app, frame);
	copy(is_rare ? 30000 : 100 + (round * 7 + (int)fw_core() * 13) % 200);
	filter();
	walk(round % 2);
}

int main(void)
{
	DSU_SCOPE(app, control);
	for (int round = 0; round < ROUNDS; round++) {
		fw_parallel(frame, &round);
		spin(3000);
	}
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * What the recipes of docs/query.md are asked about. With MANY_CORES each core takes steps of three
 * sizes, and one core is slow. Else a client sends requests, and during one a hog takes its core.
 */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include <stdbool.h>

DSU_DECLARE_TRACEPOINT(app, step__in,
		       (DSU_DEC_FIELD(uint32_t, item), DSU_DEC_FIELD(uint32_t, size)))
DSU_DECLARE_TRACEPOINT(app, step__out, (DSU_DEC_FIELD(int, status)))

static void spin(unsigned int turns)
{
	for (volatile unsigned int i = 0; i < turns; i++)
		;
}

#ifdef MANY_CORES
static void copy(unsigned int turns)
{
	DSU_SCOPE(app, copy);
	spin(turns);
}

static void work(void *unused)
{
	bool is_slow = fw_cluster() == 11 && fw_core() == 7;

	(void)unused;
	for (unsigned int item = 0; item < 6; item++) {
		unsigned int size = 16 << item % 3;
		bool fails = fw_cluster() == 3 && fw_core() == item && item % 2;

		dsu_tracepoint(app, step__in, item, size);
		copy(size * (is_slow ? 4 : 1));
		if (fails || !(fw_core() + item))
			dsu_log(app, "%s at %u", fails ? "gave up" : "began", item);
		dsu_tracepoint(app, step__out, fails ? -5 : 0);
	}
	copy(1);
}

int main(void)
{
	fw_parallel(work, 0);
	return 0;
}
#else
static volatile int request = -1;

static void client(void *unused)
{
	(void)unused;
	for (int i = 0; i < 10; i++) {
		DSU_SCOPE(app, request);
		request = i;
		dsu_counter(app, level, i % 4);
		spin(2000);
		fw_yield();
	}
	request = 10;
}

static void hog(void *unused)
{
	(void)unused;
	while (request < 10) {
		spin(request == 6 ? 40000 : 10);
		fw_yield();
	}
}

int main(void)
{
	struct fw_thread *first, *second;

	fw_set_time_slice(1000000000);
	first = fw_thread_create("client", client, 0);
	second = fw_thread_create("hog", hog, 0);
	fw_thread_join(first);
	fw_thread_join(second);
	return 0;
}
#endif

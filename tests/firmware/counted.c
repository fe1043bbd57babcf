// SPDX-License-Identifier: MIT
/* Spans with known counts, in two threads that a timer interrupts. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include "kernels.h"

#define SPAN(name)                                  \
	DSU_DECLARE_TRACEPOINT(app, name##__in, ()) \
	DSU_DECLARE_TRACEPOINT(app, name##__out, ())

SPAN(outer)
SPAN(misses)
SPAN(hits)

static void miss(void *unused)
{
	(void)unused;
	for (int i = 0; i < 4; i++) {
		dsu_tracepoint(app, misses__in);
		load_misses(10000);
		dsu_tracepoint(app, misses__out);
	}
}

static void work(void *unused)
{
	struct fw_thread *other = fw_core() < 2 ? fw_thread_create("misser", miss, unused) : NULL;

	if (!other)
		return;
	dsu_tracepoint(app, outer__in);
	for (int i = 0; i < 5; i++) {
		dsu_tracepoint(app, hits__in);
		load_hits(30000);
		dsu_tracepoint(app, hits__out);
		plain(1000);
	}
	dsu_tracepoint(app, outer__out);
	fw_thread_join(other);
}

int main(void)
{
	fw_parallel(work, NULL);
	return 0;
}

// SPDX-License-Identifier: MIT
/* Nested and overlapping spans of uneven lengths, under thread switches and interrupts, on two cores. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>

#ifndef SCALE
#define SCALE 100
#endif
#ifndef DISTURBED
#define DISTURBED 1
#endif

DSU_DECLARE_TRACEPOINT(app, outer__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, outer__out, ())
DSU_DECLARE_TRACEPOINT(app, inner_ENTER, ())
DSU_DECLARE_TRACEPOINT(app, inner_EXIT, ())
DSU_DECLARE_TRACEPOINT(app, late__in, ())
DSU_DECLARE_TRACEPOINT(app, late__out, ())
DSU_DECLARE_TRACEPOINT(app, tick__in, ())
DSU_DECLARE_TRACEPOINT(app, tick__out, ())
DSU_DECLARE_TRACEPOINT(app, level, (DSU_DEC_FIELD(int, value)))

static void spin(int turns)
{
	while (turns--)
		__asm__ volatile("nop");
}

static void tick(void *unused)
{
	(void)unused;
	dsu_tracepoint(app, tick__in);
	spin(50);
	dsu_tracepoint(app, tick__out);
}

static void work(void *unused)
{
	(void)unused;
	for (int n = 0; n < 150; n++) {
		dsu_tracepoint(app, outer__in, n);
		spin(n * 7 % 90);
		dsu_tracepoint(app, inner_ENTER);
		spin((100 + n * n % 700) * SCALE / 100);
		dsu_tracepoint(app, inner_EXIT);
		dsu_tracepoint(app, level, n % 10 - 3);
		dsu_tracepoint(app, late__in);
		spin(30);
		dsu_tracepoint(app, outer__out);
		spin(60);
		dsu_tracepoint(app, late__out);
	}
}

static void run_core(void *unused)
{
	struct fw_thread *other;

	if (fw_core() > 1)
		return;
	if (!DISTURBED) {
		work(unused);
		return;
	}
	fw_set_time_slice(5000);
	fw_timer_start(3000, 7000, tick, NULL);
	other = fw_thread_create("helper", work, unused);
	work(unused);
	fw_thread_join(other);
	fw_timer_stop();
}

int main(void)
{
	fw_parallel(run_core, NULL);
	return 0;
}

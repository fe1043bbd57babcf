// SPDX-License-Identifier: MIT
/* Has all that the manual's examples name. It also builds for the host. */
#include <dsutrace/hooks.h>
#include <dsutrace/tasks.h>

DSU_DECLARE_TRACEPOINT(app, work__in, (DSU_DEC_FIELD(int, item)))
DSU_DECLARE_TRACEPOINT(app, work__out, ())
DSU_DECLARE_TASK(blur)
DSU_DECLARE_TASK(join)

static __attribute__((noinline)) void decode(int item)
{
	dsu_tracepoint(app, work__in, item);
	for (volatile int turn = 0; turn < 500; turn++)
		;
	dsu_tracepoint(app, work__out);
}

int main(void)
{
	for (int frame = 0; frame < 10; frame++) {
		dsu_hook_task_begin(blur, frame, 0);
		decode(frame);
		dsu_hook_task_end(blur);
		dsu_hook_task_begin(join, frame, 0);
		dsu_hook_task_end(join);
	}
	dsu_hook_send_begin(0);
	dsu_hook_send_end(0, 0);
	dsu_hook_context_switch(0, 0);
	return 0;
}

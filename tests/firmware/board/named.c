// SPDX-License-Identifier: MIT
/*
 * Three threads take turns, and each event says which of them made it. At the 2,000th turn the first is
 * renamed, the second ends and its id goes to another, and the third's id goes to one without a name.
 */
#include <dsutrace/hooks.h>
#include <dsutrace/soft.h>
#include "board.h"
#include "control.h"
#include "scheduler.h"

#define MEMORY ((uintptr_t)&control + (4 << 20))
#define REUSE_AT 2000

DSU_DECLARE_TRACEPOINT(app, turn, (DSU_DEC_FIELD(uint32_t, n), DSU_STRING_FIELD(const char *, by)))

__attribute__((section(".mailbox"))) static volatile struct control control;
uint32_t counter_lag[4];

#ifdef DSU_PORT_SEND
int send(const void *data, uintptr_t size)
{
	board_send(data, size);
	return 0;
}
#endif

static const char *names[] = { "uploader", "decoder", "scanner" };

static void begin_thread(uint32_t index, const char *name)
{
	names[index] = name;
	dsu_hook_thread_start(index + 1);
	if (*name)
		dsu_hook_thread_name(index + 1, name);
}

static void take_turn(uint32_t n)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	if (n == REUSE_AT) {
		dsu_hook_thread_name(1, names[0] = "sender");
		dsu_hook_thread_end(2);
		begin_thread(1, "flasher");
		dsu_hook_thread_end(3);
		begin_thread(2, "");
	}
	dsu_hook_context_switch(n ? (n - 1) % 3 + 1 : 0, n % 3 + 1);
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	dsu_tracepoint(app, turn, n, names[n % 3]);
}

int main(void)
{
	static struct dsu_soft_config config = { .hz = BOARD_HZ,
						 .code = code_start,
						 .code_end = code_end };

	config.memory = (void *)MEMORY;
	config.size = control.size;
	config.overwrite = (int)control.overwrite;
	if (dsu_soft_init(&config))
		return 1;
	dsu_soft_wait_for_recorder(control.wait_ms);
	for (uint32_t index = 0; index < 3; index++)
		begin_thread(index, names[index]);
	dsu_hook_thread_name(9, "a name that is far too long\xc3\xa9 for its slot");
	control.boots++;
	scheduler_run();
	for (uint32_t n = 0;; board_wait_for_interrupt()) {
		for (uint32_t left = control.burst; left && n < control.wanted; left--)
			take_turn(n++);
		dsu_soft_poll();
#ifdef DSU_PORT_SEND
		if (control.counted[0] != n)
			dsu_soft_flush();
#endif
		control.counted[0] = n;
	}
}

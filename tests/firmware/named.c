// SPDX-License-Identifier: MIT
/* As board/named.c, but by the clock or as fast as it can. It raises an alarm twice. */
#include <dsu/firmware.h>
#include <dsutrace/hooks.h>

#ifndef COUNT
#define COUNT 1000
#endif
#ifndef REUSE_AT
#define REUSE_AT 500
#endif
#ifndef PAUSE_US
#define PAUSE_US 0
#endif

DSU_DECLARE_TRACEPOINT(app, turn, (DSU_DEC_FIELD(uint32_t, n), DSU_STRING_FIELD(const char *, by)))
DSU_DECLARE_TRACEPOINT(app, alarm, ())

static const char *names[] = { "uploader", "decoder", "scanner" };

static void begin_thread(uint32_t index, const char *name)
{
	names[index] = name;
	dsu_hook_thread_start(index + 1);
	if (*name)
		dsu_hook_thread_name(index + 1, name);
}

int main(void)
{
	for (uint32_t index = 0; index < 3; index++)
		begin_thread(index, names[index]);
	for (uint32_t n = 0; n < COUNT; n++) {
		if (n == REUSE_AT) {
			dsu_hook_thread_name(1, names[0] = "sender");
			dsu_hook_thread_end(2);
			begin_thread(1, "flasher");
			dsu_hook_thread_end(3);
			begin_thread(2, "");
		}
		dsu_hook_context_switch(n ? (n - 1) % 3 + 1 : 0, n % 3 + 1);
		dsu_tracepoint(app, turn, n, names[n % 3]);
		if (n == COUNT / 4 || n == COUNT - 1)
			dsu_tracepoint(app, alarm);
		if (PAUSE_US)
			fw_sleep_us(PAUSE_US);
	}
	return 0;
}

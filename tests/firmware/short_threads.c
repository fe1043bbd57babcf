// SPDX-License-Identifier: MIT
/* COUNT threads do one job each, one after the other. They share IDS ids. */
#include <dsutrace/hooks.h>

#ifndef COUNT
#define COUNT 1000
#endif
#ifndef IDS
#define IDS 10
#endif

DSU_DECLARE_TRACEPOINT(app, job__in, (DSU_DEC_FIELD(int, n)))
DSU_DECLARE_TRACEPOINT(app, job__out, ())

int main(void)
{
	for (int n = 0; n < COUNT; n++) {
		uint32_t id = 1000 + n % IDS;
		const char name[] = { (char)('a' + n % 26), '\0' };

		dsu_hook_thread_start(id);
		dsu_hook_thread_name(id, "unborn");
		dsu_hook_context_switch(0, id);
		dsu_tracepoint(app, job__in, n);
		dsu_tracepoint(app, job__out);
		dsu_hook_context_switch(id, 0);
		/* It gets its real name when all of its work is done. */
		dsu_hook_thread_name(id, name);
		dsu_hook_thread_end(id);
	}
}

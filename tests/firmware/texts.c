// SPDX-License-Identifier: MIT
/* Records each of the texts: on a card, on a board or as a Linux program. */
#include <dsutrace/tracepoint.h>
#include "texts.h"

DSU_DECLARE_TRACEPOINT(test, text,
		       (DSU_STRING_FIELD(const char *, text), DSU_DEC_FIELD(int, number)))

static void take(const char *text, int number)
{
	dsu_tracepoint(test, text, text, number);
}

#ifdef DSU_PORT
#include <dsutrace/soft.h>
#include "board.h"

uint32_t counter_lag[4];

int main(void)
{
	static _Alignas(64) char memory[128 * 1024];
	static const struct dsu_soft_config config = { .memory = memory,
						       .size = sizeof(memory),
						       .hz = BOARD_HZ,
						       .max_wait_ms = 60000,
						       .code = code_start,
						       .code_end = code_end };

	dsu_soft_init(&config);
	dsu_soft_wait_for_recorder(20000);
	each_text(take);
	dsu_soft_exit(0);
	for (;;)
		dsu_soft_poll();
}
#else
int main(void)
{
	each_text(take);
	return 0;
}
#endif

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

static void write_all(void)
{
	each_text(take);
}

#include "until_recorded.h"

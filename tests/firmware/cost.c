// SPDX-License-Identifier: MIT
/* Prints the instructions that sites with 0 to 4 arguments add to a function. */
#include <dsutrace/tracepoint.h>
#include <stdio.h>

#define WORD(name) DSU_DEC_FIELD(uint32_t, name)

DSU_DECLARE_TRACEPOINT(cost, with0, ())
DSU_DECLARE_TRACEPOINT(cost, with1, (WORD(a)))
DSU_DECLARE_TRACEPOINT(cost, with2, (WORD(a), WORD(b)))
DSU_DECLARE_TRACEPOINT(cost, with3, (WORD(a), WORD(b), WORD(c)))
DSU_DECLARE_TRACEPOINT(cost, with4, (WORD(a), WORD(b), WORD(c), WORD(d)))

volatile uint32_t sink;

/* With work after the site, so that the way back from its body counts too. */
#define FUNCTION(name, site)                                                             \
	__attribute__((noipa)) void name(uint32_t a, uint32_t b, uint32_t c, uint32_t d) \
	{                                                                                \
		site;                                                                    \
		sink = a, sink = b, sink = c, sink = d;                                  \
	}

FUNCTION(bare, )
#ifdef AS_LOGS
FUNCTION(with0, dsu_log(cost, "none"))
FUNCTION(with1, dsu_log(cost, "%lu", a))
FUNCTION(with2, dsu_log(cost, "%lu and %lu", a, b))
FUNCTION(with3, dsu_log(cost, "%lu, %lu and %lu", a, b, c))
FUNCTION(with4, dsu_log(cost, "the four numbers are %lu, %lu, %lu and %lu", a, b, c, d))
#else
FUNCTION(with0, dsu_tracepoint(cost, with0))
FUNCTION(with1, dsu_tracepoint(cost, with1, a))
FUNCTION(with2, dsu_tracepoint(cost, with2, a, b))
FUNCTION(with3, dsu_tracepoint(cost, with3, a, b, c))
FUNCTION(with4, dsu_tracepoint(cost, with4, a, b, c, d))
#endif

__attribute__((noipa)) static unsigned long count(void (*function)(uint32_t, uint32_t, uint32_t,
								   uint32_t))
{
	uint32_t before, after;

	__asm__ volatile("rdinstret %0" : "=r"(before));
	function(1, 2, 3, 4);
	__asm__ volatile("rdinstret %0" : "=r"(after));
	return after - before;
}

int main(void)
{
	uint32_t base = count(bare);

	printf("%lu %lu %lu %lu %lu\n", count(with0) - base, count(with1) - base,
	       count(with2) - base, count(with3) - base, count(with4) - base);
	return 0;
}

// SPDX-License-Identifier: MIT
/*
 * Prints the instructions that sites with 0, 1 and 4 arguments add to a turn of a loop. What a
 * tracer's calls make the function save is thus left out, in that tracer's favour.
 */
#include <dsutrace/tracepoint.h>
#include <stdio.h>

#define WORD(name) DSU_DEC_FIELD(uint32_t, name)

DSU_DECLARE_TRACEPOINT(cost, with0, ())
DSU_DECLARE_TRACEPOINT(cost, with1, (WORD(a)))
DSU_DECLARE_TRACEPOINT(cost, with4, (WORD(a), WORD(b), WORD(c), WORD(d)))

typedef void loop(uint32_t turns, uint32_t a, uint32_t b, uint32_t c, uint32_t d);

/* The empty statement hides from the compiler that the arguments stay the same. */
#define LOOP(name, site)                                                                        \
	__attribute__((noipa)) static void name(uint32_t turns, uint32_t a, uint32_t b,         \
						uint32_t c, uint32_t d)                         \
	{                                                                                       \
		do {                                                                            \
			site;                                                                   \
			__asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d) : : "memory"); \
		} while (--turns);                                                              \
	}

LOOP(bare, )
#ifdef AS_LOGS
LOOP(with0, dsu_log(cost, "none"))
LOOP(with1, dsu_log(cost, "one: %lu", a))
LOOP(with4, dsu_log(cost, "four: %lu, %lu, %lu and %lu", a, b, c, d))
#else
LOOP(with0, dsu_tracepoint(cost, with0))
LOOP(with1, dsu_tracepoint(cost, with1, a))
LOOP(with4, dsu_tracepoint(cost, with4, a, b, c, d))
#endif

__attribute__((noipa)) static unsigned long count(loop *function, uint32_t turns)
{
	uint32_t before, after;

	__asm__ volatile("rdinstret %0" : "=r"(before));
	function(turns, 1, 2, 3, 4);
	__asm__ volatile("rdinstret %0" : "=r"(after));
	return after - before;
}

static unsigned long one_turn(loop *function)
{
	unsigned long two = count(function, 2);

	return count(function, 3) - two;
}

int main(void)
{
	unsigned long base = one_turn(bare);

	/* The first event may open a buffer. */
	count(with0, 1);
	printf("%lu ", one_turn(with0) - base);
	printf("%lu ", one_turn(with1) - base);
	printf("%lu\n", one_turn(with4) - base);
	return 0;
}

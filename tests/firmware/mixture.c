// SPDX-License-Identifier: MIT
/*
 * Spans and instants of 80 names, in phases that each have their own mixture, and a counter with
 * spikes. The instant app:rare comes three times.
 */
#include <dsutrace/tracepoint.h>

#define PHASES 48

#define FIVE(DO, a, b, c, d, e) DO(a) DO(b) DO(c) DO(d) DO(e)
#define TEN(DO, n) FIVE(DO, n##0, n##1, n##2, n##3, n##4) FIVE(DO, n##5, n##6, n##7, n##8, n##9)
#define ALL(DO) \
	TEN(DO, 1) TEN(DO, 2) TEN(DO, 3) TEN(DO, 4) TEN(DO, 5) TEN(DO, 6) TEN(DO, 7) TEN(DO, 8)
#define DEFINE(n)                                       \
	DSU_DECLARE_TRACEPOINT(app, span##n##__in, ())  \
	DSU_DECLARE_TRACEPOINT(app, span##n##__out, ()) \
	DSU_DECLARE_TRACEPOINT(app, mark##n, ())        \
	static void step##n(unsigned int turns)         \
	{                                               \
		dsu_tracepoint(app, span##n##__in);     \
		spin(turns);                            \
		dsu_tracepoint(app, span##n##__out);    \
		dsu_tracepoint(app, mark##n);           \
	}
#define LIST(n) step##n,

static void spin(unsigned int turns)
{
	while (turns--)
		__asm__ volatile("nop");
}

DSU_DECLARE_TRACEPOINT(app, rare, ())
ALL(DEFINE)

static unsigned int below(unsigned int limit)
{
	static uint32_t state = 20;

	state ^= state << 13;
	state ^= state >> 17;
	state ^= state << 5;
	return state % limit;
}

int main(void)
{
	static void (*const steps[])(unsigned int) = { ALL(LIST) };
	static const unsigned int choices[] = { 1, 2, 3, 5, 9, 80 };

	for (int phase = 0; phase < PHASES; phase++) {
		unsigned int names = choices[phase % 6], first = below(80), bias = below(4);

		for (unsigned int left = 100 + below(700); left; left--) {
			unsigned int which = below(4) < bias ? 0 : below(names);

			steps[(first + which) % 80](below(500) ? below(60) : 5000);
			if (left == 50 && phase % 18 == 4)
				dsu_tracepoint(app, rare);
			if (!below(400))
				spin(8000);
			dsu_counter(app, level,
				    (INT64_C(1) << 60) +
					    (below(300) ? below(9) : -(int64_t)below(999)));
		}
	}
	step10(100);
	return 0;
}

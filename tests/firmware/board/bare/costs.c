// SPDX-License-Identifier: MIT
/* Reports the ticks of many calls of functions with one site each, and of some without. */
#include <dsutrace/hooks.h>
#include "bare.h"

#define CALLS 2000

DSU_DECLARE_TRACEPOINT(cost, word, (WORD(a)))
DSU_DECLARE_TRACEPOINT(cost, text, (DSU_STRING_FIELD(const char *, text)))

/* The sites of the provider cost are switched on in the ELF file. */
#ifdef AS_LOGS
#define LOG_WORD(provider, a) dsu_log(provider, "the number is %lu", (unsigned long)a)
#define WORD_SITE(a) LOG_WORD(cost, a)
#define OFF_SITE(a) LOG_WORD(off, a)
#define TEXT_SITE(text) dsu_log(cost, "the text is %s", text)
#else
DSU_DECLARE_TRACEPOINT(off, word, (WORD(a)))
#define WORD_SITE(a) dsu_tracepoint(cost, word, a)
#define OFF_SITE(a) dsu_tracepoint(off, word, a)
#define TEXT_SITE(a) dsu_tracepoint(cost, text, a)
#endif

typedef void function(uint32_t a, uint32_t b, const char *text);

static _Alignas(4) char letters[256];

/* With work after the site, so that the way back from its body counts too. */
#define FUNCTION(name, site)                                                          \
	static void name(uint32_t a, uint32_t b, const char *text)                    \
	{                                                                             \
		site;                                                                 \
		__asm__ volatile("nop; nop; nop; nop" : : "r"(a), "r"(b), "r"(text)); \
	}

/* As in the benchmark beside barectf. It has a turn for each letter of the text. */
#define LOOP(name, site)                                                      \
	static void name(uint32_t a, uint32_t b, const char *text)            \
	{                                                                     \
		do {                                                          \
			site;                                                 \
			__asm__ volatile("" : "+r"(a), "+r"(b) : : "memory"); \
		} while (*++text);                                            \
	}

LOOP(empty_loop, )
LOOP(loop, WORD_SITE(a))
FUNCTION(nothing, )
FUNCTION(five_nops, __asm__ volatile("nop; nop; nop; nop; nop"))
FUNCTION(off, OFF_SITE(a))
FUNCTION(event, WORD_SITE(a))
FUNCTION(string, TEXT_SITE(text))
FUNCTION(context_switch, dsu_hook_context_switch(a, b))

__attribute__((noinline)) static uint32_t ticks_of(function *volatile call, uint32_t number,
						   const char *text)
{
	uint32_t began = now();

	call(number, number + 1, text);
	return now() - began;
}

/* A recorder that keeps up. */
static void release(void)
{
	uint32_t opened = memory.cores[0].board.opened;

	if (settings.recorder && opened)
		memory.cores[0].host.released = opened - 1;
}

static void measure(const char *name, function *before, function *call, uint32_t length)
{
	static uint32_t ticks[CALLS];

	for (uint32_t i = 0; i < CALLS; i++) {
		/* Not each time, or it might always be the one that finds the buffer full. */
		if (i % 7 == 0)
			ticks_of(string, i, letters + 255 - i % 11);
		ticks_of(before, i, NULL);
		ticks[i] = ticks_of(call, i, letters + 255 - length);
		release();
	}
	report(name, ticks, sizeof(ticks));
}

static void run(void)
{
	for (int i = 0; i < 255; i++)
		((volatile char *)letters)[i] = 'x';
	measure("nothing", nothing, nothing, 0);
	measure("five nops", nothing, five_nops, 0);
	measure("off", nothing, off, 0);
	measure("event", nothing, event, 0);
	measure("2 empty turns", nothing, empty_loop, 2);
	measure("3 empty turns", nothing, empty_loop, 3);
	measure("2 turns", nothing, loop, 2);
	measure("3 turns", nothing, loop, 3);
	measure("event after a silent switch", context_switch, event, 0);
	measure("silent switch", event, context_switch, 0);
	ENABLE(os, context_switch);
	measure("event after a switch", context_switch, event, 0);
	measure("switch", event, context_switch, 0);
	measure("string of 0", nothing, string, 0);
	measure("string of 16", nothing, string, 16);
	measure("string of 255", nothing, string, 255);
}

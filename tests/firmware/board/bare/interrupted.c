// SPDX-License-Identifier: MIT
/*
 * A thread uses the kit, and an interrupt is due after each of its instructions. The handler notes
 * how late it comes, has events of its own, and plays the host.
 */
#include <dsutrace/hooks.h>
#include "bare.h"

#define PAIR(name) DSU_DEC_FIELD(uint64_t, name)
/* An instruction takes 1,024 ns. */
#define TICKS(instructions) ((instructions) * (BOARD_HZ / 10000) * 1024 / 100000 + 1)

DSU_DECLARE_TRACEPOINT(test, empty, ())
DSU_DECLARE_TRACEPOINT(test, count, (WORD(number), WORD(thread)))
DSU_DECLARE_TRACEPOINT(test, text, (WORD(number), DSU_STRING_FIELD(const char *, text)))
DSU_DECLARE_TRACEPOINT(test, wide,
		       (PAIR(a), PAIR(b), PAIR(c), PAIR(d), PAIR(e), PAIR(f), PAIR(g), PAIR(h),
			PAIR(i), PAIR(j)))
DSU_DECLARE_TRACEPOINT(test, handler, (WORD(number)))

enum {
	CALIBRATING,
	CONTROL,
	EVENT,
	STRING,
	SWITCH,
	OTHER,
	ACTIVITIES
};

volatile uint32_t played_core;
static volatile uint32_t activity, has_run, is_sending;
static uint32_t latest[ACTIVITIES], longest_in_handler;
static uint32_t delay = 1, due, interrupts, from_handler, from_thread, seed = 1;
static char letters[256];

/* Only for the handler. */
static uint32_t random_below(uint32_t limit)
{
	seed = seed * 1664525 + 1013904223;
	return (seed >> 8) % limit;
}

#ifdef SENDING
static struct {
	const void *data;
	uint32_t size;
} queue[DSU_PORT_CORES * DSU__SOFT_BUFFERS];
static volatile uint32_t queued, dequeued;

/* A polled UART, or a DMA whose end the handler tells. */
int send(const void *data, uintptr_t size)
{
	if (settings.send_later) {
		queue[queued % (sizeof(queue) / sizeof(*queue))].data = data;
		queue[queued % (sizeof(queue) / sizeof(*queue))].size = size;
		queued++;
		return 1;
	}
	is_sending = 1;
	for (uint32_t began = now(); now() - began < size * TICKS(settings.byte_time);)
		;
	is_sending = 0;
	report("frame", data, size);
	return 0;
}

static void drain(void)
{
	if (dequeued != queued) {
		uint32_t place = dequeued++ % (sizeof(queue) / sizeof(*queue));

		report("frame", queue[place].data, queue[place].size);
		dsu_soft_sent(0);
	}
}
#else
static void report_buffer(uint32_t core, uint32_t number)
{
	uint32_t length = memory.cores[core].board.lengths[number % DSU__SOFT_BUFFERS];

	REPORT("core", core);
	report(length ? "closed" : "open", buffer(core, number),
	       length ? length : settings.buffer_size);
}

static void drain(void)
{
	for (uint32_t core = 0; core < DSU_PORT_CORES; core++) {
		volatile struct dsu__soft_core *shared = &memory.cores[core];
		uint32_t next = shared->host.released;

		if (next != shared->board.opened &&
		    shared->board.lengths[next % DSU__SOFT_BUFFERS]) {
			report_buffer(core, next);
			shared->host.released = next + 1;
		}
	}
}
#endif

static void play_others(void)
{
	uint32_t began = now();

	if (!random_below(settings.drain_period ? settings.drain_period : 500)) {
		dsu_tracepoint(test, handler, from_handler++);
		if (now() - began > longest_in_handler)
			longest_in_handler = now() - began;
	}
	if (settings.drain_period && !random_below(settings.drain_period))
		drain();
	if (settings.recorder)
		memory.header.host.ping = interrupts;
#ifdef MIGRATING
	if (!random_below(100))
		played_core = random_below(DSU_PORT_CORES);
#endif
}

static void on_timer(void)
{
	uint32_t late = now() - due, ticks;

	stop_timer();
	interrupts++;
	if (!has_run)
		delay++;
	else if (late > latest[activity])
		latest[activity] = late;
	if (activity > CONTROL)
		play_others();
	/* The port's own loop needs no close look. */
	ticks = TICKS(is_sending ? 1000 : delay);
	due = now() + ticks;
	interrupt_after(ticks);
}

static void start_interrupts(void)
{
	uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();

	on_interrupt = on_timer;
	interrupt_after(1);
	__asm__ volatile("nop; nop");
	DSU_PORT_INTERRUPTS_RESTORE(saved);
	/* The delay grows until the thread gets an instruction in. */
	has_run = 1;
	__asm__ volatile(".rept 20; nop; .endr");
	activity = CONTROL;
	saved = DSU_PORT_INTERRUPTS_OFF();
	__asm__ volatile(".rept 50; nop; .endr");
	DSU_PORT_INTERRUPTS_RESTORE(saved);
}

static void one_round(uint32_t round)
{
	static uint32_t number;

	activity = SWITCH;
	if (round % 2)
		ENABLE(os, context_switch);
	else
		DISABLE(os, context_switch);
	dsu_hook_context_switch(2 * round, 2 * round + 1);
	dsu_hook_context_switch(2 * round + 1, 2 * round + 2);
	from_thread += round % 2 * 2;

	activity = EVENT;
	dsu_tracepoint(test, count, number++, 2 * round + 2);
	for (uint32_t i = round * 7 % 41; i; i--, from_thread++)
		dsu_tracepoint(test, empty);
	dsu_tracepoint(test, wide, number++, 1, 2, 3, 4, 5, 6, 7, 8, 9);
	activity = STRING;
	dsu_tracepoint(test, text, number++, letters + (round % 3 ? 255 - round % 23 : round % 4));
	from_thread += 3;

	activity = OTHER;
	if (round % 8 == 7) {
		dsu_soft_poll();
		dsu_soft_woke();
		dsu_soft_wait_for_recorder(0);
	}
}

#ifdef SENDING
static void finish(void)
{
	/* This asks for the time. */
	static const uint32_t command[] = { DSU__COMMAND_SYNC, 0, 0, 0xbfca8493 };

	for (uint32_t i = 0; i < sizeof(command); i++)
		dsu_soft_answer(((const uint8_t *)command)[i]);
	dsu_soft_flush();
	stop_timer();
	for (played_core = 0; played_core < DSU_PORT_CORES; played_core++) {
		for (int i = 0; i < 2; i++) {
			dsu_soft_flush();
			while (dequeued != queued)
				drain();
		}
	}
	played_core = 0;
	dsu_soft_exit(3);
	drain();
}
#else
static void finish(void)
{
	dsu_soft_exit(3);
	stop_timer();
	for (uint32_t core = 0; core < DSU_PORT_CORES; core++) {
		uint32_t next = memory.cores[core].host.released;
		uint32_t opened = memory.cores[core].board.opened;

		for (; next != opened; next++) {
			if (opened - next <= DSU__SOFT_BUFFERS)
				report_buffer(core, next);
		}
	}
}
#endif

/* As if each core had filled nearly 2 to the 32 buffers. */
static void start_near_the_wrap(void)
{
	for (uint32_t core = 0; core < DSU_PORT_CORES; core++) {
		dsu__writers[core].opened = memory.cores[core].board.opened = -3U;
		memory.cores[core].host.released = -3U;
#ifdef SENDING
		dsu__writers[core].frames.sent = -3U;
#endif
	}
}

static void run(void)
{
	for (int i = 0; i < 255; i++)
		letters[i] = (char)('a' + i % 26);
	REPORT("tags", (uint32_t)ENABLE(test, empty), (uint32_t)ENABLE(test, count),
	       (uint32_t)ENABLE(test, text), (uint32_t)ENABLE(test, wide),
	       (uint32_t)ENABLE(test, handler), (uint32_t)ENABLE(os, context_switch));
	start_near_the_wrap();
	start_interrupts();
	for (uint32_t round = 0; round < settings.rounds; round++)
		one_round(round);
	finish();
	for (uint32_t core = 0; core < DSU_PORT_CORES; core++)
		REPORT("dropped", memory.cores[core].board.dropped);
	REPORT("events", from_thread + from_handler);
	REPORT("interrupts", interrupts);
	REPORT("in handler", longest_in_handler);
	report("latest", latest, sizeof(latest));
}

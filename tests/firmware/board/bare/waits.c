// SPDX-License-Identifier: MIT
/* Reports how long each call takes, beside a host that does as little or asks as much as it can. */
#include "bare.h"

DSU_DECLARE_TRACEPOINT(test, count, (WORD(number)))

enum {
	POLLS = 200,
	EVENTS = 600
};
enum host {
	STOPPED,
	PINGING,
	SLOW,
	LEAVING
};

static enum host host;
static uint32_t host_acts_at, ticks[EVENTS];

/* The kit is about to read a word of the host's. */
void before_reading(const volatile void *address)
{
	volatile struct dsu__soft_core *core = &memory.cores[0];

	if (host == PINGING && address == &memory.header.host.ping)
		memory.header.host.ping++;
	if (host <= PINGING || (int32_t)(now() - host_acts_at) < 0)
		return;
	host_acts_at = now() + BOARD_HZ / 1000;
	if (host == LEAVING)
		memory.header.host.recorder = DSU__RECORDER_NONE;
	else if (core->host.released + 1 < core->board.opened)
		core->host.released++;
}

static void time_polls(const char *name)
{
	for (int i = 0; i < POLLS; i++) {
		uint32_t began = now();

		dsu_soft_poll();
		ticks[i] = now() - began;
		/* So that the next begins in another phase of the counter. */
		for (volatile int pause = i % 7; pause; pause--)
			;
	}
	report(name, ticks, 4 * POLLS);
}

static void time_events(const char *name, enum host its_host, int masked)
{
	volatile struct dsu__soft_core *core = &memory.cores[0];
	uint32_t dropped = core->board.dropped;

	/* A recorder that lives has just taken all but the last buffer. */
	if (core->board.opened)
		core->host.released = core->board.opened - 1;
	host = its_host;
	host_acts_at = now() + BOARD_HZ / 1000;
	for (uint32_t i = 0; i < EVENTS; i++) {
		uintptr_t saved = DSU_PORT_INTERRUPTS_OFF();
		uint32_t began;

		if (!masked)
			DSU_PORT_INTERRUPTS_RESTORE(saved);
		began = now();
		dsu_tracepoint(test, count, i);
		ticks[i] = now() - began;
		DSU_PORT_INTERRUPTS_RESTORE(saved);
	}
	report(name, ticks, sizeof(ticks));
	REPORT("dropped", core->board.dropped - dropped);
}

static void run(void)
{
	uint32_t began = now(), came = (uint32_t)dsu_soft_wait_for_recorder(settings.max_wait_ms);

	REPORT("wait for a recorder", came, now() - began);
	time_polls("idle polls");
	host = PINGING;
	time_polls("polls");
	REPORT("answered", memory.header.clock.pong);
	host = STOPPED;
	time_polls("polls of a stopped host");

	ENABLE(test, count);
	time_events("stopped", STOPPED, 0);
	for (uint32_t number = 0; number < DSU__SOFT_BUFFERS; number++)
		report("closed", buffer(0, number), memory.cores[0].board.lengths[number]);
	time_events("stopped again", STOPPED, 0);
	time_events("masked", STOPPED, 1);
	time_events("slow", SLOW, 0);
	time_events("leaving", LEAVING, 0);
}

// SPDX-License-Identifier: MIT
/*
 * For the debugger. The cores race on purpose, among interrupts, locks and sleeps, so that any
 * change in their timing shows in the events and in what is printed.
 */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include <stdio.h>

#define ROUNDS 12

DSU_DECLARE_TRACEPOINT(app, visit,
		       (DSU_DEC_FIELD(int, round), DSU_HEX_FIELD(uint32_t, race),
			DSU_DEC_FIELD(uint64_t, cycles)))
DSU_DECLARE_TRACEPOINT(app, done,
		       (DSU_STRING_FIELD(const char *, word), DSU_DEC_FIELD(int8_t, change),
			DSU_FLOAT_FIELD(float, share)))

static volatile uint32_t race, visits, status = 7;
static volatile uint16_t last_core;
static struct fw_mutex mutex;
static uint32_t arrived;

static void tick(void *unused)
{
	(void)unused;
	race ^= (uint32_t)fw_cycles();
}

static __attribute__((noinline)) void visit(int round)
{
	fw_mutex_lock(&mutex);
	visits++;
	last_core = fw_core();
	fw_mutex_unlock(&mutex);
	dsu_tracepoint(app, visit, round, race, fw_cycles());
}

static __attribute__((noinline)) void on_core_5(int round)
{
	race += round;
}

static void roam(void *unused)
{
	(void)unused;
	if (fw_core() % 4 == 1)
		fw_timer_start(300, 900, tick, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		for (uint32_t spins = race % 50; spins; spins--)
			race = race * 33 + fw_core();
		visit(round);
		if (fw_core() == 5)
			on_core_5(round);
		fw_sleep_us(race % 3);
	}
	__atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
}

int main(void)
{
	fw_parallel(roam, NULL);
	dsu_tracepoint(app, done, "a\"\n", -3, 0.5F);
	printf("%u %lx %lu %lu\n", fw_cluster(), (unsigned long)race, (unsigned long)arrived,
	       (unsigned long)fw_cycles());
	return (int)status;
}

// SPDX-License-Identifier: MIT
/* A timer interrupt, and then a thread switch, lands on each instruction of a tracepoint in turn. */
#include <dsu/firmware.h>
#include <dsutrace/tracepoint.h>
#include <stdbool.h>

#define DELAYS 600
#define PER_THREAD 3000
#define FIELDS                                                      \
	(DSU_DEC_FIELD(uint32_t, n), DSU_DEC_FIELD(uint64_t, wide), \
	 DSU_STRING_FIELD(const char *, text), DSU_HEX_FIELD(uintptr_t, at))

DSU_DECLARE_TRACEPOINT(test, victim, FIELDS)
DSU_DECLARE_TRACEPOINT(test, handler, FIELDS)
DSU_DECLARE_TRACEPOINT(test, thread, FIELDS)

static volatile bool fired;

static void handler(void *n)
{
	uintptr_t interrupted;

	__asm__ volatile("csrr %0, mepc" : "=r"(interrupted));
	dsu_tracepoint(test, handler, (uintptr_t)n, (uintptr_t)n * 0x100000001ULL, "handler",
		       interrupted);
	fired = true;
}

__attribute__((noinline)) void victim(uint32_t n)
{
	dsu_tracepoint(test, victim, n, n * 0x100000001ULL, "victim", 0);
}

static void thread(void *name)
{
	for (uint32_t n = 0; n < PER_THREAD; n++) {
		if (n % 16 == 0)
			fw_set_time_slice(300 + n / 16);
		dsu_tracepoint(test, thread, n, n * 0x100000001ULL, name, 0);
	}
}

int main(void)
{
	struct fw_thread *threads[2];

	for (uint32_t n = 0; n < DELAYS; n++) {
		fired = false;
		fw_timer_start(n + 1, 0, handler, (void *)(uintptr_t)n);
		victim(n);
		while (!fired)
			;
	}
	threads[0] = fw_thread_create("left", thread, "left");
	threads[1] = fw_thread_create("right", thread, "the right one");
	fw_thread_join(threads[0]);
	fw_thread_join(threads[1]);
	return 0;
}

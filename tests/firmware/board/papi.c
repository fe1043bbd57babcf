// SPDX-License-Identifier: MIT
/* <epapi.h> on a board. It leaves the first line that fails, and what a read costs, for the test. */
#include <epapi.h>
#include "board.h"
#include "control.h"

#define EXPECT(got, wanted) expect(__LINE__, got, wanted)

__attribute__((section(".mailbox"))) static volatile struct control control;

static __attribute__((noinline)) void expect(uint32_t line, long long got, long long wanted)
{
	if (got != wanted && !control.counted[0])
		control.counted[0] = line;
}

#ifdef __riscv
#define WORK_IPC_PERCENT 100
#define WORK_HZ 1000000000

static __attribute__((noinline)) void work(uint32_t turns)
{
	__asm__ volatile("1: nop; nop; nop; addi %0, %0, -1; bnez %0, 1b" : "+r"(turns));
}

#include "../papi_rules.h"

static void try_counters(void)
{
	volatile char *pages = (volatile char *)0x80800000;
	long long counts[2];

	control.counted[1] = (uint32_t)follow_papi_rules();
	EXPECT(ePAPI_start_counters((int[]){ PAPI_TLB_IM, PAPI_TLB_DM }, 2), PAPI_OK);
	for (int page = 0; page < 100; page++)
		(void)pages[page * 4096];
	EXPECT(ePAPI_stop_counters(counts, 2), PAPI_OK);
	control.counted[2] = (uint32_t)counts[1];
}
#elif defined(EPAPI_DWT)
/* The DWT is memory here, and this firmware does its counting. */
static void pass(uint32_t cycles, uint32_t memory_stalls, uint32_t folded)
{
	volatile uint32_t *dwt = (volatile uint32_t *)EPAPI_DWT;

	dwt[1] += cycles;
	dwt[5] = (dwt[5] + memory_stalls) % 256;
	dwt[6] = (dwt[6] + folded) % 256;
}

static void try_counters(void)
{
	long long counts[3];

	EXPECT(ePAPI_num_counters(), 6);
	pass(UINT32_MAX - 100, 250, 0);
	EXPECT(ePAPI_start_counters((int[]){ PAPI_TOT_CYC, PAPI_TOT_INS, PAPI_MEM_SCY }, 3),
	       PAPI_OK);
	pass(200, 30, 4);
	EXPECT(ePAPI_read_counters(counts, 3), PAPI_OK);
	pass(255, 255, 0);
	EXPECT(ePAPI_accum_counters(counts, 3), PAPI_OK);
	EXPECT(counts[0], 455);
	EXPECT(counts[1], 174);
	EXPECT(counts[2], 285);
	pass(256, 0, 0);
	EXPECT(ePAPI_stop_counters(counts, 3), PAPI_ECLOST);
	EXPECT(ePAPI_start_counters((int[]){ PAPI_TOT_CYC }, 1), PAPI_OK);
	pass(UINT32_MAX, 0, 0);
	EXPECT(ePAPI_stop_counters(counts, 1), PAPI_OK);
	EXPECT(counts[0], UINT32_MAX);
	EXPECT(ePAPI_get_real_cyc(), 2LL * UINT32_MAX + 611);
}
#else
static void try_counters(void)
{
	EXPECT(ePAPI_library_init(PAPI_VER_CURRENT), PAPI_ENOCNTR);
	EXPECT(ePAPI_start_counters((int[]){ PAPI_TOT_CYC }, 1), PAPI_ENOCNTR);
}
#endif

int main(void)
{
	try_counters();
	control.boots++;
	for (;;)
		board_wait_for_interrupt();
}

uint32_t counter_lag[4];

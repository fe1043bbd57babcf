// SPDX-License-Identifier: MIT
/* <epapi.h> on the simulated card. It prints what is wrong, and then what a read costs. */
#include <dsu/firmware.h>
#include <stdio.h>
#include "kernels.h"

#define EXPECT(got, wanted) expect(__FILE__, __LINE__, got, wanted)
#define work plain
#define WORK_IPC_PERCENT 83
#define WORK_HZ 400000000

static __attribute__((noinline, noipa)) void expect(const char *file, int line, long long got,
						    long long wanted)
{
	if (got != wanted)
		printf("%s:%d: %ld, not %ld\n", file, line, (long)got, (long)wanted);
}

#include "papi_rules.h"

static void conflicts(void)
{
	int set = PAPI_NULL;

	ePAPI_library_init(PAPI_VER_CURRENT);
	ePAPI_create_eventset(&set);
	/* These misses are in two groups, so the next event decides. */
	EXPECT(ePAPI_add_event(set, PAPI_L1_DCM), PAPI_OK);
	EXPECT(ePAPI_add_event(set, PAPI_L1_DCH), PAPI_OK);
	EXPECT(ePAPI_add_event(set, PAPI_L1_ICM), PAPI_ECNFLCT);
	EXPECT(ePAPI_num_events(set), 2);
	EXPECT(ePAPI_remove_event(set, PAPI_L1_DCH), PAPI_OK);
	EXPECT(ePAPI_add_events(set,
				(int[]){ PAPI_L1_ICM, PAPI_L1_TCM, PAPI_RES_STL, PAPI_TOT_INS,
					 PAPI_TOT_CYC },
				5),
	       PAPI_OK);
	EXPECT(ePAPI_add_event(set, PAPI_BR_TKN), PAPI_ECNFLCT);
}

struct job {
	int event;
	void (*kernel)(uint32_t turns);
	uint32_t per_turn;
};

/* The interrupts that come in a thread count for it, so the counts are a little more. */
static void count_in_thread(void *argument)
{
	const struct job *job = argument;
	long long counts[2], wanted = 100000LL * job->per_turn;

	EXPECT(ePAPI_start_counters((int[]){ job->event, PAPI_TOT_CYC }, 2), PAPI_OK);
	job->kernel(100000);
	EXPECT(ePAPI_read_counters(counts, 2), PAPI_OK);
	EXPECT(counts[0] >= wanted && counts[0] < wanted * 103 / 100, 1);
	fw_sleep_us(50000);
	EXPECT(ePAPI_stop_counters(counts, 2), PAPI_OK);
	EXPECT(counts[1] < 10000, 1);
}

static void count_in_threads(void *unused)
{
	static struct job jobs[] = { { PAPI_TOT_INS, plain, 5 },
				     { PAPI_L1_DCM, load_misses, 2 },
				     { PAPI_BR_NTK, branches, 2 } };
	struct fw_thread *first = fw_thread_create("first", count_in_thread, &jobs[1]),
			 *second = fw_thread_create("second", count_in_thread, &jobs[2]);

	(void)unused;
	count_in_thread(&jobs[0]);
	fw_thread_join(first);
	fw_thread_join(second);
}

static void count_past_32_bits(void)
{
	long long count;

	ePAPI_start_counters((int[]){ PAPI_BR_TKN }, 1);
	__asm__ volatile("csrr t0, mhpmcounter3h; addi t0, t0, 3; csrw mhpmcounter3h, t0"
			 :
			 :
			 : "t0");
	plain(1001);
	ePAPI_stop_counters(&count, 1);
	EXPECT(count, (3LL << 32) + 1000);
}

int main(void)
{
	long long added = follow_papi_rules();

	conflicts();
	count_past_32_bits();
	fw_parallel(count_in_threads, NULL);
	printf("a read adds %d\n", (int)added);
	return 0;
}
